"""T(w) next to equal weights: leave-one-out values, derivatives and influence values."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from bootwise.arrays import Floats, Ints
from bootwise.engine.blocks import Block
from bootwise.engine.run import Run
from bootwise.schemes.design import Design
from bootwise.stats.base import Functional


def evaluate(
    task: Callable[[Block], Floats], total: int, size: int, run: Run, stream: str, compiled: bool
) -> Floats:
    """The rows that ``task`` gives for all blocks, with NaN wherever they are not finite."""

    def quietly(block: Block) -> Floats:
        with np.errstate(all="ignore"):
            return task(block)

    values = run.stack(quietly, total, size, stream=stream, holds_gil=not compiled)
    values[np.isinf(values)] = np.nan
    return values


@dataclass(frozen=True, eq=False)
class Linear:
    """A statistic's linear part: (k, units) ``slopes``, centred in the strata of ``design``.

    After a grouped jackknife the design's units are the groups.
    """

    design: Design
    slopes: Floats

    @property
    def cov(self) -> Floats:
        return (self.slopes * self.design.observed) @ self.slopes.T

    @property
    def se(self) -> Floats:
        return np.sqrt(self.slopes**2 @ self.design.observed)

    def component(self, j: int) -> "Linear":
        return Linear(self.design, self.slopes[j : j + 1])


def random_groups(design: Design, count: int, run: Run) -> tuple[Design, Ints | None]:
    """A design of about ``count`` groups within strata, and each unit's group.

    If there are no more units than that, or they have copies, each is a group of its own.
    """
    if design.n_units <= count or design.copies is not None:
        return design, None
    shares = np.clip(np.round(design.sizes * count / design.size), 2, design.sizes).astype(int)
    bounds, rng = np.concatenate([[0], np.cumsum(shares)]), run.generator("groups")
    triples = zip(bounds, design.sizes, shares, strict=False)
    groups = np.concatenate([at + rng.permutation(n) % share for at, n, share in triples])
    return replace(
        design, bounds=bounds, labels=np.arange(bounds[-1]), unit=None, masses=None
    ), groups


def nudged(
    functional: Functional,
    own: Floats,
    rest: Floats,
    run: Run,
    groups: Ints | None = None,
    swap: bool = False,
) -> Floats:
    """`Functional.nudged` for any statistic, and for ``groups`` of units.

    With ``swap``, the weight that a group loses goes to the first units of its stratum.
    """
    design = functional.design
    if groups is None:
        with np.errstate(all="ignore"):
            fast = functional.nudged(own, rest)
        if fast is not None:
            return np.where(np.isfinite(fast), fast, np.nan)
        groups = np.arange(design.n_units)
    order, total = np.argsort(groups, kind="stable"), int(groups.max()) + 1
    starts = np.searchsorted(groups[order], np.arange(total + 1))
    stratum = np.searchsorted(design.bounds, order[starts[:-1]], side="right") - 1

    def task(block: Block) -> Floats:
        weights = np.tile(design.observed, (block.size, 1))
        for row, g in zip(weights, range(block.start, block.stop), strict=True):
            s, members = stratum[g], order[starts[g] : starts[g + 1]]
            if rest[s]:
                row[design.bounds[s] : design.bounds[s + 1]] *= 1 + rest[s]
            row[members] += own[s]
            if swap:
                row[design.bounds[s] : design.bounds[s] + len(members)] -= own[s]
        return functional.at(weights)

    return evaluate(
        task, total, functional.block_size(total), run, "jackknife", functional.compiled
    )


def swaps(functional: Functional) -> bool:
    """Whether the jackknife must replace a unit, since strata's shares matter and must be kept."""
    return functional.design.stratified and (not functional.real_weights or functional.extreme)


def leave_out(functional: Functional, run: Run, max_groups: int) -> tuple[Design, Floats]:
    """The jackknife's design, and the (units, k) values of the statistic without each unit."""
    design, groups = random_groups(functional.design, max_groups, run)
    own, rest = -np.ones(design.n_strata), np.zeros(design.n_strata)
    grown = design.sizes / (design.sizes - 1)
    if swaps(functional):
        # To first order, that changes T by the new unit's influence less the old one's.
        values = nudged(functional, own, rest, run, groups, swap=True)
        change = design.centred((values - functional.estimate).T) * design.spread(grown)
        return design, functional.estimate + change.T
    if design.stratified:
        own, rest = -grown, grown - 1
    return design, nudged(functional, own, rest, run, groups)


def jackknife_slopes(design: Design, values: Floats, estimate: Floats) -> Linear:
    """The linear part, from `leave_out`. A unit without which the statistic fails gets none."""
    change = np.nan_to_num(estimate - values).T
    return Linear(design, design.centred(change) * design.spread(1 - 1 / design.sizes))


def linear_part(functional: Functional, run: Run, max_groups: int) -> Linear:
    """From exact derivatives where they are known, and otherwise from the jackknife."""
    if functional.slopes is not None:
        return Linear(functional.design, functional.slopes)
    return jackknife_slopes(*leave_out(functional, run, max_groups), functional.estimate)


def differences(functional: Functional, run: Run, shrink: float = 1.0) -> tuple[Floats, Floats]:
    """First and second derivatives toward each unit, both (k, units), by central differences."""
    design = functional.design
    # A hundredth of the stratum's weight or one row's worth, which also steps over a kink.
    step = shrink * np.minimum(design.sizes / (1 if functional.kinked else 100), 1.0)
    up, down = (
        (nudged(functional, side * step, -side * step / design.sizes, run) - functional.estimate).T
        for side in (1, -1)
    )
    return (up - down) / design.spread(2 * step), (up + down) / design.spread(step**2)


def numerical_slopes(functional: Functional, run: Run) -> Linear | None:
    """The linear part by Richardson's extrapolation; None if T(w) has no derivative."""
    coarse, fine = (differences(functional, run, shrink)[0] for shrink in (1, 0.5))
    slopes = (4 * fine - coarse) / 3
    size, error = np.linalg.norm(slopes, axis=1), np.linalg.norm(fine - coarse, axis=1)
    if not (error <= 0.1 * size).all():
        return None
    return Linear(functional.design, functional.design.centred(slopes))
