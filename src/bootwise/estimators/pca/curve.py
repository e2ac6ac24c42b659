"""A confidence curve that is known at a few normal scores."""

from dataclasses import dataclass

import numpy as np

from bootwise.arrays import Floats
from bootwise.results.curves import Curve


@dataclass(frozen=True, eq=False)
class Tabulated(Curve):
    """``limits`` (k, m), rising along each row, at the m rising ``scores``.

    Beyond the table each limit is the ``floor`` or ``ceiling`` that holds by definition.
    """

    scores: Floats
    limits: Floats
    floor: Floats
    ceiling: Floats

    def times(self, factor: float) -> "Tabulated":
        """The curve in other units."""
        return Tabulated(
            self.scores, *(x * factor for x in (self.limits, self.floor, self.ceiling))
        )

    def end(self, side: int) -> Floats:
        return self.ceiling if side > 0 else self.floor

    def limit(self, z: Floats) -> Floats:
        rows = zip(z, self.limits, self.floor, self.ceiling, strict=True)
        return np.array([np.interp(at, self.scores, row, low, high) for at, row, low, high in rows])
