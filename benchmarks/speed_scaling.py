"""100 million rows of Parquet on one Dask worker and on two.

    python benchmarks/speed_scaling.py FOLDER [--rows 100000000] [--resamples 499] [JOB ...]

The data are written to FOLDER if it does not exist (1.3 GB), and are left there.
"""

import argparse
import resource
import sys
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from distributed import Client, LocalCluster
from joblib import parallel_config

import bootwise as bw

FILE_ROWS = 10**6
JOBS = {
    "mean": lambda path, **options: bw.bootstrap(bw.parquet(path, "spend"), "mean", **options),
    "ratio": lambda path, **options: bw.bootstrap(
        bw.parquet(path, ["clicks", "views"]), "ratio", cluster="user", **options
    ),
    "regress": lambda path, **options: bw.regress(
        "spend ~ views + clicks", data=path, cluster="user", **options
    ),
    "poisson": lambda path, **options: bw.regress(
        "clicks ~ spend + C(views)", data=path, family="poisson", cluster="user", **options
    ),
    "logit": lambda path, **options: bw.regress(
        "clicks ~ spend + C(views)", data=path, family="binomial", trials="views", **options
    ),
}


def write(folder, rows):
    """Each user has about 20 rows, scattered over all the files."""
    folder.mkdir(parents=True)
    rng = np.random.default_rng(0)
    rates = rng.beta(2, 8, rows // 20)
    for at in range(0, rows, FILE_ROWS):
        n = min(FILE_ROWS, rows - at)
        user, views = rng.integers(len(rates), size=n), rng.integers(1, 9, size=n)
        clicks = (views * rates[user] + rng.random(n)).astype(np.int64)
        columns = {"user": user, "views": views, "clicks": clicks, "spend": rng.exponential(size=n)}
        path = folder / f"part-{at // FILE_ROWS:04}.parquet"
        pq.write_table(pa.table(columns), path, use_dictionary=["views", "clicks"])


def peak_megabytes():
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def measure(folder, small, workers, jobs, resamples):
    """For each job: seconds, the highest memory of any worker so far, and the result."""
    cluster = LocalCluster(
        n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with cluster, Client(cluster) as client, parallel_config(backend="dask"):
        for job in jobs:
            JOBS[job](small, n_resamples=2, rng=0)  # so that the workers import and compile
            used, began = client.run(time.process_time), time.perf_counter()
            result = JOBS[job](folder, n_resamples=resamples, rng=0)
            seconds = time.perf_counter() - began
            peak = max(client.run(peak_megabytes).values())
            # If these fall well short of the seconds, other programs had the cores.
            busy = [
                round(t - used[worker], 1) for worker, t in client.run(time.process_time).items()
            ]
            print(f"{job}: {seconds:.1f} s, CPU by worker {busy}, {peak:.0f} MB", file=sys.stderr)
            yield seconds, peak, result


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("jobs", nargs="*", default=list(JOBS))
    parser.add_argument("--rows", type=int, default=10**8)
    parser.add_argument("--resamples", type=int, default=499)
    arguments = parser.parse_intermixed_args()
    folder, small = arguments.folder / "all", arguments.folder / "warm-up"
    if not arguments.folder.exists():
        write(folder, arguments.rows)
        write(small, 4 * FILE_ROWS)
    runs = [list(measure(folder, small, n, arguments.jobs, arguments.resamples)) for n in (1, 2)]
    print(
        "| job | 1 worker, s | 2 workers, s | speed-up | peak MB a worker |\n|---|---|---|---|---|"
    )
    for job, one, two in zip(arguments.jobs, *runs, strict=True):
        assert np.array_equal(one[2].se, two[2].se)
        peak = max(one[1], two[1])
        print(f"| {job} | {one[0]:.1f} | {two[0]:.1f} | {one[0] / two[0]:.2f}× | {peak:.0f} |")
    print(f"peak in this process: {peak_megabytes():.0f} MB")


if __name__ == "__main__":
    main()
