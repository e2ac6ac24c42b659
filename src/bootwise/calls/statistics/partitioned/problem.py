"""A problem of partitioned data, from its sums by row, by cluster, or by random pool of those."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from bootwise.arrays import Floats
from bootwise.calls.statistics.partitioned.sums import Summed, summed
from bootwise.calls.statistics.partitioned.survey import Reader
from bootwise.calls.statistics.parts import Component, Part, check_finite, described
from bootwise.calls.statistics.problem import Analysis, Problem
from bootwise.calls.statistics.statistic import Several, recognise, resolve
from bootwise.data.partitions.rows import check_drawable, open_data
from bootwise.data.units import Units
from bootwise.engine.run import Run
from bootwise.errors import DataError, MethodError, OptionError, argument
from bootwise.estimators.compose import SideBySide
from bootwise.estimators.statistics.builtin import Builtin
from bootwise.estimators.statistics.recipes import OfSums
from bootwise.schemes import Poisson, Scheme

# A group with fewer clusters needs an interval of its own, which pools shared with others deny it.
_FEWEST_CLUSTERS = 200


def partitioned_problem(
    data: Any,
    statistic: Any,
    scheme: Scheme | None,
    total: int,
    run: Run,
    *,
    paired: bool | None,
    vectorized: bool | None,
    each: bool = False,
    **options: Any,
) -> Problem:
    """The arguments are those of `Problem.of`. Parts with many units come with their replicates."""
    builtin, of_sums = _function_of_sums(statistic)
    if scheme is not None and not isinstance(scheme, Poisson):
        raise MethodError(
            f"the {scheme.name} scheme needs all the rows at once",
            f"on partitioned data leave out the scheme, or use {argument('scheme', 'poisson')}",
            option="scheme",
        )
    unclear = each and paired is None and isinstance(data, tuple) and builtin.arity == 1
    if unclear or paired not in (None, True):
        raise OptionError(
            "partitioned columns must go together row by row (paired=True)",
            f"for independent samples, stack them and name the groups with {argument('by', '')}",
            option="paired",
        )
    table, roles = open_data(data, options)
    check_drawable(roles)
    names = table.chosen or [name for name in table.columns if name not in roles.names]
    titles, members = zip(*builtin.sets(names), strict=True)
    if len(members) > 1 and not each and not isinstance(resolve(statistic), Builtin):
        raise OptionError(f"for the {builtin.name} of each column, pass {builtin.name!r} by name")
    apart = [] if each or builtin.shared is None else names[builtin.shared :]
    sums = summed(table, Reader(roles, names, members, of_sums.centred, apart), of_sums, total, run)
    parts, components, notes = _parts(sums, titles, builtin.null, roles.cluster is not None)
    notes += tuple(note for part in parts for own in part.estimator.parts for note in own.notes)
    counts = sum(own.rows for own in sums.totals.values()), sums.n_dropped

    def analysis(procedure: Callable[..., Any], **more: Any) -> Analysis:
        return Analysis(procedure, data, builtin, {**options, "paired": paired, **more})

    square = names if builtin.takes == "pairs" and roles.by is None else ()
    return Problem([], analysis, parts, components, notes, *counts, square)


def _function_of_sums(statistic: Any) -> tuple[Builtin, OfSums]:
    found = recognise(resolve(statistic), [], each=True)
    if isinstance(found, Several):
        raise MethodError(
            "partitioned data take one statistic at a time",
            "choose its columns and pass its name, or load the columns into memory",
            option="statistic",
        )
    if isinstance(found, Builtin) and isinstance(found.build, OfSums):
        if found.labels is not None and found.labels.positive is not None:
            rule = "on partitioned data the classes must be 0 and 1, and 1 is the positive one"
            raise OptionError(rule, f"pass {found.name!r} alone", option="statistic")
        return found, found.build
    name = found.name if isinstance(found, Builtin) else "a function of your own"
    raise MethodError(
        f"{name} cannot be taken partition by partition",
        "only the built-in functions of sums can, and not quantiles or ranks. Load the columns "
        "into memory",
    )


def _parts(
    sums: Summed, titles: Sequence[str], null: float, clustered: bool
) -> tuple[list[Part], list[Component], tuple]:
    """A part for each group, or one for all if they may have clusters in common."""
    groups, kind = list(sums.plans), "cluster" if clustered else "row"
    held = {group: sums.totals[group].masses > 0 for group in groups}
    pooled = any(plan.slots.pooled for plan in sums.plans.values())
    joint = clustered and len(groups) > 1 and (pooled or sum(held.values()).max() > 1)  # type: ignore[union-attr]
    for group in groups:
        count, where = held[group].sum(), "" if group is None else f" in group {str(group)!r}"
        if count < 2:
            raise DataError(f"there is only one {kind}{where}", "its error needs at least two")
        if joint and pooled and count < _FEWEST_CLUSTERS:
            raise MethodError(
                f"there are only about {count} clusters{where}, among many in all",
                f"on partitioned data each group then needs {_FEWEST_CLUSTERS}. Merge it with "
                "another, or take it on its own",
            )
    notes = ["Clusters that span groups are resampled whole."] if joint else []
    if pooled:
        notes.append(f"The data were read by partition, with a Poisson weight for each {kind}.")
    sets = [groups] if joint else [[group] for group in groups]
    parts, components = zip(
        *(_part(sums, own, titles, null, clustered) for own in sets), strict=True
    )
    return list(parts), [each for own in components for each in own], tuple(notes)


def _part(
    sums: Summed, groups: Sequence[Any], titles: Sequence[str], null: float, clustered: bool
) -> tuple[Part, list[Component]]:
    masses = np.sum([sums.totals[group].masses for group in groups], axis=0)
    used, plan = np.flatnonzero(masses), sums.plans[groups[0]]
    clustered = clustered or plan.slots.pooled
    unequal = masses[used] if clustered or plan.mean_weight is not None else None
    units = Units(np.array([0, len(used)]), used, clustered=clustered, masses=unequal)
    members, components, drawn = [], [], list[Floats]()
    for group in groups:
        totals = sums.totals[group]
        pairs = zip(sums.plans[group].recipes, totals.terms, strict=True)
        own = [recipe.bind(terms[:, used], units) for recipe, terms in pairs]
        for estimator, title in zip(own, titles, strict=True):
            estimator.names, estimator.null = (title,), null
        with np.errstate(all="ignore"):
            drawn += [f.of_sums(each.T) for f, each in zip(own, totals.drawn, strict=False)]
        members.append(own[0] if len(own) == 1 else SideBySide(own))
        components += described(members[-1], group, None, totals.rows)
    whole = members[0] if len(members) == 1 else SideBySide(members)
    check_finite(whole)
    replicates = (
        np.where(np.isfinite(values := np.hstack(drawn)), values, np.nan) if drawn else None
    )
    return Part(whole, drawn=replicates), components
