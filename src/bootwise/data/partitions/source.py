"""Tables that are read piece by piece: what all have in common, and Dask frames."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeVar

from bootwise.data.frames import is_dask
from bootwise.engine.cluster import fold_graph
from bootwise.engine.interrupt import stop_if_abandoned
from bootwise.engine.run import Run
from bootwise.errors import DataError, Error, InputTypeError

if TYPE_CHECKING:
    import pandas as pd

T = TypeVar("T")

# The most rows, and cells, that a worker takes at once.
PIECE_ROWS, _PIECE_CELLS = 2**20, 2**22


class Place(NamedTuple):
    """Where a piece lies: its partition's number and name, and its first row there."""

    partition: int
    name: str
    row: int


Task = Callable[[Place, "pd.DataFrame"], T]


@dataclass(frozen=True, kw_only=True, eq=False)
class Partitions(ABC):
    """``stored`` maps the names of the columns to those in storage.

    ``chosen`` are the columns of a statistic; None stands for all that play no other role.
    ``width`` is the number of columns that a task makes of them, if that is more.
    """

    stored: Mapping[str, Any]
    chosen: tuple[str, ...] | None = None
    width: int = 1

    @property
    def piece_rows(self) -> int:
        return min(PIECE_ROWS, max(_PIECE_CELLS // max(len(self.stored), self.width), 1024))

    @property
    def columns(self) -> list[str]:
        return list(self.stored)

    def renamed(self, names: Mapping[str, str]) -> Self:
        """Only the columns that are the values of ``names``, under its keys."""
        return replace(self, stored={new: self.stored[old] for new, old in names.items()})

    def only(self, names: Iterable[str]) -> Self:
        return self.renamed({name: name for name in names})

    @abstractmethod
    def fold(self, task: Task[T], merge: Callable[[T, T], T], run: Run, label: str) -> T:
        """One pass: the results of ``task`` on the pieces, merged in an order that never varies."""


def fold_pieces(
    task: Task[T], merge: Callable[[T, T], T], at: int, name: str, pieces: Iterable["pd.DataFrame"]
) -> T:
    """The merged results of one partition, which has one piece at least."""

    def results() -> Iterator[T]:
        row = 0
        for piece in pieces:
            stop_if_abandoned()
            try:
                yield task(Place(at, name, row), piece)
            except Error as error:
                error.problem = f"in {name}: {error.problem}"
                error.row = None if error.row is None else row + error.row
                raise
            row += len(piece)

    return reduce(merge, results())


@dataclass(frozen=True, kw_only=True, eq=False)
class DaskFrame(Partitions):
    frame: Any

    @classmethod
    def of(cls, data: Any) -> "DaskFrame":
        """From a frame, a series, or a tuple of series of one frame."""
        if isinstance(data, tuple):
            if not all(is_dask(own) and own.ndim == 1 for own in data):
                raise InputTypeError(
                    "a tuple of partitioned data must hold series of one Dask frame"
                )
            names = [str(own.name) for own in data]
            if len(set(names)) < len(names):
                names = [f"data[{j}]" for j in range(len(data))]
            series = dict(zip(names, data, strict=True))
            return reduce(
                lambda table, name: table.with_column(name, series[name]),
                names[1:],
                cls.of(data[0].to_frame(names[0])),
            )
        frame = data.to_frame() if data.ndim == 1 else data
        if not frame.columns.is_unique:
            raise DataError("column names must be unique, but one repeats", "rename it")
        return cls(stored={str(name): name for name in frame.columns}, frame=frame)

    def with_column(self, name: str, series: Any) -> "DaskFrame":
        from dask.dataframe.dask_expr._expr import are_co_aligned

        if not are_co_aligned(self.frame.expr, series.expr):
            raise DataError(
                f"the series {series.name!r} does not share the partitions of the data",
                "make it a column of the same Dask frame",
            )
        frame = self.frame.assign(**{name: series})
        return replace(self, stored={**self.stored, name: name}, frame=frame)

    def fold(self, task: Task[T], merge: Callable[[T, T], T], run: Run, label: str) -> T:
        partitions = self.frame[list(dict.fromkeys(self.stored.values()))].to_delayed()
        each = partial(_fold_partition, task, merge, dict(self.stored), self.piece_rows)
        return fold_graph(each, merge, partitions, run.workers, label, run.progress)


def _fold_partition(
    task: Task[T],
    merge: Callable[[T, T], T],
    stored: dict[str, Any],
    step: int,
    at: int,
    frame: Any,
) -> T:
    frame = frame[list(stored.values())].set_axis(list(stored), axis=1)
    pieces = (frame.iloc[row : row + step] for row in range(0, max(len(frame), 1), step))
    return fold_pieces(task, merge, at, f"partition {at}", pieces)


def is_partitioned(data: Any) -> bool:
    """Whether ``data`` are a Dask frame or series, or Parquet files or their path."""
    parts: Sequence[Any] = data[:1] if isinstance(data, tuple) else [data]
    if isinstance(data, str | os.PathLike):
        return not isinstance(data, str) or os.path.exists(data) or "/" in data
    return any(isinstance(part, Partitions) or is_dask(part) for part in parts)


def check_in_memory(data: Any, what: str) -> None:
    if is_partitioned(data):
        raise InputTypeError(
            f"{what} cannot take partitioned data",
            "load them into memory, or use bootstrap, compare or regress",
        )
