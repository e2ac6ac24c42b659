"""Kernels for a piecewise-linear loss: the simplex method with long steps and steepest edges.

Coordinates are the fitted values at p basic rows, or at artificial rows of zero weight where there
is no basis yet. ``tableau[k, i]`` is how row i's fit follows slot k. Following Barrodale and
Roberts (1973), a step passes every kink until the slope turns, and the row met there enters.

Ties could make the method cycle, so it steers by residuals with a tiny perturbation, and carries
the exact ones along.
"""

from typing import Any

import numpy as np

from bootwise.arrays import Floats, Ints
from bootwise.engine.counter import uniform
from bootwise.engine.interrupt import Flag
from bootwise.engine.jit import is_raised, kernel, simd_kernel
from bootwise.engine.linalg import add_rows, copy, times
from bootwise.estimators.regression.solvers.selection import weighted_select

Slopes = tuple[float, float]

_PERTURBATION = 1e-10
_LEAST_PIVOT = 1e-9
_LEAST_SLOPE = 1e-11
CHECK = 1e-7
# Rows of the table of per-row state.
_WEIGHT, _STEERING, _EXACT, _SCORE, _SQUARE, _COLUMN, _KINK, _GAIN = range(8)


@simd_kernel
def _eliminate(
    tableau: Floats, state: Floats, slot: int, entering: int, pulls: Floats, lengths: Floats
) -> None:
    """Pivot (unless ``slot`` is -1), and sum each slot's scores and squared edge length."""
    column, scores, squares = state[_COLUMN], state[_SCORE], state[_SQUARE]
    for k in range(len(tableau)):
        line = tableau[k]
        factor = line[entering] if slot >= 0 else 0.0
        if k == slot:
            line.fill(0.0)
            factor = -1.0
        elif slot >= 0:
            line[entering] = 0.0
        pull, length = 0.0, 0.0
        for i in range(len(line)):
            value = line[i] - factor * column[i]
            line[i] = value
            pull += value * scores[i]
            length += value * value * squares[i]
        pulls[k], lengths[k] = pull, length


@kernel
def _descend(
    tableau: Floats,
    state: Floats,
    rows: Ints,
    basic: Ints,
    basic_weights: Floats,
    left: float,
    right: float,
    pulls: Floats,
    stop: Flag,
) -> bool:
    """Pivot to the optimum. Row 0 of the tableau holds the fixed scores of rows left outside."""
    p, m = tableau.shape
    weights, steering, exact = state[_WEIGHT], state[_STEERING], state[_EXACT]
    scores, column, kinks, gains = state[_SCORE], state[_COLUMN], state[_KINK], state[_GAIN]
    lengths, candidates, free = np.empty(p), np.empty(m, np.int64), np.zeros(p)
    # Typed as variables: a literal would make Numba compile each callee twice.
    none: Any = np.int64(-1)
    slot, entering = none, none + 1
    column.fill(0.0)
    for _ in range(1000 + 50 * p):
        if is_raised(stop):
            break
        for i in range(m):
            scores[i] = weights[i] * (right if steering[i] > 0 else left)
            state[_SQUARE, i] = weights[i] * weights[i]
        scores[0] = 1.0
        _eliminate(tableau, state, slot, entering, pulls, lengths)

        slot, best, deficit = none, 0.0, 0.0
        for k in range(p):
            weight = basic_weights[k]
            excess = max(pulls[k] + weight * left, -pulls[k] - weight * right)
            steepness = excess / np.sqrt(lengths[k] + weight * weight + 1e-20)
            if weight == 0 and free[k] == 0:  # it must leave, even along a flat edge
                steepness = max(steepness, 2 * _LEAST_SLOPE)
            if steepness > max(best, _LEAST_SLOPE) and free[k] < 2:
                slot, best, deficit = k, steepness, excess
        if slot < 0:
            return True
        sign = 1.0 if (pulls[slot] + basic_weights[slot] * left >= deficit) else -1.0
        if free[slot] == 1:
            sign = -sign

        line, count = tableau[slot], none + 1
        for i in range(m):
            rate = sign * line[i]
            kinks[count], candidates[count] = steering[i] / rate, i
            gains[count] = weights[i] * abs(rate) * (right - left)
            ahead = (steering[i] > 0) == (rate > 0)
            count += ahead & (weights[i] > 0) & (abs(rate) > _LEAST_PIVOT)
        entering = weighted_select(kinks, gains, candidates, count, deficit * (1 - 1e-10))
        if entering < 0:
            if basic_weights[slot] > 0 or deficit > CHECK:
                return False  # unbounded: too many rows were left outside
            free[slot] += 1  # no row bounds this way; after both ways, the slot stays
            slot = none
            continue

        pivot = line[entering]
        step, exact_step = steering[entering], exact[entering]
        for i in range(m):
            column[i] = line[i] / pivot
            steering[i] -= step * column[i]
            exact[i] -= exact_step * column[i]
        column[entering] = 1 / pivot
        steering[entering], exact[entering] = -step / pivot, -exact_step / pivot
        rows[entering], basic[slot] = basic[slot], rows[entering]
        weights[entering], basic_weights[slot] = basic_weights[slot], weights[entering]
        free[slot] = 0
    return False


