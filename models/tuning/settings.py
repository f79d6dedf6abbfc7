"""What the Tuner searches, and for how long."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import Field, field_validator, model_validator

from reviewflow.models.registry import FAMILIES, ModelSettings, TrainingSettings
from reviewflow.section import Section


class Range(Section):
    """Any number between two; a whole number if both are."""

    min: int | float
    max: int | float
    log: bool = False

    @model_validator(mode="after")
    def _is_a_range(self) -> "Range":
        if self.min >= self.max or (self.log and self.min <= 0):
            raise ValueError("min must be below max, and above 0 with log = true.")
        return self


Space = dict[str, list[Any] | Range]


class TuneSettings(Section):
    search: Literal["grid", "random", "bayesian"] = "grid"
    """How trials are chosen."""
    space: Space = Field(default_factory=dict)
    """For each `model.*` or `training.*` key, a list of values or `{min, max, log}`. Unset, a
    few learning rates and epoch counts around the present ones."""
    trials: int | None = Field(default=None, ge=1)
    """The most trials. Unset, the whole grid, or 20 in another search."""
    minutes: float = Field(default=30, gt=0)
    """The time for all trials together. The first always runs to its end."""

    @field_validator("space", mode="before")
    @classmethod
    def _with_dotted_keys(cls, space: Any) -> Any:
        """TOML reads an unquoted `training.epochs` as a table within a table."""
        if not isinstance(space, Mapping):
            return space
        dotted: dict[str, Any] = {}
        for key, values in space.items():
            if "." not in key and isinstance(values, Mapping) and "min" not in values:
                dotted |= {f"{key}.{name}": inner for name, inner in values.items()}
            else:
                dotted[key] = values
        return {key: _dimension(key, values) for key, values in dotted.items()}

    @model_validator(mode="after")
    def _grid_is_finite(self) -> "TuneSettings":
        ranges = [key for key, values in self.space.items() if isinstance(values, Range)]
        if ranges and self.search == "grid":
            raise ValueError(
                f"a grid needs a list of values for {ranges[0]}. "
                "For a range, choose the search 'random' or 'bayesian'."
            )
        return self

    def space_for(self, model: ModelSettings, training: TrainingSettings) -> Space:
        """`space`, or the family's. Its first point is the settings as they are."""
        return self.space or dict(FAMILIES[model.family].search_space(training))


def _dimension(key: str, values: Any) -> list[Any] | Range:
    if isinstance(values, Range):
        return values
    if isinstance(values, list | tuple) and values:
        return [value for place, value in enumerate(values) if value not in values[:place]]
    try:
        return Range.model_validate(values)
    except ValueError:
        raise ValueError(
            f"{key} needs a list such as [2, 4], or a range such as "
            f"{{min = 0.001, max = 0.1, log = true}}, not {values!r}."
        ) from None
