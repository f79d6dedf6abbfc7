"""The last step of any model of tags: calibrates them together, and sets their thresholds."""

from dataclasses import dataclass, replace

import numpy as np
import tensorflow as tf

from reviewflow.features import TRAIN, VALIDATION
from reviewflow.models.held_out import HeldOutAnswers
from reviewflow.models.job import Fitted, Job
from reviewflow.models.scorer import ExplainingScorer, Featuriser, Scorer
from reviewflow.models.training.mixing import answer_weights, fit_mix
from reviewflow.models.training.truth import Truth, read_targets
from reviewflow.tasks.task import Task
from reviewflow.transform.preprocessing import Features

# The weights of `_terms` and of the tags' shares that change nothing, and how far they may move.
_UNCHANGED, _SPREADS = np.array([1.0, 0, 0, 0]), np.array([0.5, 0.5, 0.7, 0.3])
_FLOOR = 1e-7


def _terms(task: Task, probabilities: tf.Tensor) -> list[tf.Tensor]:
    """The second holds back the surest. The third lets tags compete, as they do where most texts
    have about as many as any other."""
    crowding = tf.math.log(tf.reduce_sum(probabilities, 1, keepdims=True) + _FLOOR)
    logs = tf.math.log(probabilities + _FLOOR)
    return [task.logits(probabilities, tf.math.log), logs, tf.zeros_like(logs) - crowding]


@dataclass(frozen=True)
class _Calibration:
    task: Task
    weights: list[float]
    bias: np.ndarray

    def __call__(self, probabilities: tf.Tensor | np.ndarray) -> tf.Tensor:
        terms = _terms(self.task, tf.cast(probabilities, tf.float32))
        weighted = [term * weight for term, weight in zip(terms, self.weights, strict=True)]
        return tf.sigmoid(tf.add_n(weighted) + self.bias)


class _TagScorer(Scorer):
    def __init__(self, inner: Scorer, calibration: _Calibration, thresholds: np.ndarray) -> None:
        self._inner, self._calibration, self.answer_weights = inner, calibration, thresholds
        self.training_assets, self.pretrained = inner.training_assets, inner.pretrained
        self.cost = inner.cost

    @property
    def variables(self) -> dict[str, tf.Variable]:
        return self._inner.variables

    @property
    def resources(self) -> list[object]:
        return self._inner.resources

    def probabilities(self, features: Features) -> tf.Tensor:
        return self.assess(features)[0]

    def assess(self, features: Features) -> tuple[tf.Tensor, tf.Tensor]:
        probabilities, familiarity = self._inner.assess(features)
        return self._calibration(probabilities), familiarity


class _ExplainingTagScorer(_TagScorer, ExplainingScorer):
    def explain(
        self, features: Features, chosen: tf.Tensor, featurise: Featuriser
    ) -> tuple[tf.RaggedTensor, tf.RaggedTensor]:
        assert isinstance(self._inner, ExplainingScorer)
        return self._inner.explain(features, chosen, featurise)


def with_thresholds(fitted: Fitted, job: Job) -> Fitted:
    task, held_out = job.task, HeldOutAnswers.of(fitted, job.examples)
    among = read_targets(job.examples, [TRAIN, VALIDATION], task)
    truth = Truth.of(task, task.encode(held_out.labels), among)
    terms = _terms(task, tf.constant(held_out.probabilities, tf.float32))
    weights, bias = fit_mix([term.numpy() for term in terms], truth, _UNCHANGED, _SPREADS)
    calibration = _Calibration(task, weights[:-1].tolist(), bias.astype(np.float32))

    calibrated = calibration(held_out.probabilities).numpy()
    thresholds = answer_weights(calibrated, truth, job.metric).astype(np.float32)
    fitted.log.note_calibration(calibrated, thresholds, truth)
    kind = _ExplainingTagScorer if isinstance(fitted.scorer, ExplainingScorer) else _TagScorer
    return replace(
        fitted,
        scorer=kind(fitted.scorer, calibration, thresholds),
        validation_probabilities=calibration(fitted.validation_probabilities).numpy(),
        crossed=None if fitted.crossed is None else calibration(fitted.crossed).numpy(),
    )
