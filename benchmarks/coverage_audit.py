"""The audit against direct simulation, on problems whose true miss rates can be counted.

    python benchmarks/coverage_audit.py PART [--checkpoints FOLDER]

Each problem is audited from a few independent data sets, as different users would bring them.
Regression and PCA are tried with textbook methods, whose miss rates no change of ours can move.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import panel_cells
import series_cells
from regression_worlds import LOSSES, World, predictors
from scipy.special import expit

import bootwise as bw

PANELS = (
    "1 of 20 treated, ρ = 0.8",
    "2 of 20 treated, ρ = 0.8",
    "5 of 40 treated, ρ = 0.8",
    "10 × 10, both ways",
    "10 × 10, both ways, absorbed",
)
SERIES = (
    "150, AR .5",
    "300, AR .9",
    "200, AR .85, gaps, shuffled",
    "panel 25 × 120, shocks .9, both effects",
)
SITES, EXPOSURE = np.arange(400) // 20, np.geomspace(0.3, 3, 300)


def _logit(eta, rng):
    return 1.0 * (rng.logistic(size=len(eta)) < eta)


def _probit(eta, rng, shared=0.0):
    noise = np.sqrt(1 - shared) * rng.normal(size=len(eta))
    return 1.0 * (noise + np.sqrt(shared) * rng.normal(size=20)[SITES[: len(eta)]] < eta)


def _counts(eta, rng):
    return rng.poisson(EXPOSURE * np.exp(eta) * rng.gamma(2, 1 / 2, len(eta)))


def _clustered_counts(eta, rng):
    return rng.poisson(np.exp(eta) * rng.gamma(4, 1 / 4, 20)[SITES])


def _successes(eta, rng):
    return rng.binomial(12, rng.beta(6 * expit(eta), 6 * expit(-eta)))


# The rows, the coefficients, var(x′β), the intercept, the outcome's law and the fit's options.
LOGIT, POISSON = {"family": "binomial"}, {"family": "poisson"}
PROBIT = LOGIT | {"link": "probit"}
FAMILIES = {
    "logit, 300 × 60, signal 3": (300, 60, 3, -0.5, _logit, LOGIT),
    "logit, 300 × 60, signal 0.3": (300, 60, 0.3, -0.5, _logit, LOGIT),
    "probit, 300 × 30, signal 1.7": (300, 30, 1.7, -0.5, _probit, PROBIT),
    "negative binomial, exposure, 300 × 15": (
        (300, 15, 1, 0.5, _counts, POISSON | {"exposure": EXPOSURE})
    ),
    "beta-binomial, 150 × 8": (150, 8, 1, -0.5, _successes, LOGIT | {"trials": 12}),
    "probit, 20 clusters, 400 × 6": (
        (400, 6, 0.7, -0.3, partial(_probit, shared=0.3), PROBIT | {"cluster": SITES})
    ),
    "Poisson, 20 clusters, 400 × 6": (
        (400, 6, 0.7, 0.5, _clustered_counts, POISSON | {"cluster": SITES})
    ),
}


def compare(name, draw, truth, procedures, analyse, groups, datasets, options, folder, repeats=4):
    """A row per method and group: the direct miss rate, what the audits found, and their worst."""
    audits = [
        bw.audit(analyse(draw(rng), rng), methods=list(procedures), rng=rng, workers=1, **options)
        for rng in map(np.random.default_rng, range(100, 100 + repeats))
    ]
    for method, procedure in procedures.items():
        direct = bw.simulate(
            draw,
            truth,
            {method: procedure},
            n_datasets=datasets(method),
            groups={group: columns for group, (columns, _) in groups.items()},
            rng=0,
            workers=1,
            checkpoint=folder and folder / f"{name}-{method}.jsonl",
        ).summary()
        for group, (_, names) in groups.items():
            found = pd.DataFrame([audit.summary(names).loc[method] for audit in audits])
            true, rates = direct.loc[method, group], 100 * found.miss_rate
            worst = np.abs(rates - 100 * true.miss_rate).max()
            verdicts = ", ".join(f"{n} {v}" for v, n in found.verdict.value_counts().items())
            print(
                f"| {name} | {method} | {group} "
                f"| {100 * true.miss_rate:.1f} ± {100 * true.miss_rate_mc:.1f} "
                f"| {rates.mean():.1f} ({rates.min():.1f}–{rates.max():.1f}) | {worst:.1f} "
                f"| {verdicts} |",
                flush=True,
            )


def regression(loss, folder):
    """500 rows of one fixed Gaussian design; unequal variances are 0.3 + x1²."""
    errors, n_resamples = ("normal", 199) if loss == "squared" else ("Laplace", 99)
    for variance in ("equal", "predictor"):
        for kappa in (0.05, 0.3, 0.5):
            world = World(loss, 500, kappa, errors=errors, variance=variance)
            X = predictors("Gaussian", 500, world.p - 1, np.random.default_rng(1))

            def fit(y, rng, method="classical", X=X):
                options = {"n_resamples": n_resamples, "rng": rng, "workers": 1}
                return bw.regress(X, y, loss=LOSSES[loss], method=method, **options)

            # One coefficient needs far more data sets than all the slopes pooled.
            groups, counts = {"slopes": (slice(1, None), None)}, {"pairs": 40, "other": 100}
            methods = ["residual", "pairs"]
            if variance == "predictor":
                groups["x1"], counts = (1, "x1"), {"pairs": 300, "other": 2000}
                methods.append("standardized")
            if loss != "squared":
                counts = {name: max(count // 2, 40) for name, count in counts.items()}
            compare(
                f"{loss}, {'equal' if variance == 'equal' else 'unequal'}, {kappa}",
                lambda rng, world=world, X=X: world.draw(X, rng)[1],
                0.0,
                {method: partial(fit, method=method) for method in methods},
                fit,
                groups,
                lambda method, counts=counts: counts.get(method, counts["other"]),
                {"n_resamples": n_resamples},
                folder,
                4 if loss == "squared" else 2,
            )


def ties(folder):
    """Responses with ties, mostly on 300 rows of two Gaussian predictors."""
    X = np.random.default_rng(1).normal(size=(300, 2))
    x, sd, cluster = X[:, 0], np.sqrt(0.3 + X[:, 0] ** 2), np.arange(300) // 10

    def rounded(slope, scale, rng):
        return np.rint(rng.normal(slope * x, scale * sd))

    def events(chances, rng):
        return 1.0 * (rng.random(len(chances)) < chances)

    def clustered(rng):
        return events(rng.beta(1, 4, 30)[cluster], rng)

    problems = {
        "Poisson(3.6), median": (X, lambda rng: rng.poisson(3.6, 300), {"loss": "l1"}),
        "log-linear counts, median": (X, lambda r: r.poisson(np.exp(1 + 0.4 * x)), {"loss": "l1"}),
        "log-linear counts": (X, lambda rng: rng.poisson(np.exp(0.8 * x)), {}),
        "coarsely rounded": (X, partial(rounded, 0.5, 1), {}),
        "finely rounded": (X, partial(rounded, 4, 5), {}),
        "60% zeros": (X, lambda r: events(expit(x - 0.5), r) * r.lognormal(size=300), {}),
        "censored at zero": (X, lambda rng: np.maximum(rng.normal(x - 0.5), 0), {}),
        "logistic 0/1": (X, partial(events, expit(2 * x - 2)), {}),
        "0/1 in 30 clusters": (np.c_[x[cluster], X[:, 1]], clustered, {"cluster": cluster}),
        "rare in a small group": (np.c_[np.arange(500) < 50], partial(events, [0.028] * 500), {}),
    }
    for name, (design, draw, options) in problems.items():

        def fit(y, rng, method="pairs", design=design, options=options):
            return bw.regress(
                design, y, method=method, n_resamples=199, rng=rng, workers=1, **options
            )

        # The truth is the fit to 1000 data sets at once.
        rng, stacked = np.random.default_rng(0), np.tile(design, (1000, 1))
        y = np.concatenate([draw(rng) for _ in range(1000)])
        truth = bw.regress(
            stacked, y, loss=options.get("loss"), method="pairs", n_resamples=2, rng=0
        )
        methods = ["pairs"] if "cluster" in options else ["pairs", "classical", "residual"]
        procedures = {method: partial(fit, method=method) for method in methods}
        groups = {"intercept": (0, "Intercept"), "x1": (1, "x1")}
        sizes = {"n_datasets": 300, "n_resamples": 199}
        compare(
            name, draw, truth.estimate, procedures, fit, groups, lambda _: 2000, sizes, folder, 8
        )


def panels(folder):
    """Absorbed effects and two-way clusters: simulated panels, and placebos on public ones."""
    problems = {
        name: draw
        for group in (panel_cells.few_treated(), panel_cells.two_way([(10, 10)]))
        for name, draw in group.items()
    }
    problems = {name: problems[name] for name in PANELS}
    for treated in (1, 3, 0):
        placebos = panel_cells.placebos("published", treated)
        for name in ("AER/Fatalities", "plm/Cigar"):
            problems[f"{name}, {treated or 'half'} treated"] = placebos[name]

    _first_slope(problems, ("auto", "cr1", "cr2"), folder)


def series(folder):
    cells = series_cells.cells("published")
    _first_slope({name: cells[name] for name in SERIES}, ("auto", "newey-west"), folder)


def _first_slope(problems, methods, folder):
    """For problems that draw the arguments of `regress`, and whose true slope is 0."""

    def fit(arguments, rng, method="auto"):
        return bw.regress(**arguments, method=method, workers=1)

    def slope(arguments, rng, method):
        return fit(arguments, rng, method)["x1"]

    procedures = {method: partial(slope, method=method) for method in methods}
    groups, sizes = {"x1": (0, "x1")}, {"n_datasets": 200}
    for name, draw in problems.items():
        compare(name, draw, 0.0, procedures, fit, groups, lambda _: 1000, sizes, folder, 6)


def families(folder):
    """One fixed Gaussian design each. The first slope is the largest, and the last half are 0."""
    for name, (n, p, signal, level, outcome, options) in FAMILIES.items():
        rng, cluster = np.random.default_rng(1), options.get("cluster")
        X, slopes = rng.normal(size=(n, p - 1)), 1.0 * (np.arange(p - 1) < p // 2)
        slopes[0] = max(np.sqrt(p / 6), 1.5)
        if cluster is not None:
            X[:, 0] = X[cluster, 0]
        truth = np.r_[level, slopes * np.sqrt(signal / np.var(X @ slopes))]

        def fit(y, rng, method="auto", X=X, options=options):
            return bw.regress(X, y, method=method, workers=1, **options)

        methods = ("classical", "hc0") if cluster is None else ("cr1", "cr3")
        compare(
            name,
            partial(outcome, truth[0] + X @ truth[1:]),
            truth,
            {method: partial(fit, method=method) for method in methods},
            fit,
            {"slopes": (slice(1, None), None), "x1": (1, "x1")},
            lambda _: 1000,
            {"n_datasets": 200},
            folder,
            6,
        )


def statistics(folder):
    correlated = partial(np.random.Generator.multivariate_normal, mean=[0, 0], size=20)
    problems = {
        "normal mean, n = 10": (lambda rng: rng.normal(size=10), "mean", 0.0),
        "lognormal mean, n = 30": (lambda rng: rng.lognormal(size=30), "mean", np.exp(0.5)),
        "normal median, n = 15": (lambda rng: rng.normal(size=15), "median", 0.0),
        "correlation, n = 20": (partial(correlated, cov=[[1, 0.6], [0.6, 1]]), "pearson", 0.6),
        "uniform maximum, n = 200": (lambda rng: rng.random(200), "max", 1.0),
    }
    for name, (draw, statistic, truth) in problems.items():

        def fit(x, rng, scheme=None, statistic=statistic):
            return bw.bootstrap(x, statistic, scheme=scheme, n_resamples=999, rng=rng, workers=1)

        procedures = {"auto": fit, "percentile": partial(fit, scheme="multinomial")}
        groups, options = {"": (0, None)}, {"n_datasets": 500}
        compare(name, draw, truth, procedures, fit, groups, lambda _: 2000, options, folder)


def pca(folder):
    for p, top in ((5, 3.0), (30, 2.0), (30, 7.0)):
        sd = np.sqrt(np.r_[top, np.ones(p - 1)])

        def fit(rows, rng, method="bootstrap"):
            return bw.pca(rows, 1, method=method, n_resamples=99, rng=rng, workers=1)

        compare(
            f"100 × {p}, top eigenvalue {top:g}",
            lambda rng, sd=sd: sd * rng.standard_normal((100, len(sd))),
            top,
            {"bootstrap": fit},
            fit,
            {"PC1": (0, "PC1")},
            lambda _: 600,
            {"n_datasets": 150, "n_resamples": 99},
            folder,
        )


if __name__ == "__main__":
    parts = {loss: partial(regression, loss) for loss in ("squared", "Huber", "absolute")}
    parts |= {
        "ties": ties,
        "panels": panels,
        "series": series,
        "families": families,
        "statistics": statistics,
        "pca": pca,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--checkpoints", type=Path)
    arguments = parser.parse_args()
    parts[arguments.part](arguments.checkpoints)
