"""The principal components of one data set."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bootwise.arrays import Floats
from bootwise.estimators.pca.weighting import Weighting

# Cross-products square the condition number, so a wider spectrum than this needs the SVD.
_GRAM_RANGE = 1e-8


@dataclass(frozen=True, eq=False)
class Decomposition:
    """The r non-zero sample eigenvalues, descending, and ``vectors`` (p, r) of centred ``rows``.

    For a ``correlation`` the columns have unit variance. ``unit`` restores the eigenvalues' units.
    """

    rows: Floats
    weighting: Weighting
    correlation: bool
    values: Floats
    vectors: Floats
    unit: float

    @classmethod
    def of(
        cls, data: Floats, weighting: Weighting, correlation: bool, rank: int | None = None
    ) -> "Decomposition":
        """For a correlation no column may be constant. ``rank`` is r, if it is known."""
        rows = data - data[0]  # exact for a constant column, and nearly so under a large offset
        rows -= weighting.mean(rows)
        size = 1.0
        if correlation:
            rows /= np.abs(rows).max(axis=0)
            rows /= np.sqrt(weighting.variances(rows))
        else:
            size = float(np.ldexp(1.0, np.frexp(max(rows.max(), -rows.min()))[1]))
            rows /= size
        squares, vectors = principal_axes(weighting.rooted(rows), rank)
        return cls(rows, weighting, correlation, squares / (weighting.n - 1), vectors, size**2)

    @property
    def rank(self) -> int:
        return len(self.values)

    @cached_property
    def scores(self) -> Floats:
        """(n, r): the rows along the vectors."""
        return self.rows @ self.vectors


def principal_axes(rows: Floats, rank: int | None = None) -> tuple[Floats, Floats]:
    """The non-zero eigenvalues and vectors of XᵀX, each vector with its largest entry positive."""
    n, p = rows.shape
    most = rank or min(n - 1, p)
    squares, vectors = np.linalg.eigh(rows.T @ rows if p < n else rows @ rows.T)
    squares, vectors = squares[::-1][:most], vectors[:, ::-1][:, :most]
    if squares[-1] <= _GRAM_RANGE * squares[0]:
        _, singular, right = np.linalg.svd(
            np.linalg.qr(rows, mode="r") if p < n else rows, full_matrices=False
        )
        noise = singular[0] * np.finfo(float).eps * max(np.sqrt(n), p, 16)
        most = rank or int(np.count_nonzero(singular[:most] > noise))
        squares, vectors = np.maximum(singular[:most], noise) ** 2, right[:most].T
    elif p >= n:
        vectors = rows.T @ (vectors / np.sqrt(squares))
    return squares, vectors * np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(most)])


def eigenvalue_influence(rows: Floats, vectors: Floats, values: Floats | None) -> Floats:
    """(n, k): (x·v)², the influence of row x on the eigenvalue of v, up to a constant.

    For a correlation, pass the eigenvalues λ: a row also changes the standard deviations that
    divide the columns, which takes away λ Σⱼ xⱼ² vⱼ².
    """
    squares = (rows @ vectors) ** 2
    return squares if values is None else squares - (rows**2 @ vectors**2) * values
