"""A family fitted to an outcome, by maximum likelihood or with Firth's penalty."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bootwise.arrays import Floats
from bootwise.data.groups import Groups
from bootwise.data.sampling import Sampling
from bootwise.data.units import Units
from bootwise.engine.algebra import squared_lengths, times_triangle
from bootwise.engine.blocks import Block, block_size
from bootwise.engine.run import Run
from bootwise.estimators import counted
from bootwise.estimators.base import Estimator
from bootwise.estimators.glm.families import Family
from bootwise.estimators.glm.information import inverse_roots
from bootwise.estimators.glm.likelihood import Likelihood
from bootwise.estimators.glm.refits import refitted
from bootwise.estimators.glm.separation import has_maximum, moving_along, separating
from bootwise.estimators.linearisation import Linearisation
from bootwise.estimators.regression.design import Design
from bootwise.schemes.base import Scheme

# The gains at which refits stop. A replicate is then within about 1e-4 standard errors.
_TIGHT, _LOOSE = 1e-17, 1e-7
# A step that moves no row's η by more than this is wrong by under half that share of itself.
_ONE_STEP = 2e-3


@dataclass(frozen=True, eq=False)
class GLM(Estimator):
    """``point`` is the fit on the design's basis. Refits are by plain maximum likelihood.

    The likelihood counts the outcome in multiples of ``unit``, which is 1 for counts.
    """

    design: Design
    likelihood: Likelihood
    point: Floats
    sampling: Sampling
    unit: float = 1.0
    penalised: bool = False
    scalar, null = False, 0.0

    @classmethod
    def of(
        cls, design: Design, outcome: Floats, family: Family, sampling: Sampling, penalised: bool
    ) -> "GLM":
        trials = 1.0 if sampling.trials is None else sampling.trials
        y, offset = outcome / trials, total_offset(len(outcome), sampling.offset, sampling.exposure)
        unit = unit_of(outcome, design.masses)
        likelihood = Likelihood(family, design.basis, y, offset, design.masses * trials / unit)
        if not penalised:
            return cls(design, likelihood, likelihood.maximum(), sampling, unit)
        return cls(design, likelihood, likelihood.penalised_maximum(), sampling, unit, True)

    @property
    def family(self) -> Family:
        return self.likelihood.family

    @property
    def cluster(self) -> Groups | None:
        return self.sampling.cluster

    @property
    def names(self) -> tuple[str, ...]:  # type: ignore[override]
        return self.design.names

    @property
    def kappa(self) -> float:
        return self.design.rank / self.design.n

    @cached_property
    def estimate(self) -> Floats:
        return self.design.coefficients(self.point, 0.0)

    @cached_property
    def units(self) -> Units:  # type: ignore[override]
        return self.sampling.units()

    @cached_property
    def eta(self) -> Floats:
        return self.likelihood.predictors(self.point)

    @cached_property
    def trials(self) -> Floats:
        return np.ones(len(self.eta)) if self.sampling.trials is None else self.sampling.trials

    @cached_property
    def sizes(self) -> Floats:
        """What one copy of each row weighs in the likelihood."""
        return self.design.weights * self.trials / self.unit

    @cached_property
    def scores(self) -> Floats:
        """Of one copy of each row, without any penalty."""
        return self.sizes * self.family.terms(self.likelihood.y, self.eta)[1]

    @cached_property
    def weights(self) -> Floats:
        """The information in one copy of each row."""
        return np.maximum(self.sizes * self.family.information(self.eta), 1e-200)

    @cached_property
    def root(self) -> Floats:
        """``root @ root.T`` is the inverse of the information."""
        masses = counted.times(self.weights, self.design.counts)
        return inverse_roots(self.design.basis, masses[None])[0]

    @cached_property
    def whitened(self) -> Floats:
        """The basis in coordinates in which the information is the identity."""
        return times_triangle(self.design.basis, self.root)

    @cached_property
    def separated(self) -> tuple[str, ...]:
        """The columns that leave the plain likelihood without a maximum."""
        if not self.penalised:
            return separating(self.design, self.likelihood, self.point)
        if has_maximum(self.likelihood, self.point, self.root):
            return ()
        return separating(self.design, self.likelihood, self.likelihood.maximum(self.point))

    @cached_property
    def slopes(self) -> Floats:
        parts = self._per_unit_copies(self.scores)[:, None] * self.design.basis
        bread = self.design.transform @ self.root @ self.root.T
        return self.units.centred(bread @ self.units.per_unit(parts.T))

    def at(self, weights: Floats, tolerance: float = _TIGHT) -> Floats:
        masses = self._per_unit_copies(self.units.per_row(weights) * self.sizes)
        return self.refit(self.point, masses, self.likelihood.y[None], tolerance)

    def leave_out(self, run: Run) -> Floats | None:
        """A row that moves the fit little takes one Newton step (Pregibon 1981); others, refits."""
        design, units = self.design, self.units
        if self.cluster or units.stratified or design.effects:
            return None
        weights = self.sizes * self.family.curvature(self.likelihood.y, self.eta)
        root = inverse_roots(design.basis, counted.times(weights, design.counts)[None])[0]
        basis = design.basis @ root
        variances = squared_lengths(basis)
        lengths = self.scores / np.maximum(1 - weights * variances, 1e-300)
        changes = (-lengths[:, None] * basis) @ (design.transform @ root).T
        far = np.abs(lengths) * np.sqrt(variances * variances.max()) > _ONE_STEP
        if (rows := np.flatnonzero(far | (weights * variances > 0.5))).size:

            def task(block: Block) -> Floats:
                copies = np.tile(units.observed, (block.size, 1))
                copies[np.arange(block.size), rows[block.start : block.stop]] -= 1
                return self.at(copies) - self.estimate

            size = self.block_size(len(rows))
            changes[rows] = run.stack(task, len(rows), size, stream="leaving out")
        return changes

    def resample(self, scheme: Scheme, block: Block) -> Floats:
        return self.at(self.drawn_weights(scheme, block), _LOOSE)

    def refit(self, start: Floats, masses: Floats, y: Floats, tolerance: float = _LOOSE) -> Floats:
        """The coefficients of `refitted`, with NaN for those that are undetermined or infinite."""
        tolerance = max(tolerance, 1e-12 * self.likelihood.rounding)
        points, lost = refitted(self.likelihood, start, masses, y, tolerance)
        estimates = points @ self.design.transform.T
        for b, null in lost.items():
            estimates[b, moving_along(self.design, null)] = np.nan
        return estimates

    def linearise(self, **more: Any) -> Linearisation:
        """The last step of iteratively reweighted least squares, as R's ``sandwich`` has it."""
        roots = np.sqrt(self.weights)
        return Linearisation(
            self.estimate,
            self.design.transform @ self.root,
            roots[:, None] * self.whitened,
            (self.scores / roots)[:, None],
            counts=self.design.counts,
            cluster=self.cluster,
            second_cluster=self.sampling.second_cluster,
            time=self.sampling.time,
            **more,
        )

    def block_size(self, total: int, scheme: Scheme | None = None) -> int:
        n, p = self.design.basis.shape
        seconds = n * (1e-7 + 2e-11 * p**2)
        return block_size(total, seconds_each=seconds, bytes_each=256 * n + 32 * p**2)

    def _per_unit_copies(self, values: Floats) -> Floats:
        """A cluster holds all the copies of its rows; otherwise each copy is a unit."""
        return counted.times(values, self.design.counts if self.cluster else None)


def are_counts(outcome: Floats) -> bool:
    return bool((outcome == np.rint(outcome)).all() and outcome.max(initial=0) < 2**53)


def unit_of(outcome: Floats, masses: Floats) -> float:
    """1 for counts. Other outcomes get one so small that the penalty only keeps the fit finite."""
    return 1.0 if are_counts(outcome) else 1e-3 * float(masses @ outcome / masses.sum())


def total_offset(n: int, offset: Floats | None, exposure: Floats | None) -> Floats:
    """The part of the linear predictor that has no coefficient."""
    total = np.zeros(n) if offset is None else offset
    return total if exposure is None else total + np.log(exposure)
