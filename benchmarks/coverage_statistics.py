"""Miss rates and widths of the default 95% interval, for problems whose truth is known.

python benchmarks/coverage_statistics.py [--datasets 2000] [--seed 0] [WORD ...]

Words pick the problems whose names contain one of them.
"""

import argparse
from functools import partial

import numpy as np
from scipy.signal import lfilter
from scipy.special import ndtri

import bootwise as bw


def draw(law, n, *parameters):
    return lambda rng: getattr(rng, law)(*parameters, size=n)


def correlated(n, rho, df=None):
    def generate(rng):
        x, noise = rng.normal(size=(2, n))
        radius = 1 if df is None else np.sqrt(df / rng.chisquare(df, n))
        return x * radius, (rho * x + np.sqrt(1 - rho**2) * noise) * radius

    return generate


def scores(positives, negatives, auc, spread=1.0):
    labels = np.arange(positives + negatives) < positives
    shift = ndtri(auc) * np.hypot(1, spread)
    return lambda rng: (labels, rng.normal(shift * labels, np.where(labels, spread, 1)))


def two_models(rng):
    labels = np.arange(70) < 10
    shared, *own = rng.normal(size=(3, 70)) / np.sqrt(2)
    return labels, *(
        shared + e + labels * ndtri(a) * 2**0.5 for e, a in zip(own, (0.7, 0.8), strict=True)
    )


def clustered(sizes):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    return lambda rng: rng.normal(size=len(sizes))[labels] + rng.normal(size=len(labels)), labels


def autoregression(n, phi):
    def generate(rng):
        return 0.2 + lfilter([np.sqrt(1 - phi**2)], [1, -phi], rng.normal(size=n + 100))[100:]

    return generate


def arms(first, second):
    return lambda rng: (first(rng), second(rng))


