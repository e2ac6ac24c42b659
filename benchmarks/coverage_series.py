"""Prints how often intervals miss where errors depend over time, and how wide they are.

Run ``python benchmarks/coverage_series.py [--datasets N]``. It resumes from .checkpoints/. With
``--tune [constant ...]`` it moves those constants of the default, on the development problems.
"""

import argparse
from dataclasses import asdict
from functools import partial
from unittest.mock import patch
from zlib import crc32

import numpy as np
from regression_cells import resumed
from series_cells import cells

import bootwise as bw
from bootwise.estimators.regression.tuning import TUNING

MOVES = {
    "cosines": (0.2, 0.8),
    "fewest_cosines": (1, 14),
    "slow": (2, 8),
    "longest": (0.1, 1),
    "lasting": (1, 0.2),
    "tilt": (0, 1.5),
    "model_df": (0.1, 8),
    "rise": (0, 3),
    "level_prior": (0.1, 100),
}


def score(name, draw, datasets, **options):
    """For the intercept, if there is one, and the first slope: the misses and the width."""
    rng, found = np.random.default_rng(crc32(name.encode())), []
    for _ in range(datasets):
        arguments = draw(rng)
        scored = arguments.pop("scored", slice(1 + (arguments.get("absorb") is None)))
        fit = bw.regress(**arguments | options, workers=1)
        found.append(np.array([fit.estimate, *fit.interval()])[:, scored])
    estimate, low, high = np.swapaxes(found, 0, 1)
    oracle = np.ptp(np.quantile(estimate, [0.025, 0.975], axis=0), axis=0)
    misses, widths = np.mean((low > 0) | (high < 0), axis=0), np.median(high - low, axis=0) / oracle
    return [f"{100 * miss:.1f} ({width:.2f})" for miss, width in zip(misses, widths, strict=True)]


def scored(name, draw, datasets, **options):
    key = f"{name} {datasets} {options} {[getattr(TUNING, own) for own in MOVES]}"
    found = resumed(
        ".checkpoints/series.jsonl", key, partial(score, name, draw, datasets, **options)
    )
    return ["", *found][-2:]


def coverage(datasets):
    print("| periods and errors | slope | intercept | Newey-West's slope |\n|---|---|---|---|")
    for name, draw in cells("published").items():
        intercept, slope = scored(name, draw, datasets)
        rival = scored(name, draw, datasets, method="newey-west", cluster=None)[1]
        print(f"| {name} | {slope} | {intercept} | {rival} |", flush=True)


def tune(constant, datasets):
    values = asdict(TUNING)[constant], *MOVES[constant]
    print(f"\n| {constant} | {' | '.join(map(str, values))} |\n|---|---|---|---|")
    for name, draw in cells("development").items():
        row = []
        for value in values:
            with patch.dict(vars(TUNING), {constant: value}):
                row.append(", ".join(filter(None, scored(name, draw, datasets))))
        print(f"| {name} | {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--datasets", type=int, default=1000)
    parser.add_argument("--tune", nargs="*", choices=MOVES)
    given = parser.parse_args()
    if given.tune is None:
        coverage(given.datasets)
    else:
        for own in given.tune or MOVES:
            tune(own, given.datasets)
