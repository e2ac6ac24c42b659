"""How often the default intervals for partitioned data miss, beside those for data in memory.

python benchmarks/coverage_scaling.py [DATASETS]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import bootwise as bw
from bootwise.calls.regression.partitioned import regress as pooled

N = 6000
pooled.MOST_LOADED = 0  # or data this small would be loaded


def skewed(rng):
    return pd.DataFrame({"y": rng.lognormal(0, 1.5, N)})


def users(rng):
    """6000 users of very unequal activity, whose rows are scattered."""
    user = rng.permutation(np.repeat(np.arange(N), np.ceil(rng.lognormal(0, 1.2, N)).astype(int)))
    views = rng.integers(1, 9, len(user))
    clicks = rng.binomial(views, rng.beta(2, 8, N)[user])
    return pd.DataFrame({"clicks": clicks, "views": views, "user": user, "arm": user % 2})


def shops(rng):
    """10 unequal clusters, of which 4 are treated."""
    shop = rng.choice(10, N, p=np.arange(1, 11) / 55)
    y = 0.5 * rng.normal(size=10)[shop] + rng.normal(size=N)
    return pd.DataFrame({"y": y, "x": (shop % 3 == 0) * 1.0, "shop": shop})


def rare(rng):
    """A level of 4 rows, whose errors are three times as large."""
    x = (np.arange(N) < 4) * 1.0
    return pd.DataFrame({"y": (1 + 2 * x) * rng.normal(size=N), "x": x})


def slope(cluster):
    return lambda data, **options: bw.regress("y ~ x", data, cluster=cluster, **options).contrast(
        "x"
    )


CELLS = {
    "lognormal mean": (skewed, np.exp(1.125), lambda d, **o: bw.bootstrap(d, "mean", **o)),
    "lift of a ratio, unequal users": (
        users,
        0.0,
        lambda d, **o: bw.compare(d, "ratio", by="arm", cluster="user", contrast="lift", **o),
    ),
    "slope, 10 clusters": (shops, 0.0, slope("shop")),
    "slope of a level with 4 rows": (rare, 0.0, slope(None)),
}


def procedures(analyse, folder):
    def in_memory(data, rng):
        return analyse(data, rng=rng, n_resamples=999, workers=1)

    def partitioned(frame, rng):
        for at in range(2):
            frame[at::2].to_parquet(folder / f"{at}.parquet")
        return in_memory(folder, rng)

    return {"partitioned": partitioned, "in memory": in_memory}


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    for name, (generate, truth, analyse) in CELLS.items():
        with tempfile.TemporaryDirectory() as folder:
            both = procedures(analyse, Path(folder))
            study = bw.simulate(generate, truth, both, n_datasets=count, rng=0, workers=1)
        shown = ["miss_rate", "miss_rate_mc", "width", "failure_rate"]
        print(name, study.summary()[shown].round(4), sep="\n", flush=True)
