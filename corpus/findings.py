"""What `check` reports."""

from pydantic import BaseModel, Field

from reviewflow.corpus.summary import ReadSummary, RowCounts, Skip
from reviewflow.features import LabelKind
from reviewflow.notebook import Shown

COMPARED_ROWS = 5_000


class Lengths(BaseModel):
    """In characters, without outer spaces."""

    min: int
    median: int
    p95: int
    max: int


class Duplicates(BaseModel):
    """Rows that repeat an earlier row's text."""

    identical: int
    rows: int
    """Also those that differ only in case, spacing or HTML breaks. They share a split."""
    near: int
    """Among the first 5,000 rows, further texts that are nearly an earlier one of their class."""


class Conflicts(BaseModel):
    """Texts that occur with more than one label."""

    texts: int
    rows: int


class EvalCheck(BaseModel):
    rows: RowCounts
    skips: list[Skip]
    labels: dict[str, int]
    overlap: int
    """Rows whose text is also in the training data."""
    unseen_labels: dict[str, int]


class CheckResult(Shown, ReadSummary):
    """The same for the same rows, however they were saved."""

    notes: list[str] = Field(exclude=True)
    """How the files were saved and read. Left out of the JSON form for that reason."""
    kind: LabelKind | None
    """`multiple` if texts have tags. `labels` then counts the rows that have each. With a
    scale, `ordered`, it runs from lowest to highest."""
    rows_by_tag_count: dict[int, int] | None
    """With tags, how many rows have none, one, two and so on."""
    majority_share: float | None
    """The largest class's share, which is the accuracy of always giving that answer."""
    empty_texts: int
    lengths: Lengths
    scripts: dict[str, int]
    """Texts by the script of most of their letters, commonest first."""
    duplicates: Duplicates
    conflicts: Conflicts
    eval: EvalCheck | None
    trainable: bool
    problems: list[str]
