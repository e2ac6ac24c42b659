"""Linear combinations of a result's components, as users write them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from bootwise.arrays import Floats, Ints
from bootwise.checks import suggestion
from bootwise.data.frames import as_floats
from bootwise.display import listed
from bootwise.errors import OptionError


def read_contrast(
    weights: Any, names: Sequence[str], terms: Mapping[str, Any] | None = None, width: int = 0
) -> Floats:
    """A vector or matrix of weights on ``names``. Each of ``terms`` stands for several of them.

    An array of weights may have another ``width`` instead.
    """

    def named(name: str) -> Floats:
        if names.count(name) > 1:
            raise OptionError(
                f"several estimates are named {name!r}", "rename one, or use a vector"
            )
        if name in names:
            return np.eye(1, len(names), names.index(name))[0]
        if terms and name in terms:
            return np.eye(len(names))[list(terms[name])]
        raise OptionError(f"no estimate is named {name!r}", suggestion(name, names))

    if isinstance(weights, str):
        return named(weights)
    if keys := labels_of(weights):
        rows = [named(str(key)) for key in keys]
        if any(len(np.atleast_2d(row)) > 1 for row in rows) and len(rows) > 1:
            raise OptionError(
                "a term of several coefficients cannot be added to another", "name one"
            )
        if np.ndim(weights) == 2:  # a frame, with a column for each component that it uses
            weights = as_floats(weights, "a contrast") @ np.vstack(rows)
        else:
            factors = as_floats([weights[key] for key in keys], "a contrast")
            weights = sum(factor * row for factor, row in zip(factors, rows, strict=True))
    if isinstance(weights, list | tuple) and any(isinstance(w, str | Mapping) for w in weights):
        return np.vstack([read_contrast(row, names, terms) for row in weights])
    matrix = as_floats(weights, "a contrast")
    if matrix.ndim not in (1, 2) or not matrix.size or not np.isfinite(matrix).all():
        raise OptionError(f"a contrast must be a finite vector or matrix, got {weights!r}")
    if matrix.shape[-1] not in (len(names), width):
        raise OptionError(
            f"a contrast needs one weight for each of the {len(names)} estimates "
            f"({names[0]} first), got {matrix.shape[-1]}"
        )
    return matrix


def labels_of(values: Any) -> list[Any]:
    """The keys of a dict, or the labels of a series or frame unless they only count from 0."""
    keys = list(values.keys()) if hasattr(values, "keys") else []
    return keys if isinstance(values, Mapping) or keys != list(range(len(keys))) else []


def read_nulls(null: Any, names: Sequence[str]) -> Floats:
    """A value per component, from one for all, a sequence, or a dict or series by name."""
    values = null
    if keys := labels_of(null):
        by_name = {str(key): null[key] for key in keys}
        if by_name.keys() != set(names):
            raise OptionError(
                f"null must be labelled {listed(names)}, got {listed(list(by_name))}", option="null"
            )
        values = [by_name[name] for name in names]
    nulls = as_floats(values, "null")
    if nulls.shape not in ((), (len(names),)) or not np.isfinite(nulls).all():
        raise OptionError(
            f"null must be one finite number or {len(names)}, got {null!r}", option="null"
        )
    return np.full(len(names), nulls)


def selection(matrix: Floats) -> Ints | None:
    """The component that each row picks, if all pick one and no two the same."""
    chosen = matrix.argmax(axis=1)
    picks = np.count_nonzero(matrix) == len(matrix) and (matrix.max(axis=1) == 1).all()
    return chosen if picks and len(set(chosen)) == len(chosen) else None


def check_independent(restrictions: Floats) -> None:
    scaled = restrictions / np.maximum(np.abs(restrictions).max(axis=0), 1e-300)
    scaled /= np.maximum(np.linalg.norm(scaled, axis=1, keepdims=True), 1e-300)
    if np.linalg.matrix_rank(scaled, rtol=1e-13) < len(restrictions):
        raise OptionError("the restrictions must be linearly independent", "drop those that repeat")
