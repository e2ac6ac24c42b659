"""Rows that sum up other rows, which would count those twice."""

from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bootwise.arrays import Bools, Floats
from bootwise.data.files.column import TextColumn
from bootwise.errors import DataError

TOTAL = "(grand |sub-? ?|zwischen)?(totals?|totale|totaal|sum|summe|suma|somme|gesamt|итого|合计):?"
_SUMMARY = f"({TOTAL}|(mean|average|avg):?)"
_ROUNDING = 0.005  # the relative error of a number printed to three digits


def summary_rows(
    labels: Sequence[pa.Array], columns: Callable[[], list[TextColumn]], notes: list[str]
) -> Bools:
    """Rows labelled like ``Total`` or ``North total``, if in some column all are such summaries.

    Otherwise the label is a category like any other.
    """
    labels = [pc.ascii_ltrim(cells, "0123456789.,- ").dictionary_encode() for cells in labels]
    for pattern in (f"(^| ){_SUMMARY}( |$)", f"^{_SUMMARY}$"):
        marked = _labelled(labels, pattern)
        if not marked.any():
            break
        for column in columns():
            with suppress(DataError):  # a column of words
                if _summarise(column.numbers(), marked):
                    rows = column.row_numbers[marked]
                    listed = ", ".join(map(str, rows[:8])) + ", ..." * (len(rows) > 8)
                    notes.append(f"Left out the totals or means of other rows, in row {listed}.")
                    return marked
    if marked.any() and (count := _labelled(labels, f"^{TOTAL}$").sum()):
        notes.append(
            f"Kept {count} rows labelled as totals, which are not sums of their neighbours."
        )
    return np.zeros_like(marked)


def ends_in_sums(values: Floats) -> bool:
    """Whether the last row is exactly the sums of the others, of which five or more are not 0."""
    with np.errstate(all="ignore"):
        is_sum = np.isclose(np.nansum(values[:-1], axis=0), values[-1], rtol=1e-9, atol=0)
    telling = (np.count_nonzero(np.nan_to_num(values[:-1]), axis=0) >= 5) & np.isfinite(values[-1])
    return bool(telling.any() and is_sum[telling].all())


def _labelled(labels: Sequence[pa.Array], pattern: str) -> Bools:
    found = (
        pc.match_substring_regex(own.dictionary, pattern, ignore_case=True).take(own.indices)
        for own in labels
    )
    return np.any([rows.to_numpy(zero_copy_only=False) for rows in found], axis=0)


def _summarise(values: Floats, marked: Bools) -> bool:
    """Whether each marked value is the sum or mean of the run above it, the run below, or all."""
    runs = np.split(np.where(marked, np.nan, values), np.flatnonzero(marked))
    runs = [run[np.isfinite(run)] for run in runs]
    everything, telling = np.concatenate(runs), False
    for value, above, below in zip(values[marked], runs, runs[1:], strict=False):
        for run in (above, below, everything):
            # A mean says nothing where the run hardly varies, as in a column of years.
            varies = run.size and np.ptp(run) > 20 * _ROUNDING * abs(value)
            summaries = [run.sum(), run.mean()] if varies else [run.sum()]
            if np.isclose(summaries, value, rtol=_ROUNDING, atol=0).any():
                telling |= bool(np.count_nonzero(run) > 1)
                break
        else:
            return False
    return telling
