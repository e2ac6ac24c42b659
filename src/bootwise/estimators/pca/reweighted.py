"""Eigenvalues of the covariance or correlation matrix under a block of row weights."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bootwise.arrays import Bools, Floats
from bootwise.engine.blocks import BLOCK_BYTES, block_size
from bootwise.estimators.pca.decompose import Decomposition
from bootwise.estimators.pca.dense import reweighted_eigen
from bootwise.estimators.pca.lanczos import lanczos, most_steps

_SINGLE_RANGE = 100
# Up to this width, the rows' products are formed once and shared by the replicates.
_NARROW = 30
_FLOPS = 1e11  # a rough speed of matrix products, for the sizes of blocks


@dataclass(frozen=True, eq=False)
class Reweighted:
    """Solves for the top ``count`` eigenvalues of resamples of the rows of ``sample``."""

    sample: Decomposition
    count: int

    def iterative(self, share: float) -> bool:
        """Whether Lanczos's method beats a full decomposition on that ``share`` of the rows."""
        size = min(share * len(self.rows), self.sample.rank)
        return size > 30 + 4 * self.count and 4 * share > 1 and self._distinct

    @cached_property
    def _distinct(self) -> bool:
        """Whether a typical resample repeats no eigenvalue, as equal counts in one-hot data do."""
        if self.count == 1:
            return True
        counts = np.random.default_rng(0).poisson(size=(1, len(self.rows))).astype(float)
        typical = Reweighted(self.sample, self.sample.rank).solve(counts, counts.sum(axis=1))[0][0]
        typical = typical[typical > 1e-8 * typical[0]]
        spectra = (typical, self.sample.values[: self.count + 1])
        return len(typical) > self.count and all(
            np.all(v[1:] < (1 - 1e-9) * v[:-1]) for v in spectra
        )

    @cached_property
    def rows(self) -> Floats:
        """A covariance has the same spectrum in the scores, of which there are fewer than n."""
        return np.ascontiguousarray(
            self.sample.rows if self.sample.correlation else self.sample.scores
        )

    @cached_property
    def _squares(self) -> Floats:
        """What gives a resample's variances, or for a covariance only their sum."""
        if self.sample.correlation:
            return self.rows**2
        return np.einsum("ij,ij->i", self.rows, self.rows)[:, None]

    def block_size(self, total: int, share: float) -> int:
        """For resamples that hold that ``share`` of the rows."""
        n, d = self.rows.shape
        if self.iterative(share):
            steps = most_steps(self.count, d)
            flops, values = steps * n * d, steps * d // 2 + 4 * n
        else:
            flops, values = min(n, d) * (n * d + 8 * min(n, d) ** 2), n + 3 * min(n, d) ** 2
        # A quarter of the usual number of blocks: matrix products need long ones to reach speed.
        seconds = flops / _FLOPS + 4e-9 * n
        return min(block_size(4 * total, seconds_each=seconds, bytes_each=8 * values), total)

    def solve(
        self, counts: Floats, sizes: Floats, vector: int | None = None
    ) -> tuple[Floats, Floats, Floats]:
        """Eigenvalues (b, count), traces (b,) and, if asked for, one eigenvector (b, p) each.

        ``counts`` (b, n) weigh the rows of resamples that have ``sizes`` rows. All are NaN for
        fewer than two, for a negative weight, and for a correlation with a constant column.
        """
        defined = (sizes > 1) & (counts.min(axis=1) >= 0)
        if not defined.all():
            counts, sizes = np.where(defined[:, None], counts, 1), np.where(defined, sizes, 2)
        total, unbiased = counts.sum(axis=1, keepdims=True), sizes / (sizes - 1)
        # A short block of small subsamples should not read all the rows.
        used = np.flatnonzero(counts.any(axis=0))
        rows = used if 2 * len(used) < counts.shape[1] else slice(None)
        means, second = (counts[:, rows] @ x[rows] / total for x in (self.rows, self._squares))
        if self.sample.correlation:
            variances = second - means**2
            varies = variances > 1e-12 * second
            defined &= varies.all(axis=1)
            scale = 1 / np.sqrt(np.where(varies, variances, 1) * total)
            traces = np.full(len(counts), float(self.rows.shape[1]))
        else:
            scale = np.broadcast_to(np.sqrt(unbiased[:, None] / total), means.shape)
            variance = second[:, 0] - np.vecdot(means, means)
            variance[variance <= 1e-12 * second[:, 0]] = 0  # copies of one row, up to rounding
            traces = variance * unbiased
        values, vectors = np.zeros((len(counts), self.count)), np.zeros_like(means)
        left = np.ones(len(counts), dtype=bool)
        if self.iterative(np.count_nonzero(counts[0]) / counts.shape[1]):
            values, found, converged = self._lanczos(counts, means * np.sqrt(total), scale)
            vectors, left = found[:, vector or 0], ~converged
        if left.any():
            values[left], vectors[left] = self._dense(
                counts[left], means[left], scale[left], vector
            )
        if vector is not None and not self.sample.correlation:
            vectors = vectors @ self.sample.vectors.T
        values[~defined] = traces[~defined] = vectors[~defined] = np.nan
        return values, traces, vectors

    @cached_property
    def _search_rows(self) -> np.ndarray:
        """Single precision halves the time, and finds directions well if the spectrum is narrow."""
        values = self.sample.values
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
        values = self.sample.values
        start = np.minimum(values / values[self.count - 1], 1) ** 2
        if self.sample.correlation:
            start = self.sample.vectors @ start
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
