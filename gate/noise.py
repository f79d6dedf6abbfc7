"""How far noise alone could move a metric."""

from collections.abc import Sequence

import numpy as np
import scipy.sparse

from reviewflow.gate.marks import as_marks
from reviewflow.tasks.metrics import metric_of
from reviewflow.tasks.scores import Metric

_DRAWS = 1_000
_GUESSES, _DEALS = 20_000, 400
_CLOSE_CALLS_PER_ERROR, _MOST_CLOSE_CALLS = 1.5, 0.5
# Past this many rows noise matters less than the bias of smoothing, so there is less of it.
_SMOOTHED_ROWS = 1_000
_CREDIT_STEPS = 8
_USUAL_DISAGREEMENT = 0.1


def as_codes(*columns: Sequence[str] | np.ndarray) -> np.ndarray:
    """Equally long columns of labels as small integers, the same label alike in all."""
    _, codes = np.unique(np.array(columns, dtype=str), return_inverse=True)
    return codes.reshape(len(columns), -1)


def credit(margins: np.ndarray) -> np.ndarray:
    """1 for a clear hit and 0 for a clear miss, with steps between for the closest calls.

    Two fits of one recipe differ mostly on close calls, so this is steadier than right or wrong.
    How many calls count as close follows from the model's own errors, whatever its scale.
    """
    share = min(_CLOSE_CALLS_PER_ERROR * np.mean(margins < 0), _MOST_CLOSE_CALLS)
    share *= min((_SMOOTHED_ROWS / len(margins)) ** (1 / 3), 1)
    width = np.quantile(np.abs(margins), share)
    return np.round(np.clip(0.5 + margins / (2 * width), 0, 1) * _CREDIT_STEPS) / _CREDIT_STEPS


def paired_gain(
    metric: Metric, labels: np.ndarray, rivals: Sequence[np.ndarray], credits: Sequence[np.ndarray]
) -> tuple[float, float]:
    """The first model's lead over the second on the same rows, and its standard error.

    Each model gives a row its credit for the label, and the rest for its rival. The error is from
    a Bayesian bootstrap over the distinct kinds of row, so that no draw loses a rare class.
    """
    codes = as_codes(labels, *rivals)
    if metric != "macro_f1":
        codes[1:] = 0  # Only precision asks where the rest went.
    kinds = np.r_[codes, np.round(np.array(credits) * _CREDIT_STEPS).astype(int)]
    cells, rows = np.unique(kinds, axis=1, return_counts=True)
    weights = np.vstack([rows, np.random.default_rng(0).gamma(rows, size=(_DRAWS, len(rows)))])
    one_hot = scipy.sparse.eye_array(codes.max() + 1, format="csr")
    actual, values = weights @ one_hot[cells[0]], []
    for rival, steps in zip(cells[1:3], cells[3:], strict=True):
        earned = weights * (steps / _CREDIT_STEPS)
        hits = earned @ one_hot[cells[0]]
        values.append(metric_of(metric, hits, actual, hits + (weights - earned) @ one_hot[rival]))
    gains = values[0] - values[1]
    # A few rows that all go one way show no spread, so allow for one more going each way.
    sizes = actual[0][actual[0] > 0]
    unseen = 2 / sizes.sum() ** 2
    if metric != "accuracy":
        unseen = np.sum(np.minimum(1 / sizes, _USUAL_DISAGREEMENT) / sizes) / len(sizes) ** 2
    return float(gains[0]), float(np.sqrt(np.var(gains[1:]) + unseen))


def paired_tag_gain(
    metric: Metric, labels: np.ndarray, answers: Sequence[np.ndarray]
) -> tuple[float, float]:
    """The first model's lead in F1, and its standard error from how far each row pulls on it."""
    _, (actual, *given) = as_marks(labels, *answers)
    values, pulls = [], []
    for answered in given:
        hits, sizes = 2 * actual.multiply(answered), actual + answered
        if metric == "micro_f1":
            hits, sizes = (scipy.sparse.csr_array(each.sum(1)[:, None]) for each in (hits, sizes))
        totals = sizes.sum(0)
        says = (totals > 0) / np.maximum(totals, 1) / max(np.count_nonzero(totals), 1)
        values.append(hits.sum(0) @ says)
        pulls.append(hits @ says - sizes @ (says * hits.sum(0) / np.maximum(totals, 1)))
    spread = np.sum((pulls[0] - pulls[1]) ** 2) + 2 / len(labels) ** 2
    return float(values[0] - values[1]), float(np.sqrt(spread))


def mean_and_error(gains: np.ndarray, most: float = 1.0) -> tuple[float, float]:
    """A few rows that all go one way show no spread, so it allows for one going `most` each way."""
    return float(gains.mean()), float(
        np.sqrt(gains.var() / len(gains) + 2 * (most / len(gains)) ** 2)
    )


def blind_f1(labels: np.ndarray, answers: np.ndarray) -> tuple[float, float]:
    """The micro F1 of these sets of tags if dealt to the rows at random, and the chance that such a
    deal does as well as they do."""
    _, (actual, answered) = as_marks(labels, answers)
    random, sizes = np.random.default_rng(0), max(actual.sum() + answered.sum(), 1)
    deals = (answered[random.permutation(len(labels))] for _ in range(_DEALS))
    hits = np.array([actual.multiply(deal).sum() for deal in deals])
    return 2 * hits.mean() / sizes, float(np.mean(hits >= actual.multiply(answered).sum()))


def luck(labels: np.ndarray, answers: np.ndarray) -> float:
    """The chance that blind guesses, in the same proportions, reach this balanced accuracy."""
    actual, answered = as_codes(labels, answers)
    rows = np.bincount(actual, minlength=answered.max() + 1)
    present = rows > 0
    hits = np.bincount(actual, actual == answered, len(rows))[present]
    shares = np.bincount(answered, minlength=len(rows))[present] / len(actual)
    guessed = np.random.default_rng(0).binomial(rows[present], shares, (_GUESSES, len(shares)))
    return float(np.mean(guessed @ (1 / rows[present]) >= hits @ (1 / rows[present]) - 1e-9))
