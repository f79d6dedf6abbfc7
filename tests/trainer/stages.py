"""Runs the Transform and Trainer executors on literal rows, with no orchestrator."""

import json
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import tensorflow as tf
from tfx.types import standard_artifacts

from reviewflow.components.base import Executor, uris_of
from reviewflow.components.trainer import Trainer
from reviewflow.components.transform import Transform
from reviewflow.examples import files as parquet
from reviewflow.models.order import Order
from reviewflow.models.pretrained.source import Reading
from reviewflow.models.recipe import Recipe
from reviewflow.models.training.data import read_feature
from reviewflow.models.training.replicas import Replicas
from reviewflow.models.training.truth import read_targets
from reviewflow.settings.schema import load_settings, with_overrides
from reviewflow.tasks.kinds import new_task
from reviewflow.tasks.scales import values_of
from reviewflow.tasks.tags import count_tags


def settings_of(preset="lstm", **overrides):
    """Keywords are dotted keys, with `__` for the dot."""
    dotted = {key.replace("__", "."): value for key, value in overrides.items()}
    return with_overrides(load_settings(preset=preset), dotted)


def small(preset="mlp", **overrides):
    """A preset that trains in a moment. All of them then share one Transform's output."""
    quick = {
        "text__vocabulary_size": 3000,
        "text__length": 30,
        "text__punctuation": "split",
        "text__cut": "end",
        "text__keep": None,
        "training__learning_rate": 0.01,
        "training__batch_size": 100,
        "training__min_batches": 1,
        "training__epochs": 2,
        "training__refit": False,
    }
    return settings_of(preset, **quick | overrides)


def artifact(kind, folder):
    made = kind()
    made.uri = str(folder)
    folder.mkdir(parents=True, exist_ok=True)
    return made


def write_examples(folder, splits, rows_per_file=2000, crossed=False, picked=()):
    examples = artifact(standard_artifacts.Examples, folder)
    parquet.mark_as_parquet(examples, list(splits))
    for split, rows in splits.items():
        for start in range(0, len(rows), rows_per_file):
            texts, labels = zip(*rows[start : start + rows_per_file], strict=True)
            keys = [zlib.crc32(text.encode()) for text in texts]
            folds = [key % 5 if crossed and split != "unlabelled" else -1 for key in keys]
            table = pa.table(
                {"text": texts, "label": labels, "key": keys, "group": keys, "fold": folds}
            )
            table = table.append_column("typical", [[int(text not in picked) for text in texts]])
            parquet.write_batch(table, parquet.split_folder(examples.uri, split), f"{start:08}")
    return examples


@dataclass
class Transformed:
    examples: standard_artifacts.Examples
    graph: standard_artifacts.TransformGraph
    classes: list[str]
    reading: Reading | None = None
    kind: str = "single"

    @property
    def inputs(self):
        return {"examples": self.examples, "transform_graph": self.graph, "base_model": None}

    def tensors(self, split):
        """Ids and class indexes."""
        ids = read_feature(self.examples.uri, [split], "ids", np.int64)
        labels = read_targets(self.examples.uri, [split], self.task)
        return tf.RaggedTensor.from_row_lengths(ids.values, ids.lengths), labels

    @property
    def task(self):
        return new_task(self.kind, self.classes)

    def order(self, settings, base=None):
        uris = uris_of(**self.inputs | {"base_model": base and base.model})
        return Order(recipe=recipe_of(settings, self.classes, self.reading), uris=uris)

    def job(self, settings, base=None):
        return self.order(settings, base).job(Replicas(), lambda *_: None)

    def fit(self, settings, base=None, trial=False):
        return self.order(settings, base).fit(Replicas(), lambda *_: None, trial=trial)


def recipe_of(settings, classes, reading=None):
    sections = {name: getattr(settings, name) for name in ("text", "model", "training")}
    kind, median = settings.labels.kind or "single", settings.gate.metric == "mae"
    values = values_of(classes) or ()
    task = new_task(kind, classes, positive=settings.labels.positive, values=values, median=median)
    columns = tuple(settings.data.text)
    return Recipe(
        **sections,
        task=task,
        metric=task.judged_by(settings.gate.metric),
        abstain=settings.abstain,
        text_columns=columns,
        reading=reading,
    )


def transform(
    folder,
    settings,
    splits,
    *,
    classes=None,
    rows_per_file=2000,
    beam_options=(),
    crossed=False,
    picked=(),
    reading=None,
    cache=None,
):
    classes = classes or sorted(count_tags(label for _, label in splits["train"]))
    result = Transformed(
        artifact(standard_artifacts.Examples, folder / "transformed"),
        artifact(standard_artifacts.TransformGraph, folder / "graph"),
        classes,
        reading,
        "multiple" if settings.labels.kind == "multiple" else "single",
    )
    Transform.execute(
        Executor(Executor.Context(beam_pipeline_args=list(beam_options))),
        examples=write_examples(folder / "examples", splits, rows_per_file, crossed, picked),
        schema=None,
        recipe=recipe_of(settings, classes, reading).features,
        encodings_cache=str(cache or folder / "cache"),
        transform_graph=result.graph,
        transformed_examples=result.examples,
    )
    return result


@dataclass
class Trained:
    model: standard_artifacts.Model
    run: standard_artifacts.ModelRun

    @property
    def export(self):
        return Path(self.model.uri) / "Format-Serving"

    @property
    def history(self):
        return json.loads((Path(self.run.uri) / "history.json").read_text())


def train(folder, settings, transformed, **inputs):
    result = Trained(
        artifact(standard_artifacts.Model, folder / "model"),
        artifact(standard_artifacts.ModelRun, folder / "run"),
    )
    Trainer.execute(
        Executor(Executor.Context(tmp_dir=str(folder), unique_id="scratch")),
        **transformed.inputs | {"hyperparameters": None} | {k: v for k, (v,) in inputs.items()},
        recipe=recipe_of(settings, transformed.classes, transformed.reading),
        distribute=settings.distribute,
        warm_folds=False,
        model=result.model,
        model_run=result.run,
    )
    return result
