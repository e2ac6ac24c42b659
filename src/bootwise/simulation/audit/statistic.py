"""The world of a general statistic: samples of the user's design from a smoothed population."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from bootwise.arrays import Floats
from bootwise.calls.statistics.binding import classes
from bootwise.calls.statistics.bootstrap import bootstrap
from bootwise.calls.statistics.compare import compare
from bootwise.calls.statistics.delta import delta
from bootwise.calls.statistics.jackknife import jackknife
from bootwise.calls.statistics.problem import Analysis
from bootwise.calls.statistics.result import StatisticResult
from bootwise.data.sample import Sample
from bootwise.data.sampling import ROLES
from bootwise.errors import DataError, Error, MethodError, SizeError
from bootwise.estimators.statistics.builtin import Builtin
from bootwise.schemes.blocks import Blocks
from bootwise.simulation.audit.margins import numeric_columns
from bootwise.simulation.audit.populations import Autoregression, FinitePopulation, with_role
from bootwise.simulation.audit.world import Method, World
from bootwise.simulation.trial import REFUSALS

_FEWEST_UNITS, _MOST_ROWS = 5, 2_000_000
# The rows of a population. A user's function may take quadratic time or memory.
_BUILTIN_ROWS, _FUNCTION_ROWS = 400_000, 5000
# A population value further than this many standard errors from the estimate is not its target.
_IMPLAUSIBLE = 8


def statistic_world(result: StatisticResult, rng: np.random.Generator) -> World:
    analysis, n = result.analysis, result.n_rows
    if n > _MOST_ROWS:
        raise SizeError(
            f"the audit of a statistic takes at most {_MOST_ROWS:,} rows, got {n:,}",
            "audit a random part of them",
        )
    samples, builtin = _samples(analysis), isinstance(analysis.statistic, Builtin)
    if (fewest := min(s.cluster.count if s.cluster else s.count for s in samples)) < _FEWEST_UNITS:
        raise MethodError(
            f"the audit needs {_FEWEST_UNITS} rows or clusters to imitate, got {fewest}"
        )
    if not np.any(result.se):
        raise MethodError(
            "the statistic does not vary in resamples, so there is nothing to simulate"
        )
    extreme = any(part.extreme for part in result._estimator.parts) or (
        analysis.options.get("scheme") is None and "subsampling" in result.default_interval
    )
    tails = "flat" if extreme else "exponential"
    populations: Sequence[FinitePopulation | Autoregression]
    if isinstance(analysis.options.get("scheme"), Blocks):
        populations = series = [Autoregression.of(sample, tails, rng) for sample in samples]
        whole = [own.draw(rng, min(max(_MOST_ROWS // n, 20), 400)) for own in series]
        assumptions = [
            "The series is stationary, with the data's values and a linear autoregression of "
            "their normal scores: it has no trend and no clusters of volatility."
        ]
    else:
        copies = min(max((_BUILTIN_ROWS if builtin else _FUNCTION_ROWS) // n, 4), 2000)
        populations = units = [_units(own, analysis, copies, tails, rng) for own in samples]
        whole = [own.whole for own in units]
        kind = "clusters" if samples[0].cluster else "rows"
        assumptions = [
            f"The {kind} are independent, and groups and strata keep their sizes.",
            "The population is the data with its continuous columns smoothed, and "
            + ("ending just past their extremes." if extreme else "given exponential tails."),
        ]
    assumptions.append(
        "A tail or a rare value that the data do not show is missing from this world too, so with "
        "few rows of skewed data the real miss rates are likely higher."
    )
    draw = partial(_draw, populations)
    truth = _estimate(analysis, whole)
    if (
        np.abs(truth - result.estimate) > _IMPLAUSIBLE * np.asarray(result.se)
    ).any() and not builtin:
        truth = np.mean([_estimate(analysis, draw(rng)) for _ in range(400)], axis=0)
        assumptions.append(
            "The statistic changes with the number of rows, so its mean at this size is the truth."
        )
    methods, own = _methods(result)
    return World(
        title=f"{', '.join(result.names[:3])}{', ...' * (len(result.names) > 3)} of {n} rows",
        assumptions=tuple(assumptions),
        names=result.names,
        truth=truth,
        pooled=result.names,
        draw=draw,
        methods=methods,
        own=own,
        budget=40,
        datasets=(200, 2000),
        tail_replicates=(25, 50),
        refusals=(Error,) if builtin else (Error, *REFUSALS),
    )


def _samples(analysis: Analysis) -> list[Sample]:
    """The independent samples, with frequency weights spelled out as rows."""
    roles = {role: analysis.options[role] for role in ROLES if role in analysis.options}
    try:
        samples = _read(analysis, roles)
    except DataError as error:
        raise MethodError(f"the audit needs complete rows, but {error.problem}") from None
    return [with_role(own.repeated(), "freq_weights", np.ones(own.count)) for own in samples]


def _read(analysis: Analysis, roles: dict[str, Any]) -> list[Sample]:
    if analysis.options.get("paired", True):
        return [Sample.read(analysis.data, **roles)]
    return [
        Sample.read(data, **{role: values[at] for role, values in roles.items()})
        for at, data in enumerate(analysis.data)
    ]


def _units(
    sample: Sample, analysis: Analysis, copies: int, tails: str, rng: np.random.Generator
) -> FinitePopulation:
    # A user's function may take whole numbers for labels.
    kinds = "iuf" if isinstance(analysis.statistic, Builtin) else "f"
    columns = [c for c in numeric_columns(sample) if c.values.dtype.kind in kinds and c.varied]
    return FinitePopulation.of(
        sample, classes(analysis.statistic, sample), columns, copies, tails, rng
    )


def _draw(
    populations: Sequence[FinitePopulation | Autoregression], rng: np.random.Generator
) -> list[Sample]:
    return [population.draw(rng) for population in populations]


def _call(analysis: Analysis, samples: list[Sample], **changes: Any) -> Any:
    """``analysis`` on other samples."""
    for role in ROLES:
        if role in analysis.options:
            values = tuple(sample.role(role) for sample in samples)
            changes[role] = values if len(samples) > 1 else values[0]
    data = tuple(sample.data for sample in samples) if len(samples) > 1 else samples[0].data
    return analysis.rerun(data, workers=1, progress=False, **changes)


def _instead(analysis: Analysis, procedure: Callable[..., Any], **options: Any) -> Analysis:
    """The same statistic and design, by another procedure or with other options."""
    if analysis.procedure is compare:
        procedure = compare
    shared = (*ROLES, "paired")
    kept = {
        k: v for k, v in analysis.options.items() if procedure is analysis.procedure or k in shared
    }
    return replace(analysis, procedure=procedure, data=None, options=kept | options)


def _estimate(analysis: Analysis, samples: list[Sample]) -> Floats:
    bare = _instead(analysis, bootstrap, scheme="multinomial")
    return np.atleast_1d(_call(bare, samples, n_resamples=2, rng=0).estimate)


def _methods(result: StatisticResult) -> tuple[tuple[Method, ...], str]:
    """The methods that may apply, and the label of the user's own."""
    analysis, estimator, n = result.analysis, result._estimator, result.n_rows
    builtin = isinstance(analysis.statistic, Builtin)
    k = len(result.names)
    each = k * (2e-7 + 5e-9 * n) if builtin else 2e-5 + 2e-8 * n
    fixed = 1e-3 * (1 + k) + 3e-7 * n + (0 if builtin else min(n, 1000) * each)

    def method(intervals: dict[str, str], procedure: Any, **options: Any) -> Method:
        answer = partial(_infer, _instead(analysis, procedure, **options), intervals)
        return Method(
            ", ".join(intervals), tuple(intervals), answer, fixed, each * (procedure is bootstrap)
        )

    textbook = ["percentile", "basic", "normal", "bca"]
    # Without exact influence values, a studentized interval needs a bootstrap in each replicate.
    if builtin and all(part.smooth and part.slopes is not None for part in estimator.parts):
        textbook.append("studentized")
    methods = [
        method({"auto": "auto"}, bootstrap, scheme=None),
        method({name: name for name in textbook}, bootstrap, scheme="multinomial"),
    ]
    own, scheme = analysis.procedure.__name__, analysis.options.get("scheme")
    if analysis.procedure in (bootstrap, compare):
        own = "auto" if scheme is None else scheme.name.replace("multinomial", "percentile")
    schemes = {"bayesian": "bayesian", "subsample": "subsample"} if builtin else {}
    if scheme is not None and own != "percentile":
        schemes[own] = scheme
    methods += [method({name: "auto"}, bootstrap, scheme=s) for name, s in schemes.items()]
    if analysis.procedure is not compare:
        for procedure in (jackknife, delta):
            if (builtin and estimator.smooth) or procedure is analysis.procedure:
                methods.append(method({procedure.__name__: "auto"}, procedure))
    return tuple(methods), own


def _infer(
    analysis: Analysis,
    intervals: dict[str, str],
    samples: list[Sample],
    rng: np.random.Generator,
    labels: tuple[str, ...],
    n_resamples: int,
    level: float,
) -> dict[str, tuple]:
    counts = {} if analysis.procedure is delta else {"n_resamples": n_resamples}
    result = _call(analysis, samples, rng=rng, **counts)
    answers = {}
    for label in labels:
        try:
            limits = result.interval(level, method=intervals[label])
            answers[label] = (result.estimate, result.se, *limits)
        except MethodError:
            if len(labels) == 1:
                raise
    return answers
