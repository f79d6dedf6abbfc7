import inspect

import pytest

import reviewflow
from reviewflow.errors import DataError
from reviewflow.pipeline.orchestrators.steps import COMPONENTS
from tests.quick import quick_settings


def test_beam_runs_the_graph_in_process_and_keeps_errors(data, workspace, monkeypatch):
    from apache_beam.options.pipeline_options import StandardOptions
    from apache_beam.runners.direct.direct_runner import SwitchingDirectRunner
    from tfx.orchestration.local.local_dag_runner import LocalDagRunner

    from reviewflow.components.statistics import schema_gen

    def refuse(*_, **__):
        raise DataError("A plain message.")

    # The first is Beam's default runner, which reaches for Prism.
    monkeypatch.setattr(SwitchingDirectRunner, "run_pipeline", refuse)
    monkeypatch.setattr(LocalDagRunner, "run_with_ir", refuse)
    options = {"workspace": workspace, "settings": quick_settings(), "runner": "beam"}
    with monkeypatch.context() as patch, pytest.raises(DataError, match=r"^A plain message\.$"):
        patch.setattr(schema_gen.SchemaGen, "execute", refuse)
        reviewflow.run(data, **options | {"settings": quick_settings({"name": "other"})})

    result = reviewflow.run(data, **options)
    assert (result.outcome, result.version) == ("pushed", 3)
    assert set(COMPONENTS) < set(result.seconds)
    assert StandardOptions.DEFAULT_RUNNER == "DirectRunner"


def test_tfx_still_has_the_private_hooks_that_we_use_and_no_public_ones():
    from tfx.orchestration.beam.beam_dag_runner import BeamDagRunner, PipelineNodeAsDoFn

    running = inspect.getsource(BeamDagRunner.run_with_ir)
    assert "self._PIPELINE_NODE_DO_FN_CLS(" in running
    assert "beam.Pipeline()" in running  # Once it takes options, leave Beam's default alone.
    assert "self._run_node()" in inspect.getsource(PipelineNodeAsDoFn.process)
    assert "self._node_id =" in inspect.getsource(PipelineNodeAsDoFn.__init__)
