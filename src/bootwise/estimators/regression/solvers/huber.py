"""Huber's loss at a fixed scale."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from bootwise.arrays import Floats
from bootwise.engine.algebra import gram_of
from bootwise.engine.interrupt import call_stoppable
from bootwise.estimators.regression.design import Design
from bootwise.estimators.regression.solvers.crossings import excess_scores
from bootwise.estimators.regression.solvers.fit import Fit, Omitter, not_converged, operations
from bootwise.estimators.regression.solvers.guesses import BATCH, huber_guess
from bootwise.estimators.regression.solvers.neighbourhood import Neighbourhood, near_count
from bootwise.estimators.regression.solvers.newton import (
    Hessian,
    Restart,
    empty_hessian,
    minimise_each,
)
from bootwise.estimators.regression.solvers.omitted import Omitted
from bootwise.losses import Huber

# From this many coefficients on, and up to this many rows for each, a guess saves Newton steps.
_WORTH_GUESSING, _GUESSED_ROWS = 50, 15
# For which an n × n matrix is worth its memory.
_MOST_ROWS = 2000


def clipped_shifts(
    basis: Floats,
    weights: Floats,
    residuals: Floats,
    low: float,
    high: float,
    pulls: Floats | None = None,
    restart: Restart | None = None,
) -> Floats:
    """Minimisers for the score ``clip(e, low, high)``, plus ``pulls``. Any input may be a block."""
    p, hessian = basis.shape[1], empty_hessian(basis)
    weights, residuals = np.atleast_2d(weights, residuals)
    pulls = np.zeros((1, p)) if pulls is None else pulls
    restart = restart or Restart(hessian, np.empty((0, p)), np.empty(0, np.int64))
    out = np.zeros((max(len(weights), len(residuals), len(pulls)), p))
    problem = basis, weights, residuals, float(low), float(high), pulls, hessian, restart
    call_stoppable(minimise_each, *problem, out, operations=operations(basis, len(out)))
    return out


@dataclass(frozen=True, eq=False)
class HuberFit(Fit):
    loss: Huber

    @classmethod
    def of(cls, design: Design, response: Floats, loss: Huber, start: Floats) -> "HuberFit":
        solution, edge = start, loss.threshold
        for _ in range(2):  # the second pass checks optimality on freshly computed residuals
            residuals = response - design.basis @ solution
            solution = (
                solution + clipped_shifts(design.basis, design.masses, residuals, -edge, edge)[0]
            )
        if np.isnan(solution).any():
            raise not_converged(loss)
        residuals = response - design.basis @ solution
        return cls(design, loss, solution, residuals, loss.psi(residuals))

    def seconds(self, reweighting: bool = True) -> float:
        return 1e-5 + len(self.residuals) * (1e-7 + 1e-10 * self.design.p**2)

    def seconds_left_out(self, size: float = 1) -> float:
        p = self.design.p
        return 5e-6 + 4e-9 * p**2 + 1e-9 * (p + 10) * near_count(len(self.residuals), p, size)

    @property
    def _worth_guessing(self) -> bool:
        return self.design.p >= max(_WORTH_GUESSING, len(self.residuals) / _GUESSED_ROWS)

    @property
    def batch(self) -> int:
        return BATCH if self._worth_guessing else 1

    def _with_errors(self, errors: Floats, masses: Floats) -> Floats:
        edge = self.loss.threshold
        basis = self.design.basis
        if not self._worth_guessing:
            return clipped_shifts(basis, masses, errors, -edge, edge)
        guess = huber_guess(self.design, edge, masses, errors)
        return guess + clipped_shifts(basis, masses, errors - guess @ basis.T, -edge, edge)

    def pulled(self, pulls: Floats) -> Floats:
        basis, edge = self.design.basis, self.loss.threshold
        afresh = Restart(empty_hessian(basis), basis[:0], np.zeros(len(pulls) + 1, np.int64))
        return clipped_shifts(basis, self.design.masses, self.residuals, -edge, edge, pulls, afresh)

    def omitter(self, size: float) -> Omitter:
        basis, weights, edge = self.design.basis, self.design.masses, self.loss.threshold
        if self._worth_guessing and len(basis) <= _MOST_ROWS and size == 1:
            hessian = gram_of(basis, weights * (np.abs(self.residuals) <= edge))
            if np.linalg.eigvalsh(hessian)[0] > 1e-4:
                moves = np.linalg.solve(hessian, basis.T).T.astype(float)
                return partial(self._omit_by_crossings, moves, moves @ basis.T)
        around = Neighbourhood.of(np.abs(np.abs(self.residuals) - edge), basis, size)
        near, inliers = around.near, weights * (np.abs(self.residuals) <= edge)
        gram, outer = (gram_of(basis, w) for w in (inliers, inliers * ~near))
        full = Hessian(gram, outer, inliers[near], gram)
        pull = self.design.project(self.scores * ~near)
        reduced = basis[near], weights[near], self.residuals[near]
        return partial(self._omit_near, around, reduced, full, pull)

    def _omit_by_crossings(self, moves: Floats, responses: Floats, omitted: Omitted) -> Floats:
        masses, edge = self.design.masses, float(self.loss.threshold)
        weights = omitted.remaining(self.design, masses, omitted.rows)
        excess = np.zeros_like(weights)
        excess_scores(responses, masses, self.residuals, edge, weights, excess)
        return self._verified(excess @ moves, omitted, np.inf)

    def _omit_near(
        self,
        around: Neighbourhood,
        reduced: tuple[Floats, Floats, Floats],
        full: Hessian,
        pull: Floats,
        omitted: Omitted,
    ) -> Floats:
        (basis, weights, residuals), rows, edge = reduced, omitted.rows, self.loss.threshold
        places = around.places[rows]
        lost, lost_weights = self.design.basis[rows], omitted.masses(self.design) * (places < 0)
        pulls = pull - omitted.sums(lost * (lost_weights * self.scores[rows])[:, None])
        curved = (places < 0) & (np.abs(self.residuals[rows]) <= edge)
        roots = lost[curved] * np.sqrt(lost_weights[curved])[:, None]
        bounds = np.append(0, curved.cumsum())[omitted.bounds]
        each, restart = (
            omitted.remaining(self.design, weights, places),
            Restart(full, roots, bounds),
        )
        shifts = clipped_shifts(basis, each, residuals, -edge, edge, pulls, restart)
        return self._verified(shifts, omitted, around.radius)
