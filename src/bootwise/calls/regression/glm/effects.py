"""Average marginal effects, with the uncertainty that the fit's method gives them."""

from collections.abc import Iterable

import numpy as np

from bootwise.data.changes import Change
from bootwise.display import listed
from bootwise.errors import DataError, MethodError
from bootwise.estimators.glm.marginal import MarginalEffects
from bootwise.estimators.glm.model import GLM
from bootwise.results.uncertainty import Uncertainty
from bootwise.variance.profiled import Profiled


def average_effects(
    model: GLM, found: Uncertainty, changes: Iterable[Change]
) -> tuple[Uncertainty, tuple[str, ...], tuple[str, ...]]:
    """With their names, and notes."""
    design, kept, lost = model.design, [], []
    for change in changes:
        try:
            design.estimable((change.after - change.before).sum(axis=0))
        except DataError:
            lost.append(change.name)
        else:
            before, after = (own[:, design.kept] for own in (change.before, change.after))
            kept.append(change._replace(before=before, after=after))
    if not kept:
        raise MethodError("the model has no variable whose effect can be estimated")
    notes = (f"Aliased, and so without an effect: {listed(lost)}.",) * bool(lost)
    effects, k = MarginalEffects(model, kept), len(kept)
    estimate, gradients = effects(np.tile(model.point, (k, 1)), np.arange(k))
    jacobian = np.linalg.solve(design.transform.T, gradients.T).T.astype(float)
    if isinstance(found, Profiled):
        found = Profiled(found.profile, found.wald.combined(jacobian, estimate), effects)
    else:
        found = found.combined(jacobian, estimate)
    return found, tuple(change.name for change in kept), notes
