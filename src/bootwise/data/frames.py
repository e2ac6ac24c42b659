"""Columns of any library as pandas or NumPy, with no label merged, reordered or filled in."""

import math
import sys
from collections.abc import Collection, Mapping, Set
from typing import TYPE_CHECKING, Any

import numpy as np

from bootwise.arrays import Bools, Floats
from bootwise.checks import check_size, suggestion
from bootwise.errors import DataError, InputTypeError, OptionError

if TYPE_CHECKING:
    import pandas as pd


def is_frame(data: object) -> bool:
    """Whether ``data`` is a data frame of any library."""
    if not hasattr(type(data), "columns") or is_dask(data):
        return False
    if "pandas" in sys.modules and isinstance(data, sys.modules["pandas"].DataFrame):
        return True
    import narwhals as nw

    return isinstance(nw.from_native(data, pass_through=True), nw.DataFrame)


def is_dask(data: object) -> bool:
    frames = sys.modules.get("dask.dataframe")
    return frames is not None and isinstance(data, frames.DataFrame | frames.Series)


def check_loaded(data: object, what: str) -> None:
    """Refuse a lazy frame or series where rows in memory are needed."""
    if is_dask(data) or hasattr(type(data), "collect"):
        remedy = "compute it first" if is_dask(data) else "collect it first"
        raise InputTypeError(f"{what} is a lazy {type(data).__name__}", remedy)


def is_column(values: object) -> bool:
    """Whether ``values`` are a series or an array of pandas, polars or Arrow."""
    library = type(values).__module__.partition(".")[0]
    return (
        library in ("pandas", "polars", "pyarrow")
        and hasattr(values, "__len__")
        and not is_frame(values)
    )


def to_pandas(frame: Any) -> "pd.DataFrame":
    """Any frame, or a dict of columns, as a pandas frame. It may share memory with the input."""
    import pandas as pd

    if isinstance(frame, dict):
        check_aligned({f"column {name!r}": values for name, values in frame.items()})
        return _from_columns(frame)
    check_loaded(frame, "data")
    if not is_frame(frame):
        raise InputTypeError(
            f"data must be a pandas, polars or Arrow frame, got {type(frame).__name__}",
            "pass a frame, or a dict of columns",
        )
    if isinstance(frame, pd.DataFrame):
        _check_unique(frame.columns)
        return frame
    import narwhals as nw

    table = (frame := nw.from_native(frame, eager_only=True)).to_arrow()
    _check_unique(pd.Index(table.column_names))
    from_pandas = table.schema.pandas_metadata is not None
    columns = zip(table.column_names, table.columns, strict=True)
    stored_index = table.schema.pandas_metadata["index_columns"] if from_pandas else []
    declared = {name: from_pandas or kind == nw.Enum for name, kind in frame.schema.items()}
    return _from_columns(
        {n: _from_arrow(v, declared[n]) for n, v in columns if n not in stored_index}
    )


def with_text_names(frame: "pd.DataFrame") -> "pd.DataFrame":
    return frame if frame.columns.inferred_type == "string" else frame.rename(columns=str)


def _from_columns(columns: Mapping[Any, Any]) -> "pd.DataFrame":
    import pandas as pd

    arrays: dict[Any, Any] = {
        n: v if np.isscalar(v) else as_series(v, f"column {n!r}").array for n, v in columns.items()
    }
    if len(lengths := {len(own) for own in arrays.values() if np.ndim(own)}) > 1:
        raise DataError(f"the columns must be equally long, got lengths {sorted(lengths)}")
    return pd.DataFrame(arrays, index_of(columns) if lengths else [0] * bool(arrays), copy=False)


def _check_unique(names: "pd.Index") -> None:
    if not names.is_unique:
        repeated = names[names.duplicated()][0]
        raise DataError(
            f"column names must be unique, but {repeated!r} repeats", "rename one", column=repeated
        )


def as_series(values: Any, what: str) -> "pd.Series":
    """One column. Whole numbers stay whole beside a missing value, and categories stay in order.

    `numpy.asarray` would turn the first into doubles, which cannot tell long ids apart.
    """
    import pandas as pd

    if isinstance(values, pd.Series) and not isinstance(values.dtype, pd.ArrowDtype):
        return values
    check_loaded(values, what)
    if isinstance(values, Mapping | Set):
        raise InputTypeError(
            f"{what} must have its values in the order of the rows, got a {type(values).__name__}",
            "pass an array or a series",
        )
    library = type(values).__module__.partition(".")[0]
    if getattr(values, "ndim", 1) != 1 or is_frame(values) or not hasattr(values, "__len__"):
        raise DataError(f"{what} must have one value per row, got shape {np.shape(values)}")
    if library == "polars":
        is_enum = type(values.dtype).__name__ == "Enum"
        return _from_arrow(values.to_arrow(), is_enum).rename(values.name or None)
    if library == "pyarrow":
        return _from_arrow(values)
    if isinstance(getattr(values, "dtype", None), pd.ArrowDtype):
        import pyarrow as pa

        return _from_arrow(pa.array(values)).rename(getattr(values, "name", None))
    if isinstance(values, np.ma.MaskedArray):
        series = pd.Series(pd.array(values.data) if values.dtype.kind in "biu" else values.data)
        return series.mask(np.ma.getmaskarray(values))
    if isinstance(values, list | tuple):
        series = pd.Series(values, dtype=object)
        whole = pd.api.types.infer_dtype(series) == "integer" and series.isna().any()
        return series if whole else series.infer_objects()
    return pd.Series(
        values.to_flat_index() if isinstance(values, pd.MultiIndex) else values, copy=False
    )


