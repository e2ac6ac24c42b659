"""Moments of replicates that may hold NaN for failures."""

from collections.abc import Sequence

import numpy as np

from bootwise.arrays import Bools, Floats, Ints
from bootwise.display import listed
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


def mean_and_root(replicates: Floats) -> tuple[Floats, Floats]:
    """The mean, and a root of the covariance whose column lengths match `bias_and_se`."""
    mean, deviations, df = _deviations(replicates)
    return mean, deviations / np.sqrt(df)


def count_failed(replicates: Floats) -> Ints:
    failed = np.isnan(replicates)
    return failed.sum(axis=0) if failed.any() else np.zeros(failed.shape[1], np.int64)


def check_failures(
    replicates: Floats,
    names: Sequence[str],
    remedy: str,
    by_name: bool = False,
    exact: Bools | bool = False,
) -> tuple[str, ...]:
    """The one rule for failed replicates: a note on them or, past a tenth, an error.

    A textbook method that was asked for ``by_name`` gives its answer unless every component is
    past that, so that one rare level does not cost a regression all its other coefficients. A
    component with an ``exact`` interval needs no replicates for it, and only gets the note.
    """
    counts = count_failed(replicates)
    if not counts.any():
        return ()
    message = f"{counts.max()} of {len(replicates)} replicates failed"
    if (counts.min() if by_name else np.where(exact, 0, counts).max()) > _TOLERATED * len(
        replicates
    ):
        raise MethodError(f"{message}, enough to bias the answer", remedy)
    if np.ptp(counts):
        return (f"Up to {message} and were left out, for {listed(names, counts > 0)}.",)
    return (f"{message} and were left out.",)
