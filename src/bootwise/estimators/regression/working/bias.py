"""The bias that a robust fit takes on as p/n grows.

A row's score is that of its leave-one-out error ε + z, in which z is normal (El Karoui 2018). The
fit centres on the b that solves E ψ(prox(cρ)(ε + z − b)) = 0, and the truth on the one that solves
E ψ(ε − b) = 0. With skewed errors or an asymmetric loss they differ, and the intercept follows.
"""

from functools import partial

import numpy as np
from scipy.special import ndtri

from bootwise.arrays import Floats
from bootwise.estimators import counted
from bootwise.estimators.linearisation import Bias
from bootwise.estimators.regression.model import Model
from bootwise.estimators.regression.solvers.huber_mad import NORMAL_MAD
from bootwise.estimators.regression.tuning import TUNING
from bootwise.estimators.regression.working.error_law import (
    MASSES,
    NUDGES,
    SMOOTHING,
    ErrorLaw,
    atoms,
)
from bootwise.estimators.regression.working.leave_one_out import LeaveOneOut
from bootwise.losses import Huber, Loss, Smooth

_DX = 0.02
_GRID = _DX * (np.arange(-1000, 1000) + 0.5)


def estimate_bias(
    model: Model, loo: LeaveOneOut, law: ErrorLaw, basis: Floats, weights: Floats
) -> Bias:
    """In the coordinates of ``basis``, the orthonormal design under the linearised ``weights``."""
    fit, rms, counts = model.fit, loo.rms, model.design.counts
    shares = loo.prediction_variances / rms**2

    # The law, then the law with each parameter nudged: the bias and its gradient.
    laws = law.parameters + 1e-3 * NUDGES
    factors, typical = np.exp(laws[:, 4]), counted.median(loo.scales, counts)
    share, prox = law.prediction_share, counted.median(loo.prox, counts)
    ratios, size = _scale_ratios(model, laws, law.gross, typical, share), np.sqrt(1 - share)
    locations = partial(_locations, fit.loss, counted.median(rms, counts), law.gross)
    support, shifts = size * atoms(laws), np.empty(len(laws))
    for same in (slice(-1), slice(-1, None)):  # only the last nudge changes z
        factor = factors[same][0]
        shifts[same] = locations(support[same], factor * prox, factor**2 * share)
    shifts -= ratios * locations(support / ratios[:, None], 0.0, 0.0)
    by_row = np.outer(shifts / size, loo.scales)
    shift, *nudged = (by_row * counted.times(np.sqrt(weights), counts)) @ basis
    gradient = (np.array(nudged) - shift) / 1e-3

    # The same rows give the estimate and its correction, so the two are correlated.
    pseudo_errors = fit.scores * (fit.design.weights / loo.weights + loo.prox)
    deviations, informative = np.sqrt(loo.variances), counted.times(1 - shares, counts)
    per_row = (pseudo_errors / deviations * informative) @ law.influence / informative.sum()
    loadings = counted.times(deviations * loo.weights / np.sqrt(weights), counts) @ basis
    cross = np.outer(loadings, per_row @ gradient)
    noise = gradient.T @ law.cov @ gradient
    real = max(1 - np.trace(noise) / (shift @ shift), 0) if shift.any() else 0
    return Bias(
        shift, noise - cross - cross.T + real * TUNING.model_error**2 * np.outer(shift, shift)
    )


def _scale_ratios(model: Model, laws: Floats, gross: Floats, unit: float, share: float) -> Floats:
    """The scale that the loss would have with unlimited rows, over the one that it has.

    Under skewed errors the true intercept depends on that scale. Where the ``share`` of z is small,
    the fit's own scale estimates it better, and the law only shows how its error carries over.
    """
    if not isinstance(model.fit.loss, Huber | Smooth) or model.loss == model.fit.loss:
        return np.ones(len(laws))
    levels = ((np.arange(400) + 0.5) / 400 - gross[0]) / (1 - gross.sum())
    errors = atoms(laws, ndtri(np.clip(levels, 1e-3, 1 - 1e-3)))
    mad = np.median(np.abs(errors - np.median(errors, axis=1, keepdims=True)), axis=1)
    return (
        (unit * mad[0] / NORMAL_MAD / model.scale) ** min(share / TUNING.scale_share, 1)
        * mad
        / mad[0]
    )


def _locations(
    loss: Loss, unit: float, gross: Floats, support: Floats, prox: float, variance: float
) -> Floats:
    """For each row of ``support``, the root b, when z has this ``variance``."""
    sd = np.sqrt(variance + SMOOTHING**2)
    half = int(5 * sd / _DX)
    window = np.exp(-((_DX * np.arange(-half, half + 1) / sd) ** 2) / 2)
    scores = np.convolve(loss.prox_score(unit * _GRID, prox), window, mode="valid")
    grid = _GRID[half:-half]
    scores += gross @ scores[[0, -1]] / (1 - gross.sum())
    # All the roots at once, which SciPy's solvers find more slowly.
    # The mean score falls as the location rises; each round narrows the bracket sixteenfold.
    low, width = np.full(len(support), -8.0), 16.0
    for _ in range(3):
        width /= 16
        trials = low[:, None] + width * np.arange(17)
        means = np.interp(support[:, None] - trials[..., None], grid, scores) @ MASSES
        last = np.clip((means > 0).sum(axis=1) - 1, 0, 15)
        low = low + width * last
    above, below = (means[np.arange(len(low)), last + k] for k in (0, 1))
    return low + width * np.clip(above / np.maximum(above - below, 1e-300), 0, 1)
