"""Trains the default model: the networks, and beside them the linear member."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from threadpoolctl import threadpool_limits

from reviewflow.models.evidence.calibration import HeldOut, calibrate
from reviewflow.models.evidence.ensemble import Ensemble
from reviewflow.models.evidence.evidence import TrainingEvidence, evidence_table
from reviewflow.models.evidence.features.counts import GramCounts
from reviewflow.models.evidence.job import EvidenceJob
from reviewflow.models.evidence.learner import Learner
from reviewflow.models.evidence.linear import LinearFitter
from reviewflow.models.evidence.lookup import GramIndex
from reviewflow.models.evidence.network import Network, as_logits
from reviewflow.models.evidence.rows import Rows
from reviewflow.models.evidence.scorer import EvidenceScorer
from reviewflow.models.evidence.sizes import Sizes
from reviewflow.models.evidence.start import starting_vectors, warm_start
from reviewflow.models.job import Fitted
from reviewflow.models.training.log import TrainingLog, WordVectors
from reviewflow.tasks.metrics import calibration_error, calibration_gaps
from reviewflow.transform.keys import FIRST_WORD_ID
from reviewflow.transform.preprocessing import saved_model_of
from reviewflow.transform.vocabulary import read_vocabulary

_UNLABELLED_PER_LABELLED = 4


def fit_evidence(job: EvidenceJob) -> Fitted:
    graph, log = saved_model_of(job.transform_graph), TrainingLog()
    words, counts = read_vocabulary(graph), GramCounts.read(graph, len(job.task.classes))
    rows = Rows.read(job.examples, len(job.task.classes), spelling=counts.plan.spelling)
    sizes = Sizes.for_data(rows.ids.lengths[rows.train], rows.classes, job.model, job.training)
    index = GramIndex(counts.plan, counts.keys)
    fitter = LinearFitter(rows, index, counts, job.training.seed)

    beside = ThreadPoolExecutor(1)
    try:
        # BLAS threads would spin on the core that the other member needs.
        with threadpool_limits(1):
            held_out = beside.submit(HeldOut.score, fitter, rows)
            refit = None if job.trial else beside.submit(fitter.fit, rows.validation[:0])
            job.report("word vectors", 0.0)
            evidence = TrainingEvidence(counts, index, rows)
            networks = _networks(job, rows, words, index.order, sizes, log)
            learners = [
                Learner(
                    network,
                    rows,
                    index,
                    evidence,
                    sizes,
                    job,
                    seed=(job.training.seed, number),
                )
                for number, network in enumerate(networks)
            ]
            ensemble = Ensemble(job, rows, learners, log)
            scores = ensemble.train(rows.train, rows.labels[rows.train], sizes.epochs, "epoch")
            job.report("linear model", 1.0)
            if job.model.self_training and len(rows.unlabelled):
                scores = _self_train(ensemble, scores, fitter, held_out.result())
            linear = refit.result() if refit else held_out.result().model
    finally:
        beside.shutdown(wait=False, cancel_futures=True)

    blend, answer_weights = calibrate(rows, scores, held_out.result(), job.metric, len(networks))
    table = evidence_table(counts, rows.class_sizes(rows.labelled))
    scorer = EvidenceScorer(index, table, networks, linear, blend, answer_weights)
    linear_scores = held_out.result().validation
    probabilities = blend.probabilities(scores, linear_scores)
    log.notes |= {
        "n-grams": f"{len(counts.keys):,}, each in {counts.least} or more texts",
        "character n-grams": "yes" if counts.plan.spelling else "no",
        "LSTM units": sizes.units,
        "batch size": sizes.batch_size,
        "weight of the LSTM": round(float(blend.weights[0]), 3),
        "weight of the linear model": round(float(blend.weights[1]), 3),
    }
    if len(labels := rows.labels[rows.validation]):
        answers = job.task.answers(probabilities, scorer.answer_weights)
        members = {"LSTM": scores, "linear model": linear_scores}
        given = {name: as_logits(merits).argmax(1) for name, merits in members.items()}
        for name, answered in (given | {"blend": answers}).items():
            log.notes[f"validation accuracy, {name}"] = round(np.mean(answered == labels), 4)
        gaps = calibration_gaps(probabilities[np.arange(len(labels)), answers], answers == labels)
        log.notes["calibration error"] = round(calibration_error(gaps, len(labels)), 4)
    vectors = networks[0].word_vectors[FIRST_WORD_ID:]
    return Fitted(scorer, log, probabilities, WordVectors(words[: len(vectors)], vectors))


def _networks(
    job: EvidenceJob, rows: Rows, words: list[str], order: int, sizes: Sizes, log: TrainingLog
) -> list[Network]:
    vectors = starting_vectors(job, rows, words, log.notes)
    shares = (rows.class_sizes(rows.train) + 1) / (len(rows.train) + rows.classes)
    with job.replicas.scope():
        networks = [
            Network(vectors, shares, order, sizes, bidirectional=job.model.bidirectional)
            for _ in range(job.model.members)
        ]
    if job.base_model:
        log.notes["warm start"] = warm_start(networks, job.base_model, words)
    return networks


def _self_train(
    ensemble: Ensemble, scores: np.ndarray, fitter: LinearFitter, held_out: HeldOut
) -> np.ndarray:
    """One more pass, in which the blend's answers stand in for the unlabelled rows' labels."""
    job, rows = ensemble.job, ensemble.rows
    blend, _ = calibrate(rows, scores, held_out, job.metric, len(ensemble.learners))
    drawn = np.random.default_rng(job.training.seed).permutation(rows.unlabelled)
    drawn = drawn[: _UNLABELLED_PER_LABELLED * len(rows.train)]
    guesses = blend.probabilities(ensemble.scores(drawn), fitter.scores(held_out.model, drawn))
    # Squared, so that the networks learn to be surer than their teacher of the clear cases.
    targets = np.r_[np.eye(rows.classes, dtype=np.float32)[rows.labels[rows.train]], guesses**2]
    targets /= targets.sum(1, keepdims=True)
    ensemble.log.notes["model-labelled rows"] = len(drawn)
    return ensemble.train(np.r_[rows.train, drawn], targets, 1, "self-training pass")
