"""What our components share."""

from typing import Any

import apache_beam as beam
from tfx.dsl.components.base import base_beam_executor
from tfx.types import Artifact, Channel, ComponentSpec

from reviewflow.digests import code_version, require_code_version
from reviewflow.storage import Location, locate

Artifacts = dict[str, list[Artifact]]
Properties = dict[str, Any]

# Beam's default local runner downloads a binary.
IN_PROCESS_RUNNER = "--runner=apache_beam.runners.portability.fn_api_runner.FnApiRunner"
_DEFAULT_OPTIONS = (
    IN_PROCESS_RUNNER,
    "--no_pipeline_type_check",
    # Flink would stop a worker between stages, and the next would import TensorFlow anew.
    "--environment_cache_millis=30000",
    # Beam would run pip for every job, to list this machine's packages.
    "--experiments=disable_logging_submission_environment",
)


class BeamExecutor(base_beam_executor.BaseBeamExecutor):
    def __init__(self, context: Any = None) -> None:
        # Given any option, the base class spends seconds packing TFX's source for remote workers.
        # Ours need reviewflow installed anyway, so it is not shown them.
        self._options = list(getattr(context, "beam_pipeline_args", None) or ())
        if context:
            context.beam_pipeline_args = None
        super().__init__(context)

    def beam_pipeline(self) -> beam.Pipeline:
        """A pipeline with the run's Beam options: in process, unless they name a runner."""
        pipeline = beam.Pipeline(argv=[*_DEFAULT_OPTIONS, *self._options])
        if self._options:
            _ = (
                pipeline
                | "CodeVersion" >> beam.Create([code_version()])
                | "CheckWorker" >> beam.Map(require_code_version)
            )
        return pipeline


def with_outputs(spec_class: type[ComponentSpec], **arguments: Any) -> ComponentSpec:
    """The spec, with a new channel for each of its outputs."""
    outputs = {key: Channel(type=output.type) for key, output in spec_class.OUTPUTS.items()}
    return spec_class(**arguments, **outputs)


def only(artifacts: Artifacts, key: str) -> Artifact:
    (artifact,) = artifacts[key]
    return artifact


def optional(artifacts: Artifacts, key: str) -> Artifact | None:
    return only(artifacts, key) if artifacts.get(key) else None


def uris_of(artifacts: Artifacts) -> dict[str, str]:
    return {key: only(artifacts, key).uri for key, found in artifacts.items() if found}


def export_of(model: Artifact) -> Location:
    """The SavedModel in a Trainer's output, or in an imported version folder."""
    folder = locate(model.uri)
    return nested if (nested := folder / "Format-Serving").is_dir() else folder
