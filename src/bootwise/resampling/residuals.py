"""The bootstraps that keep the design and draw each row's error from one pool.

A pool holds errors at unit weight; a row's variance is inverse to its weight.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from bootwise.arrays import Floats
from bootwise.checks import check_size
from bootwise.engine.blocks import Block, block_size
from bootwise.engine.counter import below, bits
from bootwise.engine.jit import kernel
from bootwise.engine.run import Run
from bootwise.errors import argument
from bootwise.estimators.hat import EXACT_LEVERAGE
from bootwise.estimators.regression.leave_out import predicted_errors
from bootwise.estimators.regression.location import location
from bootwise.estimators.regression.model import Model
from bootwise.estimators.regression.solvers.least_squares import LeastSquaresFit
from bootwise.resampling.deconvolution import deconvolve
from bootwise.resampling.replicates import evaluate


def raw_pool(model: Model, run: Run) -> Floats:
    return model.fit.residuals * np.sqrt(model.design.weights)


def standardized_pool(model: Model, run: Run) -> Floats:
    """e / √(1 − h), with h the leverage."""
    slack = 1 - model.design.leverage
    free = slack > EXACT_LEVERAGE
    return model.fit.residuals[free] * np.sqrt(model.design.weights[free] / slack[free])


def predicted_pool(model: Model, run: Run) -> Floats:
    """Leave-one-out errors, scaled to the least-squares σ̂ (El Karoui and Purdom 2018)."""
    return _rescaled(*_predicted_and_sigma(model, run))


def deconvolved_pool(model: Model, run: Run) -> Floats:
    """The same without their normal noise, of variance var(errors) − σ̂², if that is positive."""
    errors, sigma = _predicted_and_sigma(model, run)
    if not errors.var(ddof=1) > sigma**2 > 0:
        return errors
    return _rescaled(deconvolve(errors, np.sqrt(errors.var(ddof=1) - sigma**2)), sigma)


def _predicted_and_sigma(model: Model, run: Run) -> tuple[Floats, float]:
    errors = predicted_errors(model.fit, run) * np.sqrt(model.design.weights)
    return errors[~np.isnan(errors)], LeastSquaresFit.of(model.design, model.fit.residuals).sigma


def _rescaled(pool: Floats, sigma: float) -> Floats:
    return pool * sigma / (pool.std() or 1)


def from_pool(model: Model, pool: Floats, total: int, run: Run) -> Floats:
    """The change in the coefficients in each replicate."""
    scales = model.design.weights**-0.5 if model.design.is_weighted else None
    errors = partial(_drawn, pool - location(model.fit.loss, pool), scales)
    return with_new_errors(model, errors, total, run)


def with_new_errors(
    model: Model, errors: Callable[[Block, slice], Floats], total: int, run: Run
) -> Floats:
    """The same for the (replicates, rows) errors that ``errors(block, rows)`` draws."""
    fit, design = model.fit, model.design
    check_size("the replicates", total * design.p, f"lower {argument('n_resamples')}")
    size = block_size(total, seconds_each=fit.seconds(reweighting=False), bytes_each=8 * design.n)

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
