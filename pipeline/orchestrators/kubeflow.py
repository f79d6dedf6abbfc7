"""Compiles one run of the pipeline to a Kubeflow Pipelines v2 spec."""

from dataclasses import replace
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from reviewflow.errors import InputError
from reviewflow.pipeline.runs import stages
from reviewflow.pipeline.runs.command import RunCommand
from reviewflow.pipeline.runs.results import RunResult
from reviewflow.store.locking import exclusive
from reviewflow.store.records import now

if TYPE_CHECKING:
    from reviewflow.pipeline.runs.plan import Plan


def kubeflow_spec(command: RunCommand, image: str) -> dict[str, Any]:
    """A PipelineSpec whose containers run `image`. Nothing is trained.

    The data is read into the workspace, and the spec names it and the live model by their paths.
    """
    if not image.strip():
        raise InputError("--image must name a container image that has reviewflow installed.")
    if not (find_spec("kfp") and find_spec("kfp.pipeline_spec")):
        raise InputError(
            "This needs Kubeflow's schema. Run: pip install 'kfp-pipeline-spec>=2.6,<2.17'"
        )
    workspace, request = command.open_stepwise()
    with exclusive(workspace) as history:
        # On the record, so that its number is its own and retention keeps its rows.
        run = stages.begin(history, replace(request, stepwise=False, even_if_unchanged=True))
        if isinstance(run, RunResult):
            raise InputError(f"There is nothing to train on. {' '.join(run.reasons)}")
        with stages.step(history, run, "Compile"):
            from reviewflow.pipeline.runs.plan import plan_for

            spec = _compile(plan_for(history, run), image)
        run.outcome, run.finished = "compiled", now()
        run.reasons = ["Compiled for Kubeflow, which keeps its own record of what it runs."]
        history.save_run(run)
    return spec


def _compile(plan: "Plan", image: str) -> dict[str, Any]:
    from tfx.orchestration.kubeflow.v2.kubeflow_v2_dag_runner import (
        KubeflowV2DagRunner,
        KubeflowV2DagRunnerConfig,
    )

    from reviewflow.pipeline.runs.graph import create_pipeline

    name = plan.settings.name.lower().replace("_", "-")  # All that Kubeflow allows.
    pipeline = create_pipeline(
        replace(plan, settings=plan.settings.model_copy(update={"name": name}))
    )
    config = KubeflowV2DagRunnerConfig(default_image=image, use_pipeline_spec_2_1=True)
    spec = KubeflowV2DagRunner(config).run(pipeline, write_out=False)["pipelineSpec"]
    # Whether a server starts depends on the machine as it is then.
    spec["root"]["dag"]["tasks"]["InfraValidator"].pop("cachingOptions", None)
    return spec
