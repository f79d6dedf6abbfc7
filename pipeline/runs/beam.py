"""A run under TFX's BeamDagRunner, which has no public hook around a node and takes no options."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import ClassVar

from apache_beam.options.pipeline_options import StandardOptions
from tfx.orchestration.beam.beam_dag_runner import BeamDagRunner, PipelineNodeAsDoFn
from tfx.proto.orchestration.pipeline_pb2 import Pipeline

from reviewflow.components.base import IN_PROCESS_RUNNER
from reviewflow.quiet import chatter_to

Watch = Callable[[str], AbstractContextManager[None]]


class _WatchedNode(PipelineNodeAsDoFn):
    # Beam pickles each instance, so what it shares with the caller hangs on the class.
    watch: ClassVar[Watch]
    failure: ClassVar[Exception | None]

    def _run_node(self) -> None:
        try:
            with _WatchedNode.watch(self._node_id):
                super()._run_node()
        except Exception as error:
            _WatchedNode.failure = _WatchedNode.failure or error
            raise


class _Runner(BeamDagRunner):
    _PIPELINE_NODE_DO_FN_CLS = _WatchedNode


def run_on_beam(compiled: Pipeline, watch: Watch) -> None:
    """Run each node inside `watch(name)`. What that raises is raised here, as it was."""
    _WatchedNode.watch, _WatchedNode.failure = watch, None
    default = StandardOptions.DEFAULT_RUNNER  # It would download Prism.
    StandardOptions.DEFAULT_RUNNER = IN_PROCESS_RUNNER.removeprefix("--runner=")
    try:
        with chatter_to(None):
            _Runner().run_with_ir(compiled)
    except Exception as wrapped:
        error = _WatchedNode.failure or wrapped
        raise error from error.__cause__
    finally:
        StandardOptions.DEFAULT_RUNNER = default
