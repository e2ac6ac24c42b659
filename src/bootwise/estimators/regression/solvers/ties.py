"""Proves, without pivoting, that a fit through many tied responses is a minimum.

Such a fit is a vertex with thousands of bases, and the simplex method may try hundreds before one
shows that it need not move. But any balanced scores show that: s_i in [left, right] for the tied
rows, with ``sum(w_i s_i x_i) + pull = 0``, where ``pull`` sums the other rows' fixed scores. They
are sought as ``s_i = clip(x_i'u)``, for which the imbalance is the gradient of a convex function
of u. Barzilai-Borwein steps descend it, as matrix products that a block of problems shares.
"""

import numpy as np
from scipy.linalg import LinAlgError

from bootwise.arrays import Bools, Floats, Ints
from bootwise.engine.algebra import gram_of, inverse_root, squared_lengths
from bootwise.engine.interrupt import stop_if_abandoned
from bootwise.engine.jit import simd_kernel
from bootwise.estimators.regression.solvers.simplex import CHECK, Slopes

# A step costs two products with the tied rows, as a pivot does. Most proofs take under ten.
_MOST_STEPS = 60


def balanced_scores(
    rows: Floats, weights: Floats, pulls: Floats, slopes: Slopes
) -> tuple[Bools, Floats]:
    """Which problems of a block were proved to be at a minimum, and their weighted scores.

    ``rows`` are the tied rows, and ``weights`` and ``pulls`` have a row for each problem.
    """
    proved, scores = np.zeros(len(weights), bool), np.zeros_like(weights)
    try:
        whiten = inverse_root(gram_of(rows, weights.mean(axis=0)))
    except LinAlgError:  # the tied rows leave a direction free
        return proved, scores
    active, imbalance = np.arange(len(weights)), pulls @ whiten
    position, steps = np.zeros_like(pulls), np.ones(len(pulls))
    for _ in range(_MOST_STEPS):
        stop_if_abandoned()
        move = -steps[:, None] * imbalance
        position += move
        directions = position @ whiten.T
        terms = directions @ rows.T
        loss, size = _to_scores(terms, weights, active, *slopes)
        total = terms @ rows + pulls[active]
        done = squared_lengths(total) <= CHECK**2 * (1 + size)
        proved[active[done]], scores[active[done]] = True, terms[done]
        # Where the loss itself falls along u, the fit is no minimum and no scores balance.
        descends = loss + np.einsum("ij,ij->i", pulls[active], directions) < 0
        curvature = np.einsum("ij,ij->i", move, total @ whiten - imbalance)
        if not (going := ~done & ~descends & (curvature > 0)).any():
            break
        active, position, imbalance = active[going], position[going], total[going] @ whiten
        steps = squared_lengths(move[going]) / curvature[going]
    return proved, scores


@simd_kernel
def _to_scores(
    fitted: Floats, weights: Floats, active: Ints, left: float, right: float
) -> tuple[Floats, Floats]:
    """Overwrite ``fitted`` with weighted scores. Returns its loss, and their sum of squares."""
    losses, sizes = np.empty(len(active)), np.empty(len(active))
    for b in range(len(active)):
        line, own, loss, size = fitted[b], weights[active[b]], 0.0, 0.0
        for i in range(len(line)):
            value = line[i]
            loss += own[i] * value * (right if value > 0 else left)
            line[i] = own[i] * (right if value > right else left if value < left else value)
            size += line[i] * line[i]
        losses[b], sizes[b] = loss, size
    return losses, sizes


def snapped(values: Floats) -> Floats:
    """Without the rounding error of those that are short decimals.

    A fit through tied responses can have an interval that ends on 1, and must not stop short of it.
    """
    with np.errstate(all="ignore"):
        scale = 10.0 ** (4 - np.floor(np.log10(np.abs(values))))
        short = np.rint(values * scale) / scale
        return np.where(np.abs(short - values) < 1e-13 * np.abs(values), short, values)
