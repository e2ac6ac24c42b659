"""The top eigenvalues of many symmetric operators at once, by Lanczos's method.

All operators advance in step, so that one step is a pair of matrix products for the whole batch.
"""

from collections.abc import Callable

import numpy as np

from bootwise.arrays import Bools, Floats
from bootwise.engine.jit import kernel, simd_kernel

_TOLERANCE = 1e-8  # on the relative change of each eigenvalue over `_CHECK_EVERY` steps
_CHECK_EVERY = 3


def most_steps(count: int, dimension: int) -> int:
    """The steps after which the search for ``count`` eigenvalues is given up."""
    return min(90 + 12 * count, dimension)


def lanczos(
    multiply: Callable[[np.ndarray], np.ndarray], start: np.ndarray, count: int
) -> tuple[Floats, np.ndarray, Bools]:
    """Eigenvalues (b, count), eigenvectors (b, count, d), and which operators converged.

    ``multiply`` applies operator b, which is positive semi-definite, to row b of its argument.
    The precision is that of ``start`` (b, d). An exactly repeated eigenvalue is found only once.
    """
    size, dimension = start.shape
    limit = most_steps(count, dimension)
    basis = np.empty((limit + 1, size, dimension), start.dtype)
    diagonal, side = np.empty((2, limit, size))
    basis[0] = start / np.linalg.norm(start, axis=1, keepdims=True)
    values, before = np.zeros((2, count, size))
    for steps in range(1, limit + 1):
        _extend(basis, multiply(basis[steps - 1]), steps - 1, diagonal, side)
        if steps < limit and (steps < count or steps % _CHECK_EVERY):
            continue
        # The lowest tends to settle last, so the others are found only once it has.
        before[:] = values
        _top_values(diagonal[:steps], side, values, count - 1, count)
        if steps < limit and (values[-1] - before[-1] > _TOLERANCE * values[-1]).any():
            continue
        _top_values(diagonal[: max(steps - _CHECK_EVERY, 1)], side, before, 0, count - 1)
        _top_values(diagonal[:steps], side, values, 0, count - 1)
        converged = np.asarray((values - before <= _TOLERANCE * values).all(axis=0))
        if converged.all():
            break
    weights = np.zeros((size, count, steps))
    _tridiagonal_vectors(diagonal[:steps], side[:steps], values, weights)
    return values.T, weights.astype(start.dtype) @ basis[:steps].swapaxes(0, 1), converged


@simd_kernel
def _project_out(w: Floats, unit: Floats) -> float:
    along = w.dtype.type(0)
    for i in range(len(w)):
        along += w[i] * unit[i]
    for i in range(len(w)):
        w[i] -= along * unit[i]
    return along


@simd_kernel
def _extend(basis: Floats, products: Floats, step: int, diagonal: Floats, side: Floats) -> None:
    """Make ``products`` orthonormal to the basis, and append them to it."""
    for b in range(len(products)):
        w = products[b]
        diagonal[step, b] = _project_out(w, basis[step, b])
        if step:
            _project_out(w, basis[step - 1, b])
        for s in range(step + 1):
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
def _top_values(diagonal: Floats, side: Floats, values: Floats, first: int, stop: int) -> None:
    """Raise ``values[first:stop]`` from lower bounds to the eigenvalues, by Sturm's bisection."""
    steps, size = diagonal.shape
    work = np.empty((5, size))
    low, high, middle, pivot, above = work[0], work[1], work[2], work[3], work[4]
    for j in range(first, stop):
        for b in range(size):
            low[b], high[b] = values[j, b], values[j - 1, b] if j > first else 0.0
        for s in range(0 if j > first else steps):
            for b in range(size):
                high[b] = max(high[b], diagonal[s, b] + side[s, b] + side[max(s - 1, 0), b])
        for _ in range(100):
            unsettled = False
            for b in range(size):
                middle[b], pivot[b], above[b] = (low[b] + high[b]) / 2, np.inf, 0.0
                unsettled |= high[b] - low[b] > 1e-10 * low[b]
            if not unsettled:
                break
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


@kernel
def _tridiagonal_vectors(diagonal: Floats, side: Floats, values: Floats, out: Floats) -> None:
    """Eigenvectors (b, k, steps), unscaled, by twisted factorisation (Parlett and Dhillon 1997)."""
    steps = len(diagonal)
    down, up = np.empty(steps), np.empty(steps)
    for b in range(out.shape[0]):
        for j in range(out.shape[1]):
            pivot = np.inf
            for s in range(steps):
                pivot = diagonal[s, b] - values[j, b] - side[max(s - 1, 0), b] ** 2 / pivot
                down[s] = pivot = pivot if pivot != 0 else 1e-100
            pivot, least, twist = np.inf, np.inf, 0
            for s in range(steps - 1, -1, -1):
                residual = abs(down[s] - side[s, b] ** 2 / pivot)
                if residual < least:
                    least, twist = residual, s
                pivot = diagonal[s, b] - values[j, b] - side[s, b] ** 2 / pivot
                up[s] = pivot = pivot if pivot != 0 else 1e-100
            out[b, j, twist] = 1.0
            for s in range(twist - 1, -1, -1):
                out[b, j, s] = -side[s, b] * out[b, j, s + 1] / down[s]
            for s in range(twist + 1, steps):
                out[b, j, s] = -side[s - 1, b] * out[b, j, s - 1] / up[s]
