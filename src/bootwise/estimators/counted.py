"""Summaries of rows that each stand for ``counts`` copies, equal to those of the repeated rows.

Rows are on the last axis of the values. Counts of None are all 1, and cost nothing.
"""

from typing import Any, TypeAlias

import numpy as np

from bootwise.arrays import Floats, Ints

Counts: TypeAlias = Floats | None


def times(values: np.ndarray, counts: Counts) -> Floats:
    """Each row's part in a sum over the copies."""
    return values if counts is None else values * counts


def take(counts: Counts, rows: np.ndarray | slice) -> Counts:
    return None if counts is None else counts[rows]


def size(values: np.ndarray, counts: Counts) -> int:
    """The number of copies."""
    return values.shape[-1] if counts is None else round(counts.sum())


def total(values: np.ndarray, counts: Counts) -> Any:
    return values.sum(axis=-1) if counts is None else values @ counts


def mean(values: np.ndarray, counts: Counts) -> Any:
    return total(values, counts) / size(values, counts)


def variance(values: Floats, counts: Counts, ddof: int = 0) -> float:
    return total((values - mean(values, counts)) ** 2, counts) / (size(values, counts) - ddof)


def ranked(values: Floats, ranks: Any, counts: Counts) -> Floats:
    """The order statistics, counting from 0."""
    if counts is None:
        return np.sort(values)[ranks]
    order = np.argsort(values)
    return values[order[np.searchsorted(counts[order].cumsum(), ranks, side="right")]]


def quantile(values: Floats, levels: Any, counts: Counts) -> Any:
    """With linear interpolation, as NumPy's default has it."""
    if counts is None:
        return np.quantile(values, levels)
    places = np.multiply(levels, counts.sum() - 1)
    low, high = ranked(values, [np.floor(places), np.ceil(places)], counts)
    return low + places % 1 * (high - low)


def median(values: Floats, counts: Counts) -> float:
    return float(np.median(values) if counts is None else quantile(values, 0.5, counts))


def split(values: Floats, cuts: Any, counts: Counts) -> list[tuple[Ints, Counts]]:
    """The sorted copies cut at the ranks ``cuts``: each part's rows, and their copies in it."""
    order = np.argsort(values)
    if counts is None:
        return [(rows, None) for rows in np.split(order, cuts)]
    ends = np.append(0, counts[order].cumsum())
    parts = (np.diff(ends.clip(*own)) for own in zip([0, *cuts], [*cuts, ends[-1]], strict=True))
    return [(order[own > 0], own[own > 0]) for own in parts]
