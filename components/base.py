"""Makes a TFX component of one typed function."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Annotated, Any, ClassVar, TypeAlias, TypeVar, get_args, get_type_hints

import apache_beam as beam
from pydantic import TypeAdapter
from tfx.dsl.components.base import base_beam_executor
from tfx.dsl.components.base.base_beam_component import BaseBeamComponent
from tfx.dsl.components.base.executor_spec import BeamExecutorSpec
from tfx.types import Artifact, Channel, ComponentSpec
from tfx.types.component_spec import ChannelParameter, ExecutionParameter

from reviewflow.digests import code_version, require_code_version
from reviewflow.model_card import export_in
from reviewflow.storage import Location, locate

_Kind = TypeVar("_Kind")
Made: TypeAlias = Annotated[_Kind, "output"]
"""Marks an artifact that the component writes."""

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


class Executor(base_beam_executor.BaseBeamExecutor):
    """Calls the `execute` of any of our components."""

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

    @property
    def scratch(self) -> Location:
        """A folder that workers can reach, and that goes when the component ends."""
        return locate(self._get_tmp_dir())

    def Do(self, inputs: dict, outputs: dict, properties: dict[str, str]) -> None:
        component = resolve_name(properties["component"])
        found = dict.fromkeys(component.SPEC_CLASS.INPUTS) | {
            name: artifacts[0] for name, artifacts in (inputs | outputs).items() if artifacts
        }
        values = {
            name: kind.validate_json(properties[name]) for name, kind in component.values.items()
        }
        component.execute(self, **found, **values)


class Component(BaseBeamComponent):
    """The annotations of `execute` give a component its channels and parameters.

    An artifact is an input, which may be optional, or an output if it is marked `Made`. Any other
    value travels as JSON. Construct a component with its input channels and values, by name.
    """

    EXECUTOR_SPEC = BeamExecutorSpec(Executor)
    execute: ClassVar[Callable[..., None]]
    values: ClassVar[dict[str, TypeAdapter]]

    def __init_subclass__(cls) -> None:
        inputs, outputs, cls.values = {}, {}, {}
        hints = get_type_hints(cls.execute, include_extras=True)
        for name in sorted(hints.keys() - {"executor", "return"}):
            kind, *rest = get_args(hints[name]) or [hints[name]]
            if not (isinstance(kind, type) and issubclass(kind, Artifact)):
                cls.values[name] = TypeAdapter(hints[name])
            elif rest == ["output"]:
                outputs[name] = ChannelParameter(type=kind)
            else:
                inputs[name] = ChannelParameter(type=kind, optional=bool(rest))
        parameters = dict.fromkeys(
            [*cls.values, "component", "code_version"], ExecutionParameter(type=str)
        )
        members = {"INPUTS": inputs, "OUTPUTS": outputs, "PARAMETERS": parameters}
        cls.SPEC_CLASS = type(f"{cls.__name__}Spec", (ComponentSpec,), members)

    def __init__(self, **given: Any) -> None:
        for name, kind in self.values.items():
            given[name] = kind.dump_json(given[name]).decode()
        given |= {
            name: Channel(type=output.type) for name, output in self.SPEC_CLASS.OUTPUTS.items()
        }
        name = f"{type(self).__module__}:{type(self).__name__}"
        # TFX keys its cache on the executor's name, not on its source.
        super().__init__(self.SPEC_CLASS(component=name, code_version=code_version(), **given))


def uris_of(**artifacts: Artifact | None) -> dict[str, str]:
    return {name: artifact.uri for name, artifact in artifacts.items() if artifact}


def export_of(model: Artifact) -> Location:
    return export_in(locate(model.uri))
