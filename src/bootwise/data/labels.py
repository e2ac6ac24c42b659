"""An outcome of two labels, of which the later is the event."""

from typing import Any

import numpy as np

from bootwise.arrays import Floats, Ints
from bootwise.data.frames import as_floats, as_series, is_frame, to_pandas
from bootwise.data.groups import Groups
from bootwise.display import listed
from bootwise.errors import DataError


def labels_or_floats(values: Any, what: str) -> Any:
    """A series if ``values`` are text or categories, and otherwise doubles."""
    if is_frame(values) and len((frame := to_pandas(values)).columns) == 1:
        values = frame.iloc[:, 0]
    is_numbers = isinstance(values, np.ndarray) and values.dtype.kind in "biuf"
    if not is_numbers and getattr(values, "ndim", 1) == 1 and hasattr(values, "__len__"):
        series = as_series(values, what)
        if hasattr(series, "cat") or isinstance(next(iter(series.dropna()), None), str):
            return series
    return as_floats(values, what)


def coded(values: Any, what: str, rows: Ints) -> tuple[Floats, tuple[Any, Any] | None]:
    """Numbers as they are; labels as 0 and 1, with the two. ``rows`` are their places."""
    if isinstance(values, np.ndarray):
        return values, None
    groups = Groups.of(values)
    labels = groups.levels.tolist()
    if len(labels) != 2:
        rarest = np.argmax(groups.codes == np.bincount(groups.codes).argmin())
        raise DataError(
            f"the binomial outcome {what} must have two labels, got "
            f"{listed(list(map(repr, labels)))}",
            "recode it",
            row=rows[rarest] if len(labels) > 2 else None,
            column=what,
        )
    return groups.codes.astype(float), (labels[0], labels[1])
