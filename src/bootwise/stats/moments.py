"""The built-in functions of sums: means, moments, ratios and correlation."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from bootwise.arrays import Floats
from bootwise.checks import check_count
from bootwise.results.exact import Binomial
from bootwise.schemes.design import Design
from bootwise.stats.base import UNBOUNDED, Builtin, Choice
from bootwise.stats.sums import Sums

Columns = Sequence[Floats]


def _power_of_two(x: Floats) -> float:
    return float(np.ldexp(1.0, np.frexp(max(x.max(), -x.min()))[1] - 1))


def _standardised(x: Floats, mass: Floats | None, design: Design) -> tuple[Floats, float, float]:
    """``x`` less one of its values and over a power of two, which keeps whole numbers exact."""
    weights = mass if design.copies is None else design.per_row(design.copies)
    middle = x.mean() if weights is None else x @ weights / weights.sum()
    centre = x[np.abs(x - middle).argmin()]
    centred = x - centre
    scale = _power_of_two(centred)
    centred /= scale
    return centred, centre, scale


def _variance(count: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The plug-in variance, exactly zero where only rounding keeps it from that."""
    variance = (second - first * first / count) / count
    return np.where(variance.real > 1e-14 * np.abs(second.real / count.real), variance, 0)


def _unbias(count: np.ndarray, ddof: int) -> np.ndarray:
    return np.where(count.real > ddof, count / (count - ddof), np.nan)


class Mean(Sums):
    """The mean, which for data of two values is a proportion."""

    def __init__(self, columns: Columns, mass: Floats | None, design: Design) -> None:
        (x,) = columns
        z, centre, scale = _standardised(x, mass, design)
        terms = self.terms_of([1.0, z], mass, design)
        super().__init__(terms, lambda s: centre + scale * (s[1] / s[0]), design)
        self._ends = low, high = float(x.min()), float(x.max())
        self._weighted = mass is not None
        self._rows = design.size if design.copies is not None else len(x)
        two = all(((part == low) | (part == high)).all() for part in (x[:64], x))
        if two and {low, high} <= {0, 1}:
            self.bounds = (0.0, 1.0)
        elif two and low < high and self._rows >= 5:
            self.bounds = (low, high)

    @property
    def reach(self) -> tuple[float, float]:
        # A handful of rows may all lie on one side of the mean.
        return self._ends if self.design.size >= 10 and self.bounds is UNBOUNDED else self.bounds

    def exact_interval(self) -> Choice | None:
        if self.bounds is UNBOUNDED:
            return None
        (low, high), design = self.bounds, self.design
        share = float((self.estimate[0] - low) / (high - low))
        size, df = float(design.size), np.inf
        if self._weighted or not design.is_simple:
            assert self.slopes is not None
            factor, freedom = design.expansion(self.slopes)
            variance = design.observed @ (self.slopes[0] * factor[0] / (high - low)) ** 2
            if 0 < share < 1:
                size = min(share * (1 - share) / max(variance, 1e-300), self._rows)
                df = float(freedom[0])
            else:  # no spread to go by: Kish's effective number of units
                size = (design.observed @ self.terms[0]) ** 2 / (
                    design.observed @ self.terms[0] ** 2
                )
        note = "The data take two values at most, so the default interval is the mid-p binomial."
        return Choice("binomial", Binomial(share, size, low, high, df), (note,))


class Ratio(Sums):
    """A ratio of sums."""

    def __init__(self, columns: Columns, mass: Floats | None, design: Design) -> None:
        x, y = columns
        top, bottom = _power_of_two(x), _power_of_two(y)
        terms = self.terms_of([x / top, y / bottom], mass, design)
        if y.min() >= 0:  # it is a mean of the units' ratios, weighted by their denominators
            design = replace(design, masses=terms[1])
        super().__init__(terms, lambda s: s[0] / s[1] * (top / bottom), design)
        self._reach = UNBOUNDED
        if x.min() >= 0 and y.min() >= 0:  # a rate, or a share if no row's exceeds 1
            self._reach = (0.0, 1.0 if design.size >= 10 and (x <= y).all() else np.inf)

    @property
    def reach(self) -> tuple[float, float]:
        return self._reach


def _moment(kind: str, ddof: int, columns: Columns, mass: Floats | None, design: Design) -> Sums:
    z, centre, scale = _standardised(columns[0], mass, design)
    powers: list[Floats | float] = [1.0, z]
    while len(powers) <= {"skew": 3, "kurtosis": 4}.get(kind, 2):
        powers.append(powers[-1] * z)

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

    lowest = {"var": 0.0, "std": 0.0, "kurtosis": -2.0}.get(kind)
    bounds = UNBOUNDED if lowest is None else (lowest, np.inf)
    return Sums(Sums.terms_of(powers, mass, design), finish, design, bounds)


def _covariance(ddof: int, columns: Columns, mass: Floats | None, design: Design) -> Sums:
    (x, _, x_scale), (y, _, y_scale) = (_standardised(c, mass, design) for c in columns)

    def finish(s: np.ndarray) -> np.ndarray:
        return (s[3] - s[1] * s[2] / s[0]) / s[0] * _unbias(s[0], ddof) * x_scale * y_scale

    return Sums(Sums.terms_of([1.0, x, y, x * y], mass, design), finish, design)


def _correlation(columns: Columns, mass: Floats | None, design: Design) -> Sums:
    x, y = (_standardised(c, mass, design)[0] for c in columns)

    def finish(s: np.ndarray) -> np.ndarray:
        spread = np.sqrt(_variance(s[0], s[1], s[4]) * _variance(s[0], s[2], s[5]))
        return (s[3] - s[1] * s[2] / s[0]) / s[0] / np.where(spread.real > 0, spread, np.nan)

    terms = Sums.terms_of([1.0, x, y, x * y, x * x, y * y], mass, design)
    return Sums(terms, finish, design, (-1.0, 1.0))


def mean() -> Builtin:
    """The mean; of 0/1 data, the proportion."""
    return Builtin("mean", 1, Mean)


def var(ddof: int = 0) -> Builtin:
    """The variance, with divisor n − ``ddof``."""
    return Builtin("var", 1, partial(_moment, "var", check_count("ddof", ddof, 0)))


def std(ddof: int = 0) -> Builtin:
    """The standard deviation, with divisor n − ``ddof``."""
    return Builtin("std", 1, partial(_moment, "std", check_count("ddof", ddof, 0)))


def sharpe(ddof: int = 0) -> Builtin:
    """The mean over the standard deviation, per period."""
    return Builtin("sharpe", 1, partial(_moment, "sharpe", check_count("ddof", ddof, 0)))


def skew() -> Builtin:
    """The plug-in skewness, as `scipy.stats.skew` gives it."""
    return Builtin("skew", 1, partial(_moment, "skew", 0))


def kurtosis() -> Builtin:
    """The plug-in excess kurtosis, as `scipy.stats.kurtosis` gives it."""
    return Builtin("kurtosis", 1, partial(_moment, "kurtosis", 0))


def ratio() -> Builtin:
    """The sum of the first column over the sum of the second."""
    return Builtin("ratio", 2, Ratio)


def cov(ddof: int = 0) -> Builtin:
    """The covariance, with divisor n − ``ddof``."""
    return Builtin("cov", 2, partial(_covariance, check_count("ddof", ddof, 0)))


def pearson() -> Builtin:
    """Pearson's correlation."""
    return Builtin("pearson", 2, _correlation)
