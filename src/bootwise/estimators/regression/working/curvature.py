"""How fast the scores of a fit respond to the response: the curvature that the data show."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from bootwise.arrays import Floats
from bootwise.estimators import counted
from bootwise.estimators.hat import leverage_under
from bootwise.estimators.regression.solvers.fit import Fit, not_converged
from bootwise.estimators.regression.solvers.huber import clipped_shifts
from bootwise.estimators.regression.tuning import TUNING
from bootwise.losses import Huber, Loss, PiecewiseLinear, Smooth


@dataclass(frozen=True, eq=False)
class Curvature:
    """
    Attributes
    ----------
    each : ψ′ at each residual, with any kink smoothed
    total : Σ ψ′ (1 − h), the scores' response to their own rows with the fit free to follow
    share : about the share of the n − p residuals on which ``total`` rests
    df : the degrees of freedom of 1 / ``total``², taking that share as a binomial one
    """

    each: Floats
    total: float
    share: float = 1.0
    df: float = np.inf

    @classmethod
    def of(cls, fit: Fit) -> "Curvature":
        design, each = fit.design, second_derivatives(fit)
        floor = 1e-10 * each.max()  # rows with any curvature need not span the design
        leverage = leverage_under(design.basis, design.weights * (each + floor), design.counts)
        m, free = counted.times(1 - leverage, design.counts), design.n - design.p
        total = max(float(each @ m), each.max() / 2)
        share = total**2 / max(each**2 @ m, total * each.max() / 1e6) / free
        share = float(np.clip(share, 1 / design.n, 1))
        return cls(each, total, share, free * share / (2 * (1 - share) + 1e-9))


def window_count(fit: Fit) -> int:
    """How many residuals beyond the p zeros a kink is smoothed over.

    The order n**(2/3) and the dependence on the quantile are Hall and Sheather's (1988). Fitting
    many coefficients smooths the errors' law, so then a wider window costs less bias.
    """
    n, p = fit.design.n, fit.design.p
    z = ndtri(_level(fit.loss))
    relative = (np.exp(-z * z) / (2 * z * z + 1)) ** (1 / 3)
    share = relative * (TUNING.window * (n - p) ** (-1 / 3) + TUNING.window_per_coefficient * p / n)
    return min(max(round(share * (n - p)), 2), n - p)


def _level(loss: Loss) -> float:
    return loss.level if isinstance(loss, PiecewiseLinear) else 0.5


def second_derivatives(fit: Fit) -> Floats:
    """ψ′ at each residual; at a kink, from a refit with ψ clipped to hold enough residuals.

    Refitting, and not merely counting the residuals in the window, makes this right at any p/n:
    rows within it, less p, is exact for the smoothed loss (Bellec and Koriyama 2025).
    """
    design, loss = fit.design, fit.loss
    if isinstance(loss, Smooth):
        return loss.psi_prime(fit.residuals)
    sizes = np.abs(fit.residuals)
    rank = min(max(design.p + window_count(fit) - 1, design.count(sizes == 0)), design.n - 1)
    edge = counted.ranked(sizes, [rank, min(rank + 1, design.n - 1)], design.counts).mean()
    edge *= 1 + 1e-7
    if isinstance(loss, Huber):
        if edge <= loss.threshold:
            return loss.psi_prime(sizes)
        low, high = -loss.threshold, loss.threshold
        before = max(design.count(sizes <= loss.threshold), design.p)
    else:
        assert isinstance(loss, PiecewiseLinear)
        (low, high), before = loss.slopes, design.p
    stretch = 2 * edge / (high - low)
    low, high = stretch * low, stretch * high
    shift = clipped_shifts(design.basis, design.masses, fit.residuals, low, high)[0]
    if np.isnan(shift).any():
        raise not_converged(loss)
    residuals = fit.residuals - design.basis @ shift
    # A flat stretch of the objective can leave a row on the window's edge, by rounding alone.
    inside = (residuals > low * (1 - 1e-6)) & (residuals < high * (1 - 1e-6))
    narrow, wide = (
        _normal_density(count / (design.n + 2), design.p / (design.n + 2), _level(loss))
        for count in (before, max(design.count(inside), before))
    )
    # The window ends between two residuals; one more in the count makes the variance unbiased.
    return inside / stretch * narrow / wide * (1 + 1 / (rank + 1 - design.p))


def _normal_density(mass: float, kappa: float, level: float) -> float:
    """With standard normal errors, the mean density of the leave-one-out errors over the window.

    The window holds ``mass`` of them, and lies where the clipped score has mean zero. The ratio at
    two masses undoes the bias of smoothing, which would pass 10% at p/n = 1/2.
    """
    below = (1 - mass) * np.linspace(1e-4, 1 - 1e-4, 2001)
    above = 1 - mass - below
    low, high = ndtri(below), -ndtri(above)
    at_low, at_high = np.exp(-np.square([low, high]) / 2) / np.sqrt(2 * np.pi)
    mean = below * low + above * high + at_low - at_high
    square = below * low**2 + above * high**2 + mass + low * at_low - high * at_high
    best = np.argmin(np.abs((high - mean) / (high - low) - level))
    prediction_share = kappa / mass**2 * (square - mean**2)[best]
    return float(mass / (high - low)[best] * np.sqrt(1 - prediction_share))
