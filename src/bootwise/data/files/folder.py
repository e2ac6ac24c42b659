"""Parquet files that are too large to load, as a `Table` whose data stay on disk."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NoReturn

import pyarrow as pa

from bootwise.data.files.options import ReadOptions
from bootwise.data.files.table import Role, Table
from bootwise.data.partitions.parquet import ParquetFiles, open_files
from bootwise.errors import OptionError


@dataclass
class Folder(Table):
    """Columns are taken as the types that they are stored in."""

    files: ParquetFiles = field(kw_only=True)
    partitioned = True

    @classmethod
    def of(cls, path: str | Path, options: ReadOptions) -> "Folder":
        plain = vars(ReadOptions(nan_policy=options.nan_policy))
        for name, value in vars(options).items():
            if value != plain[name]:
                raise OptionError(
                    f"--{name.replace('_', '-')} does not apply to partitioned data", option=name
                )
        files = open_files(path)
        return cls(files.columns, _not_loaded, None, options, files=files)

    def is_numeric(self, name: str) -> bool:
        kind = self.files.kind(self.files.columns[self.index(name)])
        return pa.types.is_floating(kind) or pa.types.is_boolean(kind)

    def data(self, roles: Mapping[str, Role], unread: Iterable[str] = ()) -> ParquetFiles:
        stored = self.files.columns
        return self.files.renamed({name: stored[self.index(name)] for name in (*roles, *unread)})

    def frame(self, roles: Mapping[str, Role]) -> NoReturn:
        _not_loaded()


def _not_loaded(*_: int) -> NoReturn:
    raise OptionError(
        "this command needs its data in memory",
        "only estimate, compare and regress read Parquet partition by partition",
    )
