"""Kernels for a score that is clipped to [low, high]: Newton's method on the inlier set.

The objective is piecewise quadratic, so with an exact line search the method ends once it has the
right inliers. Their Gram matrix is updated by the rows that enter or leave.
"""

import numpy as np

from bootwise.arrays import Floats, Ints
from bootwise.engine.jit import simd_kernel
from bootwise.regression.solvers.linalg import add_gram, add_rows, copy, solve, times

# Converged when the gradient is this small beside the scores that it sums.
TOLERANCE = 1e-10
_DAMPING = 0.02


@simd_kernel
def _line_search(
    weights: Floats,
    residuals: Floats,
    moves: Floats,
    low: float,
    high: float,
    pull: float,
    stiffness: float,
) -> float:
    """The step at which the slope, a piecewise linear function of it, is zero."""
    short, long, step = 0.0, np.inf, 1.0
    for _ in range(200):
        descent, curvature, size = pull - step * stiffness, stiffness, abs(pull)
        for i in range(len(residuals)):
            residual = residuals[i] - step * moves[i]
            score = min(max(residual, low), high)
            term = weights[i] * moves[i]
            descent += term * score
            size += abs(term * score)
            curvature += term * moves[i] if score == residual else 0.0
        if abs(descent) <= 1e-13 * size or long - short <= 1e-13 * step:
            break
        if descent > 0:
            short = step
        else:
            long = step
        step += descent / curvature
        if not short < step < long:
            step = 4 * short if long == np.inf else (short + long) / 2
    return step


@simd_kernel
def minimise(
    basis: Floats,
    weights: Floats,
    low: float,
    high: float,
    residuals: Floats,
    shift: Floats,
    gram: Floats,
    included: Floats,
    outer_pull: Floats,
    outer_gram: Floats,
) -> bool:
    """Move ``residuals`` and ``shift`` to the minimum, in place. False if it was not reached.

    Rows that are not in ``basis`` and cannot change sides add ``outer_pull`` to the sum of scores
    and ``outer_gram`` to the Hessian. ``gram`` is ``outer_gram`` plus the rows of ``basis`` with
    the weights ``included``; it, ``included`` and ``outer_pull`` are kept up to date.
    """
    n, p = basis.shape
    work, changes = np.empty(n), np.empty(n)
    direction, outer_move, factor = np.empty(p), np.empty(p), np.empty((p, p))
    size_of_shift = 0.0
    for iteration in range(200 + 4 * p):
        size = 0.0
        for i in range(n):
            score = min(max(residuals[i], low), high)
            work[i] = weights[i] * score
            size += work[i] * score
            changes[i] = (weights[i] if score == residuals[i] else 0.0) - included[i]
        copy(outer_pull, direction)
        add_rows(basis, work, direction)
        gradient = 0.0
        for j in range(p):
            gradient += direction[j] * direction[j]
            size += outer_pull[j] * outer_pull[j]
        if gradient <= TOLERANCE**2 * size + 1e-30 * size_of_shift:
            return True
        add_gram(basis, changes, 1.0, gram)
        add_gram(basis, changes, -1.0, gram)
        for i in range(n):
            included[i] += changes[i]
        # Damping carries the search across flat stretches; it fades so as not to zigzag there.
        ridge = max(_DAMPING * gradient / size * 0.5 ** max(iteration - 10, 0), 1e-11)
        copy(gram, factor)
        for j in range(p):
            factor[j, j] += ridge
        if not solve(factor, direction, 0.0):
            return False
        times(basis, direction, work)
        times(outer_gram, direction, outer_move)
        pull, stiffness = 0.0, 0.0
        for j in range(p):
            pull += outer_pull[j] * direction[j]
            stiffness += outer_move[j] * direction[j]
        step = _line_search(weights, residuals, work, low, high, pull, stiffness)
        for i in range(n):
            residuals[i] -= step * work[i]
        size_of_shift = 0.0
        for j in range(p):
            shift[j] += step * direction[j]
            outer_pull[j] -= step * outer_move[j]
            size_of_shift += shift[j] * shift[j]
    return False


@simd_kernel
def minimise_each(
    basis: Floats, weights: Floats, residuals: Floats, low: float, high: float, out: Floats
) -> None:
    """A shift per row of ``out``, which starts at zero. A lone row of input serves them all."""
    n, p = basis.shape
    current, included = np.empty(n), np.empty(n)
    gram, no_pull, no_gram = np.empty((p, p)), np.zeros(p), np.zeros((p, p))
    for b in range(len(out)):
        copy(residuals[b % len(residuals)], current)
        included.fill(0.0)
        gram.fill(0.0)
        own = weights[b % len(weights)]
        if not minimise(basis, own, low, high, current, out[b], gram, included, no_pull, no_gram):
            out[b].fill(np.nan)


@simd_kernel
def leave_out_each(
    basis: Floats,
    weights: Floats,
    residuals: Floats,
    low: float,
    high: float,
    full_gram: Floats,
    full_pull: Floats,
    full_outer: Floats,
    places: Ints,
    pulls: Floats,
    roots: Floats,
    out: Floats,
) -> None:
    """A shift per row left out, each starting from the full fit's Gram matrix.

    The row is ``basis[places[b]]``; or, where that is -1, an outer row that contributed
    ``pulls[b]`` to the scores and ``outer(roots[b], roots[b])`` to the Hessian.
    """
    n, p = basis.shape
    own, current, included = np.empty(n), np.empty(n), np.empty(n)
    gram, pull, outer = np.empty((p, p)), np.empty(p), full_outer.copy()
    for b in range(len(out)):
        for i in range(n):
            own[i], current[i] = weights[i], residuals[i]
            included[i] = weights[i] if low <= residuals[i] <= high else 0.0
        copy(full_gram, gram)
        copy(full_pull, pull)
        copy(full_outer, outer)
        if places[b] >= 0:
            own[places[b]] = 0.0
        else:
            for j in range(p):
                pull[j] -= pulls[b, j]
                for k in range(p):
                    gram[j, k] -= roots[b, j] * roots[b, k]
                    outer[j, k] -= roots[b, j] * roots[b, k]
        if not minimise(basis, own, low, high, current, out[b], gram, included, pull, outer):
            out[b].fill(np.nan)
