"""The coverage of `pca` on real populations, beside the textbook bootstrap's.

python benchmarks/coverage_pca_real.py [--half published] [--populations 24] [--datasets 500]

A cell is one of the top three eigenvalues of one population's covariance or correlation matrix, at
one sample size. It prints Markdown tables, and resumes from .checkpoints/ if it was stopped.
"""

import argparse
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from pca_trials import Design, public, table, trials
from populations import HALVES, populations

SIZES, MATRICES, K = (100, 250, 1000), ("covariance", "correlation"), 3
BOOTSTRAP_DATASETS = 100


def cells(population, matrix, n, count):
    """Of samples from up to 10 of the population's columns."""
    x = population.frame[population.columns(10)].to_numpy()
    design = Design(
        f"{population.name}, {matrix}, n = {n}",
        lambda rng: (x[population.rows(n, rng)], {}),
        np.cov(x.T, ddof=0),
        matrix == "correlation",
        K,
    )
    found = trials(design, count)
    textbook = partial(public, method="bootstrap", n_resamples=399)
    resampled = trials(design, min(count, BOOTSTRAP_DATASETS), "bootstrap", textbook)
    for j in range(K):
        yield {
            "population": population.name,
            "matrix": matrix,
            "n": n,
            "component": j + 1,
            "default": 100 * found["missed"][:, j].mean(),
            "bootstrap": 100 * resampled["missed"][:, j].mean(),
            "share": 100 * found["missed"][:, K + j].mean(),
            "width": found["width"][j],
            "noted": 100 * found["noted"].mean(),
        }


def summary(own):
    over = {name: f"{(own[name] > 10).sum()} of {len(own)}" for name in ("default", "bootstrap")}
    return [
        *(f"{own[name].mean():.1f} ({over[name]}; {own[name].max():.0f})" for name in over),
        f"{own.share.mean():.1f}",
        f"{own.width.median():.2f} ({own.width.quantile(0.9):.2f})",
        f"{own.noted.mean():.0f}",
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--half", choices=HALVES, default="published")
    parser.add_argument("--populations", type=int, default=24)
    parser.add_argument("--datasets", type=int, default=500)
    options = parser.parse_args()
    cases = product(populations(options.half, options.populations), MATRICES, SIZES)
    frame = pd.DataFrame(cell for case in cases for cell in cells(*case, options.datasets))
    groups = {f"{matrix}, n = {n}": own for (matrix, n), own in frame.groupby(["matrix", "n"])}
    table(
        "Misses in % (cells over 10%; the worst), and the median width (its upper decile)",
        ("default", "bootstrap", "default, shares", "width", "results with a note, %"),
        [(name, summary(own)) for name, own in (groups | {"all": frame}).items()],
    )
    means = frame.groupby("population").default.mean()
    print(
        f"\nPopulations over 10%: {(means > 10).sum()} of {len(means)}; the worst {means.max():.1f}"
    )
    table(
        "The worst cells",
        ("default", "bootstrap", "results with a note, %"),
        [
            (
                f"{cell.population}, {cell.matrix}, PC{cell.component}, n = {cell.n}",
                [f"{value:.0f}" for value in (cell.default, cell.bootstrap, cell.noted)],
            )
            for cell in frame.nlargest(6, "default").itertuples()
        ],
    )
