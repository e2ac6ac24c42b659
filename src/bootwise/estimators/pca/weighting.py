"""Sums over rows that honour their weights and counts, and variances that honour the design."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bootwise.arrays import Floats, Ints
from bootwise.data.sampling import Sampling
from bootwise.data.units import Units
from bootwise.engine.blocks import BLOCK_BYTES
from bootwise.estimators.counted import ranked


@dataclass(frozen=True, eq=False)
class Weighting:
    """The rows' roles in ``sampling``. Arrays have rows, or units, on their first axis."""

    sampling: Sampling

    @cached_property
    def units(self) -> Units:
        return self.sampling.units()

    @cached_property
    def n(self) -> int:
        """The number of rows, counts included."""
        return self.sampling.count

    @cached_property
    def mass(self) -> Floats | None:
        """Each row's weight times its count, adding up to `n`; None if all are 1."""
        mass, counts = self.sampling.mass, self.sampling.freq_weights
        if counts is None or self.units.clustered:
            return mass
        return counts if mass is None else mass * counts

    @property
    def is_simple(self) -> bool:
        """Whether the rows are independent draws of equal weight."""
        return self.units.is_simple and self.units.masses is None

    @cached_property
    def effective_units(self) -> float:
        """Kish's (Σ m)² / Σ m² over the units' masses m, less the strata after the first."""
        units, size = self.units, float(self.units.size)
        if units.masses is not None:
            size = self.n**2 / float(units.masses**2 @ units.observed)
        return max(size * (units.size - units.n_strata + 1) / units.size, 3)

    def mean(self, values: Floats) -> Floats:
        return values.mean(axis=0) if self.mass is None else self.mass @ values / self.n

    def rooted(self, rows: Floats) -> Floats:
        """``rows`` times the roots of their masses, so that cross-products are weighted sums."""
        return rows if self.mass is None else rows * np.sqrt(self.mass)[:, None]

    def variances(self, centred: Floats) -> Floats:
        """Of each column, with divisor n − 1."""
        rows = self.rooted(centred)
        return np.einsum("ij,ij->j", rows, rows) / (self.n - 1)

    def quantile(self, values: Floats, share: float) -> float:
        """The least value with more than ``share`` of the mass at or below it."""
        return float(ranked(values, int(share * self.n), self.mass))

    def totals(self, centred: Floats) -> Floats:
        """The weighted sums of (rows, k) values in each unit, less their mean in its stratum."""
        if self.is_simple:
            return centred
        values = centred.T if self.sampling.mass is None else centred.T * self.sampling.mass
        return self.units.centred(self.units.per_unit(values)).T

    def root(self, totals: Floats) -> Floats:
        """R such that RᵀR = Σₕ nₕ/(nₕ − 1) Σᵢ tᵢtᵢᵀ, the variance of a stratified total."""
        return totals * np.sqrt(self.units.observed * self._corrections)[:, None]

    def product_variances(self, scores: Floats) -> Floats:
        """(r, r): the variance of the total of u·v, for each pair of uncorrelated ``scores``."""
        units, rows = self.units, self.rooted(scores)
        corrections = units.sizes / (units.sizes - 1)
        stratum = np.repeat(np.arange(units.n_strata), np.diff(units.bounds))[units.unit_of_row]
        scale = corrections[stratum] if units.stratified else corrections
        if units.clustered:
            total = _squared_products(rows * scale[:, None] ** 0.25, units.unit_of_row)
        else:
            if (counts := self.sampling.freq_weights) is not None:
                scale = scale / counts
            squares = rows**2
            squares *= np.sqrt(scale)[:, None]
            total = squares.T @ squares
        if units.stratified:
            total -= _squared_products(rows / (units.sizes[stratum, None] - 1) ** 0.25, stratum)
        return np.maximum(total, 0)

    @cached_property
    def _corrections(self) -> Floats:
        return self.units.spread(self.units.sizes / (self.units.sizes - 1))


def _squared_products(rows: Floats, groups: Ints) -> Floats:
    """Σ over the groups of (XᵀX)², entry by entry. Groups of one size are multiplied together."""
    r, sizes, order = rows.shape[1], np.bincount(groups), np.argsort(groups, kind="stable")
    starts, total = np.cumsum(sizes) - sizes, np.zeros((r, r))
    for size in np.unique(sizes):
        members = order[starts[sizes == size, None] + np.arange(size)]
        step = max(BLOCK_BYTES // (64 * r * max(r, size)), 1)
        for at in range(0, len(members), step):
            block = rows[members[at : at + step]]
            products = block.swapaxes(1, 2) @ block
            total += np.einsum("gij,gij->ij", products, products)
    return total
