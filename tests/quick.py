"""Settings that learn real reviews in a moment, and the command line as users call it."""

import json
import subprocess
import sys

from reviewflow.settings.schema import load_settings

PRESET = "bag-of-words"
QUICK = {
    "text.vocabulary_size": 3000,
    "training.batch_size": 32,
    "training.epochs": 3,
    "spans.settle_seconds": 0,
}
QUICK_FLAGS = ["--preset", PRESET, *(f"--set={key}={value}" for key, value in QUICK.items())]


def quick_settings(overrides=None):
    return load_settings(preset=PRESET, overrides=QUICK | (overrides or {}))


def cli(*arguments, cwd=None, python_flags=()):
    command = [sys.executable, *python_flags, "-m", "reviewflow.cli", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, cwd=cwd, timeout=600)


def cli_json(*arguments, status=0):
    done = cli(*arguments, "--json")
    assert done.returncode == status, done.stderr
    return json.loads(done.stdout)
