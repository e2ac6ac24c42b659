"""Times every feature beside a plain NumPy loop, and lists the smallest leads and the worst growth.

Run ``python benchmarks/speed_sweep.py [statistics] [regression] [pca] [interfaces]``. The data have
ties, many small clusters and sparse 0/1 designs. A loop runs a few replicates, and its time is
scaled up to the same number as ours.
"""

import subprocess
import sys
import tempfile
import time
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats
from speed_regression import irls, weighted_solve
from threadpoolctl import threadpool_limits

import bootwise as bw
from bootwise.regression.regress import METHODS

B = 999
ONE_COLUMN = {
    "mean": np.mean,
    "var": np.var,
    "std": np.std,
    "median": np.median,
    "quantile(0.9)": partial(np.quantile, q=0.9),
    "trimmed_mean(0.1)": partial(stats.trim_mean, proportiontocut=0.1),
    "max": np.max,
    "skew": lambda x: np.mean((d := x - x.mean()) * d * d) / x.var() ** 1.5,
    "kurtosis": lambda x: np.mean(np.square(np.square(x - x.mean()))) / x.var() ** 2 - 3,
    "sharpe": lambda x: x.mean() / x.std(),
}
TWO_COLUMNS = {
    "ratio": lambda x, y: x.sum() / y.sum(),
    "cov": lambda x, y: x @ y / len(x) - x.mean() * y.mean(),
    "pearson": lambda x, y: np.corrcoef(x, y)[0, 1],
    "spearman": lambda x, y: np.corrcoef(stats.rankdata(x), stats.rankdata(y))[0, 1],
    "auc": lambda x, y: (stats.rankdata(y) @ x / x.sum() - (x.sum() + 1) / 2) / (len(x) - x.sum()),
}
SCHEMES = (None, "bayesian", "poisson", "blocks", "subsample")


def once(job):
    """Seconds for one run; a quick job runs again, in case the first run loaded a kernel."""
    for _ in range(2):
        began = time.perf_counter()
        job()
        if (elapsed := time.perf_counter() - began) > 0.5:
            break
    return elapsed


def scaled_loop(step, total):
    """The time of ``total`` calls of ``step``, from about 10 ms of them."""
    with threadpool_limits(1):
        began, count = time.perf_counter(), 0
        while not count or time.perf_counter() - began < 0.01:
            step()
            count += 1
        return (time.perf_counter() - began) / count * total


