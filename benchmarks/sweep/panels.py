"""Absorbed effects of unbalanced panels with text labels, beside alternating projections."""

from functools import cache, partial
from itertools import product

import numpy as np
import pandas as pd

import bootwise as bw

from .job import Job, flags, scaled_loop

SHAPES = ((150, 2), (6000, 12), (60_000, 4), (600_000, 4))
FACTORS = (["unit"], ["unit", "year"], ["unit", "year", "shop"])
METHODS = (
    ("auto", []),
    ("auto", ["unit"]),
    ("auto", ["unit", "year"]),
    ("cr1", ["unit"]),
    ("hc3", []),
)


@cache
def table(n, p):
    rng = np.random.default_rng(n)
    counts = {"unit": n // 8, "year": 12, "shop": round(n**0.5 / 2)}
    labels = {
        name: np.char.add(name, rng.integers(k, size=n).astype(str)) for name, k in counts.items()
    }
    X = pd.DataFrame(rng.exponential(size=(n, p)).round(3)).add_prefix("x")
    return X.assign(y=rng.standard_t(4, n).round(3), **labels)


def projections(data, p, factors):
    """Demeans by each factor in turn until that settles, and sums the scores by unit."""
    codes = [pd.factorize(data[name])[0] for name in factors]
    columns, sizes = data.iloc[:, : p + 1].to_numpy().T.copy(), [*map(np.bincount, codes)]
    for column in columns:
        moved = np.inf
        while moved > 1e-8:
            for own, size in zip(codes, sizes, strict=True):
                means = np.bincount(own, column) / size
                column -= means[own]
            moved = np.abs(means).max() * (len(codes) > 1)
    X, y = columns[:-1], columns[-1]
    residuals = y - np.linalg.solve(X @ X.T, X @ y) @ X
    return np.cov([np.bincount(codes[0], own * residuals) for own in X])


def panels():
    for (n, p), factors, (method, clusters) in product(SHAPES, FACTORS, METHODS):
        data, call = table(n, p), partial(bw.regress, method=method)
        formula = f"y ~ {' + '.join(data.columns[:p])} | {' + '.join(factors)}"
        labels = {name: data[name].to_numpy() for name in (*factors, *clusters)}
        yield Job(
            f"{len(factors)} factors, {method}, {len(clusters)} clusterings, p = {p}",
            data,
            partial(
                call,
                data.iloc[:, :p].to_numpy(),
                data.y.to_numpy(),
                absorb=[labels[name] for name in factors],
                cluster=[labels[name] for name in clusters],
            ),
            partial(call, formula, data, cluster=clusters),
            ["regress", formula, *flags(method=method), *(f"--cluster={own}" for own in clusters)],
            scaled_loop(partial(projections, data, p, factors)),
        )
