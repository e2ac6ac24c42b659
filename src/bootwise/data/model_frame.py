"""From the arguments of `regress` to clean rows of a response and a design matrix."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from bootwise.arrays import Floats
from bootwise.data.frames import as_floats, column, is_frame, to_pandas
from bootwise.data.rows import Rows, select_rows
from bootwise.errors import DataError


@dataclass(frozen=True, eq=False)
class Table:
    """``encode`` turns new data into rows of ``matrix``; ``terms`` groups its columns by name."""

    response: Floats
    matrix: Floats
    names: tuple[str, ...]
    rows: Rows
    encode: Callable[[Any], Floats]
    terms: Mapping[str, list[int]]


@dataclass(frozen=True)
class ArrayEncoder:
    """``labels`` are the predictors' names if they came in a frame."""

    width: int
    labels: tuple[Any, ...] | None
    intercept: bool

    def __call__(self, new: Any) -> Floats:
        if self.labels and (is_frame(new) or isinstance(new, dict)):
            frame = to_pandas(new)
            new = np.column_stack([column(frame, label, "predict") for label in self.labels])
        matrix = np.atleast_1d(as_floats(new, "the new data"))
        if matrix.ndim == 1:
            matrix = matrix[:, None] if self.width == 1 else matrix[None]
        if matrix.ndim != 2 or matrix.shape[1] != self.width:
            raise DataError(
                f"the new data must have the {self.width} columns of X, got shape {matrix.shape}"
            )
        return np.column_stack([np.ones(len(matrix)), matrix]) if self.intercept else matrix


def from_arrays(
    X: Any, y: Any, intercept: bool, options: Mapping[str, Any], names: list[str] | None = None
) -> Table:
    """``options`` are the arguments of `select_rows`."""
    frame = to_pandas(X) if is_frame(X) else None
    if frame is not None:
        _check_aligned(frame, y)
        X = frame.drop(columns=[name for name in _reserved(options) if name in frame.columns])
    matrix, response = as_floats(X, "X"), as_floats(y, "y")
    matrix = matrix[:, None] if matrix.ndim == 1 else matrix
    response = response[:, 0] if response.shape[1:] == (1,) else response
    if matrix.ndim != 2 or response.ndim != 1:
        raise DataError(
            f"X must have shape (n, p) and y shape (n,), got {matrix.shape} and {response.shape}"
        )
    rows = select_rows({"X": matrix, "y": response}, frame=frame, **options)
    labels = None if frame is None else tuple(X.columns)
    encode = ArrayEncoder(matrix.shape[1], labels, intercept)
    if labels:
        names = [str(label) for label in labels]
    elif matrix.shape[1] == 1 and isinstance(getattr(X, "name", None), str) and X.name:
        names = [X.name]
    names = ["Intercept"] * intercept + (names or [f"x{j + 1}" for j in range(matrix.shape[1])])
    return Table(rows.take(response), encode(rows.take(matrix)), tuple(names), rows, encode, {})


def from_formula(formula: str, data: Any, intercept: bool, options: Mapping[str, Any]) -> Table:
    from bootwise.data import formula as formulas

    frame = to_pandas(data).rename(columns=str)
    columns, reserved = list(frame.columns), _reserved(options)
    parsed = formulas.parse(formula if intercept else f"{formula} - 1", columns, reserved)
    used = formulas.columns_read([*parsed.lhs, *parsed.rhs], columns)
    values = {f"column {name!r}": frame[name].to_numpy() for name in used}
    for _ in range(2):
        # Transforms such as log can spoil rows too. Levels and centring must ignore those rows.
        rows = select_rows(values, frame=frame, **options)
        kept = frame[used] if rows.keep.all() else frame[used][rows.keep]
        response, matrix, encode, terms = formulas.evaluate(parsed, kept)
        names = tuple(encode.spec.column_names)
        if np.isfinite(response).all() and np.isfinite(matrix).all():
            return Table(response, matrix, names, rows, encode, terms)
        for name, computed in zip((parsed.lhs, *names), (response, *matrix.T), strict=True):
            if not np.isfinite(computed).all():
                values.setdefault(f"the term {name}", np.zeros(len(frame)))[rows.keep] = computed
    raise DataError(
        f"{list(values)[-1]} is missing in other rows once its missing rows are dropped, as a lag "
        "is",
        "compute it as a column of the data first",
    )


def _reserved(options: Mapping[str, Any]) -> list[str]:
    """The columns that serve as clusters, strata or weights."""
    return [v for role, v in options.items() if role != "nan_policy" and isinstance(v, str)]


def _check_aligned(frame: Any, y: Any) -> None:
    index = getattr(y, "index", None)
    if (
        hasattr(index, "equals")
        and not frame.index.equals(index)
        and len(index) == len(frame)  # type: ignore[arg-type]
        and frame.index.isin(index).all()
    ):
        raise DataError(
            "X and y hold the same index in different orders",
            "align them with y.loc[X.index], or pass arrays to pair rows by position",
        )
