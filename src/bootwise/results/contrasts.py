"""Linear combinations of a result's components, as users write them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from bootwise.arrays import Floats, Ints
from bootwise.checks import suggestion
from bootwise.data.frames import as_floats
from bootwise.errors import OptionError


def read_contrast(
    weights: Any, names: Sequence[str], terms: Mapping[str, Any] | None = None, width: int = 0
) -> Floats:
    """A vector or matrix of weights on ``names``. Each of ``terms`` stands for several of them.

    An array of weights may have another ``width`` instead.
    """

    def named(name: str) -> Floats:
        if name in names:
            return np.eye(1, len(names), names.index(name))[0]
        if terms and name in terms:
            return np.eye(len(names))[list(terms[name])]
        raise OptionError(f"no estimate is named {name!r}", suggestion(name, names))

    if isinstance(weights, str):
        return named(weights)
    keys = list(weights.keys()) if hasattr(weights, "keys") else []
    if keys and isinstance(keys[0], str):
        if np.ndim(weights) == 2:  # a frame, with a column for each component that it uses
            return as_floats(weights, "a contrast") @ np.vstack([named(name) for name in keys])
        return np.sum([float(weights[name]) * named(name) for name in keys], axis=0)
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
