"""Differences, ratios and lifts of a statistic between groups, samples or columns."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from bootwise.arrays import Floats, Ints
from bootwise.calls.statistics.pairing import CONTRASTS, Pairing, check_bases, contrasted
from bootwise.calls.statistics.problem import Problem
from bootwise.calls.statistics.replication import prepare, replicate
from bootwise.calls.statistics.result import Comparison, sides
from bootwise.calls.statistics.statistic import Several, title
from bootwise.checks import check_choice
from bootwise.data.frames import is_frame
from bootwise.data.sampling import ROLES
from bootwise.engine.run import RNG, Run
from bootwise.errors import argument
from bootwise.estimators.base import UNBOUNDED, Choice, Estimator
from bootwise.estimators.compose import Mapped, SideBySide
from bootwise.estimators.statistics.builtin import Builtin
from bootwise.estimators.statistics.sums import OfTwo
from bootwise.resampling.bootstrap import Bootstrapped, textbook
from bootwise.resampling.default import choose
from bootwise.resampling.resampled import Resampled
from bootwise.results import moments
from bootwise.results.function import Function
from bootwise.results.mover import Mover, of_paired_shares
from bootwise.results.uncertainty import Inference
from bootwise.schemes import Scheme, lookup

_EXACT = ("binomial", "score")


def compare(
    data: Any,
    statistic: Any,
    *,
    by: Any = None,
    within: Any = None,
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
) -> Comparison:
    """Compare a statistic in every other group with its value in the ``reference`` group.

    Parameters
    ----------
    by : a label per row, or a column's name. A cluster that spans groups is resampled whole.
        Without it, the arrays or columns of ``data`` are compared; a statistic of two columns
        shares the first, so that ``(labels, old, new)`` compares two models' AUC on the same rows.
    within : a label per row, or a column's name, for a comparison in each segment
    reference : a level of ``by``, or a column's name or position. By default it is one called
        control, or else the first.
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
    check_choice("contrast", contrast, CONTRASTS)
    roles = dict(zip(ROLES, (by, within, cluster, strata, weights, freq_weights), strict=True))
    named = None if scheme is None else lookup(scheme)
    options = {"paired": paired, "vectorized": vectorized, "nan_policy": nan_policy, **roles}
    problem = prepare(data, statistic, named, n_resamples, run, each=by is None, **options)
    pairing = Pairing.of(problem.components, reference, contrast, by_position=by is None)
    estimate, others, bases = problem.estimator.estimate, pairing.others, pairing.bases
    check_bases(estimate[bases], pairing.names, contrast)
    done, notes = replicate(problem, named, n_resamples, run)
    whole = _contrasts(done.whole, done.se, others, bases, pairing.names, contrast)
    exact = np.array([choice.name in _EXACT for choice in done.choices])
    remedy = f"the reference is often 0 or undefined; use {argument('contrast', 'difference')}"
    exact = exact[others] & exact[bases] & (contrast == "difference")
    failures = moments.check_failures(whole.replicates, pairing.names, remedy, exact=exact)
    chosen = dict(_choices(done, whole, pairing, contrast))
    found = Bootstrapped(whole, [whole], [chosen[j] for j in range(len(others))], named is None)
    options = {"scheme": named, "vectorized": vectorized, "n_resamples": n_resamples}
    analysis = problem.analysis(compare, reference=reference, contrast=contrast, **options)
    inference = Inference(done.method, found, (*pairing.notes, *notes, *found.notes, *failures))
    sizes = np.array([component.n_rows for component in problem.components])
    about = sides(estimate[others], estimate[bases], sizes[others], sizes[bases])
    return Comparison.about(
        problem, run, inference, analysis, whole.estimator, scheme=whole.scheme, sides=about
    )._titled(_subject(problem, analysis.statistic, contrast))


