"""The linear member: one SVM a class, on TF-IDF values scaled by naive Bayes ratios."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse
import tensorflow as tf
from sklearn.svm import LinearSVC

from reviewflow.models.evidence.evidence import counts_without, holders_of
from reviewflow.models.evidence.features.counts import GramCounts
from reviewflow.models.evidence.features.grams import kinds_of
from reviewflow.models.evidence.lookup import UNSEEN, Found, GramIndex
from reviewflow.models.evidence.rows import Rows
from reviewflow.models.training.truth import strata

# Few enough for finding their distinct n-grams to stay in the processor's cache.
_TOKENS_AT_ONCE = 40_000
# The solver copies its matrix. Past this many n-grams, the rows are fitted in parts and averaged.
_GRAMS_PER_FIT = 20_000_000


@dataclass(frozen=True)
class _Weighting:
    kind_weights: tuple[float, ...]
    """For runs of one to four tokens, then of three to five characters."""
    idf_power: float
    ratio_power: float
    ratio_floor: float
    smoothing: float
    cost: float


_TWO_CLASSES = _Weighting((1, 1, 1, 1, 1, 1, 1), 1.0, 0.5, 0.0, 2.0, 0.5)
_TWO_CLASSES_SPELT = _Weighting((1, 0.7, 0.5, 0.5, 0.4, 0.4, 0.4), 1.0, 0.5, 0.0, 2.0, 1.0)
_MORE_CLASSES = _Weighting((1, 0.6, 0.4, 0.3, 0.35, 0.35, 0.35), 0.5, 1.0, 0.1, 10.0, 0.5)


@dataclass(frozen=True)
class Linear:
    table: np.ndarray
    """float16 [rows, score columns + 1]: the weights, then the n-gram's part in a text's norm."""
    bias: np.ndarray


def linear_scores(
    found: Found, entries: tf.Tensor, texts: tf.Tensor, strengths: tf.Tensor | float = 1.0
) -> tf.Tensor:
    """[texts, score columns], before the bias. `entries` are the table's rows for the pairs."""
    weights, scales = tf.split(tf.cast(entries, tf.float32), [entries.shape[1] - 1, 1], 1)
    values = _values(found, weights.shape[1])[:, None]
    squares = tf.math.unsorted_segment_sum(tf.square(values * scales), found.texts, texts)
    sums = tf.math.unsorted_segment_sum(weights * (values * strengths), found.texts, texts)
    return sums * tf.math.rsqrt(squares + 1e-6)


def known_share(found: Found, known: tf.Tensor, texts: tf.Tensor) -> tf.Tensor:
    """Of each text's n-grams, given whether each pair's is `known`. 0 for a text without any."""
    counts = tf.stack([found.repeats * tf.cast(known, tf.float32), found.repeats], 1)
    sums = tf.math.unsorted_segment_sum(counts, found.texts, texts)
    return sums[:, 0] / tf.maximum(sums[:, 1], 1)


def _values(found: Found, columns: int) -> tf.Tensor:
    # Repeats say much about a topic, and next to nothing about a yes or a no.
    return 1 + tf.math.log(found.repeats) if columns > 1 else tf.ones_like(found.repeats)


