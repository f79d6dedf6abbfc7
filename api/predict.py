"""Label texts or a whole file, with a workspace's model in this process or through a server."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from reviewflow.api.chosen_model import chosen_model
from reviewflow.errors import InputError
from reviewflow.features import DEFAULT_MODEL_NAME
from reviewflow.quiet import chatter_to
from reviewflow.serving.classifier import Classifier
from reviewflow.serving.client import Client
from reviewflow.serving.predictions import Predictions
from reviewflow.serving.texts import Columns, Given, as_names
from reviewflow.workspace import DEFAULT_WORKSPACE, StrPath, Workspace

if TYPE_CHECKING:
    from reviewflow.api.file_scoring import FileResult
    from reviewflow.corpus.settings import DataSettings


def predict(
    texts: Given,
    *,
    text: Columns = None,
    workspace: StrPath = DEFAULT_WORKSPACE,
    model: str | None = None,
    version: int | None = None,
    run: int | None = None,
    server: str | Client | None = None,
    explain: bool = False,
) -> Predictions:
    """The live model's answers, or those of a `version` or a `run`, for texts or a table's rows.

    `text` names a table's columns, if they are not those that the model was trained on.
    `server` is `HOST:PORT`, or a `Client`, which brings its own model and version. Each call
    without one loads the model; to score many small lists, keep a `Classifier` or a `Client`.
    """
    with _scorer(workspace, model, version, run, server) as (scorer, loaded_version):
        answers = scorer.predict(texts, text=text)
        return replace(
            answers,
            version=answers.version if loaded_version is None else loaded_version,
            explanations=scorer.explain(answers.texts) if explain else None,
        )


def predict_file(
    source: StrPath,
    output: StrPath,
    *,
    text: Columns = None,
    workspace: StrPath = DEFAULT_WORKSPACE,
    model: str | None = None,
    version: int | None = None,
    run: int | None = None,
    server: str | Client | None = None,
    explain: bool = False,
    probabilities: bool = False,
    data: "DataSettings | None" = None,
) -> "FileResult":
    """Copy a table of any size to `output`, row for row, adding each text's label and score.

    `output` appears only once it is complete. Unless `text` or `data` names the text columns,
    they are those that the model was trained on. A single one may also go by another name.
    """
    # Arrow and the readers take longer to import than a server takes to answer `predict`.
    from reviewflow.api.file_scoring import score_file
    from reviewflow.corpus.settings import DataSettings

    data = data or DataSettings()
    data = data.model_copy(update={"text": as_names(text) or data.text})
    with _scorer(workspace, model, version, run, server) as (scorer, loaded_version):
        return score_file(
            scorer,
            loaded_version,
            str(source),
            Path(output),
            data,
            explain=explain,
            probabilities=probabilities,
        )


@contextmanager
def _scorer(
    workspace: StrPath,
    model: str | None,
    version: int | None,
    run: int | None,
    server: str | Client | None,
) -> Iterator[tuple[Classifier | Client, int | None]]:
    """What scores texts, and its version if it was loaded in this process."""
    if server and run is not None:
        raise InputError(
            "A run's model is scored here, not by a server. To serve it, use `canary`."
        )
    if isinstance(server, Client):
        yield server, None
    elif server:
        with Client(server, model or DEFAULT_MODEL_NAME, version=version) as client:
            yield client, None
    else:
        with (
            chosen_model(Workspace.open(workspace), model, version, run) as chosen,
            chatter_to(None),
            Classifier(chosen.export, bounded=True) as classifier,
        ):
            yield classifier, chosen.version
