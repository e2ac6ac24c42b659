"""The default's note on a coefficient that rests on one or two clusters."""

from collections.abc import Iterator

import numpy as np

from bootwise.arrays import Floats
from bootwise.display import listed
from bootwise.engine.algebra import unit_rows
from bootwise.estimators.regression.tuning import TUNING
from bootwise.variance.cluster_variance import ClusterVariance
from bootwise.variance.sandwich import Sandwich

# A coefficient rests on the clusters that hold this much of its variance, if they are one or two.
MOST = 0.75
# Two such clusters leave under 1 degree of freedom to themselves, so more than this rules them out.
_MANY_DF = 10
_MOST_NAMED = 3
_LEAST_SEEN = 0.25


def few_clusters_notes(names: tuple[str, ...], found: Sandwich) -> Iterator[str]:
    resting: dict[str, list[str]] = {}
    directions = unit_rows(found.transform)[0]
    for variance in found.by_cluster:
        for j in np.flatnonzero((found.df < _MANY_DF) & (found.se > 0)):
            if text := _assumed(variance, directions[j]):
                resting.setdefault(text, []).append(names[j])
    for text, own in list(resting.items())[:_MOST_NAMED]:
        yield f"{listed(own)} rest{'s' * (len(own) == 1)} on {text}"
    if rest := [name for own in list(resting.values())[_MOST_NAMED:] for name in own]:
        yield f"These also rest on one or two clusters each: {listed(rest)}."


def _assumed(variance: ClusterVariance, direction: Floats) -> str:
    """The one or two clusters on which an estimate rests, if so, and what its interval assumes."""
    terms = variance.terms(variance.linear.basis @ direction)
    order = np.argsort(-terms.modelled, kind="stable")[:2]
    held = terms.modelled[order].cumsum() / (total := terms.modelled.sum())
    if held[-1] < MOST:
        return ""
    chosen = np.sort(order[: 1 + (held[0] < MOST)])
    few, their = ("one cluster", "its") if len(chosen) == 1 else ("two clusters", "their")
    labels = listed([str(label) for label in variance.cluster.levels[chosen]])
    text = f"{few} ({labels}), too few to show the size of {their} own errors. "
    # Clusters that serve as its controls hold about 1 / G of the variance.
    if terms.seen.sum() * variance.count < _LEAST_SEEN * total or variance.count <= len(chosen):
        return text + (
            "No other cluster makes the same comparison, so the interval rests on a model of "
            "the rows' errors. It is too narrow if those drift or share more than the model knows."
        )
    return text + (
        f"The interval borrows that from the other clusters, and assumes {their} variance to be "
        f"at most about {TUNING.hedge:g} times the others'."
    )
