"""Huber's loss with the scale re-estimated in every fit, as R's ``MASS::rlm`` has it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bootwise.arrays import Bools, Floats
from bootwise.engine.jit import kernel
from bootwise.losses import Absolute, Huber
from bootwise.regression.design import Design
from bootwise.regression.solvers.fit import Fit, not_converged
from bootwise.regression.solvers.linalg import copy
from bootwise.regression.solvers.newton import minimise
from bootwise.regression.solvers.quantile import QuantileFit
from bootwise.regression.solvers.starts import typical_size

NORMAL_MAD = 0.6745
# A scale under this share of the errors' size is zero. Fits near zero are slow, so a scale under
# the larger share is tried at zero first.
_COLLAPSED, _SUSPECT = 1e-6, 0.15


@kernel
def _weighted_mad(residuals: Floats, weights: Floats) -> float:
    sizes = np.abs(residuals)
    order = np.argsort(sizes)
    half, passed, lower = weights.sum() / 2, 0.0, -1.0
    for i in order:
        passed += weights[i]
        if lower < 0 and passed >= half * (1 - 1e-12):
            lower = sizes[i]
        if passed > half * (1 + 1e-12):
            return (lower + sizes[i]) / 2 / NORMAL_MAD
    return np.nan


@kernel
def _minimise_each(
    basis: Floats,
    weights: Floats,
    residuals: Floats,
    k: float,
    least: float,
    out: Floats,
    scales: Floats,
) -> None:
    """Shifts and scales at which the fit's MAD equals its scale: 0 if under ``least``, or NaN."""
    n, p = basis.shape
    current, included = np.empty(n), np.empty(n)
    gram, no_pull, no_gram = np.empty((p, p)), np.zeros(p), np.zeros((p, p))
    for b in range(len(out)):
        copy(residuals[b % len(residuals)], current)
        included.fill(0.0)
        gram.fill(0.0)
        own = weights[b % len(weights)]
        scale = _weighted_mad(current, own)
        low, high, last, last_excess = 0.0, np.inf, np.nan, np.nan
        scales[b] = np.nan
        for _ in range(100):
            if scale <= least:
                scales[b] = 0.0
                break
            edge = k * scale
            if not minimise(
                basis, own, -edge, edge, current, out[b], gram, included, no_pull, no_gram
            ):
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
                proposal = proposal if low < proposal < high else (low + high) / 2
            elif not low < proposal < high:  # no bracket yet: go on in growing steps
                proposal = max(scale + 3 * (scale - last), scale / 10)
            last, last_excess, scale = scale, excess, proposal


def _solve(
    design: Design, weights: Floats, residuals: Floats, k: float, least: float
) -> tuple[Floats, Floats]:
    weights, residuals = np.atleast_2d(weights, residuals)
    shifts = np.zeros((max(len(weights), len(residuals)), design.p))
    scales = np.empty(len(shifts))
    _minimise_each(design.basis, weights, residuals, float(k), least, shifts, scales)
    shifts[np.isnan(scales)] = np.nan
    return shifts, scales


def mad_scale(design: Design, response: Floats, k: float, size: float) -> float:
    """The scale that the full fit settles on, from least squares. ``size`` is a rough one."""
    residuals = response - design.basis @ design.project(response)
    scale = _solve(design, design.weights, residuals, k, _COLLAPSED * size)[1][0]
    if np.isnan(scale):
        raise not_converged(Huber(k, "mad"))
    return float(scale)


@dataclass(frozen=True, eq=False)
class HuberMadFit(Fit):
    """A replicate whose scale collapses to zero gets the absolute-loss fit."""

    loss: Huber

    @classmethod
    def around(cls, fit: Fit) -> "HuberMadFit":
        assert isinstance(fit.loss, Huber)
        return cls(fit.design, fit.loss, fit.solution, fit.residuals, fit.scores)

    def seconds(self, reweighting: bool = True) -> float:
        return 1e-4 + self.design.n * (1e-6 + 5e-10 * self.design.p**2)

    @cached_property
    def _absolute(self) -> QuantileFit:
        return QuantileFit.of(self.design, self.residuals, Absolute())

    def _reweighted(self, weights: Floats) -> Floats:
        def absolute(chosen: Bools) -> Floats:
            return self._absolute.solution + self._absolute._reweighted(weights[chosen])

        return self._shifts(
            weights, np.broadcast_to(self.residuals, weights.shape).copy(), absolute
        )

    def _with_errors(self, errors: Floats) -> Floats:
        linear = self.design.project(errors)
        residuals = errors - linear @ self.design.basis.T
        weights = np.broadcast_to(self.design.weights, errors.shape).copy()
        return linear + self._shifts(
            weights, residuals, lambda chosen: self._absolute._with_errors(residuals[chosen])
        )

    def _shifts(
        self, weights: Floats, residuals: Floats, absolute: Callable[[Bools], Floats]
    ) -> Floats:
        design, k, size = self.design, self.loss.k, typical_size(self.residuals)
        shifts, scales = _solve(design, weights, residuals, k, _SUSPECT * size)
        if (small := scales == 0).any():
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
