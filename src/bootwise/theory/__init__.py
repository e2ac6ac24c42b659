"""Limiting laws for regression and covariance spectra when p/n is not small.

Names load on first use, so that the formulas for weights do not wait for ``scipy.stats``.
"""

from importlib import import_module
from typing import Any

_MODULES = {
    "distributions": ("marchenko_pastur", "tracy_widom"),
    "eigenvalues": (
        "bootstrap_stieltjes",
        "bulk_edge",
        "spike_inverse",
        "spike_map",
        "spike_overlap",
        "spike_threshold",
        "stieltjes",
        "top_eigenvalue_scaling",
    ),
    "logistic": ("LogisticLimit", "logistic_boundary", "logistic_limit"),
    "regression": ("Risk", "best_loss", "prox", "relative_risk", "risk"),
    "weights": (
        "bayesian_inflation",
        "calibrated_alpha",
        "calibrated_two_point",
        "jackknife_inflation",
        "pairs_inflation",
        "variance_ratio",
    ),
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = [*_HOMES]


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
