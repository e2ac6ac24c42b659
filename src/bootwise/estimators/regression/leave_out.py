"""Fits that leave out one copy of a row, or one cluster, at a time."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bootwise.arrays import Floats
from bootwise.data.groups import Groups
from bootwise.engine.blocks import Block, block_size
from bootwise.engine.run import Run
from bootwise.estimators import counted
from bootwise.estimators.hat import EXACT_LEVERAGE, HatBlocks, residual_share, summing_matrix
from bootwise.estimators.regression.solvers.fit import Fit, Omitter
from bootwise.estimators.regression.solvers.omitted import Omitted


def left_out_changes(fit: Fit, cluster: Groups | None, run: Run) -> Floats:
    """The change in the coefficients without each row or cluster; NaN where undetermined."""
    design = fit.design
    if design.effects:
        return _with_effects(fit, cluster)
    codes = np.arange(len(design.basis)) if cluster is None else cluster.codes
    omitted = Omitted.singly(codes) if cluster is None else Omitted.by(cluster)
    omitter = _omitter(fit, omitted.mean_size, cluster is None)
    changes = _in_blocks(lambda sets: omitter(sets) @ design.transform.T, fit, omitted, run)
    # Only a set whose leverages sum to 1 or more can determine a direction by itself.
    copies = None if cluster is None else design.counts
    totals = np.bincount(codes, counted.times(design.leverage, copies))
    if (suspect := (totals > 1 - EXACT_LEVERAGE)[codes]).any():
        roots = np.sqrt(counted.times(design.weights, copies)[suspect, None])
        basis, owners = roots * design.basis[suspect], codes[suspect]
        blocks = HatBlocks.of(basis, np.unique(owners, return_inverse=True)[1])
        for row, null in blocks.own_directions(basis):
            fit.mark_lost(changes[owners[row]], null)
    return changes


def _with_effects(fit: Fit, cluster: Groups | None) -> Floats:
    """The same in closed form, from the predicted errors (I − Hᵍᵍ)⁻¹eᵍ."""
    design = fit.design
    if cluster is None:
        errors = design.weights * fit.residuals / (m := residual_share(design.leverage))
        changes = -(errors[:, None] * design.basis) @ design.transform.T
        lost = [(row, design.weighted_basis[row, :, None]) for row in np.flatnonzero(np.isinf(m))]
    else:
        hat, residuals = design.hat, (np.sqrt(design.masses) * fit.residuals)[:, None]
        blocks = HatBlocks.of(hat.columns(cluster), cluster.codes)
        errors = blocks.apply(lambda h: 1 / residual_share(h), residuals)[:, 0]
        changes = -(summing_matrix(cluster, errors) @ hat.basis) @ design.transform.T
        lost = [(cluster.codes[row], null) for row, null in blocks.own_directions(hat.basis)]
    for unit, null in lost:
        fit.mark_lost(changes[unit], null)
    return changes


def predicted_errors(fit: Fit, run: Run) -> Floats:
    """Each row's error when the others predict it; NaN where they cannot."""
    if fit.design.effects:
        m = residual_share(fit.design.leverage)
        return np.where(np.isinf(m), np.nan, fit.residuals / m)
    omitter = _omitter(fit, 1, True)

    def predict(singles: Omitted) -> Floats:
        moves = np.einsum("ij,ij->i", fit.design.basis[singles.rows], omitter(singles))
        return fit.residuals[singles.rows] - moves

    errors = _in_blocks(predict, fit, Omitted.singly(np.arange(len(fit.residuals))), run)
    return np.where(fit.design.leverage > 1 - EXACT_LEVERAGE, np.nan, errors)


def with_single_shifts(fit: Fit, run: Run) -> Fit:
    """The same fit, for several methods that would each leave out every row."""
    singles = Omitted.singly(np.arange(len(fit.residuals)))
    return replace(fit, single_shifts=_in_blocks(fit.omitter(1), fit, singles, run))


def _omitter(fit: Fit, size: float, singly: bool) -> Omitter:
    known = fit.single_shifts if singly else None
    return fit.omitter(size) if known is None else lambda singles: known[singles.rows]


def _in_blocks(refit: Callable[[Omitted], Floats], fit: Fit, omitted: Omitted, run: Run) -> Floats:
    # A fit's memory is a small multiple of its time, so a block's time bounds both.
    seconds = fit.seconds_left_out(omitted.mean_size) + 4e-11 * fit.design.p**2
    size = block_size(len(omitted), seconds_each=seconds, fewest=fit.batch)

    def task(block: Block) -> Floats:
        return refit(omitted.part(block.start, block.stop))

    return run.stack(task, len(omitted), size, stream="leaving out", holds_gil=fit.holds_gil)
