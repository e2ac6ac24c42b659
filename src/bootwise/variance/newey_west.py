"""Newey and West's (1987) variance, which on the period sums of a panel is Driscoll and Kraay's."""

import re
from dataclasses import replace

import numpy as np

from bootwise.arrays import Floats
from bootwise.data.groups import Groups
from bootwise.errors import MethodError, OptionError, argument
from bootwise.estimators.linearisation import Linearisation
from bootwise.variance.cr import CR1

NAMES = ("newey-west", "driscoll-kraay")


def is_newey_west(method: object) -> bool:
    return isinstance(method, str) and method.partition("(")[0] in NAMES


def lags_in(method: str) -> int | None:
    """From a name such as ``"newey-west(4)"``; None if it gives none."""
    if not (found := re.fullmatch(r"[\w-]+(?:\(\s*(\d+)\s*\))?", method)):
        raise OptionError(
            f"the lags must be a whole number from 0, got {method!r}",
            f"use {argument('method', 'newey-west(4)')} or the like",
            option="method",
        )
    return None if found[1] is None else int(found[1])


class NeweyWest(CR1):
    """Σ (1 − |s − t| / (lags + 1))₊ uₛuₜᵀ over periods, with the factor of CR1 by period.

    For a series that factor is n / (n − p), as in Stata's ``newey``. Periods count by their order,
    and without times each row is one. The usual lags are ⌊4 (T / 100)^(2/9)⌋ (Newey and West 1994).
    """

    def __init__(self, linear: Linearisation, lags: int | None = None) -> None:
        if linear.counts is not None and not linear.time:
            problem = f"repeated rows have no place in time without {argument('time', '')}"
            raise MethodError(problem, "give their periods", option="freq_weights")
        rows = np.arange(len(linear.basis))
        super().__init__(replace(linear, cluster=linear.time or Groups(rows, rows)))
        count = self.cluster.count
        self.lags = int(4 * (count / 100) ** (2 / 9)) if lags is None else lags
        if self.lags >= count:
            problem = f"{self.lags} lags are too many for {count} periods"
            raise MethodError(problem, "use fewer", option="method")

    def root(self) -> Floats:
        """Bartlett's weights are those of sums over a moving window."""
        window = self.lags + 1
        totals = np.pad(super().root(), ((window, window - 1), (0, 0))).cumsum(axis=0)
        return (totals[window:] - totals[:-window]) / np.sqrt(window)

    def _residual_df(self) -> float:
        """As in ``fixest``, the periods' own effects count."""
        return self.linear.residual_df

    def df(self, directions: Floats) -> float:
        return float(min(self.count - 1, self.linear.residual_df))
