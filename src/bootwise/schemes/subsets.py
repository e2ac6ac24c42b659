"""Schemes that draw fewer units than there are, and rescale what they find."""

from dataclasses import dataclass
from numbers import Real
from typing import ClassVar, Literal

import numpy as np

from bootwise.arrays import Floats, Ints
from bootwise.checks import check_count
from bootwise.data.units import Units
from bootwise.engine.blocks import Block, block_size
from bootwise.errors import OptionError
from bootwise.schemes import draws
from bootwise.schemes.base import Scheme
from bootwise.schemes.weights import counts_of_copies


@dataclass(frozen=True)
class Smaller(Scheme):
    """Resamples of ``m`` units, for an estimate whose error shrinks as n to the power −``rate``.

    Strata share ``m`` in proportion to their sizes. Left out, ``m`` and ``rate`` are chosen for the
    statistic; ``rate="estimate"`` takes the rate from how the spread falls as ``m`` grows.
    """

    m: int | None = None
    rate: float | Literal["estimate"] | None = None
    replace: ClassVar[bool]
    balanced = False

    def __post_init__(self) -> None:
        if self.m is not None:
            object.__setattr__(self, "m", check_count("m", self.m))
        rate = self.rate
        if rate not in (None, "estimate") and not (isinstance(rate, Real) and 0 < rate < np.inf):
            raise OptionError(
                f'rate must be a positive exponent (0.5 for a mean) or "estimate", got {rate!r}',
                option="rate",
            )

    def sizes(self, units: Units) -> Ints:
        """The units drawn from each stratum."""
        assert self.m is not None
        most = units.sizes - (not self.replace)
        return np.clip(np.round(units.sizes * (self.m / units.size)), 1, most).astype(np.int64)

    def ratio(self, units: Units) -> float:
        """This to the power ``rate`` shrinks a replicate's error to that of the estimate."""
        m = self.sizes(units).sum()
        return float(m / (units.size if self.replace else units.size - m))

    def picks(self, units: Units, block: Block) -> Ints | None:
        if units.copies is not None:
            return None
        sizes = self.sizes(units)
        out = np.empty((block.size, sizes.sum()), dtype=np.int64)
        draw = draws.picks_with_replacement if self.replace else draws.picks_without_replacement
        draw(block.key, block.start, units.bounds, sizes, out)
        return out

    def stratum_weights(self, units: Units) -> Floats:
        """The weight of a pick from each stratum that gives the strata their shares in the data."""
        sizes = self.sizes(units)
        if not units.stratified:
            return np.ones(len(sizes))
        return units.sizes / sizes * (sizes.sum() / units.size)

    def block_size(self, units: Units, total: int) -> int:
        """Replicates per block for a statistic that reads only the picked units."""
        m = int(self.sizes(units).sum())
        # A block shuffles a deck of all the units, so it must be long enough to pay for that.
        least = min(total, 4 * units.n_units // m)
        return max(block_size(total, seconds_each=5e-9 * m, bytes_each=32 * m), least)

    def weights(self, units: Units, block: Block) -> Floats:
        if units.copies is None:
            return super().weights(units, block)
        # NumPy's hypergeometric draws stop at a billion, of which a small share has few repeats.
        if self.replace or (units.size >= 10**9 and self.ratio(units) < 0.01):
            return counts_of_copies(units, block, self.sizes(units))
        draw, copies = block.generator().multivariate_hypergeometric, units.copies.astype(np.int64)
        pairs = zip(units.strata(), self.sizes(units), strict=True)
        return np.hstack([draw(copies[own], m, block.size) for own, m in pairs]).astype(float)


class MOutOfN(Smaller):
    """The m-out-of-n bootstrap: ``m`` units with replacement. See `Smaller` for the options."""

    name, interval = "m-out-of-n", "basic"
    replace = True


class Subsample(Smaller):
    """Subsampling: ``m`` units without replacement. See `Smaller` for the options."""

    name, interval = "subsample", "subsampling"
    replace = False
