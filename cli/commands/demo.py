import typer

from reviewflow.cli import options
from reviewflow.cli.output import show, show_json
from reviewflow.cli.summaries import describe_run
from reviewflow.workspace import DEFAULT_WORKSPACE


def command(
    preset: options.Preset = None,
    assignments: options.Assignments = None,
    workspace: options.WorkspaceFolder = DEFAULT_WORKSPACE,
    as_json: options.AsJson = False,
) -> None:
    """Train on 25,000 IMDB reviews, serve the model, and ask it over gRPC."""
    from reviewflow.api.demo import demo
    from reviewflow.cli.display import showing_progress

    settings = options.settings_from(None, assignments, preset=preset)
    with showing_progress():
        result = demo(workspace=workspace, settings=settings)
    if as_json:
        show_json(result.run.model_dump() | {"predictions": result.predictions})
    else:
        show(describe_run(result.run))
        if result.predictions:
            show("\nAsked over gRPC:")
        for answer in result.predictions:
            show(f"  {answer.label} ({answer.score:.1%})  {answer.text}")
    raise typer.Exit(result.run.exit_status)