def row_drawer(n, scheme, design, rng):
    """What a NumPy user would write to draw rows. Bayesian weights are timed as Poisson counts."""
    units = n // 5 if design == "cluster" else n
    length = round(n ** (1 / 3))

    def draw():
        if scheme in ("bayesian", "poisson"):
            picks = np.repeat(np.arange(units), rng.poisson(1, units))
        elif scheme == "subsample":
            picks = rng.choice(units, int(units ** (2 / 3)) + 2, replace=False)
        elif scheme == "blocks":
            picks = (rng.integers(n, size=(n // length, 1)) + np.arange(length)).ravel() % n
        elif design == "strata":
            picks = (rng.integers(n // 4, size=(n // 4, 4)) * 4 + np.arange(4)).ravel()
        else:
            picks = rng.integers(units, size=units)
        return (5 * picks[:, None] + np.arange(5)).ravel() if design == "cluster" else picks

    return draw


def statistics():
    functions = ONE_COLUMN | TWO_COLUMNS
    for name, scheme, design in product(functions, SCHEMES, ("rows", "cluster", "strata")):
        if (scheme, design) == ("blocks", "cluster") or (scheme, name) == ("bayesian", "max"):
            continue
        for n in (80, 5000, 50_000, 1_000_000):
            if n > 10**5 and (scheme or design == "strata"):
                continue
            rng = np.random.default_rng(n)
            y = np.round(rng.gamma(4, size=n), 2)
            x = (rng.random(n) < 0.4) * 1.0 if name == "auc" else y + np.round(rng.normal(size=n))
            columns = (y,) if name in ONE_COLUMN else (x, y)
            labels = {"cluster": np.arange(n) // 5, "strata": np.arange(n) % 4}
            options = {design: labels[design]} if design in labels else {}
            total = B if n < 10**6 else 199
            call = partial(bw.bootstrap, columns, name, scheme=scheme, n_resamples=total, **options)
            draw = row_drawer(n, scheme, design, rng)

            def step(f=functions[name], draw=draw, columns=columns):
                rows = draw()
                f(*(column[rows] for column in columns))

            with np.errstate(all="ignore"):
                rival = scaled_loop(step, total)
            yield f"{name}, {scheme or 'default'}, {design}", n, call, rival


def refit(loss, X, y, w, start):
    if loss == "squared":
        return weighted_solve(X, y, w)
    if loss == "huber":
        return irls(X, y, w, start)
    for _ in range(20):  # far fewer steps than an exact fit takes
        start = weighted_solve(X, y, w / np.maximum(np.abs(y - X @ start), 1e-4))
    return start


def regression():
    for (n, p), loss in product(
        [(60, 4), (600, 60), (6000, 60), (2000, 600)], ("squared", "huber", "l1")
    ):
        rng = np.random.default_rng(n)
        X = np.c_[np.ones(n), rng.random((n, p - 1)) < (0.3 if n < 100 else 0.05)]
        y, total = np.round(rng.standard_t(4, n), 2), B if p < 500 else 39
        start = np.linalg.lstsq(X, y)[0]
        weights, inverse = rng.exponential(size=n), np.linalg.pinv(X)
        fit = scaled_loop(partial(refit, loss, X, y, weights, start), 1)
        setup = scaled_loop(lambda X=X: np.linalg.solve(X.T @ X, X.T), 1)
        redraw = scaled_loop(lambda n=n, y=y, A=inverse, g=rng: A @ y[g.integers(n, size=n)], 1)
        for method, clustered in product(METHODS, (False, True)):
            weighs = method in ("pairs", "weighted", "bayesian")
            leaves_out = "jackknife" in method
            if method == "classical" or (
                clustered and not (weighs or leaves_out or method == "auto")
            ):
                continue
            if (
                p > 500
                and loss != "squared"
                and (leaves_out or method in ("predicted", "deconvolution"))
            ):
                continue
            rival = (B if method == "auto" else total) * (
                fit if weighs or loss != "squared" else redraw
            ) + fit
            rival += 0 if weighs else setup
            if leaves_out:
                rival = fit * (n // 5 if clustered else 1 if loss == "squared" else n) + setup
            options = {"loss": loss, "method": method, "n_resamples": total}
            options["cluster"] = np.arange(n) // 5 if clustered else None
            name = f"{loss}, {method}{', cluster' * clustered}, p = {p}"
            yield name, n, partial(bw.regress, X[:, 1:], y, **options), rival


def pca():
    for (n, p), method in product(
        [(60, 5), (600, 60), (6000, 60), (200, 1000), (2000, 600)],
        ("auto", "bootstrap", "subsample", "spectral"),
    ):
        rng = np.random.default_rng(n)
        X = np.round(rng.standard_t(8, (n, p)) + rng.normal(size=(n, 1)), 1)
        size = int(n ** (2 / 3)) if method == "subsample" else n

        def step(X=X, rng=rng, size=size, method=method):
            rows = X[rng.integers(len(X), size=size)]
            rows = rng.normal(size=X.shape) if method == "spectral" else rows - rows.mean(axis=0)
            np.linalg.eigvalsh(rows.T @ rows if size > X.shape[1] else rows @ rows.T)

        total = B if method == "auto" or p < 500 else 99
        call = partial(
            bw.pca, X, 2, method=method, **({} if method == "auto" else {"n_resamples": total})
        )
        yield (
            f"pca, {method}, p = {p}",
            n,
            call,
            scaled_loop(step, total) + scaled_loop(partial(step, size=n), 1),
        )


def interfaces():
    """One job through arrays, a frame and the command line; the last beside a whole script."""
    script = (
        "import sys, numpy as np, pandas as pd; d = pd.read_csv(sys.argv[1]); y = d.pop('y');"
        "X = np.c_[np.ones(len(y)), d]; y = y.values; g = np.random.default_rng(0)\n"
        f"for _ in range({B}): w = np.bincount(g.integers(len(y), size=len(y)), minlength=len(y));"
        "A = X.T * w; np.linalg.solve(A @ X, A @ y)"
    )
    for n in (100, 10_000, 100_000):
        rng = np.random.default_rng(n)
        frame = pd.DataFrame(np.round(rng.normal(size=(n, 9)), 3), columns=list("abcdefghy"))
        X, y = np.c_[np.ones(n), frame.values[:, :-1]], frame.y.values

        def step(X=X, y=y, n=n, rng=rng):
            weighted_solve(X, y, np.bincount(rng.integers(n, size=n), minlength=n))

        regress, rival = partial(bw.regress, method="pairs", n_resamples=B), scaled_loop(step, B)
        yield "pairs, arrays", n, partial(regress, X[:, 1:], y), rival
        yield "pairs, formula", n, partial(regress, "y ~ .", frame), rival
        with tempfile.TemporaryDirectory() as folder:
            frame.to_csv(path := Path(folder) / "data.csv", index=False)
            run = partial(subprocess.run, check=True, capture_output=True)
            command = [sys.executable, "-m", "bootwise", "regress", path, "y ~ .", "--method=pairs"]
            rival = once(partial(run, [sys.executable, "-c", script, path]))
            yield "pairs, command line", n, partial(run, [*command, f"-B{B}"]), rival


def finish(call):
    result = call()
    return result.interval() if isinstance(result, bw.Result) else result


AREAS = {f.__name__: f for f in (statistics, regression, pca, interfaces)}

if __name__ == "__main__":
    for area in sys.argv[1:] or AREAS:
        rows = [
            (job, n, once(partial(finish, call)), rival) for job, n, call, rival in AREAS[area]()
        ]
        table = pd.DataFrame(rows, columns=["job", "n", "seconds", "loop"])
        table["lead"] = table["loop"] / table["seconds"]
        by_job = table.groupby("job")
        table["growth"] = by_job["seconds"].pct_change().add(1) / by_job["n"].pct_change().add(1)
        lead = table["lead"]
        print(
            f"\n{area}: {len(table)} jobs, median lead {lead.median():.1f}, {sum(lead < 1)} behind"
        )
        print(table.nsmallest(15, "lead").to_string(index=False, float_format="{:.3g}".format))
        print("\nTime's growth over that of n, at its largest:")
        print(table.nlargest(5, "growth").to_string(index=False, float_format="{:.3g}".format))
