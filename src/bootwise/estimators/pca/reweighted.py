"""Eigenvalues of the covariance or correlation matrix under a block of row counts."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bootwise.arrays import Bools, Floats
from bootwise.data.units import Units
from bootwise.engine.blocks import BLOCK_BYTES, Block, block_size
from bootwise.engine.run import Run
from bootwise.estimators.pca.dense import reweighted_eigen
from bootwise.estimators.pca.lanczos import lanczos, most_steps
from bootwise.estimators.pca.moments import Moments
from bootwise.schemes.subsets import Subsample
from bootwise.schemes.weights import Multinomial

_SINGLE_RANGE = 100
# Up to this width, the rows' products are formed once and shared by the replicates.
_NARROW = 30
_FLOPS = 1e11  # a rough speed of matrix products, for the sizes of blocks


@dataclass(frozen=True, eq=False)
class Reweighted:
    """Solves for the top ``count`` eigenvalues of resamples of the rows of ``moments``.

    ``iterative`` picks Lanczos's method over a full decomposition of each matrix.
    """

    moments: Moments
    count: int
    iterative: bool

    @classmethod
    def choose(cls, moments: Moments, count: int, typical: Floats) -> "Reweighted":
        """The faster solver for resamples like the one with the counts ``typical``."""
        kept = int(np.count_nonzero(typical))
        iterative = min(kept, moments.rank) > 30 + 4 * count and 4 * kept > len(typical)
        if iterative and count > 1:  # as in one-hot data, where equal counts repeat an eigenvalue
            values = cls(moments, moments.rank, False).solve(typical[None])[0][0]
            values = values[values > 1e-8 * values[0]]
            iterative = len(values) > count and bool(np.all(values[1:] < (1 - 1e-9) * values[:-1]))
        return cls(moments, count, iterative)

    @cached_property
    def rows(self) -> Floats:
        """A covariance has the same spectrum in the scores, of which there are fewer than n."""
        return np.ascontiguousarray(
            self.moments.rows if self.moments.correlation else self.moments.scores
        )

    @cached_property
    def _squares(self) -> Floats:
        """What gives a resample's variances, or for a covariance only their sum."""
        if self.moments.correlation:
            return self.rows**2
        return np.einsum("ij,ij->i", self.rows, self.rows)[:, None]

    def block_size(self, total: int) -> int:
        n, d = self.rows.shape
        if self.iterative:
            steps = most_steps(self.count, d)
            flops, values = steps * n * d, steps * d // 2 + 4 * n
        else:
            flops, values = min(n, d) * (n * d + 8 * min(n, d) ** 2), n + 3 * min(n, d) ** 2
        # A quarter of the usual number of blocks: matrix products need long ones to reach speed.
        seconds = flops / _FLOPS + 4e-9 * n
        return min(block_size(4 * total, seconds_each=seconds, bytes_each=8 * values), total)

    def solve(self, counts: Floats, vector: int | None = None) -> tuple[Floats, Floats, Floats]:
        """Eigenvalues (b, count), traces (b,) and, if asked for, one eigenvector (b, p) each.

        All are NaN where a correlation is undefined, because a column has become constant.
        """
        total = counts.sum(axis=1, keepdims=True)
        # A short block of small subsamples should not read all the rows.
        used = np.flatnonzero(counts.any(axis=0))
        rows = used if 2 * len(used) < counts.shape[1] else slice(None)
        means, second = (counts[:, rows] @ x[rows] / total for x in (self.rows, self._squares))
        if self.moments.correlation:
            variances = second - means**2
            varies = variances > 1e-12 * second
            defined = varies.all(axis=1)
            scale = 1 / np.sqrt(np.where(varies, variances, 1) * total)
            traces = np.full(len(counts), float(self.rows.shape[1]))
        else:
            defined = np.ones(len(counts), dtype=bool)
            scale = np.broadcast_to(1 / np.sqrt(total - 1), means.shape)
            variance = second[:, 0] - np.vecdot(means, means)
            variance[variance <= 1e-12 * second[:, 0]] = 0  # copies of one row, up to rounding
            traces = variance * (total / (total - 1))[:, 0]
        values, vectors = np.zeros((len(counts), self.count)), np.zeros_like(means)
        left = np.ones(len(counts), dtype=bool)
        if self.iterative:
            values, found, converged = self._lanczos(counts, means * np.sqrt(total), scale)
            vectors, left = found[:, vector or 0], ~converged
        if left.any():
            values[left], vectors[left] = self._dense(
                counts[left], means[left], scale[left], vector
            )
        if vector is not None and not self.moments.correlation:
            vectors = vectors @ self.moments.components.vectors.T
        values[~defined] = traces[~defined] = vectors[~defined] = np.nan
        return values, traces, vectors

    @cached_property
    def _search_rows(self) -> np.ndarray:
        """Single precision halves the time, and finds directions well if the spectrum is narrow."""
        values = self.moments.values
        narrow = values[0] < _SINGLE_RANGE * values[self.count - 1]
        return self.rows.astype(np.float32) if narrow else self.rows

    def _lanczos(
        self, counts: Floats, centre: Floats, scale: Floats
    ) -> tuple[Floats, Floats, Bools]:
        """The matrix is diag(scale) (Xᵀ diag(counts) X - centre centreᵀ) diag(scale)."""
        rows = self._search_rows
        weights, shift, factor = (x.astype(rows.dtype) for x in (counts, centre, scale))
        scores = np.empty_like(weights)

        def multiply(vectors: np.ndarray) -> np.ndarray:
            scaled = vectors * factor
            np.multiply(np.dot(scaled, rows.T, out=scores), weights, out=scores)
            product = np.dot(scores, rows)
            product -= shift * np.einsum("bd,bd->b", shift, scaled)[:, None]
            product *= factor
            return product

        # Near the sample's leading components, but orthogonal to no eigenvector.
        values = self.moments.values
        start = np.minimum(values / values[self.count - 1], 1) ** 2
        if self.moments.correlation:
            start = self.moments.components.vectors @ start
        start = start + 0.01 * np.cos(np.arange(len(start)))
        rough, vectors, converged = lanczos(
            multiply, np.broadcast_to(start.astype(rows.dtype), centre.shape), self.count
        )
        # The variance along each direction, in double precision, errs by the square of its error.
        vectors, values = vectors.astype(float), np.empty_like(rough)
        vectors /= np.maximum(np.linalg.norm(vectors, axis=2, keepdims=True), 1e-300)
        for j in range(self.count):
            scaled = vectors[:, j] * scale
            squares = np.dot(scaled, self.rows.T) ** 2
            values[:, j] = np.vecdot(squares, counts) - np.vecdot(centre, scaled) ** 2
        return values, vectors, converged & (np.abs(values - rough) < 1e-3 * rough).all(axis=1)

    def _dense(
        self, counts: Floats, means: Floats, scale: Floats, vector: int | None
    ) -> tuple[Floats, Floats]:
        n, d = self.rows.shape
        values, vectors = np.zeros((len(counts), self.count)), np.zeros_like(means)
        if d > _NARROW or n * d * (d + 1) > BLOCK_BYTES:
            which, scale = -1 if vector is None else vector, np.ascontiguousarray(scale)
            reweighted_eigen(self.rows, counts, means, scale, which, values, vectors)
            return values, vectors
        matrices, (i, j) = np.zeros((len(counts), d, d)), np.tril_indices(d)
        centring = means[:, i] * means[:, j] * counts.sum(axis=1, keepdims=True)
        matrices[:, i, j] = (np.dot(counts, self._products) - centring) * scale[:, i] * scale[:, j]
        values[:] = np.linalg.eigvalsh(matrices)[:, ::-1][:, : self.count]
        if vector is not None:
            vectors = np.linalg.eigh(matrices)[1][:, :, -1 - vector]
        return np.maximum(values, 0), vectors

    @cached_property
    def _products(self) -> Floats:
        """Each row's products of pairs of columns: one matrix product then serves a block."""
        i, j = np.tril_indices(self.rows.shape[1])
        return self.rows[:, i] * self.rows[:, j]


def reweighting(
    plain: Moments, count: int, subsample_size: int | None, run: Run
) -> tuple[Reweighted, Callable[[Block], Floats]]:
    """A solver for ``count`` eigenvalues, and what draws the row counts of a block."""
    n = len(plain.rows)
    units = Units(np.array([0, n]), np.arange(n))
    scheme = Multinomial() if subsample_size is None else Subsample(subsample_size)
    typical = scheme.weights(units, Block(run.key("choice of solver"), 0, 1))[0]
    return Reweighted.choose(plain, count, typical), lambda block: scheme.weights(units, block)
