"""What reading a corpus found."""

from pydantic import BaseModel


class RowCounts(BaseModel):
    """`read` is always `kept` plus `skipped`."""

    read: int = 0
    kept: int = 0
    skipped: int = 0


class Skip(BaseModel):
    """The rows left out for one reason, and where the first of them is."""

    reason: str
    count: int
    file: str
    row: int


class ReadSummary(BaseModel):
    rows: RowCounts
    skips: list[Skip]
    text_column: str
    """Joined columns read `title + body`."""
    label_column: str | None
    labels: dict[str, int]
    """Kept rows by class, in order of name."""
    notes: list[str]
