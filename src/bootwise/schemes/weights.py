"""Schemes that keep the sample's size, exactly or on average."""

from dataclasses import dataclass
from numbers import Real

import numpy as np

from bootwise.arrays import Floats, Ints
from bootwise.data.units import Units
from bootwise.engine.blocks import Block
from bootwise.errors import OptionError
from bootwise.schemes import draws
from bootwise.schemes.base import Scheme


def counts_of_copies(units: Units, block: Block, sizes: Ints) -> Floats:
    """Counts of ``sizes[s]`` draws with replacement from strata whose units have copies."""
    if units.has_few_copies:
        picks = np.empty((block.size, sizes.sum()), np.int64)
        out = np.zeros((block.size, units.n_units))
        draws.picks_with_replacement(block.key, block.start, units.of_copies.bounds, sizes, picks)
        draws.count_picks(units.unit_of_copy[picks], out)
        return out
    rng, pairs = block.generator(), zip(units.strata(), sizes, units.sizes, strict=True)
    parts = [rng.multinomial(m, units.observed[own] / n, block.size) for own, m, n in pairs]
    return np.hstack(parts).astype(float)


@dataclass(frozen=True)
class Multinomial(Scheme):
    """Efron's bootstrap: from each stratum, as many units as it has, with replacement."""

    name = "multinomial"

    def picks(self, units: Units, block: Block) -> Ints | None:
        if units.copies is not None:
            return None
        out = np.empty((block.size, units.n_units), dtype=np.int64)
        draws.picks_with_replacement(block.key, block.start, units.bounds, units.sizes, out)
        return out

    def weights(self, units: Units, block: Block) -> Floats:
        if units.copies is not None:
            return counts_of_copies(units, block, units.sizes)
        out = np.empty((block.size, units.n_units))
        edges = units.segments[0]
        draws.segment_counts(block.key, block.start, edges, self.shares(units, block), out)
        return out

    def sums(self, terms: Floats, units: Units, block: Block, by_stratum: bool = False) -> Floats:
        """The (d, units) ``terms`` summed under `weights`, which are never formed.

        The shape is (b, strata, d) if ``by_stratum``, and otherwise (b, 1, d).
        """
        if units.copies is not None:
            terms, units = terms.take(units.unit_of_copy, axis=1), units.of_copies
        edges, stratum = units.segments
        shares = self.shares(units, block)
        return draws.segment_sums(
            block.key, block.start, edges, shares, stratum * by_stratum, terms
        )

    @staticmethod
    def shares(units: Units, block: Block) -> Ints:
        """How many draws fall in each segment. Within it they are again multinomial."""
        edges, stratum = units.segments
        lengths = np.diff(edges)
        shares = np.repeat(lengths[None], block.size, axis=0)
        if len(lengths) > units.n_strata:
            rng = block.generator()
            for s in np.flatnonzero(np.bincount(stratum) > 1):
                own, n = stratum == s, units.sizes[s]
                shares[:, own] = rng.multinomial(n, lengths[own] / n, block.size)
        return shares


@dataclass(frozen=True)
class Bayesian(Scheme):
    """Rubin's Bayesian bootstrap: Dirichlet(1 + prior) weights in each stratum."""

    prior: float = 0.0
    name = "bayesian"

    def __post_init__(self) -> None:
        if not isinstance(self.prior, Real) or not 0 <= self.prior < np.inf:
            raise OptionError(
                f"prior must be a number of at least 0, got {self.prior!r}", option="prior"
            )

    def weights(self, units: Units, block: Block) -> Floats:
        rng, shape = block.generator(), (block.size, units.n_units)
        if units.copies is None and self.prior == 0:
            out = rng.standard_exponential(shape)
        else:
            out = rng.standard_gamma(units.observed * (1 + self.prior), shape)
        out *= units.spread(units.sizes / units.totals(out))
        return out


@dataclass(frozen=True)
class Poisson(Scheme):
    """Independent Poisson(1) counts, so that no unit's weight depends on another's."""

    name = "poisson"
    balanced = False

    def weights(self, units: Units, block: Block) -> Floats:
        out = np.empty((block.size, units.n_units))
        if units.copies is None:
            draws.poisson_counts(block.key, block.start, out)
        else:
            out[:] = block.generator().poisson(units.copies, out.shape)
        return out
