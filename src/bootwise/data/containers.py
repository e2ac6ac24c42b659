"""Rows of the containers that users pass. A statistic gets back the kind that it was given."""

from collections.abc import Collection, Iterable
from numbers import Real
from typing import Any

import numpy as np

from bootwise.arrays import Ints
from bootwise.data.frames import (
    as_floats,
    as_series,
    check_loaded,
    is_column,
    is_frame,
    is_missing,
    to_pandas,
)
from bootwise.errors import DataError, InputTypeError


def as_container(data: Any, what: str) -> Any:
    """A frame, series or sparse matrix as it is, and anything else as an array."""
    check_loaded(data, what)
    if isinstance(data, dict):
        return to_pandas(data)
    if is_frame(data) or hasattr(data, "iloc"):
        return data
    if hasattr(data, "tocsr"):
        return data.tocsr()
    if hasattr(data, "gather"):  # a polars series
        return data
    if isinstance(data, np.ma.MaskedArray) and data.ndim != 1:
        return as_floats(data, what)
    if is_column(data) or isinstance(data, np.ma.MaskedArray):
        return _plainest(as_series(data, what))
    if isinstance(data, str) or not (isinstance(data, Iterable) or hasattr(data, "__array__")):
        raise InputTypeError(f"{what} must be an array, a frame or a tuple of arrays, got {data!r}")
    try:
        array = np.asarray(data if hasattr(data, "__array__") else list(data))
    except ValueError:
        raise DataError(
            f"{what} must be rectangular, but its rows differ in length",
            "pass several samples as a tuple",
        ) from None
    if array.dtype.kind in "US" and not isinstance(data, np.ndarray):
        mixed = np.array(list(data), dtype=object)  # or a NaN among strings would become "nan"
        array = mixed if is_missing(mixed).any() else array
    if array.ndim == 0:
        raise InputTypeError(f"{what} must have rows, got the single value {data!r}")
    if array.dtype == object and all(x is None or isinstance(x, Real) for x in array.flat):
        return as_floats(array, what)
    return array


def _plainest(series: Any) -> Any:
    """An array, unless that would lose the order of categories or the digits of long integers."""
    kind = series.dtype.kind
    if hasattr(series, "cat") or (series.hasnans and kind in "iu" and series.abs().max() > 2**53):
        return series
    return as_floats(series, "data") if series.hasnans and kind in "biuf" else np.asarray(series)


def take(container: Any, rows: Ints) -> Any:
    """A new container of those rows."""
    if isinstance(container, np.ndarray):
        return container.take(rows, axis=0)
    if not hasattr(container, "take"):
        return container[rows]
    taken = container.take(rows)
    if hasattr(taken, "iloc") and taken.index.name is None and taken.index.dtype.kind == "i":
        taken.index = range(len(rows))  # repeated row numbers would only break alignment
    return taken


def fields(container: Any, what: str, passed_over: Collection[str] = ()) -> dict[str, Any]:
    """The container as arrays or series, keyed by what an error should call them."""
    if hasattr(container, "tocsr"):
        return {what: np.asarray(container.sum(axis=1)).ravel()}
    if not is_frame(container):
        return {what: as_series(container, what) if is_column(container) else container}
    columns = to_pandas(container).items()
    return {f"column {name!r} of {what}": own for name, own in columns if name not in passed_over}


def without(container: Any, names: Collection[str]) -> Any:
    """A frame without those of the columns that it has; anything else as it is."""
    if not (names and is_frame(container)):
        return container
    import narwhals as nw

    return nw.from_native(container, eager_only=True).drop(list(names), strict=False).to_native()


def columns(container: Any, stem: str) -> list[tuple[str, Any]]:
    """The name and values of each column; ``stem`` names those that have none."""
    if is_frame(container):
        frame = to_pandas(container)
        return [(str(name), frame[name]) for name in frame.columns]
    if hasattr(container, "tocsr"):
        container = container.toarray()
    if len(container.shape) == 1:
        container = as_series(container, stem) if is_column(container) else container
        name = getattr(container, "name", None)
        return [(stem if name in (None, "") else str(name), container)]
    flat = container.reshape(len(container), -1)
    return [(f"{stem}[{j}]", flat[:, j]) for j in range(flat.shape[1])]


def with_column(container: Any, name: Any, values: np.ndarray) -> Any:
    """``container``, which is ours to change, with one column replaced; all of it, for None."""
    if name is None:
        return values if isinstance(container, np.ndarray) else type(container)(values)
    if isinstance(container, np.ndarray):
        container[:, name] = values
    elif hasattr(container, "iloc"):
        container[name] = values
    else:
        import narwhals as nw

        frame = nw.from_native(container, eager_only=True)
        series = nw.new_series(name, values, backend=frame.implementation)
        return frame.with_columns(series).to_native()
    return container
