"""Beam's options reach the data components, and more workers change no result."""

import psutil
import pytest

import reviewflow
from reviewflow.components.evaluator.verdict import Verdict
from reviewflow.pipeline.history import History
from reviewflow.workspace import Workspace
from tests.reviews import reviews, write_csv

WORKERS = ["--direct_num_workers=2", "--direct_running_mode=multi_processing"]


@pytest.mark.slow
def test_two_worker_processes_give_the_in_process_results(tmp_path):
    # Enough for several files, so that the workers share them.
    data, found = write_csv(tmp_path / "reviews.csv", reviews(7000)), []
    for name, options in {"one": [], "two": WORKERS}.items():
        settings = reviewflow.load_settings(overrides={"beam.options": options})
        assert reviewflow.run(data, workspace=tmp_path / name, settings=settings).version == 1
        history = History(Workspace.open(tmp_path / name))
        graph, evaluation = (
            history.artifact(history.run(1), key)
            for key in ("Transform/transform_graph", "Evaluator/evaluation")
        )
        assets = {path.name: path.read_bytes() for path in graph.glob("transform_fn/assets/*")}
        found.append((assets, Verdict.read(evaluation).candidate))
    assert len(found[0][0]) >= 2
    assert found[0] == found[1]
    workers = [
        child for child in psutil.Process().children(True) if "sdk_worker" in str(child.cmdline())
    ]
    assert not workers
