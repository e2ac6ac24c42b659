"""The memory that a regression needs, as benchmarks/memory.py measures it."""

from bootwise.losses import Loss, PiecewiseLinear, Squared


def peak_values(n: float, p: int, loss: Loss, method: str, clustered: bool, workers: int) -> float:
    """The most doubles held at once for ``n`` rows and ``p`` coefficients, the design included."""
    # The numbers of n × p arrays, of vectors of length n, and of p × p arrays.
    squared = isinstance(loss, Squared)
    if method == "auto":
        copies, vectors, squares = (5.5, 11, 17) if squared else (7, 50, 22)
        copies += 6 * clustered
    elif squared:
        copies, vectors, squares = 5.5, 4 + workers, 6
    else:  # each worker's simplex method has a tableau of its own
        copies, vectors, squares = (
            5 + workers * isinstance(loss, PiecewiseLinear),
            6 + 4 * workers,
            10,
        )
    return copies * n * p + vectors * n + squares * p * p
