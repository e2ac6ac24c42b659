"""The ``statistic`` argument, in each form that a user may write it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from bootwise import stats
from bootwise.data.frames import to_pandas
from bootwise.data.sample import Sample
from bootwise.display import listed
from bootwise.engine.run import Run
from bootwise.errors import InputTypeError, OptionError
from bootwise.estimators.statistics.builtin import Builtin
from bootwise.estimators.statistics.functions import Weighted, arity, is_metric, parameters
from bootwise.estimators.statistics.learners import Refit, is_estimator
from bootwise.results.function import name_of

_MOST_REPEATED = 100_000
_KNOWN: list[tuple[Any, str]] = [(np.mean, "mean"), (np.median, "median"), (np.var, "var")]
_KNOWN += [(np.std, "std"), (np.min, "min"), (np.max, "max"), (np.amin, "min"), (np.amax, "max")]
_KNOWN += [(min, "min"), (max, "max")]
_METRICS = ("accuracy", "precision", "recall", "f1")


class Entry(NamedTuple):
    """One of `Several`. With no ``columns`` it is of all the data."""

    name: str
    statistic: Any
    columns: tuple[Any, ...]

    def sample(self, whole: Sample) -> Sample:
        if not self.columns:
            return whole
        frame = to_pandas(whole.arrays[0])
        return whole.with_columns([(str(name), frame[name]) for name in self.columns])


@dataclass(frozen=True)
class Several:
    """Statistics that are taken on the same resamples."""

    entries: tuple[Entry, ...]


Statistic = Builtin | Weighted | Several | Callable[..., Any]


def resolve(statistic: Any) -> Statistic:
    """A name, a maker of a built-in, a model, or a dict or list of them, as what it stands for."""
    if isinstance(statistic, str):
        return stats.lookup(statistic)
    if isinstance(statistic, Mapping):
        return _several([_entry(own, str(name)) for name, own in statistic.items()])
    if isinstance(statistic, list | tuple):
        written = statistic if isinstance(statistic, list) else [statistic]
        return _several([_entry(own) for own in written])
    if is_estimator(statistic):
        return stats.estimator(statistic)
    if any(statistic is getattr(stats, name, resolve) for name in stats.NAMES):
        return stats.lookup(statistic.__name__)
    if isinstance(statistic, Weighted | Several) or callable(statistic):
        return statistic
    raise InputTypeError(
        f"statistic must be a name such as 'mean', or a function, got {statistic!r}"
    )


def _entry(written: Any, name: str | None = None) -> Entry:
    first, *columns = written if isinstance(written, tuple | list) and written else (written,)
    try:
        statistic = resolve(first)
    except OptionError as error:
        if columns and not error.remedy:
            error.remedy = "write the statistic first, and then its columns"
        raise
    if isinstance(statistic, Several) or not all(isinstance(c, str | int) for c in columns):
        raise InputTypeError(
            f"each statistic must be written like ('ratio', 'clicks', 'views'), got {written!r}",
            option="statistic",
        )
    name = title(statistic, list(map(str, columns))) if name is None else name
    return Entry(name, statistic, tuple(columns))


def title(statistic: Statistic, columns: Sequence[str]) -> str:
    """What a statistic of those columns is, such as ``clicks/views`` or ``median of ms``."""
    function = statistic.function if isinstance(statistic, Weighted) else statistic
    name = statistic.name if isinstance(statistic, Builtin) else name_of(function, "statistic")
    if name == "ratio" and len(columns) == 2:
        return "/".join(columns)
    return f"{name} of {listed(columns)}" if columns else name


def _several(entries: Sequence[Entry]) -> Several:
    names = [entry.name for entry in entries]
    if not names:
        raise OptionError("statistic is empty", "name at least one", option="statistic")
    if repeated := [name for name in names if names.count(name) > 1]:
        rule = f"several statistics are named {repeated[0]!r}"
        raise OptionError(rule, "give each a name of its own", option="statistic")
    return Several(tuple(entries))


def settled(statistic: Statistic, samples: Sequence[Sample], run: Run, each: bool) -> Statistic:
    """The statistic with its seeds, any faster form of it, and a coding of its labels."""
    if isinstance(statistic, Several):
        entries = []
        for entry in statistic.entries:
            own = settled(entry.statistic, [entry.sample(s) for s in samples], run, each)
            entries.append(entry._replace(statistic=own))
        return Several(tuple(entries))
    if isinstance(statistic, Refit):
        return statistic.seeded(run.generator("model"))
    if not isinstance(statistic, Builtin) and samples[0].nan_policy != "propagate":
        apart = as_arguments(statistic, samples)
        statistic = recognise(statistic, apart or samples, each or bool(apart))
    return statistic.learnt(samples[0].columns) if isinstance(statistic, Builtin) else statistic


def each_of(statistic: Statistic) -> list[Statistic]:
    """The statistics in ``statistic``."""
    return (
        [e.statistic for e in statistic.entries] if isinstance(statistic, Several) else [statistic]
    )


def as_arguments(statistic: Statistic, samples: Sequence[Sample]) -> list[Sample]:
    """For a function of two arrays that is given one table, its columns; otherwise nothing."""
    if len(samples) > 1 or len(samples[0].arrays) > 1 or arity(statistic) != 2:
        return []
    return [samples[0].with_columns(columns)] if len(columns := samples[0].columns) > 1 else []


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
    if len(samples) != 1 or not (each or len(arrays) == 2):
        return statistic
    if is_metric(statistic, "roc_auc_score") and (numbers or len(arrays) == 1):
        return stats.auc()
    for name in _METRICS if numbers else ():
        # Beyond 0 and 1, scikit-learn has rules of its own for the positive class.
        if is_metric(statistic, f"{name}_score") and all(map(_is_binary, arrays)):
            return replace(stats.lookup(name), name=f"{name}_score")
    return statistic


def _is_binary(values: Any) -> bool:
    x = np.asarray(values)
    return x.dtype.kind in "biuf" and bool(((x == 0) | (x == 1)).all())


def needs_rows(statistic: Statistic) -> bool:
    """Whether it is a function of the resampled rows, which cannot be given weights instead."""
    if isinstance(statistic, Several):
        return any(map(needs_rows, each_of(statistic)))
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
