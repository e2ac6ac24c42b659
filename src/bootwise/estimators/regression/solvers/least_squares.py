"""Squared loss."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from bootwise.arrays import Floats
from bootwise.engine.algebra import gram_of, row_pieces
from bootwise.estimators.hat import HatBlocks, residual_share
from bootwise.estimators.regression.design import Design
from bootwise.estimators.regression.solvers.fit import NULL_EIGENVALUE, Fit, Omitter
from bootwise.estimators.regression.solvers.omitted import Omitted
from bootwise.losses import Squared


class LeastSquaresFit(Fit):
    @classmethod
    def of(cls, design: Design, response: Floats) -> "LeastSquaresFit":
        if design.effects is None:
            return cls._of(design, response, np.abs(response).max())
        fitted, within = design.effects.split(response[:, None])
        return AbsorbedFit._of(design, within[:, 0], np.ptp(response), fitted)

    @classmethod
    def _of(cls, design: Design, response: Floats, size: float, *more: Any) -> "LeastSquaresFit":
        solution = design.project(response)
        residuals = response - design.basis @ solution
        if residuals @ residuals < 1e-4 * len(residuals) * size**2:  # the fit's rounding may show
            solution += design.project(residuals)
            residuals = response - design.basis @ solution
            if np.abs(residuals).max() <= 1e-13 * size:
                residuals = np.zeros_like(residuals)
        return cls(design, Squared(), solution, residuals, residuals, *more)

    @property
    def sigma(self) -> float:
        """The residual standard error."""
        design = self.design
        return float(np.sqrt(design.masses @ self.residuals**2 / design.residual_df))

    def pulled(self, pulls: Floats) -> Floats:
        return pulls

    def seconds(self, reweighting: bool = True) -> float:
        return len(self.residuals) * (2e-9 + 2e-11 * self.design.p ** (2 if reweighting else 1))

    def seconds_left_out(self, size: float = 1) -> float:
        return 2e-9 * size * min(size, self.design.p) * (self.design.p + 10)

    def _reweighted(self, weights: Floats) -> Floats:
        return self._reweighted_and_suspect(weights)[0]

    def _reweighted_and_suspect(self, weights: Floats) -> tuple[Floats, np.ndarray]:
        basis = self.design.basis
        shifts = self._normal_equations.solve(weights)
        suspect = np.flatnonzero(np.isnan(shifts[:, 0]))
        for b in suspect:
            weighted = basis.T * weights[b]
            inverse = np.linalg.pinv(weighted @ basis, rtol=NULL_EIGENVALUE / 10, hermitian=True)
            shifts[b] = inverse @ (weighted @ self.residuals)
        return shifts, suspect

    def with_errors(self, errors: Callable[[slice], Floats]) -> Floats:
        """New errors are drawn and summed while they are in the cache."""
        design = self.design
        plain = design.counts is None and not design.is_weighted
        parts = (
            (errors(rows) if plain else errors(rows) * design.masses[rows]) @ design.basis[rows]
            for rows in row_pieces(len(design.basis))
        )
        return sum(parts) @ design.transform.T

    def _with_errors(self, errors: Floats, masses: Floats) -> Floats:
        return (errors * masses) @ self.design.basis

    def omitter(self, size: float) -> Omitter:
        return self._in_closed_form

    def _in_closed_form(self, omitted: Omitted) -> Floats:
        """From the sets' predicted errors, (I - H_gg)^-1 e_g."""
        design, rows = self.design, omitted.rows
        root = np.sqrt(omitted.masses(design))
        basis, errors = design.basis[rows], root * self.residuals[rows]
        if not omitted.whole:
            errors /= residual_share(design.leverage[rows])
        else:
            blocks = HatBlocks.of(root[:, None] * basis, omitted.owners)
            errors = blocks.apply(lambda h: 1 / residual_share(h), errors[:, None])[:, 0]
        basis *= -(root * errors)[:, None]
        return omitted.sums(basis)


@dataclass(frozen=True, eq=False)
class AbsorbedFit(LeastSquaresFit):
    """New weights change the absorbed effects too, so each refit absorbs them again."""

    response_effects: list[Floats]

    def seconds(self, reweighting: bool = True) -> float:
        return super().seconds(reweighting) + reweighting * (3e-4 + 3e-8 * len(self.residuals))

    def reweighted(self, weights: Floats) -> Floats:
        design, columns = self.design, np.column_stack([self.design.basis, self.residuals])
        assert design.effects is not None
        changes = np.empty((len(weights), design.p))
        for masses, change in zip(weights * design.weights, changes, strict=True):
            gram = gram_of(design.effects.reweighted(masses).residuals(columns), masses)
            values, vectors = np.linalg.eigh(gram[:-1, :-1])
            free = values > NULL_EIGENVALUE
            shift = vectors[:, free] @ (gram[-1, :-1] @ vectors[:, free] / values[free])
            change[:] = design.transform @ shift
            self.mark_lost(change, vectors[:, ~free])
        return changes
