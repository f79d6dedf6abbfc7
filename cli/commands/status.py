from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import typer

from reviewflow.cli import options
from reviewflow.cli.output import show, show_json, show_table
from reviewflow.cli.traffic import describe_canary, describe_logs
from reviewflow.errors import InputError
from reviewflow.workspace import DEFAULT_WORKSPACE

if TYPE_CHECKING:
    from reviewflow.api.status import Lineage, RunSummary, Status

_RECENT = 10


def command(
    version: Annotated[
        int | None, typer.Option("--version", metavar="N", help="One version's lineage in full.")
    ] = None,
    model: options.Model = None,
    workspace: options.WorkspaceFolder = DEFAULT_WORKSPACE,
    as_json: options.AsJson = False,
) -> None:
    """Show the live version, past runs, any canary, and the data each model came from."""
    from reviewflow.api.status import status

    found = status(workspace=workspace, model=model)
    if version is None and as_json:
        return show_json(found)
    if version is None:
        for number, one in enumerate([found, *found.others]):
            show("\n") if number else None
            _show_overview(one)
        return None
    if pushed := [one.name for one in found.others if one.versions]:
        raise InputError(f"Choose a model with --model: {', '.join([found.name, *pushed])}.")
    lineage = next((one for one in found.versions if one.version == version), None)
    if lineage is None:
        raise InputError(f"Model {found.name!r} never had a version {version}.")
    return show_json(lineage) if as_json else _show_lineage(lineage)


def _when(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M}"


def _accuracy(of: "Lineage | RunSummary") -> str:
    from reviewflow.tasks.scores import with_interval

    return "" if of.accuracy is None else with_interval(of.accuracy, of.accuracy_interval)


def _score(of: "Lineage | RunSummary") -> str:
    from reviewflow.tasks.scores import with_interval

    found = of.figures
    if found.micro_f1 is not None:
        return f"micro F1 {with_interval(found.micro_f1, found.micro_f1_interval)}"
    accuracy = _accuracy(of) and f"accuracy {_accuracy(of)}"
    return accuracy + ("" if found.mae is None else f", error {found.mae:.3f}")


def _data(files: dict[str, str]) -> str:
    if not files:
        return ""
    path, digest = list(files.items())[-1]
    return f"{path.rpartition('/')[2]} ({digest[:12]})" + f" and {len(files) - 1} more" * (
        len(files) > 1
    )


def _why(run: "RunSummary") -> str:
    """Every check of a held run passed, and the one to read is the comparison."""
    compared = [why for why in run.reasons if run.outcome == "held" and "live model" in why]
    return "".join((compared or run.reasons)[:1])


def _show_overview(found: "Status") -> None:
    live = f"version {found.live_version} is live" if found.live_version else "nothing is live"
    show(f"Model {found.name}: {live}." + " The workspace is in use." * found.busy)
    if found.versions:
        show("")
        show_table(
            ["version", "when", "by", "run", "at the gate", "data"],
            [
                [
                    str(v.version),
                    _when(v.at),
                    v.action,
                    str(v.run),
                    _score(v),
                    _data(v.files),
                ]
                for v in found.versions
                if v.kept
            ],
        )
    if found.runs:
        show("")
        show_table(
            ["run", "started", "outcome", "rows", "at the gate", "why"],
            [
                [
                    *(str(run.id), _when(run.started), run.outcome, f"{run.rows.kept:,}"),
                    _score(run),
                    f"version {run.version}" if run.version else _why(run),
                ]
                for run in found.runs[-_RECENT:]
            ],
        )
    if len(found.runs) > _RECENT:
        show(f"--json also lists the {len(found.runs) - _RECENT} earlier runs.")
    for aside in found.set_aside:
        show(f"\nSet aside {aside.span}: {aside.reason}\n  {aside.advice}")
    _show_traffic(found)


def _show_traffic(found: "Status") -> None:
    canary, held = found.canary, found.held_run
    # One that ended is news only until the next release.
    if canary and found.live_version in (canary.live_version, canary.version):
        show(f"\n{describe_canary(canary)}")
    if held and not (canary and canary.run == held):
        trying = f"Try it with `reviewflow canary {held}`. " * bool(found.live_version)
        show(f"\nRun {held} is held. {trying}Put it live with `reviewflow promote {held}`.")
    if found.request_logs:
        show(f"\n{describe_logs(found.request_logs)}")


def _show_lineage(lineage: "Lineage") -> None:
    import json

    from reviewflow.tasks.metrics import balanced_interval
    from reviewflow.tasks.scores import with_interval

    show(
        f"Version {lineage.version}: {lineage.action} of run {lineage.run}, {_when(lineage.at)}\n"
        f"Code: {lineage.code_version}\nAccuracy: {_accuracy(lineage)}"
    )
    if scores := lineage.metrics:
        balanced = with_interval(scores.balanced_accuracy, balanced_interval(scores))
        show(f"Macro F1: {scores.macro_f1:.1%}\nBalanced accuracy: {balanced}")
    show("\nData (SHA-256):")
    for path, digest in lineage.files.items():
        show(f"  {digest}  {path}")
    show("\nSettings:")
    for section, values in lineage.settings.items():
        show(f"  {section}: {json.dumps(values, ensure_ascii=False)}")
