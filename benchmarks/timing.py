"""Shared by the speed benchmarks: time a job beside its rivals and print the ratio."""

import shutil
import subprocess
import time

from threadpoolctl import threadpool_limits


def seconds(job, repeats=3, budget=5.0):
    """The best of ``repeats`` runs after a warm-up; a job over ``budget`` seconds runs once."""
    times = []
    for _ in range(repeats + 1):
        began = time.perf_counter()
        job()
        times.append(time.perf_counter() - began)
        if times[-1] > budget and len(times) > 1:
            break
    return min(times[1:])


def loop_seconds(job, repeats=1):
    """The time of a NumPy loop on one BLAS thread."""
    with threadpool_limits(1):
        return seconds(job, repeats)


def r_seconds(script):
    """Run R code that prints its elapsed seconds last. None if R or a package is absent."""
    if not shutil.which("Rscript"):
        return None
    done = subprocess.run(["Rscript", "-e", script], capture_output=True, text=True)
    if "there is no package called" in done.stderr:
        return None
    done.check_returncode()
    return float(done.stdout.split()[-1])


def report(job, ours, rivals):
    """Print a Markdown row. ``rivals`` maps names to seconds, or to None where absent."""
    listed = "; ".join(
        f"{name} {'absent' if t is None else f'{t:.3g}'}" for name, t in rivals.items()
    )
    present = [t for t in rivals.values() if t is not None]
    ratio = f"{min(present) / ours:.1f}×" if present else "no rival"
    print(f"| {job} | {ours:.3g} | {listed} | {ratio} |", flush=True)


def header():
    print("| job | bootwise, s | rivals, s | ratio |\n|---|---|---|---|", flush=True)
