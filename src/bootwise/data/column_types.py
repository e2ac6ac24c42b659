"""The types in which a formula sees its columns: the same in the fit and for new rows."""

from typing import Any

import numpy as np
import pandas as pd

from bootwise.arrays import Floats, Ints
from bootwise.data.frames import as_floats, as_series
from bootwise.data.groups import compact
from bootwise.display import listed
from bootwise.errors import DataError, InputTypeError

_NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal", "boolean")


def holds_numbers(values: pd.Series) -> bool:
    return pd.api.types.infer_dtype(values) in _NUMBERS


def typed(values: pd.Series, name: str, is_label: bool) -> "pd.Series | Floats":
    """A column as categories, as text or as doubles, in which integers cannot overflow.

    One that ``is_label`` keeps its values.
    """
    kind = pd.api.types.infer_dtype(values := as_series(values, name))
    if kind in _NUMBERS and not is_label:
        return as_floats(values, f"column {name!r}")
    values = values.reset_index(drop=True)
    if kind == "categorical":
        codes, used = compact(values.cat.codes.to_numpy(), len(levels := values.cat.categories))
        return pd.Series(pd.Categorical.from_codes(codes, levels[used], values.cat.ordered))
    if is_label:
        return values.astype(getattr(values.dtype, "numpy_dtype", values.dtype))
    if kind.startswith("mixed"):
        raise InputTypeError(
            f"column {name!r} mixes numbers and text", "make it one or the other", column=name
        )
    if kind.startswith(("date", "time", "period")):
        raise InputTypeError(
            f"column {name!r} holds dates or times",
            "convert it to numbers, or use C()",
            column=name,
        )
    return values if isinstance(values.dtype, pd.StringDtype) else values.astype(object)


def as_fitted(values: pd.Series, fitted: Any) -> pd.Series:
    """A column of new rows in the type that it had in the fit, as far as no value changes."""
    values = as_series(values, what := f"column {values.name!r}").reset_index(drop=True)
    if isinstance(fitted, pd.CategoricalDtype):
        return pd.Series(
            pd.Categorical.from_codes(codes_among(values, fitted.categories, what), dtype=fitted)
        )
    if fitted.kind == "f":
        return pd.Series(as_floats(values, what))
    if values.dtype == fitted or (fitted.kind == "O" and isinstance(values.dtype, pd.StringDtype)):
        return values
    plain = values.astype(object)
    try:
        cast = plain.astype(fitted)
    except (TypeError, ValueError, OverflowError):
        return plain
    return cast if fitted.kind == "M" or (cast == plain).all() else plain


def codes_among(values: pd.Series, levels: pd.Index, what: str) -> Ints:
    """The place of each value among ``levels``, which must hold them all."""
    codes, distinct = pd.factorize(values)
    known = {level: at for at, level in enumerate(levels)}
    places = np.array([known.get(value, -1) for value in distinct], dtype=np.int64)[codes]
    if (unseen := places < 0).any():
        raise DataError(
            f"{what} has a level that the fit never saw, "
            f"{values.astype(object).iloc[unseen.argmax()]!r},",
            f"its levels are {listed([repr(level) for level in levels])}",
            row=unseen.argmax(),
        )
    return places
