"""The last pass of the default and of the named sandwiches: sums of the rows' linearisation."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from operator import add
from typing import Any

import numpy as np
import pandas as pd

from bootwise.arrays import Floats
from bootwise.calls.regression.diagnostics import variance_shares
from bootwise.calls.regression.partitioned.encoding import Encoding
from bootwise.data.groups import Groups
from bootwise.data.partitions.rows import Piece
from bootwise.data.partitions.slots import SLOTS, Slots
from bootwise.data.partitions.source import Partitions, Place
from bootwise.engine.algebra import unit_rows
from bootwise.engine.run import Run
from bootwise.errors import DataError, MethodError, SizeError, argument
from bootwise.estimators.cluster_sums import ClusterSums
from bootwise.estimators.glm.merged import MergedGLM
from bootwise.estimators.linearisation import Linearisation
from bootwise.estimators.regression.merged import MergedFit
from bootwise.results.uncertainty import Factored, Inference
from bootwise.variance.named import VARIANCES, by_name
from bootwise.variance.row_sums import MOST_LEVERAGE, RowSums
from bootwise.variance.sandwich import Sandwich, sandwich

_MOST_CELLS, _FEWEST_POOLS = 2**22, 256


@dataclass(frozen=True, eq=False)
class LastPass:
    """Gives each partition its part of the fit's linearisation, with a slot for each cluster."""

    encoding: Encoding
    fit: MergedFit
    slots: Slots | None

    def part(self, frame: pd.DataFrame) -> tuple[Linearisation, Piece]:
        (values, piece), cluster = self.encoding(frame), None
        if self.slots and piece.cluster_ids is not None:
            cluster = Groups(self.slots(piece.cluster_ids), np.arange(self.slots.count))
        return self.fit.linearise(values, piece, cluster), piece

    def summed(
        self,
        table: Partitions,
        task: Callable[[Linearisation, Piece, Place], Any],
        run: Run,
        stream: str,
    ) -> tuple[Any, Floats]:
        """The sum of ``task`` over the partitions, and the coefficients' `variance_shares`."""
        return table.fold(partial(self._with_shares, task), _add_each, run, stream)

    def _with_shares(self, task: Callable, place: Place, frame: pd.DataFrame) -> tuple[Any, Floats]:
        part, piece = self.part(frame)
        return task(part, piece, place), variance_shares(part)


def _add_each(first: tuple, second: tuple) -> tuple:
    return tuple(map(add, first, second))


def by_row(table: Partitions, last: LastPass, run: Run) -> tuple[Inference, Floats]:
    """The default for independent rows, and the `variance_shares`."""
    fit, transform = last.fit, last.fit.transform
    sums, shares = last.summed(table, _row_sums, run, "residuals")
    if (leverage := sums.lever @ sums.lever) > MOST_LEVERAGE:
        name = fit.names[np.abs(unit_rows(transform)[0] @ sums.lever).argmax()]
        raise MethodError(
            f"one row, of leverage {leverage:.2f}, all but decides {name!r}, so partitioned data "
            "cannot give its error",
            "merge rare levels, correct the outlier, or load the data into memory",
        )
    found = Sandwich(fit.estimate, transform, sums, 1, None)
    return Inference("corrected-sandwich", found), shares


def _row_sums(part: Linearisation, piece: Piece, place: Place) -> RowSums:
    return RowSums.of(part)


def by_row_named(
    table: Partitions, last: LastPass, method: str, run: Run
) -> tuple[Inference, Floats]:
    """The same for a named variance that is a sum over rows."""
    fit, p = last.fit, last.fit.design.p
    meat, shares = last.summed(table, partial(_meat, method), run, "residuals")
    if np.isnan(meat).any():
        raise MethodError(
            f"a row of leverage 1 leaves {argument('method', method)} undefined",
            "merge rare levels, or load the data into memory",
        )
    values, vectors = np.linalg.eigh(meat)
    root = (fit.transform @ (vectors * np.sqrt(np.maximum(values, 0)))).T
    return Inference(
        method, Factored(fit.estimate, root, np.zeros(p), fit.scatter.n - p), ()
    ), shares


def _meat(method: str, part: Linearisation, piece: Piece, place: Place) -> Floats:
    root = VARIANCES[method](replace(part, transform=np.eye(part.p))).root()
    return np.dot(root.T, root)


def classical(table: Partitions, last: LastPass, run: Run) -> tuple[Inference, Floats]:
    """The same for the model's own variance. For a family, weights count as repeated rows."""
    fit, scatter, p = last.fit, last.fit.scatter, last.fit.design.p
    scale, df = fit.scale, float(scatter.n - p)
    if isinstance(fit, MergedGLM):
        scale, df = (fit.unit * scatter.mass / scatter.n) ** -0.5, np.inf
    found = Factored(fit.estimate, scale * fit.transform.T, np.zeros(p), df)
    note = "It assumes the model's own variance for every row, and can fail badly without it."
    return Inference("classical", found, (note,)), last.summed(table, _nothing, run, "residuals")[1]


def _nothing(part: Linearisation, piece: Piece, place: Place) -> int:
    return 0


def by_cluster(
    table: Partitions, last: LastPass, method: str, run: Run
) -> tuple[Inference, Floats]:
    """The default or a named variance for clusters, and the `variance_shares`."""
    assert last.slots is not None
    if method != "auto" and last.slots.known is None:
        raise SizeError(
            f"{argument('method', method)} needs each cluster's own sums, and partitioned data "
            f"keep those of {min(SLOTS, _most_slots(len(last.encoding.names)))} clusters at most",
            f"use {argument('method', 'auto')}",
            option="method",
        )
    linear = table.fold(partial(_cluster_sums, last), add, run, "residuals").linearise()
    if (count := linear.cluster.count) < 2:
        raise DataError("cluster must have at least 2 labels, got 1", option="cluster")
    if method != "auto":
        return by_name(method, linear, last.fit.names), variance_shares(linear)
    note = f"The clusters are too many to sum apart, so they form {count} random pools."
    notes = (note,) if last.slots.known is None else ()
    return Inference("cluster-sandwich", sandwich(linear), notes), variance_shares(linear)


def _cluster_sums(last: LastPass, place: Place, frame: pd.DataFrame) -> ClusterSums:
    return ClusterSums.of(last.part(frame)[0])


def _most_slots(p: int) -> int:
    return _MOST_CELLS // (p + 2) ** 2


def fitting(slots: Slots, p: int) -> Slots:
    """``slots``, or fewer if their matrices for p coefficients would take too much memory."""
    if slots.count <= (most := _most_slots(p)):
        return slots
    if most < _FEWEST_POOLS:
        raise SizeError(
            f"{p} coefficients are too many for over {most} clusters of partitioned data",
            f"use {int((_MOST_CELLS / _FEWEST_POOLS) ** 0.5) - 2} at most",
        )
    return Slots(None, min(SLOTS, 1 << most.bit_length() - 1))
