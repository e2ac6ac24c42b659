"""False rejections at 5%: of adjusted p-values on correlated metrics, and of permutation tests.

python benchmarks/level_comparisons.py [--datasets 2000] [WORD ...]
"""

import argparse

import numpy as np
import pandas as pd

import bootwise as bw

ADJUSTMENTS = (None, "stepdown", "single-step", "holm", "fdr")
FEW = {"n_resamples": 1999, "workers": 1}


def metrics(rng, n, k, correlation):
    shared, own = rng.normal(size=(n, 1)), rng.normal(size=(n, k))
    return np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * own


def two_arms(call, n, k, correlation, skew=0.0, effects=0):
    """The first ``effects`` metrics truly differ, and are not counted."""

    def run(rng):
        x, arm = metrics(rng, n, k, correlation), np.arange(n) % 2
        x = np.exp(skew * x) if skew else x
        x[:, :effects] += 2 * arm[:, None]
        return call(x, "mean", by=arm, rng=rng, **FEW), slice(effects, None)

    return run


def experiment(rng):
    user = rng.integers(200, size=800)
    level, views = rng.normal(size=200)[user], rng.poisson(4, 800) + 1
    clicks, ms = rng.binomial(views, 1 / (1 + np.exp(1 - level))), level + rng.normal(size=800)
    columns = {"user": user, "arm": user % 2, "page": rng.integers(2, size=800)}
    frame = pd.DataFrame(columns | {"clicks": clicks, "views": views, "ms": ms})
    named = [("ratio", "clicks", "views"), ("mean", "clicks"), ("mean", "ms")]
    return bw.compare(frame, named, by="arm", within="page", cluster="user", rng=rng, **FEW), ...


def regression(rng):
    x = metrics(rng, 60, 8, 0.5)
    return bw.regress(x, rng.normal(size=60) * (1 + np.abs(x[:, 0])), workers=1), ...


FAMILIES = {
    "compare, 6 means correlated .8, n=60": two_arms(bw.compare, 60, 6, 0.8),
    "compare, 6 lognormal means correlated .5, 2 true effects": two_arms(
        bw.compare, 100, 6, 0.5, 0.7, 2
    ),
    "compare, 3 metrics in 2 segments, 200 users that span them": experiment,
    "regression, 9 coefficients, unequal variances, n=60": regression,
    "permutation, 10 means correlated .8, n=40": two_arms(bw.permutation_test, 40, 10, 0.8),
}


def unequal(sizes, statistic="mean", law="normal", rows=1, n_strata=1):
    """The first group, the smaller, is three times as spread out. Units have ``rows`` each."""
    group = np.tile(np.repeat(np.arange(len(sizes)), sizes), n_strata)
    unit = np.arange(len(group)).repeat(rows)
    stratum = unit // sum(sizes)

    def draw(rng):
        x = getattr(rng, law)(size=len(group)) - (law == "exponential")
        y = (
            (x * np.where(group, 1, 3))[unit]
            + (rows > 1) * rng.normal(size=len(unit))
            + 5 * stratum
        )
        roles = {"by": group[unit], "cluster": unit if rows > 1 else None, "strata": stratum}
        return y, statistic, roles

    return draw


def pairs(rng):
    return (
        tuple(rng.normal(size=20) + rng.normal(size=(2, 20)) * [[1], [3]]),
        "mean",
        {"paired": True},
    )


TESTS = {
    "means, n=10, 40": unequal((10, 40)),
    "means, n=50, 200": unequal((50, 200)),
    "means, exponential, n=20, 80": unequal((20, 80), law="exponential"),
    "means, exponential, n=200, 800": unequal((200, 800), law="exponential"),
    "medians, n=25, 100": unequal((25, 100), "median"),
    "means, 8 and 24 clusters": unequal((8, 24), rows=5),
    "means, 4 strata of 5, 15": unequal((5, 15), n_strata=4),
    "means, 20 pairs": pairs,
    "overall, three means, n=10, 30, 30": unequal((10, 30, 30)),
    "function: means, n=10, 40": unequal((10, 40), lambda x: x.sum() / len(x)),
}


def any_false_rejection(run, rng):
    result, true = run(rng)
    return [(result.pvalue(adjust=how)[true] <= 0.05).any() for how in ADJUSTMENTS]


def rejections(draw, rng):
    data, statistic, roles = draw(rng)
    options = roles | {"n_resamples": 199, "rng": rng, "workers": 1}
    test, plain = (
        bw.permutation_test(data, statistic, studentize=s, **options) for s in (None, False)
    )
    if test.n_groups > 2:
        test, plain = test.overall, plain.overall
    sides = [test.pvalue(alternative=side) for side in ("two-sided", "less", "greater")]
    return np.array([*sides, plain.pvalue()]) <= 0.05


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--datasets", type=int, default=2000)
    given = parser.parse_args()
    for problems, trial, columns in [
        (FAMILIES, any_false_rejection, ["unadjusted", *ADJUSTMENTS[1:]]),
        (TESTS, rejections, ["two-sided", "less", "greater", "not studentized"]),
    ]:
        print(f"\n| problem | {' | '.join(columns)} |\n|{'---|' * (len(columns) + 1)}")
        for name, problem in problems.items():
            if not given.words or any(word in name for word in given.words):
                rng = np.random.default_rng(0)
                rates = np.mean([trial(problem, rng) for _ in range(given.datasets)], axis=0)
                print(f"| {name} | {' | '.join(f'{100 * r:.1f}' for r in rates)} |", flush=True)
