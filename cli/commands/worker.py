from reviewflow import progress
from reviewflow.cli.output import say


def command() -> None:
    """Train one model together with the run on the chief that TF_CONFIG names."""
    from reviewflow.api.worker import worker

    with progress.listening(lambda event: say(event.detail)):
        worker()
