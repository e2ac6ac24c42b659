"""The bias that a robust fit takes on as p/n grows.

The fit sees each error blurred by the other rows' noise. With skewed errors or an asymmetric
loss, the blurred errors have another location than the errors have, and the intercept follows it.
"""

from functools import partial

import numpy as np
from scipy.special import ndtri

from bootwise.arrays import Floats
from bootwise.estimators.regression.model import Model
from bootwise.estimators.regression.solvers.huber_mad import NORMAL_MAD
from bootwise.losses import Huber, Loss, Smooth
from bootwise.variance.error_law import MASSES, NUDGES, SMOOTHING, ErrorLaw, atoms
from bootwise.variance.linearise import Cavity
from bootwise.variance.sandwich import Bias

_DX = 0.02
_GRID = _DX * (np.arange(-1000, 1000) + 0.5)
# The errors need not belong to the fitted family: the bias is trusted to this share of itself.
_MODEL_ERROR = 0.3


def estimate_bias(
    model: Model, cavity: Cavity, law: ErrorLaw, basis: Floats, weights: Floats
) -> Bias:
    """In the coordinates of ``basis``, the orthonormal design under the linearised ``weights``."""
    fit, spread = model.fit, cavity.spread
    blurred = cavity.blur / spread**2

    # The law, then the law with each parameter nudged: the bias and its gradient.
    laws = law.parameters + 1e-3 * NUDGES
    factors = np.exp(laws[:, 4])
    ratios = _scale_ratios(model, laws, law.gross, float(np.median(cavity.scales)), blurred.mean())
    shifts = np.zeros((len(laws), len(law.pools) + 1))
    for j, (rows, blur) in enumerate(zip(law.pools, law.blurs, strict=True), start=1):
        give, share = np.median(cavity.give[rows]), np.sqrt(1 - blur)
        locations = partial(_locations, fit.loss, np.median(spread[rows]), law.gross)
        support = share * atoms(laws)
        for same in (slice(-1), slice(-1, None)):  # only the last nudge changes the blur
            factor = factors[same][0]
            shifts[same, j] = locations(support[same], factor * give, factor**2 * blur)
        shifts[:, j] -= ratios * locations(support / ratios[:, None], 0.0, 0.0)
        shifts[:, j] /= share
    by_row = np.array([np.interp(blurred, [0, *law.blurs], row) for row in shifts]) * cavity.scales
    shift, *nudged = (by_row * np.sqrt(weights)) @ basis
    gradient = (np.array(nudged) - shift) / 1e-3

    # The same rows give the estimate and its correction, so the two are correlated.
    pseudo_errors = fit.scores * (fit.design.weights / cavity.weights + cavity.give)
    deviations = np.sqrt(cavity.variances)
    per_row = (pseudo_errors / deviations * (1 - blurred)) @ law.influence / (1 - blurred).sum()
    cross = np.outer((deviations * cavity.weights / np.sqrt(weights)) @ basis, per_row @ gradient)
    noise = gradient.T @ law.cov @ gradient
    real = max(1 - np.trace(noise) / (shift @ shift), 0) if shift.any() else 0
    return Bias(shift, noise - cross - cross.T + real * _MODEL_ERROR**2 * np.outer(shift, shift))


def _scale_ratios(model: Model, laws: Floats, gross: Floats, unit: float, blurred: float) -> Floats:
    """The scale that the loss would have with unlimited rows, over the one that it has.

    Under skewed errors the true intercept depends on that scale. Without blur the fit's own scale
    is the better estimate of it, and the law only shows how its error carries over.
    """
    if not isinstance(model.fit.loss, Huber | Smooth) or model.loss == model.fit.loss:
        return np.ones(len(laws))
    levels = ((np.arange(400) + 0.5) / 400 - gross[0]) / (1 - gross.sum())
    errors = atoms(laws, ndtri(np.clip(levels, 1e-3, 1 - 1e-3)))
    mad = np.median(np.abs(errors - np.median(errors, axis=1, keepdims=True)), axis=1)
    return (unit * mad[0] / NORMAL_MAD / model.scale) ** min(blurred / 0.2, 1) * mad / mad[0]


def _locations(
    loss: Loss, unit: float, gross: Floats, support: Floats, give: float, blur: float
) -> Floats:
    """For each row of ``support``, where the mean score of the blurred law is zero."""
    sd = np.sqrt(blur + SMOOTHING**2)
    reach = int(5 * sd / _DX)
    window = np.exp(-((_DX * np.arange(-reach, reach + 1) / sd) ** 2) / 2)
    scores = np.convolve(loss.prox_score(unit * _GRID, give), window, mode="valid")
    grid = _GRID[reach:-reach]
    scores += gross @ scores[[0, -1]] / (1 - gross.sum())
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
