"""Where sample eigenvalues lie as p/n tends to gamma, and where the bootstrap's lie instead.

``population`` is the law of the population's eigenvalues in the bulk: the eigenvalues themselves,
a dict from values to probabilities, or a SciPy distribution. By default they are all 1.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bootwise.arrays import Floats
from bootwise.errors import MethodError, OptionError
from bootwise.roots import bisect
from bootwise.theory.domain import check_gamma, shaped, within
from bootwise.theory.laws import POISSON, Law, as_law

_WHITE = Law(np.ones(1), np.ones(1))


def top_eigenvalue_scaling(
    n: ArrayLike, p: ArrayLike, population: Any = None, *, centred: bool = True
) -> tuple[Any, Any]:
    """``(centre, scale)``: the top sample eigenvalue is about centre + scale * Tracy–Widom.

    The rows are Gaussian. The covariance has divisor n - 1, or n if not ``centred``. The formula
    is that of El Karoui (Ann. Probab. 2007), with a half taken off each dimension, which for
    white noise is right to second order.

    >>> [round(value, 4) for value in top_eigenvalue_scaling(500, 100)]
    [2.091, 0.034]
    """
    df = within("n", n, 1 + centred, np.inf, closed=True) - centred
    rows, columns = df - 0.5, within("p", p, 1, np.inf, closed=True) - 0.5
    law, gamma = _bulk(population), columns / rows
    threshold = _threshold(law, gamma)
    centre = _sample_limit(law, gamma, threshold)
    scale = threshold * np.cbrt((1 + gamma * _moment(law, threshold, 3)) / rows**2)
    return shaped(centre * rows / df), shaped(scale * rows / df)


def spike_threshold(gamma: ArrayLike, population: Any = None) -> Any:
    """The phase transition: a population eigenvalue leaves the bulk only above this.

    >>> round(spike_threshold(0.25), 6)
    1.5
    """
    return shaped(_threshold(_bulk(population), check_gamma(gamma)))


def bulk_edge(gamma: ArrayLike, population: Any = None) -> Any:
    """The limit of the top sample eigenvalue when there is no spike.

    >>> round(bulk_edge(0.25), 6)
    2.25
    """
    return spike_map(spike_threshold(gamma, population), gamma, population)


def spike_map(spike: ArrayLike, gamma: ArrayLike, population: Any = None) -> Any:
    """The limit of the sample eigenvalue of a population ``spike``: at least the `bulk_edge`.

    >>> spike_map(3, 0.5)
    3.75
    """
    return shaped(_sample_limit(*_spiked(spike, gamma, population)))


def spike_inverse(sample: ArrayLike, gamma: ArrayLike, population: Any = None) -> Any:
    """The population spike behind a ``sample`` eigenvalue above the `bulk_edge`.

    >>> round(spike_inverse(3.75, 0.5), 6)
    3.0
    """
    law, ratio = _bulk(population), check_gamma(gamma)
    seen = within("sample", sample, 0, np.inf)
    seen, edge = np.broadcast_arrays(seen, bulk_edge(ratio, law))
    if (lost := seen <= edge).any():
        raise MethodError(
            f"sample must lie above the bulk's edge, {edge[lost][0]:.6g}, got {seen[lost][0]:g}",
            "every spike up to spike_threshold shows up at the edge",
        )
    low = _threshold(law, ratio)
    return shaped(bisect(lambda spike: _sample_limit(law, ratio, spike) - seen, low, seen))


def spike_overlap(spike: ArrayLike, gamma: ArrayLike, population: Any = None) -> Any:
    """The limit of the squared cosine between a spike's sample direction and its true one.

    >>> round(spike_overlap(3, 0.5), 6)
    0.7
    """
    law, ratio, raised = _spiked(spike, gamma, population)
    slope = np.where(raised > np.asarray(spike), 0, 1 - ratio * _moment(law, raised, 2))
    return shaped(np.maximum(slope, 0) / (1 + ratio * _moment(law, raised, 1)))


def stieltjes(z: ArrayLike, gamma: ArrayLike, population: Any = None, weights: Any = None) -> Any:
    """The limit of the mean of 1/(eigenvalue - z) over the sample spectrum.

    ``z`` is complex, or real and negative. Just above the real line, the imaginary part over pi
    is the density of the spectrum. ``weights`` is a law of row weights or squared row lengths.

    >>> round(stieltjes(-1, 1), 6)
    0.618034
    """
    point, ratio = np.broadcast_arrays(np.asarray(z, dtype=complex), check_gamma(gamma))
    if (bad := ~np.isfinite(point) | (point.imag == 0) & (point.real >= 0)).any():
        raise OptionError(
            f"z must be finite and off the non-negative real line, got {point[bad][0].real:g}",
            "add a small imaginary part, such as 1e-6j",
        )
    columns, rows = _bulk(population), _WHITE if weights is None else as_law(weights, "weights")
    within("weights", rows.values, 0, np.inf, closed=True)
    upper = point.real + 1j * np.abs(point.imag)
    a = _row_factor(upper[..., None], ratio[..., None], columns, rows)
    value = (1 / (columns.values * a - upper[..., None])) @ columns.probabilities
    return shaped(np.where(point.imag < 0, value.conj(), value) if point.imag.any() else value.real)


def bootstrap_stieltjes(z: ArrayLike, gamma: ArrayLike, population: Any = None) -> Any:
    """The `stieltjes` transform on which bootstrap resamples concentrate.

    Their Poisson counts act as row lengths do, so it differs from the sample's at any gamma > 0.

    >>> round(bootstrap_stieltjes(-1, 1), 4)
    0.6881
    """
    return stieltjes(z, gamma, population, POISSON)


def _row_factor(z: Any, gamma: Floats, columns: Law, rows: Law) -> Any:
    """Solve a = E[w / (1 + gamma w e)], e = E[t / (t a - z)] (Paul and Silverstein 2009).

    Newton's method follows the root down from far above the real line, where it is the mean w.
    """
    t, w = columns.values, rows.values
    a = np.full(z.shape, rows.mean, dtype=complex)
    far = 4 * t.max() * w.max() * (1 + np.sqrt(gamma)) ** 2
    heights = np.geomspace(far, np.maximum(np.abs(z - np.maximum(z.real, 0)) / 4, 1e-14 * far), 80)
    for height in [*heights, 0, 0, 0]:
        for _ in range(3):
            across = t / (t * a - z - 1j * height)
            down = w / (1 + gamma * w * (across @ columns.probabilities)[..., None])
            slope = (
                gamma[..., 0] * (down**2 @ rows.probabilities) * (across**2 @ columns.probabilities)
            )
            step = ((down @ rows.probabilities - a[..., 0]) / (1 - slope))[..., None]
            a = a + step
    if not (np.abs(step) <= 1e-4 * np.abs(a)).all():
        raise MethodError("the transform did not converge", "move z further from the real line")
    return a


def _bulk(population: Any) -> Law:
    if population is None:
        return _WHITE
    if hasattr(population, "support") and not np.isfinite(population.support()).all():
        raise OptionError("the population's eigenvalues must be bounded, or the bulk has no edge")
    law = as_law(population, "population")
    values = within("population", law.values, 0, np.inf, "it holds variances", closed=True)
    within("the largest of population", values.max(), 0, np.inf)
    return Law(values[law.probabilities > 0], law.probabilities[law.probabilities > 0])


def _moment(law: Law, spike: Floats, power: int) -> Floats:
    """The mean of (t / (spike - t))**power over the bulk."""
    return (law.values / (spike[..., None] - law.values)) ** power @ law.probabilities


def _sample_limit(law: Law, gamma: Floats, spike: Floats) -> Floats:
    """spike * (1 + gamma * E[t / (spike - t)]), over the bulk's eigenvalues t."""
    return spike * (1 + gamma * _moment(law, spike, 1))


def _threshold(law: Law, gamma: Floats) -> Floats:
    """The spike above the bulk at which gamma * E[(t / (spike - t))**2] = 1."""
    top = law.values.max()
    margin = bisect(
        lambda x: 1 - gamma * _moment(law, top * (1 + np.maximum(x, 1e-15)), 2),
        0 * gamma,
        2 * np.sqrt(gamma),
    )
    return top * (1 + np.maximum(margin, 1e-15))


def _spiked(spike: ArrayLike, gamma: ArrayLike, population: Any) -> tuple[Law, Floats, Floats]:
    """The bulk, gamma, and the spike raised to the threshold: all below it look alike."""
    law, ratio = _bulk(population), check_gamma(gamma)
    raised = np.maximum(within("spike", spike, 0, np.inf), _threshold(law, ratio))
    return law, ratio, np.asarray(raised)
