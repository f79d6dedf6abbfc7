"""Fits the linear member, and learns from held-out rows how far to trust each member."""

from dataclasses import dataclass, replace

import numpy as np

from reviewflow.models.evidence.blend import Belief, Blend, fit_blend
from reviewflow.models.evidence.linear import Linear, LinearFitter
from reviewflow.models.evidence.rows import Rows
from reviewflow.models.training.mixing import answer_weights
from reviewflow.models.training.truth import strata

# With fewer validation rows than this, the linear member is also cross-validated.
_ENOUGH_ROWS = 500
_FOLDS = 4
_LINEAR_ALONE = Belief(weights=(0.0, 4.0, 0.0), spreads=(1.0, 3.0, 0.5))
# Where small data sets put the blend: the network's weight, and the share of its own weight that
# the linear member keeps. Margins against the rest are poor odds among many classes.
_SMALL_BLEND_OF_TWO, _SMALL_BLEND_OF_MORE = (0.3, 0.75), (0.45, 0.6)
_SMALL_SPREAD = 0.15


@dataclass(frozen=True)
class HeldOut:
    """Linear scores, each from a model that saw neither the row's label nor its counts."""

    validation: np.ndarray
    model: Linear
    """One of those models."""
    crossed: tuple[np.ndarray, np.ndarray] | None = None
    """Where the validation rows are few: the scores of more rows, and their labels."""

    @classmethod
    def score(cls, fitter: LinearFitter, rows: Rows) -> "HeldOut":
        if len(rows.validation) >= _ENOUGH_ROWS:
            model = fitter.fit(rows.validation)
            return cls(fitter.scores(model, rows.validation), model)
        everything = np.r_[rows.train, rows.validation]
        folds = _folds(rows, everything)
        scores, models = fitter.cross_score([everything[folds == f] for f in np.unique(folds)])
        fair = rows.labelled[rows.typical[rows.labelled]]
        crossed = scores[fair], rows.labels[fair]
        return cls(scores[rows.validation], models[-1], crossed)


def calibrate(
    rows: Rows, network: np.ndarray, linear: HeldOut, metric: str, networks: int
) -> tuple[Blend, np.ndarray]:
    """The blend and the answer weights, given the networks' mean validation scores."""
    truth = rows.truth(rows.validation)
    if linear.crossed is None:
        belief = Belief(weights=(0.4, 2.5, 0.0), spreads=(0.2, 2.0, 0.5), networks=networks)
        blend = fit_blend(network, linear.validation, truth, belief)
        probabilities = blend.probabilities(network, linear.validation)
        return blend, answer_weights(probabilities, truth, metric)

    crossed, all_truth = linear.crossed[0], replace(truth, targets=linear.crossed[1])
    nothing = np.zeros_like(crossed)
    alone = fit_blend(nothing, crossed, all_truth, _LINEAR_ALONE)
    weight, kept = _SMALL_BLEND_OF_TWO if rows.task.score_columns == 1 else _SMALL_BLEND_OF_MORE
    _, slope, share = alone.weights * kept
    belief = Belief(
        weights=(weight, slope, share),
        spreads=(_SMALL_SPREAD, _SMALL_SPREAD * (slope + 0.1), _SMALL_SPREAD),
        networks=networks,
    )
    blend = fit_blend(network, linear.validation, truth, belief)
    # Rare classes need all the rows there are, even if only the linear member has scored them.
    if len(network) < len(crossed):
        probabilities, truth = alone.probabilities(nothing, crossed), all_truth
    else:
        probabilities = blend.probabilities(network, linear.validation)
    return blend, answer_weights(probabilities, truth, metric)


def _folds(rows: Rows, chosen: np.ndarray) -> np.ndarray:
    """Each class is dealt evenly to the folds, and the copies of a text to the same one."""
    _, first, copy_of = np.unique(rows.copy_of[chosen], return_index=True, return_inverse=True)
    by_class = np.argsort(strata(rows.task, rows.labels[chosen[first]]), kind="stable")
    return (np.argsort(by_class) % _FOLDS)[copy_of]
