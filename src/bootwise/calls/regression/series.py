"""Notes on dependence over time: where it is ignored, and where too little shows its size."""

from collections.abc import Iterator

import numpy as np

from bootwise.data.time import lag_one
from bootwise.display import listed
from bootwise.engine.algebra import unit_rows
from bootwise.errors import argument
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


def ignored_time_notes(model: Model) -> Iterator[str]:
    """For a method that takes rows to be independent. Only the first rows are looked at."""
    design = model.design
    if model.cluster or design.counts is not None:
        return
    scores = np.sqrt(design.weights[:_ROWS]) * model.fit.scores[:_ROWS]
    if (correlation := lag_one(scores, _FALSE_ALARMS)) <= 0:
        return
    loadings = design.unit_transform[:_COEFFICIENTS] @ design.basis[:_ROWS].T
    terms = unit_rows(loadings * (design.weights[:_ROWS] * model.fit.scores[:_ROWS]))[0]
    if np.vecdot(terms[:, 1:], terms[:, :-1]).max() > _MATTERS:
        yield (
            f"The residuals look serially dependent (lag-1 autocorrelation {correlation:.2f}), but "
            "rows are treated as independent, so the intervals may be too narrow. If the rows are "
            f"in order of time, give {argument('time', '')} to the default method; if they are in "
            f"groups, give {argument('cluster', '')}."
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
