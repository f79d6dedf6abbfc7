"""Results in words, for the commands that share them."""

from typing import TYPE_CHECKING

import typer

from reviewflow.cli.output import show, show_json

if TYPE_CHECKING:
    from reviewflow.pipeline.runs.results import RunResult
    from reviewflow.store.releases import Release


def describe_run(result: "RunResult") -> str:
    live = (
        f"Version {result.live_version} stays live." if result.live_version else "Nothing is live."
    )
    headline = {
        "pushed": f"Pushed version {result.version}.",
        "refused": f"Refused. {live}",
        "held": f"Blessed and held. {live}",
        "unchanged": f"Unchanged. {live}",
    }[result.outcome]
    if result.accuracy is not None and result.outcome != "unchanged":
        headline += f" Run {result.run} has {_quality(result)} on the gate's rows."
    lines = [headline, *(f"  {reason}" for reason in result.reasons)]
    if result.serving and result.outcome != "unchanged":
        lines.append(f"  {result.serving}")
    for aside in result.set_aside:
        lines += [f"Set aside {aside.span}: {aside.reason}", f"  {aside.advice}"]
    lines += [
        f"Left {name} for the next run: it is still being written." for name in result.waiting
    ]
    lines += [f"Note: {note}" for note in result.notes]
    return "\n".join(lines + [f"Report: {result.report}"] * bool(result.report))


def _quality(result: "RunResult") -> str:
    from reviewflow.tasks.scores import with_interval

    if result.micro_f1 is not None:
        return f"a micro F1 of {with_interval(result.micro_f1, result.micro_f1_interval)}"
    accuracy = f"an accuracy of {with_interval(result.accuracy or 0, result.accuracy_interval)}"
    if result.mae is None:
        return accuracy
    error = with_interval(result.mae, result.mae_interval, "mae")
    return f"a mean absolute error of {error} and {accuracy}"


def conclude_run(result: "RunResult", as_json: bool) -> None:
    """Print the result, and exit with its status."""
    show_json(result) if as_json else show(describe_run(result))
    raise typer.Exit(result.exit_status)


def show_release(release: "Release", as_json: bool) -> None:
    if as_json:
        show_json(release.model_dump(exclude={"settings"}) | {"live_version": release.version})
    else:
        show(f"The model of run {release.run} is now live, as version {release.version}.")
