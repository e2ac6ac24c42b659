"""The default's note on a coefficient that rests on one or two clusters."""

from collections.abc import Iterator

import numpy as np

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


def few_clusters_notes(names: tuple[str, ...], found: Sandwich) -> Iterator[str]:
    resting: dict[tuple[str, ...], list[str]] = {}
    directions = unit_rows(found.transform)[0]
    for variance in found.by_cluster:
        for j in np.flatnonzero((found.df < _MANY_DF) & (found.se > 0)):
            if labels := _leading(variance, directions[j]):
                resting.setdefault(labels, []).append(names[j])
    for labels, own in list(resting.items())[:_MOST_NAMED]:
        few, their = ("one cluster", "its") if len(labels) == 1 else ("two clusters", "their")
        yield (
            f"{listed(own)} rest{'s' * (len(own) == 1)} on {few} ({listed(labels)}), too few to "
            f"show the size of {their} own errors. The interval borrows that from the other "
            f"clusters, and assumes {their} variance to be at most about {TUNING.hedge:g} times "
            "the others'."
        )
    if rest := [name for own in list(resting.values())[_MOST_NAMED:] for name in own]:
        yield f"These also rest on one or two clusters each: {listed(rest)}."


def _leading(variance: ClusterVariance, direction: np.ndarray) -> tuple[str, ...]:
    shares = variance.terms(variance.linear.basis @ direction).modelled
    order = np.argsort(-shares, kind="stable")[:2]
    held = shares[order].cumsum() / shares.sum()
    chosen = order[: 1 + (held[0] < MOST)] if held[-1] >= MOST else order[:0]
    return tuple(str(label) for label in variance.cluster.levels[np.sort(chosen)])
