"""Labels as codes."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from bootwise.arrays import Bools, Ints
from bootwise.errors import DataError

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Groups:
    """A label per row, as ``codes`` that index ``levels``. Every level occurs."""

    codes: Ints
    levels: np.ndarray

    @classmethod
    def of(cls, labels: Any, as_declared: bool = True) -> "Groups":
        """From labels of any type. The levels are sorted, but categories stay ``as_declared``."""
        import pandas as pd

        if (found := cls._of_small_integers(labels)) is not None:
            return found
        codes, distinct = pd.factorize(labels)
        if isinstance(distinct.dtype, pd.CategoricalDtype):
            distinct = pd.Categorical(distinct)
            ranks = distinct.codes.argsort()  # in this order the levels are most often sorted
            places, levels = np.empty_like(ranks), distinct.categories[distinct.codes[ranks]]
            places[ranks], levels = (
                (np.arange(len(ranks)), levels) if as_declared else _sorted(levels)
            )
        else:
            places, levels = _sorted(distinct)
        return cls(np.append(places, -1)[codes], np.asarray(levels))

    @classmethod
    def as_met(cls, labels: "pd.Series") -> "Groups":
        """With the levels in any order, which spares sorting them."""
        if (found := cls._of_small_integers(labels)) is not None:
            return found
        codes, levels = labels.factorize()
        return cls(codes.astype(np.int64, copy=False), np.asarray(levels))

    @classmethod
    def _of_small_integers(cls, labels: Any) -> "Groups | None":
        """Whole numbers in a range no wider than their count need no hashing."""
        kind = getattr(labels, "dtype", None)
        if not (isinstance(kind, np.dtype) and kind.kind == "i" and len(labels)):
            return None
        values = np.asarray(labels)
        if (span := int(values.max()) - (least := int(values.min()))) > 4 * len(values):
            return None
        codes = np.subtract(values, least, dtype=np.int64)
        found = cls(codes, (np.arange(span + 1) + least).astype(kind))
        return found if found.sizes.all() else found.take(slice(None))

    @property
    def labels(self) -> "pd.Categorical":
        import pandas as pd

        return pd.Categorical.from_codes(self.codes, pd.Index(self.levels, tupleize_cols=False))

    @property
    def count(self) -> int:
        return len(self.levels)

    @cached_property
    def sizes(self) -> Ints:
        return np.bincount(self.codes, minlength=self.count)

    def take(self, rows: Ints | slice) -> "Groups":
        """Those rows, with the levels that they do not hold left out."""
        codes, used = compact(self.codes[rows], self.count)
        return Groups(codes, self.levels[used])


def _sorted(distinct: Any) -> tuple[Ints, Any]:
    """The place of each value in the sorted order, and the values in that order."""
    import pandas as pd

    if distinct.dtype == object and pd.api.types.infer_dtype(distinct) == "string":
        with suppress(UnicodeEncodeError):  # Arrow sorts text sooner, if it is valid
            distinct = pd.Index(distinct, dtype="string[pyarrow]")
    places, levels = pd.factorize(distinct, sort=True)
    return places, levels


def crossed(factors: Sequence[Groups], labelled: bool = True) -> Groups:
    """The combinations of levels that occur: ``labelled`` by tuples, or else by numbers."""
    cells = factors[0]
    for factor in factors[1:]:
        cells = Groups.of(cells.codes * factor.count + factor.codes)
    if len(factors) == 1 or not labelled:
        return cells
    rows = np.empty(cells.count, dtype=np.int64)
    rows[cells.codes] = np.arange(len(cells.codes))
    labels = zip(*(own.levels[own.codes[rows]].tolist() for own in factors), strict=True)
    return Groups(cells.codes, np.fromiter(labels, dtype=object, count=cells.count))


def baseline(levels: Sequence[Any]) -> int:
    """The place of the level that others are set against: one called control, or the first."""
    named = (at for at, level in enumerate(levels) if str(level).strip().casefold() == "control")
    return next(named, 0)


def members(codes: Ints, count: int = 0) -> tuple[Ints, Ints, Ints]:
    """The rows in the order of their codes; where each code's start; how many it has."""
    sizes = np.bincount(codes, minlength=count)
    short = codes.astype(np.uint16) if len(sizes) <= 2**16 else codes  # which sort by radix
    return np.argsort(short, kind="stable"), sizes.cumsum() - sizes, sizes


def rows_by_code(codes: Ints) -> list[Ints]:
    order, starts, _ = members(codes)
    return np.split(order, starts[1:])


def compact(codes: Ints, count: int) -> tuple[Ints, Bools]:
    """Codes without gaps, and which of the ``count`` old ones occur."""
    used = np.zeros(count, dtype=bool)
    used[codes] = True
    return codes if used.all() else (np.cumsum(used) - 1)[codes], used


def check_exact(levels: np.ndarray, role: str) -> None:
    """Refuse labels in floating point that are too long for it."""
    if levels.dtype.kind == "f" and (np.spacing(np.abs(levels)) > 1).any():
        raise DataError(
            f"{role} holds labels such as {np.abs(levels).max():.0f} as floating-point numbers, "
            "which may have run different ones together",
            "read them as integers or text",
            option=role,
        )
