"""The sample spectrum, the population eigenvalues with intervals, and the edge of the noise."""

from typing import TYPE_CHECKING, Any

import numpy as np

from bootwise.plots.style import BLUE, GREY, ORANGE, Request, legend_above, new_axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LEAST_SHOWN = 20
_LOG_SPREAD = 30


def scree(pca: Any, request: Request) -> "Axes":
    """A component that does not stand clear of the noise has a hollow marker."""
    estimate, low, high = np.atleast_1d(
        pca.eigenvalues.estimate, *pca.eigenvalues.interval(**request.interval)
    )
    sample = pca.sample_spectrum[: max(_LEAST_SHOWN, len(estimate) + 5)]
    sample = sample[sample > 1e-12 * sample[0]]
    rank = np.arange(1, len(estimate) + 1)
    clear = np.array(pca.labels) != "bulk"

    ax = new_axes(request.ax)
    ax.plot(np.arange(1, len(sample) + 1), sample, "x-", color=GREY, linewidth=0.6, label="sample")
    for chosen, fill, text in (
        (clear, BLUE, f"population, with {request.level} interval"),
        (~clear, "white", "population, not clear of the noise"),
    ):
        if chosen.any():
            ax.plot(rank[chosen], estimate[chosen], "o", color=BLUE, mfc=fill, label=text, zorder=3)
    ax.plot(np.r_[rank, rank], np.r_[low, high], "_", color=BLUE)
    if np.isfinite(pca.noise_edge):
        ax.axhline(pca.noise_edge, color=ORANGE, linestyle="--", linewidth=1, label="noise edge")
    if sample[0] > _LOG_SPREAD * np.median(sample):
        ax.set_yscale("log", nonpositive="mask")
    else:
        ax.set_ylim(bottom=0)
    bottom, top = ax.get_ylim()
    ax.vlines(rank, np.clip(low, bottom, top), np.clip(high, bottom, top), color=BLUE)
    ax.set(xlabel="component", ylabel="eigenvalue", ylim=(bottom, top))
    ax.set_xticks(range(1, len(sample) + 1, 1 + len(sample) // 21))
    legend_above(ax, columns=2)
    return ax
