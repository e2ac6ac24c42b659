"""Functions of sums for measured scales: effect size, reliability and all correlations."""

from dataclasses import replace

import numpy as np

from bootwise.arrays import Floats
from bootwise.checks import check_choice
from bootwise.estimators.statistics.builtin import Builtin
from bootwise.estimators.statistics.labels import Labels, check_binary
from bootwise.estimators.statistics.moments import pearson
from bootwise.estimators.statistics.ranks import spearman
from bootwise.estimators.statistics.recipes import OfSums, Profile, Recipe
from bootwise.estimators.statistics.sums import Sums


def _spread(squares: np.ndarray, explained: np.ndarray) -> np.ndarray:
    """A sum of squares about the mean; NaN where only rounding keeps it from zero."""
    left = squares - explained
    return np.where(left.real > 1e-14 * squares.real, left, np.nan)


def _smd(profile: Profile) -> Recipe:
    def values(group: Floats, x: Floats) -> list[Floats | float]:
        check_binary(group)
        z = profile.extents[1].standardised(x)
        return [1 - group, group, (1 - group) * z, group * z, z * z]

    def finish(s: np.ndarray) -> np.ndarray:
        first, second = s[2] / s[0], s[3] / s[1]
        within = _spread(s[4], first * s[2] + second * s[3])
        return (second - first) / np.sqrt(within / (s[0] + s[1] - 2))

    return Recipe(values, lambda terms, units: Sums(terms, finish, units))


def _alpha(profile: Profile) -> Recipe:
    k, scale = len(profile.extents), max(extent.scale for extent in profile.extents)

    def values(*items: Floats) -> list[Floats | float]:
        z = [(x - extent.centre) / scale for x, extent in zip(items, profile.extents, strict=True)]
        return [1.0, sum(x * x for x in z), sum(z) ** 2, *z]

    def finish(s: np.ndarray) -> np.ndarray:
        of_items = s[1] - (s[3:] ** 2).sum(axis=0) / s[0]
        return k / (k - 1) * (1 - of_items / _spread(s[2], s[3:].sum(axis=0) ** 2 / s[0]))

    return Recipe(values, lambda terms, units: Sums(terms, finish, units, (-np.inf, 1.0)))


def smd() -> Builtin:
    """The standardised mean difference of (group, value), or Cohen's d.

    It is the later group's mean less the first's, over the pooled deviation with divisor n − 2.
    """
    return Builtin("smd", 2, OfSums(_smd), labelled=True, null=0, labels=Labels(count=1))


def cronbach_alpha() -> Builtin:
    """Cronbach's alpha of k items: k / (k − 1) × (1 − Σ var(item) / var(total))."""
    return Builtin("cronbach_alpha", 2, OfSums(_alpha), null=0, takes="all")


def correlation_matrix(method: str = "pearson") -> Builtin:
    """The ``"pearson"`` or ``"spearman"`` correlation of each pair of columns, named ``a ~ b``."""
    makers = {"pearson": pearson, "spearman": spearman}
    one = makers[check_choice("the correlation", method, makers)]()
    return replace(one, name="correlation_matrix", takes="pairs")
