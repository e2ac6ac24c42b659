"""Prints how the families' default covers, with Wald's intervals and a sandwich beside it.

Run ``python benchmarks/coverage_glm.py [table ...] [--half development] [--datasets N]``, with
``bootwise[bench]`` installed. It resumes from .checkpoints/.
"""

import argparse
from contextlib import suppress
from functools import partial

import numpy as np
from cells_glm import CLUSTERED, COUNTS, EVENTS, PANELS, real
from populations import HALVES, seeded
from real_regression import heading, line
from regression_cells import resumed

import bootwise as bw
from bootwise.errors import DataError, MethodError

KINDS = ("intercept", "largest", "slopes", "predictions", "effects")
MOST_TOGETHER = 6


def trial(draw, method, everything):
    """Errors of the estimates and limits, by kind; and whether the two joint procedures err.

    A named method that refuses separated data has no answer.
    """
    options = dict(draw.options)
    if method == "classical":
        options.pop("cluster", None)
    fit = bw.regress(draw.X, draw.y, method=method, workers=1, **options)
    if fit.aliased:
        return None
    p, names = len(draw.truth), np.array(fit.names)
    some = np.arange(2, p) if everything or p < 6 else np.array([2, 3, p - 2, p - 1])
    chosen, varied = np.r_[0, 1, some], np.r_[1, some[-1:]]
    eta = draw.truth[0] + draw.new @ draw.truth[1:]
    parts = [
        (fit[list(names[chosen])], draw.truth[chosen]),
        (fit.predict(draw.new, scale="link"), eta),
        (fit.effects()[list(names[varied])], draw.effects[varied - 1]),
    ]
    errors = np.hstack([np.array([own.estimate, *own.interval()]) - truth for own, truth in parts])
    kinds = np.r_[0, 1, [2] * len(some), [3] * len(eta), [4] * len(varied)]
    together = np.arange(1, p)[np.linspace(0, p - 2, min(p - 1, MOST_TOGETHER)).astype(int)]
    joint = fit.contrast(np.eye(p)[together] * 1.0)
    low, high = joint.interval(simultaneous=True)
    truth, rejected = draw.truth[together], np.nan
    with suppress(MethodError):  # too few clusters for so many restrictions
        rejected = joint.test(np.eye(len(truth)), truth).pvalue < 0.05
    return errors, kinds, rejected, ((low > truth) | (high < truth)).any()


def scores(cell, method, count):
    """Miss rates in percent, and the median width over the central 95% range of the estimate."""
    found = []
    for at in range(count):
        draw = cell(seeded(cell, at))
        try:
            found.append(trial(draw, method, not hasattr(cell, "signal")))
        except (MethodError, DataError) as error:
            if method == "auto" and isinstance(error, MethodError):
                raise
    if len(found := list(filter(None, found))) < count / 10:
        return None
    errors, kinds, joint, simultaneous = (np.array(own) for own in zip(*found, strict=True))
    estimate, low, high = errors.transpose(1, 0, 2)
    missed, kinds = 100.0 * ~((low <= 0) & (high >= 0)), kinds[0]
    oracle = np.ptp(np.quantile(estimate, [0.025, 0.975], axis=0, method="median_unbiased"), axis=0)
    widths = np.median(high - low, axis=0) / oracle
    return {kind: missed[:, kinds == j].mean() for j, kind in enumerate(KINDS)} | {
        "coefficients": missed[:, kinds < 3].mean(),
        "width": np.nanmedian(widths),
        "joint": 100 * np.nanmean(np.r_[joint, np.nan]) if np.isfinite(joint).any() else np.nan,
        "simultaneous": 100 * simultaneous.mean(),
        "answered": 100 * len(found) / count,
    }


def scored(cell, method, count, options):
    key = f"{cell}, {method}, {count}"
    return resumed(options.checkpoint, key, lambda: scores(cell, method, count))


def simulated(title, cells, rivals, options):
    """A rival gets a quarter of the data sets, and its rates are in the order of the default's."""
    rates = *KINDS, "joint", "simultaneous"
    heading(title, "setting", *rates, "width", *rivals, "MLE exists")
    for cell in cells:
        own = scored(cell, "auto", options.datasets, options)
        others = [scored(cell, method, options.datasets // 4, options) for method in rivals]
        beside = [
            " ".join(f"{each[kind]:.0f}" for kind in rates) if each else "" for each in others
        ]
        exists = f"{others[0]['answered']:.0f}%" if others[0] else "under 10%"
        line(str(cell), *(own[kind] for kind in rates), f"{own['width']:.2f}", *beside, exists)


def events(options):
    simulated("Binary outcomes", EVENTS, ("classical", "hc0"), options)


def counts(options):
    simulated("Counts", COUNTS, ("classical", "hc0"), options)


def clusters(options):
    simulated("Clusters", CLUSTERED, ("classical", "cr1"), options)


def panel_misses(cell, method, count):
    errors = []
    for at in range(count):
        X, y, truth, options = cell(seeded(cell, at))
        with suppress(MethodError):  # a named method, on separated data
            fit = bw.regress(X, y, method=method, workers=1, **options)
            errors.append(np.array([fit.estimate, *fit.interval()]) - truth)
    estimate, low, high = np.transpose(errors, (1, 0, 2))
    oracle = np.ptp(np.quantile(estimate, [0.025, 0.975], axis=0), axis=0)
    return [*100 * ((low > 0) | (high < 0)).mean(axis=0), np.median((high - low) / oracle)]


def panels(options):
    heading("Absorbed effects", "setting", "treatment", "x", "width", "cr1 or hc1: treatment", "x")
    for cell in PANELS:
        own, other = (
            resumed(
                options.checkpoint, f"{cell}, {m}", partial(panel_misses, cell, m, options.datasets)
            )
            for m in ("auto", "cr1" if cell.clustered else "hc1")
        )
        line(str(cell), *own[:2], f"{own[2]:.2f}", *other[:2])


def populations(options):
    kinds = "coefficients", "predictions", "effects", "joint", "simultaneous"
    heading("Real populations", "family", "n", "method", *kinds, "over 7.5%", "width")
    failures, methods = [], ("auto", "classical", "hc3")
    for link in ("logit", "poisson"):
        for n in options.sizes:
            cells = real(options.half, link, n)
            found = {
                m: [scored(c, m, options.datasets // 8, options) for c in cells] for m in methods
            }
            for method, own in found.items():
                own = list(filter(None, own))
                means = (np.nanmean([each[kind] for each in own]) for kind in kinds)
                over = f"{sum(each['coefficients'] > 7.5 for each in own)} of {len(own)}"
                width = np.median([each["width"] for each in own])
                line(link, n, method, *means, over, f"{width:.2f}")
            for cell, *own in zip(cells, *found.values(), strict=True):
                if own[0] and own[0]["coefficients"] > 7.5:
                    failures.append((cell, *(each["coefficients"] if each else "" for each in own)))
    heading("Where the default's coefficients miss over 7.5%", "population", *methods)
    for failure in failures:
        line(*failure)


TABLES = {table.__name__: table for table in (events, counts, clusters, panels, populations)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=list(TABLES))
    parser.add_argument("--half", choices=HALVES, default="published")
    parser.add_argument("--sizes", type=int, nargs="+", default=[250, 1000])
    parser.add_argument("--datasets", type=int, default=400)
    parser.add_argument("--checkpoint", default=".checkpoints/coverage-glm.jsonl")
    arguments = parser.parse_args()
    for name in arguments.tables:
        TABLES[name](arguments)
