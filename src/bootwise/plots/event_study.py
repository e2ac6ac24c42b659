"""Effects by period against a reference period, with pointwise and simultaneous intervals."""

from typing import Any

import numpy as np

from bootwise.display import percent
from bootwise.errors import OptionError
from bootwise.plots.style import BLUE, GREY, PALE, Axes, Request, label, legend_above, new_axes

_MOST_TICKS, _MOST_LETTERS = 25, 70


def event_study(result: Any, request: Request) -> Axes:
    """The simultaneous band holds for all the periods that are drawn."""
    study = result if hasattr(result, "reference_time") else result.event_study()
    shown, times = study, study.times
    if request.names is not None:
        chosen = _chosen(result, study, request)
        shown, times = study[[study.names[j] for j in chosen]], times[chosen]
    at = np.searchsorted(times, study.reference_time)
    x, names = np.insert(times, at, study.reference_time), list(shown.names)
    names.insert(at, study.reference)
    estimate = np.insert(shown.estimate, at, 0)
    pointwise, band = (
        np.insert(
            [*shown.interval(**{**request.interval, "simultaneous": together})], at, 0, axis=1
        )
        for together in (False, True)
    )
    ends = np.append(band[np.isfinite(band)], estimate)
    view = np.array([ends.min(), ends.max()]) + np.array([-0.06, 0.06]) * (np.ptp(ends) or 1)

    ax, level = new_axes(request.ax, 7.2), percent(request.interval["confidence_level"])
    low, high = np.clip(band, *view)
    width = 0.5 * np.diff(x).min()
    bars = ax.bar(x, high - low, width, low, color=PALE, linewidth=0)
    lines = ax.vlines(x, *np.clip(pointwise, *view), color=BLUE)
    ax.plot(times, shown.estimate, "o", color=BLUE, markersize=5)
    (hollow,) = ax.plot(study.reference_time, 0, "o", color=BLUE, markerfacecolor="white")
    lines.set_label(f"{level} pointwise")
    bars.set_label(f"{level} simultaneous")
    hollow.set_label("reference period")
    ax.axhline(0, color=GREY, linewidth=0.8, zorder=1)
    relative = x[0] < 0 <= x[-1]
    if relative:
        onset = (x[x < 0].max() + x[x >= 0].min()) / 2
        ax.axvline(onset, color=GREY, linewidth=0.8, linestyle="--", zorder=1)
    step = max(-(-len(x) // _MOST_TICKS), -(-sum(map(len, names)) // _MOST_LETTERS))
    ticks = slice(at % step, None, step)
    ax.set_xticks(
        x[ticks], [label(name).replace("-", "−", name[0] == "-") for name in names[ticks]]
    )
    ax.set_ylim(*view)
    ax.set_xlabel("periods since the event" if relative else "period")
    ax.set_ylabel(f"effect on {label(study.response)}")
    legend_above(ax)
    return ax


def _chosen(result: Any, study: Any, request: Request) -> list[int]:
    """The periods that are named, or whose coefficients in the fit are."""
    named = request.components(result)
    if result is study:
        return sorted(named)
    wanted = {result.names[j] for j in named}
    if not (chosen := [j for j, name in enumerate(study.coefficients) if name in wanted]):
        remedy = f"name some such as {study.coefficients[-1]!r}"
        raise OptionError(
            "none of those coefficients is in the event study", remedy, option="names"
        )
    return chosen
