"""Time in `regress`: what is refused, and notes where it is ignored or shows too little."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bootwise.arrays import Floats
from bootwise.data.groups import crossed
from bootwise.data.sampling import Sampling
from bootwise.data.time import FEWEST_PERIODS, lag_one
from bootwise.display import listed
from bootwise.engine.algebra import unit_rows
from bootwise.errors import DataError, MethodError, argument
from bootwise.estimators.regression.design import Design
from bootwise.estimators.regression.model import Model
from bootwise.variance.sandwich import Sandwich
from bootwise.variance.series import SeriesVariance

_ROWS, _COEFFICIENTS = 5000, 50
_FALSE_ALARMS = 0.002
# Terms with this lag-1 autocorrelation have a sum that is a fifth more variable, or more.
_MATTERS = 0.1
# Errors that remember this share of a series have under about five independent stretches in it.
_LONG_MEMORY = 0.1
_LEAST_SEEN = 0.02


def check_time(rows: Sampling, method: str, honoured: bool) -> None:
    time = argument("time", "")
    if not honoured:
        raise MethodError(
            f"{argument('method', method)} takes no account of time, so it cannot honour " + time,
            f'use {argument("method", "auto")}, "newey-west" or "blocks"',
            option="time",
        )
    if rows.second_cluster:
        problem = f"{time} goes with one clustering, not two"
        raise MethodError(problem, "it already covers clusters by period", option="time")
    if rows.time and (periods := rows.time.count) < FEWEST_PERIODS:
        raise DataError(
            f"time must have at least {FEWEST_PERIODS} periods, got {periods}",
            f"absorb their effects, and give the units as {argument('cluster', '')}",
            option="time",
        )


def by_period(model: Model) -> Model:
    """With any periods as the units of resampling, in order within each stratum."""
    if not (time := (rows := model.sampling).time):
        return model
    units = crossed([rows.strata, time] if rows.strata else [time], labelled=False)
    return replace(model, sampling=replace(rows, cluster=units))


def ignored_time_notes(design: Design, rows: Sampling, scores: Floats) -> Iterator[str]:
    """For rows that are taken to be independent. Only the first are looked at."""
    if rows.time or rows.cluster or design.counts is not None:
        return
    weights, scores = design.weights[:_ROWS], scores[:_ROWS]
    if (correlation := lag_one(np.sqrt(weights) * scores, _FALSE_ALARMS)) <= 0:
        return
    loadings = design.unit_transform[:_COEFFICIENTS] @ design.basis[:_ROWS].T
    terms = unit_rows(loadings * (weights * scores))[0]
    if np.vecdot(terms[:, 1:], terms[:, :-1]).max() > _MATTERS:
        yield (
            f"The residuals look serially dependent (lag-1 autocorrelation {correlation:.2f}), but "
            "rows are treated as independent, so the intervals may be too narrow. If the rows are "
            f"in order of time, give {argument('time', '')} to the default method; if they are in "
            f"groups, give {argument('cluster', '')}. If they were only sorted by the response, "
            "nothing is wrong."
        )


def series_notes(names: tuple[str, ...], found: Sandwich) -> Iterator[str]:
    """For the default."""
    for variance in found.parts:
        if not isinstance(variance, SeriesVariance):
            continue
        each = [variance.of(own) for own in unit_rows(found.transform)[0]]
        unseen = np.array([own.seen < _LEAST_SEEN for own in each])
        if (lasting := np.array([own.memory > _LONG_MEMORY for own in each]) & ~unseen).any():
            yield (
                "The errors may last for much of the series, so it holds few independent stretches "
                f"for {listed(names, lasting)}. If they wander without returning, the intervals "
                "are too narrow: fit changes in place of levels."
            )
        if unseen.any():
            yield (
                f"Resting on too few periods to show their own errors: {listed(names, unseen)}. "
                "The intervals take those to be like the errors that the residuals do show."
            )
