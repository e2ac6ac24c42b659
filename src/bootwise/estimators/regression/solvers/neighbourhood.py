"""The few rows that leaving out a row, or a cluster, can move across a kink of the loss.

Refitting on these alone, with the others summed into fixed terms, makes all the fits of a
jackknife cost O(n) and not O(n²).
"""

from dataclasses import dataclass

import numpy as np

from bootwise.arrays import Bools, Floats, Ints
from bootwise.engine.algebra import squared_lengths


def distances(gaps: Floats, basis: Floats) -> Floats:
    """The shortest shift of the solution that moves each row's fit by its gap."""
    return gaps / np.maximum(np.sqrt(squared_lengths(basis)), 1e-100)


def near_count(n: int, p: int, size: float) -> int:
    """How many rows leaving out ``size`` others may disturb; all, if it would be over half."""
    count = int((30 * p + 100) * np.sqrt(size))
    return count if 2 * count <= n else n


@dataclass(frozen=True, eq=False)
class Neighbourhood:
    """A shift shorter than ``radius`` takes none but the ``near`` rows across a kink.

    ``places`` holds each row's position among those, or -1.
    """

    near: Bools
    radius: float
    places: Ints

    @classmethod
    def of(cls, gaps: Floats, basis: Floats, size: float) -> "Neighbourhood":
        """``gaps`` are how far each row's residual lies from a kink."""
        count, distance = near_count(len(basis), basis.shape[1], size), distances(gaps, basis)
        radius = float(np.partition(distance, count)[count]) if count < len(gaps) else np.inf
        near = distance <= radius
        return cls(near, radius, np.where(near, near.cumsum() - 1, -1))
