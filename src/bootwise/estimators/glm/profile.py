"""The profile of the penalised likelihood in any smooth function of the coefficients."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from bootwise.arrays import Floats, Ints
from bootwise.engine.algebra import squared_lengths
from bootwise.engine.blocks import Block, block_size
from bootwise.engine.run import Run
from bootwise.errors import MethodError, argument
from bootwise.estimators import counted
from bootwise.estimators.glm.ascent import Local
from bootwise.estimators.glm.information import inverse_roots, solved
from bootwise.estimators.glm.model import GLM

# At (b, p) points, the values and (b, p) gradients of the functions with these b numbers.
Targets = Callable[[Floats, Ints], tuple[Floats, Floats]]

# A function is drawn to a value by a spring this many times as stiff as the likelihood.
_STIFFNESS = 100.0
# In standard errors: the length of a last step, and the last gap that is bridged by extrapolation.
_STEP, _GAP = 0.01, 0.03
_ROUNDS = 60
_LARGEST = 38.0  # beyond this score a tail is zero
# The least share of the information that the penalty is taken to leave in any direction.
_LEAST_CURVATURE = 0.1


def linear_targets(directions: Floats) -> Targets:
    return lambda points, which: (np.vecdot(points, directions[which]), directions[which])


class Reached(NamedTuple):
    """Points on profiles, how far their functions moved, and there √deviance and its slope."""

    points: Floats
    moves: Floats
    roots: Floats
    slopes: Floats


@dataclass(frozen=True, eq=False)
class Profile:
    """The deviance of a value θ of g is 2 [max ℓ* − max ℓ* given g = θ], for Firth's ℓ*."""

    model: GLM
    run: Run

    @cached_property
    def peak(self) -> float:
        return float(self.model.likelihood.penalised(self.model.point[None]).value[0])

    @cached_property
    def cov(self) -> Floats:
        """About the inverse curvature of ℓ*.

        With u = (log w)′ and the hat matrix H, the penalty's curvature in η is
        ½ u (H ∘ H) u − ½ h (u² + u′). Off its diagonal, H ∘ H is taken to have rank one.
        """
        model, basis = self.model, self.model.design.basis @ self.model.root
        family, eta, counts = model.family, model.eta, model.design.counts
        leverage, tilt = model.weights * squared_lengths(basis), family.tilt(eta)
        bend = (family.tilt(eta + 1e-4) - family.tilt(eta - 1e-4)) / 2e-4
        shared = leverage * np.maximum(1 - leverage, 1e-12)
        own = model.sizes * family.curvature(model.likelihood.y, eta)
        own -= (leverage * bend + shared * tilt**2) / 2
        common = counted.times(shared * tilt, counts) @ basis
        curvature = (basis.T * counted.times(own, counts)) @ basis
        curvature += np.outer(common, common) / (2 * counted.total(shared, counts))
        values, vectors = np.linalg.eigh(curvature)
        root = model.root @ vectors / np.sqrt(np.maximum(values, _LEAST_CURVATURE))
        return root @ root.T

    def moves(self, targets: Targets, which: Ints, roots: Floats, scales: Floats) -> Floats:
        """How far functions can move until the signed root of the deviance is ``roots``.

        ``scales`` are their standard errors over the likelihood's own.
        """
        return self._in_blocks(partial(self._search, targets, True), which, roots, scales)

    def roots(self, targets: Targets, which: Ints, moves: Floats, scales: Floats) -> Floats:
        """The inverse of `moves`."""
        return self._in_blocks(partial(self._search, targets, False), which, moves, scales)

    def deviance(self, directions: Floats, moves: Floats, scale: float) -> float:
        """Of moving several linear functions at once."""
        likelihood, point = self.model.likelihood, self.model.point
        toward = self.cov @ directions.T
        start = point + toward @ np.linalg.solve(directions @ toward, moves)
        free = np.linalg.qr(directions.T, mode="complete")[0][:, len(directions) :]

        def objective(points: Floats, _: Ints) -> Local:
            eta = likelihood.predictors(points)
            root = inverse_roots(rest, likelihood.masses * likelihood.family.information(eta))
            local = likelihood.penalised(points)
            return local._replace(solve=lambda v: solved(root, v @ free) @ free.T)

        rest = likelihood.basis @ free
        with np.errstate(all="ignore"):
            value = likelihood.penalised(start[None]).value[0]
        if free.size and np.isfinite(value):
            value = likelihood.ascend(objective, start[None], (_STEP * scale) ** 2 / 2)[1][0]
        return max(2 * (self.peak - value), 0.0) if np.isfinite(value) else np.inf

    def _in_blocks(self, search: Callable[..., Floats], *columns: np.ndarray) -> Floats:
        (n, p), total = self.model.design.basis.shape, len(columns[0])
        self.peak, self.cov  # noqa: B018  (once, and not on each thread)
        seconds = n * (3e-8 + 2e-11 * p**2)
        size = max(block_size(total, seconds_each=seconds), min(int(2e-3 / seconds), 256))

        def task(block: Block) -> Floats:
            return search(*(own[block.start : block.stop] for own in columns))

        return self.run.stack(task, total, size, stream="profiling")

    def _search(
        self, targets: Targets, by_root: bool, which: Ints, goals: Floats, scales: Floats
    ) -> Floats:
        """Safeguarded Newton steps in the value to which the spring draws each function.

        All is on the positive side, and in units of the function's error under `cov`.
        """
        centre, count = self.model.point, len(which)
        origins, gradients = targets(np.tile(centre, (count, 1)), which)
        paths = gradients @ self.cov
        units = np.sqrt(np.vecdot(paths, gradients)) * np.sign(goals)
        goals = np.abs(goals if by_root else goals / units)
        aims = goals * (1 + 1 / _STIFFNESS)
        points, steps = np.tile(centre, (count, 1)), paths * (goals / units)[:, None]
        values, moved = np.full(count, self.peak), np.zeros(count)
        low, high, found = np.zeros(count), np.full(count, np.inf), np.full(count, np.nan)
        left = np.arange(count)

        def scaled(at: Floats, own: Ints) -> tuple[Floats, Floats]:
            values, slopes = targets(at, which[left[own]])
            size = units[left[own]]
            return (values - origins[left[own]]) / size, slopes / size[:, None]

        for _ in range(_ROUNDS):
            goal, aim, scale = goals[left], aims[left], scales[left]
            first = values - _STIFFNESS / 2 * (aim - moved) ** 2, steps
            points, moved, roots, slopes = self._drawn(scaled, aim, points, first, scale)
            with np.errstate(all="ignore"):
                x, y, rate = (roots, moved, 1 / slopes) if by_root else (moved, roots, slopes)
                # The parabola through the estimate, with this value and slope here.
                guess = y + rate * (goal - x) + (rate - y / x) / x * (goal - x) ** 2
                move, root = (guess, goal) if by_root else (goal, guess)
                proposed = move + root * slopes / _STIFFNESS
            short, gap = x < goal, np.abs(goal - x) * (1 if by_root else np.maximum(slopes, 1))
            low[left[short]], high[left[~short]] = aim[short], aim[~short]
            near = (gap < _GAP * np.minimum(scale, goal)) & (slopes > 0) & np.isfinite(guess)
            closed = high[left] - low[left] < 1e-3 * low[left]  # a jump between two local maxima
            far = (not by_root) & short & (roots > _LARGEST * scale)
            found[left] = np.where(near, guess, y)
            if (done := near | closed | far).all():
                return found * (units if by_root else np.sign(units))
            inside = (low[left] < proposed) & (proposed < np.minimum(high[left], 4 * aim))
            aims[left] = np.where(inside, proposed, np.minimum((low + high)[left] / 2, 3 * aim))
            steps = (points - centre) * (aims[left] / aim - 1)[:, None]
            state = left, points, steps, self.peak - roots**2 / 2, moved
            left, points, steps, values, moved = (own[~done] for own in state)
        raise _not_settled()

    def _drawn(
        self, targets: Targets, aims: Floats, start: Floats, first: tuple, scales: Floats
    ) -> Reached:
        """Maximise ℓ* − ½ k (g − aim)². Whatever the stiffness k, that is a point on the profile.

        The spring's force is the profile's slope there.
        """
        likelihood = self.model.likelihood

        def objective(points: Floats, which: Ints) -> Local:
            local, (values, slopes) = likelihood.penalised(points), targets(points, which)
            gaps, along = aims[which] - values, local.solve(slopes)
            shares = _STIFFNESS / (1 + _STIFFNESS * np.vecdot(along, slopes))

            def solve(vectors: Floats) -> Floats:  # Sherman and Morrison's formula
                return local.solve(vectors) - (shares * np.vecdot(along, vectors))[:, None] * along

            value = local.value - _STIFFNESS / 2 * gaps**2
            return Local(value, local.gradient + _STIFFNESS * gaps[:, None] * slopes, solve)

        points, peaks = likelihood.ascend(objective, start, (_STEP * scales) ** 2 / 2, first=first)
        if np.isnan(peaks).any():
            raise _not_settled()
        moves = targets(points, np.arange(len(points)))[0]
        forces = _STIFFNESS * (aims - moves)
        roots = np.sqrt(np.maximum(2 * (self.peak - peaks) - forces**2 / _STIFFNESS, 1e-12))
        return Reached(points, moves, roots, forces / roots)


def _not_settled() -> MethodError:
    return MethodError(
        "the profile of the likelihood did not settle",
        f"use {argument('interval', 'normal')}, or fewer predictors",
    )
