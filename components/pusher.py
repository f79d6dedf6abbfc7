"""The Pusher component."""

from pathlib import Path

from tfx.types.standard_artifacts import InfraBlessing, Model, ModelBlessing, PushedModel

from reviewflow.components.base import Component, Executor, Made, export_of
from reviewflow.components.blessing import blesses
from reviewflow.storage import on_disk
from reviewflow.store.releases import Release, publish, releasing
from reviewflow.workspace import versions_in


class Pusher(Component):
    """Publishes a model that holds both blessings, if `release.previous` is still live."""

    @staticmethod
    def execute(
        executor: Executor,
        model: Model,
        blessing: ModelBlessing,
        infra_blessing: InfraBlessing,
        destination: Path,
        release: Release,
        pushed_model: Made[PushedModel],
    ) -> None:
        pushed_model.set_int_custom_property("pushed", 0)
        if not (blesses(blessing, model) and blesses(infra_blessing, model)):
            return
        with releasing(destination):
            live = max(versions_in(destination), default=None)
            if live == release.previous:
                with on_disk(export_of(model)) as export:
                    published: Release | None = publish(export, destination, release)
            else:
                # A rollback came first, or an orchestrator is retrying this step after its rename.
                published = Release.read(destination / str(live))
        if not published or (published.run, published.action) != (release.run, "push"):
            return
        pushed_model.set_int_custom_property("pushed", 1)
        pushed_model.set_string_custom_property("pushed_version", str(published.version))
        pushed_model.set_string_custom_property(
            "pushed_destination", str(destination / str(published.version))
        )
