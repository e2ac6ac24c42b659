"""Functions of a 2 × 2 table: a classifier's scores, and the odds ratio."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from bootwise.arrays import Floats
from bootwise.data.units import Units
from bootwise.errors import DataError
from bootwise.estimators.base import Choice
from bootwise.estimators.statistics.builtin import Builtin
from bootwise.estimators.statistics.labels import Labels, check_binary
from bootwise.estimators.statistics.moments import Mean
from bootwise.estimators.statistics.recipes import Extent, OfSums, Profile, Recipe
from bootwise.estimators.statistics.sums import Sums
from bootwise.results.composite import Image
from bootwise.results.exact import OddsScore

_ZERO_OR_ONE = Extent(0.0, 1.0, 0.0, True)
_EMPTY = 1e-9  # a count under this is rounding error


def _share(profile: Profile, terms: Floats, units: Units) -> Mean:
    """The proportion among the rows that ``terms[0]`` counts."""
    rows = round(terms[0] @ units.observed) if profile.plain else profile.rows
    own = replace(profile, extents=(_ZERO_OR_ONE,), rows=rows)
    return Mean(own, terms, replace(units, masses=terms[0]))


def _f1_of(share: np.ndarray) -> np.ndarray:
    return 2 * share / (1 + share)


class F1(Sums):
    """2J / (1 + J), where J is the share of true positives among the rows with any positive."""

    def __init__(self, profile: Profile, terms: Floats, units: Units) -> None:
        self._share = _share(profile, terms, units)
        super().__init__(terms, lambda s: _f1_of(s[1] / s[0]), self._share.units, (0.0, 1.0))

    def exact_interval(self) -> Choice:
        found = self._share.exact_interval()
        assert found is not None
        return found._replace(curve=Image(found.curve, _f1_of))


class OddsRatio(Sums):
    """ad / bc of the cells a, b, c, d. If one is empty, each gains ½ (Haldane and Anscombe)."""

    def __init__(self, profile: Profile, terms: Floats, units: Units) -> None:
        def finish(s: np.ndarray) -> np.ndarray:
            a, b, c, d = s + 0.5 * (s.real < _EMPTY).any(axis=0)
            return a * d / (b * c)

        super().__init__(terms, finish, units, (0.0, np.inf))
        self._plain, self._cells = profile.plain, terms @ units.observed
        if not self._cells.all():
            self.notes = (
                "An odds ratio has an empty cell, so ½ was added to each for its estimate. Its "
                "default interval is that of the counts as they are.",
            )

    def exact_interval(self) -> Choice:
        """Outside a simple sample, the counts are divided by the design effect, if over 1."""
        cells, units, effect, df = self._cells, self.units, 1.0, np.inf
        if not self._plain and cells.all():
            assert self.slopes is not None
            factor, freedom = units.expansion(self.slopes)
            variance = units.observed @ (self.slopes[0] * factor[0] / self.estimate[0]) ** 2
            effect, df = max(variance / (1 / cells).sum(), 1), float(freedom[0])
        elif not self._plain:  # no spread to go by: Kish's effective number of units
            effect = units.observed @ self.terms.sum(axis=0) ** 2 / cells.sum()
        return Choice("score", OddsScore(cells / effect, df))


def _accuracy(profile: Profile) -> Recipe:
    def values(truth: Floats, predicted: Floats) -> list[Floats | float]:
        if (predicted % 1).any() and not (truth % 1).any():
            rule = "accuracy needs predicted classes, but these are scores"
            raise DataError(rule, "cut them at a threshold, or use auc")
        return [1.0, 1.0 * (truth == predicted)]

    return Recipe(values, partial(_share, profile))


def _hits(kind: str, profile: Profile) -> Recipe:
    def values(truth: Floats, predicted: Floats) -> list[Floats | float]:
        check_binary(truth, predicted)
        among = {"precision": predicted, "recall": truth, "f1": np.maximum(truth, predicted)}
        return [among[kind], truth * predicted]

    return Recipe(values, partial(F1 if kind == "f1" else _share, profile))


def _odds_ratio(profile: Profile) -> Recipe:
    def values(x: Floats, y: Floats) -> list[Floats | float]:
        check_binary(x, y)
        return [x * y, x * (1 - y), (1 - x) * y, (1 - x) * (1 - y)]

    return Recipe(values, partial(OddsRatio, profile))


def _score(kind: str, positive: Any) -> Builtin:
    labels = Labels(shared=True, positive=positive)
    return Builtin(kind, 2, OfSums(partial(_hits, kind), centred=False), labels=labels)


def accuracy() -> Builtin:
    """The share of (true, predicted) classes that agree. There may be any number of classes."""
    labels = Labels(shared=True, two=False)
    return Builtin("accuracy", 2, OfSums(_accuracy, centred=False), labels=labels)


def precision(positive: Any = None) -> Builtin:
    """Of (true, predicted) classes, the share of predicted positives that are true.

    The ``positive`` class is set against all others; by default it is the later of two.
    """
    return _score("precision", positive)


def recall(positive: Any = None) -> Builtin:
    """The share of true positives that are predicted, or sensitivity; see `precision`."""
    return _score("recall", positive)


def f1(positive: Any = None) -> Builtin:
    """The harmonic mean of `precision` and `recall`."""
    return _score("f1", positive)


def odds_ratio() -> Builtin:
    """Of (group, outcome), each of two labels: the later outcome's odds, later group over first."""
    return Builtin("odds_ratio", 2, OfSums(_odds_ratio, centred=False), null=1, labels=Labels())
