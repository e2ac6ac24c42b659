"""A loss fitted to a response: settles the scale and picks the solver."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from bootwise.arrays import Floats, Ints
from bootwise.data.groups import Groups
from bootwise.data.sampling import Sampling
from bootwise.data.units import Units
from bootwise.engine.algebra import gram_of
from bootwise.engine.blocks import block_size
from bootwise.engine.run import Run
from bootwise.errors import MethodError, argument
from bootwise.estimators import counted
from bootwise.estimators.base import Estimator
from bootwise.estimators.counted import Counts
from bootwise.estimators.linearisation import Linearisation
from bootwise.estimators.regression.design import Design
from bootwise.estimators.regression.leave_out import left_out_changes
from bootwise.estimators.regression.solvers.fit import Fit
from bootwise.estimators.regression.solvers.huber import HuberFit
from bootwise.estimators.regression.solvers.huber_mad import NORMAL_MAD, HuberMadFit, mad_scale
from bootwise.estimators.regression.solvers.least_squares import LeastSquaresFit
from bootwise.estimators.regression.solvers.quantile import QuantileFit
from bootwise.estimators.regression.solvers.ties import snapped
from bootwise.estimators.regression.tuning import TUNING
from bootwise.estimators.regression.working.curvature import second_derivatives, window_count
from bootwise.losses import Absolute, Huber, Loss, PiecewiseLinear, Smooth
from bootwise.schemes.base import Scheme


@dataclass(frozen=True, eq=False)
class Model(Estimator):
    """``loss`` is as it was asked for; ``fit.loss`` has its scale settled."""

    loss: Loss
    fit: Fit
    scale: float
    coefficients: Floats
    response: Floats
    sampling: Sampling
    scalar, null = False, 0.0

    @classmethod
    def of(cls, design: Design, response: Floats, loss: Loss, sampling: Sampling) -> "Model":
        centre = float(np.median(response[:1001])) if design.constant.any() else 0.0
        fit, scale = fit_loss(design, response - centre, loss, 4 * np.spacing(abs(centre)))
        coefficients = design.coefficients(fit.solution, centre)
        if isinstance(fit, QuantileFit):
            coefficients = snapped(coefficients)
        return cls(loss, fit, scale, coefficients, response, sampling)

    def take(self, rows: Ints, counts: Counts) -> "Model":
        """The same model, with its copies shared out anew among ``rows``, which may repeat."""
        sampling = replace(self.sampling.take(rows), freq_weights=counts)
        return replace(
            self, fit=self.fit.take(rows, counts), response=self.response[rows], sampling=sampling
        )

    def with_distinct_scores(self) -> "Model":
        """The same model, with `Fit.unlike_copies` in rows of their own."""
        if (found := self.fit.unlike_copies()) is None:
            return self
        model = self.take(*found[:2])
        return replace(model, fit=replace(model.fit, scores=found[2]))

    @property
    def cluster(self) -> Groups | None:
        return self.sampling.cluster

    @property
    def design(self) -> Design:
        return self.fit.design

    @property
    def names(self) -> tuple[str, ...]:  # type: ignore[override]
        return self.design.names

    @property
    def estimate(self) -> Floats:
        return self.coefficients

    @property
    def holds_gil(self) -> bool:
        return self.fit.holds_gil

    @cached_property
    def units(self) -> Units:  # type: ignore[override]
        return self.sampling.units()

    @property
    def _copies_in_unit(self) -> Counts:
        """A cluster holds all the copies of its rows; otherwise each copy is a unit."""
        return self.design.counts if self.cluster else None

    @cached_property
    def slopes(self) -> Floats:
        """In proportion to the true ones, where all rows' scores are equally steep."""
        scores = counted.times(self.design.weights * self.fit.scores, self._copies_in_unit)
        scores = scores[:, None] * self.design.basis
        return self.units.centred(self.design.transform @ self.units.per_unit(scores.T))

    def at(self, weights: Floats) -> Floats:
        copies = counted.times(self.units.per_row(weights), self._copies_in_unit)
        return self.coefficients + self.fit.reweighted(copies)

    def linearise(self) -> Linearisation:
        """The bread is (Σ w ψ′(e) x xᵀ)⁻¹, with a kink in ψ smoothed (Huber 1967; Powell 1991)."""
        model = self.with_distinct_scores()
        design, fit = model.design, model.fit
        transform, basis = design.transform, design.weighted_basis
        if not isinstance(fit, LeastSquaresFit) and fit.residuals.any():
            if self.tied:
                raise MethodError(
                    "so many responses lie exactly on the fit that the errors have no density",
                    f"use {argument('method', 'auto')}",
                )
            hessian = gram_of(basis, counted.times(_curvature(fit), design.counts))
            transform = np.linalg.solve(hessian, transform.T).T.astype(float)
        scores = design.weighted(fit.scores)[:, None]
        weights = design.weights if design.is_weighted else None
        return model.linearisation(transform, basis, scores, weights=weights)

    def linearisation(
        self, transform: Floats, basis: Floats, scores: Floats, **more: Any
    ) -> Linearisation:
        """With those parts, and all that the design and the sampling settle."""
        return Linearisation(
            self.estimate,
            transform,
            basis,
            scores,
            counts=self.design.counts,
            cluster=self.cluster,
            effects=self.design.effects,
            second_cluster=self.sampling.second_cluster,
            time=self.sampling.time,
            **more,
        )

    def leave_out(self, run: Run) -> Floats | None:
        return None if self.units.stratified else left_out_changes(self.fit, self.cluster, run)

    def block_size(self, total: int, scheme: Scheme | None = None) -> int:
        return block_size(
            total,
            seconds_each=self.fit.seconds(),
            bytes_each=8 * len(self.design.basis),
            fewest=self.fit.batch,
        )

    @property
    def kappa(self) -> float:
        return self.design.rank / self.design.n

    @property
    def tied(self) -> bool:
        """Whether so many responses lie exactly on a quantile fit that errors have no density."""
        if not isinstance(self.fit, QuantileFit):
            return False
        ties = self.design.count(self.fit.residuals == 0) - self.design.p
        return ties > window_count(self.fit) / 2

    @property
    def discrete(self) -> bool:
        """Whether a quantile fit is `tied`, or lies among responses of only a few values.

        It then jumps between those values, and no standard error describes it. Resampling few
        clusters is too narrow, so with clusters only a tied fit counts.
        """
        if self.tied or self.cluster or not isinstance(self.fit, QuantileFit):
            return self.tied
        design, sizes = self.design, np.abs(self.fit.residuals)
        edge = counted.ranked(sizes, design.p + window_count(self.fit) - 1, design.counts)
        near = sizes <= edge * (1 + 1e-7)
        values = np.unique(self.response[near], return_inverse=True)[1]
        copies = np.bincount(values, counted.take(design.counts, near))
        return bool(sizes.any() and copies @ (copies - 1) > TUNING.repeats * copies.sum() ** 2)


