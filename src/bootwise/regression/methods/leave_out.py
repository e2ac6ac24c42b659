"""Fits that leave out one row, or one cluster, at a time."""

from collections.abc import Callable
from functools import partial

import numpy as np

from bootwise.arrays import Floats, Ints
from bootwise.data.rows import Groups
from bootwise.engine.blocks import Block, block_size
from bootwise.engine.run import Run
from bootwise.regression.clusters import hat_blocks, summing_matrix
from bootwise.regression.design import EXACT_LEVERAGE
from bootwise.regression.solvers.fit import Fit
from bootwise.regression.solvers.least_squares import LeastSquaresFit

_STREAM = "leaving out"


def left_out_changes(fit: Fit, cluster: Groups | None, run: Run) -> Floats:
    """The change in the coefficients without each row or cluster; NaN where undetermined."""
    if cluster is None:
        return _by_row(fit, fit.left_out, run)
    changes, remaining = np.empty((cluster.count, fit.design.p)), np.arange(cluster.count)
    if isinstance(fit, LeastSquaresFit):
        remaining = _in_closed_form(fit, cluster, changes)
    if remaining.size:
        size = block_size(len(remaining), seconds_each=fit.seconds(), bytes_each=8 * fit.design.n)
        task = partial(_without_clusters, fit, cluster.codes, remaining)
        changes[remaining] = run.stack(
            task, len(remaining), size, stream=_STREAM, holds_gil=fit.holds_gil
        )
    return changes


def _in_closed_form(fit: LeastSquaresFit, cluster: Groups, changes: Floats) -> Ints:
    """Fill in ``changes``, and return the clusters without which the fit is singular."""
    design, singular = fit.design, []
    basis, errors = design.weighted_basis, np.sqrt(design.weights) * fit.residuals
    for rows, vectors, leverage in hat_blocks(basis, cluster):
        gain = leverage / np.maximum(1 - leverage, EXACT_LEVERAGE)
        errors[rows] += (vectors @ (gain[..., None] * (vectors.mT @ errors[rows, None])))[..., 0]
        singular.append(cluster.codes[rows[leverage.max(axis=1) > 1 - EXACT_LEVERAGE, 0]])
    changes[:] = -(summing_matrix(cluster) @ (basis * errors[:, None])) @ design.transform.T
    return np.concatenate(singular)


def predicted_errors(fit: Fit, run: Run) -> Floats:
    """Each row's error when the others predict it; NaN where they cannot."""
    errors = _by_row(fit, fit.predicted_errors, run)
    return np.where(fit.design.leverage > 1 - EXACT_LEVERAGE, np.nan, errors)


def _by_row(fit: Fit, refit: Callable[[slice], Floats], run: Run) -> Floats:
    n, p = fit.design.n, fit.design.p
    size = block_size(n, seconds_each=fit.seconds_left_out(), bytes_each=500 * p)
    return run.stack(partial(_on_rows, refit), n, size, stream=_STREAM, holds_gil=fit.holds_gil)


def _on_rows(refit: Callable[[slice], Floats], block: Block) -> Floats:
    return refit(slice(block.start, block.stop))


def _without_clusters(fit: Fit, codes: Ints, chosen: Ints, block: Block) -> Floats:
    return fit.reweighted((codes != chosen[block.start : block.stop, None]) * 1.0)
