"""Functions of an estimate: their slopes, and the intervals that they carry over."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bootwise.arrays import Bools, Floats, Ints
from bootwise.errors import InputTypeError, OptionError
from bootwise.results.composite import Rising
from bootwise.results.curves import Curve
from bootwise.results.values import as_vector, is_scalar, name_of, names_of

# A function must be monotone out to this score on both sides to carry an interval over.
_MONOTONE_TO = 2.0


@dataclass(frozen=True, eq=False)
class Function:
    """``f`` as a map from k components to m, near the estimate ``point`` with errors ``se``."""

    f: Callable[[Any], Any]
    point: Floats
    se: Floats
    value: Floats
    names: tuple[str, ...]
    scalar_in: bool = False
    scalar_out: bool = False
    vectorized: bool = False  # whether f takes many points at once, in rows

    @classmethod
    def of(
        cls, f: Callable[[Any], Any], estimate: Any, se: Any, inputs: tuple[str, ...], names: Any
    ) -> "Function":
        """Evaluate ``f`` at an estimate whose components are named ``inputs``."""
        if not callable(f):
            raise InputTypeError(f"transform needs a function, such as numpy.exp, got {f!r}")
        point, scalar = np.atleast_1d(estimate), np.ndim(estimate) == 0
        with np.errstate(all="ignore"):
            returned = f(point[0] if scalar else point.copy())
        value, stem = as_vector(returned), name_of(f, "f")
        if not np.isfinite(value).all() and np.isfinite(point).all():
            raise OptionError(f"the function must be finite at the estimate, but gives {returned}")
        if names is not None:
            names = (names,) if isinstance(names, str) else tuple(map(str, names))
            if len(names) != len(value):
                raise OptionError(
                    f"names must have {len(value)} entries, got {len(names)}", option="names"
                )
        elif len(value) == len(point) and (isinstance(f, np.ufunc) or is_scalar(returned)):
            names = tuple(f"{stem}({name})" for name in inputs)
        else:
            names = names_of(returned, stem)
        return cls(f, point, np.atleast_1d(se), value, names, scalar, is_scalar(returned))

    def __call__(self, point: Floats) -> Floats:
        try:
            with np.errstate(all="ignore"):
                return as_vector(self.f(point[0] if self.scalar_in else point.copy()))
        except (ArithmeticError, ValueError):  # outside its domain, as math.log(-1) is
            return np.full_like(self.value, np.nan)

    def rows(self, points: Floats) -> Floats:
        """The (b, m) values at (b, k) points, NaN where not finite."""
        if self.vectorized or isinstance(self.f, np.ufunc):
            with np.errstate(all="ignore"):
                values = self.f(points)
        else:
            values = np.array([self(point) for point in points])
        return np.where(np.isfinite(values), values, np.nan)

    def like(self, values: Floats) -> Any:
        """``values`` without their last axis if ``f`` returns a bare number."""
        if not self.scalar_out:
            return values
        return float(values[0]) if values.ndim == 1 else values[:, 0]

    def shaped(self, estimate: Any) -> Any:
        """What the transformed result's estimate would be, had the original's been this."""
        values = self(np.atleast_1d(estimate))
        return values[0] if self.scalar_out else values

    def slopes(self, points: Floats) -> Floats:
        """The (b, m, k) Jacobians at (b, k) points, by central differences."""
        steps = np.fmax(1e-4 * self.se, 1e-11 * np.abs(self.point))
        slopes = np.zeros((len(points), len(self.value), len(steps)))
        for i in np.flatnonzero(steps > 0):
            up, down = points.copy(), points.copy()
            up[:, i] += steps[i]
            down[:, i] -= steps[i]
            slopes[:, :, i] = (self.rows(up) - self.rows(down)) / (up - down)[:, i, None]
        return slopes

    @cached_property
    def jacobian(self) -> Floats:
        """The (m, k) slopes at the estimate."""
        return np.nan_to_num(self.slopes(self.point[None])[0])

    def along(self, change: Any) -> Floats:
        """The first-order effect of a change in the estimate; NaN in unused parts is harmless."""
        return np.where(self.jacobian != 0, self.jacobian * change, 0).sum(axis=1)


@dataclass(frozen=True, eq=False)
class MonotoneParts:
    """The outputs of a function that are monotone in a single component, their ``source``."""

    function: Function
    source: Ints
    direction: Floats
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
        parts = cls(function, source, np.where(slope < 0, -1.0, 1.0), depends.sum(axis=0) <= 1)
        reach = np.minimum(*Carried(parts, curve, None).rising.reach)
        return cls(function, source, parts.direction, parts.found & (reach >= _MONOTONE_TO))

    @property
    def all(self) -> bool:
        return bool(self.found.all())

    def carry(self, curve: Curve, others: Curve | None = None) -> Curve:
        """The image of ``curve`` for these outputs, and ``others`` for the rest."""
        return Carried(self, curve, others)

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
