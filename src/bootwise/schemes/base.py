"""What every scheme provides."""

from typing import ClassVar

import numpy as np

from bootwise.arrays import Floats, Ints
from bootwise.data.units import Units
from bootwise.engine.blocks import Block
from bootwise.schemes.draws import count_picks


class Scheme:
    """A law of the weights: a frozen value that draws them for a block of replicates."""

    name: ClassVar[str]
    balanced: ClassVar[bool] = True  # whether each stratum keeps its share of the weights
    interval: ClassVar[str] = "percentile"  # the one that the textbook pairs with it

    def picks(self, units: Units, block: Block) -> Ints | None:
        """The units of each resample in order, of shape (b, m); None if there are only weights."""
        return None

    def weights(self, units: Units, block: Block) -> Floats:
        """The weight of each unit in each resample, of shape (b, units)."""
        picks, out = self.picks(units, block), np.zeros((block.size, units.n_units))
        assert picks is not None
        count_picks(picks, out)
        return out
