"""The files of statistics packages, which ReadStat reads: Stata, SPSS and SAS."""

import io
import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from bootwise.data.files.column import TextColumn
from bootwise.data.files.labelled import LabelledColumn
from bootwise.data.files.options import ReadOptions
from bootwise.data.files.table import Column, Table
from bootwise.errors import DataError, OptionError

# How each kind of file starts, by the name of its reader.
_STARTS = {
    "dta": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01\x00",
    "sav": rb"\$FL[23]@",
    "por": rb"(?s).{40,46}SPSS PORT FILE",
    "sas7bdat": rb"\x00{12}\xc2\xea\x81\x60",
    "xport": rb"HEADER RECORD\*{7}LIB",
}
_MAKERS = {"dta": "Stata", "sav": "SPSS", "por": "SPSS", "sas7bdat": "SAS", "xport": "SAS"}


def package_format(content: bytes) -> str | None:
    """The format that the first bytes tell, if it is a statistics package's."""
    return next((kind for kind, start in _STARTS.items() if re.match(start, content)), None)


def from_package(content: bytes, kind: str, path: Path, options: ReadOptions) -> Table:
    """Values that the file declares missing, such as Stata's ``.a``, are missing."""
    import pyreadstat

    if options.encoding and kind == "por":
        raise OptionError("--encoding does not apply to SPSS portable files", option="encoding")
    settings: Any = {"encoding": options.encoding} if options.encoding else {}
    notes: list[str] = []
    try:
        stored, about = getattr(pyreadstat, f"read_{kind}")(io.BytesIO(content), **settings)
        value_labels = about.variable_value_labels
        if _MAKERS[kind] == "SAS" and (catalog := _catalog(path)):
            found = pyreadstat.read_sas7bcat(catalog, **settings)[1].value_labels
            formats = {_bare(name): labels for name, labels in found.items()}
            value_labels = {n: formats.get(_bare(f)) for n, f in about.variable_to_label.items()}
            notes += [f"Took value labels from {catalog.name}."] * any(value_labels.values())
    except (
        pyreadstat.ReadstatError,
        pyreadstat.PyreadstatError,
        UnicodeDecodeError,
        OverflowError,  # a date past the year 9999
    ) as error:
        remedy = "it may be damaged, or need its --encoding named"
        raise DataError(f"cannot read the {_MAKERS[kind]} file ({error})", remedy) from None
    names, rows = list(stored.columns), range(1, len(stored) + 1)

    def column(at: int) -> Column:
        name, values = names[at], stored.iloc[:, at]
        values = _typed(values, about.readstat_variable_types[name])
        labels = {code: text.strip() for code, text in (value_labels.get(name) or {}).items()}
        labels = {code: text for code, text in labels.items() if text}
        if values.isin(list(labels)).any():
            return LabelledColumn(name, values, labels, options.missing, notes)
        if values.dtype.kind != "f" or ((values % 1 > 0) | (values.abs() > 2**53)).any():
            return values
        # SPSS and SAS keep every number as a double, but the year 2001 is no level "2001.0".
        text = pa.array(values).cast(pa.int64()).cast(pa.large_string()).fill_null("")
        return TextColumn(name, text, rows, options, lambda _: ".", [])

    return Table(names, column, rows, options, notes)


def _typed(values: pd.Series, stored_type: Any) -> pd.Series:
    """Numbers in their own precision; text and dates as text, of which an empty one is missing."""
    if pd.api.types.infer_dtype(values) in ("integer", "floating", "mixed-integer-float"):
        return values.astype(np.float32 if stored_type == "float" else float)
    text = values.map(str, na_action="ignore").astype(object)
    return text.mask(text == "")


def _bare(sas_format: str) -> str:
    """A format's name without its width, as in ``ARM8.``."""
    return sas_format.upper().rstrip("0123456789.")


def _catalog(path: Path) -> Path | None:
    """SAS keeps value labels in a file of their own, beside the data."""
    beside = (path.parent / f"{stem}.sas7bcat" for stem in (path.stem, "formats"))
    return next(filter(Path.is_file, beside), None) if path.is_file() else None
