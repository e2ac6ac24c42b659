"""Prints the coverage of the default with clusters and absorbed effects, beside cr1 and cr2.

Run ``python benchmarks/coverage_panels.py [table ...] [--datasets N]``. It needs bootwise[bench],
and resumes from .checkpoints/. With ``--move hedge=2``, it runs the default with that tuned
constant moved, on the development panels.
"""

import argparse
from unittest.mock import patch

import panel_cells as cells
from regression_cells import resumed

from bootwise.estimators.regression.tuning import TUNING

TREATED = {"1 treated": 1, "2": 2, "5": 5, "half": 0}
RIVALS = {
    "few-treated": (cells.few_treated, "cr1", "cr2"),
    "unequal": (cells.unequal, "cr1", "cr2"),
    "two-way": (cells.two_way, "cr1"),
    "worker-firm": (cells.worker_firm, "hc1", "hc3"),
}


def figure(draw, name, method, arguments):
    def compute():
        return cells.scores(cells.limits(draw, name, method, arguments.datasets))

    key = f"{name}, {method}, {arguments.datasets}, {arguments.move}"
    missed, width = resumed(".checkpoints/panels.jsonl", key, compute)
    return f"{missed:.1f} ({width:.2f})"


def placebos(arguments, noisy):
    half = "development" if arguments.move else "published"
    counts = {"1 treated": 1, "2": 2, "5": 5} if noisy else TREATED
    columns = [(method, label) for method in ("auto", "cr1") for label in counts]
    print_header(["panel", *(f"{method}: {label}" for method, label in columns)])
    for name in cells.PANELS[half]:
        row = []
        for method, label in columns:
            draw = cells.placebos(half, counts[label], noisy).get(name)
            title = f"{name}, {label}{', noisy' * noisy}"
            row.append(figure(draw, title, method, arguments) if draw else "")
        print(f"| {name} | {' | '.join(row)} |", flush=True)


def simulated(table, arguments):
    problems, *rivals = RIVALS[table]
    print_header(["problem", "auto", *rivals])
    for name, draw in problems().items():
        row = [figure(draw, name, method, arguments) for method in ("auto", *rivals)]
        print(f"| {name} | {' | '.join(row)} |", flush=True)


def print_header(columns):
    print(f"\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=["placebos", "noisy", *RIVALS])
    parser.add_argument("--datasets", type=int, default=1000)
    parser.add_argument("--move", nargs="*", default=[])
    arguments = parser.parse_args()
    moved = {name: float(value) for name, value in (own.split("=") for own in arguments.move)}
    with patch.dict(vars(TUNING), moved):
        for table in arguments.tables:
            if table in RIVALS:
                simulated(table, arguments)
            else:
                placebos(arguments, noisy=table == "noisy")
