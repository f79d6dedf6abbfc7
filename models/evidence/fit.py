"""Trains the default model: the networks, and beside them the linear member."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from reviewflow.models.evidence.calibration import HeldOut, calibrate
from reviewflow.models.evidence.encoders import Judged, add_encoders
from reviewflow.models.evidence.ensemble import Ensemble
from reviewflow.models.evidence.evidence import TrainingEvidence, evidence_table
from reviewflow.models.evidence.features.counts import GramCounts
from reviewflow.models.evidence.job import EvidenceJob
from reviewflow.models.evidence.learner import Learner
from reviewflow.models.evidence.linear import Linear, LinearFitter
from reviewflow.models.evidence.lookup import GramIndex
from reviewflow.models.evidence.network import Network, as_logits
from reviewflow.models.evidence.rows import Rows
from reviewflow.models.evidence.scorer import EvidenceScorer, quick_familiarity, quick_signs
from reviewflow.models.evidence.sizes import Sizes
from reviewflow.models.evidence.start import starting_vectors, warm_start
from reviewflow.models.folds import held_out_rows
from reviewflow.models.job import Fitted
from reviewflow.models.training.familiarity import Fullness, Signs, narrowness
from reviewflow.models.training.log import TrainingLog, WordVectors
from reviewflow.models.training.truth import Truth
from reviewflow.transform.keys import FIRST_WORD_ID
from reviewflow.transform.preprocessing import saved_model_of
from reviewflow.transform.vocabulary import read_vocabulary

_UNLABELLED_PER_LABELLED = 4

_Starts = list[dict[str, np.ndarray]]


@dataclass(frozen=True)
class _Scored:
    """Each member's scores for `rows.validation`, from fits that did not learn from them."""

    rows: Rows
    networks: np.ndarray
    linear: HeldOut


def fit_evidence(job: EvidenceJob) -> Fitted:
    graph, log = saved_model_of(job.transform_graph), TrainingLog()
    words, counts = read_vocabulary(graph), GramCounts.read(graph, job.task)
    rows = Rows.read(job.examples, job.task, spelling=counts.plan.spelling)
    sizes = Sizes.for_data(rows.ids.lengths[rows.train], rows.classes, job.model, job.training)
    index = GramIndex(counts.plan, counts.keys)
    fitter = LinearFitter(rows, index, counts, job.training.seed)
    folds = held_out_rows(job)

    beside = ThreadPoolExecutor(1)
    try:
        # BLAS threads would spin on the core that the other member needs.
        with threadpool_limits(1):
            crossing = beside.submit(fitter.cross_score, folds)
            held_out = None if folds else beside.submit(HeldOut.score, fitter, rows)
            refit = None if job.trial else beside.submit(fitter.fit, rows.validation[:0])
            known = [
                beside.submit(fitter.known_shares, held) for held in folds or [rows.validation]
            ]
            job.report("word vectors", 0.0)
            evidence = TrainingEvidence(counts, index, rows)
            networks = _networks(job, rows, words, index.order, sizes, log)
            cold = [network.weights for network in networks]
            if job.base_model:
                log.notes["warm start"] = warm_start(networks, job.base_model, words)
            learners = [
                Learner(network, rows, index, evidence, sizes, job, seed=(job.training.seed, n))
                for n, network in enumerate(networks)
            ]
            ensemble = Ensemble(job, rows, learners, evidence, sizes.epochs, log)
            if held_out:
                scored = _fit(ensemble, fitter, held_out.result)
            else:
                scored = _cross_score(ensemble, fitter, folds, crossing.result, cold)
            job.report("linear model", 1.0)
            linear = refit.result() if refit else scored.linear.model
            known_shares = np.concatenate([part.result() for part in known])
    finally:
        beside.shutdown(wait=False, cancel_futures=True)

    scores, linear_scores = scored.networks, scored.linear.validation
    blend, answer_weights = calibrate(scored.rows, scores, scored.linear, job.metric, len(networks))
    held_out_signs = quick_signs(known_shares, linear_scores).numpy()
    signs = Signs.of(held_out_signs, [1, 2 * narrowness(job.task)])
    fullness, lengths = (
        Fullness.of(rows.ids.lengths[rows.labelled]),
        rows.ids.lengths[scored.rows.validation],
    )
    table = evidence_table(counts, rows)
    scorer = EvidenceScorer(index, table, networks, linear, blend, answer_weights, signs, fullness)
    log.notes |= {
        "n-grams": f"{len(counts.keys):,}, each in {counts.least} or more texts",
        "character n-grams": "yes" if counts.plan.spelling else "no",
        "LSTM units": sizes.units,
        "batch size": sizes.batch_size,
        "weight of the LSTM": round(float(blend.weights[0]), 3),
        "weight of the linear model": round(float(blend.weights[1]), 3),
    }
    truth = rows.truth(scored.rows.validation)
    for name, merits in {"LSTM": scores, "linear model": linear_scores}.items():
        alone = job.task.probabilities(as_logits(merits))
        log.note_worth(name, job.task.answers(alone, None), truth)
    familiarity = quick_familiarity(signs, known_shares, linear_scores, fullness(lengths)).numpy()
    blended = blend.probabilities(scores, linear_scores)
    judged = Judged(scorer, scored.rows.validation, blended, familiarity)
    # Only the first worker's model is kept.
    if job.reading and not job.replicas.worker:
        judged = add_encoders(job, judged, log, fullness, lengths)
    probabilities, weights = judged.probabilities, judged.scorer.answer_weights
    log.note_worth("blend", job.task.answers(probabilities, weights), truth)
    log.note_calibration(probabilities, weights, truth)
    vectors = networks[0].word_vectors[FIRST_WORD_ID:]
    word_vectors = WordVectors(words[: len(vectors)], vectors)
    if not folds:
        return Fitted(judged.scorer, log, probabilities, word_vectors, None, judged.familiarity)
    crossed = np.zeros((len(rows.labels) - len(rows.unlabelled), rows.classes), np.float32)
    familiarity = np.full(len(crossed), np.nan, np.float32)
    crossed[judged.rows], familiarity[judged.rows] = probabilities, judged.familiarity
    return Fitted(judged.scorer, log, crossed[rows.validation], word_vectors, crossed, familiarity)


