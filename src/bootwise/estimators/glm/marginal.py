"""Average marginal effects, as functions of the coefficients."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bootwise.arrays import Floats, Ints
from bootwise.data.changes import Change
from bootwise.estimators.glm.model import GLM


@dataclass(frozen=True, eq=False)
class MarginalEffects:
    """The mean over the rows, or their trials, of the change in μ per unit of each variable.

    The ``changes`` are on the design's kept columns, and points are on its basis.
    """

    model: GLM
    changes: Sequence[Change]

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
            moved = after @ change.after - before @ change.before
            gradients[b] = (after - before) @ design.basis + moved @ design.transform
        return values, gradients

    def _predictors(self, points: Floats, change: Change) -> tuple[Floats, Floats]:
        eta = self.model.likelihood.predictors(points)
        coefficients = self.model.design.transform @ points.T
        return eta + (change.before @ coefficients).T, eta + (change.after @ coefficients).T
