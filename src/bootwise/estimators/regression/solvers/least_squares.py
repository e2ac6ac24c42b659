"""Squared loss."""

from collections.abc import Callable

import numpy as np

from bootwise.arrays import Floats
from bootwise.engine.algebra import row_pieces
from bootwise.estimators.hat import HatBlocks, residual_share
from bootwise.estimators.regression.design import Design
from bootwise.estimators.regression.solvers.fit import NULL_EIGENVALUE, Fit, Omitter
from bootwise.estimators.regression.solvers.omitted import Omitted
from bootwise.losses import Squared


class LeastSquaresFit(Fit):
    @classmethod
    def of(cls, design: Design, response: Floats) -> "LeastSquaresFit":
        solution = design.project(response)
        solution += design.project(response - design.basis @ solution)
        residuals = response - design.basis @ solution
        if np.abs(residuals).max() <= 1e-13 * np.abs(response).max():
            residuals = np.zeros_like(residuals)
        return cls(design, Squared(), solution, residuals, residuals)

    @property
    def sigma(self) -> float:
        """The residual standard error."""
        design = self.design
        return float(np.sqrt(design.masses @ self.residuals**2 / (design.n - design.p)))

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
