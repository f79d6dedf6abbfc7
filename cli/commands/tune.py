from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from reviewflow.cli import options
from reviewflow.cli.commands.run_options import with_run_options
from reviewflow.cli.output import show, show_table
from reviewflow.cli.summaries import conclude_run
from reviewflow.pipeline.runs.command import RunCommand

if TYPE_CHECKING:
    from reviewflow.api.tune import TuneResult


@with_run_options(without=("runner",))
def command(
    run: RunCommand,
    vary: Annotated[
        list[str] | None,
        typer.Option(
            "--vary",
            metavar="KEY=VALUES",
            help="A setting and what to try, such as 'training.epochs=[2, 4]'. Repeat it for more.",
        ),
    ] = None,
    search: Annotated[
        str | None, typer.Option(metavar="KIND", help="grid (the default), random or bayesian.")
    ] = None,
    trials: Annotated[int | None, typer.Option(metavar="N", help="The most trials.")] = None,
    minutes: Annotated[
        float | None, typer.Option(metavar="N", help="The time for all trials, by default 30.")
    ] = None,
    save: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the winner as a new config file.")
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Search model and training settings, then train and gate the best."""
    from reviewflow.api.tune import tune
    from reviewflow.cli.display import showing_progress
    from reviewflow.errors import SettingsError

    if malformed := [given for given in vary or [] if "=" not in given]:
        raise SettingsError(f"--vary takes KEY=VALUES, not {malformed[0]!r}.")
    flags = {"search": search, "trials": trials, "minutes": minutes}
    assignments = [
        *run.assignments,
        *(f"tune.{name}={value}" for name, value in flags.items() if value is not None),
        *(f"tune.space.{given.strip()}" for given in vary or []),
    ]
    settings = replace(run, assignments=assignments).given_settings()
    with showing_progress():
        result = tune(
            run.data,
            workspace=run.workspace,
            settings=settings,
            eval_data=run.eval_data,
            unlabelled=run.unlabelled,
            push=run.push,
            save=save,
        )
    if result.best and not as_json:
        _show_trials(result, list(result.best))
    conclude_run(result, as_json)


def _show_trials(result: "TuneResult", keys: list[str]) -> None:
    from reviewflow.tasks.metrics import interval_of
    from reviewflow.tasks.scores import with_interval

    def shown(score: float) -> str:
        plain = result.metric == "accuracy"
        interval = interval_of(score, result.validation_rows) if plain else None
        return with_interval(score, interval, result.metric)

    rows = [
        [
            str(number),
            *("unset" if trial.values[key] is None else str(trial.values[key]) for key in keys),
            "" if trial.score is None else shown(trial.score),
            f"{trial.seconds:.1f}",
            "best" if trial.values == result.best else trial.fault or "",
        ]
        for number, trial in enumerate(result.trials, 1)
    ]
    show_table(["trial", *keys, f"validation {result.metric}", "seconds", ""], rows)
    if result.saved:
        show(f"Saved the best settings. Use them with: --config {result.saved}")
    show("")
