"""A model of how the errors' scale varies over the rows.

The logarithm of the scale is linear in a few features (Harvey 1976), chosen by forward selection
from each predictor, its distance from its centre, the leverage and the weight.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import chdtr, chdtrc, ndtri

from bootwise.arrays import Floats
from bootwise.engine.algebra import row_pieces, times_triangle
from bootwise.estimators import counted
from bootwise.estimators.counted import Counts
from bootwise.estimators.regression.design import Design
from bootwise.estimators.regression.tuning import TUNING

_MOST_FEATURES, _MOST_STEPS = 20, 50


def _normal_target() -> float:
    """The mean of a standard normal's capped square."""
    return chdtr(3, TUNING.cap) + TUNING.cap * chdtrc(1, TUNING.cap)


def candidate_features(design: Design) -> Floats:
    """Centred features of unit variance, in rows."""
    p = design.p
    features = np.empty((2 * p + 2, len(design.basis)))
    columns = features[:p]
    for rows in row_pieces(len(design.basis)):
        columns[:, rows] = times_triangle(design.basis[rows], design.triangle).T
    _standardise(columns, design.counts)
    np.arcsinh(columns, out=columns)
    np.abs(columns, out=features[p:-2])
    features[-2] = np.log(design.leverage / design.weights + 1e-9 * p / design.n)
    features[-1] = np.log(design.weights)
    _standardise(features, design.counts)
    return features


def _standardise(rows: Floats, counts: Counts) -> None:
    rows -= counted.mean(rows, counts)[:, None]
    squares = np.einsum("ji,ji->j", counted.times(rows, counts), rows)
    sd = np.sqrt(squares / counted.size(rows, counts))
    rows *= np.divide(1, sd, out=np.zeros_like(sd), where=sd > 1e-7)[:, None]


@dataclass(frozen=True, eq=False)
class ScaleModel:
    """Leave-one-out ``errors`` t of variance v = σ² + ``prediction_variances``, for scales σ.

    For each feature f, the scales solve Σ f (σ² / v) (min(t² / v, cap) − ``target``) = 0, where
    ``target`` is the mean of that capped square under the errors' law. A fit that stops at its
    cap is named in ``unsettled``.
    """

    errors: Floats
    prediction_variances: Floats
    target: float
    counts: Counts = None
    unsettled: set[str] = field(default_factory=set)

    def fit(self, features: Floats, start: Floats) -> Floats:
        """The scales, by Fisher scoring. ``features`` are in rows."""
        terms, counts = np.vstack([np.ones(len(start)), features]), self.counts
        typical = np.exp(counted.mean(np.log(start), counts))
        scales, last, rate = start, np.zeros(len(start)), 1.0
        for _ in range(_MOST_STEPS):
            share, squares = self._share_and_squares(scales)
            weighted = terms * counted.times(share, counts)
            information = 2 * _sensitivity(squares, counts) * (weighted * share) @ terms.T
            gradient = weighted @ (squares - self.target)
            step = np.linalg.solve(information + np.eye(len(terms)), gradient) @ terms
            rate, last = (
                rate / (1 + (counted.total(step * last, counts) < 0)),
                step,
            )  # not to zigzag
            moved = scales * np.exp(rate * step / max(np.abs(step).max(), 1))
            scales, before = np.clip(moved, 1e-4 * typical, 1e4 * typical), scales
            if np.abs(share * (scales / before - 1)).max() < 0.01:
                return scales
        self.unsettled.add("the scales of the errors")
        return scales

    def select(self, features: Floats, scales: Floats) -> tuple[Floats, Floats]:
        """The features that pass a score test at a Bonferroni level, and the scales they give."""
        threshold, counts = -ndtri(TUNING.false_alarms / 2 / len(features)), self.counts
        chosen: list[int] = []
        for _ in range(_MOST_FEATURES):
            share, squares = self._share_and_squares(scales)
            weights = counted.times(share**2, counts)
            scores = counted.times(share * (squares - self.target), counts)
            scores -= weights * scores.sum() / weights.sum()
            variances = np.einsum("ji,ji,i->j", features, features, weights)
            variances *= counted.variance(squares, counts)
            evidence = np.abs(features @ scores) / np.sqrt(variances + 1e-12)
            evidence[chosen] = 0
            if evidence.max() < threshold:
                break
            chosen.append(int(np.argmax(evidence.round(6))))
            scales = self.fit(features[chosen], scales)
        return features[chosen], scales

    def _share_and_squares(self, scales: Floats) -> tuple[Floats, Floats]:
        variance = scales**2 + self.prediction_variances
        return scales**2 / variance, np.minimum(self.errors**2 / variance, TUNING.cap)


def least_squares_variances(design: Design, residuals: Floats, unsettled: set[str]) -> Floats:
    """The modelled variances of a least-squares fit's errors, from its weighted ``residuals``."""
    m, counts = np.maximum(1 - design.leverage, 1e-4), design.counts
    prox, squares = design.leverage / m, counted.times(residuals**2, counts)
    model = ScaleModel(
        residuals / m, prox * (prox @ squares) / design.rank, _normal_target(), counts, unsettled
    )
    start = np.full(len(m), np.sqrt(squares.sum() / counted.total(m, counts)))
    scales = model.select(candidate_features(design), model.fit(np.empty((0, len(m))), start))[1]
    return scales**2 * squares.sum() / counted.total(m * scales**2, counts)


def relative_variances(standardised: Floats, counts: Counts) -> Floats:
    """Bounded stand-ins for each row's variance over the model's.

    They average 1, and their mean over any rows grows as the square of those rows' scale.
    """
    squares = np.minimum(standardised**2, TUNING.cap)
    return 1 + (squares - counted.mean(squares, counts)) / _sensitivity(squares, counts)


def _sensitivity(squares: Floats, counts: Counts) -> float:
    """How fast the mean of capped squares grows with the logarithm of their variance."""
    return max(counted.mean(squares * (squares < TUNING.cap), counts), 1e-3)
