"""Times binomial and Poisson regression beside their rivals, from a data frame to the intervals.

Run ``python benchmarks/speed_glm.py``. A rival's loop runs a share of its turns, and is scaled up.
"""

import warnings
from functools import cache

import glum
import numpy as np
import pandas as pd
import pyfixest
import statsmodels.api as sm
from scipy.linalg import blas, cho_factor, cho_solve, solve_triangular
from scipy.special import expit
from timing import header, loop_seconds, r_seconds, report, seconds

import bootwise as bw

B = 999


@cache
def problem(n, p):
    rng = np.random.default_rng(n + p)
    X = np.c_[np.ones(n), rng.standard_normal((n, p - 1))]
    y = 1.0 * (rng.random(n) < expit(X @ rng.standard_normal(p) / np.sqrt(p)))
    return X, y, pd.DataFrame(X[:, 1:]).add_prefix("x").assign(y=y)


def ours(n, p, **options):
    data = problem(n, p)[2]
    options |= {"family": "binomial", "n_resamples": B, "rng": 0}
    return seconds(lambda: bw.regress("y ~ .", data, **options).interval())


def factor(X, weights):
    return cho_factor(blas.dsyrk(1.0, (X * np.sqrt(weights)[:, None]).T), check_finite=False)


def newton(X, y, counts=1.0, start=None):
    """The estimate, and the factor of its information."""
    beta = np.zeros(X.shape[1]) if start is None else start
    while True:
        mean = expit(X @ beta)
        found, gradient = factor(X, counts * mean * (1 - mean)), (counts * (y - mean)) @ X
        step = cho_solve(found, gradient, check_finite=False)
        beta = beta + step
        if step @ gradient < 1e-7:
            return beta, found


def from_frame(data):
    X = np.c_[np.ones(len(data)), data.iloc[:, :-1].to_numpy()]
    return X, data.y.to_numpy()


def pairs_loop(X, y, count):
    rng, start = np.random.default_rng(0), newton(X, y)[0]
    for _ in range(count):
        counts = np.bincount(rng.integers(len(y), size=len(y)), minlength=len(y))
        kept = np.flatnonzero(counts)
        newton(X[kept], y[kept], counts[kept], start)


def penalised(X, y, beta):
    """Firth's log-likelihood, its gradient, and the inverse information."""
    eta = X @ beta
    mean = expit(eta)
    upper = factor(X, weights := mean * (1 - mean))[0]
    root = solve_triangular(upper, np.eye(len(beta)), check_finite=False)
    leverage = weights * np.square(X @ root).sum(axis=1)
    value = y @ eta - np.logaddexp(0, eta).sum() + np.log(np.diag(upper)).sum()
    return value, (y - mean + leverage * (0.5 - mean)) @ X, root @ root.T


def profile_loop(X, y, count):
    """Both limits of ``count`` coefficients, by Venzon and Moolgavkar's steps."""
    fit = np.zeros(X.shape[1])
    for _ in range(8):
        peak, gradient, cov = penalised(X, y, fit)
        fit = fit + cov @ gradient
    for j, side in np.ndindex(count, 2):
        beta, (value, slope, inverse) = fit, (peak, gradient, cov)
        while True:
            room = 2 * (value - peak) + 3.8415 + slope @ inverse @ slope
            step = inverse @ slope + (2 * side - 1) * np.sqrt(room / inverse[j, j]) * inverse[j]
            beta = beta + step
            if np.abs(step / np.sqrt(np.diag(cov))).max() < 1e-3:
                break
            value, slope, inverse = penalised(X, y, beta)


def large():
    data = problem(200_000, 30)[2]

    def with_glum():
        model = glum.GeneralizedLinearRegressor(family="binomial", alpha=0)
        model.fit(data.iloc[:, :-1], data.y, store_covariance_matrix=True)

    def with_newton():
        return cho_solve(newton(*from_frame(data))[1], np.eye(30))

    usual = seconds(lambda: sm.Logit(*from_frame(data)[::-1]).fit(disp=0).conf_int())
    rivals = {
        "NumPy Newton": seconds(with_newton),
        "glum": seconds(with_glum),
        "statsmodels": usual,
    }
    report("logit, 200,000 × 30, `classical`", ours(200_000, 30, method="classical"), rivals)
    report("the same, the default", ours(200_000, 30), {"statsmodels": usual})


def wide():
    X, y, _ = problem(1000, 100)
    rivals = {"profile loop": loop_seconds(lambda: profile_loop(X, y, 100))}
    report("logit, 1000 × 100, the default's limits", ours(1000, 100), rivals)
    rivals = {
        "warm Newton loop": loop_seconds(lambda: pairs_loop(X, y, B // 3)) * 3,
        "statsmodels": loop_seconds(lambda: sm.Logit(y, X).fit(disp=0), 5) * B,
    }
    report(f"logit, pairs, 1000 × 100, B = {B}", ours(1000, 100, method="pairs"), rivals)


def absorbed(n=1_000_000, units=50_000, years=20):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"unit": np.arange(n) % units, "year": rng.integers(years, size=n)})
    effects = rng.standard_normal(units)[data.unit] / 2 + data.year / years
    data["x"], data["z"] = rng.standard_normal((2, n)) + effects.to_numpy() / 2
    data["y"] = rng.poisson(np.exp(effects + 0.3 * data.x - 0.2 * data.z - 1))
    formula = "y ~ x + z | unit + year"
    script = f"""suppressMessages(library(fixest)); set.seed(1); n <- {n}
        d <- data.frame(unit = seq_len(n) %% {units}, year = sample({years}, n, TRUE))
        e <- rnorm({units})[d$unit + 1] / 2 + (d$year - 1) / {years}
        d$x <- rnorm(n) + e / 2; d$z <- rnorm(n) + e / 2
        d$y <- rpois(n, exp(e + 0.3 * d$x - 0.2 * d$z - 1)); setFixest_nthreads(0)
        job <- function() confint(fepois({formula}, d, cluster = ~unit, notes = FALSE))
        cat(min(replicate(3, system.time(job())[["elapsed"]])))"""
    with warnings.catch_warnings(action="ignore"):  # on the rows that it drops
        theirs = seconds(lambda: pyfixest.fepois(formula, data, vcov={"CRV1": "unit"}).confint(), 1)
    rivals = {"fixest": r_seconds(script), "pyfixest": theirs}
    for method, job in (
        ("cr1", "Poisson, two-way effects, 1,000,000 rows, `cr1`"),
        ("auto", "the same, the default"),
    ):
        options = {"family": "poisson", "cluster": "unit", "method": method}
        own = seconds(lambda options=options: bw.regress(formula, data, **options).interval())
        report(job, own, rivals)


if __name__ == "__main__":
    header()
    large()
    wide()
    absorbed()
