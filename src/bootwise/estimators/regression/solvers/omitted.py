"""Sets of rows that are left out of a fit in turn."""

from dataclasses import dataclass

import numpy as np

from bootwise.arrays import Floats, Ints
from bootwise.data.groups import Groups, members


@dataclass(frozen=True, eq=False)
class Omitted:
    """Set b is ``rows[bounds[b] : bounds[b + 1]]``, and none is empty."""

    rows: Ints
    bounds: Ints

    @classmethod
    def singly(cls, rows: Ints) -> "Omitted":
        return cls(rows, np.arange(len(rows) + 1))

    @classmethod
    def by(cls, cluster: Groups) -> "Omitted":
        order, starts, _ = members(cluster.codes)
        return cls(order, np.append(starts, len(order)))

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def part(self, start: int, stop: int) -> "Omitted":
        bounds = self.bounds[start : stop + 1]
        return Omitted(self.rows[bounds[0] : bounds[-1]], bounds - bounds[0])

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

    def zeroed(self, weights: Floats, places: Ints) -> Floats:
        """A copy of ``weights`` for each set, with zeros at its rows' places, other than -1."""
        copies = np.tile(weights, (len(self), 1))
        copies[self.owners[places >= 0], places[places >= 0]] = 0
        return copies
