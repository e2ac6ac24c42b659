"""The published experiments on where the bootstrap fails, each as a table."""

from collections.abc import Callable
from functools import partial

from bootwise.simulation.experiments import eigenvalues, geometry, maximum, regression
from bootwise.simulation.experiments.base import Effort, Measurements

_MISSES = {
    "residual": "Miss rates of the residual bootstrap, raw and standardized",
    "predicted": "Miss rates from predicted errors, scaled or deconvolved",
    "pairs": "Miss rates of the pairs bootstrap and of calibrated weights",
    "jackknife": "Miss rates of the jackknife",
    "miss-rates": "All the published miss rates, and those of the default",
}
EXPERIMENTS: dict[str, tuple[str, Callable[[Effort], Measurements]]] = {
    **{name: (title, partial(regression.miss_rates, name)) for name, title in _MISSES.items()},
    "width": ("Width of pairs intervals over the normal-theory width", regression.width),
    "variance": ("Variance by the pairs bootstrap over the true variance", regression.variance),
    "risk": ("Risk under rescaled errors over the true risk", regression.risk),
    "eigenvalue-bias": ("The bootstrap's estimate of the top eigenvalue's bias", eigenvalues.bias),
    "eigenvalue-variance": (
        "Bootstrap variance of the top eigenvalue over the true variance",
        eigenvalues.variance,
    ),
    "eigenvalue-law": ("The top eigenvalue's null law, true and bootstrapped", eigenvalues.law),
    "maximum": ("The maximum of a uniform sample", maximum.maximum),
    "simplex": ("The variance as a surface over three weights", geometry.simplex),
}
