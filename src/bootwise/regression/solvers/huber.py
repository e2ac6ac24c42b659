"""Huber's loss at a fixed scale."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from bootwise.arrays import Bools, Floats
from bootwise.losses import Huber
from bootwise.regression.design import Design
from bootwise.regression.solvers.fit import Fit, not_converged
from bootwise.regression.solvers.neighbourhood import nearest_rows, places_among
from bootwise.regression.solvers.newton import leave_out_each, minimise_each


def clipped_shifts(
    basis: Floats, weights: Floats, residuals: Floats, low: float, high: float
) -> Floats:
    """Minimisers for the score ``clip(e, low, high)``; weights or residuals may be a block."""
    weights, residuals = np.atleast_2d(weights, residuals)
    out = np.zeros((max(len(weights), len(residuals)), basis.shape[1]))
    minimise_each(basis, weights, residuals, float(low), float(high), out)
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
                solution + clipped_shifts(design.basis, design.weights, residuals, -edge, edge)[0]
            )
        if np.isnan(solution).any():
            raise not_converged(loss)
        residuals = response - design.basis @ solution
        return cls(design, loss, solution, residuals, loss.psi(residuals))

    def seconds(self, reweighting: bool = True) -> float:
        return 1e-5 + self.design.n * (1e-7 + 1e-10 * self.design.p**2)

    def seconds_left_out(self) -> float:
        return 5e-6 + 1e-8 * self.design.p**2

    def _reweighted(self, weights: Floats) -> Floats:
        edge = self.loss.threshold
        return clipped_shifts(self.design.basis, weights, self.residuals, -edge, edge)

    def _with_errors(self, errors: Floats) -> Floats:
        edge = self.loss.threshold
        return clipped_shifts(self.design.basis, self.design.weights, errors, -edge, edge)

    @cached_property
    def _neighbourhood(self) -> tuple[Bools, float, Callable[..., None]]:
        """The rows that a shift of up to some radius can move across the threshold.

        Returns them, the radius, and `leave_out_each` on them.
        """
        basis, weights, edge = self.design.basis, self.design.weights, self.loss.threshold
        near, radius = nearest_rows(np.abs(np.abs(self.residuals) - edge), basis)
        inliers = weights * (np.abs(self.residuals) <= edge)
        gram, outer = ((basis.T * w) @ basis for w in (inliers, inliers * ~near))
        pull = self.design.project(self.scores * ~near)
        reduced = partial(
            leave_out_each,
            basis[near],
            weights[near],
            self.residuals[near],
            -edge,
            edge,
            gram,
            pull,
            outer,
        )
        return near, radius, reduced

    def _left_out(self, rows: slice) -> Floats:
        near, radius, reduced = self._neighbourhood
        basis, weights = self.design.basis[rows], self.design.weights[rows]
        pulls = basis * (weights * self.scores[rows])[:, None]
        roots = basis * np.sqrt(weights * (self.scores[rows] == self.residuals[rows]))[:, None]
        shifts = np.zeros_like(basis)
        reduced(places_among(near, rows), pulls, roots, shifts)
        return self._verified(shifts, rows, radius)
