"""`audit`: from a result, through a simulated world, to a verdict on each method."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import cycle, pairwise
from typing import Any
from zlib import crc32

import numpy as np

from bootwise.arrays import Floats
from bootwise.calls.pca.result import PCAResult
from bootwise.calls.regression.glm.result import GLMResult
from bootwise.calls.regression.result import RegressionResult
from bootwise.calls.statistics.result import StatisticResult
from bootwise.checks import check_choice, check_count, check_fraction, check_size
from bootwise.engine.blocks import Block, block_size
from bootwise.engine.run import RNG, Run
from bootwise.engine.threads import one_blas_thread
from bootwise.errors import Error, InputTypeError, MethodError, OptionError
from bootwise.results.result import Result
from bootwise.simulation.audit.family import family_world
from bootwise.simulation.audit.findings import Audit
from bootwise.simulation.audit.regression import regression_world
from bootwise.simulation.audit.spectrum import spectrum_world
from bootwise.simulation.audit.statistic import statistic_world
from bootwise.simulation.audit.tally import Tally
from bootwise.simulation.audit.world import Method, World
from bootwise.simulation.scores import Records
from bootwise.simulation.trial import FIELDS

Answer = dict[str, Floats]  # the `FIELDS` by label
_FEWEST_DATASETS = 10
# A method that gives no answer on this many data sets does not apply.
_PATIENCE = 10
_FEWEST_FITS, _MOST_FITS = 300, 4000


def audit(
    result: Result,
    *,
    methods: str | Sequence[str] | None = None,
    confidence_level: float = 0.95,
    n_datasets: int | None = None,
    n_resamples: int | None = None,
    rng: RNG = None,
    workers: int | None = None,
    progress: bool | None = None,
) -> Audit:
    """Measure how often each method's intervals miss, in a simulated world like the data.

    Parameters
    ----------
    result : from `regress` (or its ``contrast``, or a plain linear model's ``predict``), `pca`,
        `bootstrap`, `compare`, `jackknife` or `delta`
    methods : those to run; by default all that apply
    n_datasets, n_resamples : the simulated data sets for each method, and the replicates on each.
        By default they follow from the method's cost, so cheap methods get more.

    Examples
    --------
    >>> import bootwise as bw
    >>> rng = np.random.default_rng(0)
    >>> fit = bw.regress(rng.normal(size=(60, 29)), rng.normal(size=60))
    >>> found = bw.audit(fit, methods=["auto", "residual", "jackknife"], n_datasets=100, rng=0)
    >>> found.summary()["verdict"].tolist()
    ['sound', 'too narrow', 'too wide']
    """
    level = check_fraction("confidence_level", confidence_level)
    given = {}
    if n_datasets is not None:
        given["n_datasets"] = check_count("n_datasets", n_datasets, _FEWEST_DATASETS)
    if n_resamples is not None:
        given["n_resamples"] = check_count("n_resamples", n_resamples, round(2 / (1 - level)) - 1)
    run = Run.start(rng, workers, progress)
    with one_blas_thread():
        world = _world(result, run)
    chosen = _chosen(world, methods)
    most = len(FIELDS) * given.get("n_datasets", world.datasets[0]) * (len(chosen) + 2)
    check_size("the audit", most * len(world.truth), "use fewer components or data sets")
    errors = _errors(world, run, given.get("n_datasets"))
    efforts = {method: world.effort(method, level, given) for method in chosen}
    tallies, skipped = {}, {}
    for method, (answers, reason) in _answers(world, efforts, level, run).items():
        for label in method.labels:
            records = Records.of(label, [found.get(label) for found in answers])
            if records.failed.all(axis=1).mean() > 0.5:
                skipped[label] = reason
            else:
                drawn = efforts[method][1] if method.seconds_per_replicate else 0
                tallies[label] = Tally.of(records, level, drawn, errors)
    if not tallies:
        label, reason = next(iter(skipped.items()))
        raise MethodError("no method gave answers on the simulated data", f"{label}: {reason}")
    return Audit(
        title=world.title,
        assumptions=world.assumptions,
        names=world.names,
        pooled=world.pooled,
        nuisance=world.nuisance,
        method=world.own,
        skipped=skipped,
        confidence_level=level,
        seed=run.seed,
        _tallies=tallies,
    )


def _world(result: Any, run: Run) -> World:
    if isinstance(result, Result) and result.partitioned:
        raise MethodError(
            "the audit needs the rows in memory, but these data are partitioned",
            "audit a random part of them",
        )
    fit = result._origin[0] if isinstance(result, Result) and result._origin else result
    if isinstance(fit, GLMResult):
        return family_world(fit, result, run.generator("population"))
    if isinstance(fit, RegressionResult):
        return regression_world(fit, result, run.generator("population"))
    if isinstance(result, PCAResult):
        return spectrum_world(result)
    if isinstance(result, StatisticResult):
        return statistic_world(result, run.generator("population"))
    raise InputTypeError(
        "audit needs the result of regress, pca, bootstrap, compare, jackknife or delta as it "
        f"was returned, not a part or a transform of it; got {type(result).__name__}",
        "audit the result that it came from",
    )


def _chosen(world: World, labels: str | Sequence[str] | None) -> list[Method]:
    if labels is None:
        return list(world.methods)
    known = [label for method in world.methods for label in method.labels]
    labels = [labels] if isinstance(labels, str) else labels
    wanted = {check_choice("a method to audit here", label, known) for label in labels}
    if not wanted:
        raise OptionError("methods is empty", "name at least one", option="methods")
    kept = (replace(m, labels=tuple(x for x in m.labels if x in wanted)) for m in world.methods)
    return [method for method in kept if method.labels]


def _errors(world: World, run: Run, n_datasets: int | None) -> Floats | None:
    """(fits, k): the errors of the bare estimate on many data sets."""
    if world.estimator is None:
        return None
    count = int(np.clip(world.budget / 6 / world.estimator.seconds, _FEWEST_FITS, _MOST_FITS))
    if n_datasets is not None:
        count = max(min(count, 30 * n_datasets), 2 * n_datasets)
    size = block_size(count, seconds_each=world.estimator.seconds)
    errors = run.stack(
        world.estimator.errors, count, size, stream="fits", holds_gil=world.holds_gil
    )
    if np.isnan(errors).any(axis=1).mean() > 0.5:
        raise MethodError("most fits to the simulated data did not converge")
    return errors[~np.isnan(errors).any(axis=1)]


def _answers(
    world: World, efforts: Mapping[Method, tuple[int, int]], level: float, run: Run
) -> dict[Method, tuple[list[Answer], str]]:
    """Each method's answer on each of its data sets, and its commonest reason for giving none.

    All meet the same data sets, and so share what work they can. The costly ones stop sooner.
    """
    answers: dict[Method, list[Answer]] = {method: [] for method in efforts}
    reasons = {method: Counter[str]() for method in efforts}
    for start, stop in pairwise(sorted({0, _PATIENCE, *(count for count, _ in efforts.values())})):
        active = {
            method: n_resamples
            for method, (count, n_resamples) in efforts.items()
            if count >= stop and (not start or any(answers[method]))
        }
        if not active:
            break
        seconds = sum(m.seconds + drawn * m.seconds_per_replicate for m, drawn in active.items())
        task = partial(_block, world, active, level)
        size = block_size(stop - start, seconds_each=seconds)
        for block in run.map(
            task, stop, size, stream="data sets", holds_gil=world.holds_gil, first=start
        ):
            for method, (found, reason) in zip(cycle(active), block):
                answers[method].append(found)
                reasons[method].update([reason] if reason else [])
    silent = "it gives no interval on most data sets like this one"
    return {
        method: (answers[method], max(own, key=own.__getitem__, default=silent))
        for method, own in reasons.items()
    }


def _block(
    world: World,
    replicates: Mapping[Method, int],
    level: float,
    block: Block,
) -> list[tuple[Answer, str]]:
    """For each data set and each method in turn: the answer, or else the reason for none."""
    outcomes = []
    for at in range(block.start, block.stop):
        data = world.data(Block(block.key, at, at + 1).generator())
        for method, n_resamples in replicates.items():
            rng = np.random.default_rng([at, int(block.key), crc32(method.name.encode()), 1])
            options = {"labels": method.labels, "n_resamples": n_resamples, "level": level}
            try:
                found, reason = method.answer(data, rng, **options), ""
            except world.refusals as error:
                found, reason = {}, error.problem if isinstance(error, Error) else str(error)
            by_label = found if isinstance(found, dict) else {method.labels[0]: found}
            answer = {
                k: np.stack(np.broadcast_arrays(world.truth, *v)) for k, v in by_label.items()
            }
            outcomes.append((answer, reason))
    return outcomes
