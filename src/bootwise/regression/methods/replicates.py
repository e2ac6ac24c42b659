"""Runs a block of refits on the engine, and speaks once about those that failed."""

from collections.abc import Callable

import numpy as np

from bootwise.arrays import Floats
from bootwise.checks import check_size
from bootwise.engine.blocks import Block, block_size
from bootwise.engine.run import Run
from bootwise.errors import MethodError, argument
from bootwise.regression.diagnostics import zero_width_notes
from bootwise.regression.model import Model
from bootwise.regression.uncertainty import Inference, Replicated
from bootwise.regression.wording import listed

# If even the best-determined coefficient is lost more often, the rest are not a fair sample.
_MOST_FAILURES = 0.05


def replicate(
    method: str,
    task: Callable[[Block], Floats],
    model: Model,
    run: Run,
    n_resamples: int,
    seconds_each: float,
    note: str,
) -> Inference:
    """``task`` returns the change in the coefficients for each replicate of its block."""
    design = model.design
    check_size("the replicates", n_resamples * design.p, f"lower {argument('n_resamples')}")
    size = block_size(n_resamples, seconds_each=seconds_each, bytes_each=8 * design.n)
    changes = run.stack(task, n_resamples, size, holds_gil=model.fit.holds_gil)
    failed = np.isnan(changes).sum(axis=0)
    if failed.min() > _MOST_FAILURES * n_resamples:
        raise MethodError(
            f"{failed.min()} of {n_resamples} fits by {argument('method', method)} were singular "
            "or did not converge, enough to bias the answer",
            f"use {argument('method', 'auto')} or {argument('method', 'weighted')}",
        )
    notes = [note, *zero_width_notes(model, changes, tails=0.05)]
    if failed.any():
        notes.append(
            f"Up to {failed.max()} of {n_resamples} fits were singular or did not converge, and "
            f"are left out for {listed(design.names, failed > 0)}."
        )
    return Inference(method, Replicated(changes), tuple(notes))
