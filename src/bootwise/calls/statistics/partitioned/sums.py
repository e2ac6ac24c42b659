"""The second pass for a statistic: its sums by slot, and in each Poisson replicate."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from operator import or_
from typing import Any

import numpy as np
import pandas as pd

from bootwise.arrays import Floats
from bootwise.calls.statistics.partitioned.survey import Group, Reader, Summary, Survey
from bootwise.data.partitions.slots import CHANGED, SLOTS, Slots, hashed
from bootwise.data.partitions.source import Partitions, Place
from bootwise.data.units import Units
from bootwise.engine.run import Run
from bootwise.errors import DataError, SizeError, argument
from bootwise.estimators.statistics.recipes import OfSums, Profile, Recipe
from bootwise.estimators.statistics.sums import Sums
from bootwise.schemes.keyed import poisson_sums

# What one partition may hand back. A few for each worker are held at once.
MAX_SUMS_BYTES = 2**27


@dataclass(frozen=True, eq=False)
class Plan:
    """How one group is summed. ``mean_weight`` is None if the weights are all equal."""

    recipes: Sequence[Recipe]
    slots: Slots
    mean_weight: float | None
    key: np.uint64


@dataclass(frozen=True, eq=False)
class Totals:
    """One group's sums: for each statistic a (d, slots) and, if pooled, a (d, B) array."""

    rows: int
    masses: Floats
    terms: list[Floats]
    drawn: list[Floats]

    def __add__(self, other: "Totals") -> "Totals":
        terms, drawn = map(np.add, self.terms, other.terms), map(np.add, self.drawn, other.drawn)
        return Totals(self.rows + other.rows, self.masses + other.masses, [*terms], [*drawn])


@dataclass(frozen=True, eq=False)
class Summed:
    """All that is kept of the data. The groups are in order."""

    plans: dict[Any, Plan]
    totals: dict[Any, Totals]
    n_dropped: int


def summed(table: Partitions, reader: Reader, statistic: OfSums, total: int, run: Run) -> Summed:
    """Read the data twice, and draw ``total`` replicates for the groups that have many units."""
    table = table.only([*reader.names, *reader.roles.names])
    survey = table.fold(partial(Survey.of, reader), or_, run, "surveying")
    if not survey.groups:
        raise DataError("there are no rows to analyse: each has a missing value or no weight")
    plans = {
        label: _plan(survey.groups[label], survey.clusters, reader, statistic, run, at)
        for at, label in enumerate(survey.labels)
    }
    _check_size(plans, reader, total)
    seen, starts = Counter[Any](), {}
    for place in sorted(survey.counts):
        starts[place] = {label: seen[label] for label in survey.counts[place]}
        seen.update(survey.counts[place])
    totals = table.fold(partial(_sum_piece, reader, plans, starts, total), _add, run, "resampling")
    if {label: own.rows for label, own in totals.items()} != seen:
        raise DataError(CHANGED)
    return Summed(plans, totals, survey.n_dropped)


def _plan(
    summary: Summary, clusters: Slots | None, reader: Reader, statistic: OfSums, run: Run, at: int
) -> Plan:
    equal = summary.weight_range[0] == summary.weight_range[1]
    plain = equal and clusters is None
    recipes = [
        statistic.recipe(
            Profile(tuple(summary.extents[j] for j in own), summary.rows, plain, order)
        )
        for own, order in zip(reader.members, summary.ordered, strict=True)
    ]
    # A row's id is its place among its group's rows, so each group needs a stream of its own.
    rows = Slots(np.arange(summary.rows) if summary.rows <= SLOTS else None)
    key = run.key("clusters" if clusters else f"rows {at}")
    return Plan(recipes, clusters or rows, None if equal else summary.weight / summary.rows, key)


def _check_size(plans: Mapping[Any, Plan], reader: Reader, total: int) -> None:
    nothing = [np.empty(0)] * len(reader.members[0])
    width = sum(len(recipe.values(*nothing)) for recipe in next(iter(plans.values())).recipes)
    length = sum(plan.slots.count + total * plan.slots.pooled for plan in plans.values())
    check_sums_size(
        width * length, f"lower {argument('n_resamples')}, or take fewer groups or columns"
    )


def check_sums_size(n_values: int, remedy: str) -> None:
    """Refuse, before the pass that would make them, sums beyond ``MAX_SUMS_BYTES``."""
    if 8 * n_values > MAX_SUMS_BYTES:
        raise SizeError(
            f"the sums of one partition would need {8 * n_values / 2**20:,.0f} MiB, over the "
            f"limit of {MAX_SUMS_BYTES / 2**20:.0f} MiB",
            remedy,
        )


def _sum_piece(
    reader: Reader,
    plans: Mapping[Any, Plan],
    starts: Mapping[Place, Mapping[Any, int]],
    total: int,
    place: Place,
    frame: pd.DataFrame,
) -> dict[Any, Totals]:
    totals = {}
    for group in reader.read(frame)[1]:
        if (start := starts.get(place, {}).get(group.label)) is None:
            raise DataError(CHANGED)
        totals[group.label] = _sum_group(group, reader, plans[group.label], start, total)
    return totals


def _sum_group(group: Group, reader: Reader, plan: Plan, start: int, total: int) -> Totals:
    n = len(group.columns[0])
    codes, ids = None, np.arange(start, start + n)
    if (
        group.rows.cluster_ids is not None
    ):  # so that a cluster's weights are drawn once in each piece
        codes, ids = pd.factorize(group.rows.cluster_ids)
    units = Units(np.array([0, len(ids)]), ids, codes)
    pools = Units(np.array([0, plan.slots.count]), ids, plan.slots(ids))
    mass = group.rows.freq_weights if plan.mean_weight is None else group.mass(plan.mean_weight)
    keys, terms, drawn = hashed(plan.key, ids), [], []
    for recipe, member in zip(plan.recipes, reader.members, strict=True):
        own = Sums.terms_of(recipe.values(*(group.columns[j] for j in member)), mass, units)
        terms.append(pools.per_unit(own))
        if plan.slots.pooled:
            drawn.append(poisson_sums(keys, own, total))
    masses = pools.per_unit(Sums.terms_of([1.0], mass, units))[0]
    return Totals(group.rows.count, masses, terms, drawn)


def _add(one: dict[Any, Totals], other: dict[Any, Totals]) -> dict[Any, Totals]:
    return one | {label: one[label] + own if label in one else own for label, own in other.items()}