def _networks(
    job: EvidenceJob, rows: Rows, words: list[str], order: int, sizes: Sizes, log: TrainingLog
) -> list[Network]:
    vectors = starting_vectors(job, rows, words, log.notes)
    training = Truth.of(job.task, rows.labels[:0], rows.labels[rows.train])
    with job.replicas.scope():
        return [
            Network(vectors, training, order, sizes, bidirectional=job.model.bidirectional)
            for _ in range(job.model.members)
        ]


def _fit(ensemble: Ensemble, fitter: LinearFitter, linear: Callable[[], HeldOut]) -> _Scored:
    """Train on the ensemble's training rows. `linear` waits for the other member."""
    job, rows = ensemble.job, ensemble.rows
    scored = _Scored(rows, ensemble.fit(), linear())
    if job.model.self_training and len(rows.unlabelled):
        scores = _self_train(ensemble, fitter, scored.linear.model, scored)
        return replace(scored, networks=scores)
    return scored


def _cross_score(
    ensemble: Ensemble,
    fitter: LinearFitter,
    folds: list[np.ndarray],
    linear: Callable[[], tuple[np.ndarray, list[Linear]]],
    cold: _Starts,
) -> _Scored:
    """A fit without each fold, and last the one that is kept, on every row."""
    job, rows, fits = ensemble.job, ensemble.rows, len(folds) + 1
    first = [learner.network.weights for learner in ensemble.learners]

    def linear_of(number: int) -> HeldOut:
        scores, models = linear()
        return HeldOut(scores[folds[number]], models[number])

    parts, logs = [], [TrainingLog() for _ in folds]
    for number, held in enumerate(folds):
        start = first if job.warm_folds else cold
        fold = ensemble.anew(rows.holding_out(held), start, logs[number], (number, fits))
        parts.append(_fit(fold, fitter, partial(linear_of, number)).networks)
    held, (scores, models) = np.concatenate(folds), linear()
    crossed = HeldOut(scores[held], models[-1], (scores[held], rows.labels[held]))
    scored = _Scored(replace(rows, validation=held), np.concatenate(parts), crossed)

    whole = ensemble.anew(rows.holding_out(held[:0]), first, ensemble.log, (len(folds), fits))
    whole.fit()
    if job.model.self_training and len(rows.unlabelled):
        _self_train(whole, fitter, models[-1], scored)
    ensemble.log.validate_with(logs)
    return scored


def _self_train(
    ensemble: Ensemble, fitter: LinearFitter, linear: Linear, scored: _Scored
) -> np.ndarray:
    """One more pass, in which the blend's answers stand in for the unlabelled rows' labels."""
    job, rows, members = ensemble.job, ensemble.rows, len(ensemble.learners)
    blend, _ = calibrate(scored.rows, scored.networks, scored.linear, job.metric, members)
    drawn = np.random.default_rng(job.training.seed).permutation(rows.unlabelled)
    drawn = drawn[: _UNLABELLED_PER_LABELLED * len(rows.train)]
    guesses = blend.probabilities(ensemble.scores(drawn), fitter.scores(linear, drawn))
    # At twice the log-odds, so that the networks learn to be surer than their teacher.
    guesses = job.task.probabilities(2 * job.task.logits(guesses))
    targets = np.r_[job.task.marks(rows.labels[rows.train]), guesses].astype(np.float32)
    ensemble.log.notes["model-labelled rows"] = len(drawn)
    return ensemble.train(np.r_[rows.train, drawn], targets, 1, "self-training pass")
