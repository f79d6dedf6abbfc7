from reviewflow.cli import options
from reviewflow.cli.output import show, show_json


def command(as_json: options.AsJson = False) -> None:
    """Finish the install: add TFX where pip cannot."""
    from reviewflow.cli.display import showing_progress
    from reviewflow.install import setup

    with showing_progress():
        result = setup()
    show_json(result) if as_json else show("TFX is installed.")
