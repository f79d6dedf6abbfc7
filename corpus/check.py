"""What would be read from some files, and what is wrong with it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic import BaseModel, Field

from reviewflow.corpus.classes import TAGS_CANNOT_TRAIN, TaggedDataError
from reviewflow.corpus.columns.finder import NoLabelsError
from reviewflow.corpus.copies import originals
from reviewflow.corpus.discovery.sources import resolve_sources
from reviewflow.corpus.formats.parts import Part
from reviewflow.corpus.giveaways import giveaways
from reviewflow.corpus.labels import (
    FEW_ROWS_OF_A_CLASS,
    rare_classes,
    unify_labels,
)
from reviewflow.corpus.near_copies import sketches
from reviewflow.corpus.reader import Corpus, read_corpus
from reviewflow.corpus.scripts import count_scripts
from reviewflow.corpus.settings import DataSettings, LabelKind, LabelSettings
from reviewflow.corpus.splits import normalized, text_keys
from reviewflow.corpus.strays import describe_strays, require_classes, stray_labels
from reviewflow.corpus.summary import ReadSummary, RowCounts, Skip
from reviewflow.corpus.table import counted, listed
from reviewflow.errors import DataError
from reviewflow.features import LABEL, TEXT
from reviewflow.notebook import Shown
from reviewflow.workspace import StrPath

_LOPSIDED_SHARE = 0.9
_NOTABLE_SHARE = 0.05
_MANY_NEAR_COPIES = 0.15
COMPARED_ROWS = 5_000
_SAMPLED_ROWS = 2_000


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
    """`multiple` if texts have tags. `labels` then counts the rows that have each."""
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


_Sample = list[tuple[int, str, str]]  # key, text and label


@dataclass
class _Measures:
    """A few numbers for each row, so that memory does not grow with the texts."""

    summary: ReadSummary
    keys: np.ndarray
    hashes: np.ndarray
    classes: np.ndarray
    lengths: np.ndarray
    scripts: Counter[str]
    tag_counts: Counter[int]
    """Empty unless the texts have tags."""
    first: _Sample
    drawn: _Sample
    """From all over, since the rows may be in order of label."""


def check(
    sources: Sequence[StrPath],
    *,
    data: DataSettings | None = None,
    labels: LabelSettings | None = None,
    eval_data: Sequence[StrPath] = (),
    downloads: Path | None = None,
) -> CheckResult:
    """Read the data as a run would, and describe it. Raises DataError if it cannot be read.

    Data that can be read but cannot train a model gives `trainable=False`, and says why in
    `problems`.
    """
    paths = resolve_sources(sources, downloads)
    data, labels = data or DataSettings(), labels or LabelSettings()
    try:
        found = _measure_labelled(paths, data, labels, "train")
    except NoLabelsError as no_labels:
        if has_pipe(paths):
            raise
        found = _measure(read_corpus(paths, data, labels, labelled=False))
        found.summary.notes.append(str(no_labels))
    summary, judged = found.summary, None
    if eval_data:
        held_out = _measure_labelled(resolve_sources(eval_data, downloads), data, labels, "test")
        summary.notes += held_out.summary.notes
        judged = _compare(found, held_out)
    kind: LabelKind = "multiple" if found.tag_counts else "single"
    tagged = found.tag_counts or (eval_data and held_out.tag_counts)
    obstacle = f"The texts have tags. {TAGS_CANNOT_TRAIN}" if tagged else _obstacle(summary, labels)
    largest = 0 if found.tag_counts else max(summary.labels.values(), default=0)
    shortest, median, p95, longest = np.percentile(found.lengths, [0, 50, 95, 100], method="lower")
    near = len({key for key, _, _ in found.first}) - len(_without_near_copies(found.first))
    result = CheckResult(
        **dict(summary),
        kind=kind if summary.label_column else None,
        rows_by_tag_count=dict(sorted(found.tag_counts.items())) or None,
        majority_share=largest / summary.rows.kept or None,
        empty_texts=int((found.lengths == 0).sum()),
        lengths=Lengths(min=shortest, median=median, p95=p95, max=longest),
        scripts=dict(sorted(found.scripts.items(), key=lambda item: (-item[1], item[0]))),
        duplicates=Duplicates(
            identical=_repeats(found.hashes), rows=_repeats(found.keys), near=near
        ),
        conflicts=_conflicts(found),
        eval=judged,
        trainable=obstacle is None,
        problems=[obstacle] if obstacle else [],
    )
    if result.trainable:
        result.problems += _label_warnings(summary.labels, labels)
        result.problems += _giveaway_warnings(_without_near_copies(found.drawn))
    result.problems += _warnings(result)
    return result


def has_pipe(paths: Sequence[Path]) -> bool:
    """A pipe cannot be read again."""
    return any(path.is_fifo() for path in paths)


def _measure_labelled(
    paths: Sequence[Path], data: DataSettings, labels: LabelSettings, part: Part
) -> _Measures:
    """Only the whole data shows that it has tags, so it is then read again for them."""
    try:
        return _measure(read_corpus(paths, data, labels, part=part, takes_tags=True))
    except TaggedDataError as error:
        if has_pipe(paths):
            raise
        return _measure_labelled(paths, data, error.labels, part)


def _measure(corpus: Corpus) -> _Measures:
    keys, hashes, classes, lengths = [], [], [], []
    scripts, tag_counts = Counter[str](), Counter[int]()
    first: _Sample = []
    drawn: _Sample = []
    for batch in corpus.batches():
        texts = [_as_seen(text) for text in batch[TEXT].to_pylist()]
        labels = batch[LABEL].to_pylist() if LABEL in batch.schema.names else [""] * len(texts)
        if isinstance(labels[0], list):
            tag_counts.update(map(len, labels))
            labels = list(map(frozenset, labels))
        keys.append(text_keys(batch[TEXT]))
        if not tag_counts:
            rows = list(zip(keys[-1].tolist(), texts, labels, strict=True))
            first += rows[: COMPARED_ROWS - len(first)]
            drawn = sorted(drawn + rows)[:_SAMPLED_ROWS]
        hashes.append(np.fromiter(map(hash, texts), np.int64))
        classes.append(np.fromiter(map(hash, labels), np.int64))
        lengths.append(np.fromiter(map(len, texts), np.int64))
        scripts += count_scripts([text for text in texts if text])
    join = np.concatenate
    numbers = join(keys), join(hashes), join(classes), join(lengths)
    return _Measures(corpus.summary, *numbers, scripts, tag_counts, first, drawn)


def _without_near_copies(rows: _Sample) -> _Sample:
    if not rows:
        return rows
    keys, texts, labels = zip(*rows, strict=True)
    found = originals(np.array(keys), sketches(texts), np.unique(labels, return_inverse=True)[1])
    return [rows[at] for at in np.unique(found)]


def _as_seen(text: str) -> str:
    """Without the differences that saving a file can make."""
    text = text.strip()
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return normalized("NFC", text)


def _repeats(values: np.ndarray) -> int:
    return len(values) - len(np.unique(values))


def _conflicts(found: _Measures) -> Conflicts:
    _, first, copy_of = np.unique(found.keys, return_index=True, return_inverse=True)
    torn = np.unique(copy_of[found.classes != found.classes[first][copy_of]])
    return Conflicts(texts=len(torn), rows=int(np.isin(copy_of, torn).sum()))


def _compare(training: _Measures, held_out: _Measures) -> EvalCheck:
    known, counts = list(training.summary.labels), held_out.summary.labels
    classes = unify_labels(counts, known)
    return EvalCheck(
        rows=held_out.summary.rows,
        skips=held_out.summary.skips,
        labels={classes[name]: count for name, count in counts.items()},
        overlap=int(np.isin(held_out.keys, training.keys).sum()),
        unseen_labels={name: n for name, n in counts.items() if classes[name] not in known},
    )


def _obstacle(summary: ReadSummary, labels: LabelSettings) -> str | None:
    if summary.label_column is None:
        return "No label column was found. Name one with --label, or use the data as --unlabelled."
    try:
        require_classes(summary.labels, labels.map.values())
    except DataError as error:
        return str(error)
    return None


def _label_warnings(counts: dict[str, int], labels: LabelSettings) -> list[str]:
    strays = stray_labels(counts, labels.map.values())
    warnings = describe_strays(strays, counts)
    if rare := [name for name in rare_classes(counts) if name not in strays]:
        warnings.append(
            f"Rare, with fewer than {FEW_ROWS_OF_A_CLASS} rows: {listed(rare)}. A model will learn "
            "little of them. Add rows, or merge or drop them in labels.map."
        )
    return warnings


def _giveaway_warnings(rows: _Sample) -> list[str]:
    found = giveaways([text for _, text, _ in rows], [label for _, _, label in rows])
    named = ", ".join(f"{one.token!r} for {one.label!r}" for one in found[:5])
    warning = (
        f"A token gives the label away: {named}. If new texts will not have it, take it out, or "
        "the model will score well here and fail on them."
    )
    return [warning] if found else []


def _warnings(result: CheckResult) -> list[str]:
    warnings, rows = [], result.rows.kept
    if (near := result.duplicates.near / min(rows, COMPARED_ROWS)) > _MANY_NEAR_COPIES:
        warnings.append(
            f"{near:.0%} of the texts are near copies of another, as from a template. The gate "
            "counts each set once, so there is less to judge on than it seems."
        )
    if result.trainable and (result.majority_share or 0) >= _LOPSIDED_SHARE:
        warnings.append(
            f"One class has {result.majority_share:.0%} of the rows, so accuracy says little. "
            "Judge models by macro F1."
        )
    if result.empty_texts > _NOTABLE_SHARE * rows:
        warnings.append(f"{result.empty_texts / rows:.0%} of the texts are empty. Check --text.")
    if result.conflicts.rows > _NOTABLE_SHARE * rows:
        warnings.append(
            f"{result.conflicts.rows / rows:.0%} of the rows have a text that also occurs with "
            "another label, and no model can get all of those right. Check the labels."
        )
    if result.eval and result.eval.overlap:
        warnings.append(
            f"The training data has the text of {counted(result.eval.overlap, '--eval row')}. "
            "The gate leaves out those that a model trained on."
        )
    if result.eval and (unseen := result.eval.unseen_labels) and result.labels:
        warnings.append(
            f"The training data lacks the label of {counted(sum(unseen.values()), '--eval row')}: "
            f"{listed(list(unseen))}. No model trained on it can get them right."
        )
    return warnings
