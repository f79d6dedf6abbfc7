"""Starts and ends canaries. Each function needs the release lock."""

import shutil
from pathlib import Path

from reviewflow.atomic import drafting
from reviewflow.serving.traffic.trials import Ending, Trial, Trials
from reviewflow.store.privacy import make_readable


def start_trial(trials: Trials, trial: Trial, export: Path) -> None:
    """It takes the place of any other. Servers learn of it once its model is whole."""
    with drafting(trials.export(trial), durable=True) as draft:
        shutil.copytree(export, draft)
        make_readable(draft, trials.folder(trial), trials.home, trials.home.parent)
    # A server that may write in one trial's folder may write in the next.
    trials.folder(trial).chmod(trials.home.stat().st_mode)
    trials.save(trial)
    trials.tidy()


def end_trial(trials: Trials, ending: Ending) -> None:
    """Its model goes, and its figures stay."""
    if trial := trials.newest():
        trials.end(trial, ending)
    trials.tidy()
