"""What would be read from some files, and what is wrong with it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from reviewflow.corpus.columns.finder import NoLabelsError
from reviewflow.corpus.copies import originals
from reviewflow.corpus.discovery.sources import resolve_sources
from reviewflow.corpus.findings import (
    COMPARED_ROWS,
    CheckResult,
    Conflicts,
    Duplicates,
    EvalCheck,
    Lengths,
)
from reviewflow.corpus.formats.parts import Part
from reviewflow.corpus.labels import (
    unify_labels,
)
from reviewflow.corpus.near_copies import sketches
from reviewflow.corpus.problems import giveaway_warnings, label_warnings, row_warnings
from reviewflow.corpus.reader import Corpus, has_pipe, read_corpus
from reviewflow.corpus.scale_finding import find_scale
from reviewflow.corpus.scripts import count_scripts
from reviewflow.corpus.settings import DataSettings, LabelSettings
from reviewflow.corpus.splits import normalized, text_keys
from reviewflow.corpus.strays import require_classes
from reviewflow.corpus.summary import ReadSummary
from reviewflow.errors import DataError, InputError, TaggedDataError
from reviewflow.features import LABEL, TEXT, LabelKind
from reviewflow.tasks.tags import tags_of
from reviewflow.workspace import StrPath

_SAMPLED_ROWS = 2_000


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
    obstacle = None
    try:
        if scale := _scale(found, labels):
            kind, summary.labels = "ordered", scale
    except InputError as error:
        obstacle = str(error)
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
        result.problems += label_warnings(summary.labels, labels, tagged=kind == "multiple")
    if result.trainable and kind != "multiple":
        result.problems += giveaway_warnings(_without_near_copies(found.drawn))
    result.problems += row_warnings(result)
    return result


def _measure_labelled(
    paths: Sequence[Path], data: DataSettings, labels: LabelSettings, part: Part
) -> _Measures:
    """Only the whole data shows that it has tags, so it is then read again for them."""
    try:
        return _measure(read_corpus(paths, data, labels, part=part))
    except TaggedDataError as error:
        if has_pipe(paths) or labels.kind:
            raise
        found = {"kind": "multiple", "separator": error.separator or labels.separator}
        return _measure(read_corpus(paths, data, labels.model_copy(update=found), part=part))


def _measure(corpus: Corpus) -> _Measures:
    keys, hashes, classes, lengths = [], [], [], []
    scripts, tag_counts = Counter[str](), Counter[int]()
    first: _Sample = []
    drawn: _Sample = []
    for batch in corpus.batches():
        texts = [_as_seen(text) for text in batch[TEXT].to_pylist()]
        labels = batch[LABEL].to_pylist() if LABEL in batch.schema.names else [""] * len(texts)
        if corpus.tagged:
            tag_counts.update(len(tags_of(label)) for label in labels)
        keys.append(text_keys(batch[TEXT]))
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


def _scale(found: _Measures, labels: LabelSettings) -> dict[str, int] | None:
    """The rows by label from lowest to highest, if they are a scale. Raises InputError for labels
    that can't train a model."""
    column, counts = found.summary.label_column, found.summary.labels
    if column is None:
        raise DataError(
            "No label column was found. Name one with --label, or use the data as --unlabelled."
        )
    strays = require_classes(counts, labels.map.values())
    if found.tag_counts:
        return None
    classes = [name for name in counts if name not in strays]
    _, texts, written = zip(*found.drawn, strict=True)
    values = find_scale(classes, labels, column, lambda: (texts, written), expected=False)
    if values is None:
        return None
    return {name: counts[name] for _, name in sorted(zip(values, classes, strict=True))} | counts
