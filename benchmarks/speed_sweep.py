"""Times every feature through arrays, frames and the command line, beside a plain NumPy loop.

It lists the smallest leads and the worst growth. A loop runs a few replicates, and its time is
scaled up to the same number as ours. Commands run inside this process, beside the loop plus
``pandas.read_csv``; ``speed_startup.py`` times whole processes.
"""

import argparse
import re
import tempfile
import time
from contextlib import redirect_stderr
from functools import partial
from io import StringIO
from pathlib import Path

import pandas as pd
from sweep.audit import audit
from sweep.experiments import experiments
from sweep.families import families
from sweep.panels import panels
from sweep.pca import pca
from sweep.regression import regression
from sweep.statistics import others, statistics

import bootwise as bw
from bootwise.cli import main

AREAS = {
    area.__name__: area
    for area in (statistics, others, experiments, regression, panels, families, pca, audit)
}
INTERFACES = ("arrays", "frame", "command")


def best(call):
    """The least time of up to five runs. Slow calls run once, in a process that is warm."""
    times = []
    while len(times) < 5 and (sum(times) < 0.03 or (len(times) == 1 and times[0] < 0.1)):
        began = time.perf_counter()
        result = call()
        if isinstance(result, bw.Result):
            result.pvalue() if "permutation" in result.method else result.interval()
        times.append(time.perf_counter() - began)
    return min(times)


def command(arguments):
    with redirect_stderr(StringIO()) as notes:
        if main(arguments):
            raise RuntimeError(f"{arguments}: {notes.getvalue()}")


def timings(job, interfaces, folder, reading):
    """``reading`` holds the time that pandas takes to read each file written so far."""
    for interface in interfaces:
        call, rival = getattr(job, interface), job.loop
        if call is None:
            continue
        if interface == "command":
            path = folder / f"{hash((*job.data.columns, len(job.data)))}.csv"
            if path not in reading:
                job.data.to_csv(path, index=False)
                reading[path] = best(partial(pd.read_csv, path))
            name, *options = job.command
            call = partial(command, [name, str(path), *options, "-o", str(folder / "out.txt")])
            rival += reading[path]
        seconds = best(call)
        if seconds > rival / 2:  # a first call may have loaded a kernel or a library
            seconds = min(seconds, best(call))
        yield job.name, interface, len(job.data), seconds, rival


def report(area, rows):
    table = pd.DataFrame(rows, columns=["job", "interface", "n", "seconds", "loop"])
    table["lead"] = table.loop / table.seconds
    table["lost"] = (table.seconds - table.loop).clip(lower=0)
    growth = table.groupby(["job", "interface"])[["seconds", "n"]].pct_change() + 1
    table["growth"] = growth.seconds / growth.n
    text = partial(pd.DataFrame.to_string, index=False, float_format="{:.3g}".format)
    for interface, own in table.groupby("interface"):
        print(
            f"| {area} | {interface} | {len(own)} | {own.lead.median():.1f}× "
            f"| {sum(own.lead < 1)} | {own.lost.max():.3f} |"
        )
    print(f"\nThe smallest leads:\n{text(table.nsmallest(10, 'lead'))}")
    print(f"\nThe most seconds lost:\n{text(table[table.lost > 0].nlargest(10, 'lost'))}")
    print(f"\nTime's growth over that of n:\n{text(table.nlargest(5, 'growth'))}\n", flush=True)
    return table


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--area", action="append", choices=AREAS)
    parser.add_argument("--interface", action="append", choices=INTERFACES)
    parser.add_argument("--only", default="", help="a regular expression for 'name, n = rows'")
    parser.add_argument("--save", type=Path, help="a folder for every timing, as CSV")
    given = parser.parse_args()
    for area in given.area or AREAS:
        rows, reading = [], {}
        with tempfile.TemporaryDirectory() as folder:
            for job in AREAS[area]():
                if re.search(given.only, f"{job.name}, n = {len(job.data)}"):
                    rows += timings(job, given.interface or INTERFACES, Path(folder), reading)
        table = report(area, rows)
        if given.save:
            table.to_csv(given.save / f"{area}.csv", index=False)
