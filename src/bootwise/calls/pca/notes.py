"""What a reader of a principal component analysis should be told."""

import numpy as np

from bootwise.calls.pca.options import Options
from bootwise.errors import argument
from bootwise.estimators.pca.debias import Analysis, Component


def notes_on(
    analysis: Analysis, components: list[Component], options: Options, balanced_loadings: bool
) -> tuple[str, ...]:
    """On the method, the labels, long rows and collinear columns."""
    (n, p), rank, clear = analysis.plain.rows.shape, analysis.plain.rank, analysis.n_separated
    count = {0: "No component stands", 1: "1 component stands"}.get(
        clear, f"{clear} components stand"
    )
    notes = [f"{count} clear of the noise at level 5%."]
    if options.method != "auto":
        notes.append(_warning(analysis, components[0], options.method, p / n))
    elif any(c.label == "bulk" and c.tied_below for c in components):
        notes.append(
            'A component labelled "bulk" may be noise, so its interval reaches down into the bulk.'
        )
    balanced = [c.k + 1 for c in components if c.moments.balanced]
    if balanced and options.method == "auto":
        loadings = "; the loadings too are from such rows" if balanced_loadings else ""
        notes.append(
            f"A few long rows could pass for components, so from PC{balanced[0]} on the "
            f"directions were found with all rows at a common length{loadings}."
        )
    heavy = [f"PC{c.k + 1}" for c in components if _rests_on_few_rows(c)]
    if heavy:
        notes.append(
            f"A few rows carry much of the variance of {', '.join(heavy)}. The population may hold "
            "larger values still, so the upper limit may be low; a log scale often helps."
        )
    if rank < min(n - 1, p):
        notes.append(f"The columns are collinear or constant: the {p} of them have rank {rank}.")
    return tuple(notes)


def _rests_on_few_rows(component: Component) -> bool:
    """Whether the top row has a tenth of the variance, and far more than a Gaussian's would."""
    squares = component.moments.scores[:, component.k] ** 2
    return bool(squares.max() > max(0.1 * squares.sum(), 25 * squares.mean()))


def _warning(analysis: Analysis, top: Component, method: str, ratio: float) -> str:
    """In which direction, and roughly how far, a named method is off."""
    instead = f"{argument('method', 'auto')} allows for that."
    if method == "spectral":
        return (
            "The spectral bootstrap takes the estimated spectrum for true, so its intervals are "
            f"too narrow for a component that is tied, in the bulk or barely clear of it; {instead}"
        )
    excess = analysis.plain.values[0] / top.estimate - 1
    se = np.sqrt(analysis.plain.covariance[0, 0]) / top.estimate
    found = (
        f"At p/n = {ratio:.2g} the top sample eigenvalue is about {max(excess, 0):.0%} above the "
        f"population's, or {max(excess, 0) / max(se, 1e-12):.1f} standard errors"
    )
    if method == "bootstrap":
        return f"{found}. The bootstrap adds its own bias, so its intervals lie too high; {instead}"
    return f"{found}. Subsamples have a larger p/n, so their intervals lie too low; {instead}"
