"""What `monitor` found, in words."""

from typing import TYPE_CHECKING

from reviewflow.terminal import printable

if TYPE_CHECKING:
    from reviewflow.monitoring.results import Findings, Monitored, Period

_EXAMPLES, _EXAMPLE_CHARACTERS = 5, 160
_LABELS = 5


def describe_monitored(found: "Monitored") -> str:
    verdict = "Drifted" if found.drifted else "No drift found"
    lines = [f"{verdict}: {found.rows:,} texts, against version {found.version} of {found.name}."]
    lines += [f"  {reason}" for reason in found.reasons]
    if found.estimated_accuracy is None:
        lines.append(f"No estimate of accuracy. {found.no_estimate}")
    else:
        known = f"At the gate it was {found.known_accuracy:.1%}."
        lines.append(f"Estimated accuracy: {_estimate(found)}. {known}")
    if found.unsure_share is not None:
        lines.append(f"Unsure answers: {found.unsure_share:.1%}.")
        lines.append(f"Answers: {_answers(found)}.")
    if found.new_words:
        lines.append(f"New words: {', '.join(new.word for new in found.new_words)}")
    if found.examples:
        lines.append("Least like the training texts:")
        lines += [f"  {_excerpt(text)}" for text in found.examples[:_EXAMPLES]]
    if found.dropped:
        lines.append(f"Note: {found.dropped:,} more requests could not be logged.")
    lines += [f"Note: {note}" for note in found.notes]
    return "\n".join(lines)


def period_table(periods: list["Period"], *, hourly: bool) -> tuple[list[str], list[list[str]]]:
    header = ["from (UTC)", "requests", "texts", "drifted", "new", "unsure", "estimated accuracy"]
    return header, [
        [
            f"{period.start:%Y-%m-%d}" + f" {period.start:%H:%M}" * hourly,
            *(f"{count:,}" for count in (period.requests, period.rows)),
            {True: "yes", False: "no", None: ""}[period.drifted],
            *("" if s is None else f"{s:.1%}" for s in (period.new_share, period.unsure_share)),
            _estimate(period),
        ]
        for period in periods
    ]


def _estimate(findings: "Findings") -> str:
    from reviewflow.tasks.scores import with_interval

    accuracy = findings.estimated_accuracy
    return "" if accuracy is None else with_interval(accuracy, findings.accuracy_interval)


def _answers(found: "Monitored") -> str:
    commonest = sorted(found.labels, key=lambda label: -found.labels[label])[:_LABELS]
    return ", ".join(
        f"{label!r} {found.labels[label]:.1%}"
        + (f" (was {found.known_labels[label]:.1%})" if found.known_labels else "")
        for label in commonest
    )


def _excerpt(text: str) -> str:
    line = " ".join(text.split())
    return printable(line[:_EXAMPLE_CHARACTERS]) + "…" * (len(line) > _EXAMPLE_CHARACTERS)