def _curvature(fit: Fit) -> Floats:
    """ψ′ at each residual, kept above zero: the rows that have any need not span the design."""
    loss = fit.loss
    each = (
        loss.psi_prime(fit.residuals)
        if isinstance(loss, Huber | Smooth)
        else second_derivatives(fit)
    )
    return each + 1e-10 * each.max()


def robust_scale(design: Design, residuals: Floats, basic: Ints) -> float:
    """The normalised median of the absolute residuals but the p ``basic`` ones, which are zero.

    With them it would fall to zero as p/n nears 1/2 (Hill and Holland 1977).
    """
    sizes = np.abs(residuals)
    copies = counted.times(np.ones(len(sizes)), design.counts)
    copies[basic] -= 1
    free = copies > 0
    if np.ptp(design.weights[free]):
        masses = copies * design.weights
        return float(np.quantile(sizes, 0.5, weights=masses, method="inverted_cdf")) / NORMAL_MAD
    return counted.median(sizes[free], None if design.counts is None else copies[free]) / NORMAL_MAD


def fit_loss(design: Design, response: Floats, loss: Loss, rounding: float) -> tuple[Fit, float]:
    """The fit and its scale, which counts as zero up to ``rounding``."""
    if isinstance(loss, PiecewiseLinear):
        quantile = QuantileFit.of(design, response, loss)
        return quantile, robust_scale(design, quantile.residuals, quantile.start.rows)
    linear = LeastSquaresFit.of(design, response)
    if not isinstance(loss, Huber | Smooth):
        return linear, linear.sigma

    absolute = None
    if loss.scale is None or isinstance(loss.scale, str):
        absolute = QuantileFit.of(design, response, Absolute())
        scale = robust_scale(design, absolute.residuals, absolute.start.rows)
        if isinstance(loss, Huber) and loss.scale == "mad" and scale > rounding:
            scale = mad_scale(design, response, loss.k, scale)
    else:
        scale = float(loss.scale)
    if scale <= rounding:
        return absolute or QuantileFit.of(design, response, Absolute()), 0.0

    if isinstance(loss, Smooth):
        from bootwise.estimators.regression.solvers.smooth import SmoothFit

        return SmoothFit.of(design, response, replace(loss, scale=scale), linear.solution), scale
    fit = HuberFit.of(design, response, replace(loss, scale=scale), linear.solution)
    return HuberMadFit(**vars(fit)) if loss.scale == "mad" else fit, scale
