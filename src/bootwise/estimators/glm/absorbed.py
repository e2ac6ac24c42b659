"""Poisson regression with absorbed effects, by iteratively reweighted least squares."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np

from bootwise.arrays import Bools, Floats
from bootwise.data.groups import Groups
from bootwise.data.model_frame import ModelFrame
from bootwise.engine.algebra import squared_lengths
from bootwise.engine.blocks import block_size
from bootwise.engine.interrupt import stop_if_abandoned
from bootwise.errors import MethodError
from bootwise.estimators import counted
from bootwise.estimators.effects.effects import Effects
from bootwise.estimators.effects.tables import totals
from bootwise.estimators.glm.families import Poisson
from bootwise.estimators.glm.likelihood import Likelihood
from bootwise.estimators.glm.model import GLM, total_offset, unit_of
from bootwise.estimators.glm.separation import moving_along
from bootwise.estimators.linearisation import Linearisation
from bootwise.estimators.regression.design import Design
from bootwise.estimators.regression.model import Model
from bootwise.losses import Squared
from bootwise.schemes.base import Scheme

# The mean squared step in η after which the next is negligible.
_SETTLED = 1e-9
# A direction is given up once it has about this share of the information that it had.
_LOST = 1e-6
_MOST_STEPS = 200


def in_levels_with_events(factors: tuple[Groups, ...], events: Floats) -> Bools:
    """The other rows have an effect of −∞, are fitted exactly, and tell nothing of the slopes."""
    return np.logical_and.reduce([(totals(own, events) > 0)[own.codes] for own in factors])


@dataclass(frozen=True, eq=False, kw_only=True)
class AbsorbedPoisson(GLM):
    """``working`` is the last weighted least squares, and ``design`` has its columns.

    Firth's penalty is on the slopes' information alone, since the effects do not bias them.
    """

    working: Model
    infinite: tuple[str, ...]

    @classmethod
    def of_table(cls, table: ModelFrame, penalised: bool) -> "AbsorbedPoisson":
        """Every level must have an event."""
        rows, y, counts = table.sampling, table.response, table.sampling.freq_weights
        weights = np.ones(len(y))
        if rows.weights is not None:
            weights = rows.weights / counted.mean(rows.weights, counts)
        masses, offset = (
            counted.times(weights, counts),
            total_offset(len(y), rows.offset, rows.exposure),
        )
        unit, factors = unit_of(y, masses), list(rows.absorbed.values())

        def design_at(eta: Floats) -> Design:
            own = weights * np.exp(eta)
            return Design.of(table.matrix, table.names, own, table.precedence, counts, factors)

        eta = offset
        for factor in factors:  # each factor's exact fit, given the others
            ratios = totals(factor, masses * y) / totals(factor, masses * np.exp(eta))
            eta = eta + np.log(ratios)[factor.codes]
        first = design_at(eta)
        assert first.effects is not None
        halves = np.divide(0.5 * unit, masses) if penalised else None
        eta, outcome, lost = _maximised(first.effects, first.basis, y, masses, eta, halves)
        # The penalty supplies half an event. Under separation, that is all that some row has.
        if penalised and ((outcome - y) * np.exp(-eta))[y == 0].max(initial=0) > 0.5:
            lost = _maximised(first.effects, first.basis, y, masses, eta, None)[2]
        infinite = tuple(compress(first.names, moving_along(first, lost)))
        design = design_at(eta)
        if design.p < first.p:
            raise _not_converged()
        working = Model.of(design, eta - offset + outcome * np.exp(-eta) - 1, Squared(), rows)
        scale = float(np.sqrt(design.n / (masses @ np.exp(eta))))
        eta, point = offset + working.response - working.fit.residuals, working.fit.solution
        likelihood = Likelihood(
            Poisson(), design.basis, y, eta - design.basis @ point, masses / unit
        )
        fitted = replace(design, weights=weights), likelihood, point, rows, unit, penalised
        return cls(*fitted, working=replace(working, scale=scale), infinite=infinite)

    @cached_property
    def separated(self) -> tuple[str, ...]:
        return self.infinite

    def refit(self, start: Floats, masses: Floats, y: Floats, tolerance: float = 0) -> Floats:
        estimates = np.empty((len(masses), self.design.p))
        for own, estimate in zip(masses, estimates, strict=True):
            point, null = self._refit(own)
            estimate[:] = np.where(
                moving_along(self.design, null), np.nan, self.design.transform @ point
            )
        return estimates

    def linearise(self, **more: Any) -> Linearisation:
        return replace(self.working.linearise(), weights=None, **more)

    def block_size(self, total: int, scheme: Scheme | None = None) -> int:
        return block_size(
            total, seconds_each=2e-3 + 3e-7 * len(self.eta), bytes_each=32 * len(self.eta)
        )

    def _refit(self, masses: Floats) -> tuple[Floats, Floats]:
        """The plain fit on the basis, and the directions in which it has no information left."""
        effects, basis, y = self.design.effects, self.design.basis, self.likelihood.y
        assert effects is not None
        masses = masses * in_levels_with_events(effects.factors, masses * y)
        eta, _, lost = _maximised(effects, basis, y, masses, self.eta, None)
        weights = masses * np.exp(eta)
        within = effects.reweighted(weights).residuals(np.column_stack([eta - self.eta, basis]))
        gram = (within.T * weights) @ within
        return self.point + np.linalg.pinv(gram[1:, 1:], hermitian=True) @ gram[0, 1:], lost


def _maximised(
    effects: Effects,
    basis: Floats,
    y: Floats,
    masses: Floats,
    eta: Floats,
    halves: Floats | None,
) -> tuple[Floats, Floats, Floats]:
    """The linear predictors; the outcomes, with any penalty's ``halves`` × leverage added; and the
    directions, in columns, that have lost their information."""
    columns, outcome, mean = np.column_stack([y, basis]), y, np.exp(eta)
    for _ in range(_MOST_STEPS):
        stop_if_abandoned()
        weights = masses * mean
        columns[:, 0] = errors = outcome / mean - 1
        columns = effects.reweighted(weights).residuals(columns)
        gram = (columns.T * weights) @ columns
        values, vectors = np.linalg.eigh(gram[1:, 1:])
        shares = values / weights.sum() * effects.masses.sum()
        root = vectors * np.where(shares > _LOST / 100, np.abs(values) + 1e-300, np.inf) ** -0.5
        slopes = root @ (gram[0, 1:] @ root)
        step = np.where(weights > 0, errors - columns @ np.append(1, -slopes), 0)
        size = weights @ np.square(step) / weights.sum() + slopes @ slopes / effects.masses.sum()
        # A whole step overshoots where it raises the means more than it gains by the outcomes.
        while np.abs(step).max() > 0.5 and not _gain(outcome, mean, masses, step) > 0:
            step /= 2
        eta = np.maximum(eta + step, -600)
        mean, before = np.exp(eta), outcome
        if halves is not None:
            outcome = y + halves * weights * squared_lengths(columns[:, 1:] @ root)
            size += (masses @ np.abs(outcome - before)) ** 2 / weights.sum() / len(gram)
        if size < _SETTLED:
            return eta, outcome, vectors[:, shares < _LOST]
    raise _not_converged()


@np.errstate(over="ignore", invalid="ignore")
def _gain(y: Floats, mean: Floats, masses: Floats, step: Floats) -> float:
    return float(masses @ (y * step - mean * np.expm1(step)))


def _not_converged() -> MethodError:
    return MethodError(
        "the Poisson fit with absorbed effects did not reach its optimality condition",
        "remove nearly collinear predictors or rescale extreme values",
    )
