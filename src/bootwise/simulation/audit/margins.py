"""The numeric columns of a sample as smooth laws, and the sample with new values in them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import log_ndtr, ndtr, ndtri

from bootwise.arrays import Floats
from bootwise.data import containers
from bootwise.data.frames import is_frame, to_pandas
from bootwise.data.sample import Sample


@dataclass(frozen=True, eq=False)
class Column:
    """Column ``key`` of array ``part`` of a sample; ``key`` is None if the array is one column."""

    part: int
    key: Any
    values: np.ndarray

    @property
    def varied(self) -> bool:
        """Whether it takes too many values to be categories or small counts."""
        return len(np.unique(self.values)) >= max(min(20, 0.75 * len(self.values)), 4)


def numeric_columns(sample: Sample) -> list[Column]:
    """The columns of numbers that play no role in the design."""
    found = []
    for part, array in enumerate(sample.arrays):
        if is_frame(array):
            frame = to_pandas(array)
            named = sample.named.values()
            found += [
                Column(part, key, np.asarray(frame[key])) for key in frame if key not in named
            ]
        elif len(array.shape) == 1:
            found.append(Column(part, None, np.asarray(array)))
        elif isinstance(array, np.ndarray) and array.ndim == 2:
            found += [Column(part, key, values) for key, values in enumerate(array.T)]
    return [column for column in found if column.values.dtype.kind in "biuf"]


def with_values(sample: Sample, columns: Sequence[Column], values: Floats) -> Sample:
    """``sample``, which is ours to change, with ``columns`` set to the (rows, m) ``values``."""
    arrays = list(sample.arrays)
    for column, new in zip(columns, values.T, strict=True):
        kind, old = column.values.dtype, arrays[column.part]
        if kind.kind in "iu":
            new = np.clip(np.rint(new), np.iinfo(kind).min, np.iinfo(kind).max)
        arrays[column.part] = containers.with_column(old, column.key, new.astype(kind))
        if column.key is None and getattr(old, "name", None):
            arrays[column.part] = arrays[column.part].rename(old.name)
    return replace(sample, arrays=tuple(arrays))


def normal_scores(values: np.ndarray, rng: np.random.Generator) -> Floats:
    """The normal quantile of each value's rank, with ties in random order."""
    n, shuffled = len(values), rng.permutation(len(values))
    scores = np.empty(n)
    scores[shuffled[np.argsort(values[shuffled])]] = ndtri(np.arange(1, n + 1) / (n + 1))
    return scores


def quantiles(ordered: Floats, scores: Floats, tails: str) -> Floats:
    """The values at normal ``scores`` of a law through the sorted sample.

    ``tails`` is "none" for the sample's own values alone. Otherwise the law is continuous, and past
    the sample's ends it has "exponential" tails, or "flat" ones that stop a typical gap further on.
    Data within [0, 1], or of one sign, stay so.
    """
    n = len(ordered)
    if tails == "none":
        return ordered[np.minimum(ndtr(scores) * n, n - 1).astype(int)]
    m = min(int(np.sqrt(n)) + 1, n - 1)
    ranks = np.arange(n)
    if tails == "flat":  # the chance gaps between the last few values are not the law's
        ranks = np.unique([0, *ranks[m : n - m], n - 1])
    values = np.interp(ndtr(scores) * (n + 1) - 1, ranks, ordered[ranks])
    floor = 0 if ordered[0] >= 0 else -np.inf
    ceiling = 0 if ordered[-1] <= 0 else 1 if floor == 0 and ordered[-1] <= 1 else np.inf
    for side, end, bound in ((1, ordered[::-1], ceiling), (-1, ordered, floor)):
        depth = np.maximum(-log_ndtr(-side * scores) - np.log(n + 1), 0)
        if tails == "flat":
            beyond = -np.expm1(-depth) * abs(end[0] - end[m]) / m
        else:
            beyond = depth * abs(end[:m].mean() - end[m])
        room = abs(bound - end[0])
        if room:
            values += side * (beyond if np.isinf(room) else -room * np.expm1(-beyond / room))
    return values
