"""How users' files are read."""

from pathlib import Path
from typing import Any

from pydantic import Field, field_validator, model_validator

from reviewflow.features import LabelKind
from reviewflow.section import Section


class DataSettings(Section):
    text: list[str] = Field(default_factory=list)
    """The text column, or several to join. Found by itself where that is unambiguous."""
    label: str | list[str] | None = None
    """The label column, or a 0/1 column for each class. Found by itself if that is unambiguous."""
    header: bool | None = None
    """Whether a table has a row of column names. Unset, this is worked out."""
    separator: str | None = Field(default=None, pattern=r'^[^"\r\n]$')
    """The character between fields. Unset, a comma, tab, semicolon or bar is found."""
    quoted: bool | None = None
    """Whether `"` encloses fields, or is ordinary text. Unset, this is worked out."""
    encoding: str | None = None
    """The encoding of text files, such as `cp1252`. Unset, it is detected."""
    sheet: str | None = None
    """The sheet of a workbook. Unset, the only one that holds texts."""
    word_index: Path | None = None
    """The JSON word index of a Keras `NAME.npz`. Unset, `NAME_word_index.json` beside it."""
    max_skipped_share: float = Field(default=0.05, ge=0, le=1)
    """Stop if more than this share of a file's rows can't be used. Above 0, one always may."""

    @field_validator("text", mode="before")
    @classmethod
    def _one_or_several(cls, value: Any) -> Any:
        return [value] if isinstance(value, str | int) else value

    @field_validator("label")
    @classmethod
    def _one_alone(cls, value: str | list[str] | None) -> str | list[str] | None:
        return next(iter(value), None) if isinstance(value, list) and len(value) < 2 else value

    @property
    def label_columns(self) -> list[str]:
        return [self.label] if self.label and isinstance(self.label, str) else [*(self.label or ())]

    @field_validator("separator", mode="before")
    @classmethod
    def _typed_tab(cls, value: Any) -> Any:
        return "\t" if value in ("tab", "\\t") else value

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, value: str | None) -> str | None:
        try:
            "a".encode(value or "utf-8")
        except LookupError:
            raise ValueError(f"there is no encoding {value!r}. Try utf-8 or cp1252.") from None
        return value


class LabelSettings(Section):
    kind: LabelKind | None = None
    """One class a text, any number of tags, or a scale such as stars. Unset, it is found."""
    order: list[str] = Field(default_factory=list)
    """A scale's labels from lowest to highest, where their names do not say."""
    separator: str | None = Field(default=None, min_length=1)
    """What stands between the tags in one cell. Unset, a bar, comma, semicolon or # is found."""
    positive: str | None = None
    """With two classes, the one whose probability `regress` gives. By default the second."""
    map: dict[str, str] = Field(default_factory=dict)
    """New names for labels, as in `{1 = "negative", 3 = "", 5 = "positive"}`. "" drops the rows."""

    @field_validator("map", mode="before")
    @classmethod
    def _nothing_drops(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        return {label: "" if name is None else name for label, name in value.items()}

    @model_validator(mode="after")
    def _only_a_scale_has_order(self) -> "LabelSettings":
        if self.order and self.kind not in (None, "ordered"):
            raise ValueError(f"labels.order makes a scale, but labels.kind is {self.kind}.")
        return self
