"""The figures of the published experiments. Each takes the table and the experiment's samples."""

from collections.abc import Callable, Mapping
from functools import partial
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

from bootwise import theory
from bootwise.plots.simplex import surfaces
from bootwise.plots.style import BLUE, GREEN, GREY, ORANGE, PALE, Axes

if TYPE_CHECKING:
    import pandas as pd

Samples = Mapping[Any, Any]
_COLOURS = (ORANGE, BLUE, GREEN, "#CC79A7", "#E69F00", "#000000")


def figure(experiment: str, table: "pd.DataFrame", samples: Samples) -> Axes:
    """Draw the experiment on a new figure, and return its first axes."""
    return _FIGURES.get(experiment, _miss_rates)(table, samples)


def _panels(rows: int, columns: int, xlabel: str, ylabel: str, **sharing: Any) -> list[Axes]:
    from matplotlib import pyplot

    size = (max(3.3 * columns, 6), 1.4 + 2.5 * rows)
    whole, axes = pyplot.subplots(
        rows, columns, figsize=size, layout="constrained", squeeze=False, **sharing
    )
    whole.supxlabel(xlabel, fontsize=10)
    whole.supylabel(ylabel, fontsize=10)
    for ax in axes.flat:
        ax.spines[["top", "right"]].set_visible(False)
    return list(axes.flat)


def _finish(axes: list[Axes]) -> Axes:
    """One legend for all the panels."""
    entries: dict[str, Any] = {}
    for ax in axes:
        handles, labels = ax.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
    options: Any = {"loc": "outside upper center", "ncols": 7, "frameon": False, "fontsize": 9}
    axes[0].figure.legend(entries.values(), entries.keys(), **options)
    return axes[0]


def _curves(ax: Axes, table: "pd.DataFrame", by: str, order: list[str], unit: float = 1) -> None:
    """A line with error bars for each value of ``by``, and crosses for what was published."""
    for name, own in table.groupby(by, sort=False):
        colour = "black" if name == "auto" else _COLOURS[order.index(name)]
        style = {"color": colour, "marker": "o", "markersize": 3.5, "label": name}
        ax.errorbar(own.kappa, unit * own.estimate, 2 * unit * own.se, **style)
        if "published" in own and own.published.notna().any():
            ax.plot(own.kappa, unit * own.published, "x", color=colour)
            ax.plot([], [], "x", color=GREY, label="published, 500 rows")


def _miss_rates(table: "pd.DataFrame", samples: Samples) -> Axes:
    errors, losses = table.errors.unique(), table.loss.unique()
    ylabel = "% of 95% intervals that miss"
    axes = _panels(len(errors), len(losses), "p / n", ylabel, sharex=True, sharey=True)
    methods = [name for name in table.method.unique() if name != "auto"]
    for ax, (law, loss) in zip(axes, product(errors, losses), strict=True):
        _curves(ax, table[(table.errors == law) & (table.loss == loss)], "method", methods, 100)
        ax.axhline(5, color=GREY, linewidth=0.8, linestyle="--")
        ax.set_title(f"{loss} loss, {law} errors", fontsize=10)
    axes[0].set_ylim(bottom=-0.5)
    return _finish(axes)


def _inflation(ylabel: str, power: float, table: "pd.DataFrame", samples: Samples) -> Axes:
    (ax,) = axes = _panels(1, 1, "p / n", ylabel)
    _curves(ax, table, "loss", list(table.loss.unique()))
    grid = np.linspace(0, 0.5, 51)
    limit = theory.pairs_inflation(grid) ** power
    ax.plot(grid, limit, color="black", linestyle="--", label="theory, squared loss")
    ax.axhline(1, color=GREY, linewidth=0.8)
    return _finish(axes)


def _risk(table: "pd.DataFrame", samples: Samples) -> Axes:
    (ax,) = axes = _panels(1, 1, "p / n", "risk / true risk")
    for (loss, errors), own in table.groupby(["loss", "method"], sort=False):
        style: Any = {"color": BLUE if loss == "Huber" else ORANGE, "label": f"{loss}, {errors}"}
        ax.plot(own.kappa, own.estimate, "-" if errors == "predicted" else ":", **style)
    ax.axhline(1, color=GREY, linewidth=0.8)
    ax.legend(frameon=False, fontsize=9)
    return axes[0]


def _boxes(ylabel: str, scale: str, table: "pd.DataFrame", samples: Samples) -> Axes:
    """``samples`` holds the bootstrap's values and the true one, by rows, spike and p/n."""
    laws, spikes, kappas = (list(dict.fromkeys(part)) for part in zip(*samples, strict=True))
    axes = _panels(len(spikes), len(laws), "p / n", ylabel, sharex=True, sharey="col")
    for ax, (spike, law) in zip(axes, product(spikes, laws), strict=True):
        values, true = zip(*(samples[law, spike, kappa] for kappa in kappas), strict=True)
        drawn = ax.boxplot(
            values, patch_artist=True, manage_ticks=False, label="bootstrap", sym="."
        )
        for box, median in zip(drawn["boxes"], drawn["medians"], strict=True):
            box.set_facecolor(PALE)
            median.set_color("black")
        places = range(1, len(kappas) + 1)
        ax.plot(places, true, "*", color=ORANGE, markersize=9, zorder=3, label="truth")
        ax.set_xticks(places, map(str, kappas))
        ax.set_yscale(scale)
        ax.set_title(f"{law}, c = {spike}", fontsize=10)
    return _finish(axes)


def _null_laws(table: "pd.DataFrame", samples: Samples) -> Axes:
    axes = _panels(2, 2, "error in the top eigenvalue", "cumulative probability", sharey=True)
    for ax, ((law, kappa), (errors, levels, drawn)) in zip(axes, samples.items(), strict=True):
        lines = ax.plot(drawn[:30].T, levels, color=BLUE, alpha=0.4, linewidth=0.8)
        lines[0].set_label("bootstrap, a line per data set")
        ax.plot(np.quantile(errors, levels), levels, color=ORANGE, linewidth=2, label="true")
        ax.set_title(f"{law}, p / n = {kappa}", fontsize=10)
    return _finish(axes)


def _maximum(table: "pd.DataFrame", samples: Samples) -> Axes:
    (ax,) = axes = _panels(1, 1, "n × (end − maximum)", "cumulative probability")
    for (name, values), colour in zip(samples.items(), ("black", ORANGE, BLUE), strict=True):
        ax.ecdf(values, color=colour, label=name)
    ax.set_xlim(-0.3, 6)
    return _finish(axes)


_FIGURES: dict[str, Callable[["pd.DataFrame", Samples], Axes]] = {
    "width": partial(_inflation, "pairs width / normal-theory width", 0.5),
    "variance": partial(_inflation, "pairs variance / true variance", 1),
    "risk": _risk,
    "eigenvalue-bias": partial(_boxes, "bias of the top eigenvalue", "linear"),
    "eigenvalue-variance": partial(_boxes, "bootstrap variance / true variance", "log"),
    "eigenvalue-law": _null_laws,
    "maximum": _maximum,
    "simplex": lambda table, samples: surfaces(samples),
}
