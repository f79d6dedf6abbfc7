"""What the gate asks of every model, whether or not one is live."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from reviewflow.features import LABEL
from reviewflow.gate.comparing import closeness
from reviewflow.gate.noise import blind_f1, luck, mean_and_error
from reviewflow.gate.settings import GateSettings
from reviewflow.gate.verdict import PREDICTED, Check
from reviewflow.tasks.metrics import described, interval_of, wilson_interval, z_score
from reviewflow.tasks.ordered import Scale
from reviewflow.tasks.scores import METRIC_NAMES, Scores, with_interval
from reviewflow.tasks.task import Task

_MOST_LUCK = 0.01
_LEAST_LEAD = 0.02


def floor_checks(
    rows: pd.DataFrame, scores: Scores, task: Task, gate: GateSettings
) -> Iterator[Check]:
    if isinstance(task, Scale) and gate.metric == "mae":
        yield _beats_one_step(rows, scores, task)
    else:
        yield (_beats_blind_tags if task.tagged else _beats_guessing)(rows, scores)
    if gate.max_error is not None and scores.mae is not None:
        passed = scores.mae <= gate.max_error
        reason = (
            f"The mean absolute error is {described(scores, 'mae')}, "
            f"{'within' if passed else 'above'} the {gate.max_error:g} of gate.max_error."
        )
        yield Check(name="max_error", passed=passed, reason=reason)
    if gate.min_accuracy is not None:
        yield _at_least("min_accuracy", "Accuracy", scores.accuracy, gate.min_accuracy, scores.rows)
    if gate.min_score is not None:
        title = METRIC_NAMES[gate.metric][0].upper() + METRIC_NAMES[gate.metric][1:]
        count = scores.rows * (gate.metric == "accuracy")
        yield _at_least("min_score", title, getattr(scores, gate.metric), gate.min_score, count)
    for name, floor in gate.min_recall.items():
        if name in scores.classes and scores.classes[name].rows:
            found = scores.classes[name]
            yield _at_least("min_recall", f"Recall of {name!r}", found.recall, floor, found.rows)
        else:
            reason = f"gate.min_recall names {name!r}, but none of the gate's rows has that label."
            yield Check(name="min_recall", passed=False, reason=reason)


def hopeless_slices(scores: Scores, gate: GateSettings) -> Iterator[Check]:
    """The user's slices on which a first model is clearly worse than guessing."""
    slices = [
        (column, value, found)
        for column in gate.slices
        for value, found in scores.slices.get(column, {}).items()
    ]
    for column, value, found in slices:
        z = z_score(1 - _MOST_LUCK / len(slices))
        if wilson_interval(found.accuracy, found.rows, z)[1] < _chance(scores):
            accuracy = with_interval(found.accuracy, interval_of(found.accuracy, found.rows))
            reason = (
                f"Where {column} is {value!r}, accuracy is {accuracy} on {found.rows:,} "
                "rows, which is worse than guessing."
            )
            yield Check(name="slices", passed=False, reason=reason)


def _chance(scores: Scores) -> float:
    """Of a whole answer. A guess at a set of tags is as good as never right."""
    if scores.micro_f1 is not None:
        return 0.0
    return 1 / sum(found.rows > 0 for found in scores.classes.values())


def _beats_one_step(rows: pd.DataFrame, scores: Scores, task: Scale) -> Check:
    labels = rows[LABEL].to_numpy()
    always = {step: closeness(task, labels, np.full(len(labels), step)) for step in task.classes}
    step = max(always, key=lambda step: always[step].mean())
    gains = closeness(task, labels, rows[PREDICTED].to_numpy()) - always[step]
    gain, error = mean_and_error(gains, 1 / (len(task.classes) - 1))
    blind = (1 - always[step].mean()) * task.extent
    passed = gain > z_score(1 - _MOST_LUCK) * error
    reason = (
        f"The mean absolute error is {described(scores, 'mae')} on {scores.rows:,} rows, "
        f"{'' if passed else 'not '}clearly below the {blind:.3f} "
        f"of always answering {step!r}."
    )
    return Check(name="guessing", passed=passed, reason=reason)


def _beats_blind_tags(rows: pd.DataFrame, scores: Scores) -> Check:
    blind, chance = blind_f1(rows[LABEL].to_numpy(), rows[PREDICTED].to_numpy())
    passed = (scores.micro_f1 or 0) >= blind + _LEAST_LEAD and chance <= _MOST_LUCK
    reason = (
        f"Micro F1 is {described(scores, 'micro_f1')} on {scores.rows:,} rows, "
        f"{'' if passed else 'not '}clearly above the {blind:.1%} of giving the same tags to "
        "texts at random."
    )
    return Check(name="guessing", passed=passed, reason=reason)


def _beats_guessing(rows: pd.DataFrame, scores: Scores) -> Check:
    leads = scores.balanced_accuracy >= _chance(scores) + _LEAST_LEAD
    passed = leads and luck(rows[LABEL].to_numpy(), rows[PREDICTED].to_numpy()) <= _MOST_LUCK
    balanced = described(scores, "balanced_accuracy")
    reason = (
        f"Balanced accuracy is {balanced} on {scores.rows:,} rows, "
        f"{'' if passed else 'not '}clearly above the {_chance(scores):.1%} of guessing."
    )
    if leads and not passed:
        reason += " On so few rows that could be luck: add data, or gate rows with --eval."
    return Check(name="guessing", passed=passed, reason=reason)


def _at_least(setting: str, title: str, value: float, floor: float, rows: int = 0) -> Check:
    """With `rows`, the value is a share of that many, and is given with its interval."""
    spread = " ({:.1%} to {:.1%})".format(*interval_of(value, rows)) if rows else ""
    passed = value >= floor
    side = "at or above" if passed else "below"
    reason = f"{title} is {value:.2%}{spread}, {side} the {floor:.2%} of gate.{setting}."
    return Check(name=setting, passed=passed, reason=reason)
