"""A run of permutations for each set of groups in each segment, gathered into one result."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from bootwise.arrays import Ints
from bootwise.calls.statistics.binding import bind
from bootwise.calls.statistics.pairing import (
    CONTRASTS,
    check_bases,
    contrasted,
    measures,
    prefix,
)
from bootwise.calls.statistics.parts import described
from bootwise.calls.statistics.permutation.result import NullLaw, PermutationTest
from bootwise.calls.statistics.result import sides
from bootwise.calls.statistics.statistic import Statistic, each_of
from bootwise.data.groups import Groups, rows_by_code
from bootwise.data.sample import Sample
from bootwise.display import listed
from bootwise.engine.run import Run
from bootwise.errors import DataError, SizeError
from bootwise.resampling.permutation import MOST_UNITS, Permuted, permute
from bootwise.resampling.shuffles import Shuffles
from bootwise.results.moments import check_failures

_MOST_GROUPS = 256  # a label is a byte


class _Row(NamedTuple):
    name: str
    law: NullLaw
    sides: dict[str, Any]


@dataclass(frozen=True, eq=False)
class Runs:
    sample: Sample
    statistic: Statistic
    vectorized: bool | None
    studentize: bool | None
    total: int
    run: Run
    n_rows: int
    n_dropped: int

    def result(self, sets: Sequence[Sequence[int]], contrast: str | None) -> PermutationTest:
        """A test of each set of groups in each segment; with no ``contrast``, an overall one."""
        found, lone = list[_Row](), []
        notes = [f"Rows dropped for missing values: {self.n_dropped}."] * (self.n_dropped > 0)
        labels = (getattr(own, "labels", None) for own in each_of(self.statistic))
        notes += [note for own in labels if own for note in own.notes]
        for at, (segment, groups, rows) in enumerate(self._cells(sets)):
            if len(groups) < 2:
                lone.append(repr(str(segment)))
            else:
                found += self._test(at, segment, groups, rows, contrast, notes)
        if not found:
            raise DataError("no segment holds both the reference and another group")
        if lone:
            notes.append(
                f"Nothing to compare in {listed(list(dict.fromkeys(lone)))}, which lack a group."
            )
        names, laws = tuple(row.name for row in found), [row.law for row in found]
        drawn = [row.law.values[1:] for row in found]
        replicates = np.full((max(map(len, drawn)), len(drawn)), np.nan)
        for j, values in enumerate(drawn):
            replicates[: len(values), j] = values
        own: Any = 0 if len(found) == 1 else slice(None)
        estimate, unknown = np.array([law.values[0] for law in laws]), np.full(len(laws), np.nan)
        return PermutationTest(
            estimate=float(estimate[0]) if own == 0 else estimate,
            se=unknown[own],
            bias=unknown[own],
            replicates=replicates[:, own],
            names=names,
            null=float(contrast == "ratio"),
            method="exact-permutation" if all(law.exact for law in laws) else "permutation",
            default_interval="none",
            n_failed=int(max(np.isnan(values).sum() for values in drawn)),
            notes=tuple(dict.fromkeys(notes)),
            seed=self.run.seed,
            n_rows=self.n_rows,
            n_dropped=self.n_dropped,
            sides={key: np.array([row.sides[key] for row in found]) for key in found[0].sides},
            _laws=laws,
        )._titled("Permutation test")

    def _cells(self, sets: Sequence[Sequence[int]]) -> Iterator[tuple[Any, list[int], list[Ints]]]:
        """The segment, those of a set's groups that it holds, and the rows of each."""
        by, within = self.sample.by, self.sample.within
        assert by is not None
        held = rows_by_code(by.codes if within is None else within.codes * by.count + by.codes)
        for groups in sets:
            for at, segment in enumerate([None] if within is None else within.levels):
                own = held[at * by.count : (at + 1) * by.count]
                present = [g for g in groups if g < len(own) and len(own[g])]
                yield segment, present, [own[g] for g in present]

    def _test(
        self,
        at: int,
        segment: Any,
        groups: list[int],
        rows: list[Ints],
        contrast: str | None,
        notes: list[str],
    ) -> list[_Row]:
        if len(groups) > _MOST_GROUPS:
            raise SizeError(
                f"an overall test takes {_MOST_GROUPS} groups at most, got {len(groups)}"
            )
        sample, group = self.sample, np.repeat(np.arange(len(groups)), list(map(len, rows)))
        assert sample.by is not None
        levels, used = sample.by.levels[groups], np.concatenate(rows)
        codes = (
            None if own is None else own.codes[used] for own in (sample.strata, sample.cluster)
        )
        shuffles, unit = Shuffles.of(group, *codes)
        order, clustered = np.argsort(unit, kind="stable"), len(shuffles.labels) < len(unit)
        own, group = (
            replace(sample, by=None, within=None, strata=None).take(used[order]),
            group[order],
        )
        if clustered or own.freq_weights is not None:
            own = replace(own, cluster=Groups(unit[order], np.arange(len(shuffles.labels))))
        else:
            own = replace(own, cluster=None)
        estimator = bind(self.statistic, [own], own.units(), vectorized=self.vectorized)
        components = described(estimator, None, None, own.count)
        done = permute(
            estimator, shuffles, self.total, self.studentize, self.run, f"permuting {at + 1}"
        )
        form = "all groups" if contrast is None else CONTRASTS[contrast].format(*levels[::-1])
        names = [prefix(measure, segment) + form for measure in measures(components)]
        if (lost := ~np.isfinite(done.values[0]).all(axis=-1)).any():
            raise DataError(
                f"the statistic must be finite in each group, but is not for {listed(names, lost)}",
                "look for a constant column or a denominator of zero",
            )
        law, distances, t = _law(done, contrast, _resolution(own), names)
        remedy = "the statistic is undefined for too many groupings; use compare"
        notes += check_failures(law[1:], names, remedy)
        notes += self._notes(done, names)
        by_distance = [own or contrast is None for own in done.studentized]
        sizes = [np.bincount(group, w, 2).astype(np.int64) for w in _counted(estimator, own)]
        return [
            _Row(
                name,
                NullLaw(law[:, j], distances[:, j] if by_distance[j] else None, done.exact, at),
                {}
                if contrast is None
                else {"t": t[j], **sides(*done.values[0, j, ::-1], *sizes[j][::-1])},
            )
            for j, name in enumerate(names)
        ]

    def _notes(self, done: Permuted, names: Sequence[str]) -> Iterator[str]:
        if self.studentize is not False and not all(done.studentized):
            yield (
                f"An extreme, or a function on over {MOST_UNITS:,} units, is not studentized. Its "
                "test is of groups that are alike in every way."
            )
        shares = done.shuffles.shares
        if np.ptp(shares, axis=0).max() > 0.1 and self.sample.strata is not None:
            yield (
                "The groups' shares differ between strata. The test allows for that, but the "
                "estimate is of the groups as they stand."
            )
        if done.shuffles.count < 40:
            yield "There are under 40 permutations, so a two-sided p-value can hardly reach 0.05."


