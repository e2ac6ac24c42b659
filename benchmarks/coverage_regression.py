"""Prints the coverage grid of the default of `regress`.

Run ``python benchmarks/coverage_regression.py [plain] [hard] [clustered] [--datasets N]``. It
resumes from .checkpoints/. Cells with p/n = 0.01 have few slopes to pool, and get 5 N data sets.
"""

import argparse
from dataclasses import astuple
from functools import partial
from itertools import product
from pathlib import Path
from zlib import crc32

import numpy as np
from regression_worlds import LOSSES, World, predictors

import bootwise as bw

MAIN = ("squared", "Huber", "absolute")
HARDSHIPS = [
    *({"design": design} for design in ("elliptical", "lognormal", "sparse", "fixed effects")),
    {"variance": "predictor"},
    {"variance": "leverage", "design": "elliptical"},
    *({"variance": "outliers", "design": d} for d in ("Gaussian", "fixed effects", "elliptical")),
    {"errors": "exponential"},
]
GRIDS = {
    "plain": [
        World(loss, n, kappa, errors=errors)
        for loss, n, kappa, errors in product(
            MAIN, (200, 500), (0.01, 0.1, 0.3, 0.5), ("normal", "Laplace", "t3")
        )
    ],
    "hard": [
        *(
            World(loss, *shape, **hardship)
            for loss, hardship in product(MAIN, HARDSHIPS)
            for shape in [(500, 0.01), (200, 0.1), (500, 0.3), (200, 0.5)]
            if (loss, hardship.get("variance")) != ("squared", "outliers")
        ),
        *(World(loss, 200, 0.7) for loss in MAIN),
        *(
            World("q.9", *shape, errors=errors)
            for errors in ("normal", "t3", "exponential")
            for shape in [(200, 0.01), (500, 0.1)]
        ),
    ],
    "clustered": [
        World(loss, 400, kappa, variance=variance, clusters=clusters)
        for loss, (clusters, kappa), variance in product(
            MAIN, [(10, 0.01), (20, 0.01), (50, 0.1)], ("equal", "predictor")
        )
    ],
}
JOINT = ("test of ten", "test of all", "simultaneous")
COLUMNS = ("slopes", "first slope", "intercept", "predicted mean", *JOINT)


def answers(world, new, data, rng):
    """The coefficients, a prediction, and the all-or-nothing checks of `JOINT`."""
    X, y, cluster = data
    fit = bw.regress(X, y, loss=LOSSES[world.loss], cluster=cluster, rng=rng, workers=1)
    slopes = np.eye(len(fit.names))[1:]
    low, high = fit.contrast(slopes[:10]).interval(simultaneous=True)
    rejected = [fit.test(some).pvalue < 0.05 for some in (slopes[:10], slopes)]
    missed = np.array([*rejected, ((low > 0) | (high < 0)).any()])
    rows = [np.array([r.estimate, r.se, *r.interval()]) for r in (fit, fit.predict(new))]
    # A rejection is recorded as an interval that misses.
    return tuple(np.hstack([*rows, [missed, np.ones(3), missed - 0.5, missed + 0.5]]))


def study(world, n_datasets, workers=None, folder=None):
    """The harness's summary for one cell, given one draw of its design."""
    name = "-".join(map(str, astuple(world)))
    rng = np.random.default_rng(crc32(name.encode()))
    X = predictors(world.design, world.n, world.p - 1, rng, world.clusters)
    informed = 1 + np.flatnonzero(np.count_nonzero(X, axis=0) >= 10)
    groups = {
        "slopes": slice(1, -4),
        "informed slopes": informed if informed.size else slice(1, -4),
        **dict(zip(COLUMNS[1:], (1, 0, -4, -3, -2, -1), strict=True)),
    }
    # The new row takes each predictor from another row of the data.
    new = X[rng.integers(world.n, size=world.p - 1), np.arange(world.p - 1)][None]
    return bw.simulate(
        partial(world.draw, X),
        0.0,
        {"auto": partial(answers, world, new)},
        n_datasets=n_datasets,
        groups=groups,
        rng=rng,
        workers=workers,
        checkpoint=folder and Path(folder) / f"regression-{name}.jsonl",
    ).summary()


def row(world, table):
    """A Markdown row of the miss rates ± their Monte Carlo errors, and the width."""
    rates = 100 * table.loc[list(COLUMNS), ["miss_rate", "miss_rate_mc"]].to_numpy()
    cells = [f"{rate:.1f} ± {error:.1f}" for rate, error in rates]
    cells.append(f"{table.loc['informed slopes', 'width_ratio']:.2f}")
    return f"| {world.loss} | {world.n} | {world.kappa} | {world.label} | {' | '.join(cells)} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("grids", nargs="*", default=list(GRIDS))
    parser.add_argument("--datasets", type=int, default=100)
    parser.add_argument("--workers", type=int)
    parser.add_argument("--checkpoints", default=".checkpoints")
    arguments = parser.parse_args()
    Path(arguments.checkpoints).mkdir(exist_ok=True)
    for grid in arguments.grids:
        print(f"\n## {grid.title()}\n\n| loss | n | p/n | case | {' | '.join(COLUMNS)} | width |")
        print("|---" * (len(COLUMNS) + 5) + "|")
        for world in GRIDS[grid]:
            count = arguments.datasets * (5 if world.kappa < 0.1 else 1)
            table = study(world, count, arguments.workers, arguments.checkpoints)
            print(row(world, table.loc["auto"]), flush=True)
