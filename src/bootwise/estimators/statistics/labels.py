"""Columns of labels as the numbers that a statistic of groups or classes works on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bootwise.arrays import Floats
from bootwise.checks import suggestion
from bootwise.data.frames import as_series
from bootwise.data.groups import Groups, baseline
from bootwise.display import listed
from bootwise.errors import DataError, OptionError

Coding = Mapping[Any, float]


@dataclass(frozen=True)
class Labels:
    """The first ``count`` columns hold labels, or all do. They may be ``shared`` by the columns.

    Of ``two`` labels, the ``positive`` one is 1: by default the later in order, and never one
    called control. ``codings`` are learnt once from all the rows, so that every group has the same.
    None stands for numbers that serve as they are.
    """

    count: int | None = None
    shared: bool = False
    two: bool = True
    positive: Any = None
    codings: tuple[Coding | None, ...] = ()
    notes: tuple[str, ...] = ()

    def learnt(self, columns: Sequence[tuple[str, Any]]) -> "Labels":
        """From each column's name and values."""
        found = [(name, self._levels(values, name)) for name, values in columns[: self.count]]
        sets = [found] if self.shared else [[column] for column in found]
        codings, notes = [], []
        for own in sets:
            codings += [coding := self._coding(own)] * len(own)
            if coding is not None and self.two:
                one = str(max(coding, key=coding.__getitem__))
                notes += [f"In {name!r}, {one!r} counts as 1." for name, _ in own]
        return replace(self, codings=tuple(codings), notes=tuple(notes))

    def encoded(self, j: int, values: Any) -> Floats | None:
        """Column ``j``, with NaN where it is missing; None if it needs no coding."""
        if j >= len(self.codings) or (coding := self.codings[j]) is None:
            return None
        groups = Groups.of(as_series(values, "labels"))
        numbers = [coding.get(level, np.nan) for level in groups.levels.tolist()]
        return np.array([*numbers, np.nan])[groups.codes]

    @staticmethod
    def _levels(values: Any, name: str) -> list[Any]:
        if isinstance(values.dtype, np.dtype) and values.dtype.kind in "biuf":
            return np.unique((x := np.asarray(values))[np.isfinite(x)]).tolist()
        return Groups.of(as_series(values, name)).levels.tolist()

    def _coding(self, columns: Sequence[tuple[str, list[Any]]]) -> Coding | None:
        name, first = columns[0]
        levels = list(dict.fromkeys(level for _, own in columns for level in own))
        numbers = all(isinstance(level, int | float) for level in levels)
        if not self.two:
            for other, own in () if numbers else columns[1:]:
                if set(own).isdisjoint(first):
                    rule = f"{name!r} and {other!r} have no label in common"
                    raise DataError(rule, "write the classes alike in both", column=other)
            return None if numbers else {level: float(at) for at, level in enumerate(levels)}
        shown = [str(level) for level in levels]
        if self.positive is not None:
            if self.positive not in levels:
                raise OptionError(
                    f"the positive class must be one of {listed(shown)}, got {self.positive!r}",
                    suggestion(self.positive, shown),
                    option="statistic",
                )
            return {level: float(level == self.positive) for level in levels}
        if set(levels) <= {0, 1}:
            return None
        if len(levels) != 2:
            names = " and ".join(repr(name) for name, _ in columns)
            remedy = "turn scores into classes, or name the positive one, as in recall('yes')"
            raise DataError(
                f"{names} must hold two labels, got {len(levels)}: {listed(shown)}",
                remedy if self.shared else "keep two, or merge some",
                column=name,
            )
        levels = sorted(levels) if numbers else levels
        zero = baseline(levels)
        return {levels[zero]: 0.0, levels[1 - zero]: 1.0}


def check_binary(*columns: Floats) -> None:
    """For partitioned data, whose labels are never all at hand to be coded."""
    for x in columns:
        if (other := (x != 0) & (x != 1)).any():
            raise DataError(
                f"on partitioned data, groups and classes must be 0 or 1, got {x[other][0]:g}",
                "recode them, or load the columns into memory",
            )
