"""A family with absorbed effects: which rows can be used, and which methods."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bootwise.arrays import Ints
from bootwise.data.changes import Change
from bootwise.data.model_frame import ModelFrame
from bootwise.errors import MethodError, argument
from bootwise.estimators.glm.absorbed import in_levels_with_events
from bootwise.estimators.glm.families import Family


def informative(
    table: ModelFrame, family: Family, method: str
) -> tuple[ModelFrame, tuple[str, ...]]:
    """Without the levels whose outcomes are all zero, and a note on them."""
    if family.name != "poisson":
        raise MethodError(
            f"a {family.name} model cannot absorb effects: where a level has few rows, estimating "
            "its effect inflates the slopes, however many levels there are",
            "leave out the family for a linear probability model or, if every level has many rows, "
            "put the factor among the predictors",
            option="family",
        )
    if method == "resized":
        raise MethodError(
            f"{argument('method', method)} cannot absorb effects, and they do not inflate the "
            "slopes",
            f"use {argument('method', 'auto')}",
            option="method",
        )
    rows = table.sampling
    if (used := in_levels_with_events(tuple(rows.absorbed.values()), table.response)).all():
        return table, ()
    kept, changes = np.flatnonzero(used), table.changes
    assert changes is not None
    left = rows.take(kept)
    note = (
        "Rows left out, in absorbed levels whose outcomes are all zero, which tell nothing of the "
        f"slopes: {rows.count - left.count}."
    )
    table = replace(table, response=table.response[kept], matrix=table.matrix.take(kept, axis=0))
    return replace(table, sampling=left, changes=lambda: _of(changes(), kept)), (note,)


def _of(changes: Iterator[Change], rows: Ints) -> Iterator[Change]:
    for name, before, after, step in changes:
        yield Change(name, before[rows], after[rows], None if step is None else step[rows])
