"""The forms that a user's function may take, and what its signature tells."""

import inspect
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from bootwise.errors import InputTypeError


@dataclass(frozen=True)
class Weighted:
    """A statistic ``function(data, w)``; see `weighted`."""

    function: Callable[..., Any]
    vectorized: bool = False


def weighted(function: Callable[..., Any], *, vectorized: bool = False) -> Weighted:
    """Mark ``function(data, w)`` as a statistic of the data and of weights that sum to 1.

    That admits it to the Bayesian bootstrap, survey weights, the delta method and ABC. For a tuple
    of arrays it may also take ``(x, y, w)``. For independent samples ``w`` is a tuple, each part
    summing to 1. A ``vectorized`` function takes ``w`` of shape (b, n) and returns (b,) or (b, k).

    >>> import bootwise as bw
    >>> bw.delta([1.0, 2, 6], bw.weighted(lambda x, w: w @ x)).estimate
    3.0
    """
    if not callable(function):
        raise InputTypeError(f"weighted needs a function of (data, w), got {function!r}")
    return Weighted(function, vectorized)


def parameters(function: Any) -> Mapping[str, inspect.Parameter]:
    """The parameters of a function, or none if it does not tell."""
    try:
        return inspect.signature(function).parameters
    except (TypeError, ValueError):
        return {}


def n_required(function: Any) -> int:
    """How many arrays a function must be given; 0 if it does not tell, or takes any number."""
    listed = parameters(function).values()
    if any(p.kind is p.VAR_POSITIONAL for p in listed):
        return 0
    positional = [p for p in listed if p.kind < p.VAR_POSITIONAL and p.name != "axis"]
    # scikit-learn gives a metric's second array a default while it is being renamed.
    least = 2 * str(getattr(function, "__module__", "")).startswith("sklearn.metrics._class")
    return max(sum(p.default is p.empty for p in positional), least)


def is_metric(function: Any, name: str) -> bool:
    """Whether ``function`` is scikit-learn's metric of that name."""
    return function is getattr(sys.modules.get("sklearn.metrics"), name, None)


def arity(statistic: Any) -> int:
    """How many arrays a plain or weighted function must be given, as `n_required`."""
    if isinstance(statistic, Weighted):
        return max(n_required(statistic.function) - 1, 0)
    return n_required(statistic)
