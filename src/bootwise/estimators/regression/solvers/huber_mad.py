"""Huber's loss with the scale re-estimated in every fit, as R's ``MASS::rlm`` has it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bootwise.arrays import Bools, Floats
from bootwise.engine.interrupt import Flag, call_stoppable
from bootwise.engine.jit import is_raised, kernel
from bootwise.engine.linalg import add_rows, copy, solve_again, times
from bootwise.estimators.regression.design import Design
from bootwise.estimators.regression.solvers.fit import Fit, not_converged, operations
from bootwise.estimators.regression.solvers.guesses import typical_size
from bootwise.estimators.regression.solvers.huber import HuberFit
from bootwise.estimators.regression.solvers.newton import (
    DAMPING,
    TOLERANCE,
    Hessian,
    empty_hessian,
    line_search,
    minimise,
    solve_on_inliers,
    sum_scores,
)
from bootwise.estimators.regression.solvers.quantile import QuantileFit
from bootwise.estimators.regression.solvers.selection import weighted_select
from bootwise.losses import Absolute, Huber

NORMAL_MAD = 0.6745
# A scale under this share of the errors' size is zero. Fits near zero are slow, so a scale under
# the larger share is tried at zero first, as is a fit with this many coefficients a row.
_COLLAPSED, _SUSPECT, _CROWDED = 1e-6, 0.15, 0.7
# The most that one step may lower the scale by. Near a collapse the MAD meets the scale more than
# once, and short steps stop at the first meeting, as rlm does.
_STRIDE, _SHORT_STRIDE = 0.3, 0.02


@kernel
def _weighted_mad(residuals: Floats, weights: Floats) -> float:
    n, total = len(residuals), 0.0
    sizes, masses, rows = np.empty(n), np.empty(n), np.empty(n, np.int64)
    for i in range(n):
        sizes[i], masses[i], rows[i] = abs(residuals[i]), weights[i], i
        total += weights[i]
    middle = weighted_select(sizes, masses, rows, n, total / 2 * (1 - 1e-12))
    lower, upper, passed = abs(residuals[middle]), np.inf, 0.0
    for i in range(n):
        size = abs(residuals[i])
        passed += weights[i] if size <= lower else 0.0
        upper = min(upper, size if size > lower and weights[i] > 0 else np.inf)
    return (lower if passed > total / 2 * (1 + 1e-12) else (lower + upper) / 2) / NORMAL_MAD


@kernel
def _consistent_change(
    residuals: Floats, rates: Floats, weights: Floats, scale: float, stride: float
) -> float:
    """About the change in ``scale`` at which ``residuals - change * rates`` have it as MAD."""
    moved = np.empty(len(residuals))
    change, last, last_excess = 0.0, 0.0, 0.0
    for iteration in range(6):
        for i in range(len(moved)):
            moved[i] = residuals[i] - change * rates[i]
        excess = _weighted_mad(moved, weights) - scale - change
        if abs(excess) <= 1e-12 * scale or (iteration > 0 and change == last):
            break
        slope = min((excess - last_excess) / (change - last), -0.2) if iteration > 0 else -1.0
        last, last_excess = change, excess
        change = min(max(change - excess / slope, -stride * scale), scale)
    return change


@kernel
def _approach(
    basis: Floats,
    weights: Floats,
    k: float,
    least: float,
    stride: float,
    residuals: Floats,
    shift: Floats,
    hessian: Hessian,
    stop: Flag,
) -> float:
    """Newton steps in the shift and the scale at once, which it returns. They may not converge.

    With the inliers fixed, the residuals are linear in the scale, so one factor serves for both.
    """
    n, p = basis.shape
    moves, rates, direction, tangent = np.empty(n), np.empty(n), np.empty(p), np.empty(p)
    scale = _weighted_mad(residuals, weights)
    for iteration in range(int(4 / stride)):
        if is_raised(stop):
            break
        direction.fill(0.0)
        edge, gradient = k * scale, 0.0
        size = sum_scores(basis, weights, residuals, -edge, edge, direction)
        for j in range(p):
            gradient += direction[j] * direction[j]
        if scale <= least or (iteration > 0 and gradient <= TOLERANCE**2 * size):
            break
        ridge = DAMPING * gradient / size
        if not solve_on_inliers(basis, weights, residuals, -edge, edge, hessian, ridge, direction):
            break
        for i in range(n):
            rates[i] = k * weights[i] * np.sign(residuals[i]) * (abs(residuals[i]) > edge)
        tangent.fill(0.0)
        add_rows(basis, rates, tangent)
        solve_again(hessian.factor, tangent)
        times(basis, tangent, rates)
        times(basis, direction, moves)
        change = _consistent_change(residuals - moves, rates, weights, scale, stride)
        scale += change
        for i in range(n):
            moves[i] += change * rates[i]
        step = line_search(weights, residuals, moves, -k * scale, k * scale, 0.0, 0.0)
        for i in range(n):
            residuals[i] -= step * moves[i]
        for j in range(p):
            shift[j] += step * (direction[j] + change * tangent[j])
    return scale


@kernel
def _minimise_each(
    basis: Floats,
    weights: Floats,
    residuals: Floats,
    k: float,
    least: float,
    stride: float,
    hessian: Hessian,
    out: Floats,
    scales: Floats,
    stop: Flag,
) -> None:
    """Shifts and scales at which the fit's MAD equals its scale: 0 if under ``least``, or NaN."""
    current, no_pull = np.empty(len(basis)), np.zeros(basis.shape[1])
    for b in range(len(out)):
        copy(residuals[b % len(residuals)], current)
        own = weights[b % len(weights)]
        scale = _approach(basis, own, k, least, stride, current, out[b], hessian, stop)
        low, high, last, last_excess = 0.0, np.inf, np.nan, np.nan
        scales[b] = np.nan
        for iteration in range(100):
            if scale <= least:
                scales[b] = 0.0
                break
            edge = k * scale
            if not minimise(basis, own, -edge, edge, current, out[b], hessian, no_pull, stop):
                break
            excess = _weighted_mad(current, own) - scale
            if abs(excess) <= 1e-9 * scale:
                scales[b] = scale
                break
            if excess > 0:
                low = scale
            else:
                high = scale
            # The MAD is piecewise linear in the scale, so the secant method ends exactly.
            proposal = max(scale - excess * (scale - last) / (excess - last_excess), scale / 10)
            if np.isnan(last):
                proposal = max(scale + excess, scale / 10)
            elif low > 0 and high < np.inf:
                if iteration % 3 == 2 or not low < proposal < high:  # beside a kink it can creep
                    proposal = (low + high) / 2
            elif not low < proposal < high:  # no bracket yet: go on in growing steps
                proposal = max(scale + 3 * (scale - last), scale / 10)
            last, last_excess, scale = scale, excess, proposal


