"""Absolute and quantile loss."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from bootwise.arrays import Floats, Ints
from bootwise.estimators import counted
from bootwise.estimators.counted import Counts
from bootwise.estimators.regression.design import Design
from bootwise.estimators.regression.solvers.fit import Fit, Omitter, not_converged
from bootwise.estimators.regression.solvers.guesses import BATCH, quantile_guess, typical_size
from bootwise.estimators.regression.solvers.neighbourhood import Neighbourhood, near_count
from bootwise.estimators.regression.solvers.omitted import Omitted
from bootwise.estimators.regression.solvers.simplex import Slopes
from bootwise.estimators.regression.solvers.starts import Start
from bootwise.losses import PiecewiseLinear

# From this many coefficients on, and up to this many rows for each, guessing a basis beats a cold
# start. The solution then lies among a few times p rows of the guess.
_WORTH_GUESSING, _GUESSED_ROWS, _NEAR_GUESS = 24, 400, 8
# The basic rows are nearly always within p + this × √(np) rows of the guess.
_SPARE = 0.2


@dataclass(frozen=True, eq=False)
class QuantileFit(Fit):
    loss: PiecewiseLinear
    start: Start

    @classmethod
    def of(cls, design: Design, response: Floats, loss: PiecewiseLinear) -> "QuantileFit":
        basis = design.basis
        basic = _first_basis(design, response, loss.slopes)
        for _ in range(20):  # each pass restarts from its basis alone, which sheds rounding error
            if basic.max() >= len(design.basis):
                break
            start = Start.at(basis, loss.slopes, basic)
            residuals = start.residuals(response)
            shifts, basic, duals = start.solve(design.masses, residuals, start.band(residuals))
            if np.abs(basis @ shifts[0]).max() <= 1e-9 * typical_size(residuals):
                solution = start.frame.solution(response[start.rows])
                return cls(design, loss, solution, residuals, duals / design.masses, start)
        raise not_converged(loss)

    def take(self, rows: Ints, counts: Counts) -> Self:
        fit, first = super().take(rows, counts), np.unique(rows, return_index=True)[1]
        basic, coordinates = first[self.start.rows], self.start.coordinates[rows]
        start = replace(self.start, basis=fit.design.basis, coordinates=coordinates, rows=basic)
        return replace(fit, start=start)

    def unlike_copies(self) -> tuple[Ints, Floats, Floats] | None:
        """A basic row's score is the mean of its copies'. At a vertex only one of those is basic,
        and each of the others has the score of one side of the kink.
        """
        if self.design.counts is None:
            return None
        basic, (left, right) = self.start.rows, self.loss.slopes
        counts, scores = self.design.counts.copy(), self.scores.copy()
        others, share = counts[basic] - 1, counts[basic] * (scores[basic] - left) / (right - left)
        above = np.clip(np.floor(share), 0, others)
        counts[basic], scores[basic] = 1, left + (share - above) * (right - left)
        rows = np.r_[np.arange(len(counts)), basic, basic]
        counts = np.r_[counts, above, others - above]
        scores = np.r_[scores, np.repeat([right, left], len(basic))]
        return rows[counts > 0], counts[counts > 0], scores[counts > 0]

    def seconds(self, reweighting: bool = True) -> float:
        return 2e-5 + len(self.residuals) * (5e-8 + 1e-10 * self.design.p**2)

    def seconds_left_out(self, size: float = 1) -> float:
        p = self.design.p
        return (
            1e-5 + 1e-8 * size * p**2 + 1e-9 * (p + 10) * near_count(len(self.residuals), p, size)
        )

    @property
    def batch(self) -> int:
        return BATCH if self._worth_guessing else 1

    @property
    def _worth_guessing(self) -> bool:
        return self.design.p >= max(_WORTH_GUESSING, len(self.residuals) / _GUESSED_ROWS)

    @cached_property
    def _band(self) -> Floats:
        return self.start.band(self.residuals)

    @cached_property
    def _cold(self) -> Start:
        return Start.cold(self.design, self.loss.slopes)

    def _reweighted(self, weights: Floats) -> Floats:
        errors, n, p = self.residuals[None], len(self.residuals), self.design.p
        if p >= 128 or 64 <= p < n / 3:  # otherwise the full fit's basis is the quicker start
            return self._mended(self._guessed(weights, errors), weights, errors)
        return self._mended(self.start.solve(weights, errors, self._band)[0], weights, errors)

    def _with_errors(self, errors: Floats, masses: Floats) -> Floats:
        if self._worth_guessing:
            return self._mended(self._guessed(masses, errors), masses, errors)
        return self._cold.solve(masses, errors, self._cold.band(errors[0]))[0]

    def pulled(self, pulls: Floats) -> Floats:
        masses = np.tile(self.design.masses, (len(pulls), 1))
        own = self.start.frame.coordinates(pulls)
        return self.start.solve(masses, self.residuals, self._band, own)[0]

    def _guessed(self, weights: Floats, errors: Floats) -> Floats:
        solved = _from_guesses(self.design, self.loss.slopes, weights, errors)
        return np.vstack([shift for shift, _ in solved])

    def _mended(self, shifts: Floats, weights: Floats, errors: Floats) -> Floats:
        """Start cold wherever a basis proved too ill-conditioned."""
        for b in np.flatnonzero(np.isnan(shifts[:, 0])):
            shifts[b] = self._cold.solve(weights[b % len(weights)], errors[b % len(errors)])[0][0]
        return shifts

    def omitter(self, size: float) -> Omitter:
        start, weights = self.start, self.design.masses
        around = Neighbourhood.of(np.abs(self.residuals), start.basis, size)
        near = around.near
        reduced = replace(
            start,
            basis=start.basis[near],
            coordinates=start.coordinates[near],
            rows=around.places[start.rows],
        )
        pull = (weights * self.scores * ~near) @ start.coordinates
        # Few of the rows that could cross the fit do so, and the solver checks the others.
        residuals = self.residuals[near]
        band = reduced.band_of(residuals, int(1.35 * np.sqrt(size) * self.design.p) + 30)
        return partial(self._omit_near, around, reduced, (weights[near], residuals, band), pull)

    def _omit_near(
        self,
        around: Neighbourhood,
        reduced: Start,
        problem: tuple[Floats, Floats, Floats],
        pull: Floats,
        omitted: Omitted,
    ) -> Floats:
        (weights, residuals, band), rows = problem, omitted.rows
        places = around.places[rows]
        lost = omitted.masses(self.design) * self.scores[rows] * (places < 0)
        pulls = pull - omitted.sums(lost[:, None] * self.start.coordinates[rows])
        shifts = reduced.solve(
            omitted.remaining(self.design, weights, places), residuals, band, pulls
        )[0]
        return self._verified(shifts, omitted, around.radius)


def _from_guesses(
    design: Design, slopes: Slopes, weights: Floats, errors: Floats
) -> Iterator[tuple[Floats, Ints]]:
    """The solution and basic rows of each problem of a block."""
    for b, guess in enumerate(zip(*quantile_guess(design, slopes, weights, errors), strict=True)):
        masses, own = weights[b % len(weights)], errors[b % len(errors)]
        if found := _among_nearest(design.basis, slopes, masses, own, *guess):
            yield found
            continue
        start = Start.near(design.basis, slopes, np.abs(guess[0]))
        residuals = start.residuals(own)
        band = start.band_of(residuals, _NEAR_GUESS * design.p)
        yield start.solve(masses, residuals, band, fitted=own[start.rows])[:2]


def _among_nearest(
    basis: Floats, slopes: Slopes, weights: Floats, errors: Floats, places: Floats, sizes: Floats
) -> tuple[Floats, Ints] | None:
    """The same from the rows nearest a guess, if all the others stay on its side of the fit."""
    n, p = basis.shape
    used = np.flatnonzero(weights > 0)
    near = used[np.argsort(sizes[used])[: p + 5 + int(_SPARE * np.sqrt(n * p))]]
    near = near[np.argsort(np.abs(places[near]))]
    if len(near) < p or not (start := Start.if_sound(basis[near], slopes, np.arange(p))):
        return None
    scores = weights * np.where(places > 0, slopes[1], slopes[0])
    scores[near] = 0
    pulls, own = start.frame.coordinates((scores @ basis)[None]), errors[near]
    shift, basic, _ = start.solve(weights[near], start.residuals(own), None, pulls, own[:p])
    return (shift, near[basic]) if (scores * (errors - basis @ shift[0]) >= 0).all() else None


def _first_basis(design: Design, response: Floats, slopes: Slopes) -> Ints:
    n, p = len(design.basis), design.p
    residuals = response - design.basis @ design.project(response)
    weights = _break_ties(design, residuals)
    sample = (4 * n) ** (2 / 3) * p ** (1 / 3)
    if sample >= n / 4 and p >= _WORTH_GUESSING:
        return next(_from_guesses(design, slopes, weights[None], residuals[None]))[1]
    start, band = Start.cold(design, slopes), None
    if sample < n / 4:
        # Portnoy and Koenker (1997): a subsample's fit tells which rows can be set aside.
        chosen = np.random.default_rng(0).random(n) < sample / n
        shifts, basic, _ = start.solve(weights * chosen, residuals)
        if np.isfinite(shifts).all() and basic.max() < n:
            start = Start.at(design.basis, slopes, basic)
            residuals = start.residuals(response)
        else:
            residuals -= design.basis @ np.nan_to_num(shifts[0])
        band = start.band(residuals, sample)
    return start.solve(weights, residuals, band)[1]


def _break_ties(design: Design, residuals: Floats) -> Floats:
    """Weights nudged by the data, so that row order does not choose among equal minimisers."""
    oriented = residuals / (np.abs(residuals).max() or 1)
    oriented *= 1 if counted.total(oriented**3, design.counts) > -1e-9 else -1
    return design.masses * (1 + 1e-6 * np.sin(97 * oriented + 61 * design.leverage))
