"""The bias that a robust fit takes on as p/n grows.

The fit sees each error blurred by the other rows' noise. With skewed errors or an asymmetric
loss, the blurred errors have another location than the errors have, and the intercept follows it.
"""

import numpy as np
from scipy.special import ndtri

from bootwise.arrays import Floats
from bootwise.losses import Huber, Loss, Smooth
from bootwise.regression.auto.error_law import MASSES, NUDGES, SMOOTHING, atoms, fit_error_law
from bootwise.regression.auto.linearise import Cavity
from bootwise.regression.auto.sandwich import Bias
from bootwise.regression.model import Model
from bootwise.regression.solvers.huber_mad import NORMAL_MAD

# Rows are pooled by how blurred they are, between these quantiles.
_POOLS = np.array([0.0, 0.3, 0.6, 0.85, 1.0])
_DX = 0.02
_GRID = _DX * (np.arange(-1000, 1000) + 0.5)
# The errors need not belong to the fitted family: the bias is trusted to this share of itself.
_MODEL_ERROR = 0.3


def estimate_bias(
    model: Model, cavity: Cavity, basis: Floats, weights: Floats, counting_df: float
) -> Bias:
    """In the coordinates of ``basis``, the orthonormal design under the linearised ``weights``.

    ``counting_df`` is the degrees of freedom in the fit's curvature, and so in the blur.
    """
    fit, n, spread = model.fit, model.design.n, cavity.spread
    blurred = cavity.blur / spread**2
    pools = np.split(np.argsort(blurred), np.unique(np.rint(_POOLS * n).astype(int))[1:-1])
    knots = np.array([blurred[rows].mean() for rows in pools])
    masses = np.array([len(rows) / n for rows in pools])
    given = cavity.give * fit.scores / spread
    law = fit_error_law(cavity.errors / spread, given, knots, masses, counting_df**-0.5)

    # The law, then the law with each parameter nudged: the bias and its gradient.
    laws = law.parameters + 1e-3 * NUDGES
    factors = np.exp(laws[:, 4])
    ratios = _scale_ratios(model, laws, float(np.median(cavity.scales)), masses @ knots)
    shifts = np.zeros((len(laws), len(pools) + 1))
    for j, (rows, knot) in enumerate(zip(pools, knots, strict=True), start=1):
        unit, give, share = np.median(spread[rows]), np.median(cavity.give[rows]), np.sqrt(1 - knot)
        support = share * atoms(laws)
        for same in (slice(-1), slice(-1, None)):  # only the last nudge changes the blur
            factor = factors[same][0]
            shifts[same, j] = _locations(
                fit.loss, support[same], unit, factor * give, factor**2 * knot
            )
        shifts[:, j] -= ratios * _locations(fit.loss, support / ratios[:, None], unit, 0.0, 0.0)
        shifts[:, j] /= share
    by_row = np.array([np.interp(blurred, [0, *knots], row) for row in shifts]) * cavity.scales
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


def _scale_ratios(model: Model, laws: Floats, unit: float, blurred: float) -> Floats:
    """The scale that the loss would have with unlimited rows, over the one that it has.

    Under skewed errors the true intercept depends on that scale. Without blur the fit's own scale
    is the better estimate of it, and the law only shows how its error carries over.
    """
    if not isinstance(model.fit.loss, Huber | Smooth) or model.loss == model.fit.loss:
        return np.ones(len(laws))
    errors = atoms(laws, ndtri((np.arange(400) + 0.5) / 400))
    mad = np.median(np.abs(errors - np.median(errors, axis=1, keepdims=True)), axis=1)
    return (unit * mad[0] / NORMAL_MAD / model.scale) ** min(blurred / 0.2, 1) * mad / mad[0]


def _locations(loss: Loss, support: Floats, unit: float, give: float, blur: float) -> Floats:
    """For each row of ``support``, where the mean score of the blurred law is zero."""
    sd = np.sqrt(blur + SMOOTHING**2)
    reach = int(5 * sd / _DX)
    window = np.exp(-((_DX * np.arange(-reach, reach + 1) / sd) ** 2) / 2)
    scores = np.convolve(loss.prox_score(unit * _GRID, give), window, mode="valid")
    grid = _GRID[reach:-reach]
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
