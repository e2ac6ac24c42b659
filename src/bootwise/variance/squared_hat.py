"""K = M ∘ M for M = I − H, which takes the errors' variances to the squared residuals' means.

It is used in blocks of rows. What a block misses of a row's sum goes on its diagonal, where it
leaves HC2 as it is. A block is scaled by m = 1 − leverage on both sides.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.linalg import lu_factor, lu_solve

from bootwise.arrays import Floats, Ints
from bootwise.data.groups import Groups
from bootwise.engine.algebra import gram_of, reciprocal, squared_lengths
from bootwise.estimators import counted
from bootwise.estimators.effects.tables import totals
from bootwise.estimators.hat import NEGLIGIBLE_LEVERAGE, Hat
from bootwise.estimators.regression.tuning import TUNING

# Rows of some leverage are corrected in a block with others, which share the correction.
_FEWEST_ROWS, _BLOCK_ROWS = 600, 1500
# Under this mean leverage, what lies outside the largest absorbed factor is left to HC2.
_LITTLE_LEVERAGE = 0.05
_PROBES = 12


class Block(Protocol):
    @property
    def rows(self) -> Ints | slice: ...
    def times(self, columns: Floats) -> Floats: ...
    def solve(self, columns: Floats) -> Floats:
        """With the `ridge` added to the block."""


def ridge(m: Floats) -> Floats:
    """How strongly each row's weight is held to that of HC2."""
    return TUNING.ridge + (TUNING.least_share / m) ** 2


@dataclass(frozen=True, eq=False)
class _DenseBlock:
    rows: Ints
    square: Floats
    factors: tuple

    def times(self, columns: Floats) -> Floats:
        return self.square @ columns

    def solve(self, columns: Floats) -> Floats:
        return lu_solve(self.factors, columns, trans=1, check_finite=False)


@dataclass(frozen=True, eq=False)
class _LevelBlocks:
    """A block for each level of a factor: ``diag(own) + outer(links, counted_links)``.

    That is exact for the factor alone, with links s / (1 − s) for a row's share s of its level.
    """

    rows: Ints | slice
    levels: Groups
    own: Floats
    links: Floats
    counted_links: Floats
    ridge: Floats

    @classmethod
    def of(cls, hat: Hat, m: Floats) -> "_LevelBlocks":
        assert hat.effects is not None
        rows, first = slice(None) if m.all() else np.flatnonzero(m), hat.effects.factors[0]
        levels, m = Groups(first.codes[rows], first.levels), m[rows]
        copies = counted.times(np.ones(len(m)), counted.take(hat.counts, rows))
        shares = np.minimum(hat.effects.shares[rows] / copies, 0.5)
        links = shares / (1 - shares)
        own = (1 - links * totals(levels, copies * links * m).take(levels.codes)) / m
        return cls(rows, levels, np.maximum(own, 0), links, links * copies, ridge(m))

    def times(self, columns: Floats) -> Floats:
        return np.array([self.own * own + self.links * self._sums(own) for own in columns.T]).T

    def solve(self, columns: Floats) -> Floats:
        """By Sherman and Morrison's formula."""
        diagonal = self.own + self.ridge
        solved, links = columns / diagonal[:, None], self.links / diagonal
        links /= 1 + self._sums(links)
        for own in solved.T:
            own -= links * self._sums(own)
        return solved

    def _sums(self, column: Floats) -> Floats:
        return totals(self.levels, self.counted_links * column).take(self.levels.codes)


def blocks_and_means(
    hat: Hat, m: Floats, variances: Floats, squares: Floats
) -> tuple[list[Block], Floats]:
    """K's blocks, and K @ ``variances``. The squared residuals show what the blocks leave out."""
    effects, n = hat.effects, len(m)
    little = effects and hat.rank - effects.factors[0].count < _LITTLE_LEVERAGE * n
    if effects and (little or n > _BLOCK_ROWS):
        levels, means = _LevelBlocks.of(hat, m), m * variances
        if np.ptp(variances):
            rows = levels.rows
            means[rows] = m[rows] * levels.times(means[rows, None])[:, 0]
        return [levels], means if little else means + _between_levels(hat, m, squares)
    basis, fitted = hat.columns(), variances * (1 - m)
    if np.ptp(variances):
        gram = gram_of(basis, counted.times(variances, hat.counts))
        fitted = np.einsum("ij,ij->i", basis @ gram, basis)
    return _dense_blocks(basis, hat.counts, m), np.maximum(variances * (2 * m - 1) + fitted, 0)


def _between_levels(hat: Hat, m: Floats, squares: Floats) -> Floats:
    """Σⱼ Gᵢⱼ² (σⱼ² − σᵢ²), for G = H less the largest factor's part: what other rows add to eᵢ².

    It comes from fits to errors that have the residuals' sizes and random signs.
    """
    assert hat.effects is not None
    largest = Hat(hat.basis[:, :0], hat.effects.largest, hat.counts)
    own, rng, total = squares * reciprocal(m), np.random.default_rng(0), np.zeros(len(m))
    for _ in range(_PROBES):
        errors = np.copysign(np.sqrt(own), rng.random(len(m)) - 0.5)[:, None]
        total += squared_lengths(largest.residuals(errors) - hat.residuals(errors))
    copies = counted.times(np.ones(len(m)), hat.counts)
    return total / _PROBES / copies - (hat.leverage - largest.leverage) * own


def _dense_blocks(basis: Floats, counts: counted.Counts, shares: Floats) -> list[Block]:
    """Past `_BLOCK_ROWS` rows of some leverage, interleaved blocks each stand for all of them."""
    order = np.flatnonzero(shares)
    if not (needed := np.count_nonzero(shares[order] < 1 - NEGLIGIBLE_LEVERAGE)):
        return []
    order = order[np.argsort(shares[order], kind="stable")]
    copies = counted.times(np.ones(len(order)), counted.take(counts, order))
    wanted = np.clip(4 * copies[:needed].sum(), _FEWEST_ROWS, _BLOCK_ROWS)
    taken = max(needed, np.searchsorted(copies.cumsum(), wanted) + 1)
    if taken > needed:  # as if the last row's other copies were left outside
        copies = np.minimum(copies, wanted - copies.cumsum() + copies)
    count = -(-needed // _BLOCK_ROWS)
    blocks: list[Block] = []
    for first in range(count):
        rows, own = order[first:taken:count], copies[first:taken:count]
        m, part = shares[rows], basis[rows]
        square = (part @ part.T) ** 2 * (count * own)
        np.fill_diagonal(square, 0)
        off_diagonal = square.sum(axis=1) + (own - 1) * (1 - m) ** 2
        excess = np.maximum(off_diagonal / (m * (1 - m) + 1e-300), 1)
        square /= np.maximum.outer(excess, excess)
        np.fill_diagonal(square, m - square.sum(axis=1))
        square /= np.outer(m, m)
        ridged = (square + np.diag(ridge(m))).T  # in Fortran's order
        factors = lu_factor(ridged, overwrite_a=True, check_finite=False)
        blocks.append(_DenseBlock(rows, square, factors))
    return blocks
