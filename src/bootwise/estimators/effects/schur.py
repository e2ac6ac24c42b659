"""The equations S α = b for the other factors' effects, once the largest factor is eliminated.

S is singular. With one other factor it is the Laplacian of the graph in which two of its levels
are joined if they share a level of the largest.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg.lapack import dpstrf
from scipy.sparse import csr_array, diags_array

from bootwise.arrays import Floats
from bootwise.engine.algebra import invert, reciprocal
from bootwise.errors import MethodError
from bootwise.estimators.effects.tables import Table, dense

# S is inverted outright up to this many levels; for leverages, up to the second.
FEW_LEVELS, MOST_INVERTED = 300, 4000
# A level is determined by the others if they leave less than this share of its mass.
_DETERMINED = 1e-11
_TOLERANCE = 1e-12
# A well-mixed graph needs under 100 steps, and its factors fill in. A chain is the reverse.
_FIRST_STEPS, _MOST_STEPS, _MOST_FILL = 100, 20_000, 1e8
_MOST_PROBES = 1024


@dataclass(frozen=True, eq=False)
class Schur:
    """``matrix`` is S, for levels of those ``masses``. The first ``joined`` are of one factor."""

    matrix: Table
    masses: Floats
    joined: int

    def __getstate__(self) -> dict:
        return {name: own for name, own in vars(self).items() if name != "_factors"}

    @property
    def is_small(self) -> bool:
        return len(self.masses) <= FEW_LEVELS or isinstance(self.matrix, np.ndarray)

    @cached_property
    def root(self) -> Floats:
        """R, with a column for each unit of rank, such that R Rᵀ is a generalised inverse of S."""
        scale = reciprocal(np.sqrt(self.masses))[:, None]
        scaled = scale * dense(self.matrix) * scale.T
        if not scaled.diagonal().max(initial=0) > _DETERMINED:
            return np.zeros((len(scale), 0))
        triangle, pivots, rank, _ = dpstrf(scaled, tol=_DETERMINED)
        root = np.zeros((len(scale), rank))
        root[pivots[:rank] - 1] = invert(np.triu(triangle[:rank, :rank]))
        return scale * root

    @cached_property
    def rank(self) -> int:
        """One factor loses a level for each part of its graph. What more factors lose shows in the
        difference between random effects and those that are solved for from them.
        """
        if self.is_small:
            return self.root.shape[1]
        from scipy.sparse.csgraph import connected_components

        size, joined, probes, lost = len(self.masses), self.joined, 2, 2
        rank = size - connected_components(self.matrix[:joined, :joined], directed=False)[0]
        while joined < size and lost == probes < _MOST_PROBES:
            probes *= 2
            drawn = np.random.default_rng(0).standard_normal((size, probes))
            solved = self.solve(self.matrix @ drawn, np.sqrt(self.masses @ drawn**2))
            lost = np.linalg.matrix_rank((drawn - solved)[joined:], tol=1e-3)
        return int(rank - (lost if joined < size else 0))

    def solve(self, targets: Floats, lengths: Floats) -> Floats:
        """A solution for each column of ``targets``, made from columns of those ``lengths``."""
        if self.is_small:
            return self.root @ (self.root.T @ targets)
        solution, limits = np.zeros_like(targets), (_TOLERANCE * lengths) ** 2
        if "_factors" not in vars(self) and self._iterate(targets, solution, limits, _FIRST_STEPS):
            return solution
        if self._iterate(targets, solution, limits, _MOST_STEPS, self._factors):
            return solution
        raise MethodError(
            f"the absorbed effects did not converge in {_MOST_STEPS:,} steps",
            "absorb fewer factors, or leave out rows of extreme weight",
        )

    @cached_property
    def _scale(self) -> Floats:
        """Jacobi's preconditioner."""
        diagonal = self.matrix.diagonal()
        return reciprocal(np.where(diagonal > _DETERMINED * self.masses, diagonal, 0))

    @cached_property
    def _factors(self) -> Any:
        """The sparse factors of S plus a little on its diagonal; None if they may be large."""
        from scipy.sparse.csgraph import reverse_cuthill_mckee
        from scipy.sparse.linalg import splu

        ridge = np.where(self._scale > 0, 1e-10 * self.matrix.diagonal(), 1 + self.masses)
        matrix = csr_array(self.matrix + diags_array(ridge))
        if len(ridge) ** 2 > 4 * _MOST_FILL:  # the envelope of a banded order bounds the fill
            places = np.argsort(reverse_cuthill_mckee(matrix, symmetric_mode=True))
            first = np.minimum.reduceat(places[matrix.indices], matrix.indptr[:-1])
            if (places - first).sum() > _MOST_FILL:
                return None
        options = {"SymmetricMode": True}
        return splu(matrix.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options=options)

    def _iterate(
        self, targets: Floats, solution: Floats, limits: Floats, steps: int, factors: Any = None
    ) -> bool:
        """Improve ``solution`` by conjugate gradients, and say whether it converged."""
        scale = self._scale
        for target, own, limit in zip(targets.T, solution.T, limits, strict=True):
            residual, direction, last = target - self.matrix @ own, np.zeros(len(own)), np.inf
            for _ in range(steps):
                if (step := scale * residual) @ residual <= limit:
                    break
                step = step if factors is None else factors.solve(residual) * (scale > 0)
                size = step @ residual
                direction, last = step + size / last * direction, size
                moved = self.matrix @ direction
                rate = size / (direction @ moved)
                own += rate * direction
                residual -= rate * moved
            else:
                return False
        return True
