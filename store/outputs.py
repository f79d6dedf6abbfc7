"""What a run's components made, or took from the cache."""

from contextlib import suppress
from dataclasses import dataclass

from reviewflow.features import EXPORT_FOLDER
from reviewflow.serving.demands import Demands
from reviewflow.storage import Location

_MODEL, _EVALUATION = ("Trainer", "model"), ("Evaluator", "evaluation")
_SERVED, _PUSHED = ("InfraValidator", "blessing"), ("Pusher", "pushed_model")


@dataclass(frozen=True)
class Output:
    path: Location
    discarded: bool
    texts: dict[str, str]
    """The artifact's string properties."""

    def is_kept(self) -> bool:
        """To a user who may not read it, it is as good as gone."""
        with suppress(PermissionError):
            return not self.discarded and self.path.is_dir()
        return False


@dataclass(frozen=True)
class Outputs:
    """A folder is None if it was never made, or is no longer kept."""

    by_channel: dict[tuple[str, str], Output]
    """By the names of the component and of its output."""

    @property
    def model(self) -> Location | None:
        return self._kept(_MODEL)

    @property
    def export(self) -> Location | None:
        return (model := self.model) and model / EXPORT_FOLDER

    @property
    def evaluation(self) -> Location | None:
        return self._kept(_EVALUATION)

    @property
    def training_log(self) -> Location | None:
        return self._kept(("Trainer", "model_run"))

    @property
    def drift(self) -> Location | None:
        return self._kept(("DriftValidator", "anomalies"))

    @property
    def trials(self) -> Location | None:
        return self._kept(("Tuner", "tuner_results"))

    @property
    def serving_fault(self) -> str | None:
        return self.by_channel[_SERVED].texts.get("fault") or None

    @property
    def serving(self) -> Demands | None:
        measured = self.by_channel[_SERVED].texts.get("demands")
        return Demands.model_validate_json(measured) if measured else None

    @property
    def pushed_version(self) -> int | None:
        version = self.by_channel[_PUSHED].texts.get("pushed_version")
        return int(version) if version else None

    def unfinished(self, *, pushing: bool = False) -> list[str]:
        """The components that have still to run before there is a verdict."""
        needed = [_EVALUATION, _SERVED, *[_PUSHED] * pushing]
        return [channel[0] for channel in needed if channel not in self.by_channel]

    def paths(self, *, for_a_version: bool = False) -> set[Location]:
        """All of them, or those that the gate, a warm start and `promote` need."""
        wanted = (_MODEL, _EVALUATION, _SERVED) if for_a_version else self.by_channel
        return {output.path for channel, output in self.by_channel.items() if channel in wanted}

    def _kept(self, channel: tuple[str, str]) -> Location | None:
        output = self.by_channel.get(channel)
        return output.path if output and output.is_kept() else None
