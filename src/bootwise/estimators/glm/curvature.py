"""The shape of the penalised likelihood ℓ* at its maximum."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bootwise.arrays import Floats, Ints
from bootwise.engine.algebra import row_pieces, squared_lengths
from bootwise.estimators import counted
from bootwise.estimators.glm.ascent import Local
from bootwise.estimators.glm.model import GLM

# The least share of the information that the penalty is taken to leave in any direction.
_LEAST = 0.1
# Past this many (rows × directions), a moment takes this many rows of each kind.
_MOST_WORK, _ROWS = 1e8, 2000


@dataclass(frozen=True, eq=False)
class Curvature:
    """With u = (log w)′ and the hat matrix H, the penalty ½ log det XᵀWX has the curvature
    ½ u (H ∘ H) u − ½ h (u² + u′) in η. With the leverages h held still, it has only −½ h u′.
    """

    model: GLM

    @cached_property
    def cov(self) -> Floats:
        """The inverse curvature of ℓ*, taking H ∘ H to have rank one off its diagonal."""
        model, counts = self.model, self.model.design.counts
        shared = self._leverage * np.maximum(1 - self._leverage, 1e-12)
        tilt = model.family.tilt(model.eta)
        common = counted.times(shared * tilt, counts) @ self.model.whitened
        rest = np.outer(common, common) / (2 * counted.total(shared, counts))
        return self._inverse(self._held - shared * tilt**2 / 2, rest)

    @cached_property
    def held_cov(self) -> Floats:
        return self._inverse(self._held, 0.0)

    def held(self, points: Floats, _: Ints) -> Local:
        """ℓ + ½ Σ h log w, which touches ℓ* at the fit, and needs no determinant."""
        likelihood, family = self.model.likelihood, self.model.family
        eta = likelihood.predictors(points)
        values, scores = family.terms(likelihood.y, eta)
        halves = counted.times(self._leverage, self.model.design.counts) / 2
        logs = np.log(np.maximum(family.information(eta), 1e-300))
        gradient = (scores * likelihood.masses + halves * family.tilt(eta)) @ likelihood.basis
        return Local(
            values @ likelihood.masses + logs @ halves, gradient, lambda v: v @ self.held_cov
        )

    def fourth_moments(self, directions: Floats, scale: float) -> Floats:
        """`fourth_moments`, taken as zero if they must all be under 1 / ``scale``."""
        if scale * (self._leverage / self.model.weights).max() < 1:
            return np.zeros(len(directions))
        masses = counted.times(self.model.weights, self.model.design.counts)
        return fourth_moments(self.model.whitened, masses, directions)

    @cached_property
    def _leverage(self) -> Floats:
        return self.model.weights * squared_lengths(self.model.whitened)

    @cached_property
    def _held(self) -> Floats:
        model, family, eta = self.model, self.model.family, self.model.eta
        bend = (family.tilt(eta + 1e-4) - family.tilt(eta - 1e-4)) / 2e-4
        return model.sizes * family.curvature(model.likelihood.y, eta) - self._leverage * bend / 2

    def _inverse(self, own: Floats, rest: Floats | float) -> Floats:
        basis, own = self.model.whitened, counted.times(own, self.model.design.counts)
        curvature = sum((basis[rows].T * own[rows]) @ basis[rows] for rows in row_pieces(len(own)))
        values, vectors = np.linalg.eigh(curvature + rest)
        root = self.model.root @ vectors / np.sqrt(np.maximum(values, _LEAST))
        return root @ root.T


def fourth_moments(basis: Floats, masses: Floats, directions: Floats) -> Floats:
    """Σ w l⁴ for the loadings l of unit ``directions``: one over the events behind each.

    The ``basis`` is orthonormal under the information ``masses``.
    """
    moments = np.zeros(len(directions))
    if len(basis) * len(directions) > _MOST_WORK and len(basis) > 2 * _ROWS:
        order, stride = np.argsort(-masses * squared_lengths(basis) ** 2), len(basis) // _ROWS
        rows = np.concatenate([order[:_ROWS], order[_ROWS::stride]])
        basis, masses = (
            basis[rows],
            masses[rows] * np.where(np.arange(len(rows)) < _ROWS, 1, stride),
        )
    for some in row_pieces(len(directions)):
        for piece in row_pieces(len(basis)):
            squares = np.square(basis[piece] @ directions[some].T)
            moments[some] += masses[piece] @ np.square(squares, out=squares)
    return moments
