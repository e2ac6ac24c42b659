"""The profile of the penalised likelihood in any smooth function of the coefficients."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from bootwise.arrays import Floats, Ints
from bootwise.engine.blocks import Block, block_size
from bootwise.engine.run import Run
from bootwise.errors import MethodError, argument
from bootwise.estimators.glm.ascent import Local, Objective
from bootwise.estimators.glm.curvature import Curvature
from bootwise.estimators.glm.information import inverse_roots, solved
from bootwise.estimators.glm.model import GLM

# At (b, p) points, the values and (b, p) gradients of the functions with these b numbers.
Targets = Callable[[Floats, Ints], tuple[Floats, Floats]]

# A function is drawn to a value by a spring this many times as stiff as the likelihood.
_STIFFNESS = 100.0
# In standard errors, the longest step that is taken on trust. It leaves an error of about a tenth
# of its square. The second is for an n p² at which one evaluation takes a time worth saving.
_FINE, _COARSE, _COSTLY = 0.015, 0.15, 5e6
_NEWTON_ROUNDS, _ROUNDS = 8, 80
# Losing all but 1e-9 of the information in a direction costs the penalty 10.
_LEAST_FALL = 6.0
# Past this n p³, the exact limits of all the coefficients would take over a few seconds.
_MOST_WORK = 1e10


class Functions(NamedTuple):
    """What is profiled. ``scales`` are their standard errors over the likelihood's own.

    Beyond their ``reaches``, rounding hides the rows' information, and the deviance is a line.
    """

    at: Targets
    scales: Floats
    reaches: Floats


def linear_targets(directions: Floats) -> Targets:
    return lambda points, which: (np.vecdot(points, directions[which]), directions[which])


@dataclass(frozen=True, eq=False)
class Profile:
    """The deviance of a value θ of g is 2 [max ℓ* − max ℓ* given g = θ], for Firth's ℓ*."""

    model: GLM
    run: Run

    @cached_property
    def curvature(self) -> Curvature:
        return Curvature(self.model)

    @cached_property
    def objective(self) -> Objective:
        """ℓ* or, where determinants would take too long, ℓ* with the leverages held as they are."""
        n, p = self.model.design.basis.shape
        return self.curvature.held if n * p**3 > _MOST_WORK else self.model.likelihood.penalised

    @cached_property
    def cov(self) -> Floats:
        """About the inverse curvature of `objective`."""
        own = self.curvature
        return own.held_cov if self.objective == own.held else own.cov

    @cached_property
    def peak(self) -> float:
        return float(self.objective(self.model.point[None], np.arange(1)).value[0])

    @property
    def _last(self) -> float:
        n, p = self.model.design.basis.shape
        return _COARSE if n * p**2 > _COSTLY else _FINE

    def moves(self, functions: Functions, which: Ints, roots: Floats) -> Floats:
        """How far functions can move until the signed root of the deviance is ``roots``."""
        return self._in_blocks(partial(self._search, functions, True), which, roots)

    def roots(self, functions: Functions, which: Ints, moves: Floats) -> Floats:
        """The inverse of `moves`."""
        return self._in_blocks(partial(self._search, functions, False), which, moves)

    @np.errstate(all="ignore")
    def deviance(self, directions: Floats, moves: Floats, scale: float) -> float:
        """Of moving several linear functions at once."""
        likelihood, point = self.model.likelihood, self.model.point
        toward = self.cov @ directions.T
        start = point + toward @ np.linalg.solve(directions @ toward, moves)
        free = np.linalg.qr(directions.T, mode="complete")[0][:, len(directions) :]
        rest, first = likelihood.basis @ free, np.arange(1)

        def objective(points: Floats, which: Ints) -> Local:
            weights = likelihood.family.information(likelihood.predictors(points))
            root = inverse_roots(rest, likelihood.masses * weights)
            local = self.objective(points, which)
            return local._replace(solve=lambda v: solved(root, v @ free) @ free.T)

        value = self.objective(start[None], first).value[0]
        if not np.isfinite(value):  # past what rounding allows, where the deviance is a line
            return 2 * self.deviance(directions, moves / 2, scale)
        if free.size:
            best = likelihood.ascend(objective, start[None], (_FINE * scale) ** 2 / 2)[0]
            value = np.fmax(self.objective(best, first).value[0], value)
        return max(2 * (self.peak - value), 0.0)

    def _in_blocks(self, search: Callable[..., Floats], *columns: np.ndarray) -> Floats:
        (n, p), total = self.model.design.basis.shape, len(columns[0])
        self.peak, self.cov  # noqa: B018  (once, and not on each thread)
        seconds = n * (3e-8 + 2e-11 * p**2)
        size = max(block_size(total, seconds_each=seconds), min(int(2e-3 / seconds), 256))

        def task(block: Block) -> Floats:
            return search(*(own[block.start : block.stop] for own in columns))

        return self.run.stack(task, total, size, stream="profiling")

    @np.errstate(all="ignore")
    def _search(self, functions: Functions, by_root: bool, which: Ints, goals: Floats) -> Floats:
        """Safeguarded Newton steps in the value to which the spring draws each function.

        All is on the positive side, and in units of the function's error under `cov`.
        """
        centre, count = self.model.point, len(which)
        points, left = np.tile(centre, (count, 1)), np.arange(count)
        origins, gradients = functions.at(points, which)
        paths = gradients @ self.cov
        units = np.sqrt(np.vecdot(paths, gradients)) * np.sign(goals)
        goals = np.abs(goals if by_root else goals / units)
        scales, reaches = functions.scales[which], functions.reaches[which] / np.abs(units)
        aims = np.minimum(goals * (1 + 1 / _STIFFNESS), reaches)
        steps = paths * (aims / (1 + 1 / _STIFFNESS) / units)[:, None]
        fall, moved, low, found = np.zeros((4, count))
        high = np.full(count, np.inf)

        def scaled(at: Floats, own: Ints) -> tuple[Floats, Floats]:
            values, slopes = functions.at(at, which[left[own]])
            size = units[left[own]]
            return (values - origins[left[own]]) / size, slopes / size[:, None]

        for turn in range(_ROUNDS):
            goal, aim = goals[left], aims[left]
            scale = np.minimum(scales[left], np.maximum(aim / 2, 1))
            # The first step need only not be far worse than staying put.
            first = self.peak - fall - _STIFFNESS / 2 * (aim - moved) ** 2 - scale**2, steps
            points, moved, fall = self._drawn(scaled, aim, points, first, scale)
            force, root = _STIFFNESS * (aim - moved), np.sqrt(2 * np.maximum(fall, 0))
            gap, here = (goal - root, moved) if by_root else (goal - moved, root)
            guess, straight, proposed = _ahead(by_root, goal, moved, root, force)
            short, failed = gap > 0, np.isnan(fall)
            reaches[left[failed]], points[failed], fall[failed] = aim[failed] / 2, centre, np.inf
            short &= ~failed
            low[left[short]], high[left[~short]] = aim[short], aim[~short]
            near = np.abs(gap) < self._last * np.minimum(scale, goal)
            near &= np.abs(guess - here) <= 0.1 * guess + 1e-3 * scale
            closed = high[left] - low[left] < 1e-3 * low[left]  # a jump between two local maxima
            # Other rows may have taken over, or the penalty alone would have cost more.
            reaches[left[(fall < _LEAST_FALL) & (aim >= reaches[left]) & np.isinf(high[left])]] *= 3
            far = short & (aim >= reaches[left])
            found[left] = np.select([near, far], [guess, straight], here)
            if (done := (near | far | closed) & ~failed).all():
                return found * (units if by_root else np.sign(units))
            inside = (low[left] < proposed) & (proposed < np.minimum(high[left], 4 * aim))
            inside &= turn < _NEWTON_ROUNDS
            proposed = np.where(inside, proposed, np.minimum((low + high)[left] / 2, 3 * aim))
            aims[left] = np.minimum(proposed, reaches[left])
            steps = (points - centre) * (aims[left] / aim - 1)[:, None]
            state: tuple = left, points, steps, fall, moved
            left, points, steps, fall, moved = (own[~done] for own in state)
        raise MethodError(
            "the profile of the likelihood did not settle",
            f"use {argument('interval', 'normal')}, or fewer predictors",
        )

    def _drawn(
        self, targets: Targets, aims: Floats, start: Floats, first: tuple, scales: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """Maximise ℓ* − ½ k (g − aim)². Whatever the stiffness k, that is a point on the profile.

        The spring's force is the profile's slope there. Returns the points, g, and the fall in ℓ*,
        which is NaN where rounding stopped the ascent.
        """
        likelihood = self.model.likelihood

        def objective(points: Floats, which: Ints) -> Local:
            local, (values, slopes) = self.objective(points, which), targets(points, which)
            gaps, along = aims[which] - values, local.solve(slopes)
            shares = _STIFFNESS / (1 + _STIFFNESS * np.vecdot(along, slopes))

            def solve(vectors: Floats) -> Floats:  # Sherman and Morrison's formula
                return local.solve(vectors) - (shares * np.vecdot(along, vectors))[:, None] * along

            value = local.value - _STIFFNESS / 2 * gaps**2
            return Local(value, local.gradient + _STIFFNESS * gaps[:, None] * slopes, solve)

        points, peaks = likelihood.ascend(
            objective, start, (self._last * scales) ** 2 / 2, first=first
        )
        moves = targets(points, np.arange(len(points)))[0]
        return points, moves, self.peak - peaks - _STIFFNESS / 2 * (aims - moves) ** 2


def _ahead(
    by_root: bool, goal: Floats, moved: Floats, root: Floats, force: Floats
) -> tuple[Floats, Floats, Floats]:
    """The move or the root at the ``goal``, by a parabola through the estimate and by the tangent
    of the deviance; and the aim that would draw the function there."""
    steepest = np.maximum(2 * force, root**2 / moved)  # as a convex deviance has it
    if by_root:
        gap, rate = goal - root, root / force
        guess = moved + rate * gap + (rate - moved / root) / root * gap**2
        straight = moved + (goal**2 - root**2) / steepest
        return guess, straight, guess + goal / rate / _STIFFNESS
    gap = goal - moved
    guess = np.sqrt(np.maximum(root**2 + force * gap * (2 + gap / moved), 0))
    return guess, np.sqrt(root**2 + steepest * gap), goal + force / _STIFFNESS
