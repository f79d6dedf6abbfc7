"""All that decides a model, beside its rows. It goes from the run to the Trainer as it is."""

from collections.abc import Mapping
from typing import Any

from reviewflow.models.family import Family
from reviewflow.models.pretrained.source import Reading
from reviewflow.models.registry import (
    FAMILIES,
    FamilyName,
    ModelSettings,
    TextSettings,
    TrainingSettings,
)
from reviewflow.section import Section
from reviewflow.tasks.abstention import AbstainSettings
from reviewflow.tasks.kinds import AnyTask, new_task
from reviewflow.tasks.scores import Metric


class FeatureRecipe(Section):
    """The part that Transform depends on. A change to anything else leaves it cached."""

    family: FamilyName
    text: TextSettings
    task: AnyTask
    reading: Reading | None = None


class Recipe(Section):
    text: TextSettings
    model: ModelSettings
    training: TrainingSettings
    task: AnyTask
    metric: Metric
    abstain: AbstainSettings = AbstainSettings()
    reading: Reading | None = None
    """What `model.pretrained` came to, for this data."""
    text_columns: tuple[str, ...] = ()
    file_digests: tuple[str, ...] = ()
    """Of the files that the settings name, since TFX's cache knows only their names."""

    @property
    def family(self) -> Family:
        return FAMILIES[self.model.family]

    @property
    def features(self) -> FeatureRecipe:
        text = self.text.model_copy(update={"pad": "end"})
        task = new_task("multiple" if self.task.tagged else "single", self.task.classes)
        return FeatureRecipe(family=self.model.family, text=text, task=task, reading=self.reading)

    def changed(self, values: Mapping[str, Any]) -> "Recipe":
        """A checked copy with other values for keys such as `training.epochs`."""
        recipe = self.model_dump()
        for key, value in values.items():
            section, name = key.split(".", 1)
            recipe[section][name] = value
        return Recipe.model_validate(recipe)
