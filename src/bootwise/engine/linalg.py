"""BLAS and LAPACK inside kernels.

SciPy's Python wrappers hold the GIL, and ctypes pointers defeat the disk cache, so SciPy's Cython
routines are bound by symbol name. They see a C-ordered matrix as its transpose.
"""

import numpy as np

from bootwise.arrays import Floats
from bootwise.engine.jit import kernel, simd_kernel
from bootwise.engine.jit import routine as _routine

_N, _T, _L, _V, _I = (np.uint8(ord(letter)) for letter in "NTLVI")
_GRAM_ROWS = 384


_dgetrf, _dgetrs = _routine("lapack", "dgetrf"), _routine("lapack", "dgetrs")
_dgemv, _dsyrk = _routine("blas", "dgemv"), _routine("blas", "dsyrk")
_dcopy, _dtrsv = _routine("blas", "dcopy"), _routine("blas", "dtrsv")
_dpotrf, _dsyevr = _routine("lapack", "dpotrf"), _routine("lapack", "dsyevr")
_dtrmm, _dtrtri = _routine("blas", "dtrmm"), _routine("lapack", "dtrtri")


@kernel
def times(matrix: Floats, vector: Floats, out: Floats) -> None:
    """``out = matrix @ vector``."""
    n, p = matrix.shape
    _dgemv((_T, p, n, 1.0, matrix, p, vector, 1, 0.0, out, 1))


@kernel
def add_rows(matrix: Floats, factors: Floats, out: Floats) -> None:
    """``out += factors @ matrix``."""
    n, p = matrix.shape
    _dgemv((_N, p, n, 1.0, matrix, p, factors, 1, 1.0, out, 1))


@kernel
def copy(source: Floats, out: Floats) -> None:
    """``out[:] = source``, which takes Numba seconds to compile."""
    _dcopy((source.size, source, 1, out, 1))


@simd_kernel
def add_gram(matrix: Floats, weights: Floats, sign: float, gram: Floats) -> None:
    """Add ``w * outer(row, row)`` to the upper triangle, for rows whose ``w`` has this sign."""
    n, p = matrix.shape
    rows = np.empty((min(n, _GRAM_ROWS), p))
    count = 0
    for i in range(n):
        if sign * weights[i] > 0:
            root = np.sqrt(sign * weights[i])
            for j in range(p):
                rows[count, j] = root * matrix[i, j]
            count += 1
        if count == _GRAM_ROWS or (i == n - 1 and count > 0):
            _dsyrk((_L, _N, p, count, sign, rows, p, 1.0, gram, p))
            count = 0


@kernel
def solve_square(matrix: Floats, vector: Floats, least_pivot: float) -> bool:
    """As `solve`, for any square ``matrix`` and the first entries of ``vector``."""
    size = len(matrix)
    pivots, info = np.empty(size, np.int32), np.empty(1, np.int32)
    _dgetrf((size, size, matrix, size, pivots, info))
    for j in range(size):
        if not abs(matrix[j, j]) > least_pivot:
            return False
    _dgetrs((_T, size, 1, matrix, size, pivots, vector, size, info))
    return True


@kernel
def solve(gram: Floats, vector: Floats, least_pivot: float) -> bool:
    """Overwrite ``vector`` with the solution, and ``gram`` with its Cholesky factor.

    False, and no solution, if a pivot is not above ``least_pivot``.
    """
    p = len(vector)
    info = np.empty(1, np.int32)
    _dpotrf((_L, p, gram, p, info))
    for j in range(p):
        if info[0] != 0 or not gram[j, j] * gram[j, j] > least_pivot:
            return False
    solve_again(gram, vector)
    return True


@kernel
def solve_again(factor: Floats, vector: Floats) -> None:
    """As `solve`, with the factor that it left."""
    p = len(vector)
    _dtrsv((_L, _N, _N, p, factor, p, vector, 1))
    _dtrsv((_L, _T, _N, p, factor, p, vector, 1))


@kernel
def invert_root(gram: Floats) -> bool:
    """Overwrite an upper triangle with the inverse of its Cholesky factor, if it has one."""
    p = len(gram)
    info = np.empty(1, np.int32)
    _dpotrf((_L, p, gram, p, info))
    if info[0] == 0:
        _dtrtri((_L, _N, p, gram, p, info))
    return info[0] == 0


@kernel
def times_upper(rows: Floats, upper: Floats) -> None:
    """``rows[:] = rows @ upper``, for an upper triangle."""
    n, p = rows.shape
    _dtrmm((_L, _L, _N, _N, p, n, 1.0, upper, p, rows, p))


@kernel
def smaller_gram(matrix: Floats) -> Floats:
    """The upper triangle of ``matrix.T @ matrix`` or, if it is smaller, ``matrix @ matrix.T``."""
    n, p = matrix.shape
    size = min(n, p)
    gram = np.empty((size, size))
    _dsyrk((_L, _N if p <= n else _T, size, max(n, p), 1.0, matrix, p, 0.0, gram, size))
    return gram


@kernel
def top_eigenvalues(gram: Floats, values: Floats, which: int) -> Floats:
    """Fill ``values``, descending and padded with zeros, and return eigenvector ``which``.

    That is NaN if there is none, or if ``which`` is -1. ``gram`` is overwritten.
    """
    size = len(gram)
    # Bisection finds a few eigenvalues sooner than the QR iteration finds them all.
    count = len(values) if 8 * len(values) < size else size
    found, vectors = np.empty(size), np.empty((count if which >= 0 else 1, size))
    work, whole = np.empty(40 * size), np.empty(10 * size, np.int32)
    support, status = np.empty(2 * size, np.int32), np.empty(2, np.int32)
    problem = (_V if which >= 0 else _N, _I, _L, size, gram, size, 0.0, 0.0, size - count + 1, size)
    space = (work, len(work), whole, len(whole), status[1:])
    _dsyevr((*problem, 0.0, status, found, vectors, size, support, *space))
    failed = status[1] != 0 or status[0] != count
    for j in range(len(values)):
        values[j] = np.nan if failed else max(found[count - 1 - j], 0.0) if j < count else 0.0
    if failed or not 0 <= which < count:
        return np.full(size, np.nan)
    return vectors[count - 1 - which]
