"""Columns of pandas, polars and Arrow data as NumPy arrays."""

import math
import sys
from typing import TYPE_CHECKING, Any

import numpy as np

from bootwise.arrays import Bools, Floats
from bootwise.checks import check_size, suggestion
from bootwise.errors import DataError, InputTypeError, OptionError

if TYPE_CHECKING:
    import pandas as pd


def is_frame(data: object) -> bool:
    """Whether ``data`` is a data frame of any library."""
    if not hasattr(type(data), "columns"):
        return False
    if "pandas" in sys.modules and isinstance(data, sys.modules["pandas"].DataFrame):
        return True
    import narwhals as nw

    return isinstance(nw.from_native(data, pass_through=True), nw.DataFrame)


def to_pandas(frame: Any) -> "pd.DataFrame":
    """Any frame, or a dict of columns, as a pandas frame. It may share memory with the input."""
    import narwhals as nw
    import pandas as pd

    if isinstance(frame, dict):
        frame = pd.DataFrame(frame)
    if isinstance(frame, pd.DataFrame):
        if not frame.columns.is_unique:
            repeated = frame.columns[frame.columns.duplicated()][0]
            raise DataError(
                f"column names must be unique, but {repeated!r} repeats",
                "rename one",
                column=repeated,
            )
        return frame
    if not is_frame(frame):
        raise InputTypeError(
            f"data must be a pandas, polars or Arrow frame, got {type(frame).__name__}",
            "collect a lazy frame first",
        )
    return nw.from_native(frame, eager_only=True).to_pandas()


def column(frame: "pd.DataFrame | None", name: str, role: str) -> "pd.Series":
    """The column ``name``, which the argument ``role`` asked for."""
    if frame is None:
        raise OptionError(
            f"{role}={name!r} names a column, but there is no frame", "pass an array", option=role
        )
    if name not in frame.columns:
        known = [str(label) for label in frame.columns]
        raise OptionError(
            f"{role}: no column {name!r} in the data",
            suggestion(name, known),
            column=name,
            option=role,
        )
    return frame[name]


def as_floats(values: Any, what: str) -> Floats:
    """``values`` as doubles with NaN for missing. It may share memory with the input."""
    check_size(what, math.prod(getattr(values, "shape", ())), "use a part of it")
    if is_frame(values):
        frame = to_pandas(values)
        if all(isinstance(kind, np.dtype) and kind.kind in "biuf" for kind in frame.dtypes):
            return frame.to_numpy(dtype=float)
        return np.column_stack([as_floats(frame[c], f"column {c!r} of {what}") for c in frame])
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
                f"{what} must hold numbers, but row {where[0]} holds {str(value)!r}"
            ) from None
    return out


def is_missing(values: np.ndarray) -> Bools:
    """Where an array of any type holds None, NaN, NaT or pandas' NA."""
    if values.dtype.kind in "biuUS":
        return np.zeros(values.shape, dtype=bool)
    if values.dtype.kind == "f":
        return np.isnan(values)
    import pandas as pd

    return np.asarray(pd.isna(values))
