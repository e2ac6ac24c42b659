"""Checks that arguments lie in a formula's domain, and the shape of what formulas return."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bootwise.arrays import Floats
from bootwise.errors import InputTypeError, OptionError


def within(
    name: str, value: ArrayLike, low: float, high: float, why: str = "", *, closed: bool = False
) -> Floats:
    """``value`` as an array, if it lies in (low, high), or in [low, high) when ``closed``."""
    try:
        array = np.asarray(value, dtype=float)
    except (TypeError, ValueError):
        raise InputTypeError(
            f"{name} must be a number or an array of numbers, got {value!r}"
        ) from None
    inside = (array >= low if closed else array > low) & (array < high)
    if not inside.all():
        span = f"{'[' if closed else '('}{low:.4g}, {high:.4g})"
        reason = f"; {why}" if why else ""
        raise OptionError(
            f"{name} must lie in {span}, got {array[~inside].flat[0]:g}{reason}", option=name
        )
    return array


def check_kappa(kappa: ArrayLike, *, closed: bool = True) -> Floats:
    """The ratio p/n of a regression."""
    return within("kappa", kappa, 0, 1, "it is p/n, with fewer columns than rows", closed=closed)


def check_gamma(gamma: Any) -> Floats:
    """The ratio p/n of a covariance matrix."""
    return within("gamma", gamma, 0, np.inf, "it is p/n")


def shaped(values: ArrayLike) -> Any:
    """A Python number for a scalar, and an array otherwise."""
    array = np.asarray(values)
    return array if array.ndim else array.item()
