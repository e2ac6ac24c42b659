"""Running a scheme on a problem: the replicates, and the default interval that goes with them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bootwise import schemes
from bootwise.arrays import Floats
from bootwise.calls.statistics import series
from bootwise.calls.statistics.problem import Part, Problem
from bootwise.checks import check_count, check_size
from bootwise.data import containers
from bootwise.data.partitions.source import is_partitioned
from bootwise.engine.blocks import Block
from bootwise.engine.run import Run
from bootwise.errors import MethodError, argument
from bootwise.estimators.base import Choice, Estimator
from bootwise.resampling import subsampling
from bootwise.resampling.bootstrap import resample, textbook
from bootwise.resampling.default import choose, dominance_notes
from bootwise.resampling.replicates import evaluate, failure_notes
from bootwise.resampling.resampled import Resampled
from bootwise.schemes import Bayesian, Multinomial, Parametric, Poisson, Scheme, Subsample
from bootwise.schemes.blocks import Blocks


@dataclass(frozen=True, eq=False)
class Replication:
    """The resampled parts of a problem, and for each of their components the default interval."""

    parts: Sequence[Resampled]
    choices: Sequence[Choice]
    notes: Sequence[str]

    @cached_property
    def replicates(self) -> Floats:
        return np.hstack([part.replicates for part in self.parts])

    def whole(self, estimator: Estimator, replicates: Floats) -> Resampled:
        """For an ``estimator`` of all the parts, with the widest of their expansions."""
        known = [part.expansion for part in self.parts if part.expansion is not None]
        expansion = (max(f for f, _ in known), min(df for _, df in known)) if known else None
        return Resampled(
            estimator, self.parts[0].scheme, replicates, self.parts[0].run, "resampling", expansion
        )

    @property
    def method(self) -> str:
        names = [part.scheme.name for part in self.parts]
        if any(choice.name == "subsampling" for choice in self.choices):
            names.append(Subsample.name)
        return "/".join(dict.fromkeys(names))


def prepare(
    data: Any,
    statistic: Any,
    scheme: str | Scheme | None,
    n_resamples: int,
    run: Run,
    **options: Any,
) -> tuple[Problem, Scheme | None]:
    """The problem and the scheme, if one is named, refusing combinations that make no sense."""
    named = None if scheme is None else schemes.lookup(scheme)
    if is_partitioned(data):
        from bootwise.calls.statistics.partitioned.problem import partitioned_problem

        total = check_count("n_resamples", n_resamples, minimum=2)
        return partitioned_problem(data, statistic, named, total, run, **options), named
    refused: dict[str, str] = {}
    if isinstance(named, Blocks):
        refused["cluster"] = (
            "whole clusters already keep their dependence; pass separate series as strata"
        )
        refused["freq_weights"] = "repeated rows have no place in time; pass the series itself"
    if isinstance(named, Parametric):
        roles = ("cluster", "strata", "weights", "freq_weights")
        refused = dict.fromkeys(roles, "the model must simulate that structure itself")
    for role, reason in refused.items():
        if named is not None and options.get(role) is not None:
            raise MethodError(
                f"the {named.name} scheme cannot be combined with {role}: {reason}", option="scheme"
            )
    real = isinstance(named, Bayesian) or (
        isinstance(named, Poisson) and options["strata"] is not None
    )
    in_order = isinstance(named, Blocks | Parametric)
    problem = Problem.of(data, statistic, run, real_weights=real, in_order=in_order, **options)
    estimator = problem.parts[0].estimator
    if named is not None and real and not estimator.real_weights:
        raise MethodError(
            f"the {named.name} scheme gives weights here that are not whole counts",
            "write the statistic as f(data, w) and pass bootwise.weighted(f), or leave out the "
            "scheme",
            option="scheme",
        )
    if isinstance(named, Bayesian) and estimator.extreme:
        raise MethodError(
            "Bayesian weights never change a maximum or minimum",
            "leave out the scheme",
            option="scheme",
        )
    return problem, named


def replicate(problem: Problem, scheme: Scheme | None, n_resamples: int, run: Run) -> Replication:
    """Resample each independent part from a random stream of its own."""
    total = check_count("n_resamples", n_resamples, minimum=2)
    k = sum(len(part.estimator.names) for part in problem.parts)
    check_size("the replicates", total * k, f"lower {argument('n_resamples')}")
    parts, choices, notes = [], [], []
    for at, part in enumerate(problem.parts):
        stream = "resampling" if len(problem.parts) == 1 else f"resampling {at + 1}"
        resampled, own = _resample(part, scheme, total, run, stream)
        extremes = np.zeros(len(part.estimator.names), dtype=bool)
        if scheme is None and not part.estimator.extreme:
            extremes = subsampling.like_extremes(part.estimator, resampled.replicates, run)
        if extremes.any():
            resampled, more = _subsample_instead(resampled, extremes)
            own += more
        own += failure_notes(part.estimator, resampled.replicates, scheme is not None)
        components = [(p, j) for p in resampled.parts() for j in range(len(p.estimator.names))]
        for (owner, j), extreme in zip(components, extremes, strict=True):
            automatic = scheme is None and not (extreme or part.estimator.extreme)
            choices.append(choose(owner, j) if automatic else textbook(owner, j, extreme))
        if scheme is None and not problem.partitioned:
            tailed = (p for p in part.estimator.parts if np.ptp(p.bounds) > 1)  # not proportions
            own += [note for p in tailed for note in dominance_notes(p)]
        parts.append(resampled)
        notes += own
    if not isinstance(scheme, Blocks | Parametric):
        notes += series.dependence_notes(problem)
    return Replication(parts, choices, notes)


def _resample(
    part: Part, scheme: Scheme | None, total: int, run: Run, stream: str
) -> tuple[Resampled, list[str]]:
    estimator = part.estimator
    notes: list[str] = []
    if part.drawn is not None:
        return Resampled(estimator, Poisson(), part.drawn, run, stream), notes
    if scheme is None and estimator.extreme:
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
