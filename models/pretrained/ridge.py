"""Kernel ridge regression, where a row's score from a fit without it costs almost nothing."""

from dataclasses import dataclass

import numpy as np
import scipy.linalg


@dataclass(frozen=True)
class Ridge:
    """A point's scores are `exp(point @ points.T - 1) @ weights`."""

    points: np.ndarray
    weights: np.ndarray
    left_out: np.ndarray
    """[rows, targets]: each row's scores from a fit without any row of its group."""


def fit_ridge(points: np.ndarray, targets: np.ndarray, groups: np.ndarray, penalty: float) -> Ridge:
    """For float32 points of length 1. Time is cubic in rows, and memory quadratic."""
    root = _inverse_root(points, penalty)
    weights = root @ (root.T @ targets)
    # Had a group been left out, its errors would be its weights over its block of the inverse.
    errors = weights / np.einsum("ij,ij->i", root, root)[:, None]
    order = np.argsort(groups, kind="stable")
    for rows in np.split(order, np.flatnonzero(groups[order][1:] != groups[order][:-1]) + 1):
        if len(rows) > 1:
            errors[rows] = np.linalg.solve(root[rows] @ root[rows].T, weights[rows])
    return Ridge(points, weights, targets - errors)


def _inverse_root(points: np.ndarray, penalty: float) -> np.ndarray:
    """R, for which `R @ R.T` is the inverse of the penalised kernel. It is all done in place."""
    kernel = points @ points.T
    kernel -= 1
    np.exp(kernel, out=kernel)
    kernel[np.diag_indices(len(kernel))] += penalty
    lower = scipy.linalg.cholesky(kernel.T, lower=True, overwrite_a=True, check_finite=False)
    return scipy.linalg.lapack.strtri(lower, lower=True, overwrite_c=True)[0].T
