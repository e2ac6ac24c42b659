"""The sampling error of a function of an estimate, from replicates or by the delta method."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bootwise.arrays import Floats
from bootwise.results import moments
from bootwise.results.composite import Shifted
from bootwise.results.curves import Curve, Student
from bootwise.results.transform import Function


@dataclass(frozen=True, eq=False)
class Spread:
    """Arrays have an entry per output. The first of the ``curves`` is the default interval."""

    se: Floats
    bias: Floats
    curves: Mapping[str, Curve] = field(default_factory=dict)
    cov: Floats | None = None
    replicates: Floats | None = None
    n_failed: Any = 0
    notes: tuple[str, ...] = ()

    @classmethod
    def of_replicates(cls, function: Function, draws: Floats) -> "Spread":
        """From (B, k) replicates of the estimate; it has no curves yet."""
        replicates = function.rows(draws)
        n_failed, notes = moments.count_failures(
            replicates, "the function is not finite there; use one that is defined for them all"
        )
        bias, se = moments.bias_and_se(function.value, replicates)
        return cls(se, bias, replicates=replicates, n_failed=n_failed, notes=notes)

    @classmethod
    def linearised(cls, function: Function, result: Any) -> "Spread":
        """The delta method, through the result's own ``contrast`` where it has one."""
        slopes, value, n_failed = function.jacobian, function.value, int(np.max(result.n_failed))
        if hasattr(result, "contrast"):
            linear = result.contrast(slopes)
            se, bias, cov = np.atleast_1d(linear.se, linear.bias, linear.cov)
            curve = Shifted(linear._curve(linear.default_interval), value - linear.estimate)
            return cls(se, bias, {linear.default_interval: curve}, cov, n_failed=n_failed)
        cov = slopes @ np.nan_to_num(result.cov) @ slopes.T
        known = ~np.isnan(function.along(result.se))
        se = np.where(known, np.sqrt(np.maximum(np.diag(cov), 0)), np.nan)
        curves = {"normal": Student(value, se)}
        return cls(se, function.along(result.bias), curves, cov, n_failed=n_failed)
