"""Rows of the containers that users pass. A statistic gets back the kind that it was given."""

from collections.abc import Iterable
from numbers import Real
from typing import Any

import numpy as np

from bootwise.arrays import Ints
from bootwise.data.frames import as_floats, is_frame, to_pandas
from bootwise.errors import DataError, InputTypeError


def as_container(data: Any, what: str) -> Any:
    """A frame, series or sparse matrix as it is, and anything else as an array."""
    if isinstance(data, dict):
        return to_pandas(data)
    if is_frame(data) or hasattr(data, "iloc"):
        return data
    if hasattr(data, "collect"):
        raise InputTypeError(f"{what} is a lazy frame", "collect it first")
    if hasattr(data, "tocsr"):
        return data.tocsr()
    if hasattr(data, "gather"):  # a polars series
        return data
    if isinstance(data, np.ma.MaskedArray):
        return as_floats(data, what)
    if isinstance(data, str) or not (isinstance(data, Iterable) or hasattr(data, "__array__")):
        raise InputTypeError(f"{what} must be an array, a frame or a tuple of arrays, got {data!r}")
    try:
        array = np.asarray(data if hasattr(data, "__array__") else list(data))
    except ValueError:
        raise DataError(
            f"{what} must be rectangular, but its rows differ in length",
            "pass several samples as a tuple",
        ) from None
    if array.ndim == 0:
        raise InputTypeError(f"{what} must have rows, got the single value {data!r}")
    if array.dtype == object and all(x is None or isinstance(x, Real) for x in array.flat):
        return as_floats(array, what)
    return array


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


def fields(container: Any, what: str) -> dict[str, np.ndarray]:
    """The container as arrays, keyed by what an error should call them."""
    if hasattr(container, "tocsr"):
        return {what: np.asarray(container.sum(axis=1)).ravel()}
    if not is_frame(container):
        return {what: np.asarray(container)}
    frame = to_pandas(container)
    return {f"column {name!r} of {what}": np.asarray(frame[name]) for name in frame.columns}


def columns(container: Any, stem: str) -> list[tuple[str, Any]]:
    """The name and values of each column; ``stem`` names those that have none."""
    if is_frame(container):
        frame = to_pandas(container)
        return [(str(name), frame[name]) for name in frame.columns]
    if hasattr(container, "tocsr"):
        container = container.toarray()
    if len(container.shape) == 1:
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
