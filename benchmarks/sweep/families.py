"""Each family under each method, on sparse 0/1 designs with overdispersed counts."""

from functools import cache, partial
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import expit
from speed_regression import weighted_solve

import bootwise as bw

from .job import B, Job, flags, scaled_loop

SHAPES = ((200, 4), (2000, 60), (60_000, 6), (600_000, 6))
LINKS = {"logit": "binomial", "probit": "binomial", "log": "poisson"}
METHODS = ("auto", "hc3", "pairs", "bayesian", "jackknife", "resized")


@cache
def table(n, p, family):
    rng = np.random.default_rng(n)
    X = (rng.random((n, p - 1)) < (0.3 if p < 10 else 0.05)) * 1.0
    y = rng.negative_binomial(2, 2 / (2 + np.exp(X[:, 0] - 0.5)))
    y = y if family == "poisson" else np.minimum(y, 1)
    return pd.DataFrame(X).add_prefix("x").assign(y=y, cluster=np.arange(n) // 5)


def refit(X, y, counts, start):
    """Four steps of Newton's method for the logit, which is the cheapest link."""
    for _ in range(4):
        mean = expit(X @ start)
        weights = mean * (1 - mean)
        start = start + weighted_solve(X, (y - mean) / weights, counts * weights)
    return start


@cache
def refit_seconds(n, p):
    data = table(n, p, "binomial")
    X, counts = np.c_[np.ones(n), data.iloc[:, :-2]], np.random.default_rng(0).exponential(size=n)
    return scaled_loop(partial(refit, X, data.y.to_numpy(), counts, np.zeros(p)))


def families():
    """The default's rival is the pairs bootstrap."""
    for (n, p), link, method, clustered in product(SHAPES, LINKS, METHODS, (False, True)):
        if clustered and method in ("hc3", "resized"):
            continue
        if clustered and method == "jackknife" and n > 2000:  # it would take most of the time
            continue
        family, cluster = LINKS[link], "cluster" if clustered else None
        data = table(n, p, family) if clustered else table(n, p, family).drop(columns="cluster")
        total = B if n < 1000 else 39
        options = {"family": family, "link": link, "method": method}
        call = partial(bw.regress, n_resamples=total, **options)
        X, labels = data.iloc[:, : p - 1].to_numpy(), cluster and data[cluster].to_numpy()
        fits = {"auto": B, "hc3": 2, "jackknife": n // 5 if clustered else n, "resized": total + 88}
        yield Job(
            f"{link}, {method}{', cluster' * clustered}, p = {p}",
            data,
            partial(call, X, data.y.to_numpy(), cluster=labels),
            partial(call, "y ~ .", data, cluster=cluster),
            ["regress", "y ~ .", *flags(**options, resamples=total, cluster=cluster)],
            refit_seconds(n, p) * (1 + fits.get(method, total)),
        )
