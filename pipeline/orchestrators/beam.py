"""A run under TFX's BeamDagRunner."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import ClassVar
from unittest import mock

from apache_beam.options.pipeline_options import StandardOptions
from tfx.orchestration.beam.beam_dag_runner import BeamDagRunner, PipelineNodeAsDoFn
from tfx.proto.orchestration.pipeline_pb2 import Pipeline

from reviewflow.components.base import IN_PROCESS_RUNNER
from reviewflow.quiet import chatter_to

Watch = Callable[[str], AbstractContextManager[None]]


class _WatchedNode(PipelineNodeAsDoFn):
    # Beam pickles each instance, so what it shares with the caller hangs on the class.
    watch: ClassVar[Watch | None] = None

    def _run_node(self) -> None:
        assert _WatchedNode.watch
        with _WatchedNode.watch(self._node_id):
            super()._run_node()


class _Runner(BeamDagRunner):
    _PIPELINE_NODE_DO_FN_CLS = _WatchedNode


def run_on_beam(compiled: Pipeline, watch: Watch) -> None:
    """Run each node inside `watch(name)`. What that raises is raised here, as it was."""
    failures: list[Exception] = []

    @contextmanager
    def watched(name: str) -> Iterator[None]:
        try:
            with watch(name):
                yield
        except Exception as error:
            failures.append(error)
            raise

    # BeamDagRunner passes its outer pipeline no options, and Beam's default is to download Prism.
    in_process = IN_PROCESS_RUNNER.removeprefix("--runner=")
    with (
        mock.patch.object(StandardOptions, "DEFAULT_RUNNER", in_process),
        mock.patch.object(_WatchedNode, "watch", watched),
        chatter_to(None),
    ):
        try:
            _Runner().run_with_ir(compiled)
        except Exception:
            if not failures:
                raise
    if failures:
        raise failures[0]
