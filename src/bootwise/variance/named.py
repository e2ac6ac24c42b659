"""The textbook variances by name. Each serves every estimator that can be linearised."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from bootwise.display import listed
from bootwise.estimators.linearisation import Linearisation
from bootwise.results.uncertainty import Inference
from bootwise.variance.base import NamedVariance
from bootwise.variance.cr import CR1, CR2, CR3
from bootwise.variance.hc import HC
from bootwise.variance.newey_west import NeweyWest, is_newey_west, lags_in
from bootwise.variance.two_way import TwoWay

VARIANCES: dict[str, Callable[[Linearisation], NamedVariance]] = {
    "hc0": HC,
    "hc1": partial(HC, unbias=True),
    "hc2": partial(HC, power=1),
    "hc3": partial(HC, power=2),
    "cr1": CR1,
    "cr2": CR2,
    "cr3": CR3,
}


def is_named(method: str) -> bool:
    """One of `VARIANCES`, or Newey and West's, whose name may give its lags."""
    return method in VARIANCES or is_newey_west(method)


def by_name(name: str, linear: Linearisation, names: Sequence[str]) -> Inference:
    notes = []
    variance: NamedVariance
    if is_newey_west(name):
        variance = NeweyWest(linear, lags_in(name))
        name = f"{name.partition('(')[0]}({variance.lags})"
    elif linear.second_cluster is None:
        variance = VARIANCES[name](linear)
    else:
        variance = TwoWay(linear, VARIANCES[name])
        if (replaced := variance.replaced(linear.transform)).any():
            notes.append(
                f"The two-way variance is not positive for {listed(names, replaced)}, so it is "
                "that of clusters that share both labels."
            )
    if name in ("hc2", "hc3") and linear.effects and not linear.effects.is_exact:
        notes.append("The absorbed levels are many, so leverages come from random projections.")
    found = variance.uncertainty()
    if (lost := np.isnan(found.se)).any():
        notes.append(f"A row of leverage 1 leaves {listed(names, lost)} without a standard error.")
    return Inference(name, found, tuple(notes))
