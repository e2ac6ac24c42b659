"""Times regression beside its rivals, for the same law and accuracy.

Run ``python benchmarks/speed_regression.py [WORD ...]``; words choose rows by their names. A rival
that would take long runs a share of the replicates, and its time is scaled up.
"""

import sys
import tracemalloc

import numpy as np
import pandas as pd
from scipy.linalg import blas, cho_factor, cho_solve
from timing import header, loop_seconds, r_seconds, report, seconds

import bootwise as bw

B = 999


def problem(n, p):
    rng = np.random.default_rng(n + p)
    return np.c_[np.ones(n), rng.standard_normal((n, p - 1))], rng.standard_normal(n)


def ours(n, p, **options):
    X, y = problem(n, p)
    return seconds(lambda: bw.regress(X[:, 1:], y, n_resamples=B, rng=0, **options).interval())


def loop(function, n, p, share=1):
    X, y = problem(n, p)
    return loop_seconds(lambda: function(X, y, B // share)) * B / (B // share)


def r(n, p, package, code, count, total=B):
    setup = (
        f"suppressMessages(library({package})); set.seed(1); n <- {n}; R <- {count}; "
        f"X <- cbind(1, matrix(rnorm(n * {p - 1}), n)); y <- rnorm(n); "
    )
    elapsed = r_seconds(f"{setup} cat(system.time(suppressWarnings({{ {code} }}))[['elapsed']])")
    return elapsed and elapsed * total / count


def weighted_solve(X, y, w):
    root = np.sqrt(w)
    rows = X * root[:, None]
    gram = blas.dsyrk(1.0, rows.T)
    return cho_solve(cho_factor(gram, check_finite=False), (root * y) @ rows, check_finite=False)


def counts(n, count):
    rng = np.random.default_rng(0)
    for _ in range(count):
        w = np.bincount(rng.integers(n, size=n), minlength=n)
        kept = np.flatnonzero(w)
        yield kept, w[kept]


def pairs_loop(X, y, count):
    return [weighted_solve(X[kept], y[kept], w) for kept, w in counts(len(y), count)]


def residual_loop(X, y, count):
    rng, inverse = np.random.default_rng(0), np.linalg.solve(X.T @ X, X.T)
    residuals = y - X @ (inverse @ y)
    return [inverse @ residuals[rng.integers(len(y), size=len(y))] for _ in range(count)]


def irls(X, y, w, beta):
    for _ in range(500):
        beta, last = weighted_solve(X, y, w / np.maximum(np.abs(y - X @ beta) / 1.345, 1)), beta
        if np.abs(beta - last).max() < 1e-8:
            break
    return beta


def huber_pairs_loop(X, y, count):
    start = irls(X, y, np.ones(len(y)), np.zeros(X.shape[1]))
    return [irls(X[kept], y[kept], w, start) for kept, w in counts(len(y), count)]


def huber_refits(n, p, count=100):
    X, y = problem(n, p)
    start, weights = irls(X, y, np.ones(n), np.zeros(p)), 1 - np.eye(count, n)
    return loop_seconds(lambda: [irls(X, y, w, start) for w in weights]) * n / count


R_COUNTS = "for (b in 1:R) { w <- tabulate(sample(n, replace = TRUE), n); k <- w > 0; %s }"
R_BOOT = "boot(1:n, function(d, i) .lm.fit(X[i, ], y[i])$coefficients, R)"
R_RLM = R_COUNTS % "rlm(X[k, ], y[k], weights = w[k], wt.method = 'case', maxit = 200)"
R_FNB = R_COUNTS % "rq.fit.fnb(X[k, ] * w[k], y[k] * w[k])"
R_PXY = "f <- rq(y ~ X[, -1]); summary(f, se = 'boot', bsmethod = 'pxy', R = R)"
R_LEFT_OUT = "for (i in 1:R) rq.fit.fnb(X[-i, ], y[-i])"

# Name: shape, our options and the rivals.
ROWS = {
    "least squares, pairs, 500×150": (
        (500, 150),
        {"method": "pairs"},
        lambda *s: {"loop": loop(pairs_loop, *s), "R boot": r(*s, "boot", R_BOOT, 200)},
    ),
    "least squares, pairs, 100,000×20": (
        (100_000, 20),
        {"method": "pairs"},
        lambda *s: {
            "loop": loop(pairs_loop, *s, 10),
            "sandwich::vcovBS": r(*s, "sandwich", "vcovBS(lm(y ~ X[, -1]), R = R)", 30),
        },
    ),
    "least squares, residual, 100,000×20": (
        (100_000, 20),
        {"method": "residual"},
        lambda *s: {"loop": loop(residual_loop, *s)},
    ),
    "Huber, pairs, 500×150": (
        (500, 150),
        {"method": "pairs", "loss": "huber"},
        lambda *s: {
            "IRLS loop": loop(huber_pairs_loop, *s, 10),
            "MASS::rlm": r(*s, "MASS", R_RLM, 20),
        },
    ),
    "median, pairs, 500×150": (
        (500, 150),
        {"method": "pairs", "loss": "l1"},
        lambda *s: {"quantreg fnb": r(*s, "quantreg", R_FNB, 200)},
    ),
    "median, pairs, 5000×10": (
        (5000, 10),
        {"method": "pairs", "loss": "l1"},
        lambda *s: {"quantreg pxy": r(*s, "quantreg", R_PXY, B)},
    ),
    "Huber, all leave-one-out fits, 500×150": (
        (500, 150),
        {"method": "jackknife", "loss": "huber"},
        lambda *s: {"warm IRLS refits": huber_refits(*s)},
    ),
    "median, all leave-one-out fits, 500×150": (
        (500, 150),
        {"method": "jackknife", "loss": "l1"},
        lambda *s: {"quantreg fnb refits": r(*s, "quantreg", R_LEFT_OUT, 100, total=500)},
    ),
}


def defaults():
    print("\n| default `regress`, s | squared | Huber | absolute |\n|---|---|---|---|")
    for n, p, formula in [(50, 5, 0), (500, 150, 0), (500, 150, 1), (2000, 600, 0),
                          (30_000, 20, 0), (300_000, 20, 0), (300_000, 20, 1)]:  # fmt: skip
        X, y = problem(n, p)
        frame = pd.DataFrame(X[:, 1:]).add_prefix("x").assign(y=y)
        data = ("y ~ .", frame) if formula else (X[:, 1:], y)
        times = [
            seconds(lambda data=data, loss=loss: bw.regress(*data, loss=loss).interval(), 2)
            for loss in ("squared", "huber", "l1")
        ]
        cells = " | ".join(f"{t:.3f}" for t in times)
        print(f"| {n:,}×{p}, {'formula' if formula else 'arrays'} | {cells} |", flush=True)


def memory():
    for n in (30_000, 300_000):
        X, y = problem(n, 20)
        peaks = []
        for loss in ("squared", "huber", "l1"):
            bw.regress(X[:99, 1:], y[:99], loss=loss)  # loads the kernels
            tracemalloc.start()
            bw.regress(X[:, 1:], y, loss=loss)
            peaks.append(f"{tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB")
            tracemalloc.stop()
        print(f"| peak allocation, {n:,}×20 | {' | '.join(peaks)} |")


if __name__ == "__main__":
    words = sys.argv[1:]
    header()
    for name, (shape, options, rivals) in ROWS.items():
        if all(word in name for word in words):
            report(name, ours(*shape, **options), rivals(*shape))
    if words in ([], ["default"]):
        defaults()
        memory()
