"""Parquet files as partitions."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial, reduce
from pathlib import Path
from typing import Any, NamedTuple, TypeVar
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from bootwise.data.frames import as_series, check_column
from bootwise.data.partitions.source import PIECE_ROWS, Partitions, Task, fold_pieces
from bootwise.engine.blocks import Block
from bootwise.engine.run import Run
from bootwise.errors import DataError, InputTypeError, OptionError

T = TypeVar("T")

# These formats keep the files of deleted and rewritten rows, and a log of which ones count.
_TABLE_LOGS = {
    "_delta_log": "Delta Lake",
    "metadata/*.metadata.json": "Iceberg",
    ".hoodie": "Hudi",
    "_spark_metadata": "Spark streaming",
}


class Stretch(NamedTuple):
    """Neighbouring row groups of one file. ``keys`` are the columns that its path gives."""

    path: str
    row_groups: list[int]
    keys: Mapping[str, pa.Scalar]
    name: str


@dataclass(frozen=True, kw_only=True, eq=False)
class ParquetFiles(Partitions):
    """``schemas`` holds each distinct schema, under the name of a file that has it."""

    stretches: Sequence[Stretch]
    schemas: Mapping[str, pa.Schema]

    def __repr__(self) -> str:
        return f"<Parquet data in {len(self.stretches)} partitions, with columns {self.columns}>"

    def fold(self, task: Task[T], merge: Callable[[T, T], T], run: Run, label: str) -> T:
        for name in self.stored.values():
            if pa.types.is_nested(kind := self.kind(name)):
                raise InputTypeError(f"column {name!r} holds {kind}", "leave it out", column=name)
        each = partial(
            _fold_stretch, task, merge, self.stretches, dict(self.stored), self.piece_rows
        )
        return reduce(merge, run.map(each, len(self.stretches), 1, stream=label))

    def kind(self, name: str) -> pa.DataType:
        """A stored column's type, with doubles for all numbers. The files must agree on it.

        A label that is 7 in one file and "7" in another would silently count as two.
        """
        kinds = []
        for file, schema in self.schemas.items():
            if (count := schema.names.count(name)) != 1:
                raise DataError(
                    f"{file} has {count} columns {name!r}", "every file must have one", column=name
                )
            kind = schema.field(name).type
            kind = kind.value_type if pa.types.is_dictionary(kind) else kind
            kinds.append(pa.schema([(name, pa.float64() if _is_number(kind) else kind)]))
        try:
            return pa.unify_schemas(kinds, promote_options="permissive").field(name).type
        except pa.ArrowException as error:
            raise DataError(
                f"the files disagree on the type of {name!r}: {error}", column=name
            ) from None


def parquet(path: str | os.PathLike[str], columns: str | Sequence[str] | None = None) -> Partitions:
    """A folder of Parquet files, or one file, to be read a partition at a time.

    Pass it as the data of `bootstrap`, `compare` or `regress`. Folders named like ``arm=a`` give
    columns, and files whose names start with ``.`` or ``_`` are passed over. Such a column
    holds integers if every name is one, without leading zeros, and otherwise labels. A Delta Lake,
    Iceberg or Hudi table is refused.

    Parameters
    ----------
    columns : those that a statistic is of, in its order. By default they are all that ``by``,
        ``cluster`` and the weights do not name.

    Examples
    --------
    >>> import bootwise as bw
    >>> pd.DataFrame({"x": [1.0, 2, 6], "note": list("abc")}).to_parquet("rows.parquet")
    >>> bw.bootstrap(bw.parquet("rows.parquet", "x"), "mean", rng=0).estimate
    3.0
    """
    files = open_files(path)
    if columns is None:
        return files
    names = [columns] if isinstance(columns, str) else columns
    return replace(
        files, chosen=tuple(check_column(name, files.columns, "columns") for name in names)
    )


def open_files(path: str | os.PathLike[str]) -> ParquetFiles:
    """Lay out the partitions, from the files' footers alone."""
    root = Path(path).expanduser().absolute()
    if not root.exists():
        raise OptionError(f"there is no folder or Parquet file {os.fspath(path)!r}", option="path")
    stretches: list[Stretch] = []
    schemas: dict[str, pa.Schema] = {}
    with _readable(root.name):
        files = sorted(ds.dataset(root, pa.schema([]), format="parquet").files)
    if root.is_dir():
        _check_rows_count_once([Path(file) for file in files])
    relative = [os.path.relpath(file, root if root.is_dir() else root.parent) for file in files]
    for file, name, named in zip(files, relative, _partition_keys(relative), strict=True):
        with _readable(name), pq.ParquetFile(file) as opened:
            schema, footer = opened.schema_arrow.remove_metadata(), opened.metadata
        keys = {key: value for key, value in named.items() if key not in schema.names}
        schema = pa.schema([*schema, *((key, value.type) for key, value in keys.items())])
        if footer.num_rows and schema not in schemas.values():
            schemas[name] = schema
        for groups in _neighbours(footer):
            where = f"{name}, row groups from {groups[0]}" if groups[0] else name
            stretches.append(Stretch(file, groups, keys, where))
    if not stretches:
        raise DataError(f"there are no rows of Parquet in {os.fspath(path)!r}")
    names = (name for schema in schemas.values() for name in schema.names)
    stored = {name: name for name in names if not name.startswith(("__index_", "__null_dask_"))}
    return ParquetFiles(stored=stored, stretches=stretches, schemas=schemas)


