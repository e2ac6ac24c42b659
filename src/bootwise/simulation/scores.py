"""From the records of a simulation to miss rates, widths, bias and their Monte Carlo errors."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bootwise.arrays import Bools, Floats
from bootwise.errors import OptionError

_HALVES = 50


@dataclass(frozen=True, eq=False)
class Records:
    """Arrays of shape (data sets, components); NaN where the procedure gave no answer."""

    truth: Floats
    estimate: Floats
    se: Floats
    low: Floats
    high: Floats

    @classmethod
    def of(cls, label: str, answers: Sequence[Floats | None]) -> "Records":
        """From a (5, k) array of the fields per data set, or None where there was no answer."""
        shapes = {answer.shape for answer in answers if answer is not None} or {(5, 1)}
        if len(shapes) > 1:
            raise OptionError(f"{label!r} must return equally many estimates on every data set")
        absent = np.full(shapes.pop(), np.nan)
        return cls(*np.stack([absent if a is None else a for a in answers], axis=1))

    @property
    def failed(self) -> Bools:
        """Where there is no estimate or no interval. An infinite limit is not a failure."""
        return ~np.isfinite(self.estimate) | np.isnan(self.low) | np.isnan(self.high)

    def take(self, components: Any) -> "Records":
        """The records of some components: an index, a slice, a list of indices or a mask."""
        columns = np.atleast_1d(np.arange(self.truth.shape[1])[components])
        return Records(*(values[:, columns] for values in vars(self).values()))


def score(records: Records, level: float) -> dict[str, float]:
    """The row of `Simulation.summary` that pools all components of ``records``."""
    answered = ~records.failed

    def known(values: np.ndarray) -> Floats:
        return np.where(answered, values, np.nan)

    # A component that always fails, or never varies, scores NaN.
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        below, above = known(records.truth < records.low), known(records.truth > records.high)
        error, width = known(records.estimate - records.truth), known(records.high - records.low)
        se = known(records.se)
        miss_rate, miss_rate_mc = _pooled_mean(np.maximum(below, above))
        bias, bias_mc = _pooled_mean(error)
        median_width, oracle, width_ratio, se_ratio = _spreads(error, width, se, level)
        # A random half of the data sets differs from the whole by the whole's own error.
        rng, count = np.random.default_rng(0), len(error)
        halves = (rng.permutation(count)[: (count + 1) // 2] for _ in range(_HALVES))
        ratios = [_spreads(error[rows], width[rows], se[rows], level)[2:] for rows in halves]
        width_ratio_mc, se_ratio_mc = np.nanstd(ratios, axis=0, ddof=1)
        return {
            "miss_rate": miss_rate,
            "miss_rate_mc": miss_rate_mc,
            "miss_below": np.nanmean(below),
            "miss_above": np.nanmean(above),
            "width": median_width,
            "oracle_width": oracle,
            "width_ratio": width_ratio,
            "width_ratio_mc": width_ratio_mc,
            "bias": bias,
            "bias_mc": bias_mc,
            "se_ratio": se_ratio,
            "se_ratio_mc": se_ratio_mc,
            "failure_rate": np.mean(~answered),
        }


def oracle_width(errors: Floats, level: float) -> Floats:
    """The width of the central range that holds a share ``level`` of each column's known errors."""
    quantile = np.nanquantile if np.isnan(errors).any() else np.quantile  # which is far quicker
    tails = [(1 - level) / 2, (1 + level) / 2]
    return np.ptp(quantile(errors, tails, axis=0, method="median_unbiased"), axis=0)


def _pooled_mean(values: Floats) -> tuple[float, float]:
    """The mean of all known values, and its standard error with data sets as the units."""
    mean, counts = float(np.nanmean(values)), np.count_nonzero(~np.isnan(values), axis=1)
    used = np.count_nonzero(counts)
    if used < 2:
        return mean, np.nan
    residuals = np.nansum(values - mean, axis=1)
    return mean, np.sqrt(residuals @ residuals * used / (used - 1)) / counts.sum()


def _spreads(error: Floats, width: Floats, se: Floats, level: float) -> Floats:
    """Width, oracle width, their ratio and the s.e. ratio: per component, then the median."""
    oracle = oracle_width(error, level)
    typical = (np.nanmedian if np.isnan(width).any() else np.median)(width, axis=0)
    se_ratio = np.sqrt(np.nanmean(se**2, axis=0) / np.nanvar(error, axis=0, ddof=1))
    return np.nanmedian([typical, oracle, typical / oracle, se_ratio], axis=1)