def cells(n, *chances, size=1):
    """Two 0/1 columns whose pairs 11, 10, 01 and 00 have those chances. In a cluster of ``size``
    rows, each copies the first with a chance of a half."""

    def generate(rng):
        cell = rng.choice(4, (n // size, size), p=chances)
        cell = np.where(rng.random(cell.shape) < 0.5, cell[:, :1], cell).ravel()
        return cell < 2, cell % 2 == 0

    return generate


def trial(sizes, risks):
    """The generator, and the odds ratio of the second arm."""
    arm, odds = np.repeat([0, 1], sizes), [risk / (1 - risk) for risk in risks]
    return lambda rng: (arm, rng.random(len(arm)) < np.take(risks, arm)), odds[1] / odds[0]


def shifted(sizes, d, law="normal"):
    group = np.repeat([0, 1], sizes)
    return lambda rng: (group, getattr(rng, law)(size=len(group)) + d * group)


def items(n, k, law="normal"):
    """Each is a common factor plus as much noise, so alpha is k / (k + 1)."""
    return lambda rng: getattr(rng, law)(size=(n, 1)) + getattr(rng, law)(size=(n, k))


def two_classifiers(n, only_old, only_new):
    def generate(rng):
        truth, u = rng.random(n) < 0.5, rng.random(n)
        both = u > 0.9
        return truth, truth ^ (both | (u < only_old)), truth ^ (0.9 - only_new < u)

    return generate


def of_tables_and_scales():
    few = {"n_resamples": 999}
    clusters, paired = few | {"cluster": np.arange(120) // 8}, few | {"call": bw.compare}
    common, rare = (0.24, 0.06, 0.1, 0.6), (0.02, 0.01, 0.01, 0.96)
    yield "effect size .5, n=10, 10", shifted((10, 10), 0.5), 0.5, "smd", few
    yield (
        "effect size .8, exponential, n=20, 40",
        shifted((20, 40), 0.8, "exponential"),
        0.8,
        "smd",
        few,
    )
    yield "odds ratio, risks .3, .5, n=30, 30", *trial((30, 30), (0.3, 0.5)), "odds_ratio", few
    yield (
        "odds ratio, risks .01, .04, n=100, 100",
        *trial((100, 100), (0.01, 0.04)),
        "odds_ratio",
        few,
    )
    yield (
        "odds ratio, risks .02, .02, n=200, 25",
        *trial((200, 25), (0.02, 0.02)),
        "odds_ratio",
        few,
    )
    yield "odds ratio 24, 15 clusters", cells(120, *common, size=8), 24, "odds_ratio", clusters
    yield "accuracy .98, n=50", cells(50, *rare), 0.98, "accuracy", few
    yield "accuracy .84, 15 clusters", cells(120, *common, size=8), 0.84, "accuracy", clusters
    yield "precision .71, n=60", cells(60, *common), 24 / 34, "precision", few
    yield "precision .67, 3% positive, n=200", cells(200, *rare), 2 / 3, "precision", few
    yield "recall .8, n=60", cells(60, *common), 0.8, "recall", few
    yield "recall .8, 15 clusters", cells(120, *common, size=8), 0.8, "recall", clusters
    yield "F1 .75, n=60", cells(60, *common), 0.75, "f1", few
    yield "F1 .67, 3% positive, n=200", cells(200, *rare), 2 / 3, "f1", few
    yield "alpha .83, 5 items, n=25", items(25, 5), 5 / 6, "cronbach_alpha", few
    yield (
        "alpha .91, 10 exponential items, n=60",
        items(60, 10, "exponential"),
        10 / 11,
        "cronbach_alpha",
        few,
    )
    yield (
        "correlation matrix .5, 3 columns, n=30",
        items(30, 3),
        np.full(3, 0.5),
        "correlation_matrix",
        few,
    )
    yield (
        "two accuracies, 15% discordant, n=100",
        two_classifiers(100, 0.1, 0.05),
        0.05,
        "accuracy",
        paired,
    )
    yield (
        "two accuracies, 3% discordant, n=60",
        two_classifiers(60, 0.025, 0.005),
        0.02,
        "accuracy",
        paired,
    )


def problems():
    """Name, generator, truth, statistic and options."""
    equal, equal_labels = clustered([10] * 8)
    unequal, unequal_labels = clustered([3, 4, 6, 8, 12, 16, 24, 40])
    normal, exponential, lognormal = (
        partial(draw, law) for law in ("normal", "exponential", "lognormal")
    )
    blocks, few = {"scheme": "blocks"}, {"n_resamples": 1999}
    survey = np.exp(ndtri((np.arange(30) + 0.5) / 30))
    apart = {"call": bw.compare, "paired": False}
    return [
        ("mean, normal, n=10", normal(10), 0, "mean", {}),
        ("mean, exponential, n=20", exponential(20), 1, "mean", {}),
        ("median, normal, n=15", normal(15), 0, "median", {}),
        ("median, Poisson(3), n=15", draw("poisson", 15, 3), 3, "median", {}),
        ("median, Poisson(10), n=40", draw("poisson", 40, 10), 10, "median", {}),
        ("Pearson .5, n=20", correlated(20, 0.5), 0.5, "pearson", {}),
        ("AUC .8, 10 of 60 positive", scores(10, 50, 0.8), 0.8, "auc", {}),
        ("mean, 8 equal clusters", equal, 0, "mean", {"cluster": equal_labels}),
        ("mean, 8 clusters of 3 to 40", unequal, 0, "mean", {"cluster": unequal_labels}),
        ("proportion .05, n=20", draw("binomial", 20, 1, 0.05), 0.05, "mean", {}),
        ("variance, exponential, n=50", exponential(50), 1, "var", {}),
        ("mean, AR(1) .8, n=500, blocks", autoregression(500, 0.8), 0.2, "mean", blocks | few),
        ("mean, lognormal, n=30", lognormal(30), np.exp(0.5), "mean", {}),
        ("maximum, uniform, n=200", draw("uniform", 200), 1, "max", {}),
        ("Sharpe, AR(1) .5, n=500, blocks", autoregression(500, 0.5), 0.2, "sharpe", blocks),
        ("mean, normal, n=5", normal(5), 0, "mean", {}),
        ("mean, Poisson(.2), n=25", draw("poisson", 25, 0.2), 0.2, "mean", {}),
        ("mean, lognormal, n=3000", lognormal(3000), np.exp(0.5), "mean", few),
        ("mean, lognormal weights, n=30", normal(30), 0, "mean", {"weights": survey}),
        ("variance, normal, n=20", normal(20), 1, "var", {}),
        ("variance, gamma(3), n=80", draw("gamma", 80, 3), 3, "var", {}),
        ("deviation, lognormal(.5), n=100", lognormal(100, 0, 0.5), 0.6039005, "std", {}),
        ("quantile .9, exponential, n=30", exponential(30), np.log(10), "quantile(0.9)", {}),
        ("median, 8 equal clusters", equal, 0, "median", {"cluster": equal_labels, **few}),
        ("trimmed mean, t(3), n=20", draw("standard_t", 20, 3), 0, "trimmed_mean(0.2)", few),
        ("Pearson .9, n=12", correlated(12, 0.9), 0.9, "pearson", {}),
        ("Pearson .5, t(5), n=30", correlated(30, 0.5, 5), 0.5, "pearson", {}),
        ("Spearman .48, n=20", correlated(20, 0.5), 6 / np.pi * np.arcsin(0.25), "spearman", few),
        ("AUC .6, 10 of 20 positive", scores(10, 10, 0.6), 0.6, "auc", few),
        ("AUC .95, 10 of 100 positive", scores(10, 90, 0.95), 0.95, "auc", few),
        ("AUC .85, 10 of 200, spread 2", scores(10, 190, 0.85, 2), 0.85, "auc", few),
        ("maximum, uniform, n=30", draw("uniform", 30), 1, "max", few),
        ("maximum, Beta(2, 2), n=200", draw("beta", 200, 2, 2), 1, "max", few),
        ("mean, AR(1) .6, n=100, blocks", autoregression(100, 0.6), 0.2, "mean", blocks | few),
        ("mean, AR(1) .9, n=300, blocks", autoregression(300, 0.9), 0.2, "mean", blocks | few),
        ("mean, white noise, n=200, blocks", autoregression(200, 0), 0.2, "mean", blocks | few),
        ("function: mean, exponential, n=20", exponential(20), 1, lambda x: x.sum() / 20, few),
        (
            "function: mean, lognormal, n=30",
            lognormal(30),
            np.exp(0.5),
            lambda x: x.sum() / 30,
            few,
        ),
        ("function: median, n=15", normal(15), 0, lambda x: sorted(x.tolist())[7], few),
        ("function: maximum, n=200", draw("uniform", 200), 1, lambda x, axis: x.max(axis), few),
        (
            "function: Pearson .5, n=20",
            correlated(20, 0.5),
            0.5,
            correlation,
            {"paired": True, **few},
        ),
        (
            "difference, exponential, n=10, 30",
            arms(exponential(10), exponential(30)),
            0,
            "mean",
            apart,
        ),
        ("difference, medians, n=15, 15", arms(normal(15), normal(15)), 0, "median", apart),
        (
            "difference, shares .1 and .2, n=30",
            arms(draw("binomial", 30, 1, 0.1), draw("binomial", 30, 1, 0.2)),
            0.1,
            "mean",
            apart,
        ),
        (
            "lift, lognormal, n=50, 50",
            arms(lognormal(50), lognormal(50)),
            0,
            "mean",
            apart | {"contrast": "lift"},
        ),
        (
            "difference, paired AUC, 10 positive",
            two_models,
            0.1,
            "auc",
            {"call": bw.compare, **few},
        ),
        *of_tables_and_scales(),
    ]


def correlation(x, y, axis):
    x, y = x - x.mean(axis, keepdims=True), y - y.mean(axis, keepdims=True)
    return (x * y).sum(axis) / np.sqrt((x * x).sum(axis) * (y * y).sum(axis))


def default_and_bca(data, rng, statistic, call=bw.bootstrap, **options):
    result = call(data, statistic, rng=rng, workers=1, **options)
    if statistic == "max" or "subsample" in result.method:
        plain = call(data, statistic, rng=rng, workers=1, scheme="multinomial", n_resamples=999)
    else:
        plain = result
    return {"default": result, "bca": (plain.estimate, plain.se, *plain.interval(method="bca"))}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--datasets", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--workers", type=int, default=1)
    given = parser.parse_args()
    print("| problem | miss, % | width / oracle | plain BCa miss, % |\n|---|---|---|---|")
    for name, generate, truth, statistic, options in problems():
        if given.words and not any(word in name for word in given.words):
            continue
        procedure = partial(default_and_bca, statistic=statistic, **options)
        table = bw.simulate(
            generate,
            truth,
            {"": procedure},
            n_datasets=given.datasets,
            rng=given.seed,
            workers=given.workers,
        ).summary()
        own, bca = table.iloc[0], table.iloc[1]
        failed = f" ({own.failure_rate:.1%} refused)" if own.failure_rate else ""
        print(
            f"| {name} | {100 * own.miss_rate:.1f} ± {100 * own.miss_rate_mc:.1f}{failed} "
            f"| {own.width_ratio:.2f} | {100 * bca.miss_rate:.1f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
