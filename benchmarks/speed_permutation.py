"""Permutation tests beside SciPy's vectorised ones, which are not studentized."""

from functools import partial

import numpy as np
from scipy import stats
from timing import header, report, seconds

import bootwise as bw

rng = np.random.default_rng(0)
header()
for name, f, n, paired in [
    ("means", np.mean, 10_000, False),
    ("means", np.mean, 100, False),
    ("paired means", np.mean, 2000, True),
    ("medians", np.median, 2000, False),
]:
    data = tuple(rng.normal(size=(2, n // 2)))

    def difference(a, b, axis, f=f):
        return f(b, axis=axis) - f(a, axis=axis)

    kind = "samples" if paired else "independent"
    options = {"permutation_type": kind, "vectorized": True, "batch": 500}
    rival = seconds(partial(stats.permutation_test, data, difference, **options), 1)
    ours = seconds(lambda d=data, f=f, p=paired: bw.permutation_test(d, f, paired=p).pvalue())
    report(f"{name}, n = {n:,}, B = 9999", ours, {"SciPy": rival})
