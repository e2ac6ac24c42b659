"""Evaluating an estimator on blocks of replicates."""

from collections.abc import Callable
from functools import partial

import numpy as np

from bootwise.arrays import Floats
from bootwise.checks import check_size
from bootwise.engine.blocks import Block
from bootwise.engine.run import Run
from bootwise.errors import argument
from bootwise.estimators.base import Estimator
from bootwise.results import moments
from bootwise.schemes.base import Scheme


def check_replicates(total: int, k: int) -> None:
    check_size("the replicates", total * k, f"lower {argument('n_resamples')}")


def evaluate(
    task: Callable[[Block], Floats], total: int, size: int, run: Run, stream: str, holds_gil: bool
) -> Floats:
    """The rows that ``task`` gives for all blocks, with NaN wherever they are not finite."""

    def quietly(block: Block) -> Floats:
        with np.errstate(all="ignore"):
            return task(block)

    values = run.stack(quietly, total, size, stream=stream, holds_gil=holds_gil)
    values[np.isinf(values)] = np.nan
    return values


def draw(
    estimator: Estimator, scheme: Scheme, total: int, run: Run, stream: str = "resampling"
) -> Floats:
    """(total, k) replicates, NaN where they fail."""
    check_replicates(total, len(estimator.names))
    size = estimator.block_size(total, scheme)
    return evaluate(
        partial(estimator.resample, scheme), total, size, run, stream, estimator.holds_gil
    )


def failure_notes(
    estimator: Estimator, replicates: Floats, by_name: bool, automatic: bool = False
) -> tuple[str, ...]:
    """`moments.check_failures`, with the cause. An ``automatic`` interval may be exact."""
    cause = (
        f"raised {estimator.last_error}" if estimator.last_error else "was singular or not finite"
    )
    remedy = (
        f"the estimate {cause}. If it needs every group or class, pass those as strata; "
        "Bayesian weights never leave a row out"
    )
    if not np.isnan(replicates).any():
        return ()
    exact = [p.alone.exact_interval() is not None for p in estimator.parts for _ in p.names]
    return moments.check_failures(
        replicates, estimator.names, remedy, by_name, np.array(exact) & automatic
    )
