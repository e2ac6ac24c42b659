"""The default interval of the multinomial bootstrap, chosen for each component.

Plain BCa is too short in small samples: the bootstrap's spread has the divisor n, and is itself
uncertain. Every interval here allows for both.
"""

from collections.abc import Callable, Iterator

import numpy as np

from bootwise.arrays import Floats
from bootwise.estimators.base import UNBOUNDED, Choice, Estimator
from bootwise.estimators.statistics.moments import Mean
from bootwise.estimators.statistics.sums import Sums
from bootwise.resampling.influence import Influence
from bootwise.resampling.resampled import Resampled, studentize
from bootwise.results.bca import BCa, Calibrated, Expanded, is_degenerate, median_bias
from bootwise.results.composite import Bounded, Deferred, Raised
from bootwise.results.curves import Curve, Percentile
from bootwise.results.studentized import Guarded, Link

# From this many effective units on, the standard error is known well enough for BCa.
_MANY = 200
# Up to this many units, exact standard errors of all the replicates are cheap.
_FEW = 2000
# One of 30 units or more seldom has this share of the variance, unless the tails are very heavy.
_DOMINANT_SHARE, _ENOUGH_UNITS = 2 / 3, 30


def choose(resampled: Resampled, j: int, refit: bool = True) -> Choice:
    """The interval for component ``j`` of a statistic that has no parts.

    Unless it may ``refit`` the statistic, the interval keeps within the replicates' range.
    """
    estimator, name = resampled.estimator, resampled.estimator.names[j]
    if (exact := estimator.exact_interval()) is not None:
        return exact
    estimate, replicates = estimator.estimate[j : j + 1], resampled.replicates[:, j : j + 1]
    if is_degenerate(estimate, replicates):
        note = (
            f"Every replicate of {name!r} equals the estimate, so its interval is degenerate: "
            "the data show no spread, which does not prove that there is none."
        )
        return Choice(
            "percentile", Percentile.of(np.where(np.isnan(replicates), np.nan, estimate)), (note,)
        )
    if not estimator.smooth:
        return Choice("expanded-percentile", Deferred(lambda: _expanded(resampled, j)))
    if estimator.slopes is None or not refit:
        return _for_callable(resampled, j, replicates[~np.isnan(replicates)])
    build: Callable[[Resampled, int], Curve]
    if _effective_units(resampled.linear.component(j)) >= _MANY:
        method, build = "expanded-bca", _expanded_bca
    elif estimator.units.n_units <= _FEW and estimator.bounds[0] < estimate < estimator.bounds[1]:
        method, build = "bootstrap-t", _guarded
    else:
        method, build = "calibrated-bca", _calibrated
    curve = Deferred(lambda: build(resampled, j))
    return Choice(method, Bounded(curve, estimator.bounds, estimator.usual_range))


def dominance_notes(estimator: Estimator) -> Iterator[str]:
    """For each component whose variance comes mostly from one unit, a note that names it."""
    units = estimator.units
    if not estimator.smooth or estimator.slopes is None or units.size < _ENOUGH_UNITS:
        return
    for name, slopes in zip(estimator.names, np.abs(estimator.slopes), strict=True):
        largest = slopes[at := slopes.argmax()]
        if largest > 0 and (slopes / largest) ** 2 @ units.observed < 1 / _DOMINANT_SHARE:
            unit = (
                f"cluster {units.labels[at]}"
                if units.clustered
                else f"row {units.labels[at]}, counting from 0"
            )
            yield (
                f"The error of {name!r} comes mostly from {unit}. With tails that heavy, every "
                "interval for it misses more often than it states; one for a median, a trimmed "
                "mean, ranks or logarithms does not."
            )


def _for_callable(resampled: Resampled, j: int, values: Floats) -> Choice:
    name, units = resampled.estimator.names[j], resampled.estimator.units
    notes = []
    if units.size < 6:
        notes.append(
            f"The interval for {name!r} cannot pass the replicates' range, which is too short "
            f"with {units.size} units."
        )
    for edge in (values.min(), values.max()):
        if (share := np.mean(values == edge)) > 0.2 and units.size >= 6:
            notes.append(
                f"{share:.0%} of the replicates of {name!r} lie on the boundary {edge:g}, where "
                "the bootstrap is only a rough guide; the default is the expanded percentile."
            )
            curve = Deferred(lambda: _expanded(resampled, j))
            return Choice("expanded-percentile", curve, tuple(notes))
    return Choice("calibrated-bca", Deferred(lambda: _calibrated(resampled, j)), tuple(notes))


def _effective_units(linear: Influence) -> float:
    """How many units of equal influence would pin the variance down as well as these do."""
    largest = np.abs(linear.slopes).max()
    if not largest > 0:
        return 0.0
    squares, copies = (linear.slopes[0] / largest) ** 2, linear.units.observed
    return float((squares @ copies) ** 2 / (squares**2 @ copies))


def _normal_theory(linear: Influence, curved: bool = False) -> tuple[Floats, Floats, bool]:
    """The expansion, and whether it is a floor: only for a plain mean is bootstrap-t enough."""
    return *linear.expansion, curved or linear.units.masses is not None


def _expanded(resampled: Resampled, j: int) -> Curve:
    percentile = Percentile.of(resampled.replicates[:, j : j + 1])
    return Expanded(percentile, *resampled.linear.component(j).expansion)


def _expanded_bca(resampled: Resampled, j: int) -> BCa:
    linear, own = resampled.linear.component(j), slice(j, j + 1)
    estimate, replicates = resampled.estimator.estimate[own], resampled.replicates[:, own]
    plain = BCa.of(estimate, replicates, linear.slopes.T, linear.units.copies)
    return plain.expanded(*linear.expansion)


def _guarded(resampled: Resampled, j: int) -> Curve:
    estimator, linear, own = resampled.estimator, resampled.linear.component(j), slice(j, j + 1)
    values, errors = (part[:, own] for part in resampled.studentized)
    link = Link(*estimator.bounds)
    normal = _normal_theory(linear, curved=not isinstance(estimator, Mean))
    curve = Guarded.of(estimator.estimate[own], linear.se, values, errors, link, *normal)
    least = estimator.least_upper_limit()
    return curve if least is None else Raised(curve, least)


def _calibrated(resampled: Resampled, j: int) -> Curve:
    linear, bca = resampled.linear.component(j), _expanded_bca(resampled, j)
    if not 0 < _effective_units(linear) < _MANY:
        return bca
    part, zero = Sums(linear.slopes, lambda sums: sums[0], linear.units), np.zeros(1)
    part.names, part.slopes = ("linear part",), linear.slopes
    # The stream of the replicates, so that the noise in the two median biases cancels.
    values, errors = studentize(part, len(resampled.replicates), resampled.run, resampled.stream)
    target = Guarded.of(zero, linear.se, values, errors, Link(*UNBOUNDED), *_normal_theory(linear))
    grouped = linear.units is not resampled.estimator.units
    draws = Percentile.of(values)
    bias = bca.bias - (bca.acceleration if grouped else median_bias(zero, draws))
    return Calibrated(bca.inner, draws.ordered[:, 0], target, bias)
