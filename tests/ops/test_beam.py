import pytest

import reviewflow
from reviewflow.errors import DataError
from reviewflow.pipeline.orchestrators.steps import COMPONENTS
from tests.quick import quick_settings


def test_beam_runs_the_graph_in_process_and_keeps_errors(data, workspace, monkeypatch):
    from apache_beam.runners.direct.direct_runner import SwitchingDirectRunner
    from tfx.orchestration.local.local_dag_runner import LocalDagRunner

    from reviewflow.components.statistics import schema_gen

    def refuse(*_):
        raise DataError("A plain message.")

    # The first is Beam's default runner, which reaches for Prism.
    monkeypatch.setattr(SwitchingDirectRunner, "run_pipeline", refuse)
    monkeypatch.setattr(LocalDagRunner, "run_with_ir", refuse)
    options = {"workspace": workspace, "settings": quick_settings(), "runner": "beam"}
    with monkeypatch.context() as patch, pytest.raises(DataError, match=r"^A plain message\.$"):
        patch.setattr(schema_gen.Executor, "Do", refuse)
        reviewflow.run(data, **options | {"settings": quick_settings({"name": "other"})})

    result = reviewflow.run(data, **options)
    assert (result.outcome, result.version) == ("pushed", 3)
    assert set(COMPONENTS) < set(result.seconds)
