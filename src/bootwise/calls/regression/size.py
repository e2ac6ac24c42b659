"""The memory that a regression needs, as benchmarks/memory.py measures it."""

from bootwise.losses import Loss, PiecewiseLinear, Squared


def peak_values(
    n: float, p: int, loss: Loss, method: str, clustered: bool, workers: int, counted: bool
) -> float:
    """The most doubles held at once for ``n`` distinct rows and ``p`` columns, with the design."""
    # The numbers of n × p arrays, of vectors of length n, and of p × p arrays.
    squared = isinstance(loss, Squared)
    if method == "auto":
        copies, vectors, squares = (5.5, 11, 17) if squared else (7, 58, 22)
        if clustered:
            vectors, squares = (8, 8) if squared else (vectors, 14)
    elif squared:
        copies, vectors, squares = 5.5, 4 + workers, 8
    else:
        tableaus = workers if isinstance(loss, PiecewiseLinear) else 0
        copies, vectors, squares = 5.5 + tableaus, 7 + 4 * workers, 14
    if counted:  # rows times their counts, and a quantile fit's second design
        copies, vectors = copies + (4 if isinstance(loss, PiecewiseLinear) else 1), vectors + 16
    return copies * n * p + vectors * n + squares * p * p
