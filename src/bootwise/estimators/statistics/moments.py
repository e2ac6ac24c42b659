"""The built-in functions of sums: means, moments, ratios and correlation."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from bootwise.arrays import Floats
from bootwise.checks import check_count
from bootwise.data.units import SEGMENT, Units
from bootwise.engine.blocks import Block
from bootwise.estimators.base import UNBOUNDED, Choice
from bootwise.estimators.statistics.builtin import Builtin
from bootwise.estimators.statistics.recipes import OfSums, Profile, Recipe
from bootwise.estimators.statistics.sums import ROUNDING, Sums
from bootwise.results.exact import Binomial
from bootwise.schemes import Multinomial, Scheme

# The replicates whose sums are kept, in case their standard errors are asked for.
_MOST_KEPT = 2**17


def _variance(count: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The plug-in variance, exactly zero where only rounding keeps it from that."""
    variance = (second - first * first / count) / count
    return np.where(variance.real > 1e-14 * np.abs(second.real / count.real), variance, 0)


def _unbias(count: np.ndarray, ddof: int) -> np.ndarray:
    return np.where(count.real > ddof, count / (count - ddof), np.nan)


class Mean(Sums):
    """The mean, which for data of two values is a proportion."""

    def __init__(self, profile: Profile, terms: Floats, units: Units) -> None:
        (x,) = profile.extents
        centre, scale, two = x.centre, x.scale, x.two_valued
        super().__init__(terms, lambda s: centre + scale * (s[1] / s[0]), units)
        self._scale, self._drawn = scale, dict[Block, Floats]()
        self._ends = low, high = x.low, x.high
        self._plain, self._rows = profile.plain, profile.rows
        if two and {low, high} <= {0, 1}:
            self.bounds = (0.0, 1.0)
        elif two and low < high and self._rows >= 5:
            self.bounds = (low, high)

    def _draws_squares(self, block: Block) -> bool:
        """Whether it is a plain sum so short that its squares come with it at no cost."""
        is_short = self.units.size <= SEGMENT and block.stop <= _MOST_KEPT
        return is_short and self.units.n_strata == 1 and self._varies.tolist() == [1]

    def resample(self, scheme: Scheme, block: Block) -> Floats:
        if not (self.is_fused(scheme) and self._draws_squares(block)):
            return super().resample(scheme, block)
        terms = np.vstack([self.varying, self.varying**2])
        sums = self._drawn[block] = Multinomial().sums(terms, self.units, block)[:, 0]
        return self.of_varying(sums[:, :1])

    def studentize(self, block: Block) -> Floats | None:
        """With the error √(Σx² − (Σx)²/n) / n, from the sums that `resample` drew."""
        if not (self.is_fused(Multinomial()) and self._draws_squares(block)):
            return super().studentize(block)
        if block not in self._drawn:
            self.resample(Multinomial(), block)
        sums, n = self._drawn.pop(block), self.units.size
        spread = sums[:, 1] - sums[:, 0] ** 2 / n
        spread[spread <= ROUNDING * sums[:, 1]] = 0
        sums[:, 1] = np.sqrt(spread) * (self._scale / (n * self.terms[0, 0]))
        sums[:, :1] = self.of_varying(sums[:, :1])
        return sums

    @property
    def usual_range(self) -> tuple[float, float]:
        # A handful of rows may all lie on one side of the mean.
        return self._ends if self.units.size >= 10 and self.bounds is UNBOUNDED else self.bounds

    def exact_interval(self) -> Choice | None:
        if self.bounds is UNBOUNDED:
            return None
        (low, high), units = self.bounds, self.units
        share = float((self.estimate[0] - low) / (high - low))
        size, df = float(self._rows), np.inf
        if not self._plain:
            assert self.slopes is not None
            factor, freedom = units.expansion(self.slopes)
            variance = units.observed @ (self.slopes[0] * factor[0] / (high - low)) ** 2
            if 0 < share < 1:
                size = min(share * (1 - share) / max(variance, 1e-300), self._rows)
                df = float(freedom[0])
            else:  # no spread to go by: Kish's effective number of units
                size = (units.observed @ self.terms[0]) ** 2 / (units.observed @ self.terms[0] ** 2)
        return Choice("binomial", Binomial(share, size, low, high, df))


class Dispersion(Sums):
    """The variance to a ``power``: 1, or ½ for the standard deviation."""

    def __init__(
        self, power: float, finish: Callable[[np.ndarray], np.ndarray], terms: Floats, units: Units
    ) -> None:
        super().__init__(terms, finish, units, (0.0, np.inf))
        self._power = power

    def least_upper_limit(self) -> Callable[[Floats], Floats]:
        """Bonett's (2006) s² n / (n − z) × exp(z se), with se that of log s².

        A sample that has missed a long tail looks tame, but is still skewed. So se comes from the
        squares about the median, which lies about σ × skewness / 6 from the mean. That is doubled,
        as such a sample understates its skewness too (see benchmarks/coverage_statistics.py).
        """
        units, (mass, first, second) = self.units, self.terms
        total, n = mass @ units.observed, units.size
        mean, square = first @ units.observed / total, second @ units.observed / total
        variance, of_mean = square - mean**2, units.centred(first - mean * mass)
        of_variance = units.centred(second - square * mass) - 2 * mean * of_mean
        weighted = units.observed * of_mean
        shift = weighted @ of_variance / max(weighted @ of_mean, 1e-300) / 3
        slopes = of_variance + 2 * np.clip(shift, -(variance**0.5), variance**0.5) * of_mean
        se = np.sqrt(slopes**2 @ units.observed * n / (n - 1)) / (total * variance)
        # To first order, n / (n − z) is exp(z / n), and the divisor n − 1 adds half as much at 95%.
        return lambda z: self.estimate * np.exp(self._power * z * (se + 1.5 / n))


