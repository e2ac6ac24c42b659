"""Times `pca` beside plain NumPy and SciPy loops: python benchmarks/speed_pca.py"""

import numpy as np
import pandas as pd
from scipy.sparse.linalg import LinearOperator, eigsh
from timing import header, loop_seconds, report, seconds

import bootwise as bw

B = 999
# The loops take the same time for every replicate, so they run this many and are scaled up.
LOOPED = 100


def spiked(n, p, c):
    x = np.random.default_rng(n + p).standard_normal((n, p))
    x[:, 0] *= np.sqrt(1 + c * np.sqrt(p / n))
    return x


def resamples(x, correlation):
    """Centred, weighted resamples without the rows that were not drawn."""
    rng, n = np.random.default_rng(0), len(x)
    for _ in range(LOOPED):
        counts = np.bincount(rng.integers(n, size=n), minlength=n)
        rows = x[counts > 0]
        rows -= counts @ x / n
        rows *= np.sqrt(counts[counts > 0, None] / (n - 1))
        yield rows / np.sqrt(np.einsum("ij,ij->j", rows, rows)) if correlation else rows


def gram(rows):
    return rows.T @ rows if rows.shape[0] >= rows.shape[1] else rows @ rows.T


def loops(x, k, correlation):
    p = x.shape[1]
    start = np.linalg.svd(x - x.mean(axis=0), full_matrices=False)[2][0]
    options = {"k": k, "which": "LA", "tol": 1e-6, "return_eigenvectors": False}

    def operator(rows):
        return LinearOperator((p, p), lambda v: rows.T @ (rows @ v), dtype=float)

    solvers = {
        "`eigsh` on the matrix": lambda r: eigsh(
            gram(r), v0=start if p <= len(r) else None, **options
        ),
        "`eigsh` on an operator": lambda r: eigsh(operator(r), v0=start, **options),
        "`eigvalsh`": lambda r: np.linalg.eigvalsh(gram(r)),
    }
    times = {
        name: loop_seconds(lambda solve=solve: [solve(r) for r in resamples(x, correlation)])
        for name, solve in solvers.items()
    }
    fastest = min(times, key=times.get)
    return {f"loop, {fastest}": times[fastest] * B / LOOPED}


def bootstrap(n, p, c, k, correlation=False):
    x = spiked(n, p, c)
    options = {"correlation": correlation, "method": "bootstrap", "n_resamples": B, "rng": 0}
    ours = seconds(lambda: bw.pca(x, k, **options).interval(), repeats=2)
    job = f"top {k}, {n:,}×{p}, c = {c}" + ", correlation" * correlation
    report(job, ours, loops(x, k, correlation))


if __name__ == "__main__":
    header()
    bootstrap(1000, 300, 0, 1)
    bootstrap(1000, 300, 11, 1)
    bootstrap(1000, 300, 3, 5)
    bootstrap(500, 100, 3, 3, correlation=True)
    bootstrap(100, 2000, 3, 3)
    bootstrap(20_000, 20, 3, 3)
    bootstrap(150, 4, 11, 2)
    print("\n| default method | s |\n|---|---|")
    for n, p in ((150, 4), (1000, 300), (100, 20_000), (30_000, 50), (300_000, 50)):
        x = spiked(n, p, 3)
        print(f"| {n:,}×{p:,} | {seconds(lambda x=x: bw.pca(x).summary(), repeats=2):.2g} |")
    x = spiked(1000, 300, 3)
    frame = pd.DataFrame(x * np.random.default_rng(0).exponential(size=(1000, 1)))
    print(f"| 1,000×300, a frame with long rows | {seconds(lambda: bw.pca(frame).summary()):.2g} |")
    spectral = seconds(lambda: bw.pca(x, method="spectral", n_resamples=B, rng=0), repeats=1)
    print(f'| 1,000×300, `method="spectral"`, B = {B} | {spectral:.2g} |')
