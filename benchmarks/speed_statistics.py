"""Times the bootstrap of general statistics beside its rivals.

python benchmarks/speed_statistics.py [mean small large median pearson auc callable workers more]

Rivals: pip install foostrap tsbootstrap bootstrapx-lib rapidstats
"""

import sys
import time
import tracemalloc
from importlib import import_module
from importlib.util import find_spec

import numpy as np
import pandas as pd
import scipy.stats
from timing import header, loop_seconds, report, seconds

import bootwise as bw

rng = np.random.default_rng(0)


def rival(name, job, repeats=3):
    """The seconds that ``job(module)`` takes, or None if the module is absent."""
    if find_spec(name) is None:
        return None
    module = import_module(name)
    return seconds(lambda: job(module), repeats)


def ours(data, statistic, method="bca", repeats=5, **options):
    return seconds(
        lambda: bw.bootstrap(data, statistic, **options).interval(method=method), repeats
    )


def in_scipy(x, statistic):
    return seconds(lambda: scipy.stats.bootstrap((x,), statistic, batch=200), 1)


def foostrap(x, repeats=3, **options):
    return rival("foostrap", lambda m: m.foostrap(x, boot_samples=9999, **options), repeats)


def mean():
    x = rng.normal(size=10_000)
    rivals = {"foostrap": foostrap(x), "SciPy": in_scipy(x, np.mean)}
    report("mean, BCa, n=10,000, B=9999", ours(x, "mean"), rivals)
    x = rng.lognormal(size=9500)
    rivals = {"foostrap": foostrap(x)}
    report("mean, BCa, n=9500, lognormal", ours(x, "mean", repeats=15), rivals)
    print(f"| the same, default interval | {ours(x, 'mean', 'auto'):.3g} | | |")


def small():
    x = rng.normal(size=100)
    rivals = {"foostrap": foostrap(x, 30)}
    report("mean, BCa, n=100, B=9999", ours(x, "mean", repeats=30), rivals)
    report("the same, default interval", ours(x, "mean", "auto", repeats=30), rivals)


def large():
    x = rng.normal(size=1_000_000)

    def percentile(m):
        m.conf_int(x, "mean", method=m.IID(), n_bootstraps=999, backend="compiled")

    rivals = {"tsbootstrap": rival("tsbootstrap", percentile, 1)}
    report("mean, BCa, n=1,000,000, B=999", ours(x, "mean", repeats=2, n_resamples=999), rivals)
    tracemalloc.start()
    bw.bootstrap(x, "mean", n_resamples=999).interval(method="bca")
    print(f"| its peak allocation | {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB | | |")
    tracemalloc.stop()


def median():
    x = rng.normal(size=10_000)
    rivals = {"SciPy": in_scipy(x, np.median), "foostrap": foostrap(x, 1, statistic="quantile")}
    report("median, BCa, n=10,000, B=9999", ours(x, "median"), rivals)


def pearson():
    x = rng.normal(size=(10_000, 2)).cumsum(axis=1)
    rivals = {"foostrap": foostrap(x, statistic="pearson")}
    report("Pearson, BCa, n=10,000, B=9999", ours(x, "pearson"), rivals)


def auc():
    labels = rng.random(100_000) < 0.3
    scores = rng.normal(labels)

    def loop():
        positive = labels[np.argsort(scores)]
        ones, zeros = np.flatnonzero(positive), np.flatnonzero(~positive)
        below = np.searchsorted(zeros, ones)
        for _ in range(999):
            counts = np.bincount(rng.integers(len(labels), size=len(labels)), minlength=len(labels))
            passed = np.concatenate([[0], counts[: len(zeros)].cumsum()])
            up = counts[len(zeros) :]
            up @ passed[below] / (up.sum() * passed[-1])

    rivals = {
        "loop": loop_seconds(loop),
        "rapidstats": rival("rapidstats", lambda m: m.Bootstrap(999).roc_auc(labels, scores), 1),
    }
    report("AUC, n=100,000, B=999", ours((labels, scores), "auc", n_resamples=999), rivals)


def callable_():
    x = rng.normal(size=1000)

    def spread(sample):
        return np.abs(sample - np.median(sample)).mean()

    resamples = x[rng.integers(1000, size=(9999, 1000))]
    alone = seconds(lambda: [spread(sample) for sample in resamples], 5)
    took = ours(x, spread, workers=1)
    rivals = {"bootstrapx": rival("bootstrapx", lambda m: m.bootstrap(x, spread))}
    report("Python function, BCa, n=1000, B=9999", took, rivals)
    print(f"| its overhead | {took / alone - 1:.0%} | the calls alone {alone:.3g} | |")


def workers():
    x = rng.normal(size=1000)

    def slow(sample):
        due = time.thread_time() + 1e-3
        while time.thread_time() < due:
            pass
        return sample.mean()

    two, one = (ours(x, slow, repeats=1, workers=count) for count in (2, 1))
    report("a function of 1 ms, two workers", two, {"one worker": one})


def more():
    user = rng.integers(100_000, size=1_000_000)
    views = rng.poisson(3, len(user)) + 1
    clicks = rng.binomial(views, rng.beta(2, 18, 100_000)[user])
    frame = pd.DataFrame({"clicks": clicks, "views": views, "user": user, "arm": user % 2})
    x, y = rng.normal(size=(2, 5000))
    jobs = {
        "lift of a ratio, 1,000,000 rows, 100,000 users, B=999": lambda: bw.compare(
            frame, "ratio", by="arm", cluster="user", contrast="lift", n_resamples=999
        ),
        "Spearman, n=5000, B=9999": lambda: bw.bootstrap((x, y), "spearman"),
        "trimmed mean, n=5000, B=9999": lambda: bw.bootstrap(x, "trimmed_mean(0.1)"),
        "Bayesian mean, n=5000, B=9999": lambda: bw.bootstrap(x, "mean", scheme="bayesian"),
        "Poisson mean, n=5000, B=9999": lambda: bw.bootstrap(x, "mean", scheme="poisson"),
        "Sharpe ratio by blocks, n=5000, B=9999": lambda: bw.bootstrap(
            x, "sharpe", scheme="blocks"
        ),
        "maximum, n=1,000,000, B=9999": lambda: bw.bootstrap(clicks + rng.random(len(user)), "max"),
        "jackknife of a variance, n=1,000,000": lambda: bw.jackknife(clicks, "var"),
    }
    print("\n| job | bootwise, s |\n|---|---|")
    for name, job in jobs.items():
        print(f"| {name} | {seconds(lambda job=job: job().interval(), 2):.3g} |", flush=True)


if __name__ == "__main__":
    header()
    for job in (mean, small, large, median, pearson, auc, callable_, workers, more):
        if job.__name__.rstrip("_") in sys.argv[1:] or len(sys.argv) == 1:
            job()
