"""What a user's function returns, as an array with names."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bootwise.arrays import Floats
from bootwise.errors import InputTypeError


def as_vector(value: Any) -> Floats:
    """A number, sequence, dict, Series or one-row frame as a flat array of doubles."""
    if isinstance(value, Mapping):
        value = list(value.values())
    if value is None or isinstance(value, str) or np.iscomplexobj(value):
        raise InputTypeError(f"the function must return real numbers, got {value!r}")
    try:
        return np.array(value, dtype=float).ravel()
    except (TypeError, ValueError):
        raise InputTypeError(
            f"the function must return a number, or a sequence or dict of numbers, got {value!r}"
        ) from None


def keys_of(value: Any) -> tuple[Any, ...] | None:
    """The labels that ``value`` gives its entries, if it gives any."""
    if isinstance(value, Mapping):
        return tuple(value)
    if hasattr(value, "_fields"):
        return tuple(value._fields)
    if hasattr(value, "columns"):
        return tuple(value.columns) if len(value) == 1 else None
    return tuple(value.index) if hasattr(value, "iloc") else None


def names_of(value: Any, stem: str) -> tuple[str, ...]:
    """A name for each entry of `as_vector`: its label, or else ``stem`` and its place."""
    size, keys = as_vector(value).size, keys_of(value)
    if keys is not None and len(keys) == size:
        return tuple(map(str, keys))
    return (stem,) if size == 1 else tuple(f"{stem}[{j}]" for j in range(size))


def is_scalar(value: Any) -> bool:
    """Whether ``value`` is one bare number."""
    return not isinstance(value, Mapping) and np.ndim(value) == 0


def name_of(function: Any, otherwise: str) -> str:
    """The name of a function, looking through `functools.partial`."""
    name = getattr(getattr(function, "func", function), "__name__", "")
    return name if name.isidentifier() else otherwise
