"""The default's last pass: the sandwich, corrected for the leverage of rows or of clusters."""

from dataclasses import dataclass
from functools import partial
from operator import add, or_

import numpy as np
import pandas as pd

from bootwise.arrays import Floats, Ints
from bootwise.calls.regression.partitioned.condense import Condensed
from bootwise.calls.regression.partitioned.encoding import Encoding
from bootwise.data.groups import Groups
from bootwise.data.partitions.slots import SLOTS, Slots
from bootwise.data.partitions.source import Partitions, Place
from bootwise.engine.algebra import orthonormalise, squared_lengths
from bootwise.engine.jit import simd_kernel
from bootwise.engine.run import Run
from bootwise.errors import DataError, MethodError, SizeError
from bootwise.estimators.linearisation import Linearisation, WorkingModel
from bootwise.results.uncertainty import Inference
from bootwise.variance.sandwich import Sandwich, sandwich

# Past this, a row's residual says too little of its variance, and no other row is at hand to tell.
_MOST_LEVERAGE = 0.55
_MOST_CELLS, _FEWEST_POOLS = 2**22, 256


@dataclass(frozen=True, eq=False)
class RowSums:
    """HC2's ``cov``, and the same sum with leverage in place of the squared residual.

    ``lever`` is the row of the basis that has most leverage.
    """

    cov: Floats
    concentration: Floats
    lever: Floats

    @classmethod
    def of(cls, encoding: Encoding, fit: Condensed, place: Place, frame: pd.DataFrame) -> "RowSums":
        rows = fit.whitened(encoding(frame))
        basis, residuals = rows[:, :-2], rows[:, -2]
        leverage = squared_lengths(basis)
        squares = residuals**2 / np.maximum(1 - leverage, 1 - _MOST_LEVERAGE)
        lever = basis[leverage.argmax()].copy() if len(rows) else np.zeros(basis.shape[1])
        return cls(np.dot(basis.T * squares, basis), np.dot(basis.T * leverage, basis), lever)

    def __or__(self, other: "RowSums") -> "RowSums":
        lever = max(self.lever, other.lever, key=lambda row: row @ row)
        return RowSums(self.cov + other.cov, self.concentration + other.concentration, lever)

    def each(self, directions: Floats) -> tuple[Floats, Floats]:
        """Variances, and a floor to Satterthwaite's degrees: no share exceeds a leverage."""
        variance, shares = (
            np.einsum("kj,kj->k", directions @ matrix, directions)
            for matrix in (self.cov, self.concentration)
        )
        return np.maximum(variance, 0), np.maximum(1 / np.maximum(shares, 1e-15) - 1, 1)

    def total(self, directions: Floats) -> tuple[float, float]:
        variances, df = self.each(directions)
        return variances.sum(), 1 / np.mean(1 / df)


def by_row(table: Partitions, encoding: Encoding, fit: Condensed, run: Run) -> Inference:
    sums = table.fold(partial(RowSums.of, encoding, fit), or_, run, "residuals")
    if (leverage := sums.lever @ sums.lever) > _MOST_LEVERAGE:
        shares = np.abs(fit.transform @ sums.lever) / np.linalg.norm(fit.transform, axis=1)
        raise MethodError(
            f"one row, of leverage {leverage:.2f}, all but decides "
            f"{fit.model.design.names[shares.argmax()]!r}, so partitioned data cannot give its "
            "error",
            "merge rare levels, correct the outlier, or load the data into memory",
        )
    note = "Chose a sandwich corrected for leverage, with t limits, summed partition by partition."
    return Inference(
        "corrected-sandwich", Sandwich(fit.model.estimate, fit.transform, sums, 1, None), (note,)
    )


def by_cluster(
    table: Partitions, encoding: Encoding, fit: Condensed, slots: Slots, run: Run
) -> Inference:
    """Each cluster is condensed to a few rows with the same inner products, which is all that the
    in-memory estimator depends on."""
    grams = table.fold(partial(_grams, encoding, fit, slots), add, run, "residuals")
    grams = grams[grams[:, -1, -1] > 0]
    count, width = grams.shape[:2]
    if count < 2:
        raise DataError("cluster must have at least 2 labels, got 1", option="cluster")
    sizes = np.sqrt(np.einsum("gjj->gj", grams))
    sizes[sizes == 0] = 1e-150
    values, vectors = np.linalg.eigh(grams / sizes[:, None] / sizes[..., None])
    rows = np.sqrt(np.maximum(values, 0))[..., None] * vectors.mT
    rows = (rows * np.where(sizes > 1e-150, sizes, 0)[:, None]).reshape(-1, width)
    basis, change = orthonormalise(rows[:, :-2], np.ones(len(rows)))
    clusters = Groups(np.repeat(np.arange(count), width), np.arange(count))
    working, n = WorkingModel(np.inf, shared=rows[:, -1]), fit.scatter.rows
    linear = Linearisation(
        fit.model.estimate,
        fit.transform @ change,
        basis,
        rows[:, -2:-1],
        None,
        None,
        clusters,
        working,
        None,
        n,
    )
    units = f"{count} random pools of whole clusters" if slots.pooled else f"{count} clusters"
    note = (
        f"Chose a sandwich over {units}, corrected for their leverage, with t limits, summed "
        "partition by partition."
    )
    return Inference("cluster-sandwich", sandwich(linear), (note,))


def fitting(slots: Slots, p: int) -> Slots:
    """``slots``, or fewer if their matrices for p coefficients would take too much memory."""
    most = _MOST_CELLS // (p + 2) ** 2
    if slots.count <= most:
        return slots
    if most < _FEWEST_POOLS:
        raise SizeError(
            f"{p} coefficients are too many for over {most} clusters of partitioned data",
            f"use {int((_MOST_CELLS / _FEWEST_POOLS) ** 0.5) - 2} at most",
        )
    return Slots(None, min(SLOTS, 1 << most.bit_length() - 1))


def _grams(
    encoding: Encoding, fit: Condensed, slots: Slots, place: Place, frame: pd.DataFrame
) -> Floats:
    encoded = encoding(frame)
    rows = fit.whitened(encoded)
    grams = np.zeros((slots.count, rows.shape[1], rows.shape[1]))
    assert encoded.piece.cluster_ids is not None
    _add_products(rows, slots(encoded.piece.cluster_ids), grams)
    return grams


@simd_kernel
def _add_products(rows: Floats, slots: Ints, grams: Floats) -> None:
    for i in range(len(rows)):
        slot = slots[i]
        for j in range(rows.shape[1]):
            factor = rows[i, j]
            for k in range(rows.shape[1]):
                grams[slot, j, k] += factor * rows[i, k]
