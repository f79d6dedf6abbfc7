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
from reviewflow.models.pretrained.scorer import CascadeScorer, joint_familiarity
from reviewflow.models.pretrained.source import Reading
from reviewflow.models.scorer import ExplainingScorer
from reviewflow.models.training.data import read_feature
from reviewflow.models.training.familiarity import Fullness, Signs, narrowness
from reviewflow.models.training.log import TrainingLog
from reviewflow.models.training.mixing import answer_weights
from reviewflow.models.training.truth import Truth, read_targets
from reviewflow.tasks.task import Task


@dataclass(frozen=True)
class Judged:
    """A model, and its probabilities for rows that it did not learn from."""

    scorer: ExplainingScorer
    rows: np.ndarray
    """Places among the training and validation rows."""
    probabilities: np.ndarray
    familiarity: np.ndarray


def add_encoders(
    job: Job, quick: Judged, log: TrainingLog, fullness: Fullness, lengths: np.ndarray
) -> Judged:
    """`lengths` are those of the judged texts, in tokens."""
    assert job.reading
    job.report("pretrained encoder", 1.0)
    task, targets = job.task, read_targets(job.examples, [TRAIN, VALIDATION], job.task)
    fit = _heads_for_trials if job.trial else _heads
    sample, heads = fit(job.examples, job.reading, task, tuple(quick.rows.tolist()))
    encoded = sample.places[quick.rows] >= 0
    places = sample.places[quick.rows][encoded]

    before, truth = (
        quick.probabilities[encoded],
        Truth.of(task, targets[quick.rows][encoded], targets),
    )
    opinions = [head.left_out[places] for head in heads]
    cascade = fit_cascade(before, opinions, truth)
    blended, probabilities = cascade.blended(before, opinions), quick.probabilities.copy()
    favour = quick.scorer.answer_weights
    # A sample of large data has too few rows of the rare classes to choose these on.
    if favour is None or (len(places) and encoded.all()):
        favour = answer_weights(blended, truth, job.metric).astype(np.float32)
    threshold = threshold_for(task, before, blended, favour, probabilities, sample.most_asked)
    cascade = replace(cascade, threshold=threshold)
    asked = cascade.asks(before)
    probabilities[encoded] = np.where(asked[:, None], blended, before)

    seen = np.mean([head.signs_of(places) for head in heads], axis=0)
    narrow = narrowness(task)
    signs = Signs.of(seen, [4 * narrow, 1 + narrow, 2 - narrow])
    familiarity = np.full(len(encoded), np.nan, np.float32)
    familiarity[encoded] = joint_familiarity(
        quick.familiarity[encoded], signs(seen) * asked, fullness(lengths[encoded])
    )

    sources = job.reading.sources
    scorer = CascadeScorer(quick.scorer, sources, heads, cascade, signs, fullness, sample.window)
    scorer.answer_weights = favour
    if len(quick.rows):
        log.notes["texts that reach an encoder"] = f"{cascade.asks(quick.probabilities).mean():.0%}"
    log.notes |= {
        "encoded rows": f"{np.sum(sample.places >= 0):,} of {len(targets):,}",
        "subwords read of a text, at most": scorer.window,
        "weight of the LSTM and linear model": round(float(cascade.weights[0]), 3),
    }
    for source, weight, logits in zip(
        job.reading.sources, cascade.weights[1:], opinions, strict=True
    ):
        log.notes[f"weight of {source.title}"] = round(float(weight), 3)
        log.note_worth(source.title, task.answers(task.probabilities(logits), favour), truth)
    whole = replace(truth, targets=targets[quick.rows])
    answers = task.answers(quick.probabilities, quick.scorer.answer_weights)
    log.note_worth("blend without an encoder", answers, whole)
    return Judged(scorer, quick.rows, probabilities, familiarity)


def _heads(
    examples: str, reading: Reading, task: Task, held_out: tuple[int, ...]
) -> tuple[Sample, list[Head]]:
    encodings, splits = Encodings.read(examples), [TRAIN, VALIDATION]
    sample = encodings.sample
    targets = read_targets(examples, splits, task)[sample.rows]
    groups = read_feature(examples, splits, GROUP, np.int64).values[sample.rows]
    lessons = Lessons(targets, groups, np.flatnonzero(np.isin(sample.rows, held_out)), task)
    return sample, [
        fit_head(vectors, len(Architecture.read(source.folder()).pooled_layers), lessons)
        for source, vectors in zip(reading.sources, encodings.vectors, strict=True)
    ]


# Nothing that the Tuner can change bears on them.
_heads_for_trials = lru_cache(maxsize=1)(_heads)
