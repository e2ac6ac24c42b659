"""The first pass for a statistic: its groups, their sizes and ranges, and the clusters."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bootwise.arrays import Floats
from bootwise.data.frames import as_floats
from bootwise.data.groups import rows_by_code
from bootwise.data.partitions.rows import Piece, Roles
from bootwise.data.partitions.slots import Slots
from bootwise.data.partitions.source import Place
from bootwise.errors import MethodError, SizeError
from bootwise.estimators import counted
from bootwise.estimators.statistics.recipes import Extent, is_ordered

MAX_GROUPS = 1000


@dataclass(frozen=True, eq=False)
class Group:
    """The rows of one group in one piece. Without ``by``, the label is None."""

    label: Any
    columns: list[Floats]
    rows: Piece

    def mass(self, mean_weight: float = 1.0) -> Floats | None:
        weights, counts = self.rows.weights, self.rows.freq_weights
        return counts if weights is None else counted.times(weights / mean_weight, counts)


@dataclass(frozen=True)
class Reader:
    """Splits a piece into groups. ``members`` are the columns of each statistic.

    The columns that are analysed ``apart`` would each have their own rows, in memory.
    """

    roles: Roles
    names: Sequence[str]
    members: Sequence[Sequence[int]]
    centred: bool
    apart: Sequence[str]

    def read(self, frame: pd.DataFrame) -> tuple[Piece, Iterator[Group]]:
        columns = {name: as_floats(frame[name], f"column {name!r}") for name in self.names}
        if self.apart and self.roles.nan_policy == "omit":
            _check_gaps_agree({name: columns[name] for name in self.apart})
        piece = self.roles.piece(frame, {f"column {n!r}": x for n, x in columns.items()})
        return piece, self._groups(frame, piece, [piece.kept(columns[n]) for n in self.names])

    def _groups(self, frame: pd.DataFrame, piece: Piece, columns: list[Floats]) -> Iterator[Group]:
        if not len(piece.rows):
            return
        if self.roles.by is None:
            yield Group(None, columns, piece)
            return
        codes, labels = pd.factorize(piece.kept(frame[self.roles.by]))
        _check_groups(len(labels))
        for label, rows in zip(labels, rows_by_code(codes), strict=True):
            yield Group(label, [x[rows] for x in columns], piece.take(rows))


@dataclass(frozen=True, eq=False)
class Summary:
    """One group: ``rows`` counts repeats, and ``weight`` is the total of the rows' weights."""

    rows: int
    weight: float
    weight_range: tuple[float, float]
    means: Floats
    extents: tuple[Extent, ...]
    ordered: tuple[bool, ...]

    @classmethod
    def of(cls, group: Group, reader: Reader) -> "Summary":
        mass, columns = group.mass(), group.columns
        rows, weights = group.rows.count, group.rows.weights
        return cls(
            rows,
            rows if mass is None else float(mass.sum()),
            (1.0, 1.0) if weights is None else (weights.min(), weights.max()),
            np.array([np.average(x, weights=mass) for x in columns]),
            tuple(Extent.of(x, mass, reader.centred) for x in columns),
            tuple(is_ordered([columns[j] for j in member]) for member in reader.members),
        )

    def __or__(self, other: "Summary") -> "Summary":
        weight, ends = self.weight + other.weight, (*self.weight_range, *other.weight_range)
        means = self.means + (other.means - self.means) * (other.weight / weight)
        return Summary(
            self.rows + other.rows,
            weight,
            (min(ends), max(ends)),
            means,
            tuple(map(_spanning, self.extents, other.extents, means)),
            tuple(map(min, self.ordered, other.ordered)),
        )


def _check_gaps_agree(columns: dict[str, Floats]) -> None:
    (first, usable), *others = ((name, np.isfinite(x)) for name, x in columns.items())
    for name, own in others:
        if (differs := own != usable).any():
            raise MethodError(
                f"partitioned columns share their rows, but only one of {first!r} and {name!r} "
                "is missing",
                "take one column at a time",
                row=int(differs.argmax()),
                column=name,
            )


def _spanning(one: Extent, other: Extent, mean: float) -> Extent:
    ends = {one.low, one.high, other.low, other.high}
    centre = min(one.centre, other.centre, key=lambda value: abs(value - mean))
    two = one.two_valued and other.two_valued and len(ends) <= 2
    return Extent(min(ends), max(ends), centre, two)


@dataclass(frozen=True, eq=False)
class Survey:
    """``counts`` has each group's rows in each piece; ``order`` the categories that all share."""

    groups: dict[Any, Summary]
    counts: dict[Place, dict[Any, int]]
    clusters: Slots | None
    order: tuple[Any, ...]
    n_dropped: int

    @classmethod
    def of(cls, reader: Reader, place: Place, frame: pd.DataFrame) -> "Survey":
        piece, groups = reader.read(frame)
        summaries = {group.label: Summary.of(group, reader) for group in groups}
        by = reader.roles.by
        return cls(
            summaries,
            {place: {label: summary.rows for label, summary in summaries.items()}},
            None if piece.cluster_ids is None else Slots.of(piece.cluster_ids),
            () if by is None else tuple(getattr(frame[by].dtype, "categories", ())),
            piece.n_dropped,
        )

    def __or__(self, other: "Survey") -> "Survey":
        groups = dict(self.groups)
        for label, summary in other.groups.items():
            groups[label] = groups[label] | summary if label in groups else summary
        _check_groups(len(groups))
        orders = {own.order for own in (self, other) if own.groups}
        return Survey(
            groups,
            self.counts | other.counts,
            self.clusters and other.clusters and self.clusters | other.clusters,
            orders.pop() if len(orders) == 1 else (),
            self.n_dropped + other.n_dropped,
        )

    @property
    def labels(self) -> list[Any]:
        """The groups in the order of their categories, or else sorted."""
        if self.order:
            return [label for label in self.order if label in self.groups]
        labels = pd.Series(list(self.groups), dtype=object)
        return [None] if None in self.groups else list(pd.factorize(labels, sort=True)[1])


def _check_groups(count: int) -> None:
    if count > MAX_GROUPS:
        raise SizeError(
            f"by has over {MAX_GROUPS} levels, the limit for partitioned data",
            "merge levels, or take some at a time",
            option="by",
        )
