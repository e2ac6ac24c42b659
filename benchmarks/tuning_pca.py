"""What each tuned constant and mechanism of PCA's default does to coverage and width.

python benchmarks/tuning_pca.py [--datasets 100] [NAME ...]

Each constant is moved both ways, and each mechanism is switched off, on the same data sets. None of
the designs is among those of the coverage benchmarks, on which the constants were chosen. It prints
a Markdown table, and resumes from .checkpoints/ if it was stopped.
"""

import argparse
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from unittest.mock import patch

import numpy as np
from coverage_pca_sampling import clustered
from pca_trials import Design, elliptical, table, trials
from scipy.linalg import toeplitz

from bootwise.data.sampling import Sampling
from bootwise.engine.threads import one_blas_thread
from bootwise.estimators.pca import debias, separation
from bootwise.estimators.pca.decompose import Decomposition
from bootwise.estimators.pca.loadings import Loadings
from bootwise.estimators.pca.moments import ScoreMoments
from bootwise.estimators.pca.tuning import TUNING
from bootwise.estimators.pca.weighting import Weighting

OFF = 10**9
MOVES = {
    "tie_margin": (0, 0.5),
    "gap_margin": (0, OFF),
    "neighbours_dropped": (0, 4),
    "touching": (0, 0.2),
    "unseen_tail": (0, 2),
    "long_row": (0, OFF),
    "next_few": (0, 6),
    "directions": (1, OFF),
    "shortest": (0.001, 0.2),
    "asymmetry": (0, OFF),
    "centring_steps": (1, 20),
    "length_allowance": (0, OFF),
    "captured": (0, 1),
    "dominance": (2, OFF),
    "tested": (1, OFF),
    "unmixed": (0, OFF),
    "first_share": (0.5, 1),
    "share_decay": (2, 4),
}
MECHANISMS = {
    "held-out variance": partial(patch.object, debias, "_held_out_variance", lambda *_: 0),
    "own noise": partial(patch.object, ScoreMoments, "own_noise", lambda *_: 0),
    "unrelated columns": partial(patch.object, separation, "noise_is_unrelated", lambda *_: False),
}


def spikes(p, *values):
    return np.r_[values, np.ones(p - len(values))]


def columns(name, n, values, white):
    """Independent columns of variance 1 from ``white(rng, shape)``, scaled."""

    def draw(rng):
        return white(rng, (n, len(values))) * np.sqrt(values), {}

    return Design(name, draw, np.diag(values))


def correlated(name, n, matrix):
    def draw(rng):
        return rng.normal(size=(n, len(matrix))) @ np.linalg.cholesky(matrix).T, {}

    return Design(name, draw, matrix, correlation=True)


def rare_group(rng):
    """3% of the rows lie far out in one column, and are three times as noisy in all."""
    x, rare = rng.normal(size=(400, 50)), rng.random(400) < 0.03
    x[rare] *= 3
    x[rare, 0] += 20
    return x, {}


def whitened(rng):
    x = rng.normal(size=(50, 8))
    return np.round(np.linalg.qr(x - x.mean(axis=0))[0] * 7, 2), {}


DESIGNS = (
    elliptical("white", 160, spikes(36)),
    elliptical("weak spike", 160, spikes(36, 2.2)),
    elliptical("close pair", 120, spikes(8, 5, 4)),
    elliptical("two levels", 150, np.repeat([15.0, 1], [20, 16])),
    elliptical("decaying", 400, 0.8 ** np.arange(20)),
    elliptical("wide", 45, spikes(70, 14, 7)),
    elliptical("wide, weak", 70, spikes(130, 5.8)),
    elliptical("long rows", 140, spikes(35), "exponential"),
    elliptical("long rows, spikes", 140, spikes(35, 6, 3), "exponential"),
    elliptical("long rows, few columns", 200, spikes(6, 12, 3), "normal"),
    columns("t(5)", 200, spikes(20), lambda rng, s: rng.standard_t(5, s) * 0.6**0.5),
    columns("lognormal", 180, [16, 4, 1, 1], lambda rng, s: rng.lognormal(0, 0.7, s) / 1.016),
    columns("sparse", 220, spikes(24), lambda rng, s: (rng.random(s) < 0.06) / 0.0564**0.5),
    columns("Poisson", 200, spikes(12), lambda rng, s: rng.poisson(0.3, s) / 0.3**0.5),
    columns("signs", 80, [3, 2, 1], lambda rng, s: rng.choice([-1.0, 1], s)),
    Design("rare group", rare_group, np.diag(spikes(50, 1 + 20**2 * 0.03 * 0.97) + 8 * 0.03)),
    Design("whitened", whitened, np.eye(8)),
    Design("clusters", partial(clustered([10] * 24, 0.4), p=25), np.eye(25)),
    correlated("correlations", 70, toeplitz(0.5 ** np.arange(6))),
)


def analyse(tuning, design, x, roles, rng):
    """The default's limits, without the cost of its results."""
    weighting = Weighting(Sampling.of({"data": x}, **roles))
    sample = Decomposition.of(x, weighting, design.correlation)
    spectrum = debias.Spectrum(sample, tuning)
    components = spectrum.components(design.k)
    curves = spectrum.curve(components, False).times(sample.unit), spectrum.curve(components, True)
    low, estimate, high = (
        np.ravel([curve.limit(np.full(design.k, z)) for curve in curves]).tolist()
        for z in (-1.96, 0, 1.96)
    )
    axis = Loadings.of(spectrum.plain, components, spectrum.n_separated).vectors[:, 0]
    found = {"found": spectrum.n_separated, "cosine": (axis @ design.truth[1]) ** 2}
    return {"estimate": estimate, "low": low, "high": high} | found


def figures(label, count, tuning=TUNING, context=nullcontext):
    """By design: misses, log widths, how often 1 to 3 components are found, and the overlap."""
    with context(), one_blas_thread():
        runs = [
            trials(each, count, f"tuning/{label}", partial(analyse, tuning)) for each in DESIGNS
        ]
    return [
        np.array([run["missed"].mean(axis=0) for run in runs]),
        np.log([np.median(run["high"] - run["low"], axis=0) for run in runs]),
        np.array([np.mean(run["found"][:, None] > np.arange(3), axis=0) for run in runs]),
        np.array([[run["cosine"].mean()] for run in runs]),
    ]


def changes(moved, base):
    """The largest change in each figure, with its design."""
    for at, change in enumerate(np.subtract(*pair) for pair in zip(moved, base, strict=True)):
        where = np.unravel_index(np.abs(change).argmax(), change.shape)
        size = round(100 * (np.expm1(change[where]) if at == 1 else change[where]))
        yield f"{size:+} ({DESIGNS[where[0]].name})" if size else "0"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[*MOVES, *MECHANISMS])
    parser.add_argument("--datasets", type=int, default=100)
    options = parser.parse_args()
    assert MOVES.keys() == vars(TUNING).keys()
    variants = {
        f"`{name}` {getattr(TUNING, name):g} → {'∞' if value == OFF else value}": {
            "tuning": replace(TUNING, **{name: value})
        }
        for name in options.names
        for value in MOVES.get(name, ())
    }
    variants |= {f"no {n}": {"context": MECHANISMS[n]} for n in options.names if n in MECHANISMS}
    np.seterr(divide="ignore", invalid="ignore")  # without a constant, a width may be 0
    base = figures("default", options.datasets)
    table(
        "The largest change over the designs",
        ("misses, points", "width, %", "components found, points", "overlap, points"),
        (
            (name, changes(figures(name, options.datasets, **variant), base))
            for name, variant in variants.items()
        ),
    )
