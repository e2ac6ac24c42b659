"""The world of a PCA: new rows from the estimated population spectrum."""

from functools import partial

import numpy as np

from bootwise.arrays import Floats
from bootwise.calls.pca.methods import METHODS, PCAOptions
from bootwise.calls.pca.pca import pca
from bootwise.calls.pca.result import PCAResult
from bootwise.checks import check_size
from bootwise.simulation.audit.world import Method, World


def spectrum_world(result: PCAResult) -> World:
    """The components are the eigenvalues, and then their shares."""
    population, n, k = result.population, result.n_rows, len(result.names)
    p = len(result.columns)
    check_size("a simulated data set", 8 * n * p, "audit a random part of the rows")
    top = population.eigenvalues[:k]
    decomposition = 1e-5 + 1e-8 * n * p + 1e-10 * n * p * min(n, p)
    fixed = 0.01 + 2e-3 * k + 8 * decomposition
    relative = {"auto": 0.0, "bootstrap": 0.6, "subsample": 0.2, "spectral": 1.3}
    rows = "Gaussian"
    if len(population.lengths) > 1:
        rows += " vectors times a random length, drawn from the lengths in the data"
    return World(
        title=f"PCA of {n} rows and {p} columns",
        assumptions=(
            f"The population eigenvalues begin {', '.join(f'{value:.4g}' for value in top[:5])}: "
            "the sample's, with their bias and the spread due to noise removed.",
            f"The rows are independent and {rows}.",
        ),
        names=(*result.names, *(f"{name} share" for name in result.names)),
        truth=np.append(top, top / population.eigenvalues.sum()),
        pooled=result.names[: max(result.n_separated, 1)],
        draw=partial(population.sample, n),
        methods=tuple(
            Method(
                name,
                (name,),
                partial(_infer, result.options),
                fixed,
                relative.get(name, 1.0) * decomposition,
            )
            for name in METHODS
        ),
        own=result.options.method,
        budget=240,
        datasets=(100, 1000),
    )


def _infer(
    options: PCAOptions,
    rows: Floats,
    rng: np.random.Generator,
    labels: tuple[str],
    n_resamples: int,
    level: float,
) -> Floats:
    (name,) = labels
    found = pca(
        rows,
        options.n_components,
        correlation=options.correlation,
        method=name,
        subsample_size=options.subsample_size if name == "subsample" else None,
        n_resamples=n_resamples,
        rng=rng,
        workers=1,
        progress=False,
    )
    parts = (found.eigenvalues, found.explained)
    return np.hstack([[part.estimate, part.se, *part.interval(level)] for part in parts])
