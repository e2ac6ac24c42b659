"""What a reader of a principal component analysis should be told. The usual one needs nothing."""

from collections.abc import Iterator

import numpy as np

from bootwise.display import listed
from bootwise.estimators.pca.debias import Component, Spectrum


def notes_on(
    spectrum: Spectrum, components: list[Component], method: str, balanced_loadings: bool
) -> Iterator[str]:
    """On a named method's bias, long rows, dominant rows and collinear columns."""
    if method == "spectral":
        if unclear := [f"PC{c.k + 1}" for c in components if c.label != "clear"]:
            yield (
                "The spectral bootstrap takes the estimated spectrum for true, so its intervals "
                f"are too narrow for {listed(unclear)}, which may be tied or noise."
            )
    elif method != "auto":
        yield from _bias(spectrum, components[0], method)
    elif balanced := [c.k + 1 for c in components if c.moments.balanced]:
        loadings = "; the loadings too are from such rows" if balanced_loadings else ""
        yield (
            f"A few long rows could pass for components, so from PC{balanced[0]} on the "
            f"directions were found with all rows at a common length{loadings}."
        )
    yield from _dominant_rows(components)
    (n, p), rank = spectrum.sample.rows.shape, spectrum.sample.rank
    if rank < min(n - 1, p):
        yield f"The columns are collinear or constant: the {p} of them have rank {rank}."


def _bias(spectrum: Spectrum, top: Component, method: str) -> Iterator[str]:
    """A bias of half a standard error turns a miss rate of 5% into 8%."""
    excess = spectrum.plain.values[0] - top.estimate
    errors = excess / max(np.sqrt(spectrum.plain.covariance[0, 0]), 1e-12 * top.estimate)
    if errors > 0.5:
        effect = {
            "bootstrap": "The bootstrap adds its own bias, so its intervals lie too high",
            "subsample": "Subsamples are more biased still, so their intervals may lie too low",
        }
        yield (
            f"The top sample eigenvalue is about {excess / top.estimate:.0%} above the "
            f"population's, or {errors:.1f} standard errors. {effect[method]}."
        )


def _dominant_rows(components: list[Component]) -> Iterator[str]:
    """Rows that each hold a tenth of a component's variance, and lie 5 standard deviations out."""
    weighting = components[0].moments.weighting
    mass = 1 if weighting.mass is None else weighting.mass
    counts = 1 if weighting.sampling.freq_weights is None else weighting.sampling.freq_weights
    squares = np.array([c.moments.scores[:, c.k] ** 2 for c in components]) * mass
    shares = squares / squares.sum(axis=1, keepdims=True)
    dominant = shares / counts > max(0.1, 25 / weighting.n)
    if dominant.any():
        names = listed([f"PC{c.k + 1}" for c in components], dominant.any(axis=1))
        rows = [str(row) for row in weighting.sampling.rows[dominant.any(axis=0)]]
        yield (
            f"Up to {(shares * dominant).sum(axis=1).max():.0%} of the variance of {names} comes "
            f"from row{'s' * (len(rows) > 1)} {listed(rows)} (counting from 0). The population may "
            "hold larger values still, which no interval can foresee. A PCA of the columns' "
            "logarithms or ranks does not rest on a few rows."
        )
