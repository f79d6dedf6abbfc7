from typing import Annotated

import typer

from reviewflow.cli import options
from reviewflow.cli.summaries import conclude_run
from reviewflow.pipeline.runs.command import Runner
from reviewflow.workspace import DEFAULT_WORKSPACE


def command(
    data: options.Data,
    text: options.Text = None,
    label: options.Label = None,
    eval_data: options.Eval = None,
    unlabelled: options.Unlabelled = None,
    preset: options.Preset = None,
    config: options.Config = None,
    assignments: options.Assignments = None,
    slices: options.Slices = None,
    group: options.Group = None,
    no_push: Annotated[
        bool, typer.Option("--no-push", help="Hold a blessed model until `promote`.")
    ] = False,
    runner: Annotated[
        Runner, typer.Option(help="TFX's LocalDagRunner or BeamDagRunner.")
    ] = "local",
    workspace: options.WorkspaceFolder = DEFAULT_WORKSPACE,
    as_json: options.AsJson = False,
) -> None:
    """Train on labelled texts, and put the model live if it passes the gate."""
    from reviewflow.api.run import run
    from reviewflow.cli.display import showing_progress

    settings = options.settings_from(
        config, assignments, preset=preset, text=text, label=label, slices=slices, group=group
    )
    with showing_progress():
        result = run(
            data,
            workspace=workspace,
            settings=settings,
            eval_data=eval_data or (),
            unlabelled=unlabelled or (),
            push=not no_push,
            runner=runner,
        )
    conclude_run(result, as_json)
