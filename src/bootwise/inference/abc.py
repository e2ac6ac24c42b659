"""Approximate bootstrap confidence intervals (DiCiccio and Efron 1992), which draw nothing."""

import numpy as np

from bootwise.arrays import Floats
from bootwise.engine.run import Run
from bootwise.errors import MethodError, argument
from bootwise.inference.influence import Linear, differences, numerical_slopes
from bootwise.results.bca import acceleration
from bootwise.results.composite import Rising
from bootwise.results.curves import Curve
from bootwise.stats.base import Functional

_STEP = 0.1  # in standard errors


def step_function(method: str) -> ValueError:
    """The refusal of a method that needs derivatives."""
    return MethodError(
        f"{method} is not valid for a quantile, an extreme or any other step function of the "
        "weights",
        "use bootwise.bootstrap and its default interval",
    )


def tangent(functional: Functional, run: Run, method: str) -> Linear:
    """The linear part from true derivatives, exact or numerical."""
    if not functional.smooth:
        raise step_function(method)
    if functional.slopes is not None:
        return Linear(functional.design, functional.slopes)
    linear = numerical_slopes(functional, run)
    if linear is None or (not linear.se.all() and _moves(functional, linear.se == 0, run)):
        raise step_function(method)
    return linear


def _moves(functional: Functional, components: np.ndarray, run: Run) -> bool:
    """Whether components that are flat at the data change when half of the rows are left out."""
    halves = run.generator("halves").integers(0, 2, (8, functional.design.n_units))
    with np.errstate(all="ignore"):
        values = functional.at(2.0 * halves * functional.design.observed)
    gaps = np.abs(values - functional.estimate) > 1e-12 * np.abs(functional.estimate)
    return bool(gaps[:, components].any())


def _shrink(functional: Functional, se: Floats) -> float:
    """Short steps are more exact, unless they meet a kink or drown in the estimate's rounding."""
    return 1.0 if functional.kinked or (np.abs(functional.estimate) > 1e4 * se).any() else 0.1


def second_order_bias(functional: Functional, se: Floats, run: Run) -> Floats:
    """The bias that the curvature of T(w) implies."""
    return differences(functional, run, _shrink(functional, se))[1] @ functional.design.observed / 2


def abc(functional: Functional, run: Run) -> Curve:
    """The limits are values of T along the direction of the weights in which it moves fastest."""
    if not functional.real_weights:
        raise MethodError(
            "an abc interval needs a statistic of weights",
            "write it as f(data, w) and pass bootwise.weighted(f), or use "
            f"{argument('interval', 'bca')} after bootwise.bootstrap",
        )
    linear, design = tangent(functional, run, "an abc interval"), functional.design
    se = np.where(linear.se > 0, linear.se, 1)
    direction = linear.slopes * design.observed / se[:, None]

    def along(distance: Floats) -> Floats:
        points = (design.observed + far * own for far, own in zip(distance, direction, strict=True))
        return np.array([functional.at(point[None])[0, j] for j, point in enumerate(points)])

    skew = acceleration(linear.slopes.T, design.copies)
    step = np.full(len(se), _STEP * _shrink(functional, se))
    with np.errstate(all="ignore"):
        bend = (along(step) - functional.estimate) + (along(-step) - functional.estimate)
    bias = skew + (bend / (2 * step**2) - second_order_bias(functional, se, run)) / se
    if np.isnan(bias).any():
        raise MethodError(
            "an abc interval needs the statistic at weights near the data's, where it fails",
            f"use {argument('interval', 'bca')} after bootwise.bootstrap",
        )

    def limit(z: Floats) -> Floats:
        shifted = bias + z
        distance = shifted / (1 - skew * shifted) ** 2
        return np.where(np.abs(skew * shifted) < 1, along(distance), np.nan)

    return Rising(limit, len(se))
