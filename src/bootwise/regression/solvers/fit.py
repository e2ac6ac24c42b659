"""What every solver provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from bootwise.arrays import Floats
from bootwise.losses import Loss
from bootwise.regression.design import EXACT_LEVERAGE, Design
from bootwise.regression.solvers.normal_equations import NormalEquations

NULL_EIGENVALUE = 1e-12
_NULL_SHARE = 1e-7


@dataclass(frozen=True, eq=False)
class Fit(ABC):
    """The minimiser of ``sum(weights * loss.rho(response - basis @ solution))``.

    ``loss`` has its scale settled. ``scores`` are ``psi(residuals)``, taken at a kink from the
    dual solution, so that ``design.project(scores)`` is zero.

    The refitting methods return the change in the coefficients of the original columns, a row per
    replicate, with NaN for each one that is undetermined or did not converge.
    """

    design: Design
    loss: Loss
    solution: Floats
    residuals: Floats
    scores: Floats
    holds_gil: ClassVar[bool] = False

    def reweighted(self, weights: Floats) -> Floats:
        """Refit with the design's weights times each row of ``weights``, of shape (B, n)."""
        total = weights * self.design.weights if self.design.is_weighted else weights
        shifts, suspect = self._reweighted_and_suspect(total)
        changes = shifts @ self.design.transform.T
        for b in suspect:
            self._mark_lost(changes[b], self._null_space(total[b]))
        return changes

    def with_errors(self, errors: Callable[[slice], Floats]) -> Floats:
        """Refit with the residuals of any rows replaced by ``errors(rows)``, of shape (B, rows)."""
        return self._with_errors(errors(slice(0, self.design.n))) @ self.design.transform.T

    def left_out(self, rows: slice) -> Floats:
        """Refit without each of ``rows`` in turn."""
        changes = self._left_out(rows) @ self.design.transform.T
        for b in np.flatnonzero(self.design.leverage[rows] > 1 - EXACT_LEVERAGE):
            row = self.design.basis[rows][b]
            self._mark_lost(changes[b], row[:, None] / np.linalg.norm(row))
        return changes

    def predicted_errors(self, rows: slice) -> Floats:
        """The residual of each of ``rows`` from the refit without it."""
        moves = np.einsum("ij,ij->i", self.design.basis[rows], self._left_out(rows))
        return self.residuals[rows] - moves

    @abstractmethod
    def seconds(self, reweighting: bool = True) -> float:
        """The rough cost of one refit with new weights or new errors, from the shape alone."""

    def seconds_left_out(self) -> float:
        """The same for leaving out a row."""
        return self.seconds()

    @abstractmethod
    def _reweighted(self, weights: Floats) -> Floats:
        """Shifts of ``solution``. Where the weights leave it undetermined, any minimiser."""

    @abstractmethod
    def _with_errors(self, errors: Floats) -> Floats:
        """Shifts of ``solution``."""

    def _left_out(self, rows: slice) -> Floats:
        """Shifts of ``solution``."""
        unknown = np.full_like(self.design.basis[rows], np.nan)
        return self._verified(unknown, rows, 0.0)

    def _verified(self, shifts: Floats, rows: slice, radius: float) -> Floats:
        """Leave-one-out shifts, refitted on all rows where they failed or exceed ``radius``."""
        for b in np.flatnonzero(~(np.linalg.norm(shifts, axis=1) < radius)):
            weights = self.design.weights.copy()
            weights[rows.start + b] = 0
            shifts[b] = self._reweighted(weights[None])[0]
        return shifts

    def _reweighted_and_suspect(self, weights: Floats) -> tuple[Floats, np.ndarray]:
        """Shifts of ``solution``, and the replicates that may be singular."""
        with_zeros = np.flatnonzero(weights.min(axis=1) == 0)
        linear = (
            self._normal_equations.solve(weights[with_zeros]) if with_zeros.size else weights[:0]
        )
        return self._reweighted(weights), with_zeros[np.isnan(linear[:, 0])]

    @cached_property
    def _normal_equations(self) -> NormalEquations:
        return NormalEquations(self.design.basis, self.residuals)

    def _null_space(self, weights: Floats) -> Floats:
        """The directions that ``weights`` leave undetermined, in columns."""
        rows = self.design.basis[weights > 0] * np.sqrt(weights[weights > 0])[:, None]
        values, vectors = np.linalg.eigh(rows.T @ rows)
        return vectors[:, values < NULL_EIGENVALUE]

    def _mark_lost(self, change: Floats, null: Floats) -> None:
        transform = self.design.transform
        share = np.linalg.norm(transform @ null, axis=1) / np.linalg.norm(transform, axis=1)
        change[share > _NULL_SHARE] = np.nan


def not_converged(loss: Loss) -> ValueError:
    return ValueError(
        f"the fit with {loss} did not reach its optimality condition; "
        "remove nearly collinear predictors or rescale extreme values"
    )
