"""The default audit of 500 rows and 150 columns: python benchmarks/speed_audit.py [JOB ...]"""

import sys
import time

import numpy as np

import bootwise as bw

if __name__ == "__main__":
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((500, 150)), rng.laplace(size=500)
    jobs = {
        loss: lambda loss=loss: bw.regress(X, y, loss=loss, intercept=False)
        for loss in ("squared", "huber", "l1")
    }
    events = X[:, :10].sum(axis=1) / 3 > rng.logistic(size=500)
    jobs["logit"] = lambda: bw.regress(X[:, :49], events, family="binomial")
    jobs["pca"] = lambda: bw.pca(X * np.r_[2, np.ones(149)])
    jobs["mean"] = lambda: bw.bootstrap(y, "mean", rng=0)
    for name in sys.argv[1:] or jobs:
        result, began = jobs[name](), time.perf_counter()
        errors = bw.audit(result, rng=0).summary().miss_rate_mc
        print(
            f"| {name} | {time.perf_counter() - began:.0f} | {100 * errors.max():.1f} |", flush=True
        )
