"""How far a robust fit really moves when its score is pulled by as much as sampling would pull it.

A sandwich takes the loss to be quadratic over that range, with a curvature that a window and a
model estimate. Real errors have peaks, gaps and densities that differ between rows. Solving
Σ w ψ(e) x = u for a random u needs no density (Parzen, Wei and Ying 1994). Here u takes the 2p
points ±r V^(1/2) vₖ, for orthonormal vₖ and the score's covariance V, so nothing is random.
"""

from dataclasses import dataclass, replace

import numpy as np

from bootwise.arrays import Floats
from bootwise.engine.algebra import gram_of
from bootwise.estimators import counted
from bootwise.estimators.hat import residual_share
from bootwise.estimators.regression.model import Model, fit_loss
from bootwise.estimators.regression.solvers.fit import Fit
from bootwise.estimators.regression.solvers.quantile import QuantileFit
from bootwise.estimators.regression.tuning import TUNING
from bootwise.losses import Absolute, Huber, Smooth

# The n p² at which the refits would take as long as all else.
_MOST_WORK = 5e5


@dataclass(frozen=True, eq=False)
class Pulled:
    """What the refits show, as shifts of the solution.

    Attributes
    ----------
    reliance : their weight, which falls to 0 as p/n makes them rough or n p² makes them slow
    root : their covariance is ``root.T @ root``
    drift : their mean, toward which an interval moves as a percentile interval does
    scale_shifts : moves with an estimated scale, whose squares add to a variance
    """

    reliance: float
    root: Floats
    drift: Floats
    scale_shifts: Floats

    @classmethod
    def of(cls, model: Model) -> "Pulled | None":
        fit, n, p = model.fit, model.design.n, model.design.p
        fade = 1 - (p / n / TUNING.most_ratio + n * p**2 / _MOST_WORK) ** 2
        if model.cluster or fade <= 0 or np.isnan(shifts := _pulled_shifts(fit)).any():
            return None
        kinked = isinstance(fit, QuantileFit)
        inflation = 1 + kinked * TUNING.roughness * p / n**0.5
        moves = shifts[:0] if kinked or model.loss == fit.loss else _scale_shifts(model)
        root = shifts / (TUNING.pull * np.sqrt(2 * inflation))
        reliance = TUNING.reliance * fade
        return cls(reliance, root, reliance * shifts.mean(axis=0), fade * moves)


def _pulled_shifts(fit: Fit) -> Floats:
    """(2p, p) shifts of the solution under the pulls, and then under their opposites.

    A pull is shared out among the rows. No row takes more than its score could balance with room to
    spare, so that a small group is not pulled onto its outlier; the shifts are scaled up to match.
    """
    design, squares, free = fit.design, fit.scores**2, fit.residuals != 0
    left, right = fit.scores.min(), fit.scores.max()
    if isinstance(fit, QuantileFit):
        squares[~free] = -np.prod(fit.loss.slopes)
    else:
        squares /= residual_share(design.leverage)
    basis, squares = design.basis, design.weights * squares
    values, vectors = np.linalg.eigh(gram_of(basis, design.masses * squares))
    sd = np.sqrt(np.maximum(values, 1e-12 * values[-1]))
    # The axes along which rows crowd the fit most and least: no order of the columns changes them.
    sizes = np.abs(fit.residuals)
    nearness = 1 / (1 + sizes / counted.median(sizes[free], counted.take(design.counts, free)))
    axes = TUNING.pull * np.linalg.eigh(gram_of(basis, design.masses * nearness))[1].T @ vectors
    most = TUNING.most_pull * (min(abs(left), abs(right)) or right - left)
    shares = np.clip((axes / sd) @ (basis @ vectors).T * squares, -most, most)
    pulls = (shares * design.masses) @ basis
    forth, back = fit.pulled(np.vstack([pulls, -pulls])).reshape(2, design.p, design.p) / 2
    gain = (axes * sd) @ vectors.T @ np.linalg.pinv(pulls, 1e-5)
    odd, even = gain @ (forth - back), np.diag(gain)[:, None] * (forth + back)
    return np.vstack([even + odd, even - odd])


def _scale_shifts(model: Model) -> Floats:
    """How the fit moves with its estimated scale: a standard error's worth down, and one up.

    The scale is a median of the absolute fit's residuals, which moves with its rank and that fit.
    """
    fit, design, counts = model.fit, model.design, model.design.counts
    assert isinstance(fit.loss, Huber | Smooth)
    pilot = QuantileFit.of(design, fit.residuals, Absolute())
    middle, reach = (1 + model.kappa) / 2, TUNING.pull * (design.n - design.p) ** 0.5 / 2 / design.n
    levels = np.clip([middle, middle - reach, middle + reach], 0, 1)
    own, *medians = counted.quantile(np.abs(pilot.residuals), levels, counts)
    moved = np.abs(pilot.residuals - np.nan_to_num(_pulled_shifts(pilot)) @ design.basis.T)
    medians += [counted.ranked(row, int(middle * design.n), counts) for row in moved]
    ratios = np.array([min(medians), max(medians)]) / own if own else np.ones(2)
    scales = model.scale * ratios * (ratios > 1e-6)
    refits = [fit_loss(design, fit.residuals, replace(fit.loss, scale=s), 0)[0] for s in scales]
    return np.array([refit.solution for refit in refits]) / TUNING.pull
