"""Approximate bootstrap confidence intervals (DiCiccio and Efron 1992), which draw nothing."""

from collections.abc import Sequence

import numpy as np

from bootwise.arrays import Floats
from bootwise.engine.run import Run
from bootwise.errors import MethodError, argument
from bootwise.estimators.base import Estimator
from bootwise.estimators.compose import Mapped
from bootwise.resampling.influence import Influence, differences, numerical_slopes
from bootwise.results.bca import acceleration
from bootwise.results.composite import Deferred, Rising, stack
from bootwise.results.curves import Curve
from bootwise.results.function import Function
from bootwise.results.uncertainty import Factored

_STEP = 0.1  # in standard errors


def step_function(method: str) -> ValueError:
    """The refusal of a method that needs derivatives."""
    return MethodError(
        f"{method} is not valid for a quantile, an extreme or any other step function of the "
        "weights",
        "use bootwise.bootstrap and its default interval",
    )


def tangent(estimator: Estimator, run: Run, method: str) -> Influence:
    """The linear part from true derivatives, exact or numerical."""
    if not estimator.smooth:
        raise step_function(method)
    if estimator.slopes is not None:
        return Influence(estimator.units, estimator.slopes)
    linear = numerical_slopes(estimator, run)
    if linear is None or (not linear.se.all() and _moves(estimator, linear.se == 0, run)):
        raise step_function(method)
    return linear


def _moves(estimator: Estimator, components: np.ndarray, run: Run) -> bool:
    """Whether components that are flat at the data change when half of the rows are left out."""
    halves = run.generator("halves").integers(0, 2, (8, estimator.units.n_units))
    with np.errstate(all="ignore"):
        values = estimator.at(2.0 * halves * estimator.units.observed)
    gaps = np.abs(values - estimator.estimate) > 1e-12 * np.abs(estimator.estimate)
    return bool(gaps[:, components].any())


def _shrink(estimator: Estimator, se: Floats) -> float:
    """Short steps are more exact, unless they meet a kink or drown in the estimate's rounding."""
    return 1.0 if estimator.kinked or (np.abs(estimator.estimate) > 1e4 * se).any() else 0.1


def second_order_bias(estimator: Estimator, se: Floats, run: Run) -> Floats:
    """The bias that the curvature of T(w) implies."""
    return differences(estimator, run, _shrink(estimator, se))[1] @ estimator.units.observed / 2


def abc(estimator: Estimator, run: Run) -> Curve:
    """The limits are values of T along the direction of the weights in which it moves fastest."""
    if not estimator.real_weights:
        raise MethodError(
            "an abc interval needs a statistic of weights",
            "write it as f(data, w) and pass bootwise.weighted(f), or use "
            f"{argument('interval', 'bca')} after bootwise.bootstrap",
        )
    linear, units = tangent(estimator, run, "an abc interval"), estimator.units
    se = np.where(linear.se > 0, linear.se, 1)
    direction = linear.slopes * units.observed / se[:, None]

    def along(distance: Floats) -> Floats:
        points = (units.observed + far * own for far, own in zip(distance, direction, strict=True))
        return np.array([estimator.at(point[None])[0, j] for j, point in enumerate(points)])

    skew = acceleration(linear.slopes.T, units.copies)
    step = np.full(len(se), _STEP * _shrink(estimator, se))
    with np.errstate(all="ignore"):
        bend = (along(step) - estimator.estimate) + (along(-step) - estimator.estimate)
    bias = skew + (bend / (2 * step**2) - second_order_bias(estimator, se, run)) / se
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


class Tangent(Factored):
    """The delta method's findings for ``estimator``, which is ``members`` side by side.

    It adds the ABC interval, which a function of the estimates has too.
    """

    def __init__(
        self, found: Factored, estimator: Estimator, members: Sequence[Estimator], run: Run
    ) -> None:
        super().__init__(found.estimate, found.root, found.bias)
        self._estimator, self._run = estimator, run
        sizes = [len(member.names) for member in members]
        self.curves["abc"] = Deferred(lambda: stack([abc(own, run) for own in members], sizes))

    def mapped(self, function: Function) -> "Tangent":
        found = self.combined(function.jacobian, function.value)
        mapped = Mapped(self._estimator, function)
        return Tangent(found, mapped, [mapped], self._run)