def _solve(
    design: Design,
    weights: Floats,
    residuals: Floats,
    k: float,
    least: float,
    stride: float = _STRIDE,
) -> tuple[Floats, Floats]:
    weights, residuals = np.atleast_2d(weights, residuals)
    shifts = np.zeros((max(len(weights), len(residuals)), design.p))
    scales, hessian = np.empty(len(shifts)), empty_hessian(design.basis)
    problem = design.basis, weights, residuals, float(k), least, stride, hessian
    cost = operations(design.basis, len(shifts))
    call_stoppable(_minimise_each, *problem, shifts, scales, operations=cost)
    shifts[np.isnan(scales)] = np.nan
    return shifts, scales


def mad_scale(design: Design, response: Floats, k: float, size: float) -> float:
    """The scale that the full fit settles on, from least squares. ``size`` is a rough one."""
    residuals = response - design.basis @ design.project(response)
    scale = _solve(design, design.masses, residuals, k, _COLLAPSED * size, _SHORT_STRIDE)[1][0]
    if np.isnan(scale):
        raise not_converged(Huber(k, "mad"))
    return float(scale)


@dataclass(frozen=True, eq=False)
class HuberMadFit(Fit):
    """A replicate whose scale collapses to zero gets the absolute-loss fit."""

    loss: Huber

    def pulled(self, pulls: Floats) -> Floats:
        fixed = HuberFit(self.design, self.loss, self.solution, self.residuals, self.scores)
        return fixed.pulled(pulls)

    def seconds(self, reweighting: bool = True) -> float:
        return 1e-4 + len(self.residuals) * (1e-6 + 5e-10 * self.design.p**2)

    @cached_property
    def _absolute(self) -> QuantileFit:
        return QuantileFit.of(self.design, self.residuals, Absolute())

    def _reweighted(self, weights: Floats) -> Floats:
        def absolute(chosen: Bools) -> Floats:
            return self._absolute.solution + self._absolute._reweighted(weights[chosen])

        return self._shifts(
            weights, np.broadcast_to(self.residuals, weights.shape).copy(), absolute
        )

    def _with_errors(self, errors: Floats, masses: Floats) -> Floats:
        linear = (errors * masses) @ self.design.basis
        residuals = errors - linear @ self.design.basis.T
        weights = np.broadcast_to(masses, errors.shape).copy()

        def absolute(chosen: Bools) -> Floats:
            return self._absolute._with_errors(residuals[chosen], weights[chosen])

        return linear + self._shifts(weights, residuals, absolute)

    def _shifts(
        self, weights: Floats, residuals: Floats, absolute: Callable[[Bools], Floats]
    ) -> Floats:
        design, k, size = self.design, self.loss.k, typical_size(self.residuals)
        small = design.p > _CROWDED * np.count_nonzero(weights, axis=1)
        shifts, rest = np.empty((len(weights), design.p)), ~small
        shifts[rest], scales = _solve(design, weights[rest], residuals[rest], k, _SUSPECT * size)
        small[rest] = scales == 0
        if small.any():
            shifts[small] = absolute(small)
        for b in np.flatnonzero(small):
            if not _rests_at_zero(design, weights[b], residuals[b], shifts[b], k, size):
                shift, scale = _solve(design, weights[b], residuals[b], k, _COLLAPSED * size)
                shifts[b] = shifts[b] if scale[0] == 0 else shift[0]
        return shifts


def _rests_at_zero(
    design: Design, weights: Floats, residuals: Floats, shift: Floats, k: float, size: float
) -> bool:
    """Whether a tiny scale gives a tinier MAD, at the absolute-loss solution ``shift``.

    There the residuals of the basic rows are k * scale times their duals.
    """
    residuals = residuals - design.basis @ shift
    basic = np.flatnonzero((np.abs(residuals) < 1e-8 * size) & (weights > 0))
    if len(basic) != design.p:
        return False
    signs = np.sign(residuals)
    signs[basic] = 0
    rows = design.basis[basic].T * weights[basic]
    try:
        duals = np.linalg.solve(rows, (weights * signs) @ design.basis)
    except np.linalg.LinAlgError:
        return False
    return bool(weights[basic] @ (k * np.abs(duals) < NORMAL_MAD) > weights.sum() / 2)
