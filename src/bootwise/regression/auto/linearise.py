"""The weighted least-squares fit that a robust fit behaves like, at any p/n.

Row i's error when it is left out is t = error + blur, where the blur, the other rows' error in
predicting it, is close to normal. Its score is then g(t) = psi(prox(c rho)(t)), where c is how
far a unit score moves its own fitted value (El Karoui 2018). With d = E g'(t), the fit responds
as least squares would with weight d / (1 - c d) and error g(t) / d - blur. The c follow from the
weights in turn, so the two are iterated.

A reference law for the errors sets only how weights and variances differ between rows. Their
levels are matched to the slopes and scores that the data show.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import logit, ndtri

from bootwise.arrays import Floats
from bootwise.losses import Loss
from bootwise.regression.auto import scales as scale_model
from bootwise.regression.auto.slopes import Slopes
from bootwise.regression.design import orthonormalise, squared_lengths
from bootwise.regression.location import location
from bootwise.regression.solvers.fit import Fit

# A Fibonacci lattice: the quadrature rule for an error and an independent normal blur.
_LEVELS = (np.arange(144) + 0.5) / 144
_BLURS = ndtri(_LEVELS[np.arange(144) * 89 % 144])
_STEP = 0.15
_GRID = 0.04
_LEAST_SLACK = 1e-4


@dataclass(frozen=True, eq=False)
class Cavity:
    """What each row would meet if it were left out. All are arrays with one entry per row.

    Attributes
    ----------
    errors : the predicted errors t
    scales : the root mean square of the row's own error
    blur : the variance of the prediction
    give : the c of the row's proximal map
    score_squares : the expected square of the row's score
    weights, variances : the row's weight and error variance in the equivalent least squares
    """

    errors: Floats
    scales: Floats
    blur: Floats
    give: Floats
    score_squares: Floats
    weights: Floats
    variances: Floats

    @property
    def spread(self) -> Floats:
        """The root mean square of the predicted errors."""
        return np.sqrt(self.scales**2 + self.blur)


def linearise(fit: Fit, slopes: Slopes) -> Cavity:
    design, base = fit.design, fit.design.weights
    reference = logit(_LEVELS) * np.sqrt(3) / np.pi
    typical = np.median(np.abs(fit.residuals[fit.residuals != 0])) / 0.6
    reference -= location(fit.loss, typical * reference) / typical
    reference /= np.sqrt(np.mean(reference**2))
    target = float(np.minimum(reference**2, scale_model.CAP).mean())

    weights, slack = base, 1 - design.leverage
    scales, chosen = np.full(design.n, typical), np.empty((0, design.n))
    for iteration in range(12):
        slack = np.maximum(slack, _LEAST_SLACK)
        weights = weights * slopes.total / (weights / base @ slack)
        give = (1 - slack) / slack / weights * base
        errors = fit.residuals + give * fit.scores
        blur = give / base * (give * base @ fit.scores**2) / design.p
        scales = scale_model.fit_scales(errors, blur, chosen, scales, target)
        if iteration == 1:
            features = scale_model.candidate_features(design)
            chosen, scales = scale_model.select_features(errors, blur, features, scales, target)
        relative, variances, squares = _respond(fit.loss, reference, scales, np.sqrt(blur), give)
        proposed = relative * base * slopes.total / (relative @ slack)
        if iteration > 0 and np.mean(np.log(proposed / weights) ** 2) < 0.03**2:
            break
        weights = proposed
        slack = 1 - squared_lengths(orthonormalise(design.basis, weights)[0])
    total = fit.scores**2 @ (base**2 / weights)
    variances *= total / (slack * weights @ variances)
    squares *= total / (squares @ (base**2 / weights))
    return Cavity(errors, scales, blur, give, squares, weights, variances)


def _respond(
    loss: Loss, reference: Floats, scales: Floats, blur_sd: Floats, give: Floats
) -> tuple[Floats, Floats, Floats]:
    """Each row's weight, error variance and squared score. Like rows share one evaluation."""
    units = np.array([[np.median(scales)], [np.median(scales)], [give.mean()]])
    # On this scale, steps are relative for large values and absolute for negligible ones.
    floors = units * np.array([[1e-6], [0.3], [0.3]])
    steps = np.rint(np.arcsinh(np.array([scales, blur_sd, give]) / floors) / _GRID).astype(np.int64)
    keys, where = np.unique(np.ravel_multi_index(tuple(steps), (4096,) * 3), return_inverse=True)
    table = np.sinh(_GRID * np.array(np.unravel_index(keys, (4096,) * 3))) * floors
    parts = np.array_split(table, 1 + len(keys) // 2000, axis=1)
    found = np.hstack([_expectations(loss, reference, *part) for part in parts])
    weights, variances, squares = found[:, where]
    usual = np.median(weights * scales) / np.minimum(scales, units[0, 0])
    return np.clip(weights, 1e-6 * usual, 20 * usual), variances, squares


def _expectations(
    loss: Loss, reference: Floats, scales: Floats, blur_sd: Floats, give: Floats
) -> Floats:
    blurs, c = np.outer(blur_sd, _BLURS), give[:, None]
    errors = np.outer(scales, reference) + blurs
    step = _STEP * np.hypot(scales, blur_sd)[:, None]
    above, below = loss.prox_score(errors + step, c), loss.prox_score(errors - step, c)
    slope = np.mean((above - below) / (2 * step), axis=1)
    scores = loss.prox_score(errors, c)
    variance = np.var(scores / slope[:, None] - blurs, axis=1)
    return np.array([slope / np.maximum(1 - give * slope, 1e-9), variance, scores.var(axis=1)])
