"""A problem's groups and segments, gathered into parts that are resampled independently."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from bootwise.arrays import Floats, Ints
from bootwise.calls.statistics.binding import Listed, classes, label
from bootwise.calls.statistics.statistic import Statistic, each_of
from bootwise.data import containers
from bootwise.data.groups import rows_by_code
from bootwise.data.sample import Sample
from bootwise.data.units import Units, of_units
from bootwise.display import listed
from bootwise.errors import DataError
from bootwise.estimators.base import Estimator
from bootwise.estimators.compose import OnSomeUnits, SideBySide, places_of
from bootwise.estimators.statistics.builtin import Builtin
from bootwise.estimators.statistics.functions import arity

Rebind = Callable[[Sequence[Sample], Units], Estimator]
# A contrast fails if either cell is empty, and `moments.check_failures` allows a tenth.
_OFTEN_EMPTY = 0.04


@dataclass(frozen=True, eq=False)
class Part:
    """Data that are resampled independently of all others, and their statistic.

    ``drawn`` holds the Poisson replicates of partitioned data, which are drawn as they are read.
    """

    estimator: Estimator
    samples: Sequence[Sample] = ()
    rebind: Rebind | None = None
    drawn: Floats | None = None

    def evaluate(self, data: Any) -> Floats:
        """The statistic on other data of the same form."""
        assert self.rebind is not None
        pairs = zip(data if len(self.samples) > 1 else [data], self.samples, strict=True)
        samples = [
            replace(Sample.read(new, old.nan_policy, own_function=True), named=old.named)
            for new, old in pairs
        ]
        return self.rebind(samples, Units.joined([own.units() for own in samples])).estimate


class Component(NamedTuple):
    """What one estimate is of. ``entry`` names one of several statistics, and ``own`` its output.

    ``group`` and ``segment`` are None where there are none.
    """

    group: Any
    segment: Any
    entry: str
    own: str
    n_rows: int


def described(estimator: Estimator, group: Any, segment: Any, n_rows: int) -> list[Component]:
    """The components of the statistic of one cell, which are then named after the cell."""
    keys = estimator.keys if isinstance(estimator, Listed) else [("", n) for n in estimator.names]
    sizes = [p.present.count if p.present else n_rows for p in estimator.parts for _ in p.names]
    if place := [str(level) for level in (group, segment) if level is not None]:
        label(estimator, ", ".join(place))
    return [Component(group, segment, *key, n) for key, n in zip(keys, sizes, strict=True)]


def check_finite(estimator: Estimator) -> None:
    for name, value in zip(estimator.names, estimator.estimate, strict=True):
        if not np.isfinite(value):
            raise DataError(
                f"the statistic must be finite on the data, but {name!r} is {value}",
                "look for a constant column or a denominator of zero",
            )


@dataclass(eq=False)
class Layout:
    """Builds the ``parts``. Rows that are ``in_order`` are a series, never sorted into classes."""

    statistic: Statistic
    rebind: Rebind
    in_order: bool
    parts: list[Part] = field(default_factory=list)
    components: list[Component] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    _left_out: dict[str, DataError] = field(default_factory=dict)

    def add(self, samples: Sequence[Sample], each: bool) -> None:
        if len(samples) > 1 and takes_one_sample(self.statistic, each):
            for sample, name in zip(samples, sample_names(samples), strict=True):
                self.parts.append(self._cell([sample], name, None, f" in {name}"))
        elif samples[0].by is None and samples[0].within is None:
            self.parts.append(self._cell(samples, None, None, ""))
        else:
            self._split(samples[0])
        if self._left_out and not self.parts:
            raise next(iter(self._left_out.values()))
        if self._left_out:
            first = next(iter(self._left_out.values())).problem
            names = listed([repr(name) for name in self._left_out])
            self.notes.append(f"Left out for too few data: {names}. For the first, {first}.")

    def _cell(
        self, samples: Sequence[Sample], group: Any, segment: Any, where: str, alone: bool = True
    ) -> Part:
        """The statistic of one group in one segment, on units of its own."""
        first = samples[0]
        apart = classes(self.statistic, first) if alone and not self.in_order else None
        units = [sample.units(apart, where) for sample in samples]
        if apart is not None and units[0].n_strata > getattr(first.strata, "count", 1):
            self.notes.append("The two classes are resampled separately, keeping their sizes.")
        if apart is not None and getattr(self.statistic, "labels", None) is None:
            top = np.asarray(first.columns[0][1])[apart.argmax()]
            self.notes += [f"The positive class is {str(top)!r}, the later label in order."] * bool(
                top != 1
            )
        estimator = self.rebind(samples, Units.joined(units))
        components = described(estimator, group, segment, sum(s.count for s in samples))
        check_finite(estimator)
        self.components += components
        return Part(estimator, samples, self.rebind)

    def _split(self, sample: Sample) -> None:
        """A part for each cell; or, as far as clusters span them, for each group or for all."""
        by, within, cluster = sample.by, sample.within, sample.cluster
        group = np.zeros(len(sample.rows), np.int64) if by is None else by.codes
        cell = group if within is None else group * within.count + within.codes
        spanning = of_units(cell, cluster) is None
        by_group = spanning and of_units(group, cluster) is not None
        if spanning:
            self.notes.append(
                f"Clusters that span {'segments' if by_group else 'groups'} are resampled whole."
            )
        held = [rows for rows in rows_by_code(cell) if len(rows)]
        for _, together in groupby(held, lambda rows: group[rows[0]] * by_group):
            cells = [(rows, self._of_rows(sample, rows, spanning)) for rows in together]
            kept = [(rows, part) for rows, part in cells if part is not None]
            if not spanning:
                self.parts += [part for _, part in kept]
            elif kept:
                self.parts.append(self._joined(sample, kept))

    def _of_rows(self, sample: Sample, rows: Ints, spanning: bool) -> Part | None:
        """A cell's statistic. One segment that has too few data does not cost all the others."""
        own = sample.take(rows)
        group, segment = (None if g is None else g.levels[0] for g in (own.by, own.within))
        name = ", ".join(str(level) for level in (group, segment) if level is not None)
        try:
            if spanning and segment is not None and own.cluster and sample.cluster:
                held, total = own.cluster.count, sample.cluster.count
                if (1 - held / total) ** total > _OFTEN_EMPTY:
                    raise DataError(f"resamples would often miss the {held} clusters of {name!r}")
            return self._cell([own], group, segment, f" in group {name!r}", not spanning)
        except DataError as error:
            if segment is None or error.row is not None:
                raise
            self._left_out[name] = error
            return None

    def _joined(self, sample: Sample, cells: Sequence[tuple[Ints, Part]]) -> Part:
        """Cells that have clusters in common, under one set of weights."""
        used = np.sort(np.concatenate([rows for rows, _ in cells]))
        whole = sample if len(used) == len(sample.rows) else sample.take(used)
        units, members = whole.units(), []
        for rows, cell in cells:
            own = rows if whole is sample else used.searchsorted(rows)
            places = places_of(cell.samples[0].units(), units, own)
            members.append(OnSomeUnits.of(cell.estimator, units, places))
        return Part(SideBySide(members, units), [whole], self.rebind)


def takes_one_sample(statistic: Statistic, each: bool) -> bool:
    """Whether it is applied to each of several independent samples, and not to all at once."""
    return all(isinstance(s, Builtin) or (each and arity(s) == 1) for s in each_of(statistic))


def sample_names(samples: Sequence[Sample]) -> list[str]:
    names = [containers.columns(s.arrays[0], s.stems[0])[0][0] for s in samples]
    return names if len(set(names)) == len(names) else [s.stems[0] for s in samples]
