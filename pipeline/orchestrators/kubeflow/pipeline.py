"""Builds the pipeline with the kfp SDK. Nothing is read or trained here."""

import os
import re
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import quote

from reviewflow.errors import InputError
from reviewflow.pipeline.orchestrators.steps import components_of
from reviewflow.pipeline.runs.command import RunCommand
from reviewflow.store.mysql.login import PASSWORD_VARIABLE
from reviewflow.workspace import StrPath

_KUBERNETES_NAME = re.compile(r"[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?")


def kubeflow_pipeline(
    command: RunCommand,
    image: str,
    *,
    volume: str = "reviewflow",
    mount: StrPath | None = None,
    secret: str | None = None,
    configure: Callable[[str, Any], object] | None = None,
) -> Any:
    """A kfp pipeline, to compile or to submit. Its containers run `image`.

    Each mounts the PersistentVolumeClaim `volume` at `mount`, by default the current folder, and
    works there. `secret` holds the database's password under the key `password`. `configure` is
    given each task's name and its PipelineTask, to ask for memory or a GPU.
    """
    settings = command.settings()
    folder = Path.cwd() if mount is None else Path(mount)
    _require_names(image, volume, secret)
    _require_on_volume(folder, command, settings.artifacts.url)
    if mount is None:
        command.require_paths()
    if not (find_spec("kfp") and find_spec("kfp.dsl") and find_spec("kfp.kubernetes")):
        raise InputError("This needs Kubeflow's SDK. In a clone, run: pip install '.[kubeflow]'")
    from kfp import dsl, kubernetes

    from reviewflow.pipeline.orchestrators.kubeflow import tasks

    def add(function: Callable[..., Any], title: str, **inputs: Any) -> Any:
        task = dsl.component(function, base_image=image, install_kfp_package=False)(**inputs)
        # Kubeflow's cache can't see the volume, so it would pass over new data.
        task.set_display_name(title).set_caching_options(False)
        if configure:
            configure(title, task)
        return task

    def add_command(function: Callable[..., Any], title: str, *words: str, **inputs: Any) -> Any:
        arguments = [_as_text(word) for word in words]
        task = add(function, title, folder=_as_text(str(folder)), arguments=arguments, **inputs)
        kubernetes.mount_pvc(task, volume, str(folder))
        if secret:
            kubernetes.use_secret_as_env(task, secret, {"password": PASSWORD_VARIABLE})
        return task.set_retry(2, backoff_duration="30s")

    @dsl.pipeline(name=f"reviewflow-{settings.name.lower().replace('_', '-')}".rstrip("-"))
    def retrain() -> str:
        """Retrains a text classifier, and puts it live if it passes the gate."""
        workspace = f"--workspace={command.workspace}"
        begin = previous = add_command(tasks.begin, "begin", *command.arguments())
        # One after another: a workspace admits one process at a time. Not under dsl.If, which
        # kfp's local runner takes to be false.
        for name in components_of(command):
            task = add_command(tasks.step, name, name, workspace, run=begin.outputs["Output"])
            previous = task.after(previous)
        finish = add_command(tasks.finish, "finish", workspace, begun=begin.outputs["begun"])
        finish.after(previous)
        return add(tasks.verdict, "verdict", result=finish.outputs["result"]).output

    return retrain


def as_yaml(pipeline: Any) -> str:
    from kfp.compiler import Compiler

    with TemporaryDirectory() as folder:
        file = Path(folder, "pipeline.yaml")
        Compiler().compile(pipeline, str(file))
        return file.read_text(encoding="utf-8")


def _as_text(word: str) -> str:
    """kfp and Argo expand {{...}} in a parameter, and Kubernetes $(...)."""
    return quote(word, safe="/=:,*@+[] ")


def _require_names(image: str, volume: str, secret: str | None) -> None:
    if not re.fullmatch(r"\w[\w./:@-]*", image):
        raise InputError("--image must name a container image that has reviewflow installed.")
    for option, name in [("--volume", volume), ("--secret", secret)]:
        if name is not None and not _KUBERNETES_NAME.fullmatch(name):
            raise InputError(f"{option} takes a Kubernetes name, such as my-reviews, not {name!r}.")


def _require_on_volume(folder: Path, command: RunCommand, artifacts: str | None) -> None:
    """Any other path is on a pod's own disk, which starts without it and is lost at its end."""
    if not re.fullmatch(r"/[^:{$]+", str(folder)):
        raise InputError(
            f"A volume can't be mounted at {folder}. Give --mount a path such as /mnt/reviews."
        )
    sources = [*command.data, *command.eval_data, *command.unlabelled]
    for path in map(str, filter(None, [command.workspace, command.config, artifacts, *sources])):
        if "://" not in path and not Path(os.path.normpath(folder / path)).is_relative_to(folder):
            raise InputError(
                f"Pods could not reach {path}: their volume is mounted at {folder}. Give a path "
                "inside that folder, or name another with --mount."
            )
