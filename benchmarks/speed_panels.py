"""Absorbed effects and clusters beside fixest, pyfixest and clubSandwich, from a frame to limits.

A rival that is not installed is reported as absent.
"""

import tempfile
import warnings
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from timing import header, r_seconds, report, seconds

import bootwise as bw

FORMULA = "y ~ x + z | unit + other"


def _frame(unit, other, rng):
    x, z, noise = rng.normal(size=(3, len(unit)))
    x += rng.normal(size=unit.max() + 1)[unit] + rng.normal(size=other.max() + 1)[other]
    y = x - z + noise + rng.normal(size=unit.max() + 1)[unit]
    return pd.DataFrame({"y": y, "x": x, "z": z, "unit": unit, "other": other})


def panel(units, periods):
    return _frame(*np.divmod(np.arange(units * periods), periods), np.random.default_rng(0))


def worker_firm(workers, firms, chain):
    """Five years, with a move in 5% of them: to any firm, or to one of the nearest."""
    rng = np.random.default_rng(0)
    steps = rng.integers(-5, 6, (workers, 5)) if chain else rng.integers(firms, size=(workers, 5))
    steps *= rng.random((workers, 5)) < 0.05
    firm = (rng.integers(firms, size=(workers, 1)) + steps.cumsum(axis=1)) % firms
    return _frame(np.repeat(np.arange(workers), 5), firm.ravel(), rng)


def ours(frame, **options):
    return bw.regress(FORMULA, data=frame, **options).interval()


def in_r(frame, packages, call, repeats):
    with tempfile.TemporaryDirectory() as folder:
        frame.to_csv(path := Path(folder, "panel.csv"), index=False)
        return r_seconds(
            f"{packages}; d <- read.csv('{path.as_posix()}'); cat(min(replicate({repeats}, {{"
            f"t <- Sys.time(); {call}; as.numeric(Sys.time() - t, units='secs')}})))"
        )


def rivals(frame, clustered=True, graph=False):
    vcov = "~unit" if clustered else "'hetero'"
    call = f"confint(feols({FORMULA}, d, vcov={vcov}, notes=FALSE))"
    setup = "library(fixest); setFixest_nthreads(2)"
    found = {"fixest": in_r(frame, setup, call, 1 if graph else 4), "pyfixest": None}
    if find_spec("pyfixest"):
        import pyfixest as pf

        options = {"demeaner": pf.LsmrDemeaner()} if graph else {}
        vcov = {"CRV1": "unit"} if clustered else "hetero"
        with warnings.catch_warnings(action="ignore"):
            found["pyfixest"] = seconds(lambda: pf.feols(FORMULA, frame, vcov, **options).confint())
    return found


def main():
    header()
    for units, periods in ((50_000, 20), (500, 20), (50, 11)):
        frame, size = panel(units, periods), f"{units:,} × {periods}"
        job, theirs = partial(ours, frame, cluster="unit"), rivals(frame)
        report(f"{size}, cr1", seconds(partial(job, method="cr1"), 7), theirs)
        report(f"{size}, default, against their cr1", seconds(job, 7), theirs)
        name = f"{size}, default without clusters, against their hc1"
        report(name, seconds(partial(ours, frame), 7), rivals(frame, clustered=False))
    for chain in (False, True):
        frame = worker_firm(100_000, 10_000, chain)
        name = f"workers and firms, 500,000 rows, {'chain-like' if chain else 'well mixed'}, cr1"
        job = partial(ours, frame, cluster="unit", method="cr1")
        report(name, seconds(job), rivals(frame, graph=True))
    frame = panel(500, 20)
    within = "w <- function(v) v - ave(v, d$unit); m <- lm(w(y) ~ 0 + w(x) + w(z) + "
    within += "apply(model.matrix(~ factor(other), d)[, -1], 2, w), d)"
    call = f"{within}; conf_int(m, 'CR2', cluster=d$unit, coefs=1:2)"
    theirs = {"clubSandwich": in_r(frame, "library(clubSandwich)", call, 2)}
    job = partial(ours, frame, cluster="unit", method="cr2")
    report("500 × 20, cr2 with its degrees of freedom", seconds(job, 7), theirs)


if __name__ == "__main__":
    main()
