"""Methods that keep the design and draw each row's error from one pool."""

from functools import partial

import numpy as np

from bootwise.arrays import Floats
from bootwise.engine.blocks import Block
from bootwise.engine.counter import below, bits
from bootwise.engine.jit import kernel
from bootwise.engine.run import Run
from bootwise.regression.design import EXACT_LEVERAGE
from bootwise.regression.location import location
from bootwise.regression.methods.deconvolution import deconvolve
from bootwise.regression.methods.leave_out import predicted_errors
from bootwise.regression.methods.replicates import replicate
from bootwise.regression.model import Model
from bootwise.regression.solvers.fit import Fit
from bootwise.regression.solvers.least_squares import LeastSquaresFit
from bootwise.regression.uncertainty import Inference
from bootwise.regression.wording import verdict

_SCALED = "it is a little too wide, and far too wide if there are gross outliers"


def residual(model: Model, run: Run, n_resamples: int) -> Inference:
    pool = model.fit.residuals * np.sqrt(model.design.weights)
    note = verdict(model, 1 - model.kappa, "it is as narrow or narrower")
    return _resample("residual", pool, model, run, n_resamples, note)


def standardized(model: Model, run: Run, n_resamples: int) -> Inference:
    slack = 1 - model.design.leverage
    free = slack > EXACT_LEVERAGE
    pool = model.fit.residuals[free] * np.sqrt(model.design.weights[free] / slack[free])
    note = verdict(model, 1.0, "it is too narrow")
    return _resample("standardized", pool, model, run, n_resamples, note)


def predicted(model: Model, run: Run, n_resamples: int) -> Inference:
    errors, sigma = _predicted_and_sigma(model, run)
    note = verdict(model, 1.0, _SCALED)
    return _resample("predicted", _rescaled(errors, sigma), model, run, n_resamples, note)


def deconvolution(model: Model, run: Run, n_resamples: int) -> Inference:
    errors, sigma = _predicted_and_sigma(model, run)
    note = verdict(model, 1.0, _SCALED)
    if errors.var(ddof=1) > sigma**2 > 0:
        errors = _rescaled(deconvolve(errors, np.sqrt(errors.var(ddof=1) - sigma**2)), sigma)
    else:
        note += " The predicted errors show no normal noise to remove, and are used as they are."
    return _resample("deconvolution", errors, model, run, n_resamples, note)


def _predicted_and_sigma(model: Model, run: Run) -> tuple[Floats, float]:
    errors = predicted_errors(model.fit, run) * np.sqrt(model.design.weights)
    return errors[~np.isnan(errors)], LeastSquaresFit.of(model.design, model.fit.residuals).sigma


def _rescaled(pool: Floats, sigma: float) -> Floats:
    return pool * sigma / (pool.std() or 1)


def _resample(
    method: str, pool: Floats, model: Model, run: Run, n_resamples: int, note: str
) -> Inference:
    """The pool holds errors at unit weight; a row's variance is inverse to its weight."""
    fit, weights = model.fit, model.design.weights
    scales = weights**-0.5 if model.design.is_weighted else None
    task = partial(_refit, fit, pool - location(fit.loss, pool), scales)
    note += " It assumes that all errors have one law, and can fail badly if they do not."
    return replicate(method, task, model, run, n_resamples, fit.seconds(reweighting=False), note)


def _refit(fit: Fit, pool: Floats, scales: Floats | None, block: Block) -> Floats:
    def errors(rows: slice) -> Floats:
        out = np.empty((block.size, rows.stop - rows.start))
        _draw(block.key, block.start, rows.start, pool, out)
        return out if scales is None else out * scales[rows]

    return fit.with_errors(errors)


@kernel
def _draw(key: np.uint64, first: int, first_row: int, pool: Floats, out: Floats) -> None:
    picks = np.empty(out.shape[1], np.uint32)
    for b in range(len(out)):
        stream = bits(key, first + b)
        for i in range(len(picks)):  # apart from the look-up, so that it vectorises
            picks[i] = below(stream, first_row + i, len(pool))
        for i in range(len(picks)):
            out[b, i] = pool[picks[i]]
