"""From the rows' clusters and strata to the `Design` that schemes draw from."""

import numpy as np

from bootwise.arrays import Floats, Ints
from bootwise.data.rows import Groups, compact
from bootwise.errors import DataError
from bootwise.schemes.design import Design


def design_of(
    rows: Ints,
    cluster: Groups | None,
    strata: Groups | None,
    counts: Floats | None = None,
    classes: Ints | None = None,
    where: str = "",
) -> Design:
    """``rows`` are the rows' numbers, and ``counts`` their frequencies. Errors say ``where``.

    The rows' ``classes`` are kept apart as well, unless clusters span them or some would be left
    with one unit.
    """
    unit = None if cluster is None else cluster.codes
    labels = rows if cluster is None else cluster.levels
    copies = counts if cluster is None else None
    kind = "row" if cluster is None else "cluster"
    if (len(labels) if copies is None else copies.sum()) < 2:
        raise DataError(f"there is only one {kind}{where}", "its error needs at least two")
    cells = None if strata is None else _strata(strata, cluster, copies, kind + where)
    if classes is not None and (own := of_units(classes, cluster)) is not None:
        finer = own if cells is None else cells * (own.max() + 1) + own
        finer = compact(finer, finer.max() + 1)[0]
        cells = finer if np.bincount(finer, copies).min() > 1 else cells
    bounds = np.array([0, len(labels)])
    if cells is not None:
        bounds = np.concatenate([[0], np.cumsum(np.bincount(cells))])
        order = np.argsort(cells.astype(np.min_scalar_type(len(bounds))), kind="stable")
        place = np.empty_like(order)
        place[order] = np.arange(len(order))
        unit, labels = place if unit is None else place[unit], labels[order]
        copies = None if copies is None else copies[order]
    stratified = strata is not None and strata.count > 1
    return Design(bounds, labels, unit, copies, cluster is not None, stratified)


def of_units(codes: Ints, cluster: Groups | None) -> Ints | None:
    """The rows' ``codes`` by unit; None if they vary within a cluster."""
    if cluster is None:
        return codes
    own = np.empty(cluster.count, dtype=np.int64)
    own[cluster.codes] = codes
    return own if np.array_equal(own[cluster.codes], codes) else None


def _strata(strata: Groups, cluster: Groups | None, copies: Floats | None, kind: str) -> Ints:
    codes = of_units(strata.codes, cluster)
    if codes is None:
        raise DataError(
            "each cluster must lie in one stratum, but some span several",
            "if clusters are numbered afresh in each stratum, give them distinct labels",
        )
    if (single := np.flatnonzero(np.bincount(codes, copies) < 2)).size:
        raise DataError(
            f"each stratum needs two units to show any variance, but {single.size} of "
            f"{strata.count} strata (such as {str(strata.levels[single[0]])!r}) hold only one "
            f"{kind}",
            "merge them with similar strata",
        )
    return codes
