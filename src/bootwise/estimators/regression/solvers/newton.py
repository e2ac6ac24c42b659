"""Kernels for a score that is clipped to [low, high]: Newton's method on the inlier set.

The objective is piecewise quadratic, so with an exact line search the method ends once it has the
right inliers. Their Gram matrix is updated by the rows that enter or leave.
"""

from typing import NamedTuple

import numpy as np

from bootwise.arrays import Floats, Ints
from bootwise.engine.interrupt import Flag
from bootwise.engine.jit import is_raised, simd_kernel
from bootwise.engine.linalg import add_gram, add_rows, copy, solve, times

# Converged when the gradient is this small beside the scores that it sums.
TOLERANCE = 1e-10
# Damping carries the search across flat stretches of the objective.
DAMPING = 0.02
_LEAST_RIDGE = 1e-11


class Hessian(NamedTuple):
    """The inliers' Gram matrix, carried from step to step and from one problem to the next.

    The upper triangle of ``gram`` is ``outer``, from inliers that are not in the basis, plus the
    rows of the basis with the weights ``included``. ``factor`` is its last Cholesky factor.
    """

    gram: Floats
    outer: Floats
    included: Floats
    factor: Floats


class Restart(NamedTuple):
    """Problem b starts from ``full`` less the rows ``roots[bounds[b] : bounds[b + 1]]``.

    With no ``bounds``, it starts from that of the problem before it.
    """

    full: Hessian
    roots: Floats
    bounds: Ints


def empty_hessian(basis: Floats) -> Hessian:
    n, p = basis.shape
    return Hessian(np.zeros((p, p)), np.zeros((p, p)), np.zeros(n), np.empty((p, p)))


@simd_kernel
def line_search(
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
def sum_scores(
    basis: Floats, weights: Floats, residuals: Floats, low: float, high: float, out: Floats
) -> float:
    """Add the rows times their weighted scores to ``out``; return the scores' sum of squares."""
    terms, size = np.empty(len(residuals)), 0.0
    for i in range(len(residuals)):
        score = min(max(residuals[i], low), high)
        terms[i] = weights[i] * score
        size += terms[i] * score
    add_rows(basis, terms, out)
    return size


@simd_kernel
def solve_on_inliers(
    basis: Floats,
    weights: Floats,
    residuals: Floats,
    low: float,
    high: float,
    hessian: Hessian,
    ridge: float,
    vector: Floats,
) -> bool:
    """Bring ``hessian`` up to date, and overwrite ``vector`` with the solution. False if none."""
    gram, outer, included, factor = hessian
    changes, changed, inliers = np.empty(len(residuals)), 0, 0
    for i in range(len(residuals)):
        wanted = weights[i] if low <= residuals[i] <= high else 0.0
        changes[i], included[i] = wanted - included[i], wanted
        changed += changes[i] != 0
        inliers += wanted != 0
    if changed > inliers:
        copy(outer, gram)
        copy(included, changes)
    for sign in (1.0, -1.0):
        add_gram(basis, changes, sign, gram)
    copy(gram, factor)
    for j in range(len(factor)):
        factor[j, j] += max(ridge, _LEAST_RIDGE)
    return solve(factor, vector, 0.0)


@simd_kernel
def minimise(
    basis: Floats,
    weights: Floats,
    low: float,
    high: float,
    residuals: Floats,
    shift: Floats,
    hessian: Hessian,
    outer_pull: Floats,
    stop: Flag,
) -> bool:
    """Move ``residuals`` and ``shift`` to the minimum, in place. False if it was not reached.

    Rows that are not in ``basis`` and cannot change sides add ``outer_pull`` to the sum of scores.
    It is kept up to date, as is ``hessian``.
    """
    n, p = basis.shape
    moves, direction, outer_move = np.empty(n), np.empty(p), np.empty(p)
    size_of_shift = 0.0
    for iteration in range(200 + 4 * p):
        if is_raised(stop):
            break
        copy(outer_pull, direction)
        size, gradient = sum_scores(basis, weights, residuals, low, high, direction), 0.0
        for j in range(p):
            gradient += direction[j] * direction[j]
            size += outer_pull[j] * outer_pull[j]
        if gradient <= TOLERANCE**2 * size + 1e-30 * size_of_shift:
            return True
        ridge = DAMPING * gradient / size * 0.5 ** max(iteration - 10, 0)  # fades, not to zigzag
        if not solve_on_inliers(basis, weights, residuals, low, high, hessian, ridge, direction):
            return False
        times(basis, direction, moves)
        times(hessian.outer, direction, outer_move)
        pull, stiffness = 0.0, 0.0
        for j in range(p):
            pull += outer_pull[j] * direction[j]
            stiffness += outer_move[j] * direction[j]
        step = line_search(weights, residuals, moves, low, high, pull, stiffness)
        for i in range(n):
            residuals[i] -= step * moves[i]
        size_of_shift = 0.0
        for j in range(p):
            shift[j] += step * direction[j]
            outer_pull[j] -= step * outer_move[j]
            size_of_shift += shift[j] * shift[j]
    return False


@simd_kernel
def minimise_each(
    basis: Floats,
    weights: Floats,
    residuals: Floats,
    low: float,
    high: float,
    pulls: Floats,
    hessian: Hessian,
    restart: Restart,
    out: Floats,
    stop: Flag,
) -> None:
    """A shift per row of ``out``, which starts at zero. A lone row of input serves them all."""
    n, p = basis.shape
    current, (full, roots, bounds) = np.empty(n), restart
    for b in range(len(out)):
        copy(residuals[b % len(residuals)], current)
        if len(bounds):
            copy(full.gram, hessian.gram)
            copy(full.outer, hessian.outer)
            copy(full.included, hessian.included)
            for i in range(bounds[b], bounds[b + 1]):
                for j in range(p):
                    for k in range(p):
                        hessian.gram[j, k] -= roots[i, j] * roots[i, k]
                        hessian.outer[j, k] -= roots[i, j] * roots[i, k]
        own, pull = weights[b % len(weights)], pulls[b % len(pulls)]
        if not minimise(basis, own, low, high, current, out[b], hessian, pull, stop):
            out[b].fill(np.nan)
