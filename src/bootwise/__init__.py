"""Error bars that hold their stated level, also where the textbook bootstrap fails.

Public names load on first use, so that ``import bootwise`` stays cheap.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from bootwise import errors as errors
    from bootwise import losses as losses
    from bootwise import plots as plots
    from bootwise import schemes as schemes
    from bootwise import stats as stats
    from bootwise import theory as theory
    from bootwise.inference.bootstrap import bootstrap as bootstrap
    from bootwise.inference.compare import compare as compare
    from bootwise.inference.delta import delta as delta
    from bootwise.inference.jackknife import jackknife as jackknife
    from bootwise.partitioned.parquet import parquet as parquet
    from bootwise.regression.regress import regress as regress
    from bootwise.results.interval import Interval as Interval
    from bootwise.results.result import Result as Result
    from bootwise.spectrum.pca import pca as pca
    from bootwise.stats import weighted as weighted
    from bootwise.studies.simulate import simulate as simulate

_SUBMODULES = ("errors", "losses", "plots", "schemes", "stats", "theory")
_HOMES = {
    "Interval": "results.interval",
    "Result": "results.result",
    "audit": "studies.audit",
    "bootstrap": "inference.bootstrap",
    "compare": "inference.compare",
    "delta": "inference.delta",
    "jackknife": "inference.jackknife",
    "parquet": "partitioned.parquet",
    "pca": "spectrum.pca",
    "regress": "regression.regress",
    "simulate": "studies.simulate",
    "weighted": "stats",
}
__all__ = [*_HOMES, *_SUBMODULES]


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f"{__name__}.{name}")
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