def _law(done: Permuted, contrast: str | None, resolution: float, names: Sequence[str]) -> tuple:
    """The (1 + B, k) contrasts, the data's first; their distances from the null; and the data's t.

    A studentized ratio is tested as the difference, since the null is the same.
    """
    with np.errstate(all="ignore"):
        if contrast is None:
            return (law := done.dispersions(resolution)), law, None
        law, distances, t = done.differences(resolution)
        if contrast == "difference":
            return law, distances, t
        base, value = done.values[0].T
        check_bases(base, names, contrast)
        law = np.where(law == law[0], contrasted(value, base, "ratio"), 1 + law / base)
        law = np.where(done.studentized, law, done.ratios(resolution))
        return law - (contrast == "lift"), distances, t


def _counted(estimator: Any, sample: Sample) -> Iterator[Any]:
    """For each component, how often each row counts in it."""
    counts = np.ones(len(sample.rows)) if sample.freq_weights is None else sample.freq_weights
    for part in estimator.parts:
        own = counts * np.isin(sample.rows, part.present.rows) if part.present else counts
        yield from [own] * len(part.names)


def _resolution(sample: Sample) -> float:
    """The coarsest rounding of any column, as a share of its range. Whole numbers have none."""
    worst = 0.0
    for _, column in sample.columns if not hasattr(sample.arrays[0], "tocsr") else ():
        if (x := np.asarray(column)).dtype == float and len(x := x[np.isfinite(x)]):
            spacing, span = np.spacing(np.abs(x).max()), np.ptp(x)
            if spacing > worst * span and span > 1e3 * spacing and (x % 1).any():
                worst = spacing / span
    return worst
