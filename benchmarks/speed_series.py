"""Times the restricted wild bootstrap and the variances of a series, beside their rivals.

Run ``python benchmarks/speed_series.py``. It needs statsmodels; wildboottest is optional.
"""

from importlib.util import find_spec

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
from series_cells import arma
from timing import header, report, seconds

import bootwise as bw

FORMULA = "y ~ x + z"


def wild():
    rng = np.random.default_rng(0)
    g = rng.integers(50, size=10_000)
    values = rng.normal(size=(10_000, 3)) + rng.normal(size=(50, 3))[g]
    data = pd.DataFrame(values, columns=list("xyz")).assign(g=g)
    options = {"cluster": "g", "method": "wild-restricted", "n_resamples": 9999}
    ours = seconds(lambda: bw.regress(FORMULA, data, **options)["x"].summary(), 10)
    rival = None
    if find_spec("wildboottest"):
        from wildboottest.wildboottest import wildboottest

        model = smf.ols(FORMULA, data)
        rival = seconds(lambda: wildboottest(model, 9999, cluster=data.g, param="x", show=False))
    job = "wild-restricted with its interval, 10,000 rows, 50 clusters, B = 9999"
    report(job, ours, {"wildboottest, p-value only": rival})


def series(n):
    data = pd.DataFrame(arma(np.random.default_rng(0), (3, n), [0.7]).T, columns=list("xyz"))
    data["t"], lags = np.arange(n), int(4 * (n / 100) ** (2 / 9))
    hac = {"cov_type": "HAC", "cov_kwds": {"maxlags": lags}}
    rivals = {"statsmodels' HAC": seconds(lambda: smf.ols(FORMULA, data).fit(**hac).conf_int())}
    for method in ("newey-west", "auto"):
        ours = seconds(lambda m=method: bw.regress(FORMULA, data, time="t", method=m).interval())
        report(f"{method}, {n:,} periods", ours, rivals)


if __name__ == "__main__":
    header()
    wild()
    for length in (200, 5000, 1_000_000):
        series(length)
