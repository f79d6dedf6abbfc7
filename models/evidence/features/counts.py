"""How many training texts of each class hold each n-gram, counted in whole arrays on Beam."""

import io
import itertools
import posixpath
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from operator import itemgetter

import apache_beam as beam
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import tensorflow as tf
import tensorflow_transform as tft
import tensorflow_transform.beam as tft_beam

from reviewflow.models.evidence.features.grams import SPARE_BITS, GramPlan, grams_of
from reviewflow.models.evidence.features.tokens import hash_tokens, split_tokens
from reviewflow.tasks.tags import tags_of
from reviewflow.tasks.task import Task

COUNTS_FILE = "gram_counts.npz"

# The export holds two half-precision numbers for each n-gram and class. These keep it under 100 MB.
_MOST_GRAMS = 1_600_000
_MOST_CELLS = 17_000_000

_TEXT_SHARDS = 16
_KEY_SHARD_STARTS = np.arange(-7, 8, dtype=np.int64) << 60
_TEXTS_AT_ONCE = 2000
_SPARE = 2**SPARE_BITS - 1

# Sorted cells (an n-gram's key plus a column), and the count of each.
Cells = tuple[np.ndarray, np.ndarray]
# Spaced texts, their labels, fingerprints and numbers of tokens, and 1 where they are labelled.
_Columns = tuple[np.ndarray, ...]


def count_columns(task: Task) -> int:
    """One for each class. Tags do not add up to the texts, so one more counts every text."""
    return len(task.classes) + task.tagged


def columns_of(task: Task) -> Callable[[str], list[int]]:
    """Gives the columns in which a text with some label is counted."""
    columns = {name: column for column, name in enumerate(task.classes)}
    last = [len(columns)] * task.tagged
    return lambda label: [columns[tag] for tag in tags_of(label) if tag in columns] + last


@dataclass(frozen=True)
class GramCounts:
    plan: GramPlan
    keys: np.ndarray
    """Sorted: every n-gram that at least `least` texts hold."""
    counts: np.ndarray
    """float32 [keys, count columns]. Copies of a text count once for each label that they carry."""
    least: int

    @classmethod
    def read(cls, saved_model: str, task: Task) -> "GramCounts":
        with tf.io.gfile.GFile(posixpath.join(saved_model, "assets", COUNTS_FILE), "rb") as file:
            stored = dict(np.load(io.BytesIO(file.read())))
        keys, rows = np.unique(stored["cells"] & ~_SPARE, return_inverse=True)
        counts = np.zeros((len(keys), count_columns(task)), np.float32)
        counts[rows, stored["cells"] & _SPARE] = stored["counts"]
        plan = GramPlan(int(stored["order"]), bool(stored["spelling"]))
        return cls(plan, keys, counts, int(stored["least"]))


def count_grams(batch: list[tf.Tensor], task: Task) -> tf.Tensor:
    """An analyzer over `_Columns`: the path of the asset that GramCounts reads."""
    (path,) = tft.experimental.ptransform_analyzer(
        batch,
        _CountGrams(task),
        output_dtypes=[tf.string],
        output_shapes=[[]],
        output_asset_default_values=[b""],
        name="gram_counts",
    )
    tft.annotate_asset(COUNTS_FILE, COUNTS_FILE)
    return path


