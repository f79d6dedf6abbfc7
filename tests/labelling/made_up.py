"""Rows whose right labels are known, and workspaces that have read them but trained nothing."""

import random

import pandas as pd

import reviewflow
from reviewflow.examples.assignment import Split, assign_splits
from reviewflow.examples.staging import read_staged
from reviewflow.pipeline.intake.preflight import example_sources
from reviewflow.store.history import History
from reviewflow.workspace import Workspace
from tests.reviews import write_csv

TOPICS = {
    "billing": ["invoice", "refund", "charged", "payment", "receipt", "overdue"],
    "delivery": ["parcel", "courier", "tracking", "doorstep", "shipped", "postcode"],
    "account": ["password", "username", "locked", "profile", "login", "mailbox"],
}
STARS = {"1": "dreadful", "2": "poor", "3": "passable", "4": "good", "5": "superb"}


def sentence(chance, words):
    filler = ["".join(chance.choices("abcdefghijklmnop", k=6)) for _ in range(4)]
    return " ".join(chance.sample([*words, *filler], len(words) + 4))


def rows_of(kind, count, seed=0):
    chance = random.Random(seed)
    for _ in range(count):
        if kind == "ordered":
            label = chance.choice(list(STARS))
            yield sentence(chance, [STARS[label]] * 2), label
            continue
        topics = chance.sample(
            sorted(TOPICS), chance.choice([0, 1, 2]) if kind == "multiple" else 1
        )
        words = [word for topic in topics for word in chance.sample(TOPICS[topic], 3)]
        yield sentence(chance, words), "|".join(sorted(topics))


def begin(data, workspace, *assignments, preset="bag-of-words", eval_data=()):
    """The record of a run that has read its data and settled its splits."""
    assignments = ["spans.settle_seconds=0", *assignments]
    command = reviewflow.RunCommand(
        data, workspace, eval_data, preset=preset, assignments=assignments
    )
    number = reviewflow.begin_run(command).run
    return History(Workspace.open(workspace)).run(number)


def having_read(folder, rows, *assignments, header=("text", "label"), **options):
    begin(
        write_csv(folder / "rows.csv", rows, header), folder / "workspace", *assignments, **options
    )
    return folder / "workspace"


def examples_of(run, workspace, columns=()):
    """The rows that the run would use."""
    found = assign_splits(example_sources(Workspace.open(workspace), run, run.settings))
    rows = pd.concat(
        read_staged(path, ["text", *columns]).to_pandas() for _, path, _ in found.files
    )
    labels = [found.classes[at] for at in found.labels]
    rows = rows.assign(
        label=labels, split=found.splits, fold=found.folds, judged=found.judged, group=found.groups
    )
    return rows[rows.split != Split.NONE].set_index("text")


def as_corrections(pairs):
    return [{"text": text, "corrected_label": label} for text, label in pairs]
