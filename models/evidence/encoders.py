"""Puts pretrained encoders behind the quick members, the LSTM and the linear model."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from reviewflow.features import GROUP, TRAIN, VALIDATION
from reviewflow.models.job import Job
from reviewflow.models.pretrained.cascade import fit_cascade, threshold_for
from reviewflow.models.pretrained.checkpoint import Architecture
from reviewflow.models.pretrained.encoding.sample import Sample
from reviewflow.models.pretrained.encoding.stored import Encodings
from reviewflow.models.pretrained.head import Head, Lessons, fit_head
from reviewflow.models.pretrained.scorer import CascadeScorer
from reviewflow.models.pretrained.source import Reading
from reviewflow.models.scorer import ExplainingScorer
from reviewflow.models.training.data import read_feature
from reviewflow.models.training.log import TrainingLog
from reviewflow.models.training.mixing import answer_weights
from reviewflow.transform.keys import CLASS_INDEX


@dataclass(frozen=True)
class Judged:
    """A model, and its probabilities for rows that it did not learn from."""

    scorer: ExplainingScorer
    rows: np.ndarray
    """Places among the training and validation rows."""
    probabilities: np.ndarray


def add_encoders(job: Job, quick: Judged, log: TrainingLog) -> Judged:
    assert job.reading
    job.report("pretrained encoder", 1.0)
    classes, all_labels = len(job.task.classes), _column(job.examples, CLASS_INDEX)
    fit = _heads_for_trials if job.trial else _heads
    sample, heads = fit(job.examples, job.reading, classes, tuple(quick.rows.tolist()))
    sizes, places = np.bincount(all_labels, minlength=classes), sample.places[quick.rows]

    encoded = places >= 0
    before, labels = quick.probabilities[encoded], all_labels[quick.rows][encoded]
    opinions = [head.left_out[places[encoded]] for head in heads]
    cascade = fit_cascade(before, opinions, labels, sizes)
    blended, probabilities = cascade.blended(before, opinions), quick.probabilities.copy()
    favour = quick.scorer.answer_weights
    # A sample of large data has too few rows of the rare classes to choose these on.
    if favour is None or (len(labels) and encoded.all()):
        favour = answer_weights(blended, labels, sizes, job.metric).astype(np.float32)
    threshold = threshold_for(before, blended, favour, probabilities.max(1), sample.most_asked)
    cascade = replace(cascade, threshold=threshold)
    probabilities[encoded] = np.where(cascade.asks(before)[:, None], blended, before)

    scorer = CascadeScorer(quick.scorer, job.reading.sources, heads, cascade, sample.window)
    scorer.answer_weights = favour
    if len(quick.rows):
        log.notes["texts that reach an encoder"] = f"{cascade.asks(quick.probabilities).mean():.0%}"
    log.notes |= {
        "encoded rows": f"{np.sum(sample.places >= 0):,} of {len(all_labels):,}",
        "subwords read of a text, at most": scorer.window,
        "weight of the LSTM and linear model": round(float(cascade.weights[0]), 3),
    }
    for source, weight, logits in zip(
        job.reading.sources, cascade.weights[1:], opinions, strict=True
    ):
        log.notes[f"weight of {source.title}"] = round(float(weight), 3)
        log.note_accuracy(source.title, logits.argmax(1), labels)
    log.note_accuracy(
        "blend without an encoder", quick.probabilities.argmax(1), all_labels[quick.rows]
    )
    return Judged(scorer, quick.rows, probabilities)


def _heads(
    examples: str, reading: Reading, classes: int, held_out: tuple[int, ...]
) -> tuple[Sample, list[Head]]:
    encodings = Encodings.read(examples)
    sample = encodings.sample
    labels, groups = (_column(examples, name)[sample.rows] for name in (CLASS_INDEX, GROUP))
    lessons = Lessons(labels, groups, np.flatnonzero(np.isin(sample.rows, held_out)), classes)
    return sample, [
        fit_head(vectors, len(Architecture.read(source.folder()).pooled_layers), lessons)
        for source, vectors in zip(reading.sources, encodings.vectors, strict=True)
    ]


# Nothing that the Tuner can change bears on them.
_heads_for_trials = lru_cache(maxsize=1)(_heads)


def _column(examples: str, name: str) -> np.ndarray:
    return read_feature(examples, [TRAIN, VALIDATION], name, np.int64).values
