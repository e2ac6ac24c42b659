"""The few rows that leaving out one row can move across a kink of the loss.

Refitting on these alone, with the others summed into fixed terms, makes all n leave-one-out fits
cost O(n) and not O(n²).
"""

import numpy as np

from bootwise.arrays import Bools, Floats, Ints
from bootwise.regression.design import squared_lengths


def distances(gaps: Floats, basis: Floats) -> Floats:
    """The shortest shift of the solution that moves each row's fit by its gap."""
    return gaps / np.maximum(np.sqrt(squared_lengths(basis)), 1e-100)


def nearest_rows(gaps: Floats, basis: Floats) -> tuple[Bools, float]:
    """The rows nearest a kink, and the radius within which a shift disturbs no others."""
    count = 30 * basis.shape[1] + 100
    if 2 * count > len(gaps):
        return np.ones(len(gaps), dtype=bool), np.inf
    distance = distances(gaps, basis)
    radius = float(np.partition(distance, count)[count])
    return distance <= radius, radius


def places_among(near: Bools, rows: slice) -> Ints:
    """The position of each of ``rows`` among the ``near`` ones, or -1."""
    return np.where(near[rows], np.count_nonzero(near[: rows.start]) + near[rows].cumsum() - 1, -1)
