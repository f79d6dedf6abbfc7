"""Finishes an install where pip cannot: TFX's own pins fail on Linux with glibc below 2.39."""

import importlib
import shlex
import shutil
import subprocess
import sys
from importlib.metadata import distributions
from pathlib import Path

from filelock import FileLock
from pydantic import BaseModel

from reviewflow import progress
from reviewflow.errors import ReviewflowError

WHEELS = Path(__file__).with_name("tfx-wheels.txt")
_DISTRIBUTIONS = ("tfx", "ml-pipelines-sdk", "ml-metadata", "tensorflow-data-validation")


class Setup(BaseModel):
    installed: bool
    """False if nothing was missing."""


def setup() -> Setup:
    """Install TFX's four wheels, pinned by hash, without their declared dependencies."""
    if _is_complete():
        return Setup(installed=False)
    progress.report("Setup", "installing TFX, once")
    command = _command()
    try:
        with FileLock(Path(sys.prefix, ".reviewflow-setup.lock")):
            subprocess.run(command, capture_output=True, text=True, check=True)
    except (subprocess.CalledProcessError, OSError) as error:
        cause = (getattr(error, "stderr", "") or str(error)).strip().splitlines()[-1]
        raise ReviewflowError(
            f"Could not install TFX: {cause}\nWith a network, run: {shlex.join(command)}"
        ) from None
    importlib.invalidate_caches()
    progress.report("Setup", "installed TFX, which pip can't do by itself here", finished=True)
    return Setup(installed=True)


def ensure_installed() -> None:
    """Finish the install unasked inside a virtual environment; elsewhere, say how."""
    if _is_complete():
        return
    if sys.prefix == sys.base_prefix:
        raise ReviewflowError(
            "TFX is not installed yet. Run `reviewflow setup`, which does: "
            + shlex.join(_command())
        )
    setup()


def _is_complete() -> bool:
    return all(any(distributions(name=name)) for name in _DISTRIBUTIONS)


def _command() -> list[str]:
    options = ["--no-deps", "--require-hashes", "-r", str(WHEELS)]
    # Not find_spec: a search for the pip module breaks any later import of setuptools.
    if not any(distributions(name="pip")) and (uv := shutil.which("uv")):
        return [uv, "pip", "install", "--python", sys.executable, "--compile-bytecode", *options]
    return [sys.executable, "-m", "pip", "install", *options]
