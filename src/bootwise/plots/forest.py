"""Estimates and their intervals, one to a row, in panels where their scales differ."""

from typing import TYPE_CHECKING, Any

import numpy as np

from bootwise.display import rounded
from bootwise.plots.style import BLUE, GREY, Axes, Request, label, new_axes, rows_of_text

if TYPE_CHECKING:
    import pandas as pd

_MOST_ROWS = 40
_WIDEST_SPREAD = 20  # of standard errors that share an axis


def forest(result: Any, request: Request) -> Axes:
    """The components that ``request`` names, or else all but an intercept."""
    import pandas as pd

    low, high = result.interval(**request.interval)
    null = np.nan if result.null is None else result.null
    columns = {"estimate": result.estimate, "se": result.se, "low": low, "high": high, "null": null}
    rows = pd.DataFrame(columns, index=result.names).iloc[request.components(result)]
    return draw_rows(rows, request.level, request.ax, request.standardize, request.names is None)


def draw_rows(
    rows: "pd.DataFrame",
    level: str,
    ax: "Axes | None" = None,
    standardize: bool | None = None,
    shorten: bool = True,
) -> Axes:
    """Draw rows of estimate, se, low, high and null, and return the top panel.

    To ``shorten`` is to keep the 40 that lie the most standard errors from their nulls.
    """
    rows = rows.reindex(columns=["estimate", "se", "low", "high", "null"])
    title = f"Estimates{' in standard errors,' if standardize else ''} with {level} intervals"
    if shorten and len(rows) > _MOST_ROWS:
        distance = ((rows.estimate - rows.null.fillna(0)) / rows.se).abs().to_numpy()
        title += f"\nthe {_MOST_ROWS} of {len(rows)} that stand out most clearly"
        rows = rows.iloc[np.sort(np.argsort(-distance, kind="stable")[:_MOST_ROWS])]
    groups = [np.arange(len(rows))]
    if standardize is None:
        se, nulls = rows.se.to_numpy(), rows.null.fillna(0).to_numpy()
        alike = (np.flatnonzero(nulls == null) for null in np.unique(nulls))
        groups = sorted((own for places in alike for own in _by_scale(places, se)), key=min)
    width = 6.4 + 0.07 * max(len(label(name)) for name in rows.index)
    ax = new_axes(ax, width, 0.9 + 0.25 * len(rows) + 0.4 * len(groups))
    panels = _divided(ax, [len(own) + 0.2 for own in groups])
    for panel, own in zip(panels, groups, strict=True):
        _draw_panel(panel, rows.iloc[own], bool(standardize))
    ax.set_title(title, fontsize=10, loc="left")
    meaning = "in standard errors of each estimate" if standardize else "estimate"
    panels[-1].set_xlabel(meaning + ", on each panel's own scale" * (len(panels) > 1))
    return ax


def _by_scale(places: np.ndarray, se: np.ndarray) -> list[np.ndarray]:
    """Split the rows at the widest gap in their standard errors, until each part fits one axis."""
    scales = np.sort(se[places][(se[places] > 0) & np.isfinite(se[places])])
    if not scales.size or scales[-1] <= _WIDEST_SPREAD * scales[0]:
        return [places]
    above = se[places] > scales[np.argmax(np.diff(np.log(scales)))]
    return _by_scale(places[above], se) + _by_scale(places[~above], se)


def _divided(ax: Axes, heights: list[float]) -> list[Axes]:
    """Panels in the place of ``ax``, which becomes the top one."""
    if len(heights) == 1:
        return [ax]
    figure, (left, bottom, right, top) = ax.figure, ax.get_position().extents
    place = ax.get_subplotspec()
    if place is None:
        place = figure.add_gridspec(left=left, bottom=bottom, right=right, top=top)[0]
    gap = None if figure.get_constrained_layout() else 0.6  # room for the ticks
    grid = place.subgridspec(len(heights), 1, height_ratios=heights, hspace=gap)
    ax.set_subplotspec(grid[0])
    panels = [figure.add_subplot(grid[at]) for at in range(1, len(heights))]
    for panel in panels:
        for side, spine in ax.spines.items():
            panel.spines[side].set_visible(spine.get_visible())
    return [ax, *panels]


def _draw_panel(ax: Axes, rows: "pd.DataFrame", standardize: bool) -> None:
    values, null = rows[["estimate", "low", "high"]], rows.null.fillna(0)
    texts = [
        "{}  [{}, {}]".format(*(rounded(value, se) for value in own))
        for own, se in zip(values.to_numpy(), rows.se, strict=True)
    ]
    estimate, low, high = values.to_numpy().T
    if standardize:
        unit = np.where(rows.se > 0, rows.se, np.nan)
        estimate, low, high, null = (
            (x - null.to_numpy()) / unit for x in (estimate, low, high, null)
        )
    y = np.arange(len(rows))
    ax.plot(estimate, y, "o", color=BLUE, markersize=5, zorder=3)
    ax.plot(np.r_[low, high], np.r_[y, y], "|", color=BLUE, markersize=6)
    left, right = ax.get_xlim()
    for value in np.unique(np.nan_to_num(null)):
        # The null is worth a line only if the axis can reach it without squeezing the intervals.
        if standardize or left - 3 * (right - left) < value < right + 3 * (right - left):
            ax.axvline(value, color=GREY, linewidth=0.8, linestyle="--", zorder=1)
            ax.update_datalim([(value, 0)])
            ax.autoscale_view()
    left, right = ax.get_xlim()
    ax.hlines(y, np.clip(low, left, right), np.clip(high, left, right), color=BLUE)
    ax.set_xlim(left, right)
    ax.locator_params(axis="x", nbins=6)
    rows_of_text(ax, [label(name) for name in rows.index], texts)
