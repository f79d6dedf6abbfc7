"""The Pusher component."""

from pathlib import Path
from typing import ClassVar

from tfx.dsl.components.base.base_component import BaseComponent
from tfx.dsl.components.base.base_executor import BaseExecutor
from tfx.dsl.components.base.executor_spec import ExecutorClassSpec
from tfx.types import Channel, ComponentSpec, standard_artifacts
from tfx.types.component_spec import ChannelParameter, ExecutionParameter

from reviewflow.components.base import Artifacts, Properties, export_of, only, with_outputs
from reviewflow.components.blessing import blesses
from reviewflow.errors import ReviewflowError
from reviewflow.storage import on_disk
from reviewflow.store.releases import Release, publish
from reviewflow.workspace import versions_in


class Executor(BaseExecutor):
    def Do(self, inputs: Artifacts, outputs: Artifacts, properties: Properties) -> None:
        model, pushed = only(inputs, "model"), only(outputs, "pushed_model")
        pushed.set_int_custom_property("pushed", 0)
        if not all(blesses(only(inputs, key), model) for key in ("blessing", "infra_blessing")):
            return
        base = Path(properties["destination"])
        release = Release.model_validate_json(properties["release"])
        live = max(versions_in(base), default=None)
        if live != release.previous:
            # An orchestrator may retry this step after its rename has happened.
            published = Release.read(base / str(live))
            if not published or published.run != release.run:
                raise ReviewflowError(
                    f"Version {live} went live after this model was judged, so it was not pushed. "
                    "Run again to compare it with that version."
                )
        else:
            with on_disk(export_of(model)) as export:
                published = publish(export, base, release)
        pushed.set_int_custom_property("pushed", 1)
        pushed.set_string_custom_property("pushed_version", str(published.version))
        pushed.set_string_custom_property("pushed_destination", str(base / str(published.version)))


class PusherSpec(ComponentSpec):
    PARAMETERS: ClassVar = {
        "destination": ExecutionParameter(type=str),
        "release": ExecutionParameter(type=str),
    }
    INPUTS: ClassVar = {
        "model": ChannelParameter(type=standard_artifacts.Model),
        "blessing": ChannelParameter(type=standard_artifacts.ModelBlessing),
        "infra_blessing": ChannelParameter(type=standard_artifacts.InfraBlessing),
    }
    OUTPUTS: ClassVar = {"pushed_model": ChannelParameter(type=standard_artifacts.PushedModel)}


class Pusher(BaseComponent):
    """Publishes a model that holds both blessings, if `release.previous` is still live."""

    SPEC_CLASS = PusherSpec
    EXECUTOR_SPEC = ExecutorClassSpec(Executor)

    def __init__(
        self,
        model: Channel,
        blessing: Channel,
        infra_blessing: Channel,
        destination: Path,
        release: Release,
    ) -> None:
        super().__init__(
            with_outputs(
                PusherSpec,
                model=model,
                blessing=blessing,
                infra_blessing=infra_blessing,
                destination=str(destination),
                release=release.model_dump_json(),
            )
        )
