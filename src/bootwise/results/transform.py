"""The sampling error of a function of an estimate, and the intervals that it carries over."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bootwise.arrays import Bools, Floats, Ints
from bootwise.results.composite import Rising
from bootwise.results.curves import Curve
from bootwise.results.function import Function
from bootwise.results.uncertainty import HypothesisTest, Uncertainty

# A function must be monotone out to this score on both sides to carry an interval over.
_MONOTONE_TO = 2.0


@dataclass(frozen=True, eq=False)
class MonotoneParts:
    """The outputs of a function that depend on a ``single`` component, their ``source``, and
    those of them that are ``found`` to be monotone in it."""

    function: Function
    source: Ints
    direction: Floats
    single: Bools
    found: Bools

    @classmethod
    def of(cls, function: Function, curve: Curve) -> "MonotoneParts":
        """Find them by moving the components across their intervals."""
        k = len(function.point)
        low, high = (curve.limit(np.full(k, z)) for z in (-_MONOTONE_TO, _MONOTONE_TO))
        probes = [function.point + function.se * shift for shift in (-1e-3, 1e-3)]
        probes += [np.where(np.isfinite(end), end, function.point) for end in (low, high)]
        # From a second base too, since a product is flat in one factor where the other is zero.
        change = np.zeros((2, len(probes), k, len(function.value)))
        for at, base in enumerate((function.point, probes[1])):
            for j, probe in enumerate(probes):
                moved = np.where(np.eye(k, dtype=bool), probe, base)
                change[at, j] = np.nan_to_num(function.rows(moved) - function(base))
        depends = (change != 0).any(axis=(0, 1))
        source = depends.argmax(axis=0)
        rise = (change[0, 1] - change[0, 0], change[0, 3] - change[0, 2])
        slope = np.where(rise[0] != 0, *rise)[source, np.arange(len(source))]
        single = depends.sum(axis=0) <= 1
        parts = cls(function, source, np.where(slope < 0, -1.0, 1.0), single, single)
        extent = np.minimum(*Carried(parts, curve, None).rising.extent)
        return replace(parts, found=single & (extent >= _MONOTONE_TO))

    def image(self, point: Floats) -> Floats:
        """Each output at the value that ``point`` gives its source; NaN if it has no such value."""
        known = ~np.isnan(point)
        values = self.function(np.where(known, point, self.function.point))
        return np.where(self.single & known[self.source] & np.isfinite(values), values, np.nan)

    @cached_property
    def layers(self) -> list[Ints]:
        """The outputs, in sets that can be evaluated at once because their sources differ."""
        layers, left = [], np.flatnonzero(self.found)
        while left.size:
            first = np.unique(self.source[left], return_index=True)[1]
            layers.append(left[first])
            left = np.delete(left, first)
        return layers


@dataclass(frozen=True, eq=False)
class Carried(Curve):
    """A curve seen through the monotone parts of a function."""

    parts: MonotoneParts
    inner: Curve
    others: Curve | None

    @cached_property
    def rising(self) -> Rising:
        return Rising(self._image, len(self.parts.source))

    def _scores(self, z: Floats, layer: Ints) -> Floats:
        scores = np.zeros_like(self.parts.function.point)
        scores[self.parts.source[layer]] = (self.parts.direction * z)[layer]
        return scores

    def _image(self, z: Floats, errors: float = 0.0) -> Floats:
        function, image = self.parts.function, np.zeros_like(z)
        for layer in self.parts.layers:
            scores = self._scores(z, layer)
            limits = self.inner.limit(scores)
            if errors:
                limits = limits + errors * self.inner.mc_error(scores)
            known = np.isfinite(limits)
            values = function(np.where(known, limits, function.point))
            image[layer] = np.where(known[self.parts.source], values, np.nan)[layer]
        return image

    def limit(self, z: Floats) -> Floats:
        rest = np.nan if self.others is None else self.others.limit(z)
        return np.where(self.parts.found, self.rising.limit(z), rest)

    def mc_error(self, z: Floats) -> Floats:
        rest = np.nan if self.others is None else self.others.mc_error(z)
        with np.errstate(invalid="ignore"):
            spread = np.abs(self._image(z, 0.5) - self._image(z, -0.5))
        return np.where(self.parts.found, spread, rest)

    def check(self, z: Floats) -> None:
        for layer in self.parts.layers:
            self.inner.check(self._scores(z, layer))
        if self.others is not None:
            self.others.check(z)


class Transformed(Uncertainty):
    """That of ``function`` of the estimates of ``source``.

    An output that is monotone in one component has the image of that component's interval. The
    others, and all standard errors, come from `Uncertainty.mapped`.
    """

    def __init__(self, source: Uncertainty, function: Function) -> None:
        self._joint = joint = source.mapped(function)
        own = source.curves[source.default]
        self.estimate, self.se, self.bias = function.value, joint.se, joint.bias
        self.replicates, self.n_failed = joint.replicates, joint.n_failed
        self.parts = parts = MonotoneParts.of(function, own)
        self.curves = dict(joint.curves)
        if parts.found.all():
            for name in source.curves.keys() - {"normal", "basic", "hdi"}:
                self.curves[name] = Carried(parts, source.curves[name], None)
            self.prefer(source.default, Carried(parts, own, None))
        else:
            self.prefer(joint.default, Carried(parts, own, joint.curves[joint.default]))

    def cov(self) -> Floats:
        return self._joint.cov()

    def combined(self, matrix: Floats, estimate: Floats) -> Uncertainty:
        return self._joint.combined(matrix, estimate)

    def mapped(self, function: Function) -> Uncertainty:
        return self._joint.mapped(function)

    def test(self, null: Floats) -> HypothesisTest:
        return self._joint.test(null)
