"""What a reader should know about a fit, whatever the method of inference."""

from collections.abc import Iterator

import numpy as np

from bootwise.arrays import Floats
from bootwise.display import listed
from bootwise.engine.algebra import squared_lengths, times_triangle, unit_rows
from bootwise.errors import argument
from bootwise.estimators.hat import EXACT_LEVERAGE, summing_matrix
from bootwise.estimators.linearisation import Linearisation
from bootwise.estimators.regression.design import Coordinates
from bootwise.estimators.regression.model import Model
from bootwise.estimators.regression.solvers.quantile import QuantileFit
from bootwise.losses import Huber, Smooth, Squared

_FEW_UNITS = 3
# Rows under this leverage add less than it to Σ s², since a row's share s is at most its leverage.
_LEAST_LEVERAGE = 1e-4


def variance_shares(linear: Linearisation) -> Floats:
    """With s a row's share of each coefficient's variance: Σ s by cluster, or else Σ s².

    Both add up over partitions of the rows.
    """
    rows = slice(None) if linear.cluster else squared_lengths(linear.basis) > _LEAST_LEVERAGE
    directions = unit_rows(linear.transform)[0]
    shares = times_triangle(linear.basis[rows], directions, transposed=True) ** 2
    copies = shares if linear.counts is None else linear.counts[rows, None] * shares
    if linear.cluster:
        return summing_matrix(linear.cluster) @ copies
    return np.einsum("ij,ij->j", copies, shares)


def weakly_determined(names: tuple[str, ...], shares: Floats) -> tuple[str, ...]:
    """The coefficients with under three units in effect, 1 / Σ s², from `variance_shares`."""
    squares = shares if shares.ndim == 1 else np.einsum("gj,gj->j", shares, shares)
    return tuple(
        name for name, own in zip(names, squares, strict=True) if _FEW_UNITS * own > 1 + 1e-9
    )


def weak_in(model: Model) -> tuple[str, ...]:
    """`weakly_determined`, by the design alone whatever the loss."""
    design = model.design
    linear = model.linearisation(design.transform, design.weighted_basis, model.fit.scores[:, None])
    if model.cluster is None and squared_lengths(linear.basis).max() < 1 / _FEW_UNITS:
        return ()
    return weakly_determined(design.names, variance_shares(linear))


def column_notes(design: Coordinates, weak: tuple[str, ...], clustered: bool) -> Iterator[str]:
    if design.aliased:
        others = "the absorbed effects or " * bool(getattr(design, "effects", None))
        yield f"Aliased with {others}other columns, and left out: {listed(design.aliased)}."
    if design.confounded:
        yield (
            f"Not identified: {listed(design.confounded)}. These take up the effects of the "
            "columns left out, and would change if others had been left out instead."
        )
    if weak:
        unit = "clusters" if clustered else "rows"
        yield f"Weakly determined, by fewer than {_FEW_UNITS} {unit} in effect: {listed(weak)}."


def r_squared(model: Model) -> tuple[float | None, float | None]:
    """Of least squares, as R has it; and of what any absorbed effects leave."""
    design, fit = model.design, model.fit
    if not isinstance(model.loss, Squared):
        return None, None
    centred, masses = model.response, design.masses
    if (
        design.effects
        or design.constant.any()
        or np.isclose(np.sum(design.project(np.ones(len(masses))) ** 2), design.n)
    ):
        centred = centred - masses @ centred / design.n
    total, left = (np.einsum("i,i,i", masses, own, own) for own in (centred, fit.residuals))
    within = left + fit.solution @ fit.solution if design.effects else 0
    return float(1 - left / total) if total else None, float(1 - left / within) if within else None


def notes(model: Model, weak: tuple[str, ...], by_default: bool) -> Iterator[str]:
    """The default has its own note on few clusters."""
    design, residuals, clustered = model.design, model.fit.residuals, model.cluster is not None
    yield from column_notes(design, () if clustered and by_default else weak, clustered)
    if design.effects:
        if alone := np.count_nonzero(design.effects.singletons):
            yield f"Rows alone in an absorbed level, which tell nothing of the slopes: {alone}."
    elif exact := np.count_nonzero(design.leverage > 1 - EXACT_LEVERAGE):
        yield f"Rows of leverage 1, which are fitted exactly and show no error: {exact}."
    if not residuals.any():
        yield "This is an exact fit: every residual is zero, and so are the standard errors."
    elif model.scale == 0 and isinstance(model.loss, Huber | Smooth):
        zeros = design.count(residuals == 0)
        cause = f"This is an exact fit to {zeros} of {design.n} rows. " * (model.loss.scale != 0)
        yield f"{cause}With zero scale, the loss is its absolute-loss limit."


def zero_width_notes(model: Model, changes: Floats, tails: float) -> Iterator[str]:
    """Why some intervals are points, which they are if only ``tails`` of the refits move."""
    if not isinstance(fit := getattr(model, "fit", None), QuantileFit) or not fit.residuals.any():
        return
    residuals, weights = fit.residuals, model.design.masses
    sizes = np.abs(changes)
    if (flat := np.mean(~(sizes <= 1e-10 * np.fmax.reduce(sizes)), axis=0) <= tails).any():
        below, upto = (
            np.average(rows, weights=weights) for rows in (residuals < 0, residuals <= 0)
        )
        yield (
            f"Intervals of zero width: {listed(model.design.names, flat)}. {upto - below:.0%} of "
            "the responses lie exactly on the fit and hold it still, so it says nothing of the "
            f"others. Use {argument('loss', 'squared')} for effects on the mean, or a quantile "
            f"outside {below:.2f} to {upto:.2f}."
        )
