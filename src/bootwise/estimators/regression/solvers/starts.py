"""Where the simplex method starts: cold, at a known basis, or at a guessed one."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dgetrf, dgetri, dgetrs

from bootwise.arrays import Bools, Floats, Ints
from bootwise.engine.algebra import spanning_order, squared_lengths
from bootwise.engine.interrupt import call_stoppable
from bootwise.estimators.regression.design import Design
from bootwise.estimators.regression.solvers import simplex
from bootwise.estimators.regression.solvers.fit import operations
from bootwise.estimators.regression.solvers.guesses import typical_size
from bootwise.estimators.regression.solvers.neighbourhood import distances
from bootwise.estimators.regression.solvers.simplex import Slopes
from bootwise.estimators.regression.solvers.ties import balanced_scores

_ROUNDING = 1e-12
_LARGEST_COORDINATE = 1e5
# With fewer numbers in the tied rows, pivoting through them is quicker than a proof.
_WORTH_PROVING = 2000


class Frame:
    """A square matrix, factorised once for all the systems that it will solve."""

    def __init__(self, matrix: Floats) -> None:
        self._factors, self._pivots, failed = dgetrf(matrix.T)
        if failed:
            raise np.linalg.LinAlgError("the basic rows do not span the design")

    def solution(self, fitted: Floats) -> Floats:
        """The b with ``matrix @ b == fitted``, for one vector or each row of a block."""
        return self._solve(fitted, transposed=True)

    def coordinates(self, rows: Floats) -> Floats:
        """The c with ``c @ matrix == rows``."""
        if len(rows) > 3 * len(self._pivots):
            return rows @ dgetri(self._factors, self._pivots.copy())[0].T
        return self._solve(rows, transposed=False)

    def _solve(self, rows: Floats, transposed: bool) -> Floats:
        # SciPy renumbers the pivots in place while it works, so threads cannot share them.
        return dgetrs(self._factors, self._pivots.copy(), rows.T, trans=transposed)[0].T


@dataclass(frozen=True, eq=False)
class Start:
    """``coordinates @ frame == basis``. ``rows`` are the basic rows, or -1 for a cold start."""

    basis: Floats
    coordinates: Floats
    frame: Frame
    rows: Ints
    slopes: Slopes

    @classmethod
    def cold(cls, design: Design, slopes: Slopes) -> "Start":
        basis, p = design.basis, design.p
        length = float(np.sqrt(p / design.n))  # of a typical row; the tolerances assume about 1
        return cls(basis, basis / length, Frame(np.eye(p) * length), np.full(p, -1), slopes)

    @classmethod
    def at(cls, basis: Floats, slopes: Slopes, rows: Ints) -> "Start":
        frame = Frame(basis[rows])
        if len(basis) > 4 * len(rows):
            coordinates = frame.coordinates(basis)
        else:
            others, coordinates = np.ones(len(basis), bool), np.empty_like(basis)
            others[rows] = False
            coordinates[others] = frame.coordinates(basis[others])
        coordinates[rows] = np.eye(len(rows))
        return cls(basis, coordinates, frame, rows, slopes)

    @classmethod
    def if_sound(cls, basis: Floats, slopes: Slopes, rows: Ints) -> "Start | None":
        """`at` those rows, unless they are close to dependent."""
        try:
            start = cls.at(basis, slopes, rows)
        except np.linalg.LinAlgError:
            return None
        return start if np.abs(start.coordinates).max() < _LARGEST_COORDINATE else None

    @classmethod
    def near(cls, basis: Floats, slopes: Slopes, remoteness: Floats) -> "Start":
        """At the least remote rows that span the design."""
        p = basis.shape[1]
        rows = np.argpartition(remoteness, min(p, len(basis) - 1))[:p]
        if start := cls.if_sound(basis, slopes, rows):
            return start
        preferred = basis / np.clip(remoteness, 0.7, 5)[:, None] ** 6
        return cls.at(basis, slopes, spanning_order(preferred)[:p])

    def residuals(self, response: Floats) -> Floats:
        """From the fit through the basic rows, with rounding error set to zero."""
        basic = response[self.rows]
        residuals = response - self.coordinates @ basic
        size = np.sqrt(squared_lengths(self.coordinates)) * np.linalg.norm(basic)
        residuals[np.abs(residuals) <= _ROUNDING * (size + np.abs(response))] = 0
        return residuals

    def band(self, residuals: Floats, sample: float | None = None) -> Floats:
        """How far from the fit a row may lie and yet cross it, within sampling error.

        The error is that of a fit to ``sample`` rows: all of them by default.
        """
        n, p = self.basis.shape
        return self.band_of(residuals, int(4 * n * np.sqrt(p / (sample or n))) + 2 * p)

    def band_of(self, residuals: Floats, count: int) -> Floats:
        """The band that takes in the ``count`` rows nearest the fit; all, if few are left."""
        if 2 * count > len(residuals) + self.basis.shape[1]:
            return np.full(len(residuals), np.inf)
        radius = np.partition(distances(np.abs(residuals), self.basis), count)[count]
        return np.maximum(radius * np.sqrt(squared_lengths(self.basis)), 1e-300)

    def solve(
        self,
        weights: Floats,
        residuals: Floats,
        band: Floats | None = None,
        pulls: Floats | None = None,
        fitted: Floats | float = 0.0,
    ) -> tuple[Floats, Ints, Floats]:
        """Shifts for a block of problems, and for a lone problem its basic rows and duals.

        Rows past ``band`` are first taken to stay on their side. ``pulls`` are the summed scores
        of rows that are not here. ``fitted`` is where the start stands, in its coordinates.
        """
        n, p = self.basis.shape
        pulls = np.zeros(p) if pulls is None else pulls
        band = np.full(n, np.inf) if band is None else band
        weights, residuals, pulls = np.atleast_2d(weights, residuals, pulls)
        # The tolerances assume weights near 1. Dividing by a power of two changes no digit.
        if (mass := 2.0 ** max(np.frexp(weights[0].mean())[1] - 1, 0)) > 1:
            weights, pulls = weights / mass, pulls / mass
        out, basic = np.zeros((max(len(weights), len(residuals)), p)), self.rows.copy()
        moving, duals = self._unproved(weights, residuals, pulls)
        if moving.any():
            each = [a if len(a) == 1 or moving.all() else a[moving] for a in (weights, pulls)]
            shifts, unit = out[moving], typical_size(residuals[0])
            problem = self.coordinates, self.rows, each[0], residuals, each[1], band, self.slopes
            cost = operations(self.basis, len(shifts))
            call_stoppable(
                simplex.minimise_each, *problem, unit, shifts, basic, duals, operations=cost
            )
            out[moving] = shifts
        return self.frame.solution(out + fitted), basic, mass * duals

    def _unproved(self, weights: Floats, residuals: Floats, pulls: Floats) -> tuple[Bools, Floats]:
        """The problems for which ties do not prove the start a minimum, and the first's duals."""
        (n, p), (left, right) = self.basis.shape, self.slopes
        tied = np.flatnonzero(residuals[0] == 0)
        if len(residuals) > 1 or self.rows[0] < 0 or p * (len(tied) - 2 * p) < _WORTH_PROVING:
            return np.ones(max(len(weights), len(residuals)), bool), np.empty(n)
        duals = weights * (right * (residuals > 0) + left * (residuals < 0))
        pulls = pulls + duals @ self.coordinates
        own = weights.take(tied, axis=1)
        proved, scores = balanced_scores(self.coordinates[tied], own, pulls, self.slopes)
        duals[0, tied] = scores[0]
        return ~proved, duals[0]
