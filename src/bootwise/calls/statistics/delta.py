"""The delta method: the tangent of T(w) at equal weights."""

from dataclasses import replace
from typing import Any

import numpy as np

from bootwise.calls.statistics.jackknife import looks_like_steps
from bootwise.calls.statistics.parts import Part
from bootwise.calls.statistics.problem import Problem
from bootwise.calls.statistics.result import StatisticResult
from bootwise.calls.statistics.series import dependence_notes
from bootwise.checks import check_choice
from bootwise.data.sampling import ROLES
from bootwise.engine.run import RNG, Run
from bootwise.errors import MethodError, argument
from bootwise.estimators.base import Estimator
from bootwise.estimators.linearisation import Linearisation
from bootwise.resampling.abc import Tangent, second_order_bias, step_function, tangent
from bootwise.resampling.influence import Influence, jackknife_slopes, left_out
from bootwise.results.uncertainty import Factored, Inference
from bootwise.variance.named import VARIANCES, by_name

# Past this many units the bias, which costs an evaluation per unit, needs a shortcut.
_MOST_UNITS = 5000


def delta(
    data: Any,
    statistic: Any,
    *,
    method: str = "delta",
    paired: bool | None = None,
    by: Any = None,
    within: Any = None,
    cluster: Any = None,
    strata: Any = None,
    weights: Any = None,
    freq_weights: Any = None,
    workers: int | None = None,
    progress: bool | None = None,
    nan_policy: str = "raise",
    rng: RNG = None,
) -> StatisticResult:
    """The standard error √(ΣL²) / n from the influence values L, with no resampling.

    The default interval is the normal one; ``interval(method="abc")`` also allows for skewness and
    bias. ``method`` may instead name a sandwich of `bootwise.regress`, which then treats the
    influence values as the residuals of a mean. The other parameters are those of
    `bootwise.bootstrap`; nothing depends on ``rng``.

    Examples
    --------
    >>> import bootwise as bw
    >>> result = bw.delta([1, 2, 4, 7, 11], "mean")
    >>> result.influence.round(6).tolist()
    [-4.0, -3.0, -1.0, 2.0, 6.0]
    """
    run = Run.start(0, workers, progress)
    check_choice("method", method, ("delta", *VARIANCES))
    roles = dict(zip(ROLES, (by, within, cluster, strata, weights, freq_weights), strict=True))
    problem = Problem.of(
        data, statistic, run, paired=paired, nan_policy=nan_policy, real_weights=True, **roles
    )
    notes = dependence_notes(problem)
    tangents = [_tangent(part, run, notes) for part in problem.parts]
    if method == "delta":
        members = [part.estimator for part in problem.parts]
        pairs = zip(members, tangents, strict=True)
        joined = Factored.joined([_with_bias(member, linear, run) for member, linear in pairs])
        found = Inference(method, Tangent(joined, problem.estimator, members, run))
    elif len(tangents) == 1:
        linear, estimator = tangents[0], problem.estimator
        linearised = Linearisation.of_slopes(estimator.estimate, linear.slopes, linear.units)
        found = by_name(method, linearised, estimator.names)
    else:
        raise MethodError(
            f"{argument('method', method)} takes one sample",
            "regress on the groups, or take them one at a time",
            option="method",
        )
    found, analysis = (
        replace(found, notes=(*notes, *found.notes)),
        problem.analysis(delta, method=method),
    )
    known = (lambda: tangents[0]) if len(tangents) == 1 else None
    return StatisticResult.about(problem, run, found, analysis, _linear=known)


def _tangent(part: Part, run: Run, notes: list[str]) -> Influence:
    """The linear part of one independent part."""
    estimator, units = part.estimator, part.estimator.units
    if estimator.real_weights:
        return tangent(estimator, run, "the delta method")
    changes = left_out(estimator, run, units.n_units)[1]
    if np.isnan(changes).any() or looks_like_steps(part, changes):
        raise step_function("the delta method")
    notes.append(
        "The function takes no weights, so its influence values are the jackknife's; "
        "bootwise.weighted gives true derivatives."
    )
    return jackknife_slopes(units, changes)


def _with_bias(estimator: Estimator, linear: Influence, run: Run) -> Factored:
    """The delta method's error, with the bias where it can be had."""
    units, bias = estimator.units, np.full(len(estimator.names), np.nan)
    nothing = np.zeros(units.n_strata)
    if estimator.real_weights and (
        units.n_units <= _MOST_UNITS or estimator.nudged(nothing, nothing) is not None
    ):
        bias = second_order_bias(estimator, linear.se, run)
    return Factored(estimator.estimate, linear.root, bias)
