"""The default model, as the registry knows it."""

from typing import TYPE_CHECKING, Any

from reviewflow.errors import SettingsError
from reviewflow.models.common_settings import CommonText, CommonTraining
from reviewflow.models.evidence.settings import EvidenceModel
from reviewflow.models.family import FamilyFeatures, epochs_around, rates_around
from reviewflow.section import Section

if TYPE_CHECKING:
    from reviewflow.models.job import Fitted, Job


class EvidenceFamily:
    title = "the presets default and accurate"

    def __init__(self) -> None:
        self.sections: dict[str, type[Section]] = {
            "text": CommonText,
            "model": EvidenceModel,
            "training": CommonTraining,
        }

    def check(self, model: EvidenceModel) -> None:
        if len(model.units) > 1:
            raise SettingsError(
                "A list in model.units stacks layers, and the default model has one. "
                "Give one number, or add a classic preset such as --preset lstm."
            )

    def search_space(self, training: CommonTraining) -> dict[str, list[Any]]:
        return {
            "training.learning_rate": rates_around(training.learning_rate, 0.01),
            "training.epochs": epochs_around(training.epochs),
        }

    def features(self) -> FamilyFeatures:
        from reviewflow.models.evidence.features import mapping

        return mapping

    def fit(self, job: "Job") -> "Fitted":
        from reviewflow.models.evidence.fit import fit_evidence

        return fit_evidence(job)
