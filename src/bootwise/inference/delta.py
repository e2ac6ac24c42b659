"""The delta method: the tangent of T(w) at equal weights."""

from typing import Any

import numpy as np

from bootwise.engine.run import RNG, Run
from bootwise.inference.abc import abc, second_order_bias, step_function, tangent
from bootwise.inference.influence import jackknife_slopes, leave_out
from bootwise.inference.jackknife import looks_like_steps
from bootwise.inference.result import StatisticResult
from bootwise.inference.series import dependence_notes
from bootwise.inference.study import Part, Study
from bootwise.results.composite import Deferred, stack

# Past this many units the bias, which costs an evaluation per unit, needs a shortcut.
_MOST_UNITS = 5000


def delta(
    data: Any,
    statistic: Any,
    *,
    paired: bool | None = None,
    by: Any = None,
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
    bias. The parameters are those of `bootwise.bootstrap`; nothing depends on ``rng``.

    Examples
    --------
    >>> import bootwise as bw
    >>> result = bw.delta([1, 2, 4, 7, 11], "mean")
    >>> result.influence.round(6).tolist()
    [-4.0, -3.0, -1.0, 2.0, 6.0]
    """
    run = Run.start(0, workers, progress)
    study = Study.of(
        data,
        statistic,
        paired=paired,
        nan_policy=nan_policy,
        real_weights=True,
        by=by,
        cluster=cluster,
        strata=strata,
        weights=weights,
        freq_weights=freq_weights,
    )
    notes, members = dependence_notes(study), [part.functional for part in study.parts]
    parts = [_delta(part, run, notes) for part in study.parts]
    sizes = [len(member.names) for member in members]
    curve = Deferred(lambda: stack([abc(member, run) for member in members], sizes))
    return StatisticResult.of_parts(
        study, run, notes, parts, analysis=study.analysis(delta), _curves={"abc": curve}
    )


def _delta(part: Part, run: Run, notes: list[str]) -> dict[str, Any]:
    """The fields of the result for one independent part."""
    functional = part.functional
    design, bias = functional.design, np.full(len(functional.names), np.nan)
    if functional.real_weights:
        linear, nothing = tangent(functional, run, "the delta method"), np.zeros(design.n_strata)
        if design.n_units <= _MOST_UNITS or functional.nudged(nothing, nothing) is not None:
            bias = second_order_bias(functional, linear.se, run)
    else:
        values = leave_out(functional, run, design.n_units)[1]
        if np.isnan(values).any() or looks_like_steps(part, values):
            raise step_function("the delta method")
        linear = jackknife_slopes(design, values, functional.estimate)
        notes.append(
            "The function takes no weights, so its influence values are the jackknife's; "
            "bootwise.weighted gives true derivatives."
        )
    return {"se": linear.se, "bias": bias, "method": "delta", "_cov": linear.cov, "_linear": linear}
