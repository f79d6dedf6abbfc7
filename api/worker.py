"""Lends this machine to the Trainer of a run on another."""

from functools import partial

from reviewflow import progress
from reviewflow.components.cluster.place import EXAMPLE, Place
from reviewflow.components.cluster.roles import train_as_worker
from reviewflow.errors import InputError
from reviewflow.install import ensure_installed


def worker() -> None:
    """Wait for the chief that TF_CONFIG names, train one model with it, and return."""
    if (place := Place.from_environment()) is None:
        raise InputError(f"A worker needs TF_CONFIG to name its cluster, as in {EXAMPLE}")
    ensure_installed()
    train_as_worker(place, partial(progress.report, "Trainer"))
