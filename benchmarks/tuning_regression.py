"""Moves each tuned constant of regression's default, and prints what happens to its intervals.

Run ``python benchmarks/tuning_regression.py [constant ...] [--datasets N]``. It resumes from
.checkpoints/. No design here is in the coverage grids, and every setting sees the same data sets.
"""

import argparse
from dataclasses import asdict
from functools import cache
from unittest.mock import patch

import numpy as np
from regression_cells import (
    discrete,
    fits,
    noisy_group,
    real,
    resumed,
    simulated,
    small,
    small_group,
    treated_clusters,
)
from regression_worlds import World

from bootwise.calls.regression import discrete as discrete_default
from bootwise.estimators.regression.tuning import TUNING
from bootwise.estimators.regression.working import curvature, linearise, secants
from bootwise.variance import row_variance

CHOSEN = asdict(TUNING)
# For each constant: the cells that it acts on, and its other values. Most are off at 0 or 10⁶.
MOVES = {
    "ridge": ("squared", 0.05, 1e6),
    "least_share": ("squared", 0),
    "hc2_floor": ("squared", 0),
    "prior_df": ("squared few", 0, 4),
    "least_df": ("squared few", 1, 4),
    "unseen_events": ("squared", 0, 1),
    "least_chance": ("squared", 1e-300, 0.05),
    "hedge": ("clusters", 1, 4),
    "most_gain": ("clusters", 2, 1e6),
    "pooling": ("clusters", 0, 1),
    "cap": ("scale", 1.5, 6),
    "false_alarms": ("scale", 1e-300, 0.5),
    "window": ("curvature", 0.7, 2),
    "window_per_coefficient": ("curvature", 0),
    "most_weight": ("curvature", 1e6),
    "repeats": ("ties", 0.1, 1),
    "reliance": ("secants", 0, 1),
    "most_ratio": ("few", 0.5),
    "secant_rows": ("secants", 0, 20),
    "pull": ("secants", 1, 3),
    "most_pull": ("secants", 0.35, 0.95),
    "roughness": ("secants", 0, 1.4),
    "gross": ("outliers", 1.5, 1e6),
    "high_leverage": ("outliers", 0.4, 0.8),
    "above_average": ("crowded", -1),
    "flat": ("outliers", 0),
    "model_error": ("bias", 0, 0.6),
    "prior_tail": ("bias", 1),
    "scale_share": ("bias", 1e-9, 1e6),
    "exact critical value": ("squared few", "off"),
    "dispersion of robust squares": ("curvature few", "off"),
    "correction for smoothing": ("curvature few", "off"),
    "row's own curvature": ("curvature", "off"),
    "shifts with Huber's scale": ("secants", "off"),
    "tied fits": ("ties", "off"),
}
# The mechanisms that have no constant: a function, and what takes its place.
SWITCHES = {
    "exact critical value": (row_variance, "exact_df", lambda squares, _: 1 / squares),
    "dispersion of robust squares": (linearise, "_dispersion", lambda own, *_: np.ones(len(own))),
    "correction for smoothing": (curvature, "_normal_density", lambda *_: 1.0),
    "row's own curvature": (linearise, "_shrinkage", lambda design, *_: np.ones(len(design.basis))),
    "shifts with Huber's scale": (
        secants,
        "_scale_shifts",
        lambda model: np.zeros((1, model.design.p)),
    ),
    "tied fits": (discrete_default, "_tied_fits", lambda _: ()),
}


def moved(setting):
    """A context in which the default runs with ``setting``."""
    for name in setting.keys() & SWITCHES:
        return patch.object(*SWITCHES[name])
    return patch.dict(vars(TUNING), setting)


