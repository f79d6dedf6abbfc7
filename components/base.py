"""What our components share."""

from pathlib import Path
from typing import Any

import apache_beam as beam
from tfx.dsl.components.base import base_beam_executor
from tfx.types import Artifact, Channel, ComponentSpec

Artifacts = dict[str, list[Artifact]]
Properties = dict[str, Any]

# Beam's default local runner downloads a binary.
IN_PROCESS_RUNNER = "--runner=apache_beam.runners.portability.fn_api_runner.FnApiRunner"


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
        return beam.Pipeline(argv=[IN_PROCESS_RUNNER, "--no_pipeline_type_check", *self._options])


def with_outputs(spec_class: type[ComponentSpec], **arguments: Any) -> ComponentSpec:
    """The spec, with a new channel for each of its outputs."""
    outputs = {key: Channel(type=output.type) for key, output in spec_class.OUTPUTS.items()}
    return spec_class(**arguments, **outputs)


def only(artifacts: Artifacts, key: str) -> Artifact:
    (artifact,) = artifacts[key]
    return artifact


def optional(artifacts: Artifacts, key: str) -> Artifact | None:
    return only(artifacts, key) if artifacts.get(key) else None


def export_of(model: Artifact) -> Path:
    """The SavedModel in a Trainer's output, or in an imported version folder."""
    nested = Path(model.uri, "Format-Serving")
    return nested if nested.is_dir() else Path(model.uri)
