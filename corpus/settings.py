"""How users' files are read."""

from pydantic import Field

from reviewflow.section import Section


class DataSettings(Section):
    text: list[str] = Field(default_factory=list)
    """The text column, or several to join. Found by itself where that is unambiguous."""
    label: str | None = None
    """The label column. Found by itself where that is unambiguous."""


class LabelSettings(Section):
    positive: str | None = None
    """With two classes, the one whose probability `regress` gives. By default the second."""
