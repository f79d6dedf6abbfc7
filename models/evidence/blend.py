"""Turns the LSTM's and the linear member's scores into calibrated probabilities."""

from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from reviewflow.models.evidence.network import as_logits
from reviewflow.models.training.mixing import fit_mix
from reviewflow.models.training.truth import Truth
from reviewflow.tasks.task import Task


@dataclass(frozen=True)
class Belief:
    """What the weights are taken to be before any held-out row is seen, and how firmly."""

    weights: tuple[float, float, float]
    """Of the network's scores, the linear scores and the log of the class's share."""
    spreads: tuple[float, float, float]
    networks: int = 1
    """Each may have as much say as the linear member, and no more. Held-out rows share sources
    with the training rows, which flatters the networks; new texts often do not."""


@dataclass(frozen=True)
class Blend:
    weights: np.ndarray
    """As in Belief."""
    bias: np.ndarray
    """For each class, its share included."""
    task: Task

    def logits(self, network: tf.Tensor, linear: tf.Tensor) -> tf.Tensor:
        mixed = network * float(self.weights[0]) + linear * float(self.weights[1])
        return as_logits(mixed) + self.bias.astype(np.float32)

    def probabilities(self, network: np.ndarray, linear: np.ndarray) -> np.ndarray:
        logits = self.logits(tf.constant(network), tf.constant(linear))
        return self.task.probabilities(logits.numpy())


def fit_blend(network: np.ndarray, linear: np.ndarray, truth: Truth, belief: Belief) -> Blend:
    """The likeliest weights, given held-out rows' scores."""
    members = [as_logits(tf.constant(scores)).numpy() for scores in (network, linear)]
    network_say, linear_say = (
        np.abs(m - m.mean(1, keepdims=True)).sum() / (len(m) + 1) for m in members
    )
    prior = np.array(belief.weights), np.array(belief.spreads)
    margin = -network_say, linear_say * belief.networks
    return Blend(*fit_mix(members, truth, *prior, margin), truth.task)
