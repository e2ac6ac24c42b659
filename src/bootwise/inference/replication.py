"""Running a scheme on a study: the replicates, and the default interval that goes with them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bootwise import schemes
from bootwise.arrays import Floats
from bootwise.checks import check_count, check_size
from bootwise.engine.blocks import Block
from bootwise.engine.run import Run
from bootwise.errors import MethodError, argument
from bootwise.inference import series, subsampling
from bootwise.inference.default import choose
from bootwise.inference.influence import evaluate
from bootwise.inference.resampled import Resampled, draw
from bootwise.inference.study import Part, Study
from bootwise.partitioned.source import is_partitioned
from bootwise.results import moments
from bootwise.results.bca import is_degenerate
from bootwise.results.composite import Deferred
from bootwise.results.curves import Percentile, basic
from bootwise.schemes import Bayesian, Multinomial, Parametric, Poisson, Scheme, Subsample
from bootwise.schemes.blocks import Blocks
from bootwise.schemes.subsets import Smaller
from bootwise.stats import containers
from bootwise.stats.base import Choice, Functional


@dataclass(frozen=True, eq=False)
class Replication:
    """The resampled parts of a study, and for each of their components the default interval."""

    parts: Sequence[Resampled]
    choices: Sequence[Choice]
    notes: Sequence[str]

    @cached_property
    def replicates(self) -> Floats:
        return np.hstack([part.replicates for part in self.parts])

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
) -> tuple[Study, Scheme | None]:
    """The study and the scheme, if one is named, refusing combinations that make no sense."""
    named = None if scheme is None else schemes.lookup(scheme)
    if is_partitioned(data):
        from bootwise.inference.pooled import pooled_study

        total = check_count("n_resamples", n_resamples, minimum=2)
        return pooled_study(data, statistic, named, total, run, **options), named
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
    study = Study.of(data, statistic, real_weights=real, in_order=in_order, **options)
    functional = study.parts[0].functional
    if named is not None and real and not functional.real_weights:
        raise MethodError(
            f"the {named.name} scheme gives weights here that are not whole counts",
            "write the statistic as f(data, w) and pass bootwise.weighted(f), or leave out the "
            "scheme",
            option="scheme",
        )
    if isinstance(named, Bayesian) and functional.extreme:
        raise MethodError(
            "Bayesian weights never change a maximum or minimum",
            "leave out the scheme",
            option="scheme",
        )
    return study, named


def replicate(study: Study, scheme: Scheme | None, n_resamples: int, run: Run) -> Replication:
    """Resample each independent part from a random stream of its own."""
    total = check_count("n_resamples", n_resamples, minimum=2)
    k = sum(len(part.functional.names) for part in study.parts)
    check_size("the replicates", total * k, f"lower {argument('n_resamples')}")
    parts, choices, notes = [], [], []
    for at, part in enumerate(study.parts):
        stream = "resampling" if len(study.parts) == 1 else f"resampling {at + 1}"
        resampled, own = _resample(part, scheme, total, run, stream)
        extremes = np.zeros(len(part.functional.names), dtype=bool)
        if scheme is None and not part.functional.extreme:
            extremes = subsampling.like_extremes(part.functional, resampled.replicates, run)
        if extremes.any():
            resampled, more = _subsample_instead(resampled, extremes)
            own += more
        check_failures(part.functional, resampled.replicates)
        components = [(p, j) for p in resampled.parts() for j in range(len(p.functional.names))]
        for (owner, j), extreme in zip(components, extremes, strict=True):
            automatic = scheme is None and not (extreme or part.functional.extreme)
            choices.append(choose(owner, j) if automatic else textbook(owner, j, extreme))
        parts.append(resampled)
        notes += own
    if not isinstance(scheme, Blocks | Parametric):
        notes += series.dependence_notes(study)
    return Replication(parts, choices, notes)


def check_failures(functional: Functional, replicates: Floats) -> tuple[Any, tuple[str, ...]]:
    """`moments.count_failures`, with the cause."""
    cause = f"raised {functional.last_error}" if functional.last_error else "was not finite"
    return moments.count_failures(
        replicates,
        f"the statistic {cause}. If it needs every group or class, pass those as strata; "
        f"{argument('scheme', 'bayesian')} never leaves a row out",
    )


def textbook(resampled: Resampled, j: int, subsampled: bool = False) -> Choice:
    """The interval that goes with a named scheme."""
    scheme, name = resampled.scheme, resampled.functional.names[j]
    estimate, values = resampled.functional.estimate[j : j + 1], resampled.replicates[:, j : j + 1]
    notes: tuple[str, ...] = ()
    if is_degenerate(estimate, values):
        notes = (f"Every replicate of {name!r} equals the estimate: its interval is degenerate.",)
    elif resampled.functional.extreme and not isinstance(scheme, Smaller | Parametric):
        notes = (
            f"The {scheme.name} bootstrap is not valid for a maximum or minimum: its interval "
            "cannot pass the data, and so misses the true end. Leave out the scheme.",
        )
    if subsampled or isinstance(scheme, Smaller):
        method = "basic" if isinstance(scheme, schemes.MOutOfN) else "subsampling"
        return Choice(method, Deferred(lambda: basic(estimate, values)), notes)
    return Choice("percentile", Deferred(lambda: Percentile.of(values)), notes)


def _resample(
    part: Part, scheme: Scheme | None, total: int, run: Run, stream: str
) -> tuple[Resampled, list[str]]:
    functional = part.functional
    notes: list[str] = []
    if part.drawn is not None:
        return Resampled(functional, Poisson(), part.drawn, run, stream), notes
    if scheme is None and functional.extreme:
        scheme = Subsample()
        notes.append("The bootstrap fails for a maximum or minimum, so subsampling was used.")
    scheme = scheme or Multinomial()
    if isinstance(scheme, Blocks):
        scheme, note = series.with_length(scheme, part)
        notes.append(note)
    if isinstance(scheme, Smaller):
        extreme = functional.extreme
        scheme, values, note = subsampling.rescaled(functional, scheme, total, run, stream, extreme)
        notes.append(note)
    elif isinstance(scheme, Parametric):
        values = _simulate(part, scheme, total, run, stream)
    else:
        values = draw(functional, scheme, total, run, stream)
    return Resampled(functional, scheme, values, run, stream), notes


def _subsample_instead(resampled: Resampled, which: np.ndarray) -> tuple[Resampled, list[str]]:
    """With the replicates of some components replaced by rescaled subsamples."""
    functional, run, stream = resampled.functional, resampled.run, resampled.stream
    total = len(resampled.replicates)
    scheme, values, note = subsampling.rescaled(functional, Subsample(), total, run, stream, True)
    names = ", ".join(repr(name) for name, own in zip(functional.names, which, strict=True) if own)
    reason = (
        f"The replicates of {names} pile up on the estimate, as those of a maximum do. The "
        "bootstrap fails there, so subsampling was used."
    )
    values = np.where(which, values, resampled.replicates)
    own = scheme if which.all() else resampled.scheme
    return Resampled(functional, own, values, run, stream), [reason, note]


def _simulate(part: Part, scheme: Parametric, total: int, run: Run, stream: str) -> Floats:
    samples, k = part.samples, len(part.functional.names)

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
                part.functional.last_error = f"{type(error).__name__}: {error}"
        return out

    return evaluate(task, total, 64, run, stream, compiled=False)
