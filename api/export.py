"""What a container needs to serve a model, on the stock TensorFlow Serving image."""

import re
import shutil
from importlib.resources import files
from pathlib import Path
from string import Template

from pydantic import BaseModel

from reviewflow.atomic import drafting
from reviewflow.errors import InputError
from reviewflow.model_card import RELEASE_FILE
from reviewflow.notebook import Shown
from reviewflow.workspace import DEFAULT_WORKSPACE, StrPath, Workspace

IMAGE = "tensorflow/serving:2.20.0"
_FILES = ("Dockerfile", "compose.yaml", "kubernetes.yaml")
_MODELS = "models"
_SERVER_MEBIBYTES, _WORK_MEBIBYTES = 640, 1024


class Exported(Shown, BaseModel):
    output: Path
    model: str
    version: int
    image: str
    """The tag that the Compose file and the manifests give the built image."""


def export(
    output: StrPath,
    *,
    workspace: StrPath = DEFAULT_WORKSPACE,
    model: str | None = None,
    version: int | None = None,
    force: bool = False,
) -> Exported:
    """Write the live model, or `version`, with a Dockerfile, a Compose file and manifests.

    `output` is a new or empty folder. With `force`, an earlier export's files are replaced.
    """
    opened = Workspace.open(workspace)
    name = opened.choose_model(model)
    source, folder = opened.export(name, version), Path(output).resolve()
    if not re.fullmatch(r"\w[\w.-]*", name, re.ASCII):
        raise InputError(f"A container cannot serve a model named {name!r}. Rename its folder.")
    _require_room(folder, opened, force)
    values = _values(name, source)
    try:
        with drafting(folder / _MODELS) as models:
            shutil.copytree(source, models / name / source.name)
            # It holds the run's settings, with addresses and paths that an image should not spread.
            (models / name / source.name / RELEASE_FILE).unlink(missing_ok=True)
            for path in (models, *models.rglob("*")):  # the container's user is not their owner
                path.chmod(0o755 if path.is_dir() else 0o644)
            shutil.rmtree(folder / _MODELS, ignore_errors=True)
        for file in _FILES:
            template = files("reviewflow.serving") / "templates" / f"{file}.template"
            text = Template(template.read_text("utf-8")).substitute(values)
            (folder / file).write_text(text, "utf-8")
    except OSError as error:
        raise InputError(f"Cannot write to {output}: {error.strerror or error}.") from None
    return Exported(output=folder, model=name, version=int(source.name), image=values["tag"])


def _require_room(folder: Path, workspace: Workspace, force: bool) -> None:
    if folder.is_relative_to(workspace.serving):
        raise InputError(f"{folder} is where the workspace keeps its models. Name another folder.")
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    if not all((folder / name).exists() for name in (*_FILES, _MODELS)):
        raise InputError(f"{folder} holds something other than an export. Name a new folder.")
    if not force:
        raise InputError(
            f"{folder} holds an export. Replace it with --force, or name a new folder."
        )


def _values(name: str, source: Path) -> dict[str, str]:
    # A Kubernetes name is a DNS label. With the suffix, YAML cannot take one for a number or `no`.
    label = re.sub("[^a-z0-9]+", "-", name.lower()).strip("-")
    service = (label if label[:1].isalpha() else f"m{label}")[:56].rstrip("-") + "-model"
    size = sum(path.stat().st_size for path in source.rglob("*") if path.is_file())
    memory = _SERVER_MEBIBYTES + 2 * (size >> 20)
    return {
        "name": name,
        "version": source.name,
        "image": IMAGE,
        "service": service,
        "tag": f"{service}:{source.name}",
        "memory": str(memory),
        "most_memory": str(memory + _WORK_MEBIBYTES),
    }
