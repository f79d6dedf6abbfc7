"""The candidate beside the live model: overall, as the gate compared them, and by slice."""

from reviewflow.features import LENGTH, SPAN
from reviewflow.gate.settings import GateSettings
from reviewflow.gate.verdict import Verdict
from reviewflow.reports.charts import Axis, Bar, Bars, Estimate, Tone, ends_of
from reviewflow.reports.pages import points
from reviewflow.tasks.scores import METRIC_NAMES, Metric, Scores, SliceScores, figure

_MOST_SLICES = 12
# The interval of a smaller slice says nothing, and would squeeze all the others.
_LEAST_ROWS = 5
_SLICE_TITLES = {LENGTH: "Accuracy by length, in characters", SPAN: "Accuracy by span"}


def _models(verdict: Verdict) -> dict[Tone, Scores]:
    models: dict[Tone, Scores] = {"candidate": verdict.candidate}
    return models | {"live": verdict.live} if verdict.live else models


def headline_metric(scores: Scores) -> Metric:
    return (
        "micro_f1" if scores.micro_f1 is not None else "accuracy" if scores.mae is None else "mae"
    )


def headlines(verdict: Verdict) -> Bars:
    metric, ranges = headline_metric(verdict.candidate), []
    for tone, scores in _models(verdict).items():
        value, interval = getattr(scores, metric), getattr(scores, f"{metric}_interval")
        estimate = Estimate(tone, value, *interval)
        ranges.append(Bar(tone.capitalize(), scores.rows, figure(value, metric), [estimate]))
    name, axis = METRIC_NAMES[metric], Axis.over if metric == "mae" else Axis.of_shares
    return Bars(f"{name[0].upper()}{name[1:]}, with 95% intervals", axis(ends_of(ranges)), ranges)


def differences(verdict: Verdict, gate: GateSettings, metric: Metric) -> Bars | None:
    ranges = []
    for found in verdict.comparisons:
        gain = found.gain
        tone: Tone = "failed" if gain + found.margin < -gate.tolerance else "candidate"
        estimate = Estimate(tone, gain, gain - found.margin, gain + found.margin)
        ranges.append(Bar(f"On {found.on}", found.rows, points(gain), [estimate]))
    if not ranges:
        return None
    title = f"Change in {METRIC_NAMES[metric]}, in points"
    smoothed = verdict.comparisons[0].smoothed_gain is not None
    return Bars(
        "Fall in the error, in hundredths of the whole scale" if metric == "mae" else title,
        Axis.over([*ends_of(ranges), 0, -gate.tolerance], _signed),
        ranges,
        f"Paired row by row{', with part credit for close calls' * smoothed}. Each end of a bar "
        f"holds at {gate.confidence * 100:g}% confidence. The gate refuses a bar that lies wholly "
        f"left of the dashed tolerance, or a last one that reaches below "
        f"{_signed(-gate.max_loss)}.",
        limit=-gate.tolerance,
    )


def _signed(difference: float) -> str:
    return f"{difference * 100:+g}".replace("-", "−") if difference else "0"


def slices(verdict: Verdict) -> list[Bars]:
    """A chart for length, and one for each other column that has several values."""
    return [
        _slice_chart(verdict, column, values)
        for column, values in verdict.candidate.slices.items()
        if len(values) > (column != LENGTH)
    ]


def _slice_chart(verdict: Verdict, column: str, values: dict[str, SliceScores]) -> Bars:
    large = {value: found for value, found in values.items() if found.rows >= _LEAST_ROWS} or values
    ranges = [
        Bar(
            value,
            ours.rows,
            f"{ours.accuracy:.1%}",
            [
                Estimate.of_share(tone, found.accuracy, found.rows)
                for tone, scores in _models(verdict).items()
                if (found := scores.slices.get(column, {}).get(value))
            ],
        )
        for value, ours in large.items()
    ]
    caption = f"Slices of under {_LEAST_ROWS} rows are left out." * (len(large) < len(values))
    if len(ranges) > _MOST_SLICES:
        caption = f"The {_MOST_SLICES} most clearly weak of {len(ranges)} slices. {caption}"
        ranges = sorted(ranges, key=lambda one: one.estimates[0].high)[:_MOST_SLICES]
    title = _SLICE_TITLES.get(column, f"Accuracy by {column}")
    return Bars(title, Axis.of_shares(ends_of(ranges)), ranges, caption)
