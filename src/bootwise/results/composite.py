"""Confidence curves made from other curves."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bootwise.arrays import Floats, Ints
from bootwise.results.curves import Curve

_SCORES = np.concatenate([np.arange(0, 4, 0.25), [4, 5, 6, 8, 12, 20, 37]])


class Wrapper(Curve):
    """Passes on to ``inner`` whatever a subclass does not change."""

    inner: Curve

    def limit(self, z: Floats) -> Floats:
        return self.inner.limit(z)

    def mc_error(self, z: Floats) -> Floats:
        return self.inner.mc_error(z)

    def check(self, z: Floats) -> None:
        self.inner.check(z)

    def end(self, side: int) -> Floats | float:
        return self.inner.end(side)


class Deferred(Wrapper):
    """A curve that is built when it is first needed."""

    def __init__(self, build: Callable[..., Curve]) -> None:
        self._build = build

    @cached_property
    def inner(self) -> Curve:  # type: ignore[override]
        return self._build()

    def tail(self, null: Floats, side: int) -> Floats:
        return self.inner.tail(null, side)

    def smaller_tail(self, null: Floats) -> Floats:
        return self.inner.smaller_tail(null)


@dataclass(frozen=True, eq=False)
class Raised(Wrapper):
    """``inner``, with upper limits of at least ``least(z)``."""

    inner: Curve
    least: Callable[[Floats], Floats]

    def limit(self, z: Floats) -> Floats:
        free = self.inner.limit(z)
        with np.errstate(over="ignore"):
            return np.where(z > 0, np.maximum(free, self.least(z)), free)


@dataclass(frozen=True, eq=False)
class Image(Wrapper):
    """An exact curve through a ``rising`` function that keeps its ends."""

    inner: Curve
    rising: Callable[[Floats], Floats]

    def limit(self, z: Floats) -> Floats:
        return self.rising(self.inner.limit(z))


@dataclass(frozen=True, eq=False)
class Bounded(Wrapper):
    """``inner`` held within ``usual_range``, for a statistic that cannot leave ``bounds``."""

    inner: Curve
    bounds: tuple[float, float]
    usual_range: tuple[float, float]

    def limit(self, z: Floats) -> Floats:
        free = self.inner.limit(z)
        return np.where(np.isinf(free), free, np.clip(free, *self.usual_range))

    def end(self, side: int) -> float:
        return self.bounds[side > 0]


@dataclass(frozen=True, eq=False)
class Subset(Curve):
    """The ``chosen`` components of ``inner``, which has ``size``."""

    inner: Curve
    chosen: Ints
    size: int

    def _placed(self, values: Floats) -> Floats:
        whole = np.zeros(self.size)
        whole[self.chosen] = values
        return whole

    def limit(self, z: Floats) -> Floats:
        return self.inner.limit(self._placed(z))[self.chosen]

    def mc_error(self, z: Floats) -> Floats:
        return self.inner.mc_error(self._placed(z))[self.chosen]

    def check(self, z: Floats) -> None:
        self.inner.check(self._placed(z))

    def end(self, side: int) -> Floats:
        return np.full(self.size, self.inner.end(side))[self.chosen]

    def tail(self, null: Floats, side: int) -> Floats:
        return self.inner.tail(self._placed(null), side)[self.chosen]

    def smaller_tail(self, null: Floats) -> Floats:
        return self.inner.smaller_tail(self._placed(null))[self.chosen]

    def degrees(self) -> Floats | None:
        known = self.inner.degrees()
        return None if known is None else known[self.chosen]


@dataclass(frozen=True, eq=False)
class Stacked(Curve):
    """The components of several curves, one after another; ``sizes`` counts each one's."""

    parts: Sequence[Curve]
    sizes: Sequence[int]

    def _split(self, values: Floats) -> list[tuple[Curve, Floats]]:
        return list(zip(self.parts, np.split(values, np.cumsum(self.sizes)[:-1]), strict=True))

    def limit(self, z: Floats) -> Floats:
        return np.concatenate([part.limit(own) for part, own in self._split(z)])

    def mc_error(self, z: Floats) -> Floats:
        return np.concatenate([part.mc_error(own) for part, own in self._split(z)])

    def check(self, z: Floats) -> None:
        for part, own in self._split(z):
            part.check(own)

    def end(self, side: int) -> Floats:
        pairs = zip(self.parts, self.sizes, strict=True)
        return np.concatenate([np.full(size, part.end(side)) for part, size in pairs])

    def tail(self, null: Floats, side: int) -> Floats:
        return np.concatenate([part.tail(own, side) for part, own in self._split(null)])

    def smaller_tail(self, null: Floats) -> Floats:
        return np.concatenate([part.smaller_tail(own) for part, own in self._split(null)])


def stack(parts: Sequence[Curve], sizes: Sequence[int]) -> Curve:
    """`Stacked`, or the curve itself if there is only one."""
    return parts[0] if len(parts) == 1 else Stacked(parts, sizes)


class Rising(Curve):
    """A formula for limits, trusted only as far from the centre as it keeps rising.

    Beyond that ``extent`` (below and above), and wherever it is NaN, the limit is infinite.
    """

    def __init__(self, formula: Callable[[Floats], Floats], size: int) -> None:
        self._formula = formula
        self.extent = []
        for side in (-1, 1):
            with np.errstate(all="ignore"):
                values = side * np.array([formula(np.full(size, side * z)) for z in _SCORES])
                turns = np.diff(values, axis=0) < 0
            self.extent.append(np.where(turns.any(axis=0), _SCORES[turns.argmax(axis=0)], np.inf))
            self._defined = ~np.isnan(values[0])

    def limit(self, z: Floats) -> Floats:
        with np.errstate(all="ignore"):
            values = self._formula(z)
        lost = np.isnan(values) | (z < -self.extent[0]) | (z > self.extent[1])
        return np.where(lost & self._defined, np.copysign(np.inf, z), values)
