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
    from bootwise.calls.pca.pca import pca as pca
    from bootwise.calls.regression.regress import regress as regress
    from bootwise.calls.statistics.bootstrap import bootstrap as bootstrap
    from bootwise.calls.statistics.compare import compare as compare
    from bootwise.calls.statistics.delta import delta as delta
    from bootwise.calls.statistics.jackknife import jackknife as jackknife
    from bootwise.calls.statistics.permutation.call import permutation_test as permutation_test
    from bootwise.data.partitions.parquet import parquet as parquet
    from bootwise.report.table import table as table
    from bootwise.results.interval import Interval as Interval
    from bootwise.results.result import Result as Result
    from bootwise.simulation.simulate import simulate as simulate
    from bootwise.stats import weighted as weighted

_SUBMODULES = ("errors", "losses", "plots", "schemes", "stats", "theory")
_HOMES = {
    "Interval": "results.interval",
    "Result": "results.result",
    "audit": "simulation.audit",
    "bootstrap": "calls.statistics.bootstrap",
    "compare": "calls.statistics.compare",
    "delta": "calls.statistics.delta",
    "jackknife": "calls.statistics.jackknife",
    "parquet": "data.partitions.parquet",
    "pca": "calls.pca.pca",
    "permutation_test": "calls.statistics.permutation.call",
    "regress": "calls.regression.regress",
    "simulate": "simulation.simulate",
    "table": "report.table",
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
