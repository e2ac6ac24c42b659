"""Refits in which every copy of a counted row draws an error of its own, from a few values.

A row of few copies draws each one's error. Any other draws how many get each value, from the
multinomial law. So the work never passes a multiple of rows × values, whatever the counts.
"""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from bootwise.arrays import Bools, Floats, Ints
from bootwise.checks import check_size
from bootwise.engine.blocks import Block, block_size
from bootwise.engine.counter import bits, uniform
from bootwise.engine.jit import kernel
from bootwise.engine.run import Run
from bootwise.errors import SizeError, argument
from bootwise.estimators.regression.solvers.fit import Fit
from bootwise.estimators.regression.solvers.least_squares import LeastSquaresFit
from bootwise.resampling.replicates import check_replicates, evaluate

# A binomial draw costs as much as summing about this many errors, or refitting on this many rows.
_SUMMED, _REFITTED = 32, 2
_MOST_DRAWS = 10_000_000


def for_each_copy(
    fit: Fit, values: Floats, frequencies: Floats, scales: Floats, total: int, run: Run
) -> Floats:
    """The change in the coefficients when row i's errors are ``scales[i]`` times ``values``."""
    counts, p = np.asarray(fit.design.counts, dtype=np.int64), fit.design.p
    linear = isinstance(fit, LeastSquaresFit)
    many = counts > (_SUMMED if linear else _REFITTED) * len(values)
    draws = _Draws(values, frequencies / frequencies.sum(), counts, many)
    work = int(draws.widths.sum())
    remedy = f"use {argument('method', 'auto')} or {argument('method', 'pairs')}"
    if len(values) > 2 and work > _MOST_DRAWS:  # two values cost no more than the rows do
        raise SizeError(
            f"with these {argument('freq_weights')}, each replicate would draw {work:,} errors, "
            f"over the limit of {_MOST_DRAWS:,}",
            remedy,
            option="method",
        )
    check_size("the drawn errors", work * (5 * run.workers + (0 if linear else 3 * p)), remedy)
    check_replicates(total, p)
    if linear:
        task = partial(_from_means, fit, draws, scales / counts)
    else:
        rows = np.repeat(np.arange(len(counts)), draws.widths)
        fit = fit.take(rows, (counts / draws.widths)[rows])
        task = partial(_from_pairs, fit, draws, scales[rows])
    size = block_size(total, seconds_each=fit.seconds(False) + 1e-8 * work, bytes_each=40 * work)
    return evaluate(task, total, size, run, "resampling", fit.holds_gil)


@dataclass(frozen=True, eq=False)
class _Draws:
    """Of ``values`` with those ``chances``, for rows of which some have ``many`` copies."""

    values: Floats
    chances: Floats
    counts: Ints
    many: Bools

    @cached_property
    def widths(self) -> Ints:
        return np.where(self.many, len(self.values), self.counts)

    @cached_property
    def _table(self) -> tuple[Floats, Ints]:
        """The distribution function, and where to start searching it (Chen and Asau 1974)."""
        cdf = np.append(self.chances[:-1].cumsum(), np.inf)
        starts = np.linspace(0, 1, max(8 * len(cdf), 1024), endpoint=False)
        return cdf, np.searchsorted(cdf, starts, side="right")

    def singly(self, block: Block) -> Floats:
        """The errors of the copies of the other rows, of shape (b, copies)."""
        out = np.empty((block.size, self.counts[~self.many].sum()))
        _invert(block.key, block.start, self.values, *self._table, out)
        return out

    def tallies(self, block: Block) -> Ints:
        """How many copies get each value, of shape (b, rows of many copies, values)."""
        counts = self.counts[self.many]
        return block.generator().multinomial(counts, self.chances, (block.size, len(counts)))


def _from_means(fit: Fit, draws: _Draws, factors: Floats, block: Block) -> Floats:
    """Least squares needs only each row's mean error."""
    sums, few = np.empty((block.size, len(factors))), draws.counts[~draws.many]
    sums[:, draws.many] = draws.tallies(block) @ draws.values
    if len(few):
        sums[:, ~draws.many] = np.add.reduceat(draws.singly(block), few.cumsum() - few, axis=1)
    return fit.with_errors(lambda rows: sums[:, rows] * factors[rows])


def _from_pairs(fit: Fit, draws: _Draws, scales: Floats, block: Block) -> Floats:
    """``fit`` has a row for each pair of a row and an error."""
    tallied, shape = draws.many.repeat(draws.widths), (block.size, len(scales))
    errors, counts = np.empty(shape), np.ones(shape)
    errors[:, ~tallied] = draws.singly(block)
    errors[:, tallied] = np.tile(draws.values, draws.many.sum())
    counts[:, tallied] = draws.tallies(block).reshape(block.size, -1)
    return fit.with_counted_errors(errors * scales, counts)


@kernel
def _invert(
    key: np.uint64, first: int, values: Floats, cdf: Floats, starts: Ints, out: Floats
) -> None:
    chances = np.empty(out.shape[1])
    for b in range(len(out)):
        stream = bits(key, first + b)
        for i in range(len(chances)):  # apart from the search, so that it vectorises
            chances[i] = uniform(stream, i)
        for i in range(len(chances)):
            k = starts[np.uint64(chances[i] * len(starts))]
            while cdf[k] <= chances[i]:
                k += 1
            out[b, i] = values[k]
