"""The candidate beside the live model: overall, as the gate compared them, and by slice."""

from reviewflow.features import LENGTH, SPAN
from reviewflow.gate.settings import GateSettings
from reviewflow.gate.verdict import Verdict
from reviewflow.reports.charts import Axis, Bar, Bars, Estimate, Tone, ends_of
from reviewflow.reports.pages import points
from reviewflow.tasks.scores import METRIC_NAMES, Scores, SliceScores

_MOST_SLICES = 12
# The interval of a smaller slice says nothing, and would squeeze all the others.
_LEAST_ROWS = 5
_SLICE_TITLES = {LENGTH: "Accuracy by length, in characters", SPAN: "Accuracy by span"}


def _models(verdict: Verdict) -> dict[Tone, Scores]:
    models: dict[Tone, Scores] = {"candidate": verdict.candidate}
    return models | {"live": verdict.live} if verdict.live else models


def accuracies(verdict: Verdict) -> Bars:
    ranges = [
        Bar(
            tone.capitalize(),
            scores.rows,
            f"{scores.accuracy:.1%}",
            [Estimate(tone, scores.accuracy, *scores.accuracy_interval)],
        )
        for tone, scores in _models(verdict).items()
    ]
    return Bars("Accuracy, with 95% intervals", Axis.of_shares(ends_of(ranges)), ranges)


def differences(verdict: Verdict, gate: GateSettings) -> Bars | None:
    ranges = []
    for found in verdict.comparisons:
        gain = found.gain
        tone: Tone = "failed" if gain + found.margin < -gate.tolerance else "candidate"
        estimate = Estimate(tone, gain, gain - found.margin, gain + found.margin)
        ranges.append(Bar(f"On {found.on}", found.rows, points(gain), [estimate]))
    if not ranges:
        return None
    return Bars(
        f"Change in {METRIC_NAMES[gate.metric]}, in points",
        Axis.over([*ends_of(ranges), 0, -gate.tolerance], _signed),
        ranges,
        "Paired row by row, with part credit for close calls. Each end of a bar holds at "
        f"{gate.confidence * 100:g}% confidence. The gate refuses a bar that lies wholly left of "
        f"the dashed tolerance, or a last one that reaches below {_signed(-gate.max_loss)}.",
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
