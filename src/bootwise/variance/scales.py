"""A model of how the errors' scale varies over the rows.

The logarithm of the scale is linear in a few features, chosen by forward selection from each
predictor, its distance from its centre, the leverage and the weight.
"""

import numpy as np
from scipy.special import ndtri

from bootwise.arrays import Floats
from bootwise.engine.algebra import row_pieces, times_triangle
from bootwise.estimators.regression.design import Design

# Squared standardised errors are capped here, at about their 90% point, to resist outliers.
CAP = 2.7
_NORMAL_TARGET = 0.83  # the mean of a standard normal's capped square
_FALSE_ALARMS = 0.1
_MOST_FEATURES = 20


def candidate_features(design: Design) -> Floats:
    """Centred features of unit variance, in rows."""
    p = design.p
    features = np.empty((2 * p + 2, design.n))
    columns = features[:p]
    for rows in row_pieces(design.n):
        columns[:, rows] = times_triangle(design.basis[rows], design.triangle).T
    _standardise(columns)
    np.arcsinh(1.25 * columns, out=columns)
    np.abs(columns, out=features[p:-2])
    features[-2] = np.log(design.leverage / design.weights + 0.1 * p / design.n)
    features[-1] = np.log(design.weights)
    _standardise(features)
    return features


def _standardise(rows: Floats) -> None:
    rows -= rows.mean(axis=1, keepdims=True)
    sd = np.sqrt(np.einsum("ji,ji->j", rows, rows) / rows.shape[1])
    rows *= np.divide(1, sd, out=np.zeros_like(sd), where=sd > 1e-7)[:, None]


def fit_scales(
    errors: Floats, blur: Floats, chosen: Floats, start: Floats, target: float
) -> Floats:
    """Scales such that ``errors`` have variance ``scales**2 + blur``, by Fisher scoring.

    ``chosen`` holds the features in rows. ``target`` is the mean of the capped square under the
    errors' law at unit variance.
    """
    terms = np.vstack([np.ones(len(errors)), chosen])
    typical = np.exp(np.log(start).mean())
    least = np.maximum(0.2 * np.sqrt(np.median(blur)), 1e-4 * typical)
    scales = start
    for _ in range(25):
        share, squares = _share_and_squares(errors, blur, scales)
        information = 2 * _sensitivity(squares) * (terms * share**2) @ terms.T + np.eye(len(terms))
        step = np.linalg.solve(information, terms @ (share * (squares - target))) @ terms
        moved = scales * np.exp(step / max(np.abs(step).max(), 1))
        scales, before = np.clip(moved, least, 1e4 * typical), scales
        if np.abs(scales / before - 1).max() < 0.01:
            break
    return scales


def select_features(
    errors: Floats, blur: Floats, features: Floats, scales: Floats, target: float
) -> tuple[Floats, Floats]:
    """The features that pass a score test at a Bonferroni level, and the scales that they give."""
    threshold = -ndtri(_FALSE_ALARMS / 2 / len(features))
    chosen: list[int] = []
    for _ in range(min(_MOST_FEATURES, len(errors) // 20)):
        share, squares = _share_and_squares(errors, blur, scales)
        scores = share * (squares - target)
        scores -= share**2 * scores.sum() / (share @ share)
        spread = np.einsum("ji,ji,i->j", features, features, share**2) * squares.var()
        evidence = np.abs(features @ scores) / np.sqrt(spread + 1e-12)
        evidence[chosen] = 0
        if evidence.max() < threshold:
            break
        chosen.append(int(np.argmax(evidence.round(6))))
        scales = fit_scales(errors, blur, features[chosen], scales, target)
    return features[chosen], scales


def least_squares_variances(design: Design, residuals: Floats) -> Floats:
    """The modelled variances of a least-squares fit's errors, from its weighted ``residuals``."""
    slack = np.maximum(1 - design.leverage, 1e-4)
    errors, give = residuals / slack, design.leverage / slack
    blur = give * (give @ residuals**2) / design.p
    start = np.full(design.n, np.sqrt(residuals @ residuals / slack.sum()))
    scales = fit_scales(errors, blur, np.empty((0, design.n)), start, _NORMAL_TARGET)
    scales = select_features(errors, blur, candidate_features(design), scales, _NORMAL_TARGET)[1]
    return scales**2 * (residuals @ residuals) / (slack @ scales**2)


def relative_variances(standardised: Floats) -> Floats:
    """Bounded stand-ins for each row's variance over the model's.

    They average 1, and their mean over any rows grows as the square of those rows' scale.
    """
    squares = np.minimum(standardised**2, CAP)
    return 1 + (squares - squares.mean()) / _sensitivity(squares)


def _sensitivity(squares: Floats) -> float:
    """How fast the mean of capped squares grows with the logarithm of their variance."""
    return max(float(np.mean(squares * (squares < CAP))), 0.1)


def _share_and_squares(errors: Floats, blur: Floats, scales: Floats) -> tuple[Floats, Floats]:
    variance = scales**2 + blur
    return scales**2 / variance, np.minimum(errors**2 / variance, CAP)
