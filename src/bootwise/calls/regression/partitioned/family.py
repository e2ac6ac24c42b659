"""Binomial and Poisson fits of partitioned data, whose limits are symmetric."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from operator import add
from typing import NoReturn

import numpy as np
import pandas as pd

from bootwise.arrays import Floats
from bootwise.calls.regression.glm.checks import all_alike, check_rows
from bootwise.calls.regression.glm.result import GLMResult
from bootwise.calls.regression.partitioned.encoding import Encoding
from bootwise.data.partitions.source import Partitions, Place
from bootwise.data.sampling import Sampling
from bootwise.display import listed
from bootwise.engine.run import Run
from bootwise.errors import MethodError, argument
from bootwise.estimators import counted
from bootwise.estimators.glm.families import Family
from bootwise.estimators.glm.merged import MergedGLM, Sums, fewest_events
from bootwise.estimators.glm.model import are_counts, total_offset
from bootwise.estimators.regression.merged import MergedFit, Scatter

# On this many events, a symmetric limit is 0.09 standard errors from the profile's.
_FEW_EVENTS = 50


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class PartitionedGLMResult(GLMResult):
    """It keeps no rows."""

    @cached_property
    def leverage(self) -> None:  # type: ignore[override]
        return None

    @cached_property
    def error_norm(self) -> float:
        return float(np.linalg.norm(self.se))

    def effects(self) -> NoReturn:
        raise MethodError(
            "average effects need all the rows at once, but these data are partitioned",
            "use predict() at chosen rows, or fit a random part in memory",
        )


@dataclass(frozen=True, eq=False)
class Totals:
    """The ``scatter`` of the design and the offset; the weighted sums of outcomes and of trials."""

    scatter: Scatter
    sums: Floats
    is_count: bool
    sampling: Sampling

    @classmethod
    def of(cls, encoding: Encoding, family: Family, place: Place, frame: pd.DataFrame) -> "Totals":
        values, rows = encoding(frame)
        n, y = len(values), values[:, -1].copy()
        check_rows(family, rows, y, encoding.response)
        values[:, -1] = total_offset(n, rows.offset, rows.exposure)
        masses = counted.times(counted.times(np.ones(n), rows.weights), rows.freq_weights)
        sums = np.array([masses @ y, counted.times(masses, rows.trials).sum()])
        is_count = are_counts(y)
        return cls(Scatter.of(values, rows), sums, is_count, rows.take(np.arange(0)))

    def __add__(self, other: "Totals") -> "Totals":
        both = self.scatter | other.scatter, self.sums + other.sums
        return Totals(*both, self.is_count and other.is_count, self.sampling)


def fitted(
    table: Partitions,
    encoding: Encoding,
    family: Family,
    totals: Totals,
    run: Run,
    penalised: bool,
) -> MergedGLM:
    """From the point nearest to equal means. ``penalised`` is Firth's fit, as the default has."""
    scatter, mean = totals.scatter, totals.sums[0] / totals.sums[1]
    if mean in family.bounds:
        raise all_alike(encoding.response, bool(mean))
    offsets = MergedFit.of(scatter, encoding.names, encoding.encode.precedence)
    start = family.predictor(mean) * scatter.n * offsets.at_mean[:-1]
    start -= np.linalg.solve(offsets.design.transform, offsets.estimate)
    fit = MergedGLM(
        **vars(replace(offsets, scale=1.0, r_squared=None)),
        family=family,
        sampling=totals.sampling,
        unit=1.0 if totals.is_count else 1e-3 * mean,
        point=start,
        root=np.eye(len(start)),
    )

    def summed(fit: MergedGLM) -> Sums:
        return table.fold(partial(_sums, encoding, fit), add, run, "fitting")

    fit = fit.maximised(summed, penalised)
    _check_events(fit, penalised)
    return fit


def _sums(encoding: Encoding, fit: MergedGLM, place: Place, frame: pd.DataFrame) -> Sums:
    return fit.sums(*encoding(frame))


def _check_events(fit: MergedGLM, penalised: bool) -> None:
    if not (few := fit.events < fewest_events(penalised)).any():
        return
    slopes = few & (fit.design.constant == 0)
    names = np.array(fit.names)[slopes if slopes.any() else few].tolist()
    problem = (
        f"the outcomes are separated by {listed(names)}, so the maximum-likelihood estimate is "
        "infinite"
    )
    if penalised:
        problem = (
            f"the outcomes are separated by {listed(names)}, or have under "
            f"{fewest_events(True)} events there, so partitioned data cannot give the limits"
        )
    remedy = f"merge rare levels, or load the data into memory and use {argument('method', 'auto')}"
    raise MethodError(problem, remedy, column=names[0])


def notes(fit: MergedGLM, encoding: Encoding, se: Floats, by_default: bool) -> Iterator[str]:
    """Events count for less where the variance is over the family's."""
    if encoding.labels is not None:
        other, event = encoding.labels
        yield f"The event is {encoding.response} = {event!r}, as against {other!r}."
    ratios = np.maximum(se / np.linalg.norm(fit.transform, axis=1), 1) ** 2
    if by_default and (few := fit.events < _FEW_EVENTS * ratios).any():
        yield (
            f"Under {_FEW_EVENTS} events in effect determine {listed(fit.names, few)}. Partitioned "
            "data give symmetric limits, so one of them is somewhat too near."
        )
