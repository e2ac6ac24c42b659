"""The last pass of ``method="weighted"``: the normal equations under keyed Poisson weights."""

from collections.abc import Sequence
from functools import partial
from itertools import accumulate
from operator import add

import numpy as np
import pandas as pd

from bootwise.arrays import Floats
from bootwise.calls.regression.partitioned.condense import Condensed
from bootwise.calls.regression.partitioned.encoding import Census, Encoding
from bootwise.calls.statistics.partitioned.sums import check_sums_size
from bootwise.data.partitions.slots import hashed
from bootwise.data.partitions.source import Partitions, Place
from bootwise.data.units import Units
from bootwise.engine.run import Run
from bootwise.errors import argument
from bootwise.resampling.replicates import failure_notes
from bootwise.results.uncertainty import Inference, Replicated
from bootwise.schemes.keyed import poisson_sums

# Against 1 for the data as they are.
_SINGULAR = 1e-6


def weighted(
    table: Partitions, encoding: Encoding, fit: Condensed, census: Census, total: int, run: Run
) -> Inference:
    """With p/n this small, the calibrated weights are plain Poisson(1) counts."""
    p, lengths = fit.model.design.p, census.lengths
    check_sums_size(
        total * p * (p + 3) // 2, f"lower {argument('n_resamples')}, or use fewer predictors"
    )
    starts = list(accumulate((lengths[at] for at in range(max(lengths) + 1)), initial=0))
    task = partial(_equations, encoding, fit, starts, run.key("resampling"), total)
    sums = table.fold(task, add, run, "resampling")
    i, j = _pairs(p)
    products = np.zeros((total, p + 1, p + 1))
    products[:, i, j] = products[:, j, i] = sums.T
    grams, scores = products[:, :p, :p], products[:, :p, p:]
    regular = np.linalg.eigvalsh(grams)[:, 0] > _SINGULAR
    changes = np.full((total, p), np.nan)
    changes[regular] = np.linalg.solve(grams[regular], scores[regular])[..., 0] @ fit.transform.T
    failures = failure_notes(fit.model, changes, by_name=True)
    note = "Each row gets a Poisson(1) weight, drawn partition by partition."
    if census.clusters:
        note = (
            "Each cluster gets one Poisson(1) weight in all partitions. With few or unequal "
            f"clusters this method is too narrow; {argument('method', 'auto')} allows for that."
        )
    return Inference(
        "weighted", Replicated(fit.model.estimate, fit.model.estimate + changes), (note, *failures)
    )


def _pairs(p: int) -> tuple[np.ndarray, ...]:
    """The products of the basis's columns with each other and with the residual."""
    return np.triu_indices(p, m=p + 1)


def _equations(
    encoding: Encoding,
    fit: Condensed,
    starts: Sequence[int],
    key: np.uint64,
    total: int,
    place: Place,
    frame: pd.DataFrame,
) -> Floats:
    encoded = encoding(frame)
    columns = np.ascontiguousarray(fit.whitened(encoded).T)
    if not len(frame):
        return np.zeros((len(_pairs(fit.model.design.p)[0]), total))
    codes, ids = None, starts[place.partition] + place.row + encoded.piece.rows
    if encoded.piece.cluster_ids is not None:
        codes, ids = pd.factorize(encoded.piece.cluster_ids)
    units, keys = Units(np.array([0, len(ids)]), ids, codes), hashed(key, ids)
    i, j = _pairs(fit.model.design.p)
    sums = np.zeros((len(i), total))
    # A few terms at a time, which bounds the memory.
    for at in range(0, len(i) if len(ids) else 0, step := 2 * len(columns)):
        own = slice(at, at + step)
        sums[own] = poisson_sums(keys, units.per_unit(columns[i[own]] * columns[j[own]]), total)
    return sums
