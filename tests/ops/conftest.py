import shutil

import pytest

from reviewflow.pipeline.runs.command import RunCommand
from tests.quick import PRESET, QUICK
from tests.reviews import reviews, write_csv


@pytest.fixture
def data(trained, tmp_path):
    """The trained workspace's data, with one new span."""
    folder = shutil.copytree(trained.data, tmp_path / "data")
    write_csv(folder / "week-3.csv", reviews(300, skip=2000))
    return folder


@pytest.fixture
def command(data, workspace):
    assignments = [f"{key}={value}" for key, value in QUICK.items()]
    return RunCommand([data], workspace, preset=PRESET, assignments=assignments)