def _subject(problem: Problem, statistic: Any, contrast: str) -> str:
    """Such as "Difference in clicks/views". Several statistics are named in their rows."""
    if isinstance(statistic, Several):
        return f"{contrast.title()}s"
    named = problem.samples and is_frame(problem.samples[0].arrays[0]) and problem.samples[0].by
    columns = problem.samples[0].columns if named and isinstance(statistic, Builtin) else []
    return f"{contrast.title()} in {title(statistic, [name for name, _ in columns])}"


def _contrasts(
    source: Resampled, se: Floats, others: Ints, bases: Ints, names: tuple[str, ...], contrast: str
) -> Resampled:
    """The components ``others`` of ``source`` against the components ``bases``."""

    def apply(values: Floats) -> Floats:
        return contrasted(values[..., others], values[..., bases], contrast)

    estimate = source.estimator.estimate
    function = Function(
        apply, estimate, se, apply(estimate), names, scalar_out=len(names) == 1, vectorized=True
    )
    estimator = Mapped(source.estimator, function)
    estimator.bounds, estimator.null = _bounds(source, contrast), float(contrast == "ratio")
    return replace(source, estimator=estimator, replicates=function.rows(source.replicates))


def _bounds(source: Resampled, contrast: str) -> tuple[float, float]:
    """The range of the contrast, as far as that of the statistic tells."""
    if contrast != "difference":
        return UNBOUNDED if (source.replicates < 0).any() else (-float(contrast == "lift"), np.inf)
    span = float(np.ptp([own.bounds for own in source.estimator.parts]))
    return -span, span


def _choices(
    done: Bootstrapped, whole: Resampled, pairing: Pairing, contrast: str
) -> Iterator[tuple[int, Choice]]:
    """The interval of each contrast. It rests on the two statistics alone, and on their units."""
    owners = [(part, own) for part in done.parts for own in part.estimator.parts]
    owner = np.repeat(np.arange(len(owners)), [len(own.names) for _, own in owners])
    dependent: dict[tuple[int, ...], list[int]] = {}
    for j, pair in enumerate(zip(pairing.others, pairing.bases, strict=True)):
        first, second = (done.choices[at] for at in pair)
        subsampled = "subsampling" in (first.name, second.name)
        if done.automatic and owners[owner[pair[0]]][0] is not owners[owner[pair[1]]][0]:
            estimates = done.estimate[pair[0], None], done.estimate[pair[1], None]
            curve = Mover(estimates, (first.curve, second.curve), contrast)
            yield j, Choice("mover", curve, (*first.notes, *second.notes))
        elif contrast == "difference" and first.name == second.name == "binomial":
            both, curves = list(pair), (first.curve, second.curve)
            curve = of_paired_shares(done.estimate[both], curves, done.replicates[:, both])
            yield j, Choice("mover", curve)
        elif done.automatic and not subsampled:
            dependent.setdefault(tuple(np.unique(owner[list(pair)])), []).append(j)
        else:
            yield j, textbook(whole, j, subsampled)
    for used, rows in dependent.items():
        columns, part = np.flatnonzero(np.isin(owner, used)), owners[used[0]][0]
        pooled: Estimator = SideBySide([owners[at][1] for at in used], part.estimator.units).alone
        source = replace(part, estimator=pooled, replicates=done.replicates[:, columns])
        others, bases = (columns.searchsorted(own[rows]) for own in (pairing.others, pairing.bases))
        names = tuple(pairing.names[j] for j in rows)
        own = _contrasts(source, done.se[columns], others, bases, names, contrast)
        if isinstance(pooled, SideBySide) and len(pooled.sums) == 2 and len(rows) == 1:
            fast = OfTwo(
                pooled.sums[others[0]],
                pooled.sums[bases[0]],
                partial(contrasted, contrast=contrast),
                pooled.units,
            )
            fast.names, fast.bounds, fast.estimate = (
                names,
                own.estimator.bounds,
                own.estimator.estimate,
            )
            own = replace(own, estimator=fast)
        yield from ((j, choose(own, at)) for at, j in enumerate(rows))
