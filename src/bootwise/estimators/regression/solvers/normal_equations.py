"""Weighted least squares for a block of weights, which also finds the singular replicates."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bootwise.arrays import Floats, Ints
from bootwise.engine.algebra import spanning_order
from bootwise.engine.jit import kernel, simd_kernel
from bootwise.engine.linalg import add_gram, add_rows, solve

# A Cholesky pivot is about 1 or more unless the weights lose a direction.
_SUSPECT_PIVOT = 1e-7
# Up to this width, forming each row's products once and sharing them beats a syrk a replicate.
_NARROW = 40
_PRODUCTS_BYTES = 2**19


@dataclass(frozen=True, eq=False)
class NormalEquations:
    """Of ``residuals`` on the orthonormal ``basis``."""

    basis: Floats
    residuals: Floats

    def solve(self, weights: Floats) -> Floats:
        """A row of coefficients for each row of ``weights``; NaN where it may be singular."""
        n, p = self.basis.shape
        out = np.zeros((len(weights), p))
        if p > _NARROW or len(weights) < p // 2:
            order, coordinates, inverse = self._echelon
            _solve_each(coordinates, order, self.residuals, weights, out)
            return out @ inverse.T
        width = p * (p + 3) // 2
        step = _PRODUCTS_BYTES // (8 * width)
        products, sums = np.empty((step, width)), np.zeros((len(weights), width))
        for at in range(0, n, step):
            rows = slice(at, at + step)
            _products(self.basis[rows], self.residuals[rows], products)
            sums += weights[:, rows] @ products[: min(step, n - at)]
        _solve_sums(sums, out)
        return out

    @cached_property
    def _echelon(self) -> tuple[Ints, Floats, Floats]:
        """Coordinates in which the first p rows of some order are unit vectors, and so are free.

        Returns that order, the other rows' coordinates, and the matrix that leads back.
        """
        order, p = spanning_order(self.basis), self.basis.shape[1]
        inverse = np.linalg.inv(self.basis[order[:p]]).astype(float)
        return order, self.basis[order[p:]] @ inverse, inverse


@simd_kernel
def _solve_each(
    coordinates: Floats, order: Ints, residuals: Floats, weights: Floats, out: Floats
) -> None:
    n, p = coordinates.shape
    gram, own, factors = np.empty((p, p)), np.empty(n), np.empty(n)
    for b in range(len(weights)):
        gram.fill(0.0)
        for j in range(p):
            gram[j, j] = weights[b, order[j]]
            out[b, j] = gram[j, j] * residuals[order[j]]
        for i in range(n):
            own[i] = weights[b, order[p + i]]
            factors[i] = own[i] * residuals[order[p + i]]
        add_gram(coordinates, own, 1.0, gram)
        add_rows(coordinates, factors, out[b])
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
