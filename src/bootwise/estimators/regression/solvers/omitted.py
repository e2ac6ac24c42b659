"""Sets of rows that are left out of a fit in turn."""

from dataclasses import dataclass

import numpy as np

from bootwise.arrays import Floats, Ints
from bootwise.data.groups import Groups, members
from bootwise.estimators.regression.design import Design


@dataclass(frozen=True, eq=False)
class Omitted:
    """Set b is ``rows[bounds[b] : bounds[b + 1]]``, and none is empty.

    A ``whole`` row goes with all its copies, and any other loses one.
    """

    rows: Ints
    bounds: Ints
    whole: bool = False

    @classmethod
    def singly(cls, rows: Ints) -> "Omitted":
        return cls(rows, np.arange(len(rows) + 1))

    @classmethod
    def by(cls, cluster: Groups) -> "Omitted":
        order, starts, _ = members(cluster.codes)
        return cls(order, np.append(starts, len(order)), whole=True)

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def part(self, start: int, stop: int) -> "Omitted":
        bounds = self.bounds[start : stop + 1]
        return Omitted(self.rows[bounds[0] : bounds[-1]], bounds - bounds[0], self.whole)

    @property
    def mean_size(self) -> float:
        return len(self.rows) / len(self)

    @property
    def owners(self) -> Ints:
        """The set of each of ``rows``."""
        return np.repeat(np.arange(len(self)), np.diff(self.bounds))

    def sums(self, values: Floats) -> Floats:
        """The sum over each set, of values that go with ``rows``."""
        return values if len(values) == len(self) else np.add.reduceat(values, self.bounds[:-1])

    def masses(self, design: Design) -> Floats:
        """The mass that each of ``rows`` loses."""
        return (design.masses if self.whole else design.weights)[self.rows]

    def remaining(self, design: Design, masses: Floats, places: Ints) -> Floats:
        """``masses`` without each set, whose rows have those ``places`` in them, or else -1."""
        out, here = np.tile(masses, (len(self), 1)), places >= 0
        out[self.owners[here], places[here]] -= self.masses(design)[here]
        return out
