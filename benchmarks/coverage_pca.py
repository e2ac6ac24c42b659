"""The coverage of `pca` by default, beside the textbook bootstrap's.

python benchmarks/coverage_pca.py [--rows gaussian ...] [--spectra "c = 3" ...] [--datasets 500]

It prints Markdown tables, and resumes from .checkpoints/ if it was stopped.
"""

import argparse

import numpy as np

import bootwise as bw

SHAPES = ((1000, 10), (500, 50), (300, 90), (300, 150), (120, 240))
ROW_LENGTHS = {
    "gaussian": lambda rng, n: np.ones(n),
    "uniform": lambda rng, n: rng.uniform(0.5, 1.5, n) / np.sqrt(13 / 12),
    "normal": lambda rng, n: rng.standard_normal(n),
    "exponential": lambda rng, n: rng.exponential(1 / np.sqrt(2), n),
}
# By name: the spike's strength c, how many are tied, and whether the bulk is spread out.
SPECTRA = {f"c = {c}": (c, 1, False) for c in (0, 0.9, 1.5, 3, 11)} | {
    "3 tied, c = 3": (3, 3, False),
    "spread, c = 0": (0, 1, True),
    "spread, c = 3": (3, 1, True),
}
BOOTSTRAP_ROWS, BOOTSTRAP_DATASETS, BOOTSTRAP_RESAMPLES = ("gaussian", "exponential"), 50, 199


def population(n, p, c, tied, spread):
    """Spikes of 1 + c√(p/n) times the top of a bulk that is flat, or even from 1.5 to 0.5."""
    values = np.linspace(1.5, 0.5, p) if spread else np.ones(p)
    values[:tied] = values[0] * (1 + c * np.sqrt(p / n))
    return values


def default(x, rng):
    result = bw.pca(x, 2, rng=rng, workers=1)
    high = result.eigenvalues.interval().high[0] / result.sample_eigenvalues[0]
    found = float(result.n_separated > 0)
    return {
        "eigenvalues": result.eigenvalues,
        "shares": result.explained,
        "reach": (high, 0, high, high),
        "found": (found, 0, found, found),
    }


def bootstrap(x, rng):
    return bw.pca(x, 1, method="bootstrap", n_resamples=BOOTSTRAP_RESAMPLES, rng=rng, workers=1)


def cell(rows, spectrum, n, p, options):
    values = population(n, p, *SPECTRA[spectrum])
    place = [list(ROW_LENGTHS).index(rows), list(SPECTRA).index(spectrum), n, p, options.seed]

    def generate(rng):
        return rng.standard_normal((n, p)) * np.sqrt(values) * ROW_LENGTHS[rows](rng, n)[:, None]

    def simulate(procedure, truth, n_datasets):
        name = procedure.__name__
        return bw.simulate(
            generate,
            truth,
            {name: procedure},
            n_datasets=n_datasets,
            rng=np.random.default_rng(place),
            workers=options.workers,
            checkpoint=f".checkpoints/pca-{name}-{'-'.join(map(str, place))}.jsonl",
        )

    truth = {"eigenvalues": values[:2], "shares": values[:2] / values.sum(), "reach": 0, "found": 0}
    study = simulate(default, truth, options.datasets)
    assert not study.errors, study.errors
    first = study.summary({"first": 0}).xs("first", level="group")
    figures = {"found": first.miss_rate["default/found"]}
    figures["reach"] = np.median(study.records["default/reach"].estimate)
    for name in ("eigenvalues", "shares"):
        records = study.records[f"default/{name}"]
        missed = (records.truth < records.low) | (records.truth > records.high)
        figures[name], figures[f"second {name}"] = missed.mean(axis=0)
        figures[f"{name} width"] = first.width_ratio[f"default/{name}"]
    if rows in BOOTSTRAP_ROWS:
        textbook = simulate(bootstrap, values[:1], BOOTSTRAP_DATASETS)
        figures["bootstrap"] = textbook.summary().miss_rate.iloc[0]
    return figures


def table(title, lines, entry):
    if not lines:
        return
    print(f"\n{title}\n\n| | " + " | ".join(f"{n}×{p}" for n, p in SHAPES) + " |")
    print("|---" * (len(SHAPES) + 1) + "|")
    for name, cells in lines.items():
        print(f"| {name} | " + " | ".join(map(entry, cells)) + " |", flush=True)


def misses(figures):
    textbook = f" ({100 * figures['bootstrap']:.0f})" if "bootstrap" in figures else ""
    return f"{100 * figures['eigenvalues']:.1f} / {100 * figures['shares']:.1f}{textbook}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="+", choices=ROW_LENGTHS, default=list(ROW_LENGTHS))
    parser.add_argument("--spectra", nargs="+", choices=SPECTRA, default=list(SPECTRA))
    parser.add_argument("--datasets", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    grid = {}
    for rows in options.rows:
        lines = {
            name: [cell(rows, name, *shape, options) for shape in SHAPES]
            for name in options.spectra
        }
        table(f"Misses in %, {rows} rows: eigenvalue / share (bootstrap)", lines, misses)
        grid |= {f"{rows}, {name}": cells for name, cells in lines.items()}

    def ending(*endings):
        return {name: cells for name, cells in grid.items() if name.endswith(endings)}

    table(
        "Median width over the oracle's: eigenvalue / share",
        ending("gaussian, c = 3", "gaussian, c = 11", "gaussian, spread, c = 3"),
        lambda figures: f"{figures['eigenvalues width']:.2f} / {figures['shares width']:.2f}",
    )
    for title, lines in (("A false", ending("c = 0")), ("The true", ending("1.5", "n, c = 3"))):
        table(f"{title} component is found, %", lines, lambda f: f"{100 * f['found']:.1f}")
    print("\nThe largest over all cells:")
    for key in ("reach", "second eigenvalues", "second shares"):
        print(f"- {key}: {max(f[key] for cells in grid.values() for f in cells):.3f}")


if __name__ == "__main__":
    main()
