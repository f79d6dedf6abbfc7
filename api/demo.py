"""Real IMDB reviews through the whole pipeline, then answers from the pushed model."""

import csv

from pydantic import BaseModel

from reviewflow.api.demo_data import packaged_reviews
from reviewflow.api.run import run
from reviewflow.errors import InputError
from reviewflow.pipeline.runs.request import workspace_for
from reviewflow.pipeline.runs.results import RunResult
from reviewflow.serving.client import Client
from reviewflow.serving.process import running_server
from reviewflow.settings.schema import Settings, load_settings, with_overrides
from reviewflow.store.history import History
from reviewflow.workspace import DEFAULT_WORKSPACE, StrPath

QUESTIONS = (
    "The plot is nothing, the narrative arc is all over the place, "
    "and the comedy is tired and sad.",
    "A warm, funny film with a wonderful cast. I loved every minute.",
)
_FILE_NAME = "imdb-demo.csv"


class Answer(BaseModel):
    text: str
    label: str
    score: float


class Demo(BaseModel):
    run: RunResult
    predictions: list[Answer]


def demo(*, workspace: StrPath = DEFAULT_WORKSPACE, settings: Settings | None = None) -> Demo:
    """Raises InputError rather than replace a model that was trained on other data."""
    columns = {"data.text": ["text"], "data.label": "label", "remember": False}
    settings = with_overrides(settings or load_settings(), columns)
    reviews = packaged_reviews()
    opened = workspace_for(workspace, settings)
    runs = History(opened).runs(settings.name)
    if any(span.name != _FILE_NAME for earlier in runs for span in earlier.spans):
        raise InputError(
            f"{opened.root} holds a model of your own. Give the demo another --workspace."
        )
    data = opened.downloads / _FILE_NAME
    data.parent.mkdir(exist_ok=True)
    with data.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("text", "label"), *reviews])

    result = run(data, workspace=workspace, settings=settings)
    if result.live_version is None:
        return Demo(run=result, predictions=[])
    with (
        running_server(opened.serving / settings.name, settings.name) as address,
        Client(address, model=settings.name) as client,
    ):
        found = client.predict(QUESTIONS)
    answers = zip(QUESTIONS, found.labels, found.scores.tolist(), strict=True)
    return Demo(
        run=result, predictions=[Answer(text=t, label=label, score=s) for t, label, s in answers]
    )
