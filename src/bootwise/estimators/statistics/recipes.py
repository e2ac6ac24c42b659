"""How a function of sums is set up from a few facts about its data, which need not be at hand."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bootwise.arrays import Floats
from bootwise.data.units import Units
from bootwise.estimators.statistics.sums import Sums


@dataclass(frozen=True)
class Extent:
    """A column's range, one of its values near its mean, and whether it has two values at most."""

    low: float
    high: float
    centre: float
    two_valued: bool

    @classmethod
    def of(cls, x: Floats, weights: Floats | None, centred: bool) -> "Extent":
        """Unless the statistic is ``centred``, the centre is 0."""
        low, high, centre = float(x.min()), float(x.max()), 0.0
        if centred:
            middle = x.mean() if weights is None else x @ weights / weights.sum()
            centre = float(x[np.abs(x - middle).argmin()])
        two = all(((part == low) | (part == high)).all() for part in (x[:64], x))
        return cls(low, high, centre, two)

    @property
    def scale(self) -> float:
        largest = max(self.high - self.centre, self.centre - self.low)
        return float(np.ldexp(1.0, np.frexp(largest)[1] - 1))

    def standardised(self, x: Floats) -> Floats:
        """``x`` less the centre and over a power of two, which keeps whole numbers exact."""
        centred = x - self.centre
        centred /= self.scale
        return centred


@dataclass(frozen=True)
class Profile:
    """All that a statistic needs to know of its columns beyond their sums.

    ``plain`` rows are independent and of equal weight. Two columns are ``ordered`` if the first
    never exceeds the second.
    """

    extents: tuple[Extent, ...]
    rows: int
    plain: bool
    ordered: bool


class Recipe(NamedTuple):
    """``values(*columns)`` are what is summed; ``bind(terms, units)`` is T of their sums."""

    values: Callable[..., Sequence[Floats | float]]
    bind: Callable[[Floats, Units], Sums]


@dataclass(frozen=True)
class OfSums:
    """The ``build`` of a `Builtin` that is a function of sums."""

    recipe: Callable[[Profile], Recipe]
    centred: bool = True

    def __call__(self, columns: Sequence[Floats], mass: Floats | None, units: Units) -> Sums:
        weights = mass if units.copies is None else units.per_row(units.copies)
        profile = Profile(
            tuple(Extent.of(x, weights, self.centred) for x in columns),
            units.size if units.copies is not None else len(columns[0]),
            mass is None and units.is_simple,
            is_ordered(columns),
        )
        values, bind = self.recipe(profile)
        return bind(Sums.terms_of(values(*columns), mass, units), units)


def is_ordered(columns: Sequence[Floats]) -> bool:
    return len(columns) == 2 and bool((columns[0] <= columns[1]).all())
