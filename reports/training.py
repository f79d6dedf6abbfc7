"""The Trainer's record, as charts."""

import json
import math
from dataclasses import dataclass

import numpy as np

from reviewflow.reports.charts import Axis, Line, Plot, Tone
from reviewflow.storage import Location

Steps = list[dict[str, float | None]]

_MOST_DOTS = 30
_TREND_POINTS = 25


@dataclass(frozen=True)
class Training:
    plots: list[Plot]
    notes: dict[str, object]


def read_training(model_run: Location) -> Training:
    record = json.loads((model_run / "history.json").read_bytes())
    plots = [
        plot
        for measure in ("loss", "accuracy")
        for plot in (_by_epoch(record["epochs"], measure), _by_batch(record["batches"], measure))
        if plot.lines
    ]
    return Training(plots, record["notes"])


def _by_epoch(epochs: Steps, measure: str) -> Plot:
    sides: list[tuple[str, Tone, str]] = [
        ("Training rows", "quiet", measure),
        ("Validation rows", "candidate", f"val_{measure}"),
    ]
    lines = []
    for name, tone, key in sides:
        points = _points(epochs, key)
        tips = [f"Epoch {epoch:g}: {value:.4f}" for epoch, value in points]
        lines.append(Line(name, tone, points, tips if len(points) <= _MOST_DOTS else ()))
    return _plot(measure, "epoch", Axis.counting(1, max(len(epochs), 1), "Epoch"), lines)


def _by_batch(batches: Steps, measure: str) -> Plot:
    # The record averages runs of batches into points, so only their order is known.
    points = [(number / len(batches), value) for number, value in _points(batches, measure)]
    lines = [
        Line("Training rows", "quiet", points, [f"{y:.4f}" for _, y in points if len(points) == 1])
    ]
    if len(points) >= 3 * _TREND_POINTS:
        trend = [(x, y) for x, y in (run.mean(0) for run in np.array_split(points, _TREND_POINTS))]
        lines = [Line("Training rows", "faint", points), Line("Averaged", "candidate", trend)]
    return _plot(measure, "batch", Axis.of_shares(title="Share of all batches"), lines)


def _points(steps: Steps, key: str) -> list[tuple[float, float]]:
    values = enumerate((step.get(key) for step in steps), 1)
    return [(at, value) for at, value in values if value is not None and math.isfinite(value)]


def _plot(measure: str, unit: str, x: Axis, lines: list[Line]) -> Plot:
    lines = [line for line in lines if line.points]
    values = [value for line in lines for _, value in line.points] or [0]
    y = Axis.over([0, *values]) if measure == "loss" else Axis.of_shares(values)
    return Plot(f"{measure.capitalize()} per {unit}", x, y, lines)
