"""A working model of the rows' variances over the family's: c₀ + c₁ × `Family.excess`."""

from typing import NamedTuple

import numpy as np

from bootwise.arrays import Floats
from bootwise.engine.algebra import quadratic
from bootwise.estimators import counted
from bootwise.estimators.glm.model import GLM
from bootwise.estimators.hat import NEGLIGIBLE_LEVERAGE
from bootwise.estimators.linearisation import Linearisation

_ROUNDS = 4
# Counts are taken to vary less than the family says only this many standard errors under it.
_UNDER = 3


class Dispersion(NamedTuple):
    """All but ``doubt`` have a value for each row, on the scale of its Pearson residual.

    Attributes
    ----------
    variances, expected : of the row's error, and of its residual
    least : the family's own variance, or 0 if the outcome does not keep to that
    doubt : (n, 2); each column is an independent error of one standard deviation in ``variances``
    """

    variances: Floats
    expected: Floats
    least: Floats
    doubt: Floats


def fit_dispersion(model: GLM, linear: Linearisation) -> Dispersion:
    """By weighted least squares on the squared residuals, whose expectation is (M ∘ M) variances.

    An outcome of 0 or 1 has no variance but the family's. Its fitted variance shrinks as its
    residual does, so its Pearson residuals keep a mean square of 1.
    """
    weights, counts = model.design.weights, linear.counts
    excess, free = model.family.excess(model.eta, model.trials), np.maximum(1 - linear.leverage, 0)
    plain = residual_variances(linear, weights)
    # A row with a small mean shows little of its variance.
    trust = counted.times(np.minimum(model.weights / weights, 1) * free, counts)
    if not excess.any() or (df := trust.sum()) < 0.5:
        return Dispersion(weights, weights, weights, np.zeros((len(weights), 2)))
    features = np.column_stack([weights, weights * excess / excess.mean()])
    seen = np.column_stack([plain, residual_variances(linear, features[:, 1])])
    squares = np.square(linear.scores[:, 0])
    level = max(counted.total(squares, counts) / counted.total(plain, counts), 1e-30)
    keeps = model.unit == 1 and np.log(level) > -_UNDER * np.sqrt(2 / df)
    floor = 1.0 if keeps else level if model.unit == 1 else level / 20
    plain = np.maximum(plain, 1e-3 * weights)
    expected = plain * max(level, floor)
    for _ in range(_ROUNDS):
        scaled = seen.T * (trust / expected**2)
        gram = scaled @ seen
        found = _not_negative(gram, scaled @ squares)
        expected = np.maximum(seen @ found, plain * max(floor, level / 20))
    noise = trust @ np.square(squares / expected - 1) / df
    values, vectors = np.linalg.eigh(noise * np.linalg.pinv(gram, rtol=1e-6, hermitian=True))
    return Dispersion(
        np.maximum(features @ found, floor * weights),
        np.maximum(seen @ found, floor * seen[:, 0]),
        keeps * weights,
        features @ (vectors * np.sqrt(np.maximum(values, 0))),
    )


def residual_variances(linear: Linearisation, variances: Floats) -> Floats:
    """(M ∘ M) @ variances, for M = I − H."""
    leverage = linear.leverage
    return np.maximum(variances * (1 - 2 * leverage) + fitted_variances(linear, variances), 0)


def fitted_variances(linear: Linearisation, variances: Floats) -> Floats:
    """(H ∘ H) @ variances. Where no row has much leverage, all draw on the others alike."""
    basis, leverage = linear.basis, linear.leverage
    masses = counted.times(variances, linear.counts)
    if leverage.max() < NEGLIGIBLE_LEVERAGE or not np.ptp(variances):
        return leverage * (masses @ leverage) / linear.p
    return quadratic(basis, (basis.T * masses) @ basis)


def _not_negative(gram: Floats, sums: Floats) -> Floats:
    """Least squares in two coefficients that are not negative."""
    if np.linalg.det(gram) > 1e-6 * gram[0, 0] * gram[1, 1]:
        both = np.linalg.solve(gram, sums).astype(float)
        if (both > 0).all():
            return both
    alone = sums / np.diag(gram)
    return alone * (np.arange(2) == np.argmax(alone * sums))
