"""What every scheme provides."""

from collections.abc import Iterable
from typing import ClassVar

import numpy as np

from bootwise.arrays import Floats, Ints
from bootwise.data.units import Units
from bootwise.engine.blocks import Block
from bootwise.errors import MethodError
from bootwise.schemes.draws import count_picks


class Scheme:
    """A law of the weights: a frozen value that draws them for a block of replicates."""

    name: ClassVar[str]
    balanced: ClassVar[bool] = True  # whether each stratum keeps its share of the weights
    interval: ClassVar[str] = "percentile"  # the one that the textbook pairs with it
    refuses: ClassVar[dict[str, str]] = {}  # the roles that it cannot honour, and why

    def check_roles(self, roles: Iterable[str]) -> None:
        for role in roles:
            if why := self.refuses.get(role):
                rule = f"the {self.name} scheme cannot be combined with {role}: {why}"
                raise MethodError(rule, option=role)

    def picks(self, units: Units, block: Block) -> Ints | None:
        """The units of each resample in order, of shape (b, m); None if there are only weights."""
        return None

    def weights(self, units: Units, block: Block) -> Floats:
        """The weight of each unit in each resample, of shape (b, units)."""
        picks, out = self.picks(units, block), np.zeros((block.size, units.n_units))
        assert picks is not None
        count_picks(picks, out)
        return out
