"""Sums and leverage by cluster."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

from bootwise.arrays import Floats, Ints
from bootwise.data.rows import Groups
from bootwise.regression.design import EXACT_LEVERAGE


def summing_matrix(cluster: Groups) -> csr_array:
    """The (G, n) matrix that sums rows by cluster."""
    n = len(cluster.codes)
    return csr_array((np.ones(n), (cluster.codes, np.arange(n))), shape=(cluster.count, n))


def hat_blocks(basis: Floats, cluster: Groups) -> Iterator[tuple[Ints, Floats, Floats]]:
    """The clusters' diagonal blocks of the hat matrix, for all clusters of one size at a time.

    Yields their rows (g, size), and the blocks' eigenvectors (g, size, r) and eigenvalues (g, r).
    """
    order = np.argsort(cluster.codes, kind="stable")
    sizes = np.bincount(cluster.codes)
    starts = sizes.cumsum() - sizes
    for size in np.unique(sizes):
        rows = order[starts[sizes == size, None] + np.arange(size)]
        parts = basis[rows]
        if size <= basis.shape[1]:
            values, vectors = np.linalg.eigh(parts @ parts.mT)
        else:
            values, right = np.linalg.eigh(parts.mT @ parts)
            vectors = parts @ (right / np.sqrt(np.maximum(values, 1e-14))[:, None])
        yield rows, vectors, np.clip(values, 0, 1)


def adjusted_for_leverage(
    basis: Floats, cluster: Groups, columns: Floats, caution: float = 0.0, n_rows: int | None = None
) -> Floats:
    """``(I - H_gg)**-0.5 @ columns`` in each cluster, without what the cluster alone determines.

    Where leverage is above average, the power grows by ``caution``: from CR2 at 0 to CR3 at 0.5.
    """
    out, average = columns.copy(), 1 - basis.shape[1] / (n_rows or len(basis))
    for rows, vectors, leverage in hat_blocks(basis, cluster):
        slack = np.where(1 - leverage > EXACT_LEVERAGE, 1 - leverage, np.inf)
        gain = slack**-0.5 * np.clip(average / slack, 1, 10) ** caution
        out[rows] += vectors @ ((gain - 1)[..., None] * (vectors.mT @ columns[rows]))
    return out
