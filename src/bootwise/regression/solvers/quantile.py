"""Absolute and quantile loss."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bootwise.arrays import Bools, Floats, Ints
from bootwise.losses import PiecewiseLinear
from bootwise.regression.design import Design, squared_lengths
from bootwise.regression.solvers import simplex
from bootwise.regression.solvers.fit import Fit, not_converged
from bootwise.regression.solvers.neighbourhood import distances, nearest_rows, places_among

_ROUNDING = 1e-12


@dataclass(frozen=True, eq=False)
class _Start:
    """Where the simplex method starts: ``coordinates == basis @ change``.

    ``rows`` are the basic rows, or -1 for a cold start.
    """

    basis: Floats
    coordinates: Floats
    change: Floats
    rows: Ints
    slopes: tuple[float, float]

    @classmethod
    def cold(cls, basis: Floats, slopes: tuple[float, float]) -> "_Start":
        n, p = basis.shape
        size = float(np.sqrt(n / p))  # rows of about unit length, as tolerances assume
        return cls(basis, basis * size, np.diag(np.full(p, size)), np.full(p, -1), slopes)

    @classmethod
    def at(cls, basis: Floats, slopes: tuple[float, float], rows: Ints) -> "_Start":
        change = np.linalg.inv(basis[rows])
        coordinates = basis @ change
        coordinates[rows] = np.eye(len(rows))
        return cls(basis, coordinates, change, rows, slopes)

    def reach(self, residuals: Floats, count: float) -> Floats:
        """How far from the fit a row may lie to be among the ``count`` or so tried first."""
        if 2 * count > len(residuals):
            return np.full(len(residuals), np.inf)
        radius = np.partition(distances(np.abs(residuals), self.basis), int(count))[int(count)]
        return np.maximum(radius * np.sqrt(squared_lengths(self.basis)), 1e-300)

    def solve(
        self, weights: Floats, residuals: Floats, reach: Floats, pulls: Floats | None = None
    ) -> tuple[Floats, Ints, Floats]:
        """Shifts for a block of problems, with the last one's basic rows and duals."""
        n, p = self.basis.shape
        weights, residuals, pulls = np.atleast_2d(
            weights, residuals, np.zeros(p) if pulls is None else pulls
        )
        out = np.empty((max(len(weights), len(residuals)), p))
        basic, duals = np.empty(p, np.int64), np.empty(n)
        unit = typical_size(residuals[0])
        simplex.minimise_each(
            self.coordinates,
            self.rows,
            weights,
            residuals,
            pulls,
            reach,
            self.slopes,
            unit,
            out,
            basic,
            duals,
        )
        return out @ self.change.T, basic, duals


