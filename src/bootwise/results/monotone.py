"""One increasing function applied to every component, such as exp or the inverse of a link."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bootwise.arrays import Floats
from bootwise.results import moments
from bootwise.results.composite import Wrapper
from bootwise.results.curves import Curve
from bootwise.results.function import Function
from bootwise.results.uncertainty import HypothesisTest, Uncertainty

Map = Callable[[Floats], Floats]


@dataclass(frozen=True)
class Increasing:
    """``value`` takes the real line to ``bounds``, and has a ``slope`` and ``inverse``."""

    value: Map
    slope: Map
    inverse: Map
    bounds: tuple[float, float]

    def __call__(self, x: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return self.value(x)

    def undo(self, y: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return self.inverse(np.clip(y, *self.bounds))


@dataclass(frozen=True, eq=False)
class _Image(Wrapper):
    inner: Curve
    f: Increasing

    def limit(self, z: Floats) -> Floats:
        return self.f(self.inner.limit(z))

    def mc_error(self, z: Floats) -> Floats:
        errors = self.inner.mc_error(z)
        return errors * self.f.slope(self.inner.limit(z)) if errors.any() else errors

    def end(self, side: int) -> float:
        return self.f.bounds[side > 0]

    def tail(self, null: Floats, side: int) -> Floats:
        return self.inner.tail(self.f.undo(null), side)


class Monotone(Uncertainty):
    """That of ``f`` of each estimate of ``source``. Intervals and tests carry over exactly."""

    def __init__(self, source: Uncertainty, f: Increasing) -> None:
        self._source, self._f = source, f
        self.estimate, self.n_failed = f(source.estimate), source.n_failed
        self.se = f.slope(source.estimate) * source.se
        self.bias = self.estimate - f(source.estimate - source.bias)
        if source.replicates is not None:
            self.replicates = f(source.replicates)
            self.bias, self.se = moments.bias_and_se(self.estimate, self.replicates)
        self.curves = {name: _Image(curve, f) for name, curve in source.curves.items()}

    @cached_property
    def _joint(self) -> Uncertainty:
        source = self._source
        if source.replicates is None:
            return source.combined(np.diag(self._f.slope(source.estimate)), self.estimate)
        function = Function(self._f, source.estimate, source.se, self.estimate, vectorized=True)
        return source.mapped(function)

    def cov(self) -> Floats:
        return self._joint.cov()

    def combined(self, matrix: Floats, estimate: Floats) -> Uncertainty:
        return self._joint.combined(matrix, estimate)

    def test(self, null: Floats) -> HypothesisTest:
        return self._source.test(self._f.undo(null))
