"""One method's misses and standard errors, scored for any set of components."""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from bootwise.arrays import Floats, Ints
from bootwise.simulation.scores import Records, oracle_width

# At this many data sets, a component's own count of misses weighs as much as the pairing below.
_EQUAL_WEIGHT = 200


@dataclass(frozen=True, eq=False)
class Tally:
    """A miss rate is ``counted * count + (1 - counted) * (paired + correction)``.

    ``count`` is the share of a component's intervals that miss, which is noisy for a method that
    gets only dozens of data sets. ``paired`` is a two-sample U-statistic: the share that miss when
    every interval is moved to every one of many bare estimates. It ignores any link between an
    interval's width and its own error, so ``correction`` is the mean of count less paired over all
    the components. Without bare estimates, ``counted`` is 1.

    Attributes
    ----------
    errors : (fits, k), the estimate less the truth
    misses : (data sets, k), whose column means are the miss rates
    influence : (fits, k), of each bare estimate on those rates, for their Monte Carlo error
    counted : the weight of the plain count in ``misses``
    """

    records: Records
    level: float
    n_resamples: int
    errors: Floats
    misses: Floats
    influence: Floats
    counted: float

    @classmethod
    @np.errstate(invalid="ignore")
    def of(cls, records: Records, level: float, n_resamples: int, errors: Floats | None) -> "Tally":
        """``errors`` come from other data sets than ``records``."""
        truth, failed = records.truth, records.failed
        rounding = 1e-12 * np.abs(truth)  # a limit of discrete data may be the truth itself
        missed = (truth < records.low - rounding) | (truth > records.high + rounding)
        misses = np.where(failed, np.nan, missed)
        if errors is None:
            errors = np.where(failed, np.nan, records.estimate - truth)
            return cls(records, level, n_resamples, errors, misses, np.zeros_like(errors), 1.0)
        paired, influence = np.full_like(misses, np.nan), np.full_like(errors, np.nan)
        for j in np.flatnonzero(~failed.all(axis=0)):
            rows = ~failed[:, j]
            own = (
                part[rows, j] - truth[rows, j]
                for part in (records.estimate, records.low, records.high)
            )
            low, high = _covered(*own)
            paired[rows, j] = _share(errors[:, j], low, -1) + _share(errors[:, j], high, 1)
            influence[:, j] = _share(low, errors[:, j], 1) + _share(high, errors[:, j], -1)
        paired += _mean(misses - paired, axis=1)[:, None]
        influence -= _mean(influence, axis=1)[:, None]
        counted = len(misses) / (len(misses) + _EQUAL_WEIGHT)
        misses = counted * misses + (1 - counted) * paired
        return cls(records, level, n_resamples, errors, misses, (1 - counted) * influence, counted)

    def score(self, columns: Ints | list[int]) -> dict[str, float]:
        """Averages over ``columns``: of the miss rates, and on the log scale of the ratios."""
        records, errors = self.records.take(columns), self.errors[:, columns]
        # A component that always fails, or never varies, scores NaN.
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            rate = np.clip(np.nanmean(self.misses[:, columns]), 0, 1)
            se = np.where(records.failed, np.nan, records.se)
            squares = (errors - np.nanmean(errors, axis=0)) ** 2
            sd, claimed = np.nanstd(errors, axis=0, ddof=1), np.sqrt(np.nanmean(se**2, axis=0))
            se_ratio = _typical(claimed / sd)
            widths = np.where(records.failed, np.nan, records.high - records.low)
            return {
                "miss_rate": rate,
                "miss_rate_mc": _mc(self.misses[:, columns], self.influence[:, columns]),
                "se_ratio": se_ratio,
                "se_ratio_mc": se_ratio / 2 * _mc((se / claimed) ** 2, squares / sd**2),
                "width_ratio": _typical(
                    np.nanmedian(widths, axis=0) / oracle_width(errors, self.level)
                ),
                "bias": np.nanmean(np.nanmean(errors, axis=0) / sd),
                "failure_rate": records.failed.mean(),
            }

    def standing_out(self, columns: Ints, rate: float) -> int | None:
        """The column that misses most, of those over ``rate`` by a Bonferroni test."""
        misses, influence = self.misses[:, columns], self.influence[:, columns]
        rates, answered = _mean(misses, axis=0), np.maximum((~np.isnan(misses)).sum(axis=0), 1)
        floor = self.counted**2 * rate * (1 - rate)
        noise = np.maximum(_mean((misses - rates) ** 2, axis=0), floor) / answered
        noise += _mean((influence - _mean(influence, axis=0)) ** 2, axis=0) / len(influence)
        clear = rates > rate - ndtri(0.025 / len(columns)) * np.sqrt(noise)
        return int(columns[np.argmax(np.where(clear, rates, 0))]) if clear.any() else None


def _covered(error: Floats, low: Floats, high: Floats) -> tuple[Floats, Floats]:
    """The range of errors at which each interval would cover a truth of zero.

    An interval moves with its estimate, but less or more than fully if it corrects for a bias.
    """
    offset, follows = (low + high) / 2 - error, 1.0
    if len(error) > 3 and np.isfinite(offset).all() and offset.std() > 1e-9 * error.std() > 0:
        correlation = np.corrcoef(error, offset)[0, 1]
        if abs(correlation) * np.sqrt(len(error)) > 3:
            follows = max(1 + correlation * offset.std() / error.std(), 0.1)
    return error - high / follows, error - low / follows


def _share(values: Floats, cuts: Floats, side: int) -> Floats:
    """For each cut, the share of ``values`` strictly under it (side -1) or over it (side 1)."""
    return np.searchsorted(np.sort(-side * values), -side * cuts) / len(values)


def _mean(values: Floats, axis: int) -> Floats:
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return np.nanmean(values, axis=axis)


def _typical(ratios: Floats) -> float:
    """The geometric mean, over the components whose estimates vary."""
    return np.exp(np.nanmean(np.log(np.where(np.isfinite(ratios), ratios, np.nan))))


def _mc(*samples: Floats) -> float:
    """The standard error of a sum of the grand means of independent (draws, components) samples."""
    means = [_mean(sample, axis=1) for sample in samples]
    return np.sqrt(sum(np.nanvar(own, ddof=1) / np.isfinite(own).sum() for own in means))
