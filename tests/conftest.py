import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings as hypothesis_settings

import reviewflow
from reviewflow.pipeline.runs.results import RunResult
from tests.hub import keep_off_the_hub
from tests.quick import quick_settings
from tests.reviews import reviews, write_csv

keep_off_the_hub()
hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")


@dataclass(frozen=True)
class Trained:
    """A workspace in which two spans have pushed versions 1 and 2."""

    workspace: Path
    data: Path
    first: RunResult
    second: RunResult


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """Shared by all tests, so only read it. To change it, take `workspace`."""
    root = tmp_path_factory.mktemp("trained")
    results = []
    for number, rows in enumerate([reviews(1500), reviews(500, skip=1500)], start=1):
        write_csv(root / "data" / f"week-{number}.csv", rows)
        results.append(
            reviewflow.run(root / "data", workspace=root / "workspace", settings=quick_settings())
        )
    assert [result.outcome for result in results] == ["pushed", "pushed"]
    return Trained(root / "workspace", root / "data", *results)


@pytest.fixture
def workspace(trained, tmp_path):
    """A copy of the trained workspace."""
    return shutil.copytree(trained.workspace, tmp_path / "workspace")
