"""The rows of an analysis: which are kept, and their clusters, strata and weights."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from bootwise.arrays import Bools, Floats, Ints
from bootwise.checks import check_choice
from bootwise.data.frames import as_floats, column, is_missing
from bootwise.errors import DataError, argument

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Groups:
    """A label per row, as ``codes`` that index ``levels``. Every level occurs."""

    codes: Ints
    levels: np.ndarray

    @classmethod
    def of(cls, labels: np.ndarray) -> "Groups":
        """Group labels of any type, with the levels in sorted order."""
        import pandas as pd

        codes, levels = pd.factorize(labels, sort=True)
        return cls(codes.astype(np.int64, copy=False), np.asarray(levels))

    @property
    def count(self) -> int:
        return len(self.levels)

    def take(self, rows: Ints | slice) -> "Groups":
        """Those rows, with the levels that they do not hold left out."""
        codes, used = compact(self.codes[rows], self.count)
        return Groups(codes, self.levels[used])


def members(codes: Ints, count: int = 0) -> tuple[Ints, Ints, Ints]:
    """The rows in the order of their codes; where each code's start; how many it has."""
    sizes = np.bincount(codes, minlength=count)
    return np.argsort(codes, kind="stable"), sizes.cumsum() - sizes, sizes


def compact(codes: Ints, count: int) -> tuple[Ints, Bools]:
    """Codes without gaps, and which of the ``count`` old ones occur."""
    used = np.bincount(codes, minlength=count) > 0
    return (np.cumsum(used) - 1)[codes], used


@dataclass(frozen=True)
class Rows:
    """``keep`` marks the input rows in use; every other array covers only those rows.

    Rows of zero weight are not kept, and do not count as dropped.
    """

    keep: Bools
    n_dropped: int
    cluster: Groups | None
    strata: Groups | None
    weights: Floats | None
    freq_weights: Floats | None

    @property
    def count(self) -> int:
        return int(np.count_nonzero(self.keep))

    def take(self, values: np.ndarray) -> np.ndarray:
        """The kept rows of ``values``; no copy is made when all are kept."""
        return values if self.keep.all() else values[self.keep]


def select_rows(
    values: Mapping[str, np.ndarray],
    *,
    frame: "pd.DataFrame | None" = None,
    cluster: Any = None,
    strata: Any = None,
    weights: Any = None,
    freq_weights: Any = None,
    nan_policy: str = "raise",
    may_be_empty: bool = False,
) -> Rows:
    """Apply ``nan_policy`` to paired arrays, keyed by the names that errors should call them.

    ``cluster``, ``strata`` and the weights are each an array or the name of a column of ``frame``.
    """
    check_choice("nan_policy", nan_policy, ("raise", "omit"))
    given = {"cluster": cluster, "strata": strata, "weights": weights, "freq_weights": freq_weights}
    extras = {role: _vector(v, role, frame) for role, v in given.items() if v is not None}
    first, n = next((what, len(array)) for what, array in values.items())
    keep = np.ones(n, dtype=bool)
    for what, array in (*values.items(), *extras.items()):
        if len(array) != n:
            raise DataError(f"{what} has {len(array)} rows but {first} has {n}", "they must match")
        keep &= ~_unusable(array, what, nan_policy)
    n_dropped = n - int(np.count_nonzero(keep))
    for role in {"weights", "freq_weights"} & extras.keys():
        _check_weights(extras[role], keep, role)
        keep &= extras[role] > 0
    if not (may_be_empty or keep.any()):
        cause = "every row has a missing value or no weight" if n else "the data are empty"
        raise DataError(f"there are no rows to analyse: {cause}")
    kept = {role: array[keep] for role, array in extras.items()}
    groups = {role: Groups.of(kept[role]) for role in ("cluster", "strata") if role in kept}
    return Rows(
        keep,
        n_dropped,
        groups.get("cluster"),
        groups.get("strata"),
        kept.get("weights"),
        kept.get("freq_weights"),
    )


def _vector(value: Any, role: str, frame: "pd.DataFrame | None") -> np.ndarray:
    if isinstance(value, str):
        value = column(frame, value, role)
    if role.endswith("weights"):
        array = as_floats(value, role)
    else:
        array = np.asarray(value)
        if array.dtype.kind in "US" and isinstance(value, list | tuple):
            array = np.asarray(value, dtype=object)  # or a NaN among strings would become "nan"
    if array.ndim != 1:
        raise DataError(f"{role} must have one value per row, got shape {array.shape}")
    return array


def _unusable(array: np.ndarray, what: str, nan_policy: str) -> Bools:
    bad = ~np.isfinite(array) if array.dtype.kind == "f" else is_missing(array)
    if not bad.any():
        return np.zeros(len(array), dtype=bool)
    if nan_policy == "raise":
        where = tuple(np.argwhere(bad)[0])
        place = f"row {where[0]}" + (f", column {where[1]}" if array.ndim > 1 else "")
        raise DataError(
            f"{what} has a missing or infinite value ({array[where]}) in {place}, counting from 0",
            f"correct it, or pass {argument('nan_policy', 'omit')} to drop such rows",
        )
    return np.asarray(bad.reshape(len(array), -1).any(axis=1))


def _check_weights(weights: Floats, keep: Bools, role: str) -> None:
    rules = [(weights < 0, "must not be negative")]
    if role == "freq_weights":
        rules.append(
            (weights != np.round(weights), "must be whole counts (pass others as weights=)")
        )
    for broken, rule in rules:
        if (rows := np.flatnonzero(broken & keep)).size:
            raise DataError(f"{role} {rule}, but row {rows[0]} holds {weights[rows[0]]:g}")
