"""Whether the rows look like a time series."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from bootwise.arrays import Floats
from bootwise.calls.statistics.parts import Part
from bootwise.calls.statistics.problem import Problem
from bootwise.data.time import lag_one
from bootwise.errors import argument

_COLUMNS, _ROWS = 8, 20_000
_FALSE_ALARMS = 0.001


def series_of(part: Part, rows: int | None = None) -> Iterator[Floats]:
    """The first few numeric columns, leaving out counters and dates, which only rise."""
    units = part.estimator.units
    for sample in part.samples:
        if any(hasattr(array, "tocsr") for array in sample.arrays):
            continue
        for _, column in islice(sample.columns, _COLUMNS):
            values = np.asarray(column)[:rows]
            if values.dtype.kind not in "biuf":
                continue
            values = values.astype(float)
            if units.n_strata > 1 and len(part.samples) == 1:  # each is a series of its own
                codes = np.searchsorted(units.bounds, units.unit_of_row[:rows], side="right")
                means = np.bincount(codes, values) / np.maximum(np.bincount(codes), 1)
                values = (values - means[codes])[np.argsort(codes, kind="stable")]
            steps = np.diff(values)
            if len(steps) and steps.min() < 0 < steps.max():
                yield values


def dependence_notes(problem: Problem) -> list[str]:
    """A note if neighbouring rows are more alike, or unalike, than chance allows."""
    if any(s.cluster is not None or s.freq_weights is not None for s in problem.samples):
        return []
    columns = [x for part in problem.parts for x in series_of(part, _ROWS)]
    # Centring in small strata makes neighbours unalike by itself.
    centred_in_strata = any(part.estimator.units.n_strata > 1 for part in problem.parts)
    for values in columns:
        correlation = lag_one(values, _FALSE_ALARMS / len(columns))
        if (correlation if centred_in_strata else abs(correlation)) > 0.05:
            return [
                f"The rows look serially dependent (lag-1 autocorrelation {correlation:.2f}), but "
                "are treated as independent. For a time series, use "
                f"{argument('scheme', 'blocks')}; for rows in groups, {argument('cluster', '')}. "
                "If they were only sorted by value, nothing is wrong."
            ]
    return []