def typical_size(residuals: Floats) -> float:
    """The median of the residuals that are not zero, or 1."""
    sizes = np.abs(residuals[:: 1 + len(residuals) // 1000])
    sizes = sizes[sizes > 0] if sizes.any() else np.abs(residuals[residuals != 0])
    return float(np.median(sizes)) if sizes.size else 1.0


def _band(n: int, p: int, sample: float) -> float:
    """About how many of n rows lie within sampling error of a fit to ``sample`` rows."""
    return 4 * n * np.sqrt(p / sample) + 2 * p


@dataclass(frozen=True, eq=False)
class QuantileFit(Fit):
    loss: PiecewiseLinear
    start: _Start

    @classmethod
    def of(cls, design: Design, response: Floats, loss: PiecewiseLinear) -> "QuantileFit":
        basis, n, p = design.basis, design.n, design.p
        cold = _Start.cold(basis, loss.slopes)
        solution = design.project(response)
        residuals = response - basis @ solution
        weights = _break_ties(design, residuals)
        reach = cold.reach(residuals, n)
        if (sample := (4 * n) ** (2 / 3) * p ** (1 / 3)) < n / 4:
            # Portnoy and Koenker (1997): a subsample's fit tells which rows can be set aside.
            chosen = np.random.default_rng(0).random(n) < sample / n
            solution = solution + np.nan_to_num(
                cold.solve(weights * chosen, residuals, reach)[0][0]
            )
            residuals = response - basis @ solution
            reach = cold.reach(residuals, _band(n, p, sample))
        basic = cold.solve(weights, residuals, reach)[1]
        for _ in range(20):  # each pass restarts from its basis alone, which sheds rounding error
            if basic.max() >= n:
                break
            start = _Start.at(basis, loss.slopes, basic)
            residuals = _residuals(start, response)
            shifts, basic, duals = start.solve(
                design.weights, residuals, start.reach(residuals, _band(n, p, n))
            )
            if np.abs(basis @ shifts[0]).max() <= 1e-9 * typical_size(residuals):
                solution = np.asarray(
                    np.linalg.solve(basis[start.rows], response[start.rows]), float
                )
                return cls(design, loss, solution, residuals, duals / design.weights, start)
        raise not_converged(loss)

    def seconds(self, reweighting: bool = True) -> float:
        return 2e-5 + self.design.n * (5e-8 + 2e-10 * self.design.p**2)

    def seconds_left_out(self) -> float:
        return 1e-5 + 2e-8 * self.design.p**2

    @cached_property
    def _reach(self) -> Floats:
        design = self.design
        return self.start.reach(self.residuals, _band(design.n, design.p, design.n))

    @cached_property
    def _cold(self) -> _Start:
        return _Start.cold(self.design.basis, self.loss.slopes)

    def _reweighted(self, weights: Floats) -> Floats:
        shifts = self.start.solve(weights, self.residuals, self._reach)[0]
        for b in np.flatnonzero(np.isnan(shifts[:, 0])):  # an ill-conditioned basis
            shifts[b] = self._cold.solve(weights[b], self.residuals, self._reach)[0][0]
        return shifts

    def _with_errors(self, errors: Floats) -> Floats:
        design = self.design
        reach = self._cold.reach(errors[0], _band(design.n, design.p, design.n))
        return self._cold.solve(design.weights, errors, reach)[0]

    @cached_property
    def _neighbourhood(self) -> tuple[Bools, float, _Start, Floats]:
        """The rows near the fit, their radius, a start on them alone, and the others' scores."""
        start, weights = self.start, self.design.weights
        near, radius = nearest_rows(np.abs(self.residuals), start.basis)
        reduced = replace(
            start,
            basis=start.basis[near],
            coordinates=start.coordinates[near],
            rows=near.cumsum()[start.rows] - 1,
        )
        return near, radius, reduced, (weights * self.scores * ~near) @ start.coordinates

    def _left_out(self, rows: slice) -> Floats:
        near, radius, reduced, pull = self._neighbourhood
        places = places_among(near, rows)
        weights = self.design.weights[near] * (np.arange(len(reduced.basis)) != places[:, None])
        lost = self.design.weights[rows] * self.scores[rows] * (places < 0)
        pulls = pull - lost[:, None] * self.start.coordinates[rows]
        reach = np.full(len(reduced.basis), np.inf)
        shifts = reduced.solve(weights, self.residuals[near], reach, pulls)[0]
        return self._verified(shifts, rows, radius)


def _residuals(start: _Start, response: Floats) -> Floats:
    """Residuals from the fit through the basic rows, with rounding error set to zero."""
    basic = response[start.rows]
    residuals = response - start.coordinates @ basic
    size = np.abs(response) + np.sqrt(squared_lengths(start.coordinates)) * np.linalg.norm(basic)
    residuals[np.abs(residuals) <= _ROUNDING * size] = 0
    return residuals


def _break_ties(design: Design, residuals: Floats) -> Floats:
    """Weights nudged by the data, so that row order does not choose among equal minimisers."""
    oriented = residuals / (np.abs(residuals).max() or 1)
    oriented *= 1 if oriented @ oriented**2 > -1e-9 else -1
    return design.weights * (1 + 1e-6 * np.sin(97 * oriented + 61 * design.leverage))
