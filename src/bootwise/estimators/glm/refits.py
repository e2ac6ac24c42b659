"""Maximum-likelihood fits to many sets of weights or outcomes, all started from one point."""

from dataclasses import replace
from functools import partial

import numpy as np

from bootwise.arrays import Floats, Ints
from bootwise.estimators.glm.ascent import Local
from bootwise.estimators.glm.information import inverse_roots, solved
from bootwise.estimators.glm.likelihood import Likelihood
from bootwise.estimators.glm.separation import undetermined

_STEPS = 40
# A direction with under this share of its usual information may have been lost.
_SUSPECT = 1e-5


def refitted(
    likelihood: Likelihood, start: Floats, masses: Floats, y: Floats, tolerance: float
) -> tuple[Floats, dict[int, Floats]]:
    """The (b, p) maximisers, and the `undetermined` directions of those that have any.

    ``masses`` and ``y`` are (b, n), or one row that serves for all. Each fit computes its
    information once, and gets by on gradients from there.
    """
    family, basis, count = likelihood.family, likelihood.basis, max(len(masses), len(y))
    information = family.information(likelihood.predictors(start))
    roots = inverse_roots(basis, masses * information)
    sound = np.einsum("bij,bij->b", roots, roots) * likelihood.usual_information < _SUSPECT**-2

    def own(values: Floats, which: Ints) -> Floats:
        return values if len(values) in (1, len(which)) else values[which]

    def objective(points: Floats, which: Ints) -> Local:
        values, scores = family.terms(own(y, which), likelihood.predictors(points))
        scores *= (weights := own(masses, which))
        return Local(np.vecdot(values, weights), scores @ basis, partial(solved, own(roots, which)))

    roots[~sound] = 0
    starts = np.tile(start, (count, 1))
    points, peaks = likelihood.ascend(objective, starts, tolerance, most_steps=_STEPS)
    # On the way to a separation, some row that mattered comes to tell nothing.
    shrunk = family.information(likelihood.predictors(points)) < np.sqrt(_SUSPECT) * information
    lost = {}
    for b in np.flatnonzero(np.isnan(peaks) | ~sound | (shrunk & (masses > 0)).any(axis=1)):
        single = replace(likelihood, masses=masses[b % len(masses)], y=y[b % len(y)])
        points[b] = single.maximum(points[b])
        if (null := undetermined(single, points[b])[0]).size:
            lost[int(b)] = null
    return points, lost
