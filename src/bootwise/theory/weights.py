"""How far reweighting misjudges the variance of least squares when kappa = p/n is not small.

The limits are those of El Karoui and Purdom (JMLR 2018), for a Gaussian design of any covariance.
With c the root of E[1/(1+cw)] = 1 - kappa and V the variance of 1/(1+cw), their ratio of the
bootstrap variance to the true one simplifies to V / (kappa * (kappa * (1 - kappa) - V)).
"""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bootwise.arrays import Floats
from bootwise.errors import MethodError
from bootwise.roots import bisect
from bootwise.theory.domain import check_kappa, shaped, within
from bootwise.theory.laws import EXPONENTIAL, POISSON, as_law

# As alpha nears 1 the rows of positive count get leverage 1, and V rises only to
# (e - 1) * (1 - kappa)**2. That gives a ratio of 1 where kappa**2 = 1 - 1/e.
MAX_ALPHA_KAPPA = math.sqrt(1 - math.exp(-1))
_TINY_KAPPA = 1e-9
_MOST_STEPS = 200


def _ratio(kappa: Floats, values: Floats, probabilities: Floats) -> Floats:
    """The variance ratio, for weights with their values along the last axis."""
    kappa = np.maximum(kappa, _TINY_KAPPA)
    # The leverage cw/(1+cw) is concave in c, so Newton's steps rise to the root from the left.
    c = kappa / (1 - kappa) / (values @ probabilities)
    for _ in range(_MOST_STEPS):
        complement = 1 / (1 + c[..., None] * values)  # of the leverage
        excess = kappa - c * ((values * complement) @ probabilities)
        if (excess <= 1e-14 * kappa).all():
            leverage = c[..., None] * values * complement
            variance = (leverage - kappa[..., None]) ** 2 @ probabilities
            return variance / (kappa * ((leverage * complement) @ probabilities))
        c = c + excess / ((values * complement**2) @ probabilities)
    raise MethodError(f"the equation for the leverages did not converge in {_MOST_STEPS} steps")


def variance_ratio(weights: Any, kappa: ArrayLike) -> Any:
    """The bootstrap variance of a least-squares coefficient over its true variance.

    ``weights`` is the law of the independent row weights: a SciPy distribution, a sample, or a
    dict from values to probabilities. Its scale does not matter.

    >>> round(variance_ratio({0: 0.5, 2: 0.5}, 0.25), 4)
    2.0
    """
    law = as_law(weights, "weights")
    within("weights", law.values, 0, np.inf, closed=True)
    kept = float(law.probabilities[law.values > 0].sum())
    why = f"only {kept:.0%} of the rows get a positive weight, so the fit is singular beyond that"
    ratio = within("kappa", check_kappa(kappa), 0, kept, why, closed=True)
    return shaped(_ratio(ratio, law.values, law.probabilities))


def pairs_inflation(kappa: ArrayLike) -> Any:
    """The `variance_ratio` of the pairs bootstrap (Poisson weights), for kappa < 1 - 1/e.

    >>> round(pairs_inflation(0.5), 4)
    2.9083
    """
    return variance_ratio(POISSON, kappa)


def bayesian_inflation(kappa: ArrayLike) -> Any:
    """The `variance_ratio` of the Bayesian bootstrap (exponential weights). It is under 1.

    >>> round(bayesian_inflation(0.5), 4)
    0.5645
    """
    return variance_ratio(EXPONENTIAL, kappa)


def jackknife_inflation(kappa: ArrayLike) -> Any:
    """The jackknife's variance of a least-squares coefficient over the true one: 1/(1 - kappa).

    >>> jackknife_inflation(0.5)
    2.0
    """
    return shaped(1 / (1 - check_kappa(kappa)))


def calibrated_alpha(kappa: ArrayLike) -> Any:
    """The alpha at which weights 1 - alpha + alpha * Poisson(1) have a `variance_ratio` of 1.

    It exists for kappa < ``MAX_ALPHA_KAPPA``; beyond, use `calibrated_two_point`.

    >>> round(calibrated_alpha(0.5), 4)
    0.92
    """
    why = "no alpha makes the variance right beyond that; use calibrated_two_point"
    ratio = within("kappa", check_kappa(kappa), 0, MAX_ALPHA_KAPPA, why, closed=True)

    def excess(alpha: Floats) -> Floats:
        values = 1 + alpha[..., None] * (POISSON.values - 1)
        return _ratio(ratio, values, POISSON.probabilities) - 1

    return shaped(bisect(excess, np.full(ratio.shape, 0.9), 1))


def calibrated_two_point(kappa: ArrayLike) -> tuple[Any, Any, Any]:
    """``(low, high, probability_of_high)``: positive weights of mean 1 and `variance_ratio` 1.

    They exist for every kappa in (0, 1). The probability max(kappa, 1/2) keeps high/low, and
    with it the condition of the weighted fit, close to its least value as kappa nears 1.

    >>> [round(value, 4) for value in calibrated_two_point(0.9)]
    [0.0139, 1.1096, 0.9]
    """
    ratio = check_kappa(kappa, closed=False)
    chance = np.maximum(ratio, 0.5)
    sd = ratio * np.sqrt((1 - ratio) / (1 + ratio))  # of the leverage, for a ratio of 1
    odds = np.sqrt(chance / (1 - chance))
    low, high = (h / (1 - h) for h in (ratio - sd * odds, ratio + sd / odds))
    mean = low + chance * (high - low)
    return shaped(low / mean), shaped(high / mean), shaped(chance)
