"""Every family of models. No other module names one."""

from typing import Literal

from reviewflow.errors import SettingsError
from reviewflow.models.classic.family import Classic
from reviewflow.models.classic.settings import ClassicModel, ClassicText, ClassicTraining
from reviewflow.models.evidence.family import EvidenceFamily
from reviewflow.models.evidence.settings import EvidenceModel
from reviewflow.models.family import Family

FamilyName = Literal["evidence", "classic"]
FAMILIES: dict[FamilyName, Family] = {"evidence": EvidenceFamily(), "classic": Classic()}


# Users see one flat section for the settings of all families.
class TextSettings(ClassicText):
    pass


class ModelSettings(ClassicModel, EvidenceModel):
    family: FamilyName = "evidence"
    """`evidence` is the default model; `classic` is a network that is put together from parts."""


class TrainingSettings(ClassicTraining):
    pass


def check_family(text: TextSettings, model: ModelSettings, training: TrainingSettings) -> None:
    """Raise SettingsError for a changed setting that `model.family` would ignore."""
    family = FAMILIES[model.family]
    for name, section in {"text": text, "model": model, "training": training}.items():
        for key in section.model_dump(exclude_defaults=True, exclude={"family"}):
            readers = [one for one in FAMILIES.values() if key in one.sections[name].model_fields]
            if family not in readers:
                raise SettingsError(
                    f"{name}.{key} is for {readers[0].title}, and this model does not use it. "
                    "Leave it out, or change the preset."
                )
    family.check(model)
