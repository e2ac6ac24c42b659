"""Average marginal effects, as functions of the coefficients."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from bootwise.arrays import Floats, Ints
from bootwise.data.changes import Change
from bootwise.estimators.glm.model import GLM
from bootwise.estimators.hat import summing_matrix


@dataclass(frozen=True, eq=False)
class MarginalEffects:
    """The mean over the rows, or their trials, of the change in μ per unit of each variable.

    The ``changes`` are on the design's kept columns, and points are on its basis. The effects
    are those at ``stretch * point + shift``.
    """

    model: GLM
    changes: Sequence[Change]
    stretch: float = 1.0
    shift: Floats | float = 0.0

    def calibrated(self) -> "MarginalEffects":
        """With the level and the scale of the linear predictor fitted again.

        Firth's coefficients are about unbiased, but their means are drawn toward a half, or upward.
        Those of maximum likelihood average to the outcomes, and so give nearly unbiased effects.
        """
        model, design = self.model, self.model.design
        columns = [model.point]
        if design.constant.any():
            columns.insert(0, design.project(np.ones(len(model.eta))))
        plane, triangle = np.linalg.qr(np.transpose(columns))
        if len(plane) < len(columns) or abs(triangle[-1, -1]) < 1e-6:
            return self
        likelihood = replace(model.likelihood, basis=design.basis @ plane)
        found = likelihood.penalised_maximum(triangle[:, -1].copy())
        stretch = max(found[-1] / triangle[-1, -1], 1)
        return replace(self, stretch=stretch, shift=plane @ found - stretch * model.point)

    def spread(self) -> Floats:
        """A root of the covariance that comes of averaging over these rows and not others."""
        model, copies = self.model, self.model.design.counts
        parts = np.array([self.by_row(model.point[None], j)[0] for j in range(len(self.changes))])
        parts = (parts - (parts @ self.shares)[:, None]) * self.shares
        if model.cluster:
            parts = parts @ summing_matrix(model.cluster).T
        elif copies is not None:
            parts /= np.sqrt(copies)
        values, vectors = np.linalg.eigh(parts @ parts.T)
        return (vectors * np.sqrt(np.maximum(values, 0))).T

    @cached_property
    def shares(self) -> Floats:
        masses = self.model.design.masses * self.model.trials
        return masses / masses.sum()

    def by_row(self, points: Floats, j: int) -> Floats:
        """(b, n): effect ``j`` in each row."""
        family, change = self.model.family, self.changes[j]
        before, after = self._predictors(points, change)
        gaps = family.mean(after) - family.mean(before)
        return gaps if change.step is None else gaps / change.step

    def __call__(self, points: Floats, which: Ints) -> tuple[Floats, Floats]:
        """As `Targets`."""
        design, family = self.model.design, self.model.family
        values, gradients = np.empty(len(points)), np.empty_like(points)
        for b, j in enumerate(which):
            change = self.changes[j]
            shares = self.shares if change.step is None else self.shares / change.step
            before, after = (own[0] for own in self._predictors(points[b : b + 1], change))
            values[b] = shares @ (family.mean(after) - family.mean(before))
            before, after = shares * family.slope(before), shares * family.slope(after)
            moved = _column_sums(change.after, after) - _column_sums(change.before, before)
            gradients[b] = (after - before) @ design.basis + moved @ design.transform
        return values, self.stretch * gradients

    def _predictors(self, points: Floats, change: Change) -> tuple[Floats, Floats]:
        points = self.stretch * points + self.shift
        eta = self.model.likelihood.predictors(points)
        coefficients = self.model.design.transform @ points.T
        return eta + (change.before @ coefficients).T, eta + (change.after @ coefficients).T


def _column_sums(matrix: csr_array, weights: Floats) -> Floats:
    """``weights @ matrix``, without the transpose that SciPy builds for it on each call."""
    each = weights.repeat(np.diff(matrix.indptr)) * matrix.data
    return np.bincount(matrix.indices, each, matrix.shape[1]).astype(float)