class Ratio(Sums):
    """A ratio of sums."""

    def __init__(self, profile: Profile, terms: Floats, units: Units) -> None:
        x, y = profile.extents
        top, bottom = x.scale, y.scale
        if y.low >= 0:  # it is a mean of the units' ratios, weighted by their denominators
            units = replace(units, masses=terms[1])
        super().__init__(terms, lambda s: s[0] / s[1] * (top / bottom), units)
        self._reach = UNBOUNDED
        if x.low >= 0 and y.low >= 0:  # a rate, or a share if no row's exceeds 1
            self._reach = (0.0, 1.0 if units.size >= 10 and profile.ordered else np.inf)

    @property
    def usual_range(self) -> tuple[float, float]:
        return self._reach


def _mean(profile: Profile) -> Recipe:
    (extent,) = profile.extents
    return Recipe(lambda x: [1.0, extent.standardised(x)], partial(Mean, profile))


def _ratio(profile: Profile) -> Recipe:
    top, bottom = (extent.scale for extent in profile.extents)
    return Recipe(lambda x, y: [x / top, y / bottom], partial(Ratio, profile))


def _moment(kind: str, ddof: int, profile: Profile) -> Recipe:
    (extent,) = profile.extents
    centre, scale = extent.centre, extent.scale

    def values(x: Floats) -> list[Floats | float]:
        z = extent.standardised(x)
        powers: list[Floats | float] = [1.0, z]
        while len(powers) <= {"skew": 3, "kurtosis": 4}.get(kind, 2):
            powers.append(powers[-1] * z)
        return powers

    def finish(s: np.ndarray) -> np.ndarray:
        mean, variance = s[1] / s[0], _variance(*s[:3]) * _unbias(s[0], ddof)
        if kind == "var":
            return variance * scale * scale
        sd = np.sqrt(variance)
        if kind == "std":
            return sd * scale
        sd = np.where(sd.real > 0, sd, np.nan)
        if kind == "sharpe":
            return (centre / scale + mean) / sd
        square = mean * mean
        if kind == "skew":
            return ((s[3] - 3 * mean * s[2]) / s[0] + 2 * mean * square) / (variance * sd)
        fourth = (s[4] - 4 * mean * s[3] + 6 * square * s[2]) / s[0] - 3 * square * square
        return fourth / (sd * sd * variance) - 3

    if kind in ("var", "std"):
        return Recipe(values, partial(Dispersion, 1 if kind == "var" else 0.5, finish))
    bounds = (-2.0, np.inf) if kind == "kurtosis" else UNBOUNDED
    return Recipe(values, lambda terms, units: Sums(terms, finish, units, bounds))


def _products(profile: Profile, squares: bool, x: Floats, y: Floats) -> list[Floats | float]:
    x, y = (extent.standardised(c) for extent, c in zip(profile.extents, (x, y), strict=True))
    return [1.0, x, y, x * y, *([x * x, y * y] if squares else [])]


def _covariance(ddof: int, profile: Profile) -> Recipe:
    x_scale, y_scale = (extent.scale for extent in profile.extents)

    def finish(s: np.ndarray) -> np.ndarray:
        return (s[3] - s[1] * s[2] / s[0]) / s[0] * _unbias(s[0], ddof) * x_scale * y_scale

    values = partial(_products, profile, False)
    return Recipe(values, lambda terms, units: Sums(terms, finish, units))


def _correlation(profile: Profile) -> Recipe:
    def finish(s: np.ndarray) -> np.ndarray:
        spread = np.sqrt(_variance(s[0], s[1], s[4]) * _variance(s[0], s[2], s[5]))
        return (s[3] - s[1] * s[2] / s[0]) / s[0] / np.where(spread.real > 0, spread, np.nan)

    values = partial(_products, profile, True)
    return Recipe(values, lambda terms, units: Sums(terms, finish, units, (-1.0, 1.0)))


def mean() -> Builtin:
    """The mean; of 0/1 data, the proportion."""
    return Builtin("mean", 1, OfSums(_mean))


def var(ddof: int = 0) -> Builtin:
    """The variance, with divisor n − ``ddof``."""
    return Builtin("var", 1, OfSums(partial(_moment, "var", check_count("ddof", ddof, 0))))


def std(ddof: int = 0) -> Builtin:
    """The standard deviation, with divisor n − ``ddof``."""
    return Builtin("std", 1, OfSums(partial(_moment, "std", check_count("ddof", ddof, 0))))


def sharpe(ddof: int = 0) -> Builtin:
    """The mean over the standard deviation, per period."""
    return Builtin("sharpe", 1, OfSums(partial(_moment, "sharpe", check_count("ddof", ddof, 0))))


def skew() -> Builtin:
    """The plug-in skewness, as `scipy.stats.skew` gives it."""
    return Builtin("skew", 1, OfSums(partial(_moment, "skew", 0)))


def kurtosis() -> Builtin:
    """The plug-in excess kurtosis, as `scipy.stats.kurtosis` gives it."""
    return Builtin("kurtosis", 1, OfSums(partial(_moment, "kurtosis", 0)))


def ratio() -> Builtin:
    """The sum of the first column over the sum of the second."""
    return Builtin("ratio", 2, OfSums(_ratio, centred=False))


def cov(ddof: int = 0) -> Builtin:
    """The covariance, with divisor n − ``ddof``."""
    return Builtin("cov", 2, OfSums(partial(_covariance, check_count("ddof", ddof, 0))), null=0)


def pearson() -> Builtin:
    """Pearson's correlation."""
    return Builtin("pearson", 2, OfSums(_correlation), null=0)
