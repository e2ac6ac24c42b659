"""The jackknife: delete-one, grouped and delete-d."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from bootwise.arrays import Floats
from bootwise.calls.statistics.parts import Part
from bootwise.calls.statistics.problem import Problem
from bootwise.calls.statistics.result import StatisticResult
from bootwise.calls.statistics.series import dependence_notes
from bootwise.checks import check_count
from bootwise.data.sampling import ROLES
from bootwise.engine.run import RNG, Run
from bootwise.errors import MethodError, OptionError
from bootwise.estimators.base import Estimator
from bootwise.resampling.influence import jackknife_slopes
from bootwise.resampling.jackknife import Jackknife, delete_many, delete_one
from bootwise.results.uncertainty import Factored, Inference


def jackknife(
    data: Any,
    statistic: Any,
    *,
    d: int = 1,
    groups: int | None = None,
    paired: bool | None = None,
    by: Any = None,
    within: Any = None,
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
    roles = dict(zip(ROLES, (by, within, cluster, strata, weights, freq_weights), strict=True))
    problem = Problem.of(data, statistic, run, paired=paired, nan_policy=nan_policy, **roles)
    d, total = check_count("d", d), check_count("n_resamples", n_resamples, 2)
    parts = [_jackknife(part, d, groups, total, run) for part in problem.parts]
    notes = [*dependence_notes(problem), *(note for part in parts for note in part.notes)]
    method = "/".join(dict.fromkeys(part.method for part in parts))
    found = Inference(method, Factored.joined([part.uncertainty for part in parts]), tuple(notes))
    values = [_values(own, part.estimator) for own, part in zip(parts, problem.parts, strict=True)]
    linear, scalar = None, problem.estimator.scalar
    if parts[0].units is problem.estimator.units:
        linear = partial(jackknife_slopes, parts[0].units, parts[0].changes)
    analysis = problem.analysis(jackknife, d=d, groups=groups, n_resamples=n_resamples)
    leave_out = tuple(values) if len(values) > 1 else values[0][:, 0 if scalar else slice(None)]
    return StatisticResult.about(problem, run, found, analysis, leave_out=leave_out, _linear=linear)


def _jackknife(part: Part, d: int, groups: int | None, total: int, run: Run) -> Jackknife:
    estimator = part.estimator
    _check(estimator, d, groups)
    if d > 1:
        return delete_many(estimator, d, total, run)
    found = delete_one(estimator, run, groups)
    if not looks_like_steps(part, found.changes):
        return found
    found = delete_many(estimator, d := estimator.units.size // 2, total, run)
    note = (
        "The statistic looks like a step function, as a quantile is, for which deleting "
        f"one unit is not valid; {d} were deleted at a time instead."
    )
    return replace(found, notes=(note, *found.notes))


def _values(found: Jackknife, estimator: Estimator) -> Floats:
    """The statistic without each set, with single units in the order of the data."""
    values = estimator.estimate + found.changes
    return values[estimator.units.in_data_order] if found.units is estimator.units else values


def _check(estimator: Estimator, d: int, groups: int | None) -> None:
    n, least = estimator.units.size, int(np.ceil(np.sqrt(estimator.units.size)))
    if estimator.extreme:
        raise MethodError(
            "no jackknife is valid for a maximum or minimum", "use bootwise.bootstrap"
        )
    if not estimator.smooth and (d < least or groups is not None):
        raise MethodError(
            f"the jackknife is not valid for a quantile unless it deletes at least √n = {least} "
            "units at a time",
            f"pass d={max(n // 2, least)}, or use bootwise.bootstrap",
        )
    if d > 1 and groups is not None:
        raise OptionError("pass either d or groups, not both", option="d")
    if d > n - estimator.units.n_strata:
        raise OptionError(
            f"d must leave a unit in each stratum, but it is {d} of {n} units", option="d"
        )
    if groups is not None and check_count("groups", groups, 2) > n:
        raise OptionError(
            f"groups must be at most the number of units, {n}, got {groups}", option="groups"
        )
    if groups is not None and estimator.units.copies is not None:
        raise MethodError("frequency weights cannot be split into groups", "leave out groups")


def looks_like_steps(part: Part, values: Floats) -> bool:
    """Whether a user's function takes only a few leave-one-out values on data that take many."""
    if part.estimator.compiled or len(values) < 10:
        return False
    few = 3 * part.estimator.units.n_strata
    spread = np.ptp(values, axis=0)
    levels = np.round((values - values[0]) / np.where(spread > 0, spread, 1), 6)
    distinct = [len(np.unique(column)) for column in levels.T]
    columns = (np.asarray(column) for sample in part.samples for _, column in sample.columns)
    varied = any(x.dtype.kind in "iuf" and len(np.unique(x)) > few for x in columns)
    return varied and min(distinct) <= min(few, len(values) // 3)
