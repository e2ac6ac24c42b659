"""The hat matrix: leverage, and its blocks and sums by cluster."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np
from scipy.sparse import csr_array

from bootwise.arrays import Floats, Ints
from bootwise.data.groups import Groups, members
from bootwise.engine.algebra import (
    gram_of,
    inverse_root,
    row_pieces,
    squared_lengths,
    times_triangle,
)
from bootwise.estimators import counted
from bootwise.estimators.counted import Counts

# A row with 1 - leverage under this is fitted exactly, whatever its response.
EXACT_LEVERAGE = 1e-9
# Under this leverage HC2 needs no correction, which saves forming n × n blocks.
NEGLIGIBLE_LEVERAGE = 0.02


def residual_share(leverage: Floats) -> Floats:
    """1 - leverage, as a divisor: infinite where the fit is exact, and the residual zero."""
    return np.where(1 - leverage > EXACT_LEVERAGE, 1 - leverage, np.inf)


def leverage_under(basis: Floats, weights: Floats, counts: Counts) -> Floats:
    """hᵢ = wᵢ xᵢᵀ (Σ c w x xᵀ)⁻¹ xᵢ, the leverage of each copy in a fit with ``weights``."""
    pieces, masses = row_pieces(len(basis)), counted.times(weights, counts)
    change = inverse_root(reduce(add, (gram_of(basis[rows], masses[rows]) for rows in pieces)))
    lengths = [squared_lengths(times_triangle(basis[rows], change)) for rows in pieces]
    return weights * np.concatenate(lengths)


def summing_matrix(cluster: Groups) -> csr_array:
    """The (G, n) matrix that sums rows by cluster."""
    n = len(cluster.codes)
    return csr_array((np.ones(n), (cluster.codes, np.arange(n))), shape=(cluster.count, n))


def weighted_by(summing: csr_array, weights: Floats) -> csr_array:
    """Rows of a `summing_matrix` that weight what they sum."""
    return csr_array((weights[summing.indices], summing.indices, summing.indptr), summing.shape)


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
            if middle is not None:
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


def adjusted_for_leverage(
    basis: Floats, cluster: Groups, columns: Floats, n: float, caution: float = 0.0
) -> Floats:
    """``(I - H_gg)**-0.5 @ columns`` in each cluster, without what the cluster alone determines.

    Where leverage is above p / n, the power grows by ``caution``: from CR2 at 0 to CR3 at 0.5.
    """
    average = 1 - basis.shape[1] / n

    def gain(leverage: Floats) -> Floats:
        m = residual_share(leverage)
        return m**-0.5 * np.clip(average / m, 1, 10) ** caution

    return HatBlocks.of(basis, cluster.codes).apply(gain, columns)
