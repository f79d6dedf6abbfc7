"""Small data sets for the default model, and its parts built on them."""

from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from reviewflow.models.evidence.features.counts import GramCounts
from reviewflow.models.evidence.lookup import GramIndex
from reviewflow.models.evidence.rows import Rows
from reviewflow.models.training.truth import Truth
from reviewflow.tasks import metrics
from reviewflow.tasks.single import SingleLabel
from reviewflow.transform.preprocessing import TransformGraph, saved_model_of
from tests.reviews import reviews
from tests.trainer.stages import Transformed, settings_of, transform

COPIED = "A gloriously daft caper, and never dull"
COPIES = [COPIED, COPIED.upper(), f" {COPIED}<br />"]


def one_liners(copied_label="positive"):
    rows = reviews(1200, source="rotten_tomatoes")
    copies = [(text, copied_label) for text in COPIES]
    return {"train": copies[:2] + rows[:1080] + copies[2:], "validation": rows[1080:]}


def unseen_one_liners():
    return zip(*reviews(1500, skip=1200, source="rotten_tomatoes"), strict=True)


@dataclass
class Prepared:
    transformed: Transformed
    counts: GramCounts
    index: GramIndex
    rows: Rows

    def features(self, texts):
        return TransformGraph(self.transformed.graph.uri)(tf.constant(texts))

    def fit(self, base=None, preset="default", **overrides):
        return self.transformed.fit(settings_of(preset, **overrides), base)


def prepare(folder, splits, **options):
    transformed = transform(folder, settings_of("default"), splits, **options)
    counts = GramCounts.read(saved_model_of(transformed.graph.uri), transformed.task)
    rows = Rows.read(transformed.examples.uri, transformed.task, spelling=counts.plan.spelling)
    return Prepared(transformed, counts, GramIndex(counts.plan, counts.keys), rows)


def calibration_error(probabilities, labels):
    gaps = metrics.calibration_gaps(probabilities.max(1), probabilities.argmax(1) == labels)
    return metrics.calibration_error(gaps, len(labels))


def truth_of(labels, sizes=None):
    sizes = np.bincount(labels) if sizes is None else sizes
    task = SingleLabel(classes=[str(number) for number in range(len(sizes))])
    return Truth(task, labels, sizes, sizes.sum())
