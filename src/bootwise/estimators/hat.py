"""The hat matrix: leverage, and its blocks and sums by cluster."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import add

import numpy as np
from scipy.sparse import csc_array

from bootwise.arrays import Floats, Ints
from bootwise.checks import check_size
from bootwise.data.groups import Groups, members
from bootwise.engine.algebra import (
    gram_of,
    inverse_root,
    row_pieces,
    squared_lengths,
    times_triangle,
)
from bootwise.errors import SizeError, argument
from bootwise.estimators import counted
from bootwise.estimators.counted import Counts
from bootwise.estimators.effects.effects import Effects
from bootwise.estimators.effects.schur import MOST_INVERTED
from bootwise.estimators.effects.tables import Table

# A row with 1 - leverage under this is fitted exactly, whatever its response.
EXACT_LEVERAGE = 1e-9
# Under this leverage HC2 needs no correction, which saves forming n × n blocks.
NEGLIGIBLE_LEVERAGE = 0.02
# Where no cluster's leverages add up to more, a power of I − H is quicker as a series.
_SERIES_LEVERAGE = 0.25


def residual_share(leverage: Floats) -> Floats:
    """1 - leverage, as a divisor: infinite where the fit is exact, and the residual zero."""
    return np.where(1 - leverage > EXACT_LEVERAGE, 1 - leverage, np.inf)


def leverage_under(basis: Floats, weights: Floats, counts: Counts) -> Floats:
    """hᵢ = wᵢ xᵢᵀ (Σ c w x xᵀ)⁻¹ xᵢ, the leverage of each copy in a fit with ``weights``."""
    pieces, masses = row_pieces(len(basis)), counted.times(weights, counts)
    change = inverse_root(reduce(add, (gram_of(basis[rows], masses[rows]) for rows in pieces)))
    lengths = [squared_lengths(times_triangle(basis[rows], change)) for rows in pieces]
    return weights * np.concatenate(lengths)


def summing_matrix(cluster: Groups, weights: Floats | None = None) -> csc_array:
    """The (G, n) matrix that sums rows by cluster, each times its weight."""
    n = len(cluster.codes)
    weights = np.ones(n) if weights is None else weights
    return csc_array((weights, cluster.codes, np.arange(n + 1)), shape=(cluster.count, n))


@dataclass(frozen=True, eq=False)
class Hat:
    """H, the projection on an orthonormal ``basis`` and on any ``effects`` orthogonal to it.

    Rows hold the roots of their weights. Only `leverage` and `columns` allow for ``counts``; for
    the rest, rows must hold the roots of those too.
    """

    basis: Floats
    effects: Effects | None = None
    counts: Counts = None

    @property
    def rank(self) -> int:
        return self.basis.shape[1] + (self.effects.rank if self.effects else 0)

    @cached_property
    def leverage(self) -> Floats:
        """The diagonal, for one copy of each row."""
        leverage = squared_lengths(self.basis)
        if self.effects:
            leverage += self.effects.leverage / (1 if self.counts is None else self.counts)
        return leverage

    def residuals(self, columns: Floats) -> Floats:
        """``(I - H) @ columns``."""
        if self.effects:
            roots = np.sqrt(self.effects.masses)[:, None]
            columns = roots * self.effects.residuals(columns / roots)
        return columns - self.basis @ (self.basis.T @ columns)

    def coordinates(self, cluster: Groups, column: Floats, rough: bool = False) -> list[Table]:
        """Tables T of a row a cluster, with aᵍᵀ H bʰ = Σ T(a)[g] · T(b)[h] for columns a and b."""
        own = summing_matrix(cluster, column) @ self.basis
        return [own, *(self.effects.coordinates(cluster, column, rough) if self.effects else ())]

    def columns(self, cluster: Groups | None = None) -> Floats:
        """Orthonormal columns that span it all.

        The largest factor is left out if it is nested in ``cluster``: it then changes nothing
        that a cluster's block of H does to residuals (Pustejovsky and Tipton 2018).
        """
        if not self.effects:
            return self.basis
        remedy = f"use {argument('method', 'auto')} or {argument('method', 'cr1')}"
        if not self.effects.is_exact:
            raise SizeError(
                "this method needs the exact hat matrix, which is formed only if the absorbed "
                f"factors other than the largest have at most {MOST_INVERTED:,} levels",
                remedy,
            )
        nested = cluster is not None and self.effects.nested_in(cluster)[0]
        width = self.rank - nested * self.effects.factors[0].count
        check_size("the absorbed effects' hat matrix", 6 * len(self.basis) * width, remedy)
        columns = self.effects.columns(largest=not nested)
        if self.counts is not None:
            columns /= np.sqrt(self.counts)[:, None]
        return np.hstack([self.basis, columns])


def by_size(codes: Ints) -> Iterator[Ints]:
    """For each size of cluster, the (g, size) rows of the clusters that have it."""
    order, starts, sizes = members(codes)
    for size in np.unique(sizes):
        yield order[starts[sizes == size, None] + np.arange(size)]


@dataclass(frozen=True, eq=False)
class HatBlocks:
    """The clusters' diagonal blocks of the hat matrix.

    ``batches`` has an entry for each size of cluster: their rows (g, size), and their blocks'
    eigenvectors (g, size, r) and eigenvalues (g, r).
    """

    batches: list[tuple[Ints, Floats, Floats]]

    @classmethod
    def of(cls, basis: Floats, codes: Ints, middle: Floats | None = None) -> "HatBlocks":
        """Of ``basis @ basis.T``, or of ``basis @ middle @ basis.T`` for a symmetric ``middle``."""
        batches = []
        for rows in by_size(codes):
            parts = basis[rows]
            if middle is not None and rows.shape[1] <= basis.shape[1]:
                values, vectors = np.linalg.eigh(parts @ middle @ parts.mT)
            elif middle is not None:
                span, triangle = np.linalg.qr(parts)
                values, vectors = np.linalg.eigh(triangle @ middle @ triangle.mT)
                vectors = span @ vectors
            elif rows.shape[1] <= basis.shape[1]:
                values, vectors = np.linalg.eigh(parts @ parts.mT)
            else:
                values, right = np.linalg.eigh(parts.mT @ parts)
                vectors = parts @ (right / np.sqrt(np.maximum(values, 1e-14))[:, None])
            batches.append((rows, vectors, np.clip(values, 0 if middle is None else None, 1)))
        return cls(batches)

    def apply(self, function: Callable[[Floats], Floats], columns: Floats) -> Floats:
        """``function(H_gg) @ columns`` in each cluster, for a function that is 1 at 0."""
        out = columns.copy()
        for rows, vectors, leverage in self.batches:
            excess = function(leverage)[..., None] - 1
            out[rows] += vectors @ (excess * (vectors.mT @ columns[rows]))
        return out

    def own_directions(self, basis: Floats) -> Iterator[tuple[int, Floats]]:
        """For each cluster that alone determines some directions: a row of it, and them."""
        for rows, vectors, leverage in self.batches:
            alone = leverage > 1 - EXACT_LEVERAGE
            for g in np.flatnonzero(alone.any(axis=1)):
                yield rows[g, 0], basis[rows[g]].T @ vectors[g][:, alone[g]]


def adjusted_for_leverage(hat: Hat, cluster: Groups, columns: Floats, power: float) -> Floats:
    """``(I - H_gg)**-power @ columns`` in each cluster, without what it alone determines."""
    basis = hat.columns(cluster)
    if (most := np.bincount(cluster.codes, squared_lengths(basis)).max()) > _SERIES_LEVERAGE:
        return HatBlocks.of(basis, cluster.codes).apply(
            lambda h: residual_share(h) ** -power, columns
        )
    out = np.empty_like(columns)
    for rows in by_size(cluster.codes):  # the binomial series, by Horner's rule
        parts, given = basis[rows], columns[rows]
        blocks = parts @ parts.mT if rows.shape[1] <= 2 * basis.shape[1] else None
        bound = most if blocks is None else np.sqrt(np.einsum("gij,gij->g", blocks, blocks).max())
        total = given
        for order in range(int(np.log(1e-12) / np.log(max(bound, 1e-6))), 0, -1):
            total = parts @ (parts.mT @ total) if blocks is None else blocks @ total
            total = given + total * ((power + order - 1) / order)
        out[rows] = total
    return out
