"""Figures of results, one kind to a file. They read only a result's public attributes."""

from collections.abc import Callable, Sequence
from typing import Any

from bootwise.checks import check_choice
from bootwise.errors import MethodError
from bootwise.plots.event_study import event_study
from bootwise.plots.forest import forest
from bootwise.plots.histogram import histogram
from bootwise.plots.influence import influence, jackknife
from bootwise.plots.scree import scree
from bootwise.plots.style import Axes, Request

_KINDS: dict[str, Callable[[Any, Request], Axes]] = {
    "event-study": event_study,
    "forest": forest,
    "histogram": histogram,
    "influence": influence,
    "jackknife": jackknife,
    "scree": scree,
}
# The attributes, of which a result must have one, for the kinds that not every result can give.
_NEEDS = {
    "event-study": {"event_study", "reference_time"},
    "scree": {"sample_eigenvalues"},
    "influence": {"influence", "leverage"},
    "jackknife": {"jackknife_after_bootstrap"},
}
# With more rows no single one matters, and the figure takes longer than the analysis.
_JACKKNIFE_ROWS = 5000


def kinds(result: Any) -> list[str]:
    """The kinds of figure that suit ``result``, best first."""
    if _has(result, "scree"):
        return ["scree"]
    if result.method.endswith("permutation"):
        return ["histogram"]
    drawn = result.replicates is not None
    suited = ["forest"] if len(result.names) > 1 or not drawn else []
    if hasattr(result, "reference_time") or getattr(result, "is_event_study", False):
        suited.insert(0, "event-study")
    if drawn:
        suited.append("histogram")
    if _has(result, "influence"):
        suited.append("influence")
    if drawn and _has(result, "jackknife") and result.n_rows <= _JACKKNIFE_ROWS:
        suited.append("jackknife")
    return suited


def plot(
    result: Any,
    kind: str = "auto",
    *,
    ax: "Axes | None" = None,
    names: str | Sequence[str] | None = None,
    standardize: bool | None = None,
    row_labels: Sequence[Any] | None = None,
    confidence_level: float = 0.95,
    method: str = "auto",
    alternative: str = "two-sided",
    simultaneous: bool = False,
) -> Axes:
    """Draw a result on ``ax``, or on a new figure, and return the axes.

    Parameters
    ----------
    kind : ``"histogram"`` of the replicates, ``"forest"`` of the estimates, ``"scree"``,
        ``"influence"``, ``"event-study"``, or ``"jackknife"`` for the jackknife after the
        bootstrap.
    names : the components to draw. Kinds that show one component take the first.
    standardize : whether a forest plot divides each row by its standard error. By default it
        keeps the data's units, in panels where scales differ; ``False`` keeps one axis.
    row_labels : what influence plots call each row of the data, or in regression each row used.
        By default it is the position, from 0.
    confidence_level, method, alternative, simultaneous : as in `Result.interval`.

    Examples
    --------
    >>> import bootwise as bw
    >>> ax = bw.bootstrap([1, 2, 4, 7, 11, 16], "mean", rng=0).plot()
    >>> ax.get_xlabel()
    'mean'
    """
    if check_choice("kind", kind, ("auto", *_KINDS)) == "auto":
        kind = kinds(result)[0]
    if kind in _NEEDS and not _has(result, kind):
        raise MethodError(f"this result has no {kind!r} plot", f"use one of {kinds(result)}")
    interval = {
        "confidence_level": confidence_level,
        "method": method,
        "alternative": alternative,
        "simultaneous": simultaneous,
    }
    return _KINDS[kind](result, Request(ax, names, standardize, row_labels, interval))


def _has(result: Any, kind: str) -> bool:
    """Whether ``result`` has what ``kind`` needs. Unlike ``hasattr``, it computes no property."""
    return not (_NEEDS[kind].isdisjoint(dir(result)) or getattr(result, "partitioned", False))
