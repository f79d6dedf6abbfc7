"""Hands a run's graph to one of TFX's orchestrators."""

from tfx.dsl.compiler import compiler, constants
from tfx.orchestration.local.local_dag_runner import LocalDagRunner
from tfx.orchestration.portable import runtime_parameter_utils
from tfx.proto.orchestration.pipeline_pb2 import Pipeline

from reviewflow.pipeline.runs.graph import create_pipeline
from reviewflow.pipeline.runs.plan import plan_for
from reviewflow.store.database import connection_config
from reviewflow.store.history import History
from reviewflow.store.records import Run


def compile_run(history: History, run: Run) -> Pipeline:
    """TFX's intermediate form, tied to this run's context in ML Metadata."""
    pipeline = create_pipeline(plan_for(history, run), connection_config(history.workspace))
    compiled = compiler.Compiler().compile(pipeline)
    runtime_parameter_utils.substitute_runtime_parameter(
        compiled, {constants.PIPELINE_RUN_ID_PARAMETER_NAME: run.pipeline_run_id}
    )
    for node in compiled.nodes:
        # Whether a server starts depends on the machine as it is now.
        if node.pipeline_node.node_info.id == "InfraValidator":
            node.pipeline_node.execution_options.caching_options.enable_cache = False
    return compiled


def node_names(compiled: Pipeline) -> list[str]:
    """In an order in which they can run."""
    return [node.pipeline_node.node_info.id for node in compiled.nodes]


def run_node(compiled: Pipeline, name: str) -> None:
    """One node under LocalDagRunner, which finds its inputs in ML Metadata."""
    single = Pipeline()
    single.CopyFrom(compiled)
    for node in single.nodes:
        if node.pipeline_node.node_info.id != name:
            node.pipeline_node.execution_options.skip.SetInParent()
    LocalDagRunner().run_with_ir(single)
