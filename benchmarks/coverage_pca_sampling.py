"""The coverage of `pca` under clusters, strata and weights.

python benchmarks/coverage_pca_sampling.py [--datasets 400]

It prints a Markdown table, and resumes from .checkpoints/ if it was stopped.
"""

import argparse
from functools import partial

import numpy as np
from pca_trials import Design, public, table, trials


def clustered(sizes, correlation):
    """White rows whose every column has that ``correlation`` within a cluster."""
    cluster = np.repeat(np.arange(len(sizes)), sizes)

    def draw(rng, p):
        shared, own = rng.normal(size=(len(sizes), p)), rng.normal(size=(len(cluster), p))
        x = np.sqrt(correlation) * shared[cluster] + np.sqrt(1 - correlation) * own
        return x, {"cluster": cluster}

    return draw


def weighted(rng, p, n=400):
    return rng.normal(size=(n, p)), {"weights": rng.lognormal(0, 0.7, n)}


def oversampled(rng, p, n=400):
    """Rows with a large first column are four times as likely to be drawn."""
    x = rng.normal(size=(4 * n, p))
    chance = np.where(np.abs(x[:, 0]) > 1, 1, 0.25)
    kept = np.flatnonzero(rng.random(len(x)) < chance)[:n]
    return x[kept], {"weights": 1 / chance[kept]}


def survey(rng, p):
    """20 strata, which hold half the first column's variance, of 3 clusters of 8 weighted rows."""
    x, roles = clustered([8] * 60, 0.2)(rng, p)
    strata, means = roles["cluster"] // 3, np.linspace(-1, 1, 20)
    x[:, 0] = (x[:, 0] + means[strata] / means.std()) / np.sqrt(2)
    return x, roles | {"strata": strata, "weights": rng.uniform(1, 3, len(x))}


SAMPLINGS = {
    "100 clusters of 4, ρ = 0.5": clustered([4] * 100, 0.5),
    "30 clusters of 15, ρ = 0.3": clustered([15] * 30, 0.3),
    "12 clusters of 30, ρ = 0.2": clustered([30] * 12, 0.2),
    "50 clusters of 2 to 40, ρ = 0.3": clustered(np.geomspace(2, 40, 50).round().astype(int), 0.3),
    "lognormal weights": weighted,
    "weights that undo oversampling": oversampled,
    "strata, clusters and weights": survey,
}
SPECTRA = {"p = 6, noise": (6, 1), "p = 6, spike 4": (6, 4)}
SPECTRA |= {"p = 40, noise": (40, 1), "p = 40, spike 8": (40, 8)}


def design(sampling, spectrum):
    p, spike = SPECTRA[spectrum]
    values = np.r_[spike, np.ones(p - 1)]
    turn = np.linalg.qr(np.random.default_rng(p).normal(size=(p, p)))[0]

    def draw(rng):
        x, roles = SAMPLINGS[sampling](rng, p)
        return x * np.sqrt(values) @ turn, roles

    return Design(f"{sampling}, {spectrum}", draw, turn.T * values @ turn, k=1)


def entry(sampling, spectrum, count):
    spiked = SPECTRA[spectrum][1] > 1
    found = trials(design(sampling, spectrum), count, analyse=partial(public, loadings=spiked))
    misses = " / ".join(f"{100 * rate:.1f}" for rate in found["missed"].mean(axis=0))
    if spiked:
        misses += f" / {100 * found['loadings'].mean():.1f} ({found['width'][0]:.2f})"
    return f"{misses}; {100 * np.mean(found['found'] > 0):.1f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--datasets", type=int, default=400)
    count = parser.parse_args().datasets
    table(
        "Misses in %: eigenvalue / share / loadings (width); a component is found in %",
        SPECTRA,
        ((name, [entry(name, each, count) for each in SPECTRA]) for name in SAMPLINGS),
    )
