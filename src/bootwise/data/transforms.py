"""The functions that a formula may call: formulaic's, and how they learn from counted rows."""

import builtins
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from formulaic.transforms import TRANSFORMS

from bootwise.arrays import Floats
from bootwise.errors import OptionError, argument

_BUILTINS = ("abs", "float", "int", "len", "list", "max", "min", "range", "round", "str")
FUNCTIONS: dict[str, Any] = {name: getattr(builtins, name) for name in _BUILTINS} | TRANSFORMS
FUNCTIONS["exp10"] = lambda x: np.power(10.0, x)  # formulaic's is x to the tenth

State = dict[str, Any]


def learns(function: Any) -> bool:
    """Whether it keeps a state from the fitted rows, as `center` keeps their mean."""
    return getattr(function, "__is_stateful_transform__", False)


def counted_state(name: str, counts: Floats, *arguments: Any, **options: Any) -> State:
    """The state that the transform ``name`` would learn from rows repeated by ``counts``."""
    call = inspect.signature(FUNCTIONS[name]).bind(*arguments, **options)
    call.apply_defaults()
    x, settings = next(iter(call.arguments.values())), call.arguments
    if name in _COUNTED:
        return _COUNTED[name](np.asarray(x, dtype=float), counts, settings)
    if name == "hashed" or (name in ("cr", "cs", "cc") and settings["constraints"] is None):
        return {}  # they go by the distinct values
    raise cannot_count(f"{name}(...)")


def cannot_count(what: str) -> OptionError:
    return OptionError(
        f"{what} depends on other rows, and would not see their {argument('freq_weights')}",
        "use center, scale, poly or bs, or compute it as a column first",
        option="formula",
    )


def _moments(x: Floats, counts: Floats, settings: State) -> State:
    centre, scale = settings.get("center", True), settings.get("scale", settings.get("rescale"))
    centre = np.average(x, 0, counts) if centre is True else centre
    state: State = {} if centre is False else {"center": centre}
    if scale is True:
        squares = counts @ (x - centre) ** 2
        state["scale"] = np.sqrt(squares / (counts.sum() - settings["ddof"]))
    return state


def _recurrence(x: Floats, counts: Floats, settings: State) -> State:
    """Stieltjes's P[k+1] = (x − α[k]) P[k] − (N[k] / N[k−1]) P[k−1], with N[k] = Σ counts·P[k]²."""
    alpha: dict[int, Any] = {}
    norms: dict[int, Any] = {}
    before, now = np.zeros_like(x), np.ones_like(x)
    for k in range(settings["degree"] + 1):
        norms[k] = counts @ now**2
        alpha[k] = counts @ (x * now**2) / norms[k]
        before, now = now, (x - alpha[k]) * now - norms[k] / norms.get(k - 1, 1) * before
    return {"alpha": alpha, "norms2": norms}


def _knots(x: Floats, counts: Floats, settings: State) -> State:
    """Inner knots at the quantiles that `numpy.quantile` gives for the repeated values."""
    if not settings["df"]:
        return {}
    low = x.min() if settings["lower_bound"] is None else settings["lower_bound"]
    high = x.max() if settings["upper_bound"] is None else settings["upper_bound"]
    if settings["extrapolation"] != "extend":
        x, counts = x[inside := (low <= x) & (x <= high)], counts[inside]
    order = np.argsort(x)
    inner = settings["df"] - settings["degree"] - settings["include_intercept"]
    if inner < 0:
        return {}  # which the transform refuses
    ends, places = counts[order].cumsum(), np.linspace(0, counts.sum() - 1, inner + 2)[1:-1]
    below, above = (x[order][ends.searchsorted(f(places), "right")] for f in (np.floor, np.ceil))
    knots = [low, *(below + places % 1 * (above - below)), high]
    return {"knots": np.pad(knots, settings["degree"], mode="edge").tolist()}


_COUNTED: dict[str, Callable[[Floats, Floats, State], State]] = {
    "center": _moments,
    "scale": _moments,
    "standardize": _moments,
    "poly": _recurrence,
    "bs": _knots,
}
