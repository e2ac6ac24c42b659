"""The miss rate of each method in an audit."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from bootwise.plots.style import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    Axes,
    label,
    legend_above,
    new_axes,
    rows_of_text,
)

if TYPE_CHECKING:
    import pandas as pd

_COLOURS = {"too narrow": ORANGE, "too wide": BLUE, "sound": GREEN, "unclear": GREY}


def miss_rates(
    summary: "pd.DataFrame", level: float, sound: Sequence[float], ax: Any = None
) -> Axes:
    """From `Audit.summary`. ``sound`` bounds the shaded band, in multiples of the stated rate."""
    ax = new_axes(ax, 7.2, 1.5 + 0.3 * len(summary))
    stated = 100 * (1 - level)
    ax.axvspan(stated * sound[0], stated * sound[1], color=GREEN, alpha=0.12, linewidth=0)
    ax.axvline(stated, color=GREY, linewidth=0.8, linestyle="--")
    for at, row in enumerate(summary.itertuples()):
        colour = _COLOURS[row.verdict]
        rate, worst = 100 * row.miss_rate, 100 * row.worst_miss_rate
        ax.errorbar(rate, at, xerr=200 * row.miss_rate_mc, fmt="o", color=colour, markersize=5)
        if row.worst:
            ax.plot(worst, at, "D", color=colour, markerfacecolor="white", markersize=5)
            name = label(row.worst, 16)
            ax.annotate(name, (worst, at), (6, 0), textcoords="offset points", va="center", size=8)
    ax.errorbar([], [], xerr=[], fmt="o", color=GREY, label="average, ± 2 Monte Carlo errors")
    if summary.worst.astype(bool).any():
        ax.plot([], [], "D", color=GREY, markerfacecolor="white", label="worst component")
    ax.set_xlim(0, 1.12 * ax.get_xlim()[1])
    ax.set_xlabel(f"% of {100 * level:g}% intervals that miss")
    rows_of_text(ax, summary.index, summary.verdict)
    legend_above(ax)
    return ax
