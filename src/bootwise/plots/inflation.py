"""How far the textbook methods misjudge the variance of least squares, by p/n."""

from collections.abc import Sequence

import numpy as np

from bootwise import theory
from bootwise.plots.style import BLUE, GREEN, GREY, ORANGE, Axes, legend_above, new_axes


def inflation(kappas: Sequence[float]) -> Axes:
    """The limiting variance ratios, with a vertical line at each of ``kappas``."""
    ax = new_axes()
    for ratio, last, colour, text in (
        (theory.pairs_inflation, 0.62, ORANGE, "pairs bootstrap"),
        (theory.jackknife_inflation, 0.95, BLUE, "jackknife"),
        (theory.bayesian_inflation, 0.95, GREEN, "Bayesian bootstrap"),
    ):
        grid = np.linspace(0, last, 80)
        ax.plot(grid, ratio(grid), color=colour, label=text)
    ax.axhline(1, color=GREY, linewidth=0.8)
    for kappa in kappas:
        ax.axvline(kappa, color=GREY, linewidth=0.8, linestyle="--")
    ax.set(xlabel="p / n", ylabel="estimated variance / true variance", yscale="log")
    ticks = [0.25, 0.5, 1, 2, 4, 8]
    ax.set_yticks(ticks, [f"{tick:g}" for tick in ticks])
    ax.minorticks_off()
    ax.set(xlim=(0, 1), ylim=(0.25, 10))
    legend_above(ax)
    return ax
