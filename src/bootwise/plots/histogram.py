"""The replicates of one component, with its estimate and interval."""

from typing import Any

import numpy as np

from bootwise.arrays import Floats
from bootwise.display import rounded
from bootwise.errors import MethodError
from bootwise.plots.style import BLUE, ORANGE, PALE, Axes, Request, label, legend_above, new_axes

_BINS = 50


def histogram(result: Any, request: Request) -> Axes:
    """Replicates with few distinct values, as a median's, are drawn as spikes."""
    if result.replicates is None:
        raise MethodError(f"{result.method!r} draws no replicates", 'use kind="forest"')
    at = request.components(result)[0]
    permuted = result.method.endswith("permutation")  # its replicates are the null law
    limits = [result.se * np.nan] * 2 if permuted else result.interval(**request.interval)
    estimate, se, low, high = (v[at] for v in np.atleast_1d(result.estimate, result.se, *limits))
    draws = result.replicates.reshape(len(result.replicates), -1)[:, at]
    draws = draws[np.isfinite(draws)]
    if not draws.size:
        raise MethodError(
            f"every replicate of {result.names[at]!r} failed", "name another component"
        )
    shown = _without_far_tails(draws)

    ax = new_axes(request.ax)
    values, counts = np.unique(shown, return_counts=True)
    if len(values) <= 3 * _BINS and 5 * len(values) < len(shown):
        ax.vlines(values, 0, counts, color=PALE, linewidth=np.clip(150 / len(values), 1.5, 8))
    else:
        ax.hist(shown, np.linspace(values[0], values[-1], _BINS + 1).tolist(), color=PALE)
    ax.axvline(estimate, color=BLUE, label=f"estimate {rounded(estimate, se)}")
    text = f"{request.level} interval [{rounded(low, se)}, {rounded(high, se)}]"
    for limit in filter(np.isfinite, (low, high)):
        ax.axvline(limit, color=ORANGE, linestyle="--", label=text)
        text = "_"
    beyond = f" ({len(draws) - len(shown)} off the axis)" if len(shown) < len(draws) else ""
    drawn = "permutations" if permuted else "resamples"
    ax.set(xlabel=label(result.names[at], 70), ylabel=drawn + beyond, ylim=(0, None))
    legend_above(ax)
    return ax


def _without_far_tails(draws: Floats) -> Floats:
    """A few wild replicates, as of a ratio, would squeeze the rest into one bar."""
    low, high = np.quantile(draws, [0.01, 0.99])
    reach = high - low
    return draws[(low - reach <= draws) & (draws <= high + reach)] if reach else draws
