"""A user's smooth convex loss: damped Newton steps with a line search on the slope."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import brentq

from bootwise.arrays import Floats
from bootwise.engine.interrupt import stop_if_abandoned
from bootwise.estimators.regression.design import Design
from bootwise.estimators.regression.solvers.fit import Fit, not_converged
from bootwise.estimators.regression.solvers.newton import TOLERANCE
from bootwise.losses import Smooth

_MOST_STEPS = 500


def _minimise(
    loss: Smooth, basis: Floats, weights: Floats, residuals: Floats, pull: Floats | float = 0.0
) -> Floats:
    """The shift to the minimum, or NaN, with ``pull`` added to the sum of the scores."""
    shift = np.zeros(basis.shape[1])
    basis, residuals, weights = basis[weights > 0], residuals[weights > 0], weights[weights > 0]
    for _ in range(_MOST_STEPS):
        stop_if_abandoned()
        scores = loss.psi(residuals)
        gradient, size = (weights * scores) @ basis + pull, weights @ scores**2
        if not np.isfinite(size):
            break
        if gradient @ gradient <= TOLERANCE**2 * size:
            return shift
        rows = basis * np.sqrt(weights * loss.psi_prime(residuals))[:, None]
        hessian = rows.T @ rows
        typical = max(np.trace(hessian) / len(shift), np.sqrt(size / (weights @ residuals**2)))
        hessian.flat[:: len(shift) + 1] += typical * max(0.02 * gradient @ gradient / size, 1e-11)
        direction = cho_solve(cho_factor(hessian), gradient)
        moves = basis @ direction
        step = _line_search(
            loss, weights * moves, residuals, moves, gradient @ direction, np.sum(pull * direction)
        )
        shift, residuals = shift + step * direction, residuals - step * moves
    return shift * np.nan


def _line_search(
    loss: Smooth, terms: Floats, residuals: Floats, moves: Floats, initial: float, pull: float
) -> float:
    def descent(step: float) -> float:
        return float(terms @ loss.psi(residuals - step * moves)) + pull

    short, step = 0.0, 1.0
    while (slope := descent(step)) > 0.1 * initial and step < 1e30:
        short, step = step, 4 * step
    return step if slope > -0.1 * initial else brentq(descent, short, step, rtol=1e-6, disp=False)


@dataclass(frozen=True, eq=False)
class SmoothFit(Fit):
    loss: Smooth
    holds_gil = True

    @classmethod
    def of(cls, design: Design, response: Floats, loss: Smooth, start: Floats) -> "SmoothFit":
        residuals = response - design.basis @ start
        solution = start + _minimise(loss, design.basis, design.masses, residuals)
        if np.isnan(solution).any():
            raise not_converged(loss)
        residuals = response - design.basis @ solution
        return cls(design, loss, solution, residuals, loss.psi(residuals))

    def pulled(self, pulls: Floats) -> Floats:
        problem = self.loss, self.design.basis, self.design.masses, self.residuals
        return np.array([_minimise(*problem, pull) for pull in pulls])

    def seconds(self, reweighting: bool = True) -> float:
        return 5e-4 + len(self.residuals) * (3e-7 + 3e-10 * self.design.p**2)

    def _with_errors(self, errors: Floats, masses: Floats) -> Floats:
        pairs = zip(*np.broadcast_arrays(masses, errors), strict=True)
        return np.array([_minimise(self.loss, self.design.basis, *pair) for pair in pairs])
