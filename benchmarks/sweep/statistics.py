"""Each statistic under each scheme and design, on tied data with many small clusters."""

from functools import cache, partial
from itertools import product

import numpy as np
import pandas as pd
from scipy import stats

import bootwise as bw

from .job import B, Job, flags, scaled_loop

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
FUNCTIONS = ONE_COLUMN | TWO_COLUMNS
DESIGNS = ("rows", "cluster", "strata")
SIZES = (80, 5000, 50_000)


@cache
def table(n):
    rng, rows = np.random.default_rng(n), np.arange(n)
    y = np.round(rng.gamma(4, size=n), 2)
    labels = {"cluster": rows // 5, "strata": rows % 4, "arm": rows // 20 % 2}
    values = {"y": y, "x": y + np.round(rng.normal(size=n)), "label": (rng.random(n) < 0.4) * 1.0}
    return pd.DataFrame(values | labels)


def columns_of(name):
    return ["y"] if name in ONE_COLUMN else ["label" if name == "auc" else "x", "y"]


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


@cache
def loop(name, n, scheme=None, design="rows", total=B):
    draw = row_drawer(n, scheme, design, np.random.default_rng(0))
    columns = [table(n)[column].to_numpy() for column in columns_of(name)]

    def step():
        rows = draw()
        FUNCTIONS[name](*(column[rows] for column in columns))

    with np.errstate(all="ignore"):
        return scaled_loop(step, total)


def job(label, call, name, n, roles, command, rival):
    """``roles`` maps keywords of ``call`` to the columns that they name."""
    used = columns_of(name)
    data = table(n)[[*used, *roles.values()]]
    columns = tuple(data[column].to_numpy() for column in used)
    arrays = partial(call, columns, **{role: data[c].to_numpy() for role, c in roles.items()})
    command = command and [*command, *flags(stat=name, column=",".join(used), **roles)]
    return Job(label, data, arrays, partial(call, data, **roles), command, rival)


def role(design):
    return {} if design == "rows" else {design: design}


def statistics():
    for name, scheme, design, n in product(FUNCTIONS, SCHEMES, DESIGNS, (*SIZES, 10**6)):
        if (scheme, design) == ("blocks", "cluster") or (scheme, name) == ("bayesian", "max"):
            continue
        if n == 10**6 and (scheme or design == "strata"):
            continue
        total = B if n < 10**6 else 199
        call = partial(bw.bootstrap, statistic=name, scheme=scheme, n_resamples=total)
        command = ["estimate", *flags(scheme=scheme, resamples=total)]
        label, rival = (
            f"{name}, {scheme or 'default'}, {design}",
            loop(name, n, scheme, design, total),
        )
        yield job(label, call, name, n, role(design), command, rival)


def others():
    """Comparisons, and the jackknife and delta method beside one evaluation for each unit."""
    for name, design, n in product(FUNCTIONS, DESIGNS, SIZES):
        call = partial(bw.compare, statistic=name, n_resamples=B)
        roles, rival = role(design) | {"by": "arm"}, 2 * loop(name, n // 2, None, design)
        yield job(f"compare, {name}, {design}", call, name, n, roles, ["compare", f"-B{B}"], rival)
        if name in ("median", "quantile(0.9)", "max"):
            continue
        columns = [table(n)[column].to_numpy() for column in columns_of(name)]

        def step(function=FUNCTIONS[name], columns=columns):
            function(*(np.delete(column, 0) for column in columns))

        rival = scaled_loop(step, n // 5 if design == "cluster" else n)
        for method in (bw.jackknife, bw.delta):
            label, call = f"{method.__name__}, {name}, {design}", partial(method, statistic=name)
            yield job(label, call, name, n, role(design), None, rival)
