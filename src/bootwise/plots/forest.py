"""Estimates and their intervals, one to a row."""

from typing import Any

import numpy as np

from bootwise.display import rounded
from bootwise.plots.style import BLUE, GREY, Axes, Request, label, new_axes, rows_of_text

_MOST_ROWS = 40
_WIDEST_SPREAD = 20  # of standard errors that can share an axis


def forest(result: Any, request: Request) -> Axes:
    """Of more than 40 components that were not named, the 40 furthest from zero are drawn."""
    limits = result.interval(**request.interval)
    estimate, se, low, high = np.atleast_1d(result.estimate, result.se, *limits)
    rows = np.array(request.components(result))
    title = f"Estimates with {request.level} intervals"
    if request.names is None and len(rows) > _MOST_ROWS:
        with np.errstate(divide="ignore", invalid="ignore"):
            strongest = np.argsort(-np.abs(estimate[rows] / se[rows]), kind="stable")
        title += f"\nthe {_MOST_ROWS} of {len(rows)} with the largest |estimate| / s.e."
        rows = rows[np.sort(strongest[:_MOST_ROWS])]
    estimate, se, low, high = estimate[rows], se[rows], low[rows], high[rows]
    standardize = request.standardize
    if standardize is None:
        standardize = bool(se.min() > 0 and se.max() > _WIDEST_SPREAD * se.min())
    unit = np.where(se > 0, se, np.nan) if standardize else 1.0

    names = [label(result.names[at]) for at in rows]
    ax = new_axes(request.ax, 6.4 + 0.07 * max(map(len, names)), 1.2 + 0.25 * len(rows))
    y = np.arange(len(rows))
    ax.plot(estimate / unit, y, "o", color=BLUE, markersize=5, zorder=3)
    ax.plot(np.r_[low / unit, high / unit], np.r_[y, y], "|", color=BLUE, markersize=6)
    left, right = ax.get_xlim()
    # Zero is worth a line only if the axis can reach it without squeezing the intervals.
    if standardize or left - (right - left) < 0 < right + (right - left):
        ax.axvline(0, color=GREY, linewidth=0.8, linestyle="--", zorder=1)
        ax.update_datalim([(0, 0)])
        ax.autoscale_view()
        left, right = ax.get_xlim()
    ax.hlines(y, np.clip(low / unit, left, right), np.clip(high / unit, left, right), color=BLUE)
    ax.set_xlim(left, right)
    ax.set_xlabel("in standard errors of each estimate" if standardize else "estimate")
    ax.set_title(title, fontsize=10, loc="left")
    values = zip(estimate, low, high, se, strict=True)
    texts = [f"{rounded(e, s)}  [{rounded(a, s)}, {rounded(b, s)}]" for e, a, b, s in values]
    rows_of_text(ax, names, texts)
    return ax
