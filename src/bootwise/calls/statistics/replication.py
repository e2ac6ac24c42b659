"""Running a scheme on a problem: the replicates, and the default interval that goes with them."""

from typing import Any

import numpy as np

from bootwise.arrays import Floats
from bootwise.calls.statistics import series
from bootwise.calls.statistics.parts import Part
from bootwise.calls.statistics.problem import Problem
from bootwise.checks import check_count
from bootwise.data import containers
from bootwise.data.partitions.source import is_partitioned
from bootwise.data.sampling import ROLES
from bootwise.engine.blocks import Block
from bootwise.engine.run import Run
from bootwise.errors import MethodError
from bootwise.estimators.base import Estimator
from bootwise.resampling import subsampling
from bootwise.resampling.bootstrap import Bootstrapped, resample, textbook
from bootwise.resampling.default import choose, dominance_notes
from bootwise.resampling.replicates import check_replicates, evaluate, failure_notes
from bootwise.resampling.resampled import Resampled
from bootwise.schemes import Bayesian, Multinomial, Parametric, Poisson, Scheme, Subsample
from bootwise.schemes.blocks import Blocks


def prepare(
    data: Any, statistic: Any, scheme: Scheme | None, n_resamples: int, run: Run, **options: Any
) -> Problem:
    """The problem, refusing what the scheme, if one is named, cannot honour."""
    total = check_count("n_resamples", n_resamples, minimum=2)
    if is_partitioned(data):
        from bootwise.calls.statistics.partitioned.problem import partitioned_problem

        return partitioned_problem(data, statistic, scheme, total, run, **options)
    if scheme is None:
        return Problem.of(data, statistic, run, **options)
    scheme.check_roles([role for role in ROLES if options[role] is not None])
    stratified = options["strata"] is not None
    real = isinstance(scheme, Bayesian) or (isinstance(scheme, Poisson) and stratified)
    in_order = isinstance(scheme, Blocks | Parametric)
    problem = Problem.of(data, statistic, run, real_weights=real, in_order=in_order, **options)
    estimator = problem.parts[0].estimator
    if real and not estimator.real_weights:
        raise MethodError(
            f"the {scheme.name} scheme gives weights here that are not whole counts",
            "write the statistic as f(data, w) and pass bootwise.weighted(f), or leave out the "
            "scheme",
            option="scheme",
        )
    if isinstance(scheme, Bayesian) and estimator.extreme:
        rule = "Bayesian weights never change a maximum or minimum"
        raise MethodError(rule, "leave out the scheme", option="scheme")
    return problem


def replicate(
    problem: Problem, scheme: Scheme | None, total: int, run: Run
) -> tuple[Bootstrapped, list[str]]:
    """Resample each independent part from a random stream of its own. Also returns notes."""
    check_replicates(total, sum(len(part.estimator.names) for part in problem.parts))
    parts, choices, notes = [], [], []
    for at, part in enumerate(problem.parts):
        stream = "resampling" if len(problem.parts) == 1 else f"resampling {at + 1}"
        resampled, own = _resample(part, scheme, int(total), run, stream)
        estimator = part.estimator
        extremes = np.zeros(len(estimator.names), dtype=bool)
        if scheme is None and not _all_extreme(estimator):
            extremes = subsampling.like_extremes(estimator, resampled.replicates, run)
            extremes |= [p.extreme for p in estimator.parts for _ in p.names]
        if extremes.any():
            resampled, more = _subsample_instead(resampled, extremes)
            own += more
        own += failure_notes(
            part.estimator, resampled.replicates, scheme is not None, scheme is None
        )
        components = [(p, j) for p in resampled.parts() for j in range(len(p.estimator.names))]
        for (owner, j), extreme in zip(components, extremes, strict=True):
            automatic = scheme is None and not (extreme or owner.estimator.extreme)
            choices.append(choose(owner, j) if automatic else textbook(owner, j, extreme))
        if scheme is None and not problem.partitioned:
            tailed = (p.alone for p in estimator.parts if np.ptp(p.bounds) > 1)  # not proportions
            own += [note for p in tailed for note in dominance_notes(p)]
        parts.append(resampled)
        notes += own
    if not isinstance(scheme, Blocks | Parametric):
        notes += series.dependence_notes(problem)
    whole = Resampled.joined(problem.estimator, parts)
    return Bootstrapped(whole, parts, choices, automatic=scheme is None), notes


def _all_extreme(estimator: Estimator) -> bool:
    return all(part.extreme for part in estimator.parts)


def _resample(
    part: Part, scheme: Scheme | None, total: int, run: Run, stream: str
) -> tuple[Resampled, list[str]]:
    estimator = part.estimator
    notes: list[str] = []
    if part.drawn is not None:
        return Resampled(estimator, Poisson(), part.drawn, run, stream), notes
    if scheme is None and _all_extreme(estimator):
        scheme = Subsample()
        notes.append("The bootstrap fails for a maximum or minimum, so subsampling was used.")
    if isinstance(scheme, Parametric):
        values = _simulate(part, scheme, total, run, stream)
        return Resampled(estimator, scheme, values, run, stream), notes
    resampled, chosen = resample(
        estimator, scheme or Multinomial(), total, run, stream, series.series_of(part)
    )
    return resampled, notes + chosen


def _subsample_instead(resampled: Resampled, which: np.ndarray) -> tuple[Resampled, list[str]]:
    """With the replicates of some components replaced by rescaled subsamples."""
    estimator, run, stream = resampled.estimator, resampled.run, resampled.stream
    total = len(resampled.replicates)
    scheme, values, note = subsampling.rescaled(estimator, Subsample(), total, run, stream, True)
    names = ", ".join(repr(name) for name, own in zip(estimator.names, which, strict=True) if own)
    reason = (
        f"The replicates of {names} pile up on the estimate, as those of a maximum do. The "
        "bootstrap fails there, so subsampling was used."
    )
    values = np.where(which, values, resampled.replicates)
    own = scheme if which.all() else resampled.scheme
    return Resampled(estimator, own, values, run, stream), [reason, note]


def _simulate(part: Part, scheme: Parametric, total: int, run: Run, stream: str) -> Floats:
    samples, k = part.samples, len(part.estimator.names)

    def copy() -> Any:
        own = [containers.take(a, np.arange(len(s.rows))) for s in samples for a in s.arrays]
        return tuple(own) if len(samples) > 1 or samples[0].is_tuple else own[0]

    simulate = scheme.simulator(copy())

    def task(block: Block) -> Floats:
        rng, out = block.generator(), np.full((block.size, k), np.nan)
        for b in range(block.size):
            data = simulate(copy(), rng)
            try:
                out[b] = part.evaluate(data)
            except Exception as error:
                part.estimator.last_error = f"{type(error).__name__}: {error}"
        return out

    return evaluate(task, total, 64, run, stream, holds_gil=True)
