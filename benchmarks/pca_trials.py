"""What the PCA benchmarks share: populations with known components, and resumable trials."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from zlib import crc32

import numpy as np

import bootwise as bw
from bootwise.errors import DataError, MethodError

CHECKPOINTS = Path(".checkpoints/pca")
ROW_LENGTHS = {
    "gaussian": lambda rng, n: np.ones(n),
    "uniform": lambda rng, n: rng.uniform(0.5, 1.5, n) / np.sqrt(13 / 12),
    "normal": lambda rng, n: rng.standard_normal(n),
    "exponential": lambda rng, n: rng.exponential(1 / np.sqrt(2), n),
}


@dataclass(frozen=True, eq=False)
class Design:
    """``draw(rng)`` gives rows and their roles. The first ``k`` components are scored."""

    name: str
    draw: Callable
    covariance: np.ndarray
    correlation: bool = False
    k: int = 2

    @cached_property
    def truth(self):
        """The k eigenvalues and then their shares, and the first loadings."""
        sd = np.sqrt(self.covariance.diagonal()) if self.correlation else np.ones(1)
        values, vectors = np.linalg.eigh(self.covariance / np.outer(sd, sd))
        top = values[::-1][: self.k]
        return np.r_[top, top / values.sum()], vectors[:, -1]


def elliptical(name, n, values, rows="gaussian", k=2):
    """Gaussian rows with these variances, times a random length."""

    def draw(rng):
        x = rng.standard_normal((n, len(values))) * np.sqrt(values)
        return x * ROW_LENGTHS[rows](rng, n)[:, None], {}

    return Design(name, draw, np.diag(values), k=k)


def trials(design, count, label="default", analyse=None):
    """Arrays with a row for each of ``count`` data sets; a refused one is left out.

    ``analyse(design, rows, roles, rng)`` gives a record; by default it is `public`.
    Every ``label`` sees the same data sets. Each is saved as it ends, so a run resumes.
    """
    path = CHECKPOINTS / label / f"{design.name.replace('/', '-')}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = path.read_text().split("\n")[:-1] if path.exists() else []  # a cut line is redone
    path.write_text("".join(f"{line}\n" for line in lines))
    truth, analyse = design.truth[0], analyse or public
    with path.open("a") as file:
        for at in range(len(lines), count):
            rng = np.random.default_rng([crc32(design.name.encode()), at])
            lines.append(json.dumps(analyse(design, *design.draw(rng), rng)))
            print(lines[-1], file=file)
    records = list(filter(None, map(json.loads, lines[:count])))
    found = {key: np.array([record[key] for record in records]) for key in records[0]}
    found["missed"] = (truth < found["low"]) | (truth > found["high"])
    oracle = np.ptp(np.quantile(found["estimate"], [0.025, 0.975], axis=0), axis=0)
    return found | {"width": np.median(found["high"] - found["low"], axis=0) / oracle}


def public(design, x, roles, rng, loadings=False, **options):
    """What `pca` reports."""
    try:
        result = bw.pca(
            x, design.k, correlation=design.correlation, rng=rng, workers=1, **roles, **options
        )
    except (DataError, MethodError):  # a rare column was constant in the sample or its resamples
        return None
    parts = (result.eigenvalues, result.explained)
    estimate, low, high = np.hstack([[part.estimate, *part.interval()] for part in parts]).tolist()
    record = {"estimate": estimate, "low": low, "high": high, "found": result.n_separated}
    record |= {"sample": result.sample_eigenvalues[0], "noted": bool(result.notes)}
    if loadings:
        low, high = result.loading(0).interval()
        axis = design.truth[1] * np.copysign(1, design.truth[1] @ result.loadings[:, 0])
        record["loadings"] = np.mean((axis < low) | (axis > high))
    return record


def table(title, heads, lines):
    """Print ``lines``, pairs of a name and its cells, as Markdown."""
    print(f"\n{title}\n\n| | " + " | ".join(heads) + " |\n" + "|---" * (len(heads) + 1) + "|")
    for name, cells in lines:
        print(f"| {name} | " + " | ".join(cells) + " |", flush=True)
