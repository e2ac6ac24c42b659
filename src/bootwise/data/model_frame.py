"""From the arguments of `regress` to clean rows of a response and a design matrix."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bootwise.arrays import Floats, Ints
from bootwise.data.frames import as_floats, column, is_frame, to_pandas
from bootwise.data.sampling import Sampling
from bootwise.errors import DataError

# It may refuse the rows and a number of columns, before a design of that size is built.
Check = Callable[[Sampling, int], None]


@dataclass(frozen=True, eq=False)
class ModelFrame:
    """``encode`` turns new data into rows of ``matrix``, and ``terms`` groups its columns by name.

    Where some columns determine others, they are kept in the order of ``precedence``.
    """

    response: Floats
    matrix: Floats
    names: tuple[str, ...]
    sampling: Sampling
    encode: Callable[[Any], Floats]
    terms: Mapping[str, list[int]] = field(default_factory=dict)
    precedence: Ints | None = None


@dataclass(frozen=True)
class ArrayEncoder:
    """``labels`` are the predictors' names if they came in a frame."""

    width: int
    labels: tuple[Any, ...] | None
    intercept: bool

    def __call__(self, new: Any) -> Floats:
        if self.labels and self.width > 1 and hasattr(new, "iloc") and new.ndim == 1:
            new = new.to_frame().T  # one row of a frame
        if self.labels and (is_frame(new) or isinstance(new, dict)):
            frame = to_pandas(new)
            new = frame[[column(frame, label, "predict").name for label in self.labels]]
        matrix = np.atleast_1d(as_floats(new, "the new data"))
        if matrix.ndim == 1:
            matrix = matrix[:, None] if self.width == 1 else matrix[None]
        if matrix.ndim != 2 or matrix.shape[1] != self.width:
            raise DataError(
                f"the new data must have the {self.width} columns of X, got shape {matrix.shape}"
            )
        return np.column_stack([np.ones(len(matrix)), matrix]) if self.intercept else matrix


def from_arrays(
    X: Any, y: Any, intercept: bool, options: Mapping[str, Any], check: Check
) -> ModelFrame:
    """``options`` are the roles and the policy of `Sampling.of`."""
    frame = to_pandas(X) if is_frame(X) or isinstance(X, dict) else None
    predictors = X if frame is None else frame.drop(columns=_reserved(options), errors="ignore")
    matrix, response = as_floats(predictors, "X"), as_floats(y, "y")
    matrix = matrix[:, None] if matrix.ndim == 1 else matrix
    response = response[:, 0] if response.shape[1:] == (1,) else response
    if matrix.ndim != 2 or response.ndim != 1:
        raise DataError(
            f"X must have shape (n, p) and y shape (n,), got {matrix.shape} and {response.shape}"
        )
    labels = None if frame is None else tuple(predictors.columns)
    sampling = Sampling.of(
        {"X": matrix, "y": response}, given={"X": X, "y": y}, names=labels, frame=frame, **options
    )
    names = [f"x{j + 1}" for j in range(matrix.shape[1])]
    if labels:
        names = [str(label) for label in labels]
    elif matrix.shape[1] == 1 and isinstance(getattr(X, "name", None), str) and X.name:
        names, labels = [X.name], (X.name,)
    check(sampling, len(names) + intercept)
    encode = ArrayEncoder(matrix.shape[1], labels, intercept)
    design = encode(sampling.kept(matrix))
    return ModelFrame(
        sampling.kept(response), design, ("Intercept",) * intercept + tuple(names), sampling, encode
    )


def from_formula(
    text: str, data: Any, intercept: bool, options: Mapping[str, Any], check: Check
) -> ModelFrame:
    from bootwise.data.encoder import Encoder  # formulaic is slow to load
    from bootwise.data.formula import Formula

    frame = to_pandas(data).rename(columns=str)
    formula = Formula.parse(text, list(frame.columns), _reserved(options), intercept)
    values = {f"column {name!r}": frame[name] for name in formula.used} or {"data": frame.index}
    sampling = Sampling.of(values, given={"data": data}, frame=frame, **options)
    encode, response, matrix, sampling = Encoder.fit(formula, frame, sampling, check)
    return ModelFrame(
        response, matrix, encode.names, sampling, encode, encode.terms, encode.precedence
    )


def _reserved(options: Mapping[str, Any]) -> list[str]:
    """The columns that serve as clusters, strata or weights."""
    return [v for role, v in options.items() if role != "nan_policy" and isinstance(v, str)]
