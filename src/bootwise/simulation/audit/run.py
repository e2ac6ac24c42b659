"""`audit`: from a result, through a simulated world, to a verdict on each method."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from bootwise.arrays import Floats
from bootwise.calls.pca.result import PCAResult
from bootwise.calls.regression.result import RegressionResult
from bootwise.calls.statistics.result import StatisticResult
from bootwise.checks import check_choice, check_count, check_fraction, check_size
from bootwise.engine.blocks import Block, block_size
from bootwise.engine.run import RNG, Run
from bootwise.engine.threads import one_blas_thread
from bootwise.errors import Error, InputTypeError, MethodError, OptionError
from bootwise.results.result import Result
from bootwise.simulation.audit.findings import Audit
from bootwise.simulation.audit.regression import regression_world
from bootwise.simulation.audit.spectrum import spectrum_world
from bootwise.simulation.audit.statistic import statistic_world
from bootwise.simulation.audit.tally import Tally
from bootwise.simulation.audit.world import Method, World
from bootwise.simulation.scores import Records
from bootwise.simulation.trial import FIELDS

_FEWEST_DATASETS = 10
# A method that gives no answer on this many data sets in a row does not apply.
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
    result : from `regress` (or its ``contrast`` or ``predict``), `pca`, `bootstrap`, `compare`,
        `jackknife` or `delta`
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
    tallies, skipped = {}, {}
    for method in chosen:
        count, replicates = world.effort(method, level, given)
        answers, reason = _answers(world, method, count, replicates, level, run)
        for label in method.labels:
            records = Records.of(label, [found.get(label) for found in answers])
            if records.failed.all(axis=1).mean() > 0.5:
                skipped[label] = reason
            else:
                drawn = replicates if method.seconds_per_replicate else 0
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
    if isinstance(fit, RegressionResult):
        return regression_world(fit, result, run.generator("population"))
    if isinstance(result, PCAResult):
        return spectrum_world(result)
    if isinstance(result, StatisticResult):
        return statistic_world(result, run.generator("population"))
    raise InputTypeError(
        "audit needs the result of regress, pca, bootstrap, compare, jackknife or delta as it "
        f"was returned, not a part or a transform of it; got {type(result).__name__}"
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
    world: World, method: Method, count: int, n_resamples: int, level: float, run: Run
) -> tuple[list[dict[str, Floats]], str]:
    """The `FIELDS` by label for each data set, and the commonest reason for giving none."""
    answer = partial(method.answer, labels=method.labels, n_resamples=n_resamples, level=level)
    task = partial(_block, world.draw, world.truth, world.refusals, answer, method.labels[0])
    seconds = method.seconds + n_resamples * method.seconds_per_replicate
    size, answers, reasons = block_size(count, seconds_each=seconds), [], Counter[str]()
    for found, refused in run.map(task, count, size, stream=method.name, holds_gil=world.holds_gil):
        answers += found
        reasons.update(refused)
        if len(answers) >= _PATIENCE and not any(answers):
            break
    silent = "it gives no interval on most data sets like this one"
    return answers, max(reasons, key=reasons.__getitem__, default=silent)


def _block(
    draw: Callable[..., Any],
    truth: Floats,
    refusals: tuple[type[Exception], ...],
    answer: Callable[..., Any],
    label: str,
    block: Block,
) -> tuple[list[dict[str, Floats]], list[str]]:
    answers, reasons = [], []
    for at in range(block.start, block.stop):
        data = draw(Block(block.key, at, at + 1).generator())
        try:
            found = answer(data, np.random.default_rng([at, int(block.key), 0, 1]))
        except refusals as error:
            found = {}
            reasons.append(error.problem if isinstance(error, Error) else str(error))
        by_label = found if isinstance(found, dict) else {label: found}
        answers.append({k: np.stack(np.broadcast_arrays(truth, *v)) for k, v in by_label.items()})
    return answers, reasons