def _from_arrow(values: Any, declared: bool = False) -> "pd.Series":
    """A dictionary's order is an accident, unless it is ordered or was ``declared`` elsewhere."""
    import pandas as pd
    import pyarrow as pa

    kind = values.type
    if pa.types.is_dictionary(kind):
        values = values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values
        levels, indices = _from_arrow(values.dictionary), values.indices.cast(pa.int64())
        codes, distinct = pd.factorize(levels, sort=not (kind.ordered or declared))
        codes = np.append(codes, -1)[indices.fill_null(-1).to_numpy()]
        return pd.Series(pd.Categorical.from_codes(codes, distinct, ordered=kind.ordered))
    if values.null_count and (pa.types.is_integer(kind) or pa.types.is_boolean(kind)):
        nullable = pd.array(np.empty(0, kind.to_pandas_dtype())).dtype
        return values.to_pandas(types_mapper={kind: nullable}.get).rename(None)
    return values.to_pandas().rename(None)


def index_of(values: Any) -> "pd.Index | None":
    """The index of a pandas series or frame, or of the first in a dict of columns."""
    if isinstance(values, dict):
        return next((own for own in map(index_of, values.values()) if own is not None), None)
    return values.index if hasattr(values, "iloc") and not is_dask(values) else None


def check_aligned(given: Mapping[str, Any]) -> None:
    """Refuse to pair by position values whose indexes differ."""
    indexed = [(what, own) for what, v in given.items() if (own := index_of(v)) is not None]
    for what, index in indexed[1:]:
        first, reference = indexed[0]
        if len(index) == len(reference) and not index.equals(reference):
            same = index.isin(reference).all()
            raise DataError(
                f"{first} and {what} hold "
                + ("the same index in different orders" if same else "different indexes"),
                "align them with .loc, or pass .to_numpy() to pair rows by position",
            )


def column(frame: "pd.DataFrame | None", name: str, role: str) -> "pd.Series":
    """The column ``name``, which the argument ``role`` asked for."""
    if frame is None:
        raise OptionError(
            f"{role}={name!r} names a column, but there is no frame", "pass an array", option=role
        )
    return frame[check_column(name, frame.columns, role)]


def check_column(name: str, columns: Collection[Any], role: str) -> str:
    if name not in columns:
        hint = suggestion(name, [str(label) for label in columns])
        raise OptionError(f"{role}: no column {name!r} in the data", hint, column=name, option=role)
    return name


def as_floats(values: Any, what: str) -> Floats:
    """``values`` as doubles with NaN for missing. It may share memory with the input."""
    if isinstance(kind := getattr(values, "dtype", None), np.dtype) and hasattr(values, "iloc"):
        check_loaded(values, what)
        values = values.to_numpy() if kind.kind in "biuf" else values
    if not (is_plain := type(values) is np.ndarray and values.dtype == float):
        check_loaded(values, what)
    if not (is_plain and values.flags.forc):  # a broadcast view may be far larger than memory
        check_size(what, math.prod(getattr(values, "shape", ())), "use a part of it")
    if is_plain:
        return values
    if is_frame(values):
        frame = to_pandas(values)
        if all(isinstance(kind, np.dtype) and kind.kind in "biuf" for kind in frame.dtypes):
            return frame.to_numpy(dtype=float)
        return np.column_stack([as_floats(frame[c], f"column {c!r} of {what}") for c in frame])
    if is_column(values) and not isinstance(getattr(values, "dtype", None), np.dtype):
        values = as_series(values, what)
        if values.dtype.kind in "biuf":
            return values.to_numpy(dtype=float, na_value=np.nan)
    if isinstance(values, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(values), np.nan, as_floats(values.data, what))
    if "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(values):
        values = values.toarray()
    try:
        array = np.asarray(values)
    except ValueError:
        raise DataError(f"{what} must be rectangular, but its rows differ in length") from None
    if array.dtype.kind in "biuf":
        return array.astype(float, copy=False)
    if array.dtype.kind not in "OUS":
        raise InputTypeError(
            f"{what} must hold real numbers, got {array.dtype}", "convert it first"
        )
    out = np.full(array.shape, np.nan)
    for where in zip(*np.nonzero(np.atleast_1d(~is_missing(array))), strict=True):
        value = np.atleast_1d(array)[where]
        try:
            np.atleast_1d(out)[where] = float(value)
        except (TypeError, ValueError):
            raise InputTypeError(
                f"{what} must hold numbers, but holds {str(value)!r}", row=where[0]
            ) from None
    return out


def is_missing(values: Any) -> Bools:
    """Where an array or series of any type holds None, NaN, NaT or pandas' NA."""
    if isinstance(values, np.ndarray) and values.dtype.kind in "biuUSf":
        return np.isnan(values) if values.dtype.kind == "f" else np.zeros(values.shape, dtype=bool)
    import pandas as pd

    return np.asarray(pd.isna(values.array if isinstance(values, pd.Series) else values))


def is_unusable(values: Any) -> Bools:
    """Where it is missing or infinite."""
    if values.dtype.kind != "f":
        return is_missing(values)
    return ~np.isfinite(values if isinstance(values, np.ndarray) else as_floats(values, "data"))
