"""A weighted order statistic in linear time."""

from bootwise.arrays import Floats, Ints
from bootwise.engine.jit import kernel


@kernel
def weighted_select(values: Floats, weights: Floats, rows: Ints, count: int, mass: float) -> int:
    """The row at whose value the weights, summed upward, first reach ``mass``; or -1.

    It looks at the first ``count`` entries of the arrays, and overwrites them.
    """
    while count > 0:
        guess, row = values[count // 2], rows[count // 2]
        before, at = 0.0, 0.0
        for i in range(count):
            before += weights[i] if values[i] < guess else 0.0
            at += weights[i] if values[i] == guess else 0.0
        if before > 0 and before >= mass:
            side = -1.0
        elif before + at >= mass:
            return row
        else:
            side, mass = 1.0, mass - before - at
        kept = 0
        for i in range(count):
            value = values[i]
            values[kept], weights[kept], rows[kept] = value, weights[i], rows[i]
            kept += side * (value - guess) > 0
        count = kept
    return -1
