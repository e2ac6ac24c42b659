"""From a statistic as the user names it, and a sample, to a function of the weights."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bootwise import stats
from bootwise.arrays import Ints
from bootwise.data import containers
from bootwise.data.frames import as_series
from bootwise.data.groups import Groups
from bootwise.data.sample import Sample
from bootwise.data.units import Units
from bootwise.errors import DataError, InputTypeError, MethodError
from bootwise.estimators.base import Estimator
from bootwise.estimators.compose import OnSomeRows, SideBySide
from bootwise.estimators.statistics.builtin import Builtin
from bootwise.estimators.statistics.callables import OfData, OfWeights
from bootwise.estimators.statistics.functions import Weighted, arity, is_metric, parameters
from bootwise.estimators.statistics.learners import Refit, by_sample_weight, is_estimator
from bootwise.estimators.statistics.ranks import two_classes

Statistic = Builtin | Weighted | Callable[..., Any]

_MOST_REPEATED = 100_000
_KNOWN: list[tuple[Any, str]] = [(np.mean, "mean"), (np.median, "median"), (np.var, "var")]
_KNOWN += [(np.std, "std"), (np.min, "min"), (np.max, "max"), (np.amin, "min"), (np.amax, "max")]
_KNOWN += [(min, "min"), (max, "max")]


def resolve(statistic: Any) -> Statistic:
    """A name, a maker of a built-in, or a model, as the statistic that it stands for."""
    if isinstance(statistic, str):
        return stats.lookup(statistic)
    if is_estimator(statistic):
        return stats.estimator(statistic)
    if any(statistic is getattr(stats, name, resolve) for name in stats.NAMES):
        return stats.lookup(statistic.__name__)
    if isinstance(statistic, Weighted) or callable(statistic):
        return statistic
    raise InputTypeError(
        f"statistic must be a name such as 'mean', or a function, got {statistic!r}"
    )


def recognise(statistic: Statistic, samples: Sequence[Sample], each: bool) -> Statistic:
    """The built-in that a library's function equals on these data, or else the function.

    ``each`` says that the function is applied to one array, or pair, at a time.
    """
    arrays = [array for sample in samples for array in sample.arrays]
    numbers = all(len(array.shape) == 1 for array in arrays)
    if not (each or (numbers and np.asarray(arrays[-1]).dtype.kind in "biuf")):
        return statistic
    for function, name in _KNOWN:
        if statistic is function:
            return stats.lookup(name)
    is_auc = is_metric(statistic, "roc_auc_score") and (numbers or len(arrays) == 1)
    return stats.auc() if is_auc and len(samples) == 1 and (each or len(arrays) == 2) else statistic


def needs_rows(statistic: Statistic) -> bool:
    """Whether it is a function of the resampled rows, which cannot be given weights instead."""
    if isinstance(statistic, Refit):
        return not statistic.splits_rows
    return not isinstance(statistic, Builtin | Weighted)


def counts_as_weights(statistic: Statistic, sample: Sample) -> bool:
    """Whether the counts are too large to repeat, and a ``sample_weight`` can stand for them."""
    if sample.count <= max(_MOST_REPEATED, 2 * len(sample.rows)):
        return False
    if isinstance(statistic, Refit):
        return statistic.weights_are_counts
    return "sample_weight" in parameters(statistic)


def classes(statistic: Statistic, sample: Sample) -> Ints | None:
    """The class of each row, if the statistic compares two."""
    if not (isinstance(statistic, Builtin) and statistic.labelled and len(sample.columns) > 1):
        return None
    labels = sample.columns[0][1]
    plain = labels.dtype.kind in "biuf"
    found = two_classes(
        np.asarray(labels) if plain else Groups.of(as_series(labels, "labels")).codes
    )
    if (np.bincount(found, sample.freq_weights) < 2).any():
        raise DataError("auc needs at least two rows of each class to have an error, but got one")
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
    if isinstance(statistic, Builtin):
        return _builtin(statistic, samples[0], units)
    if isinstance(statistic, Refit):
        samples, real_weights = [samples[0].without_roles()], real_weights or statistic.splits_rows
    weighs = any(sample.mass is not None for sample in samples)
    sample, shared = samples[0], arity(statistic) - 1 if each else -1
    if shared in (0, 1) and len(sample.arrays) > shared + 1 and len(samples) == 1:
        members = []
        for array, stem in zip(sample.arrays[shared:], sample.stems[shared:], strict=True):
            own = [replace(sample, arrays=(*sample.arrays[:shared], array), is_tuple=shared > 0)]
            member = bind(statistic, own, units, vectorized=vectorized, real_weights=real_weights)
            label(member, containers.columns(array, stem)[0][0])
            members.append(member)
        return SideBySide(members)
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
    estimator.names = (name,) if len(names) == 1 else tuple(f"{name}: {own}" for own in names)


def _builtin(statistic: Builtin, sample: Sample, units: Units) -> Estimator:
    """The statistic of each column or, if it takes several, of the first few with each other."""
    shared, count = statistic.arity - 1, len(sample.columns)
    if count <= shared:
        raise DataError(
            f"{statistic.name} needs {statistic.arity} columns, got {count}",
            "pass a tuple such as (x, y), or a frame of those columns",
        )
    found = classes(statistic, sample)
    first = [sample.floats(j) for j in range(shared)] if found is None else [found.astype(float)]
    members: list[Estimator] = []
    for j in range(shared, count):
        name, columns = sample.columns[j][0], [*first, sample.floats(j)]
        if sample.nan_policy != "omit" or (present := np.isfinite(columns[-1])).all():
            members.append(statistic.build(columns, sample.mass, units))
        else:
            own = sample.take(rows := np.flatnonzero(present))
            own_units = own.units(where=f" with a value of {name!r}")
            inner = statistic.build([x[rows] for x in columns], own.mass, own_units)
            inner.names = (name,)
            members.append(OnSomeRows(inner, units, rows))
            members[-1].notes = (f"Rows used for {name!r}: {own.count} of {sample.count}.",)
        members[-1].names = (statistic.name if count == statistic.arity else name,)
        members[-1].null = statistic.null
    return members[0] if len(members) == 1 else SideBySide(members)
