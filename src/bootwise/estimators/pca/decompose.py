"""The principal components of one data set."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bootwise.arrays import Floats

# Cross-products square the condition number, so a wider spectrum than this needs the SVD.
_GRAM_RANGE = 1e-8


@dataclass(frozen=True, eq=False)
class Components:
    """The r non-zero sample eigenvalues, descending, and ``vectors`` (p, r) of ``rows``."""

    values: Floats
    vectors: Floats
    rows: Floats

    @cached_property
    def scores(self) -> Floats:
        """(n, r): the rows along the vectors."""
        return self.rows @ self.vectors


def standardize(data: Floats, correlation: bool) -> tuple[Floats, float]:
    """Centred rows of moderate size, and the factor that restores their eigenvalues' units.

    For a correlation the columns get unit variance, and must not be constant.
    """
    rows = data - data[0]  # exact for a constant column, and nearly so under a large offset
    rows -= rows.mean(axis=0)
    if correlation:
        rows /= np.abs(rows).max(axis=0)
        return unit_variance(rows), 1.0
    size = np.ldexp(1.0, np.frexp(max(rows.max(), -rows.min()))[1])
    rows /= size
    return rows, float(size**2)


def unit_variance(rows: Floats) -> Floats:
    """Centred ``rows`` with each column divided by its standard deviation."""
    return rows / np.sqrt(np.einsum("ij,ij->j", rows, rows) / (len(rows) - 1))


def decompose(rows: Floats, rank: int | None = None) -> Components:
    """The components of centred ``rows``. Each vector's largest entry is positive."""
    n, p = rows.shape
    most = rank or min(n - 1, p)
    squares, vectors = np.linalg.eigh(rows.T @ rows if p < n else rows @ rows.T)
    squares, vectors = squares[::-1][:most], vectors[:, ::-1][:, :most]
    if squares[-1] < _GRAM_RANGE * squares[0]:
        _, singular, right = np.linalg.svd(
            np.linalg.qr(rows, mode="r") if p < n else rows, full_matrices=False
        )
        noise = singular[0] * np.finfo(float).eps * max(np.sqrt(n), p, 16)
        most = rank or int(np.count_nonzero(singular[:most] > noise))
        squares, vectors = np.maximum(singular[:most], noise) ** 2, right[:most].T
    elif p >= n:
        vectors = rows.T @ (vectors / np.sqrt(squares))
    vectors = vectors * np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(most)])
    return Components(squares / (n - 1), vectors, rows)
