"""Weighted least squares for a block of weights, which also finds the singular replicates."""

import numpy as np

from bootwise.arrays import Floats
from bootwise.engine.jit import kernel, simd_kernel
from bootwise.regression.solvers.linalg import add_gram, add_rows, solve

# The basis is orthonormal, so a Cholesky pivot is near 1 unless the weights lose a direction.
_SUSPECT_PIVOT = 1e-7
# Up to this width, forming each row's products once and sharing them beats a syrk a replicate.
_NARROW = 40
_PRODUCTS_BYTES = 2**19


def weighted_solutions(basis: Floats, residuals: Floats, weights: Floats) -> Floats:
    """A row of coefficients for each row of ``weights``; NaN where it may be singular."""
    n, p = basis.shape
    out = np.zeros((len(weights), p))
    if p > _NARROW or len(weights) < p // 2:
        _solve_each(basis, residuals, weights, out)
        return out
    width = p * (p + 3) // 2
    step = _PRODUCTS_BYTES // (8 * width)
    products, sums = np.empty((step, width)), np.zeros((len(weights), width))
    for at in range(0, n, step):
        rows = slice(at, at + step)
        _products(basis[rows], residuals[rows], products)
        sums += weights[:, rows] @ products[: min(step, n - at)]
    _solve_sums(sums, out)
    return out


@simd_kernel
def _solve_each(basis: Floats, residuals: Floats, weights: Floats, out: Floats) -> None:
    n, p = basis.shape
    gram, factors = np.empty((p, p)), np.empty(n)
    for b in range(len(weights)):
        gram.fill(0.0)
        add_gram(basis, weights[b], 1.0, gram)
        for i in range(n):
            factors[i] = weights[b, i] * residuals[i]
        add_rows(basis, factors, out[b])
        if not solve(gram, out[b], _SUSPECT_PIVOT):
            out[b].fill(np.nan)


@simd_kernel
def _products(basis: Floats, residuals: Floats, out: Floats) -> None:
    """Each row's terms of the normal equations: the right side, then a packed triangle."""
    p = np.uint64(basis.shape[1])  # unsigned indices spare the checks for negative ones
    for i in range(len(basis)):
        for j in range(p):
            out[i, j] = basis[i, j] * residuals[i]
        at = p
        for j in range(p):
            factor = basis[i, j]
            for k in range(j, p):
                out[i, at + k - j] = factor * basis[i, k]
            at += p - j


@kernel
def _solve_sums(sums: Floats, out: Floats) -> None:
    p = out.shape[1]
    gram = np.empty((p, p))
    for b in range(len(sums)):
        at = p
        for j in range(p):
            out[b, j] = sums[b, j]
            for k in range(j, p):
                gram[j, k] = sums[b, at]
                at += 1
        if not solve(gram, out[b], _SUSPECT_PIVOT):
            out[b].fill(np.nan)
