"""What every scheme provides."""

from typing import ClassVar

import numpy as np

from bootwise.arrays import Floats, Ints
from bootwise.engine.blocks import Block
from bootwise.schemes.design import Design
from bootwise.schemes.draws import count_picks


class Scheme:
    """A law of the weights: a frozen value that draws them for a block of replicates."""

    name: ClassVar[str]
    # Whether the weights are whole counts, and whether each stratum keeps its share of them.
    whole: ClassVar[bool] = True
    balanced: ClassVar[bool] = True

    def picks(self, design: Design, block: Block) -> Ints | None:
        """The units of each resample in order, of shape (b, m); None if there are only weights."""
        return None

    def weights(self, design: Design, block: Block) -> Floats:
        """The weight of each unit in each resample, of shape (b, units)."""
        picks, out = self.picks(design, block), np.zeros((block.size, design.n_units))
        assert picks is not None
        count_picks(picks, out)
        return out
