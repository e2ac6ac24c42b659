"""The weighted least-squares fit that a robust fit behaves like, at any p/n.

Row i's error when it is left out is t = error + blur, where the blur, the other rows' error in
predicting it, is close to normal. Its score is then g(t) = psi(prox(c rho)(t)), where c is how
far a unit score moves its own fitted value (El Karoui 2018). With d = E g'(t), the fit responds
as least squares would with weight d / (1 - c d) and error g(t) / d - blur. The c follow from the
weights in turn, so the two are iterated.

The law taken for the errors sets only how weights and variances differ between rows. Their
levels are matched to the slopes and scores that the data show.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logit, ndtri

from bootwise.arrays import Floats
from bootwise.engine.algebra import reach_under
from bootwise.estimators.regression.location import location
from bootwise.estimators.regression.slopes import Slopes
from bootwise.estimators.regression.solvers.fit import Fit
from bootwise.losses import Loss
from bootwise.variance import scales as scale_model
from bootwise.variance.error_law import ErrorLaw, atoms

# A Fibonacci lattice: the quadrature rule for an error and an independent normal blur.
_LEVELS = (np.arange(144) + 0.5) / 144
_BLURS = ndtri(_LEVELS[np.arange(144) * 89 % 144])
_STEP = 0.15
_GRID = 0.04
_LEAST_SLACK = 1e-4


@dataclass(frozen=True, eq=False)
class Cavity:
    """What each row would meet if it were left out. Arrays have an entry per row.

    Attributes
    ----------
    errors : the predicted errors t
    scales : the root mean square of the row's own error
    blur : the variance of the prediction
    give : the c of the row's proximal map
    score_squares : the expected square of the row's score
    weights, variances : the row's weight and error variance in the equivalent least squares
    capped_mean : what defines ``scales``: the mean capped square of an error over its scale
    """

    errors: Floats
    scales: Floats
    blur: Floats
    give: Floats
    score_squares: Floats
    weights: Floats
    variances: Floats
    capped_mean: float

    @property
    def spread(self) -> Floats:
        """The root mean square of the predicted errors."""
        return np.sqrt(self.scales**2 + self.blur)


def linearise(fit: Fit, slopes: Slopes) -> Cavity:
    """With logistic errors, between the normal law and the heavy-tailed ones."""
    design, base = fit.design, fit.design.weights
    typical = np.median(np.abs(fit.residuals[fit.residuals != 0])) / 0.6
    reference = _centred(fit.loss, logit(_LEVELS) * np.sqrt(3) / np.pi, typical)
    reference /= np.sqrt(np.mean(reference**2))
    target = _capped_mean(reference)

    weights, slack = _matched(fit, slopes, base)
    scales, chosen = np.full(design.n, typical), np.empty((0, design.n))
    for iteration in range(12):
        give = (1 - slack) / slack / weights * base
        errors = fit.residuals + give * fit.scores
        blur = give / base * (give * base @ fit.scores**2) / design.p
        scales = scale_model.fit_scales(errors, blur, chosen, scales, target)
        if iteration == 1:
            chosen, scales = scale_model.select_features(
                errors, blur, scale_model.candidate_features(design), scales, target
            )
        relative, variances, squares = _respond(fit.loss, reference, scales, np.sqrt(blur), give)
        before, (weights, slack) = weights, _matched(fit, slopes, relative * base)
        if iteration > 0 and np.mean(np.log(weights / before) ** 2) < 0.03**2:
            break
    return Cavity(errors, scales, blur, give, squares, weights, variances, target)


def with_error_law(fit: Fit, slopes: Slopes, cavity: Cavity, law: ErrorLaw) -> Cavity:
    """One more step with the fitted law, after which the variances are matched to the scores."""
    base = fit.design.weights
    errors = np.sort(atoms(law.parameters[None], ndtri(_LEVELS))[0])
    reference = _centred(fit.loss, errors, float(np.median(cavity.scales)))
    for _ in range(8):  # the law gives the shape; its own scale is noisier than the model's
        reference *= np.sqrt(cavity.capped_mean / _capped_mean(reference))
    relative, variances, squares = _respond(
        fit.loss, reference, cavity.scales, np.sqrt(cavity.blur), cavity.give
    )
    weights, slack = _matched(fit, slopes, relative * base)
    total = fit.scores**2 @ (base**2 / weights)
    variances *= total / (slack * weights @ variances)
    squares *= total / (squares @ (base**2 / weights))
    return replace(cavity, score_squares=squares, weights=weights, variances=variances)


def _centred(loss: Loss, errors: Floats, scale: float) -> Floats:
    return errors - location(loss, scale * errors) / scale


def _capped_mean(errors: Floats) -> float:
    return float(np.minimum(errors**2, scale_model.CAP).mean())


def _matched(fit: Fit, slopes: Slopes, weights: Floats) -> tuple[Floats, Floats]:
    """``weights`` at the level that the observed slopes show, and 1 - leverage under them."""
    design = fit.design
    relative = weights / design.weights
    leverage = design.leverage
    if np.ptp(relative):
        leverage = weights * reach_under(design.basis, weights)
    slack = np.maximum(1 - leverage, _LEAST_SLACK)
    return weights * slopes.total / (relative @ slack), slack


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
