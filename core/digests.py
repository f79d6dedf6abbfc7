"""Hashes by which a change of data or code is noticed."""

import hashlib
from functools import cache
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from reviewflow import __version__
from reviewflow.errors import ReviewflowError

# Only the source that can change a model or a verdict: an edit elsewhere must not force a retrain.
DECISIVE_FOLDERS = (
    "components",
    "corpus",
    "examples",
    "gate",
    "models",
    "tasks",
    "transform",
    "pipeline/intake",
    "serving/runtime",
)
DECISIVE_FILES = (
    "features",
    "model_card",
    "pipeline/runs/graph",
    "pipeline/runs/plan",
    "serving/classifier",
    "serving/predictions",
    "serving/warmup",
)
_LIBRARIES = ("tensorflow", "keras", "tensorflow-transform", "tfx")


def digest_of(*values: Any) -> str:
    return hashlib.sha256(to_json(values)).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def code_version() -> str:
    """The release, plus a hash of the decisive source and of the libraries that shape a model."""
    sources = [_source(f"{name}.py") for name in DECISIVE_FILES]
    sources += [path for name in DECISIVE_FOLDERS for path in _source(name).rglob("*.py")]
    contents = sorted(map(file_digest, sources))
    return f"{__version__}+{digest_of(contents, [version(name) for name in _LIBRARIES])[:12]}"


def _source(name: str) -> Path:
    """In a checkout, each layer is a folder of its own beside this one."""
    layer, _, rest = name.partition("/")
    if layer.endswith(".py"):
        return Path(__file__).with_name(layer)
    return Path(import_module(f"reviewflow.{layer}").__path__[0], rest)


def require_code_version(wanted: str) -> None:
    """For a worker: other code would give other features or weights, and no error."""
    if code_version() != wanted:
        raise ReviewflowError(
            f"A worker has reviewflow {code_version()}, and the run has {wanted}. Install the same "
            f"reviewflow, {', '.join(_LIBRARIES)} on every machine."
        )
