"""Populations that resemble a sample, from which to draw samples of the same design."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import solve_toeplitz

from bootwise.arrays import Floats, Ints
from bootwise.data import containers
from bootwise.data.frames import is_frame
from bootwise.data.groups import Groups
from bootwise.data.sample import Sample
from bootwise.data.units import of_units
from bootwise.errors import MethodError
from bootwise.simulation.audit.margins import (
    Column,
    normal_scores,
    numeric_columns,
    quantiles,
    with_values,
)


@dataclass(frozen=True, eq=False)
class FinitePopulation:
    """A finite population of independent rows or clusters, sampled with replacement.

    It is several copies of the sample, each jittered. Resampling the sample itself would give ties
    and no value past its ends, which flatters some methods and wrecks others.

    Attributes
    ----------
    whole : the population, with the rows of each unit together and the units in order of cell
    starts : unit u holds rows ``starts[u]`` up to ``starts[u + 1]``
    first, count : for each unit of a new sample, the run of units from which it is drawn
    """

    whole: Sample
    starts: Ints
    first: Ints
    count: Ints

    @classmethod
    def of(
        cls,
        sample: Sample,
        classes: Ints | None,
        columns: list[Column],
        copies: int,
        tails: str,
        rng: np.random.Generator,
    ) -> "FinitePopulation":
        """``columns`` are jittered. The sizes of groups, strata and ``classes`` stay fixed."""
        n = len(sample.rows)
        unit = sample.cluster.codes if sample.cluster else np.arange(n)
        groupings = _groupings(sample) + ([] if classes is None else [classes])
        kinds = [of_units(codes, sample.cluster) for codes in groupings]
        cell = _cells([codes for codes in kinds if codes is not None], unit.max() + 1)
        source = np.tile(np.arange(n), copies)
        copy = unit[source] * copies + np.repeat(np.arange(copies), n)
        order = np.lexsort((copy, cell[unit[source]]))
        source, labels = source[order], np.cumsum(np.diff(copy[order], prepend=-1) != 0) - 1
        whole = _relabelled(sample.take(source), labels)
        if columns:
            values = _jittered(sample, columns, unit, source, labels, tails, rng)
            whole = with_values(whole, columns, values)
        sizes = np.bincount(cell) * copies
        starts = np.append(0, np.bincount(labels).cumsum())
        return cls(whole, starts, (sizes.cumsum() - sizes)[cell], sizes[cell])

    def draw(self, rng: np.random.Generator) -> Sample:
        units = self.first + rng.integers(self.count)
        sizes = self.starts[units + 1] - self.starts[units]
        rows = np.arange(sizes.sum()) + np.repeat(
            self.starts[units] + sizes - sizes.cumsum(), sizes
        )
        return _relabelled(self.whole.take(rows), np.repeat(np.arange(len(units)), sizes))


@dataclass(frozen=True, eq=False)
class Autoregression:
    """A stationary series in each group or stratum, by autoregression of normal scores.

    The columns' innovations are drawn together, which keeps their correlation.
    """

    sample: Sample
    columns: list[Column]
    tails: list[str]
    rows: list[Ints]
    filters: list[list[Floats]]
    innovations: list[Floats]

    @classmethod
    def of(cls, sample: Sample, tails: str, rng: np.random.Generator) -> "Autoregression":
        columns = numeric_columns(sample)
        if len(columns) < len(sample.columns):
            raise MethodError("a series can be audited only if all its columns are numbers")
        cell = _cells(_groupings(sample), len(sample.rows))
        rows = [np.flatnonzero(cell == at) for at in range(cell.max() + 1)]
        fits = [
            [_autoregression(normal_scores(c.values[own], rng)) for c in columns] for own in rows
        ]
        return cls(
            sample,
            columns,
            [tails if column.varied else "none" for column in columns],
            rows,
            [[polynomial for polynomial, _ in own] for own in fits],
            [np.column_stack([shocks for _, shocks in own]) for own in fits],
        )

    def draw(self, rng: np.random.Generator, copies: int = 1) -> Sample:
        """New series, ``copies`` times as long as the sample's."""
        from scipy.signal import lfilter

        source = np.tile(np.arange(len(self.sample.rows)), copies)
        values = np.empty((len(source), len(self.columns)))
        for rows, filters, shocks in zip(self.rows, self.filters, self.innovations, strict=True):
            places = np.flatnonzero(np.isin(source, rows))
            drawn = shocks[rng.integers(len(shocks), size=len(places) + len(rows))]
            for j, column in enumerate(self.columns):
                scores = lfilter([1], filters[j], drawn[:, j])[len(rows) :]  # past the start-up
                ordered = np.sort(column.values[rows].astype(float))
                values[places, j] = quantiles(ordered, scores, self.tails[j])
        return with_values(self.sample.take(source), self.columns, values)


