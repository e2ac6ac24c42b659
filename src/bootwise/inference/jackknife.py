"""The jackknife: delete-one, grouped and delete-d."""

from typing import Any

import numpy as np

from bootwise.arrays import Floats
from bootwise.checks import check_count
from bootwise.engine.run import RNG, Run
from bootwise.errors import MethodError, OptionError
from bootwise.inference.influence import jackknife_slopes, leave_out, swaps
from bootwise.inference.replication import check_failures
from bootwise.inference.resampled import draw
from bootwise.inference.result import StatisticResult
from bootwise.inference.series import dependence_notes
from bootwise.inference.study import Part, Study
from bootwise.results import moments
from bootwise.schemes import Subsample
from bootwise.stats.base import Functional

# Past this many units, a statistic with no shortcut is jackknifed in `_GROUPS` groups.
_MOST_UNITS, _GROUPS = 20_000, 5000


def jackknife(
    data: Any,
    statistic: Any,
    *,
    d: int = 1,
    groups: int | None = None,
    paired: bool | None = None,
    by: Any = None,
    cluster: Any = None,
    strata: Any = None,
    weights: Any = None,
    freq_weights: Any = None,
    n_resamples: int = 9999,
    rng: RNG = None,
    workers: int | None = None,
    progress: bool | None = None,
    nan_policy: str = "raise",
) -> StatisticResult:
    """The jackknife's standard error and bias, with the normal interval.

    Parameters
    ----------
    d : how many rows or clusters to delete at once. Above 1, ``n_resamples`` random sets are
        deleted. Quantiles need a ``d`` of at least √n. With ``by``, this and ``groups`` apply
        within each level.
    groups : delete, in turn, each of this many random groups of units

    The other parameters are those of `bootwise.bootstrap`. The values of the statistic are in the
    result's ``leave_out``.

    Examples
    --------
    >>> import bootwise as bw
    >>> result = bw.jackknife([1, 2, 4, 7, 11], "var")
    >>> round(result.estimate - result.bias, 6)  # the unbiased variance
    16.5
    """
    run = Run.start(rng, workers, progress)
    study = Study.of(
        data,
        statistic,
        paired=paired,
        nan_policy=nan_policy,
        by=by,
        cluster=cluster,
        strata=strata,
        weights=weights,
        freq_weights=freq_weights,
    )
    notes, total = dependence_notes(study), check_count("n_resamples", n_resamples, 2)
    parts = [
        _jackknife(part, check_count("d", d), groups, total, run, notes) for part in study.parts
    ]
    analysis = study.analysis(jackknife, d=d, groups=groups, n_resamples=n_resamples)
    return StatisticResult.of_parts(study, run, notes, parts, analysis=analysis)


def _jackknife(
    part: Part, d: int, groups: int | None, total: int, run: Run, notes: list[str]
) -> dict[str, Any]:
    """The fields of the result for one independent part."""
    _check(part.functional, d, groups)
    if d == 1:
        fields = _delete_one(part.functional, groups, run, notes)
        if not looks_like_steps(part, fields["leave_out"]):
            return fields
        d = part.functional.design.size // 2
        notes.append(
            "The statistic looks like a step function, as a quantile is, for which deleting "
            f"one unit is not valid; {d} were deleted at a time instead."
        )
    return _delete_many(part.functional, d, total, run, notes)


def _check(functional: Functional, d: int, groups: int | None) -> None:
    n, least = functional.design.size, int(np.ceil(np.sqrt(functional.design.size)))
    if functional.extreme:
        raise MethodError(
            "no jackknife is valid for a maximum or minimum", "use bootwise.bootstrap"
        )
    if not functional.smooth and (d < least or groups is not None):
        raise MethodError(
            f"the jackknife is not valid for a quantile unless it deletes at least √n = {least} "
            "units at a time",
            f"pass d={max(n // 2, least)}, or use bootwise.bootstrap",
        )
    if d > 1 and groups is not None:
        raise OptionError("pass either d or groups, not both", option="d")
    if d > n - functional.design.n_strata:
        raise OptionError(
            f"d must leave a unit in each stratum, but it is {d} of {n} units", option="d"
        )
    if groups is not None and check_count("groups", groups, 2) > n:
        raise OptionError(
            f"groups must be at most the number of units, {n}, got {groups}", option="groups"
        )
    if groups is not None and functional.design.copies is not None:
        raise MethodError("large frequency weights cannot be split into groups", "leave out groups")


def looks_like_steps(part: Part, values: Floats) -> bool:
    """Whether a user's function takes only a few leave-one-out values on data that take many."""
    if part.functional.compiled or len(values) < 10:
        return False
    few = 3 * part.functional.design.n_strata
    spread = np.ptp(values, axis=0)
    levels = np.round((values - values[0]) / np.where(spread > 0, spread, 1), 6)
    distinct = [len(np.unique(column)) for column in levels.T]
    columns = (np.asarray(column) for sample in part.samples for _, column in sample.columns)
    varied = any(x.dtype.kind in "iuf" and len(np.unique(x)) > few for x in columns)
    return varied and min(distinct) <= min(few, len(values) // 3)


def _delete_one(
    functional: Functional, groups: int | None, run: Run, notes: list[str]
) -> dict[str, Any]:
    n, nothing = functional.design.n_units, np.zeros(functional.design.n_strata)
    if groups is None and n > _MOST_UNITS and functional.nudged(nothing, nothing) is None:
        groups = _GROUPS
        notes.append(f"The {n} units were deleted in {groups} random groups, to save time.")
    design, values = leave_out(functional, run, groups or n)
    if (failed := int(np.isnan(values).any(axis=1).sum())) > 0:
        raise MethodError(
            f"the statistic fails without {failed} of the {len(values)} units, so the jackknife "
            "is undefined",
            "use bootwise.bootstrap",
        )
    linear = jackknife_slopes(design, values, functional.estimate)
    scaled = linear.slopes * np.sqrt(
        design.observed * design.spread(design.sizes / (design.sizes - 1))
    )
    shifts = design.totals((values - functional.estimate).T * design.observed) / design.sizes
    bias = shifts @ (design.sizes - 1)
    if swaps(functional):
        bias = np.full_like(bias, np.nan)
        notes.append("With strata, the bias is known only for built-in and weighted statistics.")
    grouped = design is not functional.design
    return {
        "se": np.linalg.norm(scaled, axis=1),
        "bias": bias,
        "method": "grouped-jackknife" if grouped else "jackknife",
        "leave_out": values if grouped else values[design.in_data_order],
        "_cov": scaled @ scaled.T,
        "_linear": None if grouped else linear,
    }


def _delete_many(
    functional: Functional, d: int, total: int, run: Run, notes: list[str]
) -> dict[str, Any]:
    scheme = Subsample(functional.design.size - d)
    values = draw(functional, scheme, total, run, "jackknife")
    n_failed, failures = check_failures(functional, values)
    notes += failures
    bias, se = moments.bias_and_se(functional.estimate, values)
    ratio = scheme.ratio(functional.design)
    return {
        "se": se * np.sqrt(ratio),
        "bias": bias * ratio,
        "method": "delete-d-jackknife",
        "leave_out": values,
        "n_failed": n_failed,
        "_cov": moments.covariance(values) * ratio,
    }
