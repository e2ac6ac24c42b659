"""The Fisher information XᵀWX for many sets of weights at once."""

import numpy as np

from bootwise.arrays import Floats
from bootwise.engine import linalg
from bootwise.engine.jit import kernel, simd_kernel

_ROWS = 256


def inverse_roots(basis: Floats, weights: Floats, ridge: float = 0.0) -> Floats:
    """For (b, n) ``weights``, the upper triangles R with R Rᵀ = (XᵀWX + ridge I)⁻¹, or NaN."""
    roots = np.zeros((len(weights), basis.shape[1], basis.shape[1]))
    _fill_roots(basis, np.ascontiguousarray(weights), ridge, roots)
    return roots


def solved(roots: Floats, vectors: Floats) -> Floats:
    """R Rᵀ v, for each of the (b, p) ``vectors``."""
    return (roots @ (vectors[:, None] @ roots).mT)[..., 0]


def row_variances(basis: Floats, roots: Floats) -> Floats:
    """(b, n): xᵀ R Rᵀ x, the variance of each row's linear predictor."""
    out = np.empty((len(roots), len(basis)))
    _fill_variances(basis, roots, out)
    return out


@kernel
def _fill_roots(basis: Floats, weights: Floats, ridge: float, roots: Floats) -> None:
    for b in range(len(weights)):
        for j in range(basis.shape[1]):
            roots[b, j, j] = ridge
        linalg.add_gram(basis, weights[b], 1.0, roots[b])
        if not linalg.invert_root(roots[b]):
            roots[b, 0, 0] = np.nan


@simd_kernel
def _fill_variances(basis: Floats, roots: Floats, out: Floats) -> None:
    n, p = basis.shape
    rows = np.empty((_ROWS, p))
    for b in range(len(roots)):
        for start in range(0, n, _ROWS):
            count = min(_ROWS, n - start)
            linalg.copy(basis[start : start + count], rows)
            linalg.times_upper(rows[:count], roots[b])
            for i in range(count):
                total = 0.0
                for j in range(p):
                    total += rows[i, j] * rows[i, j]
                out[b, start + i] = total