class LinearFitter:
    def __init__(self, rows: Rows, index: GramIndex, counts: GramCounts, seed: int) -> None:
        self._rows, self._index, self._counts, self._seed = rows, index, counts, seed
        self.columns = rows.task.score_columns
        spelt = _TWO_CLASSES_SPELT if counts.plan.spelling else _TWO_CLASSES
        self._weighting = _MORE_CLASSES if self.columns > 1 else spelt

    def fit(self, held_out: np.ndarray) -> Linear:
        """Fit on the labelled rows, but for `held_out` and their copies, whose counts go too."""
        rows, weighting = self._rows, self._weighting
        labelled = rows.labelled
        is_held = np.isin(rows.copy_of[labelled], rows.copy_of[held_out])
        fitted = labelled[~is_held]
        counts = counts_without(self._counts, self._index, rows, labelled[is_held])
        holders, masses = holders_of(counts, rows.task), counts.sum(0, dtype=np.float64)
        scales = (np.log((1 + len(fitted)) / (1 + holders)) + 1) ** weighting.idf_power
        scales[1:] *= np.take(weighting.kind_weights, kinds_of(self._counts.keys))
        scales *= holders >= self._counts.least

        weights = np.zeros((len(scales), self.columns), np.float32)
        bias = np.zeros(self.columns, np.float32)
        parts, total = self._parts(fitted), holders.sum(dtype=np.float64)
        for part in parts:
            matrix, marks = self._normalised(part, scales), rows.task.marks(rows.labels[part])
            for column, positive in enumerate(range(rows.classes)[-self.columns :]):
                share = (masses[positive] + 1) / (total + 2)
                ratios = self._ratios(counts[:, positive], holders, share)
                slopes, intercept = self._solve(matrix, ratios, marks[:, positive])
                weights[:, column] += slopes * scales / len(parts)
                bias[column] += intercept / len(parts)
        if (emphasis := rows.task.emphasis) is not None:
            weights, bias = weights @ emphasis, bias @ emphasis
        return Linear(np.c_[weights, scales].astype(np.float16), bias)

    def cross_score(self, folds: list[np.ndarray]) -> tuple[np.ndarray, list[Linear]]:
        """[all rows, score columns], each fold's from a fit without it; and those fits."""
        scores = np.zeros((len(self._rows.labels), self.columns), np.float32)
        models = [self.fit(held) for held in folds]
        for held, model in zip(folds, models, strict=True):
            scores[held] = self.scores(model, held)
        return scores, models

    def scores(self, linear: Linear, rows: np.ndarray) -> np.ndarray:
        scores = [np.empty((0, self.columns), np.float32)]
        for chunk in self._rows.chunks(rows, _TOKENS_AT_ONCE // self.columns + 10_000):
            found = self._index.find(self._rows.features(chunk))
            entries = tf.constant(linear.table[found.rows.numpy()])
            scores.append(linear_scores(found, entries, len(chunk)).numpy() + linear.bias)
        return np.concatenate(scores)

    def known_shares(self, held_out: np.ndarray) -> np.ndarray:
        """As `known_share` would give them had these rows and their copies not been counted."""
        rows = self._rows
        copies = rows.labelled[np.isin(rows.copy_of[rows.labelled], rows.copy_of[held_out])]
        counts = counts_without(self._counts, self._index, rows, copies)
        kept, shares = holders_of(counts, rows.task) >= self._counts.least, [np.empty(0, "f4")]
        for chunk in rows.chunks(held_out, _TOKENS_AT_ONCE):
            found = self._index.find(rows.features(chunk))
            shares.append(known_share(found, kept[found.rows.numpy()], len(chunk)).numpy())
        return np.concatenate(shares)

    def _parts(self, rows: np.ndarray) -> list[np.ndarray]:
        """Each has its share of every class."""
        grams_per_token = self._index.order + 15 * self._index.spelling
        grams = self._rows.ids.lengths[rows].sum() * grams_per_token
        count = min(max(math.ceil(grams / _GRAMS_PER_FIT), 1), len(rows))
        by_class = rows[np.argsort(strata(self._rows.task, self._rows.labels[rows]), kind="stable")]
        return [by_class[start::count] for start in range(count)]

    def _matrix(self, rows: np.ndarray) -> scipy.sparse.csr_array:
        found = self._index.find(self._rows.features(rows))
        seen = found.rows.numpy() != UNSEEN
        places = [axis.numpy()[seen].astype(np.int32) for axis in (found.texts, found.rows)]
        order = np.argsort(places[0], kind="stable")
        # Built from its parts, since SciPy would otherwise sort every row.
        ends = np.cumsum(np.bincount(places[0], minlength=len(rows)))
        values = _values(found, self.columns).numpy()[seen]
        return scipy.sparse.csr_array(
            (values[order], places[1][order], np.r_[0, ends].astype(np.int32)),
            shape=(len(rows), self._index.size),
        )

    def _looked_up(self, rows: np.ndarray) -> scipy.sparse.csr_array:
        chunks = self._rows.chunks(rows, _TOKENS_AT_ONCE)
        return scipy.sparse.vstack([self._matrix(chunk) for chunk in chunks], format="csr")

    @cached_property
    def _whole(self) -> scipy.sparse.csr_array | None:
        """A row for each labelled one, for all the fits to share, unless it would be too large."""
        labelled = self._rows.labelled
        return self._looked_up(labelled) if len(self._parts(labelled)) == 1 else None

    def _normalised(self, rows: np.ndarray, scales: np.ndarray) -> scipy.sparse.csr_array:
        if self._whole is None:
            matrix = self._looked_up(rows)
        else:
            matrix = self._whole[np.searchsorted(self._rows.labelled, rows)]
        matrix.data *= scales.astype(np.float32)[matrix.indices]
        squares = scipy.sparse.csr_array(
            (matrix.data**2, matrix.indices, matrix.indptr), matrix.shape
        )
        norms = np.sqrt(squares @ np.ones(len(scales), np.float32) + 1e-6)
        matrix.data /= np.repeat(norms, np.diff(matrix.indptr))
        return matrix

    def _ratios(self, inside: np.ndarray, holders: np.ndarray, share: float) -> np.ndarray:
        """How well each n-gram alone tells a class from the rest."""
        weighting = self._weighting
        rates = inside / np.float32(share), (holders - inside) / np.float32(1 - share)
        ratios = np.log((rates[0] + weighting.smoothing) / (rates[1] + weighting.smoothing))
        return (np.abs(ratios) + weighting.ratio_floor) ** weighting.ratio_power

    def _solve(
        self, matrix: scipy.sparse.csr_array, ratios: np.ndarray, wanted: np.ndarray
    ) -> tuple[np.ndarray, float]:
        values = ratios.astype(np.float64)[matrix.indices]
        values *= matrix.data
        size = math.sqrt(values @ values / len(wanted))
        if wanted.all() or not wanted.any() or not size:
            return np.zeros_like(ratios), 2 * wanted.mean() - 1
        values /= size
        scaled = scipy.sparse.csr_array((values, matrix.indices, matrix.indptr), matrix.shape)
        svm = LinearSVC(C=self._weighting.cost, dual=True, tol=0.1, random_state=self._seed)
        svm.fit(scaled, wanted)
        return svm.coef_[0] * ratios / size, svm.intercept_[0]
