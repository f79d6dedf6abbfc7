"""ROC, precision-recall and calibration, from each row's answer and its score."""

import numpy as np
import pandas as pd
from sklearn.calibration import calibration_curve
from sklearn.metrics import auc, precision_recall_curve, roc_curve

from reviewflow.features import CONFIDENT, LABEL, SCORE
from reviewflow.gate.verdict import LIVE_CONFIDENT, LIVE_PREDICTED, LIVE_SCORE, PREDICTED
from reviewflow.reports.charts import Axis, Line, Plot, Point, Tone
from reviewflow.tasks.metrics import calibration_error, calibration_gaps
from reviewflow.tasks.task import Task

_MODELS: dict[Tone, tuple[str, str]] = {
    "live": (LIVE_PREDICTED, LIVE_SCORE),
    "candidate": (PREDICTED, SCORE),
}
# Whether each row is wanted, and its score.
Ranking = tuple[np.ndarray, np.ndarray]
Curve = tuple[np.ndarray, np.ndarray, float]
_MOST_POINTS = 300
_BINS = 10
_LEAST_BIN_ROWS = 20
_DIAGONAL = Line("", "guide", [(0, 0), (1, 1)])


def calibration(right: np.ndarray, scores: np.ndarray) -> tuple[list[Point], float]:
    """Mean score and accuracy in bins of about equally many rows, and the calibration error."""
    count = min(max(len(scores) // _LEAST_BIN_ROWS, 1), _BINS)
    was, said = calibration_curve(right, scores.clip(0, 1), n_bins=count, strategy="quantile")
    error = calibration_error(calibration_gaps(scores, right), len(scores))
    return list(zip(said.tolist(), was.tolist(), strict=True)), error


def precision_recall(wanted: np.ndarray, scores: np.ndarray, total: int) -> Curve:
    """Recall is out of `total` rows. The area is the average precision."""
    if not wanted.any():
        return np.zeros(2), np.zeros(2), 0.0
    precision, recall, _ = precision_recall_curve(wanted, scores)
    x, y = recall[::-1] * wanted.sum() / total, np.r_[precision[-2], precision[-2::-1]]
    return x, y, float(np.diff(x) @ y[1:])


def roc(wanted: np.ndarray, scores: np.ndarray) -> Curve:
    x, y, _ = roc_curve(wanted, scores)
    return x, y, float(auc(x, y))


def curves(rows: pd.DataFrame, task: Task) -> list[Plot]:
    positive = task.positive_label
    answers = {
        tone: (rows[answer], rows[score].to_numpy(float))
        for tone, (answer, score) in _MODELS.items()
        if answer in rows
        and rows[score].notna().all()
        and (task.tagged or rows[answer].isin(task.classes).all())
    }
    if not answers:
        return []
    hits = {
        tone: ((said == rows[LABEL]).to_numpy(), score) for tone, (said, score) in answers.items()
    }
    is_positive = (rows[LABEL] == positive).to_numpy()
    if not 0 < is_positive.sum() < len(rows):
        return [_coverage_plot(hits, rows), _calibration_plot(hits)]
    rankings = {
        tone: (is_positive, np.where(said == positive, score, 1 - score))
        for tone, (said, score) in answers.items()
    }
    caption = f"For the class “{positive}”, at every threshold."
    return [
        _roc_plot(rankings, caption),
        _precision_plot(rankings, is_positive.sum(), caption),
        _coverage_plot(hits, rows),
        _calibration_plot(hits),
    ]


def _line(tone: Tone, area_name: str, x: np.ndarray, y: np.ndarray, area: float) -> Line:
    # Evenly along the curve, so that a steep stretch keeps its shape.
    travelled = np.hypot(np.diff(x, prepend=x[0]), np.diff(y, prepend=y[0])).cumsum()
    kept = np.unique(np.searchsorted(travelled, np.linspace(0, travelled[-1], _MOST_POINTS)))
    points = list(zip(x[kept].tolist(), y[kept].tolist(), strict=True))
    return Line(f"{tone.capitalize()}, {area_name} {area:.3f}", tone, points)


def _roc_plot(rankings: dict[Tone, Ranking], caption: str) -> Plot:
    lines = [_line(tone, "AUC", *roc(*ranking)) for tone, ranking in rankings.items()]
    x, y = (Axis.of_shares(title=f"{kind} positive rate") for kind in ("False", "True"))
    return Plot("ROC", x, y, [_DIAGONAL, *lines], caption)


def _precision_plot(rankings: dict[Tone, Ranking], total: int, caption: str) -> Plot:
    lines = [
        _line(tone, "area", *precision_recall(*found, total)) for tone, found in rankings.items()
    ]
    y = Axis.of_shares([1, *(y for line in lines for _, y in line.points)], "Precision")
    return Plot("Precision and recall", Axis.of_shares(title="Recall"), y, lines, caption)


def _coverage_plot(hits: dict[Tone, Ranking], rows: pd.DataFrame) -> Plot:
    lines, flags = [], {"candidate": CONFIDENT, "live": LIVE_CONFIDENT}
    for tone, (right, scores) in hits.items():
        first = min(_LEAST_BIN_ROWS, len(right))
        counts = np.unique(np.linspace(first, len(right), _MOST_POINTS).astype(int))
        precision = right[np.argsort(-scores, kind="stable")].cumsum()[counts - 1] / counts
        points = list(zip((counts / len(right)).tolist(), precision.tolist(), strict=True))
        lines.append(Line(tone.capitalize(), tone, points))
        if flags[tone] in rows and (confident := rows[flags[tone]].to_numpy(bool)).any():
            point = confident.mean(), right[confident].mean()
            tip = "Confident of {:.1%}, and right on {:.1%} of those".format(*point)
            lines.append(Line("", tone, [point], [tip]))
    y = Axis.of_shares([1, *(y for line in lines for _, y in line.points)], "Share that is right")
    caption = "As less and less sure answers are accepted. A dot marks the confident ones."
    return Plot("Precision and coverage", Axis.of_shares(title="Coverage"), y, lines, caption)


def _calibration_plot(hits: dict[Tone, Ranking]) -> Plot:
    lines = []
    for tone, found in hits.items():
        points, gap = calibration(*found)
        tips = [f"Scored {said:.1%}, right on {was:.1%}" for said, was in points]
        lines.append(Line(f"{tone.capitalize()}, error {gap:.1%}", tone, points, tips))
    shares = [1, *(share for line in lines for point in line.points for share in point)]
    x, y = (Axis.of_shares(shares, title) for title in ("Score of the answer", "Accuracy"))
    diagonal = Line("", "guide", [(x.low, y.low), (1, 1)])
    caption = "A point below the diagonal is overconfident."
    return Plot("Calibration", x, y, [diagonal, *lines], caption)
