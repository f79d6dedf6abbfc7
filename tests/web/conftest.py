import queue
import random
import shutil
import threading
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

import pytest

import reviewflow
from tests.quick import quick_settings
from tests.report.conftest import browser  # noqa: F401
from tests.reviews import reviews, write_csv

MARKUP = "\"'><script>window.ran=1</script><img src=x onerror=window.ran=1>"
TOPICS = [
    *("billing", "delivery", "refund", "battery", "screen", "login"),
    *("password", "warranty", "packaging", "colour", "size"),
]


@contextmanager
def running(workspace, *data):
    ready, stop = queue.Queue(), threading.Event()
    options = {"workspace": workspace, "on_ready": ready.put, "stop": stop}
    thread = threading.Thread(target=reviewflow.ui, args=[data], kwargs=options)
    thread.start()
    try:
        yield ready.get(timeout=60).url
    finally:
        stop.set()
        thread.join()


@pytest.fixture
def visit(browser):  # noqa: F811
    """Starts the page and opens a tab of it. No script may fail, and nothing else may be asked."""
    faults = []

    def visit(tab, workspace, *data, **options):
        url = stack.enter_context(running(workspace, *data))
        page = stack.enter_context(browser.new_page(**options))
        page.set_default_timeout(120_000)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda asked: asked.url.startswith(url) or faults.append(asked.url))
        page.goto(f"{url}#{tab}")
        return page

    with ExitStack() as stack:
        yield visit
    assert faults == []


@pytest.fixture(scope="session")
def unlabelled(tmp_path_factory):
    rows = [[text] for text, _ in reviews(60, skip=7000)]
    return write_csv(tmp_path_factory.mktemp("unlabelled") / "new.csv", rows, ["text"])


@pytest.fixture(scope="session")
def _tagged(tmp_path_factory):
    root, draws = tmp_path_factory.mktemp("tagged"), random.Random(0)
    fillers = [text[:40] for text, _ in reviews(700, source="rotten_tomatoes")]
    rows = []
    for filler in fillers:
        topics = draws.sample([*TOPICS, "markup"], draws.choice([1, 2]))
        tags = "|".join(MARKUP if topic == "markup" else topic for topic in topics)
        rows.append((f"{' and '.join(topics)}: {filler}", tags))
    data = write_csv(root / "tickets.csv", rows[:600])
    new = write_csv(root / "new.csv", [[f"{MARKUP} {text}"] for text, _ in rows[600:]], ["text"])
    settings = quick_settings(
        {"labels.separator": "|", "training.epochs": 6, "training.learning_rate": 0.05}
    )
    assert reviewflow.run(data, workspace=root / "workspace", settings=settings).outcome == "pushed"
    return root / "workspace", new


@pytest.fixture
def tagged(_tagged, tmp_path):
    """A model of twelve tags, of which one is markup, and new texts that all hold markup."""
    workspace, new = _tagged
    return SimpleNamespace(workspace=shutil.copytree(workspace, tmp_path / "tagged"), new=new)