def _check_rows_count_once(files: list[Path]) -> None:
    for folder in {folder for file in files for folder in file.parents}:
        for log, kind in _TABLE_LOGS.items():
            if any(folder.glob(log)):
                raise DataError(
                    f"{folder} is a table of {kind}, whose files may hold rows that were removed",
                    "export its current rows to plain Parquet",
                )
    seen: dict[Path, Path] = {}
    for file in files:
        if (twin := seen.setdefault(file.resolve(), file)) != file:
            raise DataError(f"{twin} and {file} are the same file", "remove the link")


def _partition_keys(names: list[str]) -> list[dict[str, pa.Scalar]]:
    """Each file's values from folders named ``key=value``. Arrow would read 007 and 7 as one."""
    pairs = [
        [part.split("=", 1) for part in Path(name).parts[:-1] if "=" in part] for name in names
    ]
    texts = [{unquote(key): unquote(value) for key, value in own} for own in pairs]
    null, whole = "__HIVE_DEFAULT_PARTITION__", re.compile("0|-?[1-9][0-9]{0,17}")
    labels = {k for own in texts for k, v in own.items() if v != null and not whole.fullmatch(v)}

    def scalar(key: str, text: str) -> pa.Scalar:
        value = pa.scalar(None if text == null else text, pa.string())
        return value if key in labels else value.cast(pa.int64())

    return [{key: scalar(key, text) for key, text in own.items()} for own in texts]


def _neighbours(footer: Any) -> list[list[int]]:
    """The row groups that have rows, in runs of at most a piece where they allow it."""
    runs: list[list[int]] = []
    room = 0
    for group in range(footer.num_row_groups):
        if rows := footer.row_group(group).num_rows:
            if rows > room:
                runs.append([])
                room = PIECE_ROWS
            runs[-1].append(group)
            room -= rows
    return runs


def _is_number(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)


@contextmanager
def _readable(name: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise DataError(
            f"cannot read {name} as Parquet: {error}",
            "the folder must hold only whole Parquet files, at the same path for every worker",
        ) from None


def _batches(stretch: Stretch, names: list[str], size: int) -> Iterator[pa.RecordBatch]:
    inside = [name for name in names if name not in stretch.keys]
    with (
        _readable(stretch.name),
        pq.ParquetFile(stretch.path, buffer_size=2**20, pre_buffer=False) as file,
    ):
        for batch in file.iter_batches(size, stretch.row_groups, inside, use_threads=False):
            for name in stretch.keys.keys() & names:
                batch = batch.append_column(name, pa.repeat(stretch.keys[name], len(batch)))
            yield batch


def _series(values: pa.Array) -> pd.Series:
    if pa.types.is_decimal(values.type):
        whole = values.type.scale == 0 and values.type.precision <= 18
        values = values.cast(pa.int64()) if whole else values
    # A dictionary keeps the order of the categories that were written.
    return values.to_pandas() if pa.types.is_dictionary(values.type) else as_series(values, "data")


def _fold_stretch(
    task: Task[T],
    merge: Callable[[T, T], T],
    stretches: Sequence[Stretch],
    stored: dict[str, str],
    size: int,
    block: Block,
) -> T:
    stretch = stretches[block.start]
    pieces = (
        pd.DataFrame({new: _series(batch.column(old)) for new, old in stored.items()}, copy=False)
        for batch in _batches(stretch, list(dict.fromkeys(stored.values())), size)
    )
    return fold_pieces(task, merge, block.start, stretch.name, pieces)
