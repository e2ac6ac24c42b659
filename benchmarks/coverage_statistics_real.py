"""Miss rates and widths of one statistic's default 95% interval on real populations.

python benchmarks/coverage_statistics_real.py [--half published] [--datasets 300]

Each population's outcome is sampled with replacement, and its own value is the truth. A run
that is killed resumes from .checkpoints/.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
from populations import HALVES, populations

import bootwise as bw

# Each statistic, and how many columns it takes.
STATISTICS = {"mean": 1, "median": 1, "std": 1, "pearson": 2}
SIZES = (50, 250)


def sample(columns, n, rng):
    rows = rng.integers(len(columns[0]), size=n)
    return tuple(column[rows] for column in columns)


def intervals(statistic, data, rng):
    result = bw.bootstrap(data, statistic, n_resamples=999, rng=rng, workers=1)
    named = {
        m: (result.estimate, result.se, *result.interval(method=m)) for m in ("percentile", "bca")
    }
    return {"default": result, **named}


def scores(population, statistic, n, given):
    """The miss rates of the three intervals, and the default's width over the oracle's."""
    names = dict.fromkeys([population.outcome, *population.columns(2)])
    columns = [population.frame[name].to_numpy() for name in names][: STATISTICS[statistic]]
    path = Path(
        ".checkpoints", f"statistic {population.name.replace('/', '.')} {statistic} {n}.jsonl"
    )
    path.parent.mkdir(exist_ok=True)
    table = bw.simulate(
        partial(sample, columns, n),
        bw.stats.lookup(statistic)(*columns),
        {"": partial(intervals, statistic)},
        n_datasets=given.datasets,
        rng=0,
        workers=1,
        checkpoint=path,
    ).summary()
    return *100 * table.miss_rate, table.width_ratio.iloc[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--half", choices=HALVES, default="published")
    parser.add_argument("--datasets", type=int, default=300)
    given = parser.parse_args()
    print(
        "| statistic | n | miss, % | worst, % | over 7.5% | width / oracle | percentile, % | BCa, "
        "% |"
    )
    print("|---" * 8 + "|")
    for statistic in STATISTICS:
        for n in SIZES:
            found = [scores(own, statistic, n, given) for own in populations(given.half)]
            miss, percentile, bca, width = np.array(found).T
            print(
                f"| {statistic} | {n} | {miss.mean():.1f} | {miss.max():.1f} "
                f"| {np.sum(miss > 7.5)} of {len(miss)} | "
                f"{np.median(width[np.isfinite(width)]):.2f} "
                f"| {percentile.mean():.1f} | {bca.mean():.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
