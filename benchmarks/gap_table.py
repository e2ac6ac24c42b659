"""Rebuilds the null laws of the gap statistic in src/bootwise/estimators/pca/gap_table.json.

The statistic is free of location and scale, so one table serves for any
shape of data. It takes about a minute: python benchmarks/gap_table.py
"""

import json
from pathlib import Path

import numpy as np
from scipy.linalg.lapack import dsterf

from bootwise.estimators.pca import separation

SIZES = (*range(3, 18), 20, 25, 35, 60, 150)
TAILS = (0.999, 0.9, 0.7, 0.5, 0.3, 0.2, 0.1, 0.05, 0.02, 0.01, 0.003, 0.001)
DRAWS = 100_000


def goe_eigenvalues(size, rng):
    """Descending, from the tridiagonal model of Dumitriu and Edelman (2002)."""
    diagonals = rng.normal(0, np.sqrt(2), (DRAWS, size))
    sides = np.sqrt(rng.chisquare(np.arange(1, size), (DRAWS, size - 1)))
    return np.array([dsterf(d, e)[0][::-1] for d, e in zip(diagonals, sides, strict=True)])


def independent_values(size, rng):
    """Descending draws from a flat density."""
    return -np.sort(rng.random((DRAWS, size)))


if __name__ == "__main__":
    rng, table = np.random.default_rng(0), {"sizes": SIZES, "tails": TAILS}
    for null, draw in (("mixed", goe_eigenvalues), ("independent", independent_values)):
        statistics = [separation.gap_statistic(draw(size, rng)) for size in SIZES]
        table[null] = np.quantile(statistics, 1 - np.array(TAILS), axis=1).T.round(3).tolist()
    text = json.dumps(table).replace("], ", "],\n ")
    Path(separation.__file__).with_name("gap_table.json").write_text(text + "\n")
