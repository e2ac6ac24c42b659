"""The wild bootstrap: each row, or cluster, keeps its own residual and gets a random sign."""

import numpy as np

from bootwise.arrays import Floats, Ints
from bootwise.engine.blocks import Block
from bootwise.engine.counter import bits, uniform
from bootwise.engine.jit import kernel
from bootwise.engine.run import Run
from bootwise.errors import MethodError, argument
from bootwise.estimators.hat import EXACT_LEVERAGE, adjusted_for_leverage
from bootwise.estimators.regression.model import Model
from bootwise.estimators.regression.solvers.least_squares import LeastSquaresFit
from bootwise.losses import PiecewiseLinear
from bootwise.resampling.copies import for_each_copy
from bootwise.resampling.residuals import with_new_errors
from bootwise.variance.classical import sparsity

# A law of multipliers: its values, and the cumulative probabilities between them.
_RADEMACHER = np.array([-1.0, 1.0]), np.array([0.5])
# Signs alone give few clusters too few distinct replicates (Webb 2023).
WEBB = np.sqrt([1.5, 1, 0.5, 0.5, 1, 1.5]) * np.repeat([-1, 1], 3), np.arange(1, 6) / 6
_FEW_CLUSTERS = 12


def wild_changes(model: Model, total: int, run: Run) -> Floats:
    """The change in the coefficients in each replicate."""
    fit, design, cluster = model.fit, model.design, model.cluster
    law = _RADEMACHER
    if cluster:
        if not isinstance(fit, LeastSquaresFit):
            raise MethodError(
                f"with {argument('cluster', '')}, {argument('method', 'wild')} is defined for "
                "squared loss only",
                f"use {argument('method', 'auto')} or the cluster weights of "
                f"{argument('method', 'weighted')}",
                option="method",
            )
        root = np.sqrt(design.masses)[:, None]
        sizes = adjusted_for_leverage(design.hat, cluster, root * fit.residuals[:, None], 0.5)
        sizes = (sizes / root)[:, 0]
        law = WEBB if cluster.count <= _FEW_CLUSTERS else _RADEMACHER
    elif isinstance(fit.loss, PiecewiseLinear):
        # Feng, He and Hu (2011): multipliers whose own quantile is zero.
        level = fit.loss.level
        signs = np.sign(fit.residuals) / 2 + level - 0.5
        sizes = np.abs(fit.residuals + design.leverage * signs * sparsity(fit, level))
        law = np.array([-2 * level, 2 * (1 - level)]), np.array([level])
    else:
        # Wu (1986): residuals on the errors' scale.
        sizes = fit.residuals / np.sqrt(np.maximum(1 - design.leverage, EXACT_LEVERAGE))
    if design.counts is not None and not cluster:
        chances = np.diff(law[1], prepend=0, append=1)
        return for_each_copy(fit, law[0], chances, sizes, total, run)
    units = cluster.codes if cluster else np.arange(len(sizes))

    def errors(block: Block, rows: slice) -> Floats:
        out = np.empty((block.size, rows.stop - rows.start))
        _draw(block.key, block.start, sizes[rows], units[rows], *law, out)
        return out

    return with_new_errors(model, errors, total, run)


@kernel
def _draw(
    key: np.uint64,
    first: int,
    sizes: Floats,
    units: Ints,
    values: Floats,
    cuts: Floats,
    out: Floats,
) -> None:
    chances = np.empty(len(sizes))
    for b in range(len(out)):
        stream, errors = bits(key, first + b), out[b]
        for i in range(len(sizes)):
            chances[i], errors[i] = uniform(stream, units[i]), values[0] * sizes[i]
        for k in range(len(cuts)):
            cut, value = cuts[k], values[k + 1]
            for i in range(len(sizes)):
                errors[i] = value * sizes[i] if chances[i] > cut else errors[i]
