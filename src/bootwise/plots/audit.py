"""The miss rate of each method in an audit."""

from typing import TYPE_CHECKING

import numpy as np

from bootwise.plots.style import BLUE, GREEN, GREY, ORANGE, label, legend_above, new_axes

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

_COLOURS = {"too narrow": ORANGE, "too wide": BLUE, "sound": GREEN, "unclear": GREY}


def miss_rates(
    summary: "pd.DataFrame", level: float, sound: tuple[float, float], ax: "Axes | None" = None
) -> "Axes":
    """From `Audit.summary`. ``sound`` bounds the shaded band, in multiples of the stated rate."""
    ax = new_axes(ax, 7.2, 1.5 + 0.3 * len(summary))
    stated, y = 100 * (1 - level), np.arange(len(summary))
    ax.axvspan(stated * sound[0], stated * sound[1], color=GREEN, alpha=0.12, linewidth=0)
    ax.axvline(stated, color=GREY, linewidth=0.8, linestyle="--")
    for at, row in zip(y, summary.itertuples(), strict=True):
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
    ax.set(xlim=(0, 1.12 * ax.get_xlim()[1]), ylim=(len(summary) - 0.4, -0.6))
    ax.set_xlabel(f"% of {100 * level:g}% intervals that miss")
    ax.set_yticks(y, summary.index)
    verdicts = ax.secondary_yaxis("right")
    verdicts.set_ticks(y, summary.verdict, fontsize=9)
    verdicts.tick_params(length=0)
    verdicts.spines["right"].set_visible(False)
    legend_above(ax)
    return ax
