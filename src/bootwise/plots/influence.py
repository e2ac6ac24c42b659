"""Which rows drive the estimate, and which drive its error bar."""

from typing import Any

import numpy as np

from bootwise.arrays import Floats
from bootwise.plots.style import BLUE, GREY, ORANGE, Axes, Request, label, legend_above, new_axes

_N_LABELLED = 3
_MOST_VECTOR_POINTS = 2000  # more would swell an SVG or PDF file


def influence(result: Any, request: Request) -> Axes:
    """Each unit's influence value; for a regression, residuals against leverage."""
    if "leverage" in dir(result):
        x, y = np.asarray(result.leverage), np.asarray(result.residuals)
        # Cook's distance, up to a constant.
        weight = y**2 * x / np.maximum(1 - x, 1e-12) ** 2
        units = np.arange(len(y))
        xlabel, ylabel = "leverage", "residual"
    else:
        at = request.components(result)[0]
        y = result.influence.reshape(len(result.influence), -1)[:, at]
        x, weight, units = np.arange(len(y)), np.abs(y), result.units
        xlabel, ylabel = "rows or clusters, in order", f"influence on {label(result.names[at], 30)}"
    ax = new_axes(request.ax)
    ax.axhline(0, color=GREY, linewidth=0.8)
    many = len(x) > _MOST_VECTOR_POINTS
    ax.plot(x, y, "o", color=BLUE, markersize=1.5 if many else 4, alpha=0.7, rasterized=many)
    _mark_largest(ax, x, y, weight, units, request)
    ax.set(xlabel=xlabel, ylabel=ylabel)
    ax.set_title("The three most influential are labelled", fontsize=9, loc="left")
    return ax


def jackknife(result: Any, request: Request) -> Axes:
    """Quantiles of the replicates that leave out each unit, against that unit's influence."""
    name = result.names[request.components(result)[0]]
    table = result.jackknife_after_bootstrap()
    table = table[table["name"] == name].sort_values("influence")
    x = table["influence"].to_numpy()
    ax = new_axes(request.ax)
    for columns, colour, text in (
        (("q05", "q95"), ORANGE, "5% and 95%"),
        (("q16", "q84"), BLUE, "16% and 84%"),
        (("q50",), GREY, "median"),
    ):
        for column, entry in zip(columns, (text, "_"), strict=False):
            ax.axhline(table[column].median(), color=colour, linewidth=0.8, linestyle=":")
            ax.plot(x, table[column], ".-", color=colour, linewidth=0.6, markersize=4, label=entry)
    width = (table["q95"] - table["q05"]).to_numpy()
    shift = np.abs(width - np.nanmedian(width))
    _mark_largest(ax, x, table["q95"].to_numpy(), shift, table["unit"].to_numpy(), request)
    ax.set_xlabel(f"influence on {label(name)} of the unit left out")
    ax.set_ylabel("centred quantiles of the replicates")
    legend_above(ax)
    return ax


def _mark_largest(
    ax: Axes, x: Floats, y: Floats, weight: Floats, units: np.ndarray, request: Request
) -> None:
    for at in np.argsort(-weight, kind="stable")[:_N_LABELLED]:
        name = units[at] if request.row_labels is None else f"row {request.row_labels[units[at]]}"
        ax.annotate(label(name, 20), (x[at], y[at]), (4, 4), textcoords="offset points", size=8)
