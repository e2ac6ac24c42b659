"""The bootstraps that keep the design and draw each row's error from one pool.

A pool holds errors at unit weight; a row's variance is inverse to its weight.
"""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np

from bootwise.arrays import Floats
from bootwise.engine.blocks import Block, block_size
from bootwise.engine.counter import below, bits
from bootwise.engine.jit import kernel
from bootwise.engine.run import Run
from bootwise.estimators import counted
from bootwise.estimators.counted import Counts
from bootwise.estimators.hat import EXACT_LEVERAGE
from bootwise.estimators.regression.leave_out import predicted_errors
from bootwise.estimators.regression.location import location
from bootwise.estimators.regression.model import Model
from bootwise.estimators.regression.solvers.least_squares import LeastSquaresFit
from bootwise.losses import PiecewiseLinear
from bootwise.resampling.copies import for_each_copy
from bootwise.resampling.deconvolution import deconvolve
from bootwise.resampling.replicates import check_replicates, evaluate

# Errors, and how often each occurs.
Pool: TypeAlias = tuple[Floats, Counts]


def raw_pool(model: Model, run: Run) -> Pool:
    return model.fit.residuals * np.sqrt(model.design.weights), model.design.counts


def standardized_pool(model: Model, run: Run) -> Pool:
    """e / √(1 − h), with h the leverage."""
    (errors, counts), m = raw_pool(model, run), 1 - model.design.leverage
    free = m > EXACT_LEVERAGE
    return errors[free] / np.sqrt(m[free]), counted.take(counts, free)


def predicted_pool(model: Model, run: Run) -> Pool:
    """Leave-one-out errors, scaled to the least-squares σ̂ (El Karoui and Purdom 2018)."""
    return _rescaled(*_predicted_and_sigma(model, run))


def deconvolved_pool(model: Model, run: Run) -> Pool:
    """The same without their normal noise, of variance var(errors) − σ̂², if that is positive."""
    errors, counts, sigma = _predicted_and_sigma(model, run)
    if not (variance := counted.variance(errors, counts, ddof=1)) > sigma**2 > 0:
        return errors, counts
    # A row of many copies pays for each value, and only a quantile needs them finely spaced.
    size = 20_000 if counts is None or isinstance(model.fit.loss, PiecewiseLinear) else 1000
    return _rescaled(deconvolve(errors, np.sqrt(variance - sigma**2), counts, size), None, sigma)


def _predicted_and_sigma(model: Model, run: Run) -> tuple[Floats, Counts, float]:
    design = model.design
    errors = predicted_errors(model.fit, run) * np.sqrt(design.weights)
    known, sigma = ~np.isnan(errors), LeastSquaresFit.of(design, model.fit.residuals).sigma
    return errors[known], counted.take(design.counts, known), sigma


def _rescaled(errors: Floats, counts: Counts, sigma: float) -> Pool:
    return errors * sigma / (np.sqrt(counted.variance(errors, counts)) or 1), counts


def from_pool(model: Model, pool: Pool, total: int, run: Run) -> Floats:
    """The change in the coefficients in each replicate."""
    (errors, counts), design = pool, model.design
    errors, scales = errors - location(model.fit.loss, errors, counts), design.weights**-0.5
    if design.counts is not None:
        frequencies = counted.times(np.ones(len(errors)), counts)
        return for_each_copy(model.fit, errors, frequencies, scales, total, run)
    drawn = partial(_drawn, errors, scales if design.is_weighted else None)
    return with_new_errors(model, drawn, total, run)


def with_new_errors(
    model: Model, errors: Callable[[Block, slice], Floats], total: int, run: Run
) -> Floats:
    """The same for the (replicates, rows) errors that ``errors(block, rows)`` draws."""
    fit, design = model.fit, model.design
    check_replicates(total, design.p)
    size = block_size(
        total, seconds_each=fit.seconds(False), bytes_each=8 * len(design.basis), fewest=fit.batch
    )

    def task(block: Block) -> Floats:
        return fit.with_errors(partial(errors, block))

    return evaluate(task, total, size, run, "resampling", fit.holds_gil)


def _drawn(pool: Floats, scales: Floats | None, block: Block, rows: slice) -> Floats:
    out = np.empty((block.size, rows.stop - rows.start))
    _draw(block.key, block.start, rows.start, pool, out)
    return out if scales is None else out * scales[rows]


@kernel
def _draw(key: np.uint64, first: int, first_row: int, pool: Floats, out: Floats) -> None:
    picks = np.empty(out.shape[1], np.uint32)
    for b in range(len(out)):
        stream = bits(key, first + b)
        for i in range(len(picks)):  # apart from the look-up, so that it vectorises
            picks[i] = below(stream, first_row + i, len(pool))
        for i in range(len(picks)):
            out[b, i] = pool[picks[i]]
