"""Each method of PCA, on rounded, heavy-tailed columns with one common factor."""

from functools import partial
from itertools import product

import numpy as np
import pandas as pd

import bootwise as bw
from bootwise.calls.pca.methods import METHODS

from .job import B, Job, flags, scaled_loop

SHAPES = ((60, 5), (600, 60), (6000, 60), (200, 1000), (2000, 600))


def table(n, p):
    rng = np.random.default_rng(n)
    X = np.round(rng.standard_t(8, (n, p)) + rng.normal(size=(n, 1)), 1)
    return pd.DataFrame(X).add_prefix("x")


def loop(X, method, total):
    """The default's rival is the bootstrap."""
    rng, (n, p) = np.random.default_rng(0), X.shape

    def step(size):
        rows = X[rng.integers(n, size=size)]
        rows = rng.normal(size=X.shape) if method == "spectral" else rows - rows.mean(axis=0)
        np.linalg.eigvalsh(rows.T @ rows if size > p else rows @ rows.T)

    size = int(n ** (2 / 3)) if method == "subsample" else n
    return scaled_loop(partial(step, size), total) + scaled_loop(partial(step, n))


def pca():
    for (n, p), method in product(SHAPES, METHODS):
        data, total = table(n, p), B if method in ("auto", "subsample") or p < 500 else 99
        X = np.ascontiguousarray(data)
        call = partial(bw.pca, n_components=2, method=method, n_resamples=total)
        command = ["pca", *flags(components=2, method=method, resamples=total)]
        rival = loop(X, method, total)
        yield Job(f"{method}, p = {p}", data, partial(call, X), partial(call, data), command, rival)
