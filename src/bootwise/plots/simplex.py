"""A statistic of three observations as a surface over the triangle of their weights."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bootwise.plots.style import BLUE, GREEN, GREY, ORANGE, PALE, Axes

_CORNERS = np.array([[0, 0], [1, 0], [0.5, np.sqrt(0.75)]])
_STEPS = 30


def surfaces(by_name: Mapping[str, Any]) -> Axes:
    """A row for each surface: with its tangent plane, jackknife plane and bootstrap points."""
    from matplotlib import pyplot

    options = {"projection": "3d", "computed_zorder": False}
    whole, axes = pyplot.subplots(
        len(by_name), 3, figsize=(11, 3.8 * len(by_name)), subplot_kw=options, layout="constrained"
    )
    lattice = [(i, j, _STEPS - i - j) for i in range(_STEPS + 1) for j in range(_STEPS + 1 - i)]
    grid = (np.array(lattice) + 1e-3) / (_STEPS + 3e-3)  # just inside, where every height exists
    for (name, surface), (tangent, jackknife, bootstrap) in zip(by_name.items(), axes, strict=True):
        heights = np.r_[0, surface.height(grid), surface.tangent_plane, surface.jackknife_plane]
        for ax in (tangent, jackknife, bootstrap):
            ax.plot_trisurf(*(grid @ _CORNERS).T, surface.height(grid), color=PALE, alpha=0.8)
            _frame(ax, heights.min(), heights.max())
        _plane(tangent, surface.tangent_plane, ORANGE)
        _points(tangent, surface, np.full((1, 3), 1 / 3), ORANGE, 40)
        _plane(jackknife, surface.jackknife_plane, GREEN)
        _points(jackknife, surface, surface.left_out, GREEN, 40)
        _points(bootstrap, surface, surface.resamples, BLUE, 450 * surface.chances)
        tangent.set_title(f"{name}: tangent plane", fontsize=10)
        jackknife.set_title(f"{name}: jackknife plane", fontsize=10)
        bootstrap.set_title(f"{name}: resamples, by probability", fontsize=10)
    whole.supylabel("variance", fontsize=10)
    return axes[0, 0]


def _frame(ax: Any, low: float, high: float) -> None:
    ax.plot(*_CORNERS[[0, 1, 2, 0]].T, 0, color=GREY, linewidth=0.8, zorder=0)
    for at, corner in enumerate(_CORNERS + 0.2 * (_CORNERS - _CORNERS.mean(axis=0)), start=1):
        ax.text(*corner, 0, f"$w_{at}$", ha="center", va="center")
    ax.set(xticks=[], yticks=[], zlim=(low, high))
    ax.view_init(elev=24, azim=-50)


def _plane(ax: Any, heights: np.ndarray, colour: str) -> None:
    ax.plot_trisurf(*_CORNERS.T, heights, color=colour, alpha=0.2, shade=False)
    ax.plot(*_CORNERS[[0, 1, 2, 0]].T, heights[[0, 1, 2, 0]], color=colour, linewidth=1)


def _points(ax: Any, surface: Any, weights: np.ndarray, colour: str, sizes: Any) -> None:
    places, heights = weights @ _CORNERS, surface.height(weights)
    for place, height in zip(places, heights, strict=True):
        ax.plot(*np.tile(place, (2, 1)).T, [0, height], ":", color=colour, linewidth=0.8)
    ax.scatter(*places.T, heights, s=sizes, color=colour, depthshade=False, zorder=5)