def _groupings(sample: Sample) -> list[Ints]:
    return [groups.codes for groups in (sample.by, sample.within, sample.strata) if groups]


def _cells(groupings: list[Ints], count: int) -> Ints:
    return np.unique([np.zeros(count, int), *groupings], axis=1, return_inverse=True)[1].ravel()


def with_role(sample: Sample, role: str, values: np.ndarray) -> Sample:
    """``sample``, which is ours to change, with new values in the column named for ``role``."""
    if role not in sample.named:
        return sample
    arrays = list(sample.arrays)
    at = next(at for at, array in enumerate(arrays) if is_frame(array))
    arrays[at] = containers.with_column(arrays[at], sample.named[role], values)
    return replace(sample, arrays=tuple(arrays))


def _relabelled(sample: Sample, labels: Ints) -> Sample:
    """With a label of its own for each drawn cluster, so that one drawn twice counts as two."""
    if sample.cluster is None:
        return sample
    cluster = Groups(labels, np.arange(labels[-1] + 1))
    return replace(with_role(sample, "cluster", labels), cluster=cluster)


def _jittered(
    sample: Sample,
    columns: list[Column],
    unit: Ints,
    source: Ints,
    labels: Ints,
    tails: str,
    rng: np.random.Generator,
) -> Floats:
    """New values for copies of the rows ``source``, which form the units ``labels``.

    The noise goes on the normal scores, and has their covariance between and within units.
    """
    group = sample.by.codes if sample.by else np.zeros(len(unit), int)
    scores = np.empty((len(unit), len(columns)))
    members = [np.flatnonzero(group == at) for at in range(group.max() + 1)]
    for rows in members:
        scores[rows] = np.column_stack([normal_scores(c.values[rows], rng) for c in columns])
    means = np.column_stack([np.bincount(unit, z) / np.bincount(unit) for z in scores.T])[unit]
    noise = np.zeros((len(source), len(columns)))
    for part, draws in ((means, labels), (scores - means, np.arange(len(source)))):
        root = np.linalg.qr(part / np.sqrt(len(part)), mode="r")
        noise += (rng.standard_normal((draws[-1] + 1, len(root))) @ root)[draws]
    bandwidth = 0.7 * (unit.max() + 1) ** -0.2
    moved = scores[source] + bandwidth * noise
    for at, rows in enumerate(members):
        own = group[source] == at
        for j, column in enumerate(columns):
            ordered = np.sort(column.values[rows].astype(float))
            moved[own, j] = quantiles(ordered, normal_scores(moved[own, j], rng), tails)
    return moved


def _autoregression(scores: Floats) -> tuple[Floats, Floats]:
    """The lag polynomial that AIC picks among Yule–Walker fits, and its innovations."""
    n = len(scores)
    most = min(int(10 * np.log10(n)), n // 5)
    covariances = np.array([scores[lag:] @ scores[: n - lag] for lag in range(most + 1)]) / n
    fits = [np.ones(1)] + [
        np.append(1, -solve_toeplitz(covariances[:order], covariances[1 : order + 1]))
        for order in range(1, most + 1)
    ]
    variances = np.array([fit @ covariances[: len(fit)] for fit in fits])
    best = int(np.argmin(n * np.log(variances) + 2 * np.arange(most + 1)))
    shocks = np.convolve(scores, fits[best])[most:n]
    shocks -= shocks.mean()
    return fits[best], shocks / shocks.std() * np.sqrt(variances[best] / covariances[0])
