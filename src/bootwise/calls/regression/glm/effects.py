"""Average marginal effects, with the uncertainty that the fit's method gives them."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np

from bootwise.arrays import Floats
from bootwise.data.changes import Change
from bootwise.display import listed
from bootwise.errors import DataError, MethodError
from bootwise.estimators.glm.marginal import MarginalEffects
from bootwise.estimators.glm.model import GLM
from bootwise.estimators.regression.design import Design
from bootwise.results.composite import Wrapper
from bootwise.results.curves import Curve
from bootwise.results.function import Function
from bootwise.results.uncertainty import Uncertainty
from bootwise.variance.profiled import Profiled


def average_effects(
    model: GLM, found: Uncertainty, changes: Iterable[Change]
) -> tuple[Uncertainty, tuple[str, ...], tuple[str, ...]]:
    """With their names, and notes."""
    each = [(change.name, _on_kept_columns(model.design, change)) for change in changes]
    kept, lost = [own for _, own in each if own], [name for name, own in each if not own]
    if not kept:
        raise MethodError("the model has no variable whose effect can be estimated")
    notes = (f"Aliased, and so without an effect: {listed(lost)}.",) * bool(lost)
    effects, names = MarginalEffects(model, kept), tuple(change.name for change in kept)
    estimate, jacobian = _at_fit(effects)
    if isinstance(found, Profiled):
        effects = effects.calibrated()
        centre, jacobian = _at_fit(effects)
        wald = found.wald.combined(jacobian, estimate)
        found = Profiled(found.profile, wald, effects, estimate - centre, effects.spread())
    elif found.replicates is None:
        found = found.combined(jacobian, estimate)
    else:
        function = partial(_at_coefficients, effects)
        found = found.mapped(
            Function(function, found.estimate, found.se, estimate, vectorized=True)
        )
    for name, curve in found.curves.items():
        found.curves[name] = _InRange(curve, _largest(effects))
    return found, names, notes


def _on_kept_columns(design: Design, change: Change) -> Change | None:
    """None if aliasing leaves the change undetermined."""
    if design.kept.all():
        return change
    try:
        design.estimable((change.after - change.before).sum(axis=0))
    except DataError:
        return None
    return change._replace(before=change.before[:, design.kept], after=change.after[:, design.kept])


def _at_fit(effects: MarginalEffects) -> tuple[Floats, Floats]:
    """The effects, and their slopes in the coefficients."""
    model, k = effects.model, len(effects.changes)
    values, gradients = effects(np.tile(model.point, (k, 1)), np.arange(k))
    return values, gradients @ np.linalg.inv(model.design.transform)


def _at_coefficients(effects: MarginalEffects, coefficients: Floats) -> Floats:
    points = np.atleast_2d(coefficients) @ np.linalg.inv(effects.model.design.transform).T
    blocks = np.array_split(points, -(-len(points) * len(effects.shares) // 2**18))
    each = range(len(effects.changes))
    parts = [[effects.by_row(own, j) @ effects.shares for j in each] for own in blocks if len(own)]
    return np.concatenate(parts, axis=1).T


def _largest(effects: MarginalEffects) -> Floats:
    """A change of level moves a probability by at most 1."""
    most = effects.model.family.bounds[1]
    return np.array([most if own.step is None else np.inf for own in effects.changes])


@dataclass(frozen=True, eq=False)
class _InRange(Wrapper):
    inner: Curve
    largest: Floats

    def limit(self, z: Floats) -> Floats:
        return np.clip(self.inner.limit(z), -self.largest, self.largest)

    def end(self, side: int) -> Floats:
        return side * self.largest

    def tail(self, null: Floats, side: int) -> Floats:
        return self.inner.tail(null, side)
