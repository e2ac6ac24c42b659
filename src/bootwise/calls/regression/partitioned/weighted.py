"""The last pass of ``method="weighted"``: the normal equations under keyed Poisson weights."""

from collections.abc import Sequence
from functools import partial
from itertools import accumulate

import numpy as np
import pandas as pd

from bootwise.arrays import Floats
from bootwise.calls.regression.partitioned.encoding import FirstPass
from bootwise.calls.regression.partitioned.sandwich import LastPass
from bootwise.calls.statistics.partitioned.sums import check_sums_size
from bootwise.data.partitions.rows import Piece
from bootwise.data.partitions.slots import hashed
from bootwise.data.partitions.source import Partitions, Place
from bootwise.data.units import Units
from bootwise.engine.run import Run
from bootwise.errors import argument
from bootwise.estimators.linearisation import Linearisation
from bootwise.results.moments import check_failures
from bootwise.results.uncertainty import Inference, Replicated
from bootwise.schemes.keyed import poisson_sums

# Against 1 for the data as they are.
_SINGULAR = 1e-6


def weighted(
    table: Partitions, last: LastPass, first: FirstPass, total: int, run: Run
) -> tuple[Inference, Floats]:
    """With p/n this small, the calibrated weights are plain Poisson(1) counts."""
    fit, p, lengths = last.fit, last.fit.design.p, first.lengths
    check_sums_size(
        total * p * (p + 3) // 2, f"lower {argument('n_resamples')}, or use fewer predictors"
    )
    starts = list(accumulate((lengths[at] for at in range(max(lengths) + 1)), initial=0))
    task = partial(_equations, starts, run.key("resampling"), total)
    sums, shares = last.summed(table, task, run, "resampling")
    i, j = _pairs(p)
    products = np.zeros((total, p + 1, p + 1))
    products[:, i, j] = products[:, j, i] = sums.T
    grams, scores = products[:, :p, :p], products[:, :p, p:]
    regular = np.linalg.eigvalsh(grams)[:, 0] > _SINGULAR
    changes = np.full((total, p), np.nan)
    changes[regular] = (
        np.linalg.solve(grams[regular], scores[regular])[..., 0] @ fit.design.transform.T
    )
    failures = check_failures(
        changes, fit.names, "they were singular; merge rare levels", by_name=True
    )
    note = "Each row gets a Poisson(1) weight, drawn partition by partition."
    if first.clusters:
        note = (
            "Each cluster gets one Poisson(1) weight in all partitions. With few or unequal "
            f"clusters this method is too narrow; {argument('method', 'auto')} allows for that."
        )
    found = Replicated(fit.estimate, fit.estimate + changes)
    return Inference("weighted", found, (note, *failures)), shares


def _pairs(p: int) -> tuple[np.ndarray, ...]:
    """The products of the basis's columns with each other and with the residual."""
    return np.triu_indices(p, m=p + 1)


def _equations(
    starts: Sequence[int],
    key: np.uint64,
    total: int,
    part: Linearisation,
    piece: Piece,
    place: Place,
) -> Floats:
    i, j = _pairs(part.p)
    sums = np.zeros((len(i), total))
    if not len(piece.rows):
        return sums
    part = part.without_counts()
    columns = np.ascontiguousarray(np.vstack([part.basis.T, part.scores.T]))
    codes, ids = None, starts[place.partition] + place.row + piece.rows
    if piece.cluster_ids is not None:
        codes, ids = pd.factorize(piece.cluster_ids)
    units, keys = Units(np.array([0, len(ids)]), ids, codes), hashed(key, ids)
    # A few terms at a time, which bounds the memory.
    for at in range(0, len(i), step := 2 * len(columns)):
        own = slice(at, at + step)
        sums[own] = poisson_sums(keys, units.per_unit(columns[i[own]] * columns[j[own]]), total)
    return sums
