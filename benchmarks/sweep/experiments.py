"""Several statistics in many segments, permutation tests, and statistics of labels and scales."""

from functools import cache, partial
from itertools import product

import numpy as np
import pandas as pd

import bootwise as bw

from .job import B, Job, flags, scaled_loop

SIZES = (400, 5000, 50_000)
NAMED = {"ctr": ("ratio", "clicks", "views"), "p95": ("quantile(0.95)", "ms"), "ms": ("mean", "ms")}
TYPED = [f"--stat={name}={own}:{','.join(columns)}" for name, (own, *columns) in NAMED.items()]
ITEMS = [f"item{j}" for j in range(10)]


def alpha(*items):
    return 10 / 9 * (1 - np.var(items, axis=1).sum() / np.var(np.sum(items, axis=0)))


BUILT_INS = {
    "smd": (
        ["truth", "ms"],
        lambda g, x: (x[g].mean() - x[~g].mean()) / np.hypot(x[g].std(), x[~g].std()),
    ),
    "odds_ratio": (["truth", "guess"], lambda t, p: np.bincount(2 * t + p, minlength=4)),
    "accuracy": (["truth", "guess"], lambda t, p: np.mean(t == p)),
    "f1": (["truth", "guess"], lambda t, p: 2 * (t & p).sum() / (t.sum() + p.sum())),
    "cronbach_alpha": (ITEMS, alpha),
    "correlation_matrix": (ITEMS, lambda *items: np.corrcoef(items)),
}


@cache
def table(n):
    """Users have five rows and one arm. A twentieth of the rows are from another segment."""
    rng, user, n_segments = np.random.default_rng(n), np.arange(n) // 5, min(n // 200, 100)
    home = np.where(rng.random(n) < 0.05, rng.integers(n_segments, size=n), user // 2 % n_segments)
    views, truth = rng.poisson(5, n) + 1, rng.random(n) < 0.3
    columns = {
        "user": np.char.add("user ", user.astype(str)),
        "arm": np.where(user % 2, "new", "control"),
        "country": np.char.add("country ", home.astype(str)),
        "views": views,
        "clicks": rng.binomial(views, 0.2),
        "ms": np.round(rng.gamma(4, size=n), 2),
        "truth": np.where(truth, "spam", "ham"),
        "guess": np.where(truth ^ (rng.random(n) < 0.2), "spam", "ham"),
    }
    items = np.round(rng.normal(size=n) + rng.normal(size=(len(ITEMS), n)), 1)
    return pd.DataFrame(columns | dict(zip(ITEMS, items, strict=True)))


def loop_over_segments(data, roles, permuting):
    """Rows are drawn in each segment and arm; that is also the time allowed for clusters."""
    rng, columns = np.random.default_rng(0), ["clicks", "views", "ms"]
    segments = [own for _, own in data.groupby("country")] if "within" in roles else [data]
    held = [(own[columns].to_numpy().T.copy(), np.sum(own.arm == "new")) for own in segments]

    def step():
        for (clicks, views, ms), m in held:
            n = len(ms)
            drawn = rng.permutation(n) if permuting else rng.integers(n, size=n)
            for rows in (drawn[:m], drawn[m:]):
                (
                    clicks[rows].sum() / views[rows].sum(),
                    np.quantile(own := ms[rows], 0.95),
                    own.mean(),
                )

    return scaled_loop(step, B)


def experiments():
    designs = [{}, {"within": "country"}, {"within": "country", "cluster": "user"}]
    for call, design, n in product((bw.compare, bw.permutation_test), designs, SIZES):
        roles = {"by": "arm"} | design
        data, run = (
            table(n)[["clicks", "views", "ms", *roles.values()]],
            partial(call, n_resamples=B),
        )
        arrays = {name: data[name].to_numpy() for name in data}
        yield Job(
            f"{call.__name__}, {', '.join(roles)}",
            data,
            partial(run, arrays, NAMED, **{role: arrays[name] for role, name in roles.items()}),
            partial(run, data, NAMED, **roles),
            [call.__name__, *TYPED, *flags(resamples=B, adjust="stepdown", **roles)],
            loop_over_segments(data, roles, call is bw.permutation_test),
        )
    for (name, (used, function)), n in product(BUILT_INS.items(), SIZES):
        data, rng = table(n)[used], np.random.default_rng(0)
        given = tuple(data[column].to_numpy() for column in used)
        coded = [x == "spam" if x.dtype == object else x for x in given]

        def step(function=function, coded=coded, rng=rng, n=n):
            rows = rng.integers(n, size=n)
            function(*(x[rows] for x in coded))

        run = partial(bw.bootstrap, statistic=name, n_resamples=B)
        command = ["estimate", *flags(stat=name, column=",".join(used), resamples=B)]
        yield Job(
            name, data, partial(run, given), partial(run, data), command, scaled_loop(step, B)
        )
