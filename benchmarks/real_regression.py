"""Prints how regression's default covers on real populations, and on tied, rare and small data.

Run ``python benchmarks/real_regression.py [table ...] [--half development] [--datasets N]``, with
``bootwise[bench]`` installed. It resumes from .checkpoints/. Squared loss gets 4 N data sets.
"""

import argparse
from itertools import product

import numpy as np
from populations import HALVES
from regression_cells import (
    MAIN,
    discrete,
    fits,
    noisy_group,
    real,
    resumed,
    scores,
    small,
    small_group,
)

METHODS = ("auto", "pairs", "hc3")


def scored(cell, method, options, more=1):
    count = options.datasets * more * (4 if cell.loss == "squared" else 1)
    key = f"{cell.loss}, {cell.name}, {method}, {count}"
    return resumed(options.checkpoint, key, lambda: scores(cell, *fits(cell, method, count)))


def line(*cells):
    print(
        "| " + " | ".join(f"{c:.1f}" if isinstance(c, float) else str(c) for c in cells) + " |",
        flush=True,
    )


def heading(title, *columns):
    print(f"\n## {title}\n")
    line(*columns)
    print("|---" * len(columns) + "|")


def column(found, name):
    return np.array([each[name] if each else np.nan for each in found])


def populations(options):
    heading(
        "Real populations",
        "loss",
        "n",
        "method",
        "misses",
        "over 7.5%",
        "worst",
        "width",
        "joint test",
    )
    failures = []
    for n, loss in product(options.sizes, MAIN):
        cells = real(options.half, n, loss)
        found = {method: [scored(cell, method, options) for cell in cells] for method in METHODS}
        misses = {method: column(own, "miss") for method, own in found.items()}
        for method, own in found.items():
            rates, joint = misses[method], column(own, "joint").mean() if method == "auto" else ""
            over = f"{np.sum(rates > 7.5)} of {np.isfinite(rates).sum()}"
            line(
                loss,
                n,
                method,
                np.nanmean(rates),
                over,
                np.nanmax(rates),
                f"{np.nanmedian(column(own, 'width')):.2f}",
                joint,
            )
        for at in np.flatnonzero(misses["auto"] > 7.5):
            own = found["auto"][at]
            failures.append(
                (
                    loss,
                    cells[at].name,
                    f"{own['miss']:.1f} ± {own['error']:.1f}",
                    misses["pairs"][at],
                    misses["hc3"][at],
                )
            )
    heading("Where the default misses over 7.5%", "loss", "population", *METHODS)
    for failure in failures:
        line(*failure)


def tied(options):
    heading(
        "Counts and rounded outcomes",
        "loss",
        "outcome",
        "misses",
        "intercept",
        "width",
        "joint test",
        "pairs",
        "its intercept",
    )
    for cell in (
        *discrete("absolute"),
        *discrete("q.75", [(200, 4)]),
        *discrete("Huber", [(100, 2), (300, 8)]),
    ):
        own, pairs = (scored(cell, method, options, 2) for method in METHODS[:2])
        line(
            cell.loss,
            cell.name,
            own["miss"],
            own["each"][0],
            f"{own['width']:.2f}",
            own["joint"],
            pairs["miss"],
            pairs["each"][0],
        )


def groups(options):
    heading("Small groups", "errors, and the group's rows", "auto", "width", "pairs", "hc3")
    for cell in (*small_group(), *noisy_group()):
        own, *others = (scored(cell, method, options, 2) for method in METHODS)
        line(cell.name, own["miss"], f"{own['width']:.2f}", *column(others, "miss"))


def designs(options):
    heading(
        "Small real designs",
        "loss",
        "method",
        "misses",
        "range",
        "width",
        "widest design",
        "widest coefficient",
        "joint test",
    )
    for loss, method in [*product(MAIN, ["auto"]), ("squared", "hc3")]:
        found = [scored(cell, method, options, 2) for cell in small(options.half, loss)]
        misses, widths = column(found, "miss"), column(found, "width")
        sizes = np.nanmedian(widths), np.nanmax(widths), np.nanmax(column(found, "widest"))
        spread = f"{np.nanmin(misses):.1f}–{np.nanmax(misses):.1f}"
        joint = column(found, "joint").mean() if method == "auto" else ""
        line(loss, method, np.nanmean(misses), spread, *(f"{size:.2f}" for size in sizes), joint)


TABLES = {table.__name__: table for table in (populations, tied, groups, designs)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=list(TABLES))
    parser.add_argument("--half", choices=HALVES, default="published")
    parser.add_argument("--sizes", type=int, nargs="+", default=[100, 250, 1000])
    parser.add_argument("--datasets", type=int, default=100)
    parser.add_argument("--checkpoint", default=".checkpoints/real-regression.jsonl")
    arguments = parser.parse_args()
    for name in arguments.tables:
        TABLES[name](arguments)
