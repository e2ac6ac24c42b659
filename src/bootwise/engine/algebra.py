"""Dense algebra on the rows of a tall matrix."""

import numpy as np
from scipy.linalg import cholesky, lu
from scipy.linalg.blas import dtrmm
from scipy.linalg.lapack import dtrtri

from bootwise.arrays import Floats, Ints

_WIDE, _PIECE, _JOINED = 200, 4096, 64


def reciprocal(values: Floats) -> Floats:
    """1 / ``values``, and 0 for 0."""
    return np.divide(1, values, out=np.zeros(values.shape), where=values > 0)


def squared_lengths(rows: Floats) -> Floats:
    return np.einsum("ij,ij->i", rows, rows)


def quadratic(rows: Floats, matrix: Floats) -> Floats:
    """The diagonal of ``rows @ matrix @ rows.T``."""
    return np.einsum("kj,kj->k", rows @ matrix, rows)


def column_ranges(rows: Floats) -> tuple[Floats, Floats]:
    """Each column's least and greatest. NumPy is slow along short rows, so they are joined."""
    (n, p), whole = rows.shape, len(rows) // _JOINED * _JOINED
    if n < _PIECE or not rows.flags.c_contiguous:
        return rows.min(axis=0), rows.max(axis=0)
    joined = rows[:whole].reshape(-1, _JOINED * p)
    ends = np.vstack(
        [joined.min(axis=0).reshape(-1, p), joined.max(axis=0).reshape(-1, p), rows[whole:]]
    )
    return ends.min(axis=0), ends.max(axis=0)


def unit_rows(matrix: Floats) -> tuple[Floats, Floats]:
    """The rows scaled to length 1, those of zeros apart, and the lengths that they had."""
    lengths = np.linalg.norm(matrix, axis=1)
    return matrix / np.where(lengths > 0, lengths, 1)[:, None], lengths


def times_triangle(rows: Floats, upper: Floats, transposed: bool = False) -> Floats:
    """``rows @ upper`` or ``rows @ upper.T``; a wide triangle takes half the operations."""
    if len(upper) < _WIDE:
        return rows @ (upper.T if transposed else upper)
    return dtrmm(1.0, upper, rows.T, trans_a=not transposed).T


def gram_of(rows: Floats, weights: Floats) -> Floats:
    """``rows.T @ diag(weights) @ rows``, for weights that are not negative."""
    if not (used := weights > 0).all():
        rows, weights = rows[used], weights[used]
    scaled = np.sqrt(weights)[:, None] * rows
    return scaled.T @ scaled


def invert(triangle: Floats) -> Floats:
    return dtrtri(triangle)[0]


def inverse_root(gram: Floats) -> Floats:
    """The upper triangle that makes columns with these cross-products orthonormal."""
    return invert(cholesky(gram, check_finite=False))


def orthonormalise(basis: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """``(sqrt(weights) * basis @ change, change)``, the first with orthonormal columns."""
    rows = np.sqrt(weights)[:, None] * basis
    change = inverse_root(rows.T @ rows)
    return times_triangle(rows, change), change


def row_pieces(n: int) -> list[slice]:
    """Runs of rows that are short enough to stay in the cache."""
    return [slice(at, min(at + _PIECE, n)) for at in range(0, n, _PIECE)]


def spanning_order(rows: Floats) -> Ints:
    """An order of the rows whose first p span well and are long, by partial pivoting."""
    return np.argsort(lu(rows, p_indices=True, check_finite=False)[0]).astype(np.int64)
