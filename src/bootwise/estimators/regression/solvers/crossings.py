"""Huber's fits without a few rows, from the few others that then cross a kink.

Extend each row's score as a line in its residual, as it is at the full fit, and let aᵢ be what the
true score exceeds that by. With H the full fit's Hessian, the new fit moves by H⁻¹Xᵀa, and its
residuals are r − XH⁻¹Xᵀa. Only the rows that go or cross have any excess, so the system is small.
"""

import numpy as np

from bootwise.arrays import Floats
from bootwise.engine.jit import simd_kernel
from bootwise.engine.linalg import copy, solve_square

_MOST_ROUNDS = 12


@simd_kernel
def excess_scores(
    responses: Floats, masses: Floats, residuals: Floats, edge: float, weights: Floats, out: Floats
) -> None:
    """The a for each row of ``weights``, or NaN if the crossings do not settle.

    ``responses`` is XH⁻¹Xᵀ, and ``out`` starts at zero.
    """
    n = len(residuals)
    moved, rows, slopes, excess = np.empty(n), np.empty(n, np.int64), np.empty(n), np.empty(n)
    sides, before = np.empty(n), np.empty(n)
    for i in range(n):
        before[i] = np.sign(residuals[i]) * (abs(residuals[i]) > edge)
    for b in range(len(out)):
        copy(residuals, moved)
        sides.fill(np.nan)
        count, settled = 0, False
        for _ in range(_MOST_ROUNDS):
            settled = True
            for i in range(n):
                side = np.sign(moved[i]) * (abs(moved[i]) > edge) if weights[b, i] else 0.0
                settled &= side == sides[i]
                sides[i] = side
            if settled:
                break
            count = 0
            for i in range(n):
                if sides[i] != before[i] or weights[b, i] != masses[i]:
                    slope = weights[b, i] * (sides[i] == 0) - masses[i] * (before[i] == 0)
                    level = edge * (weights[b, i] * sides[i] - masses[i] * before[i])
                    rows[count], slopes[count] = i, slope
                    excess[count] = slope * residuals[i] + level
                    count += 1
            system = np.empty((count, count))
            for j in range(count):
                for k in range(count):
                    system[j, k] = (j == k) + slopes[j] * responses[rows[j], rows[k]]
            if not solve_square(system, excess, 1e-5):
                break
            copy(residuals, moved)
            for j in range(count):
                line, amount = responses[rows[j]], excess[j]
                for i in range(n):
                    moved[i] -= amount * line[i]
        for j in range(count):
            out[b, rows[j]] = excess[j] if settled else np.nan
