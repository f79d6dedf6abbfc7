"""Label texts or a whole file, with a workspace's model in this process or through a server."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from reviewflow.features import DEFAULT_MODEL_NAME
from reviewflow.quiet import chatter_to
from reviewflow.serving.classifier import Classifier
from reviewflow.serving.client import Client
from reviewflow.serving.predictions import Explanation
from reviewflow.workspace import DEFAULT_WORKSPACE, StrPath, Workspace

if TYPE_CHECKING:
    from reviewflow.api.file_scoring import FileResult
    from reviewflow.corpus.settings import DataSettings


@dataclass(frozen=True)
class Prediction:
    label: str
    score: float
    """The label's probability."""
    probabilities: dict[str, float]
    explanation: Explanation | None = None


@dataclass(frozen=True)
class PredictResult:
    predictions: list[Prediction]
    """In the order of the texts."""
    version: int | None
    """None if a server changed version part of the way through."""


def predict(
    texts: str | Iterable[str],
    *,
    workspace: StrPath = DEFAULT_WORKSPACE,
    model: str | None = None,
    version: int | None = None,
    server: str | Client | None = None,
    explain: bool = False,
) -> PredictResult:
    """The live model's answers, or those of `version`.

    `server` is `HOST:PORT`, or a `Client`, which brings its own model and version. Each call
    without one loads the model; to score many small lists, keep a `Classifier` or a `Client`.
    """
    texts = [texts] if isinstance(texts, str) else list(texts)
    with _scorer(workspace, model, version, server) as (scorer, export):
        answers = scorer.predict(texts)
        explanations = scorer.explain(texts) if explain else [None] * len(texts)
    rows = zip(
        answers.labels,
        answers.scores.tolist(),
        answers.probabilities.tolist(),
        explanations,
        strict=True,
    )
    return PredictResult(
        [
            Prediction(label, score, dict(zip(answers.classes, row, strict=True)), explanation)
            for label, score, row, explanation in rows
        ],
        int(export.name) if export else answers.version,
    )


def predict_file(
    source: StrPath,
    output: StrPath,
    *,
    workspace: StrPath = DEFAULT_WORKSPACE,
    model: str | None = None,
    version: int | None = None,
    server: str | Client | None = None,
    explain: bool = False,
    probabilities: bool = False,
    data: "DataSettings | None" = None,
) -> "FileResult":
    """Copy a table of any size to `output`, row for row, adding each text's label and score.

    `output` appears only once it is complete. Unless `data` names the text columns, they are
    those that the model was trained on, if the file has them, or else the one that looks like text.
    """
    # Arrow and the readers take longer to import than a server takes to answer `predict`.
    from reviewflow.api.file_scoring import score_file

    with _scorer(workspace, model, version, server) as (scorer, export):
        return score_file(
            scorer,
            export,
            str(source),
            Path(output),
            data,
            explain=explain,
            probabilities=probabilities,
        )


@contextmanager
def _scorer(
    workspace: StrPath, model: str | None, version: int | None, server: str | Client | None
) -> Iterator[tuple[Classifier | Client, Path | None]]:
    """What scores texts, and its export if that is on this machine."""
    if isinstance(server, Client):
        yield server, None
    elif server:
        with Client(server, model or DEFAULT_MODEL_NAME, version=version) as client:
            yield client, None
    else:
        opened = Workspace.open(workspace)
        export = opened.export(opened.choose_model(model), version)
        with chatter_to(None), Classifier(export) as classifier:
            yield classifier, export
