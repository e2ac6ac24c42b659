"""Moments of replicates that may hold NaN for failures."""

from typing import Any

import numpy as np

from bootwise.arrays import Floats
from bootwise.errors import MethodError

# Failures are rarely a random part of the replicates, so more than this would bias the limits.
_TOLERATED = 0.1


def _deviations(replicates: Floats) -> tuple[Floats, Floats, Floats]:
    """Column means, deviations from them (0 where failed) and degrees of freedom."""
    mean = replicates.mean(axis=0)
    if len(replicates) > 1 and not np.isnan(mean).any():
        return mean, replicates - mean, np.full(len(mean), len(replicates) - 1.0)
    valid = ~np.isnan(replicates)
    count = valid.sum(axis=0)
    with np.errstate(invalid="ignore"):
        mean = np.where(valid, replicates, 0).sum(axis=0) / count
    return mean, np.where(valid, replicates - mean, 0), np.where(count > 1, count - 1, np.nan)


def bias_and_se(estimate: Floats, replicates: Floats) -> tuple[Floats, Floats]:
    """The bootstrap's estimates of bias and standard error, from replicates in rows."""
    bias, deviations, df = _deviations(replicates - estimate)
    return bias, np.sqrt(np.einsum("bk,bk->k", deviations, deviations) / df)


def covariance(replicates: Floats) -> Floats:
    """A positive semi-definite covariance whose diagonal matches `bias_and_se`."""
    _, deviations, df = _deviations(replicates - np.nan_to_num(replicates[0]))
    scaled = deviations / np.sqrt(df)
    return scaled.T @ scaled


def count_failures(replicates: Floats, remedy: str) -> tuple[Any, tuple[str, ...]]:
    """A result's ``n_failed`` and a note on it, from (B, k) replicates. Raises if too many."""
    failed = np.isnan(replicates)
    if not failed.any():
        return 0, ()
    counts = failed.sum(axis=0)
    worst = int(counts.max())
    message = f"{worst} of {len(replicates)} replicates failed"
    if worst > _TOLERATED * len(replicates):
        raise MethodError(f"{message}, enough to bias the answer: {remedy}")
    return (worst if counts.min() == worst else counts), (f"{message} and were left out.",)
