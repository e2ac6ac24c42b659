"""The top eigenvalues of many symmetric operators at once, by Lanczos's method.

All operators advance in step, so that one step is a pair of matrix products for the whole batch.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bootwise.arrays import Bools, Floats
from bootwise.engine.jit import kernel, simd_kernel

_TOLERANCE = 1e-10  # on the relative change of each eigenvalue over `_CHECK_EVERY` steps
_CHECK_EVERY = 3


@dataclass(frozen=True, eq=False)
class Krylov:
    """For b operators: ``values`` (b, k), and the tridiagonal form of each on its ``basis``."""

    values: Floats
    converged: Bools
    basis: Floats  # (steps, b, d)
    diagonal: Floats  # (steps, b)
    side: Floats  # (steps, b)

    def vectors(self, j: int) -> Floats:
        """(b, d): eigenvector ``j`` of each operator."""
        steps, size = self.diagonal.shape
        matrices, at = np.zeros((size, steps, steps)), np.arange(steps)
        matrices[:, at, at], matrices[:, at[1:], at[:-1]] = self.diagonal.T, self.side[:-1].T
        return np.einsum("bs,sbd->bd", np.linalg.eigh(matrices)[1][:, :, -1 - j], self.basis)


def most_steps(count: int, dimension: int) -> int:
    """The steps after which the search for ``count`` eigenvalues is given up."""
    return min(90 + 12 * count, dimension)


def lanczos(multiply: Callable[[Floats], Floats], start: Floats, count: int) -> Krylov:
    """``multiply`` applies operator b, which is positive semi-definite, to row b of its argument.

    An exactly repeated eigenvalue is found only once.
    """
    size, dimension = start.shape
    limit = most_steps(count, dimension)
    basis = np.empty((limit + 1, size, dimension))
    diagonal, side = np.empty((2, limit, size))
    basis[0] = start / np.linalg.norm(start, axis=1, keepdims=True)
    values, converged = np.zeros((count, size)), np.zeros(size, dtype=bool)
    for steps in range(1, limit + 1):
        # Lost orthogonality only makes copies of converged eigenvalues, which the top one ignores.
        oldest = 0 if count > 1 else max(steps - 2, 0)
        _extend(basis, multiply(basis[steps - 1]), oldest, steps - 1, diagonal, side)
        if steps >= count and steps % _CHECK_EVERY == 0:
            before = values.copy()
            _top_values(diagonal[:steps], side[:steps], values)
            converged = (values - before <= _TOLERANCE * values + 1e-14 * values[0]).all(axis=0)
            if converged.all():
                break
    return Krylov(values.T, converged, basis[:steps], diagonal[:steps], side[:steps])


@simd_kernel
def _project_out(w: Floats, unit: Floats) -> float:
    along = 0.0
    for i in range(len(w)):
        along += w[i] * unit[i]
    for i in range(len(w)):
        w[i] -= along * unit[i]
    return along


@simd_kernel
def _extend(
    basis: Floats, products: Floats, oldest: int, step: int, diagonal: Floats, side: Floats
) -> None:
    """Make ``products`` orthonormal to the basis from ``oldest`` on, and append them to it."""
    for b in range(len(products)):
        w = products[b]
        diagonal[step, b] = _project_out(w, basis[step, b])
        if step:
            _project_out(w, basis[step - 1, b])
        for s in range(oldest, step + 1):
            _project_out(w, basis[s, b])
        square = 0.0
        for i in range(len(w)):
            square += w[i] * w[i]
        # Once the space is exhausted, zero vectors pad the spectrum with zeros.
        side[step, b] = np.sqrt(square) if square > 1e-30 * diagonal[0, b] ** 2 else 0.0
        scale = 1 / side[step, b] if side[step, b] > 0 else 0.0
        for i in range(len(w)):
            basis[step + 1, b, i] = w[i] * scale


@kernel
def _top_values(diagonal: Floats, side: Floats, values: Floats) -> None:
    """Raise ``values`` (k, b) from lower bounds to the eigenvalues, by Sturm's bisection."""
    steps, size = diagonal.shape
    work = np.empty((5, size))
    low, high, middle, pivot, above = work[0], work[1], work[2], work[3], work[4]
    for j in range(len(values)):
        for b in range(size):
            low[b], high[b] = values[j, b], values[j - 1, b] if j else 0.0
        for s in range(0 if j else steps):
            for b in range(size):
                high[b] = max(high[b], diagonal[s, b] + side[s, b] + side[max(s - 1, 0), b])
        for _ in range(52):
            for b in range(size):
                middle[b], pivot[b], above[b] = (low[b] + high[b]) / 2, np.inf, 0.0
            for s in range(steps):
                _sturm_step(diagonal[s], side[max(s - 1, 0)], middle, pivot, above)
            for b in range(size):
                if above[b] > j:
                    low[b] = middle[b]
                else:
                    high[b] = middle[b]
        for b in range(size):
            values[j, b] = low[b]


@kernel
def _sturm_step(
    diagonal: Floats, side: Floats, shift: Floats, pivot: Floats, above: Floats
) -> None:
    for b in range(len(pivot)):
        value = diagonal[b] - shift[b] - side[b] * side[b] / pivot[b]
        pivot[b] = value if value != 0 else -1e-300
        above[b] += value > 0
