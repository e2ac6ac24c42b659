"""What every solver provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from bootwise.arrays import Floats, Ints
from bootwise.engine.algebra import gram_of
from bootwise.errors import MethodError
from bootwise.estimators.counted import Counts
from bootwise.estimators.regression.design import Design
from bootwise.estimators.regression.solvers.normal_equations import NormalEquations
from bootwise.estimators.regression.solvers.omitted import Omitted
from bootwise.losses import Loss

NULL_EIGENVALUE = 1e-12
_NULL_SHARE = 1e-7

# Gives a shift of the solution for each set of rows: any minimiser, if there are several.
Omitter = Callable[[Omitted], Floats]


@dataclass(frozen=True, eq=False)
class Fit(ABC):
    """The minimiser of ``sum(masses * loss.rho(response - basis @ solution))``.

    ``loss`` has its scale settled. ``scores`` are ``psi(residuals)``, taken at a kink from the
    dual solution, so that ``design.project(scores)`` is zero. ``single_shifts`` are those of
    ``solution`` without each row, if they have been kept.

    The refitting methods return the change in the coefficients of the original columns, a row per
    replicate, with NaN for each one that is undetermined or did not converge.
    """

    design: Design
    loss: Loss
    solution: Floats
    residuals: Floats
    scores: Floats
    single_shifts: Floats | None = field(default=None, kw_only=True)
    holds_gil: ClassVar[bool] = False

    def reweighted(self, weights: Floats) -> Floats:
        """Refit with (B, rows) ``weights`` in place of the design's counts."""
        total = weights * self.design.weights if self.design.is_weighted else weights
        shifts, suspect = self._reweighted_and_suspect(total)
        changes = shifts @ self.design.transform.T
        for b in suspect:
            self.mark_lost(changes[b], self._null_space(total[b]))
        return changes

    def with_errors(self, errors: Callable[[slice], Floats]) -> Floats:
        """Refit with the residuals of any rows replaced by ``errors(rows)``, of shape (B, rows)."""
        shifts = self._with_errors(errors(slice(0, len(self.residuals))), self.design.masses[None])
        return shifts @ self.design.transform.T

    def with_counted_errors(self, errors: Floats, counts: Floats) -> Floats:
        """The same with new ``counts`` as well, which must leave the design orthonormal."""
        return self._with_errors(errors, counts * self.design.weights) @ self.design.transform.T

    def take(self, rows: Ints, counts: Counts) -> Self:
        """The same fit on `Design.take`."""
        taken: dict[str, Any] = {"residuals": self.residuals[rows], "scores": self.scores[rows]}
        return replace(self, design=self.design.take(rows, counts), single_shifts=None, **taken)

    def unlike_copies(self) -> tuple[Ints, Floats, Floats] | None:
        """Rows, counts and scores that set apart any copies of a row whose scores differ."""
        return None

    def omitter(self, size: float) -> Omitter:
        """What leaves out sets of about ``size`` rows, one set at a time."""
        return self._refit_without

    def mark_lost(self, change: Floats, null: Floats) -> None:
        """Set to NaN the coefficients that move along the orthonormal columns of ``null``."""
        share = np.linalg.norm(self.design.unit_transform @ null, axis=1)
        change[share > _NULL_SHARE] = np.nan

    @abstractmethod
    def pulled(self, pulls: Floats) -> Floats:
        """Shifts of ``solution`` when each row of ``pulls`` is added to the sum of the scores."""

    @abstractmethod
    def seconds(self, reweighting: bool = True) -> float:
        """The rough cost of one refit with new weights or new errors, from the shape alone."""

    @property
    def batch(self) -> int:
        """The refits over which work that they share pays for itself."""
        return 1

    def seconds_left_out(self, size: float = 1) -> float:
        """The same for leaving out ``size`` rows."""
        return self.seconds()

    def _reweighted(self, weights: Floats) -> Floats:
        """Shifts of ``solution``. Where the weights leave it undetermined, any minimiser."""
        return self._with_errors(self.residuals[None], weights)

    @abstractmethod
    def _with_errors(self, errors: Floats, masses: Floats) -> Floats:
        """Shifts of ``solution``. One row of either may serve for all."""

    def _refit_without(self, omitted: Omitted) -> Floats:
        shifts = self._reweighted(omitted.remaining(self.design, self.design.masses, omitted.rows))
        if np.isnan(shifts).any():
            raise not_converged(self.loss)
        return shifts

    def _verified(self, shifts: Floats, omitted: Omitted, radius: float) -> Floats:
        """``shifts``, refitted on all rows where they failed or exceed ``radius``."""
        for b in np.flatnonzero(~(np.linalg.norm(shifts, axis=1) <= radius)).tolist():
            shifts[b] = self._refit_without(omitted.part(b, b + 1))[0]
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
        values, vectors = np.linalg.eigh(gram_of(self.design.basis, weights))
        return vectors[:, values < NULL_EIGENVALUE]


def operations(basis: Floats, count: int = 1) -> float:
    """The rough cost of ``count`` fits by an iterative solver."""
    n, p = basis.shape
    return count * n * (p + 10.0) ** 2


def not_converged(loss: Loss) -> ValueError:
    return MethodError(
        f"the fit with {loss} did not reach its optimality condition",
        "remove nearly collinear predictors or rescale extreme values",
    )