class _CountGrams(tft_beam.experimental.PTransformAnalyzer):
    def __init__(self, task: Task) -> None:
        super().__init__()
        self._task, self._most_grams = task, min(_MOST_GRAMS, _MOST_CELLS // len(task.classes))

    def expand(self, batches: beam.PCollection) -> beam.PCollection:
        labelled = batches | "Labelled" >> beam.Map(lambda b: _select(b, b[4] == 1))
        plan = beam.pvalue.AsSingleton(
            labelled
            | "Measure" >> beam.Map(_sizes)
            | "Total" >> beam.CombineGlobally(sum)
            | "Plan" >> beam.Map(lambda sizes: GramPlan.for_data(*sizes.tolist()))
        )
        path = posixpath.join(self.base_temp_dir, COUNTS_FILE)
        shard_grams = self._most_grams // (len(_KEY_SHARD_STARTS) + 1)
        return (
            labelled
            | "ByText" >> beam.FlatMap(_by_fingerprint)
            | "GatherCopies" >> beam.GroupByKey()
            | "Count" >> beam.FlatMap(_count_distinct_texts, plan, self._task)
            | "Sum" >> beam.CombinePerKey(_SumCells())
            | "Prune" >> beam.Map(_prune_shard, shard_grams, self._task)
            | "Collect" >> beam.combiners.ToList()
            | "Write" >> beam.Map(_write, plan, path, self._task)
        )


def _select(batch: _Columns, rows: np.ndarray) -> _Columns:
    return tuple(column[rows] for column in batch)


def _sizes(batch: _Columns) -> np.ndarray:
    spaced, _, _, lengths, _ = batch
    texts = pa.array(spaced, pa.large_binary()).cast(pa.large_string())
    characters = pc.subtract(pc.utf8_length(texts), pc.count_substring(texts, " ")).to_numpy()
    return np.array([len(spaced), lengths.sum(), characters.sum()])


def _by_fingerprint(batch: _Columns) -> Iterator[tuple[int, _Columns]]:
    shards = batch[2] % _TEXT_SHARDS
    for shard in np.unique(shards):
        yield int(shard), _select(batch, shards == shard)


def _distinct_texts(batches: Iterable[_Columns], task: Task) -> Iterator[tuple[bytes, int]]:
    """Each with a column in which it counts."""
    seen, columns = set(), columns_of(task)
    for spaced, labels, fingerprints, *_ in batches:
        for text, *identity in zip(spaced, labels.tolist(), fingerprints.tolist(), strict=True):
            if tuple(identity) not in seen:
                seen.add(tuple(identity))
                yield from ((text, column) for column in columns(identity[0].decode()))


def _count_distinct_texts(
    shard: tuple[int, Iterable[_Columns]], plan: GramPlan, task: Task
) -> Iterator[tuple[int, Cells]]:
    texts = _distinct_texts(shard[1], task)
    while chunk := list(itertools.islice(texts, _TEXTS_AT_ONCE)):
        # In order of class, so that sorting by text also sorts by class.
        spaced, classes = zip(*sorted(chunk, key=itemgetter(1)), strict=True)
        tokens = split_tokens(tf.constant(spaced))
        grams = grams_of(plan, hash_tokens(tokens), tokens)
        held = np.sort(grams.keys.numpy() + grams.texts.numpy())
        held = held[_run_starts(held)]
        cells = (held & ~_SPARE) + np.array(classes)[held & _SPARE]
        starts = _run_starts(cells)
        cells, counts = cells[starts], np.diff(starts, append=len(cells))
        cuts = np.searchsorted(cells, _KEY_SHARD_STARTS)
        parts = zip(np.split(cells, cuts), np.split(counts, cuts), strict=True)
        for number, (part, part_counts) in enumerate(parts):
            yield number, (part.copy(), part_counts.astype(np.int32))


def _run_starts(keys: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.r_[True, keys[1:] != keys[:-1]][: len(keys)])


def _sum_runs(keys: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each run of equal keys starts, and the sum of its counts."""
    starts = _run_starts(keys)
    return starts, np.add.reduceat(counts, starts, dtype=np.int32)


class _SumCells(beam.CombineFn):
    def create_accumulator(self) -> list[Cells]:
        return [(np.empty(0, np.int64), np.empty(0, np.int32))]

    def add_input(self, parts: list[Cells], part: Cells) -> list[Cells]:
        parts.append(part)
        # Summing only when the new parts outweigh the sum keeps the work near linear.
        outweighed = sum(len(cells) for cells, _ in parts[1:]) > len(parts[0][0])
        return self.compact(parts) if outweighed else parts

    def merge_accumulators(self, accumulators: Iterable[list[Cells]]) -> list[Cells]:
        return self.compact([part for parts in accumulators for part in parts])

    def compact(self, parts: list[Cells]) -> list[Cells]:
        cells, counts = map(np.concatenate, zip(*parts, strict=True))
        order = np.argsort(cells, kind="stable")
        cells = cells[order]
        starts, sums = _sum_runs(cells, counts[order])
        return [(cells[starts], sums)]

    def extract_output(self, parts: list[Cells]) -> Cells:
        return self.compact(parts)[0]


def _held_by(cells: np.ndarray, counts: np.ndarray, task: Task) -> tuple[np.ndarray, np.ndarray]:
    """How many texts hold each n-gram, and how many cells it has."""
    starts, texts = _sum_runs(cells & ~_SPARE, counts)
    widths = np.diff(starts, append=len(cells))
    return counts[starts + widths - 1] if task.tagged else texts, widths


def _at_least(least: int, cells: np.ndarray, counts: np.ndarray, task: Task) -> Cells:
    texts, widths = _held_by(cells, counts, task)
    kept = np.repeat(texts >= least, widths)
    return cells[kept], counts[kept]


def _prune_shard(shard: tuple[int, Cells], most_grams: int, task: Task) -> tuple[int, int, Cells]:
    number, part = shard
    texts, _ = _held_by(*part, task)
    crowded = len(texts) > most_grams
    least = int(np.partition(texts, -most_grams - 1)[-most_grams - 1]) + 1 if crowded else 1
    return number, least, _at_least(least, *part, task)


def _write(shards: list[tuple[int, int, Cells]], plan: GramPlan, path: str, task: Task) -> str:
    # One threshold for all, so that the Trainer can tell what would be kept without a given text.
    least = max(least for _, least, _ in shards)
    parts = [
        _at_least(least, *part, task) for _, _, part in sorted(shards, key=lambda shard: shard[0])
    ]
    cells, counts = map(np.concatenate, zip(*parts, strict=True))
    stored = io.BytesIO()
    np.savez(stored, cells=cells, counts=counts, least=least, **vars(plan))
    tf.io.gfile.makedirs(posixpath.dirname(path))
    with tf.io.gfile.GFile(path, "wb") as file:
        file.write(stored.getvalue())
    return path
