"""The classic networks, as the registry knows them."""

from typing import TYPE_CHECKING, Any

from reviewflow.models.classic.settings import ClassicModel, ClassicText, ClassicTraining
from reviewflow.models.family import FamilyFeatures, epochs_around, rates_around
from reviewflow.section import Section

if TYPE_CHECKING:
    from reviewflow.models.job import Fitted, Job


class Classic:
    title = "the classic networks, such as --preset lstm"

    def __init__(self) -> None:
        self.sections: dict[str, type[Section]] = {
            "text": ClassicText,
            "model": ClassicModel,
            "training": ClassicTraining,
        }

    def check(self, model: ClassicModel) -> None:
        """They honour every value."""

    def search_space(self, training: ClassicTraining) -> dict[str, list[Any]]:
        space: dict[str, list[Any]] = {
            "training.learning_rate": rates_around(training.learning_rate, 0.001)
        }
        # Early stopping searches the number of epochs for free.
        if not training.early_stopping:
            space["training.epochs"] = epochs_around(training.epochs)
        return space

    def features(self) -> FamilyFeatures:
        from reviewflow.models.classic import features

        return features

    def fit(self, job: "Job") -> "Fitted":
        from reviewflow.models.classic.fit import fit_classic

        return fit_classic(job)
