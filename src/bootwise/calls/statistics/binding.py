"""From a statistic and a sample to a function of the weights."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from bootwise.arrays import Bools, Floats, Ints
from bootwise.calls.statistics.statistic import Several, Statistic, as_arguments
from bootwise.checks import check_size
from bootwise.data import containers
from bootwise.data.frames import as_series, is_unusable
from bootwise.data.groups import Groups
from bootwise.data.sample import Sample
from bootwise.data.units import Units
from bootwise.errors import DataError, MethodError
from bootwise.estimators.base import Estimator
from bootwise.estimators.compose import OnSomeUnits, SideBySide, places_of
from bootwise.estimators.statistics.builtin import Builtin
from bootwise.estimators.statistics.callables import OfData, OfWeights
from bootwise.estimators.statistics.functions import Weighted, arity
from bootwise.estimators.statistics.learners import Refit, by_sample_weight
from bootwise.estimators.statistics.ranks import two_classes


class Listed(SideBySide):
    """`Several` statistics. Each component has the name of its entry, and its own in that."""

    def __init__(self, members: dict[str, Estimator], units: Units) -> None:
        self.keys = [(name, own) for name, member in members.items() for own in member.names]
        for name, member in members.items():
            label(member, name)
        super().__init__(list(members.values()), units)


def classes(statistic: Statistic, sample: Sample) -> Ints | None:
    """The class of each row, if the statistic compares two."""
    if not (isinstance(statistic, Builtin) and statistic.labelled and len(sample.columns) > 1):
        return None
    labels = sample.columns[0][1]
    plain = labels.dtype.kind in "biuf"
    codes = np.asarray(labels) if plain else Groups.of(as_series(labels, "labels")).codes
    found = two_classes(codes, statistic.name)
    if (np.bincount(found, sample.freq_weights) < 2).any():
        raise DataError(
            f"{statistic.name} needs at least two rows of each class to have an error, but got one"
        )
    return found


def bind(
    statistic: Statistic,
    samples: Sequence[Sample],
    units: Units,
    *,
    vectorized: bool | None = None,
    real_weights: bool = False,
    each: bool = False,
) -> Estimator:
    """The statistic as T(w). Only a user's function takes several independent ``samples``.

    ``real_weights`` asks a function to use its ``sample_weight`` if it has one, and ``each``
    applies a function of one or two arrays to each of more, as a built-in would be.
    """
    again = partial(bind, vectorized=vectorized, real_weights=real_weights)
    if isinstance(statistic, Several):
        return _several(statistic, samples, units, partial(again, each=each), each)
    if isinstance(statistic, Builtin):
        return _builtin(statistic, samples[0], units)
    if apart := as_arguments(statistic, samples):
        samples, each = apart, True
    if isinstance(statistic, Refit):
        samples, real_weights = [samples[0].without_roles()], real_weights or statistic.splits_rows
    weighs = any(sample.mass is not None for sample in samples)
    sample, shared = samples[0], arity(statistic) - 1 if each else -1
    if shared in (0, 1) and len(sample.arrays) > shared + 1 and len(samples) == 1:
        members = []
        for array, stem in zip(sample.arrays[shared:], sample.stems[shared:], strict=True):
            own = [replace(sample, arrays=(*sample.arrays[:shared], array), is_tuple=shared > 0)]
            members.append(again(statistic, own, units))
            label(members[-1], containers.columns(array, stem)[0][0])
        return SideBySide(members, units)
    if not isinstance(statistic, Weighted) and (weighs or real_weights) and len(samples) == 1:
        statistic = by_sample_weight(statistic, sample.count) or statistic
    if isinstance(statistic, Weighted):
        return OfWeights(statistic, samples, units)
    if weighs:
        raise MethodError(
            "a function of the resampled data cannot honour weights",
            "write it as f(data, w) and pass bootwise.weighted(f), or use freq_weights for counts",
        )
    return OfData(statistic, samples, units, vectorized)


def label(estimator: Estimator, name: str) -> None:
    """Name a statistic's components after the group or column that it describes."""
    names = estimator.names
    estimator.rename([name] if len(names) == 1 else [f"{name}: {own}" for own in names])


def _several(
    statistic: Several,
    samples: Sequence[Sample],
    units: Units,
    bound: Callable[..., Estimator],
    comparing: bool,
) -> Estimator:
    members = {}
    for entry in statistic.entries:
        own, first = [entry.sample(sample) for sample in samples], entry.statistic
        present = None
        if own[0].nan_policy == "omit" and len(own) == 1:
            needed = first.shared if isinstance(first, Builtin) and not comparing else None
            gaps = [is_unusable(values) for _, values in own[0].columns[:needed]]
            present = ~np.any(gaps, axis=0) if gaps else None

        def build(some: Sample, units: Units, _: Any, own: Any = own, f: Any = first) -> Estimator:
            return bound(f, [some, *own[1:]], units)

        members[entry.name] = _on_rows(build, own[0], units, present, entry.name)
    return Listed(members, units)


def _builtin(statistic: Builtin, sample: Sample, units: Units) -> Estimator:
    sets, columns = statistic.sets([name for name, _ in sample.columns]), []
    for j, (_, values) in enumerate(sample.columns):
        coded = statistic.encoded(j, values)
        if j == 0 and not statistic.labels and (found := classes(statistic, sample)) is not None:
            coded = found.astype(float)
        columns.append(sample.floats(j) if coded is None else coded)
    if statistic.takes == "pairs":
        check_size("the pairs of columns", 12 * len(sets) * units.n_units, "use fewer columns")

    def build(name: str, own: list[Floats], some: Sample, units: Units, rows: Any) -> Estimator:
        estimator = statistic.build([x[rows] for x in own], some.mass, units)
        estimator.names, estimator.null = (name,), statistic.null
        return estimator

    members = []
    for name, places in sets:
        own = [columns[j] for j in places]
        present = np.logical_and.reduce(np.isfinite(own)) if sample.nan_policy == "omit" else None
        members.append(_on_rows(partial(build, name, own), sample, units, present, name))
    return members[0] if len(members) == 1 else SideBySide(members, units)


def _on_rows(
    build: Callable[[Sample, Units, Any], Estimator],
    sample: Sample,
    units: Units,
    present: Bools | None,
    name: str,
) -> Estimator:
    """``build(sample, units, rows)`` on the rows that are ``present``, under the weights of all."""
    if present is None or present.all():
        return build(sample, units, slice(None))
    some = sample.take(rows := np.flatnonzero(present))
    own = some.units(where=f" with a value of {name!r}")
    inner = build(some, own, rows)
    for part in inner.parts:
        part.present = part.present or some
    return OnSomeUnits.of(inner, units, places_of(own, units, rows))
