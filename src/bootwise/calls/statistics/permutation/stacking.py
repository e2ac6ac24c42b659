"""The data of a comparison as one sample whose rows are labelled by group."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bootwise.calls.statistics.parts import sample_names, takes_one_sample
from bootwise.calls.statistics.statistic import Several, Statistic, as_arguments, each_of
from bootwise.data import containers
from bootwise.data.frames import as_series, is_frame, to_pandas
from bootwise.data.groups import Groups
from bootwise.data.sample import Sample
from bootwise.errors import DataError, MethodError, argument
from bootwise.estimators.statistics.builtin import Builtin
from bootwise.estimators.statistics.functions import arity


def stacked(samples: Sequence[Sample], statistic: Statistic) -> Sample:
    """Independent samples one under another; or paired columns, each row being a cluster."""
    first = samples[0]
    if first.by is not None:
        return first
    remedy = f"put the groups' rows under each other, and name them with {argument('by', '')}"
    if len(samples) > 1:
        if not takes_one_sample(statistic, each=True):
            raise MethodError("the statistic must be of one sample at a time", remedy)
        return _under_each_other(samples, sample_names(samples), paired=False)
    widths = {s.arity if isinstance(s, Builtin) else arity(s) for s in each_of(statistic)}
    named = isinstance(statistic, Several) and any(entry.columns for entry in statistic.entries)
    whole = any(getattr(s, "takes", "each") != "each" for s in each_of(statistic))
    if named or whole or widths not in ({1}, {2}):
        raise MethodError("without groups, each statistic must take the columns in turn", remedy)
    shared = widths.pop() - 1
    first = next(iter(as_arguments(statistic, samples)), first)
    if len(columns := first.columns) < shared + 2:
        raise DataError(f"there is nothing to compare {columns[-1][0]!r} with", remedy)
    if first.cluster is None:
        first = replace(first, cluster=Groups(np.arange(len(first.rows)), first.rows))
    sides = [first.with_columns([*columns[:shared], own]) for own in columns[shared:]]
    return _under_each_other(sides, [name for name, _ in columns[shared:]], paired=True)


def _under_each_other(samples: Sequence[Sample], names: Sequence[str], paired: bool) -> Sample:
    samples = [sample.without_roles() for sample in samples]
    group = np.repeat(np.arange(len(samples)), [len(sample.rows) for sample in samples])
    roles: dict[str, Any] = {"by": Groups(group, np.array(names, dtype=object))}
    for role in ("within", "cluster", "strata", "weights", "freq_weights"):
        held = [getattr(sample, role) for sample in samples]
        if len({own is None for own in held}) > 1:
            raise DataError(f"{argument(role)} must be given for every sample or none", option=role)
        if held[0] is None:
            continue
        if not isinstance(held[0], Groups):
            roles[role] = np.concatenate(held)
        elif paired:
            roles[role] = Groups(np.tile(held[0].codes, len(held)), held[0].levels)
        elif role == "cluster":  # each sample's clusters are its own
            starts = np.cumsum([0, *(own.count for own in held)])
            codes = np.concatenate([own.codes + at for own, at in zip(held, starts, strict=False)])
            roles[role] = Groups(codes, np.arange(starts[-1]))
        else:
            roles[role] = Groups.of(
                np.concatenate([g.levels[g.codes].astype(object) for g in held])
            )
    arrays = tuple(map(_joined, zip(*(sample.arrays for sample in samples), strict=True)))
    rows = np.concatenate([sample.rows for sample in samples])
    return replace(samples[0], rows=rows, arrays=arrays, named={}, **roles)


def _joined(parts: Sequence[Any]) -> Any:
    if all(isinstance(part, np.ndarray) for part in parts):
        if len({part.shape[1:] for part in parts}) == 1:
            return np.concatenate(parts)
    elif len({len(containers.columns(part, "data")) for part in parts}) == 1:
        import pandas as pd

        if not is_frame(parts[0]):
            return pd.concat([as_series(part, "data") for part in parts], ignore_index=True)
        frames = [to_pandas(part) for part in parts]
        if frames[0].shape[1] == 1:
            frames = [frame.set_axis(frames[0].columns, axis=1) for frame in frames]
        if (joined := pd.concat(frames, ignore_index=True)).shape[1] == frames[0].shape[1]:
            return joined
    raise DataError("the samples must have the same columns")
