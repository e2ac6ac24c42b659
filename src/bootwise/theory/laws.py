"""Probability laws as quadrature rules."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bootwise.arrays import Floats
from bootwise.errors import DataError, InputTypeError


@dataclass(frozen=True, eq=False)
class Law:
    """``values`` with their ``probabilities``: E f(X) is ``f(values) @ probabilities``.

    A rule cannot tell that a moment is infinite, so it keeps any SciPy distribution as ``source``.
    """

    values: Floats
    probabilities: Floats
    source: Any = None

    @property
    def mean(self) -> float:
        return float(self.values @ self.probabilities)

    @property
    def median(self) -> float:
        order = np.argsort(self.values)
        return float(self.values[order][np.searchsorted(self.probabilities[order].cumsum(), 0.5)])


def _from_quantiles(lower: Any, upper: Any, fineness: float = 1) -> Law:
    """A tanh-sinh rule on each half of the probability scale, which allows a kink at the median."""
    t = np.linspace(-3, 3, int(385 * fineness))
    tail = 0.5 / (1 + np.exp(np.pi * np.sinh(t)))
    mass = np.cosh(t) / np.cosh(np.pi / 2 * np.sinh(t)) ** 2
    return Law(np.concatenate([lower(tail), upper(tail)]), np.tile(mass / mass.sum() / 2, 2))


POISSON = Law(np.arange(24.0), np.array([math.exp(-1) / math.factorial(k) for k in range(24)]))
EXPONENTIAL = _from_quantiles(lambda tail: -np.log1p(-tail), lambda tail: -np.log(tail))


def as_law(law: Any, what: str, fineness: float = 1) -> Law:
    """From a frozen SciPy distribution, a sample, or a dict from values to probabilities.

    ``fineness`` multiplies the number of nodes for a continuous distribution.
    """
    if isinstance(law, Law):
        return law
    if hasattr(law, "ppf"):
        return _of_distribution(law, what, fineness)
    try:
        values = np.asarray(list(law) if isinstance(law, dict) else law, dtype=float)
        mass = np.asarray(list(law.values()), dtype=float) if isinstance(law, dict) else None
    except (TypeError, ValueError):
        raise InputTypeError(
            f"{what} must be a SciPy distribution such as scipy.stats.norm(), a sample, or a dict "
            f"from values to probabilities, got {law!r}"
        ) from None
    if values.ndim != 1 or not values.size or not np.isfinite(values).all():
        raise DataError(f"a sample of {what} must be a non-empty 1-d array of finite numbers")
    if mass is None:
        values, counts = np.unique(values, return_counts=True)
        return Law(values, counts / counts.sum())
    if (mass < 0).any() or not math.isclose(mass.sum(), 1, rel_tol=1e-6):
        raise DataError(f"the probabilities of {what} must be positive and sum to 1, got {mass}")
    return Law(values, mass / mass.sum())


def _of_distribution(law: Any, what: str, fineness: float) -> Law:
    if hasattr(law, "pmf"):
        values = np.arange(law.ppf(1e-15), law.ppf(1 - 1e-15) + 1)
        values = getattr(getattr(law, "dist", law), "xk", values)
        rule = Law(np.asarray(values, dtype=float), law.pmf(values))
    else:
        rule = _from_quantiles(law.ppf, law.isf, fineness)
    if not (np.isfinite(rule.values).all() and math.isclose(rule.probabilities.sum(), 1)):
        raise DataError(
            f"the distribution of {what} has no finite quantiles", "check its arguments"
        )
    return replace(rule, source=law)
