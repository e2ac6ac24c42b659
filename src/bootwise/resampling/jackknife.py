"""The jackknife of any estimator: delete-one, grouped and delete-d."""

from dataclasses import dataclass

import numpy as np

from bootwise.arrays import Floats
from bootwise.data.units import Units
from bootwise.display import listed
from bootwise.engine.run import Run
from bootwise.errors import MethodError
from bootwise.estimators.base import Estimator
from bootwise.resampling.influence import left_out, swaps
from bootwise.resampling.replicates import draw, failure_notes
from bootwise.results import moments
from bootwise.results.uncertainty import Factored
from bootwise.schemes.subsets import Subsample

# Past this many units, an estimator with no shortcut is jackknifed in `_GROUPS` groups.
_MOST_UNITS, _GROUPS = 20_000, 5000


@dataclass(frozen=True, eq=False)
class Jackknife:
    """``changes`` has a row for each set that was left out: one of ``units``, or else random."""

    method: str
    uncertainty: Factored
    changes: Floats
    units: Units | None
    notes: tuple[str, ...]


def delete_one(
    estimator: Estimator, run: Run, groups: int | None = None, shares: Floats | None = None
) -> Jackknife:
    """The variance is Σ (1 − 1/nₕ)(Tᵢ − T̄ₕ)², over the units i of each stratum h (Rao et al. 1992).

    The corrected jackknife is Σ mᵢ(Tᵢ − T)², with m the units' ``shares``; in strata, m multiplies
    the terms of the first sum. A component that cannot do without some unit has no standard error.
    """
    units, notes = estimator.units, []
    changes = None if groups else estimator.leave_out(run)
    if changes is None:
        if groups is None and units.n_units > _MOST_UNITS and units.copies is None:
            groups = _GROUPS
            notes.append(
                f"The {units.n_units} units were deleted in {groups} random groups, to save time."
            )
        units, changes = left_out(estimator, run, groups or units.n_units)
    means = units.totals(changes.T if units.copies is None else changes.T * units.copies)
    means /= units.sizes
    if shares is not None and not units.stratified:
        root = changes.T * np.sqrt(shares * units.observed)
    else:
        factors = units.observed * units.spread(1 - 1 / units.sizes)
        if shares is not None:
            factors *= shares if units is estimator.units else shares.mean()
        root = changes.T - units.spread(means)
        root *= np.sqrt(factors)
    bias, failed = means @ (units.sizes - 1), np.zeros(len(means), dtype=np.int64)
    if np.isnan(bias).any():
        failed, unit = np.isnan(changes).sum(axis=0), "cluster" if units.clustered else "row"
        if failed.all():
            raise MethodError(
                f"the estimate fails without {failed.min()} of the {len(changes)} units, so the "
                "jackknife is undefined",
                "use the default method, or a bootstrap",
            )
        notes.append(
            f"Leaving out one {unit} leaves {listed(estimator.names, failed)} undetermined, so "
            "the jackknife has no standard error there."
        )
    if swaps(estimator):
        bias = np.full_like(bias, np.nan)
        notes.append("With strata, the bias is known only for built-in and weighted statistics.")
    method = "jackknife" if units is estimator.units else "grouped-jackknife"
    found = Factored(estimator.estimate, root.T, bias, n_failed=failed)
    return Jackknife(method, found, changes, units, tuple(notes))


def delete_many(estimator: Estimator, d: int, total: int, run: Run) -> Jackknife:
    """(n − d)/d times the variance of T without ``d`` random units (Shao and Wu 1989)."""
    scheme = Subsample(estimator.units.size - d)
    changes = draw(estimator, scheme, total, run, "jackknife") - estimator.estimate
    notes, ratio = failure_notes(estimator, changes, by_name=False), scheme.ratio(estimator.units)
    mean, root = moments.mean_and_root(changes)
    failed = np.isnan(changes).sum(axis=0)
    found = Factored(estimator.estimate, root * np.sqrt(ratio), mean * ratio, n_failed=failed)
    return Jackknife("delete-d-jackknife", found, changes, None, notes)
