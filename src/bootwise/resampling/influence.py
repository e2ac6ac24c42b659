"""T(w) next to equal weights: leave-one-out values, derivatives and influence values."""

from dataclasses import dataclass, replace

import numpy as np

from bootwise.arrays import Floats, Ints
from bootwise.data.units import Units
from bootwise.engine.blocks import Block
from bootwise.engine.run import Run
from bootwise.estimators.base import Estimator
from bootwise.resampling.replicates import evaluate


@dataclass(frozen=True, eq=False)
class Influence:
    """A statistic's linear part: (k, units) ``slopes``, centred in the strata of ``units``.

    After a grouped jackknife the units are the groups.
    """

    units: Units
    slopes: Floats

    @property
    def root(self) -> Floats:
        """The covariance is ``root.T @ root``."""
        return (self.slopes * np.sqrt(self.units.observed)).T

    @property
    def se(self) -> Floats:
        return np.sqrt(self.slopes**2 @ self.units.observed)

    @property
    def expansion(self) -> tuple[Floats, Floats]:
        return self.units.expansion(self.slopes)

    def component(self, j: int) -> "Influence":
        return Influence(self.units, self.slopes[j : j + 1])


def random_groups(units: Units, count: int, run: Run) -> tuple[Units, Ints | None]:
    """About ``count`` groups within strata, as units, and each unit's group.

    If there are no more units than that, or they have copies, each is a group of its own.
    """
    if units.n_units <= count or units.copies is not None:
        return units, None
    shares = np.clip(np.round(units.sizes * count / units.size), 2, units.sizes).astype(int)
    bounds, rng = np.concatenate([[0], np.cumsum(shares)]), run.generator("groups")
    triples = zip(bounds, units.sizes, shares, strict=False)
    groups = np.concatenate([at + rng.permutation(n) % share for at, n, share in triples])
    return replace(
        units, bounds=bounds, labels=np.arange(bounds[-1]), unit=None, masses=None
    ), groups


def nudged(
    estimator: Estimator,
    own: Floats,
    rest: Floats,
    run: Run,
    groups: Ints | None = None,
    swap: bool = False,
) -> Floats:
    """`Estimator.nudged` for any statistic, and for ``groups`` of units.

    With ``swap``, the weight that a group loses goes to the first units of its stratum.
    """
    units = estimator.units
    if groups is None:
        with np.errstate(all="ignore"):
            fast = estimator.nudged(own, rest)
        if fast is not None:
            return np.where(np.isfinite(fast), fast, np.nan)
        groups = np.arange(units.n_units)
    order, total = np.argsort(groups, kind="stable"), int(groups.max()) + 1
    starts = np.searchsorted(groups[order], np.arange(total + 1))
    stratum = np.searchsorted(units.bounds, order[starts[:-1]], side="right") - 1

    def task(block: Block) -> Floats:
        weights = np.tile(units.observed, (block.size, 1))
        for row, g in zip(weights, range(block.start, block.stop), strict=True):
            s, members = stratum[g], order[starts[g] : starts[g + 1]]
            if rest[s]:
                row[units.bounds[s] : units.bounds[s + 1]] *= 1 + rest[s]
            row[members] += own[s]
            if swap:
                row[units.bounds[s] : units.bounds[s] + len(members)] -= own[s]
        return estimator.at(weights)

    return evaluate(task, total, estimator.block_size(total), run, "jackknife", estimator.holds_gil)


def swaps(estimator: Estimator) -> bool:
    """Whether the jackknife must replace a unit, since strata's shares matter and must be kept."""
    return estimator.units.stratified and (not estimator.real_weights or estimator.extreme)


def left_out(estimator: Estimator, run: Run, max_groups: int) -> tuple[Units, Floats]:
    """The jackknife's units, and `Estimator.leave_out` for them, by evaluating T without each."""
    units, groups = random_groups(estimator.units, max_groups, run)
    if not swaps(estimator):
        return units, nudged(estimator, *units.deletion, run, groups) - estimator.estimate
    # To first order, a swap changes T by the new unit's influence less the old one's.
    ones = np.ones(units.n_strata)
    values = nudged(estimator, -ones, 0 * ones, run, groups, swap=True)
    changes = units.centred((values - estimator.estimate).T)
    return units, (changes * units.spread(units.sizes / (units.sizes - 1))).T


def jackknife_slopes(units: Units, changes: Floats) -> Influence:
    """The linear part, from `left_out`. A unit without which the statistic fails gets none."""
    slopes = units.centred(-np.nan_to_num(changes).T) * units.spread(1 - 1 / units.sizes)
    return Influence(units, slopes)


def linear_part(estimator: Estimator, run: Run, max_groups: int) -> Influence:
    """From exact derivatives where they are known, and otherwise from the jackknife."""
    if estimator.slopes is not None:
        return Influence(estimator.units, estimator.slopes)
    return jackknife_slopes(*left_out(estimator, run, max_groups))


def differences(estimator: Estimator, run: Run, shrink: float = 1.0) -> tuple[Floats, Floats]:
    """First and second derivatives toward each unit, both (k, units), by central differences."""
    units = estimator.units
    # A hundredth of the stratum's weight or one row's worth, which also steps over a kink.
    step = shrink * np.minimum(units.sizes / (1 if estimator.kinked else 100), 1.0)
    up, down = (
        (nudged(estimator, side * step, -side * step / units.sizes, run) - estimator.estimate).T
        for side in (1, -1)
    )
    return (up - down) / units.spread(2 * step), (up + down) / units.spread(step**2)


def numerical_slopes(estimator: Estimator, run: Run) -> Influence | None:
    """The linear part by Richardson's extrapolation; None if T(w) has no derivative."""
    coarse, fine = (differences(estimator, run, shrink)[0] for shrink in (1, 0.5))
    slopes = (4 * fine - coarse) / 3
    size, error = np.linalg.norm(slopes, axis=1), np.linalg.norm(fine - coarse, axis=1)
    if not (error <= 0.1 * size).all():
        return None
    return Influence(estimator.units, estimator.units.centred(slopes))
