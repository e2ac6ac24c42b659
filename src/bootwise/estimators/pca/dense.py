"""The top eigenvalues of cross-products, by a full reduction of each matrix.

NumPy's routines hold the GIL on a short stack of matrices, and always find every eigenvalue.
"""

import numpy as np

from bootwise.arrays import Floats
from bootwise.engine.jit import kernel
from bootwise.engine.linalg import add_rows, copy, smaller_gram, top_eigenvalues


@kernel
def squared_singular_values(stack: Floats, out: Floats) -> None:
    """The largest for each matrix of ``stack``, descending, in the rows of ``out``."""
    for b in range(len(stack)):
        top_eigenvalues(smaller_gram(stack[b]), out[b], -1)


@kernel
def reweighted_eigen(
    rows: Floats,
    counts: Floats,
    means: Floats,
    scale: Floats,
    which: int,
    values: Floats,
    vectors: Floats,
) -> None:
    """For the rows under each row of ``counts``, less its ``means`` and times its ``scale``.

    ``vectors`` start at zero, and receive eigenvector ``which``, unless that is -1.
    """
    n, d = rows.shape
    space = np.empty((n, d))
    for b in range(len(counts)):
        kept, mean, factors = np.flatnonzero(counts[b]), means[b], scale[b]
        own = space[: len(kept)]
        for at, i in enumerate(kept):
            root = np.sqrt(counts[b, i])
            for j in range(d):
                own[at, j] = root * (rows[i, j] - mean[j]) * factors[j]
        vector = top_eigenvalues(smaller_gram(own), values[b], which)
        if which >= 0 and len(kept) >= d:
            copy(vector, vectors[b])
        elif which >= 0:
            add_rows(own, vector / np.sqrt(values[b, which]), vectors[b])
