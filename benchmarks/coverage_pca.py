"""The coverage of `pca` by default on simulated spectra, beside the textbook bootstrap's.

python benchmarks/coverage_pca.py [--rows gaussian ...] [--spectra "c = 3" ...] [--datasets 500]

It prints Markdown tables, and resumes from .checkpoints/ if it was stopped.
"""

import argparse
from dataclasses import replace
from functools import partial

import numpy as np
from pca_trials import ROW_LENGTHS, elliptical, public, table, trials

SHAPES = ((1000, 10), (500, 50), (300, 90), (300, 150), (120, 240))
# By name: the spike's strength c, how many are tied, and whether the bulk is spread out.
SPECTRA = {f"c = {c}": (c, 1, False) for c in (0, 0.9, 1.5, 3, 11)} | {
    "3 tied, c = 3": (3, 3, False),
    "spread, c = 0": (0, 1, True),
    "spread, c = 3": (3, 1, True),
}
BOOTSTRAP_ROWS, BOOTSTRAP_DATASETS = ("gaussian", "exponential"), 50


def population(n, p, c, tied, spread):
    """Spikes of 1 + c√(p/n) times the top of a bulk that is flat, or even from 1.5 to 0.5."""
    values = np.linspace(1.5, 0.5, p) if spread else np.ones(p)
    values[:tied] = values[0] * (1 + c * np.sqrt(p / n))
    return values


def cell(rows, spectrum, n, p, count):
    values = population(n, p, *SPECTRA[spectrum])
    design = partial(elliptical, f"{rows}, {spectrum}, {n}x{p}", n, values, rows)
    found = trials(design(k=2), count)
    first, second, share, second_share = 100 * found["missed"].mean(axis=0)
    misses = f"{first:.1f} / {share:.1f}"
    if rows in BOOTSTRAP_ROWS:
        textbook = partial(public, method="bootstrap", n_resamples=199)
        missed = trials(design(k=1), BOOTSTRAP_DATASETS, "bootstrap", textbook)["missed"]
        misses += f" ({100 * missed[:, 0].mean():.0f})"
    return {
        "misses": misses,
        "width": f"{found['width'][0]:.2f} / {found['width'][2]:.2f}",
        "found": f"{100 * np.mean(found['found'] > 0):.1f}",
        "misses of the second eigenvalue or its share": max(second, second_share),
        "median upper limit over the sample's": np.median(found["high"][:, 0] / found["sample"]),
    }


def unrelated(rows, n, p, count):
    design = elliptical(f"{rows}, correlations, {n}x{p}", n, np.ones(p), rows, k=1)
    return f"{100 * np.mean(trials(replace(design, correlation=True), count)['found'] > 0):.1f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="+", choices=ROW_LENGTHS, default=list(ROW_LENGTHS))
    parser.add_argument("--spectra", nargs="+", choices=SPECTRA, default=list(SPECTRA))
    parser.add_argument("--datasets", type=int, default=500)
    options, grid = parser.parse_args(), {}

    def show(title, key, lines):
        texts = [(name, [each[key] for each in cells]) for name, cells in lines.items()]
        table(title, [f"{n}×{p}" for n, p in SHAPES], texts)

    def ending(*endings):
        return {name: cells for name, cells in grid.items() if name.endswith(endings)}

    for rows in options.rows:
        lines = {
            name: [cell(rows, name, *shape, options.datasets) for shape in SHAPES]
            for name in options.spectra
        }
        show(f"Misses in %, {rows} rows: eigenvalue / share (bootstrap)", "misses", lines)
        grid |= {f"{rows}, {name}": cells for name, cells in lines.items()}
    show(
        "Width over the oracle's: eigenvalue / share",
        "width",
        ending("c = 11", "gaussian, c = 3", "gaussian, spread, c = 3"),
    )
    show("A false component is found, %", "found", ending("c = 0"))
    show("The true component is found, %", "found", ending("1.5", "n, c = 3"))
    table(
        "A component is found in the correlations of unrelated columns, %",
        [f"{n}×{p}" for n, p in SHAPES],
        [
            (rows, [unrelated(rows, *s, options.datasets) for s in SHAPES])
            for rows in BOOTSTRAP_ROWS
        ],
    )
    cells = [each for line in grid.values() for each in line]
    for key in list(cells[0])[3:]:
        print(f"\nThe largest {key}: {max(each[key] for each in cells):.2f}")


if __name__ == "__main__":
    main()
