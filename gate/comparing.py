"""The candidate and the live model on the same rows, by the gate's metric."""

import numpy as np
import pandas as pd

from reviewflow.features import LABEL
from reviewflow.gate.noise import credit, mean_and_error, paired_gain, paired_tag_gain
from reviewflow.gate.settings import GateSettings
from reviewflow.gate.verdict import (
    LIVE_MARGIN,
    LIVE_PREDICTED,
    LIVE_RIVAL,
    MARGIN,
    PREDICTED,
    RIVAL,
    Comparison,
)
from reviewflow.tasks.metrics import described, scores_of, z_score
from reviewflow.tasks.ordered import Scale
from reviewflow.tasks.scores import METRIC_NAMES
from reviewflow.tasks.task import Task


def compare(on: str, rows: pd.DataFrame, task: Task, gate: GateSettings) -> Comparison:
    labels, unit = rows[LABEL].to_numpy(), 1.0
    answers = [rows[name].to_numpy() for name in (PREDICTED, LIVE_PREDICTED)]
    if task.tagged:
        gain, error = paired_tag_gain(gate.metric, labels, answers)
    elif isinstance(task, Scale) and gate.metric == "mae":
        ours, theirs = (closeness(task, labels, given) for given in answers)
        unit = -task.extent
        gain, error = mean_and_error(ours - theirs, 1 / (len(task.classes) - 1))
    else:
        rivals = [rows[name].to_numpy() for name in (RIVAL, LIVE_RIVAL)]
        credits = [credit(rows[name].to_numpy()) for name in (MARGIN, LIVE_MARGIN)]
        gain, error = paired_gain(gate.metric, labels, rivals, credits)
    candidate, live = (scores_of(labels, given, task) for given in answers)
    return Comparison(
        on=on,
        rows=len(rows),
        candidate=getattr(candidate, gate.metric),
        live=getattr(live, gate.metric),
        smoothed_gain=None if task.tagged or unit != 1 else gain,
        margin=z_score(gate.confidence) * error,
        unit=unit,
        summary=(
            f"{METRIC_NAMES[gate.metric]} is {described(candidate, gate.metric)} against the live "
            f"model's {described(live, gate.metric)}"
        ),
    )


def closeness(task: Scale, labels: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """1 for a right answer, and 0 for one at the other end of the scale."""
    pairs = list(zip(labels, answers, strict=True))
    distances = {pair: task.distance(*pair) for pair in set(pairs)}
    return 1 - np.array([distances[pair] for pair in pairs]) / task.extent