@cache
def cells():
    """By what they put to the test."""

    def worlds(*arguments):
        return [simulated(World(*each[:3], **each[3])) for each in arguments]

    leverage, driven = {"design": "elliptical", "variance": "leverage"}, {"variance": "predictor"}
    outliers, skewed = {"variance": "outliers"}, {"errors": "exponential"}
    return {
        "squared": [
            *worlds(
                ("squared", 120, 0.4, driven),
                ("squared", 120, 0.4, leverage),
                ("squared", 80, 0.1, {"design": "lognormal", **driven}),
            ),
            *small_group([(25, 300)])[::3],
            *noisy_group([(4, 3)]),
            *noisy_group([(50, 100)]),
            *small("development", "squared")[14:16],
        ],
        "few": [
            small("development", "Huber")[12],
            small("development", "absolute")[8],
            small("development", "absolute")[13],
        ],
        "scale": [
            *worlds(
                ("squared", 120, 0.4, driven),
                ("absolute", 150, 0.2, driven),
                ("Huber", 120, 0.4, leverage),
            ),
            *real("development", 150, "absolute")[:30:29],
        ],
        "curvature": [
            *worlds(
                ("absolute", 120, 0.4, {}), ("absolute", 120, 0.4, leverage), ("q.9", 300, 0.02, {})
            ),
            *real("development", 600, "absolute")[5:30:24],
        ],
        "secants": [
            *worlds(
                ("absolute", 150, 0.04, {}),
                ("absolute", 150, 0.04, {"design": "sparse", **outliers}),
            ),
            *real("development", 150, "absolute")[5:24:18],
            real("development", 150, "Huber")[29],
            discrete("Huber", [(200, 3)])[1],
        ],
        "ties": discrete("absolute", [(200, 5)])[:4:3],
        "outliers": worlds(
            ("absolute", 120, 0.4, {"design": "elliptical", **outliers}),
            ("absolute", 120, 0.4, leverage),
            ("Huber", 120, 0.4, {"design": "fixed effects", **outliers}),
        ),
        "bias": worlds(
            ("absolute", 300, 0.25, skewed),
            ("Huber", 200, 0.25, skewed),
            ("q.9", 300, 0.07, {"errors": "t3"}),
            ("Huber", 200, 0.04, skewed),
        ),
        "crowded": worlds(("absolute", 80, 0.75, {})),
        "clusters": [
            *worlds(("squared", 300, 0.015, {"clusters": 15, **driven})),
            *treated_clusters(),
        ],
    }


def measured(cell, setting, n_datasets, path):
    """Miss rates in percent, and mean log widths, of the intercept, first slope and all slopes."""

    def compute():
        with moved(setting):
            count = n_datasets * (4 if cell.loss == "squared" else 1)
            (_, low, high), pvalues = fits(cell, "auto", count, seed=1)
        missed, widths = (
            (low > 1e-9) | (high < -1e-9),
            np.log(np.maximum(high - low, 1e-3 * np.nanmean(high - low))),
        )
        parts = [np.s_[:, 0], np.s_[:, 1], np.s_[:, 1:]]
        return {
            "miss": [100 * missed[part].mean() for part in parts] + [100 * np.mean(pvalues < 0.05)],
            "width": [np.nanmean(widths[part]) for part in parts],
        }

    return resumed(path, f"{cell.loss}, {cell.name}, {n_datasets}, {setting}", compute)


def row(name, value, n_datasets, path):
    """The largest changes in any of the constant's cells."""
    chosen = [cell for kind in MOVES[name][0].split() for cell in cells()[kind]]
    before, after = (
        [measured(cell, setting, n_datasets, path) for cell in chosen]
        for setting in ({}, {name: value})
    )
    old, new = (np.ravel([each["miss"] for each in own]) for own in (before, after))
    widths = np.expm1(
        [np.subtract(b["width"], a["width"]) for a, b in zip(before, after, strict=True)]
    )
    at = np.argmax(np.abs(new - old))
    part = ("intercept", "first slope", "slopes", "joint test")[at % 4]
    return (
        f"| {name} | {CHOSEN.get(name, 'on')} | {value} | {widths.min():+.0%} to "
        f"{widths.max():+.0%} | "
        f"{old[at]:.1f} → {new[at]:.1f} | {chosen[at // 4].loss}, {chosen[at // 4].name}: {part} |"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("constants", nargs="*", default=list(MOVES))
    parser.add_argument("--datasets", type=int, default=50)
    parser.add_argument("--checkpoint", default=".checkpoints/tuning-regression.jsonl")
    arguments = parser.parse_args()
    print("| constant | chosen | moved to | widths | largest change in misses, % | where |")
    print("|---" * 6 + "|")
    for name in arguments.constants:
        for value in MOVES[name][1:]:
            print(row(name, value, arguments.datasets, arguments.checkpoint), flush=True)