@kernel
def _attempt(
    coordinates: Floats,
    start: Ints,
    weights: Floats,
    residuals: Floats,
    outer_pull: Floats,
    band: Floats,
    widening: float,
    slopes: Slopes,
    unit: float,
    space: Floats,
    shift: Floats,
    basic: Ints,
    duals: Floats,
    stop: Flag,
) -> bool:
    """Solve on the rows within ``widening * band`` of the fit; then check on all of them."""
    n, p = coordinates.shape
    left, right = slopes
    basic_weights, pulls = np.zeros(p), outer_pull.copy()
    fitted, rows = np.zeros(n), np.empty(n + 33, np.int64)
    for k in range(p):
        basic[k] = n + k if start[k] < 0 else start[k]
        if start[k] >= 0:
            basic_weights[k], fitted[start[k]] = weights[start[k]], 1.0
    used = 1
    for i in range(n):
        near = abs(residuals[i]) <= widening * band[i]
        duals[i] = 0.0 if near else weights[i] * (right if residuals[i] > 0 else left)
        rows[used] = i
        used += near & (weights[i] > 0) & (fitted[i] == 0)
    add_rows(coordinates, duals, pulls)

    m = (used + 15) // 16 * 16  # whole vector registers, on a cache line
    skip = (-np.int64(space.ctypes.data) // 8) % 8
    tableau, state = space[skip : skip + p * m].reshape((p, m)), np.zeros((8, m))
    for k in range(p):
        tableau[k, 0] = pulls[k]
        for j in range(1, m):
            tableau[k, j] = coordinates[rows[j], k] if j < used else 0.0
    for j in range(1, used):
        i = rows[j]
        state[_WEIGHT, j], state[_EXACT, j] = weights[i], residuals[i]
        state[_STEERING, j] = residuals[i] + _PERTURBATION * unit * (uniform(np.uint64(0), i) - 0.5)
    if not _descend(tableau, state, rows, basic, basic_weights, left, right, pulls, stop):
        return False

    # Rows that held the starting slots have moved by the shift.
    shift.fill(0.0)
    for j in range(1, used):
        i = rows[j]
        if i >= n:
            shift[i - n] = -state[_EXACT, j]
        else:
            duals[i] = state[_SCORE, j]
            if fitted[i] == 1:
                for k in range(p):
                    if start[k] == i:
                        shift[k] = -state[_EXACT, j]
    for k in range(p):
        if basic[k] < n:
            duals[basic[k]] = min(max(-pulls[k], basic_weights[k] * left), basic_weights[k] * right)

    # The certificate, free of the tableau: duals that balance and match fresh residuals.
    times(coordinates, shift, fitted)
    copy(outer_pull, pulls)
    add_rows(coordinates, duals, pulls)
    total = 0.0
    for i in range(n):
        residual = residuals[i] - fitted[i]
        gap = weights[i] * max(left * residual, right * residual) - duals[i] * residual
        if not gap <= CHECK * weights[i] * (unit + abs(residuals[i])):
            return False
        total += duals[i] * duals[i]
    for k in range(p):  # noqa: SIM110
        if not pulls[k] * pulls[k] <= CHECK * CHECK * (1 + total):
            return False
    return True


@kernel
def minimise_each(
    coordinates: Floats,
    start: Ints,
    weights: Floats,
    residuals: Floats,
    outer_pulls: Floats,
    band: Floats,
    slopes: Slopes,
    unit: float,
    out: Floats,
    basic: Ints,
    duals: Floats,
    stop: Flag,
) -> None:
    """A shift per row of ``out``, or NaN. A lone row of input serves them all.

    ``start[k]`` is the row with zero residual whose coordinates are the k-th unit vector, or -1.
    ``unit`` is the size of a typical residual. ``basic`` and ``duals`` receive the last problem's
    basic rows and weighted scores.
    """
    n, p = coordinates.shape
    space = np.empty(p * (n + 17) + 8)
    for b in range(len(out)):
        for widening in (1.0, 3.0, 20.0, np.inf):
            if _attempt(
                coordinates,
                start,
                weights[b % len(weights)],
                residuals[b % len(residuals)],
                outer_pulls[b % len(outer_pulls)],
                band,
                widening,
                slopes,
                unit,
                space,
                out[b],
                basic,
                duals,
                stop,
            ):
                break
            out[b].fill(np.nan)
            if band[0] == np.inf or is_raised(stop):
                break
