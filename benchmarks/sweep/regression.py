"""Each loss under each method, on sparse 0/1 designs with rounded, heavy-tailed responses."""

from functools import cache, partial
from itertools import product

import numpy as np
import pandas as pd
from speed_regression import irls, weighted_solve

import bootwise as bw
from bootwise.calls.regression.methods import METHODS

from .job import B, Job, flags, scaled_loop

SHAPES = ((60, 4), (600, 60), (6000, 60), (60_000, 6), (600_000, 6), (2000, 600))
REWEIGHTING = ("pairs", "weighted", "bayesian")


@cache
def table(n, p):
    rng = np.random.default_rng(n)
    X = (rng.random((n, p - 1)) < (0.3 if p < 10 else 0.05)) * 1.0
    y = np.round(rng.standard_t(4, n), 2 if n < 10_000 else 6)
    return pd.DataFrame(X).add_prefix("x").assign(y=y, cluster=np.arange(n) // 5)


def refit(loss, X, y, w, start):
    if loss == "squared":
        return weighted_solve(X, y, w)
    if loss == "huber":
        return irls(X, y, w, start)
    for _ in range(20):  # far fewer steps than an exact fit takes
        start = weighted_solve(X, y, w / np.maximum(np.abs(y - X @ start), 1e-4))
    return start


@cache
def pieces(n, p, loss):
    """The seconds of a refit, of preparing least squares, and of a replicate once that is done."""
    data, rng = table(n, p), np.random.default_rng(0)
    X, y = np.c_[np.ones(n), data.iloc[:, :-2]], data.y.to_numpy()
    inverse, weights = np.linalg.solve(X.T @ X, X.T), rng.exponential(size=n)
    return (
        scaled_loop(partial(refit, loss, X, y, weights, inverse @ y)),
        scaled_loop(lambda: np.linalg.solve(X.T @ X, X.T)),
        scaled_loop(lambda: inverse @ y[rng.integers(n, size=n)]),
    )


def loop(n, p, loss, method, total, clustered=False):
    """The default's rival is the residual bootstrap; that of leaving out rows, a closed form."""
    fit, setup, redraw = pieces(n, p, loss)
    if "jackknife" in method:
        return setup + fit * (n // 5 if clustered else 1 if loss == "squared" else n)
    if method in REWEIGHTING:
        return fit * (total + 1)
    return setup + fit + (B if method == "auto" else total) * (redraw if loss == "squared" else fit)


def regression():
    for (n, p), loss, method, clustered in product(
        SHAPES, ("squared", "huber", "l1"), METHODS, (False, True)
    ):
        undefined = not METHODS[method].clusters or (method == "wild" and loss != "squared")
        leaves_out = "jackknife" in method or method in ("predicted", "deconvolution")
        if method == "wild-restricted" and not (clustered and loss == "squared"):
            continue
        if method == "classical" or (clustered and undefined):
            continue
        if loss != "squared" and leaves_out and (p > 500 or (n > 10**5 and method != "jackknife")):
            continue  # they would take most of the sweep's time
        data, cluster = table(n, p), "cluster" if clustered else None
        data = data if clustered else data.drop(columns="cluster")
        cheap = loss == "squared" and (method not in REWEIGHTING or n * p**2 < 10**7)
        total = B if n < 1000 or (cheap and n < 10**5) else 39
        call = partial(bw.regress, loss=loss, method=method, n_resamples=total)
        X, labels = data.iloc[:, : p - 1].to_numpy(), cluster and data[cluster].to_numpy()
        yield Job(
            f"{loss}, {method}{', cluster' * clustered}, p = {p}",
            data,
            partial(call, X, data.y.to_numpy(), cluster=labels),
            partial(call, "y ~ .", data, cluster=cluster),
            [
                "regress",
                "y ~ .",
                *flags(loss=loss, method=method, resamples=total, cluster=cluster),
            ],
            loop(n, p, loss, method, total, clustered),
        )
    for (n, p), method in product(SHAPES[:-1], ("auto", "newey-west")):
        data = table(n, p).rename(columns={"cluster": "period"})
        X, call = data.iloc[:, : p - 1].to_numpy(), partial(bw.regress, method=method)
        yield Job(
            f"squared, {method}, time, p = {p}",
            data,
            partial(call, X, data.y.to_numpy(), time=data.period.to_numpy()),
            partial(call, "y ~ .", data, time="period"),
            ["regress", "y ~ .", *flags(method=method, time="period")],
            loop(n, p, "squared", "auto", B),
        )
