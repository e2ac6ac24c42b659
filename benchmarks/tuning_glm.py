"""Moves each tuned constant of the families' default, and prints what that does to its coverage.

Run ``python benchmarks/tuning_glm.py [data sets]``. It uses the development populations.
"""

import sys
from dataclasses import asdict

import numpy as np
from cells_glm import CLUSTERED, COUNTS, real
from coverage_glm import scores
from real_regression import heading, line

from bootwise.estimators.glm.tuning import TUNING


def summary(count):
    """The mean and the worst miss rate of the coefficients, and the median width, for each set."""
    for cells in sets().values():
        found = list(filter(None, (scores(cell, "auto", count) for cell in cells)))
        misses, width = [own["coefficients"] for own in found], [own["width"] for own in found]
        yield f"{np.mean(misses):.1f}, {max(misses):.1f}; {np.median(width):.2f}"


def sets():
    populations = {link: real("development", link, 100)[:10] for link in ("logit", "poisson")}
    return {"counts": COUNTS[3::2], "clusters": CLUSTERED[2::3]} | populations


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 100
    heading("Mean and worst misses; width", "constant", "value", *sets())
    line("as they are", "", *summary(count))
    for name, usual in asdict(TUNING).items():
        for value in (usual / 1.5, usual * 1.5):
            object.__setattr__(TUNING, name, value)
            line(name, f"{value:.3g}", *summary(count))
        object.__setattr__(TUNING, name, usual)
