"""Peak memory beside the estimate by which a job is accepted or refused. Linux only.

    python benchmarks/memory.py [WORD ...]

runs the jobs whose names have all the words. A peak is what the job adds to the caller's data: the
greater of resident memory, which sees LAPACK's work space, and of allocations, touched or not.
"""

import ctypes
import gc
import re
import sys
import tracemalloc
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

import bootwise as bw
from bootwise import checks

SHAPES = [(1_000_000, 2), (100_000, 40), (1_600, 800)]
SHARED = {"rng": 0, "workers": 2, "progress": False}
estimates = []


def record(what, n_values, remedy):
    estimates.append(tracemalloc.get_traced_memory()[0] + 8 * n_values)


def regression(loss, kind, X):
    y, options = X[:, 0], {"loss": loss, "n_resamples": 8, **SHARED}
    if kind == "formula":
        frame = pd.DataFrame(X, columns=[f"x{j}" for j in range(X.shape[1])])
        return partial(bw.regress, "x0 ~ " + " + ".join(frame.columns[1:]), frame, **options)
    if kind == "clusters":
        options["cluster"] = np.arange(len(X)) // 20
    elif kind != "default":
        options["method"] = kind
    return partial(bw.regress, X[:, 1:].copy(), y.copy(), **options)


def pca(method, X):
    return partial(bw.pca, X, n_components=1, method=method, n_resamples=8, **SHARED)


def bootstrap(statistic, X):
    return partial(bw.bootstrap, X, statistic, n_resamples=99, **SHARED)


def jobs():
    """Each job's name and shape, and what makes the call from data of that shape."""
    kinds = ["default", "formula", "clusters", "pairs", "jackknife"]
    for loss, kind, shape in product(["squared", "huber", "l1"], kinds, SHAPES):
        yield f"regress {loss} {kind}", shape, partial(regression, loss, kind)
    for method, shape in product(["auto", "bootstrap"], [*SHAPES, (200, 20_000)]):
        yield f"pca {method}", shape, partial(pca, method)
    for statistic, shape in product(["mean", "var", "median"], [(4_000_000, 1), *SHAPES[1:]]):
        yield f"bootstrap {statistic}", shape, partial(bootstrap, statistic)


def resident(field):
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def measure(call):
    """The peak and the estimate, in bytes."""
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # resets the high-water mark
    before = resident("VmRSS")
    estimates.clear()
    tracemalloc.start()
    call()
    allocated = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return max(allocated, resident("VmHWM") - before), max(estimates)


if __name__ == "__main__":
    checks.check_size = record  # before bootwise loads the modules that import it
    print("| job | peak, MiB | times the data | estimate / peak |\n|---|---|---|---|")
    for name, (n, p), make in jobs():
        if all(word in f"{name} {n}x{p}" for word in sys.argv[1:]):
            X = np.random.default_rng(0).normal(size=(n, p))
            make(X[:3000, :30].copy())()  # loads the kernels
            peak, estimate = measure(make(X))
            figures = f"{peak / 2**20:.0f} | {peak / X.nbytes:.1f} | {estimate / peak:.2f}"
            print(f"| {name} {n}x{p} | {figures} |", flush=True)
