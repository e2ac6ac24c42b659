"""A family's log-likelihood on an orthonormal basis, plain or with Jeffreys's penalty."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from bootwise.arrays import Floats, Ints
from bootwise.engine.algebra import row_pieces
from bootwise.errors import MethodError
from bootwise.estimators.glm.ascent import Local, Objective, ascend
from bootwise.estimators.glm.families.base import Family
from bootwise.estimators.glm.information import inverse_roots, row_variances, solved

# The most that one step may move the linear predictors, as a root mean square.
_LONGEST = 3.0
# A fit of many rows starts from that of about this many for each coefficient.
_PILOT_ROWS = 600


@dataclass(frozen=True, eq=False)
class Likelihood:
    """Σ masses × log f(y | η), with η = offset + basis @ point. Points come in rows, (b, p)."""

    family: Family
    basis: Floats
    y: Floats
    offset: Floats
    masses: Floats

    def predictors(self, points: Floats) -> Floats:
        eta = points @ self.basis.T
        eta += self.offset
        return eta

    def plain(self, points: Floats, _: Ints | None = None) -> Local:
        """For Newton's method. A ridge at the level of rounding lets it follow a separation."""
        eta = self.predictors(points)
        values, scores = self.family.terms(self.y, eta)
        weights = self.masses * self.family.curvature(self.y, eta)
        roots = inverse_roots(self.basis, weights, 1e-14 * self.usual_information)
        gradient = (scores * self.masses) @ self.basis
        return Local(values @ self.masses, gradient, partial(solved, roots))

    def penalised(self, points: Floats, _: Ints | None = None) -> Local:
        """With ½ log det XᵀWX added (Firth 1993). Its slope in a row's η is ½ h (log w)′."""
        eta = self.predictors(points)
        values, scores = self.family.terms(self.y, eta)
        weights = self.masses * self.family.information(eta)
        roots = inverse_roots(self.basis, weights)
        penalty = -np.log(np.einsum("bjj->bj", roots)).sum(axis=1)
        pull = weights * row_variances(self.basis, roots) * self.family.tilt(eta)
        gradient = (scores * self.masses + pull / 2) @ self.basis
        return Local(values @ self.masses + penalty, gradient, partial(solved, roots))

    def ascend(
        self, objective: Objective, start: Floats, tolerance: Floats | float, **options: Any
    ) -> tuple[Floats, Floats]:
        """`ascend`, with the scales of this likelihood."""
        longest, rounding = _LONGEST * np.sqrt(self._size), self.rounding
        return ascend(objective, start, tolerance, longest=longest, rounding=rounding, **options)

    def maximum(self, start: Floats | None = None) -> Floats:
        """The maximum-likelihood point or, under separation, one far out toward the supremum."""
        tolerance = max(self.exact, 1e-13)
        if start is None and (point := self._from_a_part()) is not None:
            return point
        start = self._pilot() if start is None else start
        return self.ascend(self.plain, start[None], tolerance, memory=0, most_steps=80)[0][0]

    def penalised_maximum(self, start: Floats | None = None) -> Floats:
        """Firth's point, which is always finite (Kosmidis and Firth 2021)."""
        if start is None and (start := self._from_a_part()) is None:
            start = self._pilot()
        points, peaks = self.ascend(self.penalised, start[None], self.exact)
        if np.isnan(peaks[0]):  # rounding may hide the last digits of a direction with few events
            points, peaks = self.ascend(self.penalised, points, 1e-6, most_steps=1000)
        if np.isnan(peaks[0]):
            raise MethodError(
                f"the {self.family} fit did not reach its optimality condition",
                "remove nearly collinear predictors or rescale extreme values",
            )
        return points[0]

    @cached_property
    def rounding(self) -> float:
        """A bound on the rounding error of a value."""
        level = 1 + abs(self._level)
        return 1e-14 * float(self.masses.sum() * self._mean + self.masses @ self.y) * level

    @cached_property
    def exact(self) -> float:
        """The gain at which a fit stops: a step of 1e-10 standard errors, or 4e-5 for many rows.

        The last step is taken, and leaves far less.
        """
        return max(1e-20 if len(self.y) < 10_000 else 1e-9, 1e-12 * self.rounding)

    @cached_property
    def usual_information(self) -> float:
        """That of any unit direction, were all the means equal."""
        return float(self.family.information(self._level) * self.masses.sum() / self._size)

    @cached_property
    def _size(self) -> float:
        """The squared length of a point that moves the linear predictors by about 1."""
        return float(self.masses.sum() / (self.masses @ np.square(self.basis[:, 0])))

    @cached_property
    def _mean(self) -> Any:
        """The mean outcome, kept off the bounds."""
        return (self.masses @ self.y + 0.5) / (self.masses.sum() + 1 / self.family.bounds[1])

    @cached_property
    def _level(self) -> Any:
        return self.family.predictor(self._mean)

    def _from_a_part(self) -> Floats | None:
        """The maximum for many rows, with the start and the curvature that some of them give.

        None if the rows are few, or those miss something, as they may a rare level.
        """
        n, p = self.basis.shape
        if (stride := n // (_PILOT_ROWS * p)) < 4:
            return None
        rows = np.sort(np.random.default_rng(0).integers(n, size=n // stride))
        part = Likelihood(
            self.family,
            *(own[rows] for own in (self.basis, self.y, self.offset, self.masses * stride)),
        )
        starts, peaks = part.ascend(part.plain, part._pilot()[None], p, memory=0, most_steps=8)
        if np.isnan(peaks[0]):
            return None
        solve = part.plain(starts).solve

        def objective(points: Floats, _: Ints) -> Local:
            value, gradient = np.zeros(1), np.zeros((1, p))
            for own in row_pieces(n):  # which are in the cache for their second product
                basis, masses = self.basis[own], self.masses[own]
                values, scores = self.family.terms(
                    self.y[own], basis @ points[0] + self.offset[own]
                )
                value += values @ masses
                gradient += (scores * masses) @ basis
            return Local(value, gradient, solve)

        points, peaks = self.ascend(objective, starts, self.exact, most_steps=12)
        return None if np.isnan(peaks[0]) else points[0]

    def _pilot(self) -> Floats:
        """One step of weighted least squares, from means halfway between y and its average."""
        eta = self.family.predictor((self.y + self._mean) / 2)
        weights = self.family.information(eta)
        targets = weights * (eta - self.offset) + self.family.terms(self.y, eta)[1]
        roots = inverse_roots(self.basis, (self.masses * weights)[None])
        return solved(roots, ((self.masses * targets) @ self.basis)[None])[0]
