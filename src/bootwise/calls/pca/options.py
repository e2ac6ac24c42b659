"""What `pca` was asked for."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from bootwise.arrays import Floats

METHODS = ("auto", "bootstrap", "subsample", "spectral")


@dataclass(frozen=True, kw_only=True)
class Options:
    """The arguments of `pca` that repeat an analysis on other rows."""

    n_components: int
    correlation: bool
    method: str
    n_resamples: int
    statistic: Callable[[Floats], Any] | None
    subsample_size: int | None
