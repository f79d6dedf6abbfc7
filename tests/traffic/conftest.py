from types import SimpleNamespace

import pytest

from tests.serving.models import save_word_counter
from tests.serving.servers import serving
from tests.traffic.exports import save_rival, save_tagger, workspace_of


@pytest.fixture(scope="session")
def made(tmp_path_factory):
    root = tmp_path_factory.mktemp("made")
    made = SimpleNamespace(**{name: root / name for name in ("counter", "rival", "tags", "more")})
    save_word_counter(made.counter)
    save_rival(made.rival)
    save_tagger(made.tags)
    save_tagger(made.more, ["music", "plot", "acting"])
    return made


@pytest.fixture(scope="session")
def served(made, tmp_path_factory):
    """A server that logs, for a workspace with the models `reviews`, `quiet` and `tags`."""
    workspace = workspace_of(
        tmp_path_factory.mktemp("served"), reviews=made.counter, quiet=made.counter, tags=made.tags
    )
    with serving(f"--workspace={workspace.root}", "--rest_api_port=-1", "--log-requests") as server:
        server.workspace = workspace
        yield server
