"""Start-up times, and whole commands on large files. Each run is a new process."""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from timing import seconds

CRIME = Path(__file__).parents[1] / "examples" / "uscrime.csv"
SMALL_JOBS = {
    "`estimate` of a mean": ["estimate", CRIME, "--stat", "mean", "-c", "y"],
    "`compare` of means": ["compare", CRIME, "--stat", "mean", "-c", "y", "--by", "So"],
    "`permutation-test` of means": ["permutation-test", CRIME, "--stat=mean", "-cy", "--by=So"],
    "`regress`, least squares": ["regress", CRIME, "y ~ ."],
    "`regress`, Huber": ["regress", CRIME, "y ~ .", "--loss", "huber"],
    "`regress`, logistic": ["regress", CRIME, "So ~ Ed + Po1", "--family", "binomial"],
    "`regress`, absorbed effects": ["regress", CRIME, "y ~ Ed + Po1 | So"],
}
SCRIPT = """
import sys, numpy as np, pandas as pd
data, rng = pd.read_csv(sys.argv[1]), np.random.default_rng(0)
y = data.pop("y").to_numpy()
X = np.c_[np.ones(len(y)), data]
for _ in range(999):
    weighted = X.T * np.bincount(rng.integers(len(y), size=len(y)), minlength=len(y))
    np.linalg.solve(weighted @ X, weighted @ y)
"""


def python(arguments, **environment):
    command = [sys.executable, *arguments]
    environment["PYTHONDONTWRITEBYTECODE"] = ""  # an installed package has its bytecode
    subprocess.run(command, env=os.environ | environment, check=True, capture_output=True)


def warm(job, arguments, repeats=3):
    print(f"| {job} | {seconds(lambda: python(arguments), repeats):.2f} |", flush=True)


def main(folder):
    print("| job on `uscrime.csv` | seconds | first run |\n|---|---|---|")
    for at, (job, arguments) in enumerate(SMALL_JOBS.items()):
        run = partial(python, ["-m", "bootwise", *arguments], NUMBA_CACHE_DIR=str(folder / str(at)))
        python(["-m", "bootwise", *arguments])  # brings the libraries from the disk
        began = time.perf_counter()
        run()
        first = time.perf_counter() - began
        print(f"| {job} | {seconds(run):.2f} | {first:.2f} |", flush=True)

    print("\n| job | seconds |\n|---|---|")
    warm("`import bootwise`", ["-c", "import bootwise"])
    warm("`bootwise --help`", ["-m", "bootwise", "--help"])

    rng = np.random.default_rng(0)
    for n in (100, 10_000, 100_000):
        path, values = folder / f"{n}.csv", rng.normal(size=(n, 9)).round(3)
        pd.DataFrame(values, columns=list("abcdefghy")).to_csv(path, index=False)
        command = ["-m", "bootwise", "regress", path, "y ~ .", "--method=pairs", "-B999"]
        warm(f"pairs bootstrap, CSV of {n:,}×9", command)
        warm("the same by a script with pandas and a NumPy loop", ["-c", SCRIPT, path], repeats=1)
    wide, long = folder / "wide.csv", folder / "long.csv"
    pd.DataFrame(rng.normal(size=(100_000, 21)).round(6)).add_prefix("x").to_csv(wide, index=False)
    user, views = rng.integers(100_000, size=10**6), 1 + rng.poisson(5, 10**6)
    columns = {"user": user, "arm": np.where(user % 2, "new", "control"), "views": views}
    pd.DataFrame(columns | {"clicks": rng.binomial(views, 0.1)}).to_csv(long, index=False)
    warm("`regress`, CSV of 100,000×21", ["-m", "bootwise", "regress", wide, "x0 ~ ."], repeats=1)
    options = ["--stat", "ratio", "-c", "clicks,views", "--by", "arm", "--cluster", "user"]
    job = "`compare`, CSV of a million rows from 100,000 users"
    warm(job, ["-m", "bootwise", "compare", long, *options], repeats=1)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
