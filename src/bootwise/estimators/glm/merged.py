"""A family's fit by Newton's method, from sums over rows that are never all at hand."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from bootwise.arrays import Floats
from bootwise.data.groups import Groups
from bootwise.data.sampling import Sampling
from bootwise.engine.algebra import gram_of, inverse_root, squared_lengths, unit_rows
from bootwise.errors import MethodError
from bootwise.estimators import counted
from bootwise.estimators.glm.families import Family
from bootwise.estimators.glm.model import total_offset
from bootwise.estimators.linearisation import Linearisation, WorkingModel
from bootwise.estimators.regression.merged import MergedFit

_MOST_PASSES = 60
# The gain in log-likelihood at which the last step is taken, which is 1e-4 standard errors long.
_GAIN = 5e-9
# The most that a step can move the rows of a rare level, which the likelihood barely notices.
_LONGEST = 4.0
# Newton's method divides the events of a separated direction by e at each step.
_SEPARATED = 0.01
# On this many events, a symmetric limit is 0.3 standard errors from the profile's.
_FEWEST_EVENTS = 5


def fewest_events(penalised: bool) -> float:
    """On which a coefficient may rest: enough for the default's limits, or else to be finite."""
    return _FEWEST_EVENTS if penalised else _SEPARATED


@dataclass(frozen=True, eq=False)
class Sums:
    """Over some rows, in the coordinates of the basis.

    Attributes
    ----------
    value, gradient, curvature, information : of the log-likelihood; the curvature is damped
    pull : the gradient of Jeffreys's penalty, ½ Σ h (log w)′ x
    fourth : Σ w l⁴ for each coefficient's standardised loadings l; its inverse counts events
    """

    value: float
    gradient: Floats
    curvature: Floats
    information: Floats
    pull: Floats
    fourth: Floats

    def __add__(self, other: "Sums") -> "Sums":
        return Sums(*(own + vars(other)[name] for name, own in vars(self).items()))


@dataclass(frozen=True, eq=False, kw_only=True)
class MergedGLM(MergedFit):
    """The fit at ``point`` on the basis of a `MergedFit`, whose rows end in their outcomes.

    ``root @ root.T`` is the inverse of the information, and ``step`` is the last move, if there
    has been one. ``sampling`` is that of no rows, and tells only which roles there are.
    """

    family: Family
    sampling: Sampling
    unit: float
    point: Floats
    root: Floats
    step: Floats | None = None
    events: Floats = field(default_factory=lambda: np.empty(0))

    def maximised(self, summed: Callable[["MergedGLM"], Sums], penalised: bool) -> "MergedGLM":
        """At the maximum, or as soon as the events are plainly too few. ``summed`` makes a pass.

        The penalty's leverages are those of the step before, so it costs no pass of its own.
        """
        fit, least = self, -np.inf
        for _ in range(_MOST_PASSES):
            sums = summed(fit)
            if not (sums.value >= least and np.isfinite(sums.curvature).all()):
                assert fit.step is not None
                fit = replace(fit, point=fit.point - 0.7 * fit.step, step=0.3 * fit.step)
                continue
            ridge = 1e-14 * np.trace(sums.curvature) * np.eye(len(fit.point))
            root, known = inverse_root(sums.information + ridge), fit.step is not None
            gradient = sums.gradient + (penalised and known) * sums.pull
            step = np.linalg.solve(sums.curvature + ridge, gradient).astype(float)
            gain = step @ gradient / 2
            least = sums.value - len(step) - 1e-10 * abs(sums.value)
            point, events = fit.point + step, 1 / np.maximum(sums.fourth, 1e-300)
            estimate = fit.design.coefficients(point, 0.0)
            fit = replace(fit, estimate=estimate, point=point, root=root, step=step, events=events)
            if known and (
                gain < _GAIN or (gain < 1 and events.min() < fewest_events(penalised) / 2)
            ):
                return fit
        raise MethodError(
            f"the {self.family} fit did not converge in {_MOST_PASSES} passes",
            "rescale extreme values, or load the data into memory",
        )

    @np.errstate(all="ignore")
    def sums(self, values: Floats, rows: Sampling) -> Sums:
        """A row that has just moved far gets its score as extra curvature, which bounds a step."""
        family, (basis, y, eta, sizes) = self.family, self._rows(values, rows)
        masses = counted.times(sizes, rows.freq_weights)
        terms, scores = family.terms(y, eta)
        moves = 1 if self.step is None else np.minimum(np.square(basis @ self.step), 1)
        curvature = family.curvature(y, eta) + np.abs(scores) * moves / _LONGEST
        weights, whitened = masses * family.information(eta), basis @ self.root
        pull = (weights * squared_lengths(whitened) * family.tilt(eta) / 2) @ basis
        loadings = np.square(whitened @ self._directions.T)
        return Sums(
            float(terms @ masses),
            (scores * masses) @ basis,
            gram_of(basis, masses * curvature),
            gram_of(basis, weights),
            pull,
            weights @ np.square(loadings, out=loadings),
        )

    def linearise(
        self, values: Floats, rows: Sampling, cluster: Groups | None = None
    ) -> Linearisation:
        basis, y, eta, sizes = self._rows(values, rows)
        roots = np.sqrt(np.maximum(sizes * self.family.information(eta), 1e-200))
        return Linearisation(
            self.estimate,
            self.transform,
            roots[:, None] * (basis @ self.root),
            (sizes * self.family.terms(y, eta)[1] / roots)[:, None],
            counts=rows.freq_weights,
            cluster=cluster,
            working=WorkingModel(np.inf, shared=roots),
            n_observations=self.scatter.n,
        )

    @property
    def transform(self) -> Floats:
        return self.design.transform @ self.root

    @cached_property
    def _directions(self) -> Floats:
        return unit_rows(self.transform)[0]

    def _rows(self, values: Floats, rows: Sampling) -> tuple[Floats, Floats, Floats, Any]:
        """The basis, the outcome a trial, the linear predictor, and what one copy weighs."""
        basis, n = self.rotated(values)[:, :-1].copy(), len(values)
        trials = np.ones(n) if rows.trials is None else rows.trials
        eta = basis @ self.point + total_offset(n, rows.offset, rows.exposure)
        sizes = counted.times(trials, self.relative_weights(rows)) / self.unit
        return basis, values[:, -1] / trials, eta, sizes
