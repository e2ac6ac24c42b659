"""The variance of three numbers as a surface over their weights (Breheny's lecture on the
geometry of the bootstrap). The delta method, the jackknife and the bootstrap each measure it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np

from bootwise.arrays import Floats
from bootwise.calls.statistics.delta import delta
from bootwise.simulation.experiments.base import Effort, Measurements, row
from bootwise.stats import weighted

_DATA = np.array([1.0, 2.0, 4.0])


@dataclass(frozen=True, eq=False)
class Surface:
    """Weights are in rows of three, and a plane is given by its heights over the vertices."""

    height: Callable[[Floats], Floats]
    tangent_plane: Floats
    jackknife_plane: Floats
    left_out: Floats
    resamples: Floats
    chances: Floats


def simplex(effort: Effort) -> Measurements:
    left_out = (1 - np.eye(3)) / 2
    counts = [np.bincount(picks, minlength=3) for picks in product(range(3), repeat=3)]
    resamples, ways = np.unique(np.divide(counts, 3), axis=0, return_counts=True)
    rows, samples, chances = [], {}, ways / ways.sum()
    for name, statistic in (("unbiased", _unbiased), ("plug-in", _plug_in)):
        height, tangent = partial(statistic, _DATA), delta(_DATA, weighted(statistic))
        jackknife, drawn = height(left_out), height(resamples)
        planes = tangent.estimate + tangent.influence, jackknife.sum() - 2 * jackknife
        samples[name] = Surface(height, *planes, left_out, resamples, chances)
        quantities = {
            "value": tangent.estimate,
            "delta s.e.": tangent.se,
            "jackknife s.e.": np.sqrt(2 * jackknife.var()),
            "bootstrap s.e.": np.sqrt(chances @ (drawn - chances @ drawn) ** 2),
        }
        rows += [row({"estimator": name, "quantity": q}, v) for q, v in quantities.items()]
    note = (
        "The data are 1, 2 and 4, and the bootstrap is exact, over all 27 resamples. The unbiased "
        "variance is the plug-in over 1 − Σw², and 0 where one value has all the weight."
    )
    return Measurements(rows, (note,), samples)


def _plug_in(x: Floats, w: Floats) -> Floats:
    return w @ x**2 - (w @ x) ** 2


def _unbiased(x: Floats, w: Floats) -> Floats:
    return _plug_in(x, w) / np.maximum(1 - np.square(w).sum(axis=-1), 1e-12)
