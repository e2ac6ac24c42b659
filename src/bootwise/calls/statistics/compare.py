"""Differences, ratios and lifts of a statistic between groups, samples or columns."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

import numpy as np

from bootwise.arrays import Floats, Ints
from bootwise.calls.statistics.problem import Problem
from bootwise.calls.statistics.replication import prepare, replicate
from bootwise.calls.statistics.result import StatisticResult
from bootwise.checks import check_choice, suggestion
from bootwise.data.sampling import ROLES
from bootwise.engine.run import RNG, Run
from bootwise.errors import DataError, OptionError, argument
from bootwise.estimators.base import UNBOUNDED, Choice
from bootwise.estimators.compose import Mapped
from bootwise.resampling.bootstrap import Bootstrapped, textbook
from bootwise.resampling.default import choose
from bootwise.results import moments
from bootwise.results.function import Function
from bootwise.results.mover import Mover
from bootwise.results.uncertainty import Inference
from bootwise.schemes import Scheme, lookup

_FORMS = {"difference": "{} - {}", "ratio": "{} / {}", "lift": "{} / {} - 1"}


def compare(
    data: Any,
    statistic: Any,
    *,
    by: Any = None,
    reference: Any = None,
    contrast: str = "difference",
    paired: bool | None = None,
    scheme: str | Scheme | None = None,
    vectorized: bool | None = None,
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
    """Compare a statistic in every other group with its value in the ``reference`` group.

    Parameters
    ----------
    by : a label per row, or a column's name. A cluster that spans groups is resampled whole.
        Without it, the arrays or columns of ``data`` are compared; a statistic of two columns
        shares the first, so that ``(labels, old, new)`` compares two models' AUC on the same rows.
    reference : a level of ``by``, or a column's name or position; by default the first
    contrast : ``"difference"``, ``"ratio"``, or ``"lift"``, which is the ratio less 1

    The other parameters are those of `bootwise.bootstrap`.

    Examples
    --------
    >>> import bootwise as bw
    >>> result = bw.compare([1, 2, 3, 5, 6, 7], "mean", by=list("aaabbb"), rng=0)
    >>> result.names, result.estimate
    (('b - a',), 4.0)
    """
    run = Run.start(rng, workers, progress)
    check_choice("contrast", contrast, _FORMS)
    roles = dict(zip(ROLES, (by, cluster, strata, weights, freq_weights), strict=True))
    named = None if scheme is None else lookup(scheme)
    options = {"paired": paired, "vectorized": vectorized, "nan_policy": nan_policy, **roles}
    problem = prepare(data, statistic, named, n_resamples, run, each=by is None, **options)
    others, bases, names = _pairs(problem, reference, contrast, by_position=by is None)
    estimate = problem.estimator.estimate
    if contrast != "difference" and not estimate[bases].all():
        raise DataError(
            f"a {contrast} needs a reference other than 0",
            f"use {argument('contrast', 'difference')}",
            option="contrast",
        )

    def apply(values: Floats) -> Floats:
        if contrast == "difference":
            return values[..., others] - values[..., bases]
        return values[..., others] / values[..., bases] - (contrast == "lift")

    done, notes = replicate(problem, named, n_resamples, run)
    function = Function(
        apply,
        estimate,
        done.se,
        apply(estimate),
        names,
        scalar_out=len(names) == 1,
        vectorized=True,
    )
    estimator, replicates = Mapped(problem.estimator, function), function.rows(done.replicates)
    remedy = f"the reference is often 0 or undefined; use {argument('contrast', 'difference')}"
    failures = moments.check_failures(replicates, names, remedy)
    estimator.bounds = _bounds(problem, done.replicates, contrast)
    estimator.null = float(contrast == "ratio")
    resampled = replace(done.whole, estimator=estimator, replicates=replicates)
    choices = []
    for j, pair in enumerate(zip(others, bases, strict=True)):
        subsampled = any(done.choices[own].name == "subsampling" for own in pair)
        if named is None and len(done.parts) > 1:
            choices.append(_recovered(done, estimate, pair, contrast))
        elif named is None and not subsampled:
            choices.append(choose(resampled, j))
        else:
            choices.append(textbook(resampled, j, subsampled))
    found = Bootstrapped(resampled, [resampled], choices, automatic=named is None)
    options = {"scheme": named, "vectorized": vectorized, "n_resamples": n_resamples}
    analysis = problem.analysis(compare, reference=reference, contrast=contrast, **options)
    inference = Inference(done.method, found, (*notes, *found.notes, *failures))
    return StatisticResult.about(
        problem, run, inference, analysis, estimator, scheme=resampled.scheme
    )


def _pairs(
    problem: Problem, reference: Any, contrast: str, by_position: bool
) -> tuple[Ints, Ints, tuple[str, ...]]:
    """For each contrast, the component, the one that it is set against, and a name."""
    labels = problem.estimator.names
    groups = problem.groups or labels
    if len(groups) < 2:
        raise DataError(
            f"there is nothing to compare {str(groups[0])!r} with",
            f"pass {argument('by', '')} with two levels or more, or several arrays or columns",
        )
    width, rest = divmod(len(labels), len(groups))
    own = [
        label.removeprefix(f"{groups[j // width]}: ")
        for j, label in enumerate(labels[: len(labels) - rest])
    ]
    if rest or (width > 1 and own != own[:width] * len(groups)):
        raise DataError("the statistic must have the same components in every group")
    base = _position(groups, reference, by_position)
    others = np.array([j for j in range(len(labels)) if j // width != base])
    names = tuple(
        (f"{own[j]}: " if width > 1 else "")
        + _FORMS[contrast].format(groups[j // width], groups[base])
        for j in others
    )
    return others, base * width + others % width, names


def _bounds(problem: Problem, replicates: Floats, contrast: str) -> tuple[float, float]:
    """The range of the contrast, as far as that of the statistic tells."""
    if contrast != "difference":
        return UNBOUNDED if (replicates < 0).any() else (-float(contrast == "lift"), np.inf)
    ends = [own.bounds for part in problem.parts for own in part.estimator.parts]
    span = float(np.max(ends) - np.min(ends))
    return -span, span


def _position(groups: Sequence[Any], reference: Any, by_position: bool) -> int:
    if reference is None:
        return 0
    for j, group in enumerate(groups if isinstance(reference, Hashable) else ()):
        if _same_date(group, reference) or group == reference or str(group) == str(reference):
            return j
    if by_position and isinstance(reference, int) and 0 <= reference < len(groups):
        return reference
    known = [str(group) for group in groups]
    raise OptionError(
        "reference must be one of "
        f"{', '.join(map(repr, known[:10]))}{', ...' * (len(known) > 10)}, got {reference!r}",
        suggestion(reference, known),
        option="reference",
    )


def _same_date(group: Any, reference: Any) -> bool:
    """Whether ``group`` is a date, and ``reference`` that date in any form, such as text."""
    if not isinstance(group, np.datetime64 | datetime):
        return False
    import pandas as pd

    return pd.to_datetime(reference, errors="coerce") == group


def _recovered(
    done: Bootstrapped, estimate: Floats, pair: tuple[int, int], contrast: str
) -> Choice:
    """The interval for independent groups, from the default interval of each."""
    first, second = (done.choices[j] for j in pair)
    estimates = estimate[pair[0], None], estimate[pair[1], None]
    curve = Mover(estimates, (first.curve, second.curve), contrast)
    return Choice("mover", curve, (*first.notes, *second.notes))
