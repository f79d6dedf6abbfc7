"""Accuracy without labels: how often answers this sure were right on held-out rows."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit
from scipy.stats import norm

FEWEST_ROWS = 30
_DRAWS = 1000
_BINS = 200
# Until the rows say otherwise, the model's own probabilities are taken to be about right.
_PRIOR, _PRIOR_SPREAD = np.array([1.0, 0.0]), np.array([0.5, 1.0])
_CALIBRATED_SHARE, _UNCALIBRATED_GAP = 0.8, 0.1
_SUREST = 1 - 1e-4


@dataclass(frozen=True)
class Calibration:
    """A logistic curve from an answer's sureness to its chance of being right."""

    curve: np.ndarray
    covariance: np.ndarray
    luck: float
    """How much of the rows' accuracy is put down to their being easy or hard by chance."""

    @classmethod
    def fit(cls, sureness: np.ndarray, right: np.ndarray) -> "Calibration":
        inputs = _inputs(sureness)

        def loss(curve: np.ndarray) -> tuple[float, np.ndarray]:
            logits, away = inputs @ curve, (curve - _PRIOR) / _PRIOR_SPREAD
            value = (np.logaddexp(0, logits) - logits * right).sum() + away @ away / 2
            return value, inputs.T @ (expit(logits) - right) + away / _PRIOR_SPREAD

        curve = minimize(loss, _PRIOR, jac=True).x
        chances = expit(inputs @ curve)
        information = (inputs.T * chances * (1 - chances)) @ inputs + np.diag(_PRIOR_SPREAD**-2)
        return cls(curve, np.linalg.inv(information), _luck(sureness, right))

    def accuracy(
        self, sureness: np.ndarray, rows: int, new_share: float, guessing: float
    ) -> tuple[float, tuple[float, float]]:
        """For `rows` texts, of which `sureness` is a sample, with a 95% interval.

        The interval allows for the curve's own error, for chance, and for the `new_share` of the
        texts being answered no better than by `guessing`, or all rightly.
        """
        random, inputs = np.random.default_rng(0), _inputs(sureness)
        chances = expit(inputs @ self.curve)
        fitted = float(chances.mean())
        estimate = min(max(fitted - self.luck, 0), 1)
        typical = np.quantile(inputs, (np.arange(_BINS) + 0.5) / _BINS, axis=0)
        curves = random.multivariate_normal(self.curve, self.covariance, _DRAWS)
        errors = expit(typical @ curves.T).mean(0) - expit(typical @ self.curve).mean()
        unsampled = chances.var() * max(1 / len(chances) - 1 / rows, 0)
        chance = (chances * (1 - chances)).mean() / rows
        errors += random.normal(0, np.sqrt(unsampled + chance), _DRAWS)
        low, high = np.quantile(errors, [0.025, 0.975])
        low, high = low + min(fitted, estimate), high + max(fitted, estimate)
        low -= new_share * max(low - guessing, 0)
        high += new_share * (1 - high)
        return estimate, (max(float(low), 0), min(float(high), 1))


def _luck(sureness: np.ndarray, right: np.ndarray) -> float:
    """Most models were calibrated on as many other rows, which are as good a witness as these.

    So half of a gap between accuracy and sureness is chance, unless it is too wide for that.
    """
    gap = float(right.mean() - sureness.mean())
    noise = float((right - sureness).std()) / np.sqrt(len(right)) + 1e-6
    calibrated = _CALIBRATED_SHARE * norm.pdf(gap, scale=np.sqrt(2) * noise)
    otherwise = (1 - _CALIBRATED_SHARE) * norm.pdf(gap, scale=np.hypot(_UNCALIBRATED_GAP, noise))
    return float(gap / 2 * calibrated / (calibrated + otherwise))


def _inputs(sureness: np.ndarray) -> np.ndarray:
    odds = logit(np.clip(sureness.astype(float), 1 - _SUREST, _SUREST))
    return np.stack([odds, np.ones_like(odds)], 1)
