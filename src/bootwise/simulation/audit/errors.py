"""A law for a regression's errors, without the shrinkage and noise that residuals have.

A row's error when it is left out is its own error plus normal noise of known variance (El Karoui
2018). The scales and the shape of the errors are both fitted with that noise in the likelihood.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri

from bootwise.arrays import Floats
from bootwise.estimators.hat import EXACT_LEVERAGE
from bootwise.estimators.regression.location import location
from bootwise.estimators.regression.model import Model
from bootwise.estimators.regression.solvers.huber_mad import NORMAL_MAD
from bootwise.estimators.regression.solvers.least_squares import LeastSquaresFit
from bootwise.estimators.regression.tuning import TUNING
from bootwise.estimators.regression.working.curvature import Curvature
from bootwise.estimators.regression.working.leave_one_out import LeaveOneOut
from bootwise.estimators.regression.working.scales import ScaleModel, candidate_features
from bootwise.losses import Huber, PiecewiseLinear, Smooth
from bootwise.simulation.audit.dependence import Dependence, Residuals, is_dependent

_MOST_ROWS = 20_000
# Stopping early keeps the law smooth; the exact maximum of the likelihood is a few spikes.
_EM_STEPS = 60
# The larger of two squared normal scores passes this once in twenty times.
_CHANCE = 5.0
_LEVELS = (np.arange(_MOST_ROWS) + 0.5) / _MOST_ROWS


@dataclass(frozen=True, eq=False)
class ErrorModel:
    """Row i's error is ``scales[i]`` times a draw from one law, less ``centres[i]``.

    The law has the quantiles ``values`` at ``levels``. The draws' normal scores have the given
    ``dependence``. ``drivers`` names what the scales depend on.
    """

    levels: Floats
    values: Floats
    scales: Floats
    drivers: tuple[str, ...] = ()
    centres: Floats | float = 0.0
    dependence: Dependence | None = None

    @classmethod
    def of(cls, model: Model, independent: bool = False) -> "ErrorModel":
        design, dependent = model.design, is_dependent(model.sampling) and not independent
        if model.tied or model.scale == 0:  # the errors have no density to recover
            levels, ones = np.linspace(0, 1, design.n), np.ones(design.n)
            dependence = dependence_of(model, ones)[0] if dependent else None
            errors = cls(levels, np.sort(model.fit.residuals), ones, dependence=dependence)
        else:
            errors = cls._recovered(model, dependent)
        return replace(errors, centres=_centres(model, errors))

    @classmethod
    def _recovered(cls, model: Model, dependent: bool) -> "ErrorModel":
        loo, dependence = _leave_one_out(model), None
        scales, drivers = _scales(model, loo, dependent)
        if dependent:
            dependence, factors = dependence_of(model, scales)
            scales, drivers = scales * factors, drivers + ("the cluster",) * bool(np.ptp(factors))
        # Effects take out most of a lasting shock, and leave nothing to show its shape.
        if dependence and model.design.effects and sum(dependence.shares.values()) > 0.5:
            errors = cls.normal(scales, drivers)
        else:
            free = model.design.leverage < 1 - EXACT_LEVERAGE
            noise = loo.prediction_variances / scales**2
            errors = cls(*deconvolved((loo.errors / scales)[free], noise[free]), scales, drivers)
        if dependence is None:
            return errors
        return replace(errors, scales=scales * dependence.sd, dependence=dependence)

    @classmethod
    def normal(cls, scales: Floats, drivers: tuple[str, ...] = ()) -> "ErrorModel":
        return cls(_LEVELS, ndtri(_LEVELS), scales, drivers)

    @property
    def is_normal(self) -> bool:
        return np.array_equal(self.values, ndtri(self.levels))

    @cached_property
    def quantiles(self) -> Floats:
        """Evenly spaced quantiles of the law."""
        return np.interp(_LEVELS, self.levels, self.values)

    def draw(self, rng: np.random.Generator) -> Floats:
        """(n,): as a response, its true coefficients are zero."""
        return self.at(self.chances(rng))

    def chances(self, rng: np.random.Generator) -> Floats:
        """(n,): uniform levels, joined within clusters by a Gaussian copula."""
        if self.dependence is None:
            return rng.random(len(self.scales))
        return ndtr(self.dependence.draw(rng))

    def at(self, chances: Floats) -> Floats:
        """(n,): each row's error at its level. Evenly spaced quantiles need no search."""
        places = np.clip(chances * _MOST_ROWS - 0.5, 0, _MOST_ROWS - 1.001)
        below = places.astype(np.int64)
        low, high = self.quantiles[below], self.quantiles[below + 1]
        return self.scales * (low + (places - below) * (high - low)) - self.centres


def deconvolved(observed: Floats, noise: Floats) -> tuple[Floats, Floats]:
    """Levels and quantiles of the law that gives ``observed`` under noise of variance ``noise``.

    It is a mixture of normals, fitted by EM. They widen toward the tails, where they also reach
    any gross outliers. An asymmetry that chance explains is left out: it would bias the intercept.
    """
    rows = np.argsort(observed)[:: -(-len(observed) // _MOST_ROWS)]
    observed, noise, centre = observed[rows], noise[rows], np.median(observed)
    shrunk = (observed - centre) / np.sqrt(1 + noise)
    unit = 2 * (np.median(np.abs(shrunk)) / NORMAL_MAD or np.abs(shrunk).mean())
    extent = np.arcsinh(np.abs(observed - centre).max() / unit)
    step = max(0.35 * len(observed) ** -0.2, extent / 150)
    grid = step * np.arange(-np.ceil(extent / step), np.ceil(extent / step) + 1)
    means, sds = centre + unit * np.sinh(grid), unit * step * np.cosh(grid)

    variances = sds**2 + noise[:, None]
    likelihood = np.exp(-((observed[:, None] - means) ** 2) / variances / 2) / np.sqrt(variances)
    masses = np.exp(-(((centre + shrunk[:, None] - means) / sds) ** 2) / 8).sum(axis=0) + 1e-3
    for _ in range(_EM_STEPS):
        masses *= (1 / (likelihood @ masses)) @ likelihood / len(observed)
    masses += (masses[::-1] - masses) / 2 * _chance_share(2 * shrunk / unit)
    values = centre + unit * np.sinh(np.arange(grid[0] - 3 * step, grid[-1] + 3 * step, step / 8))
    cdf = ndtr((values[:, None] - means) / sds) @ masses
    return (cdf - cdf[0]) / (cdf[-1] - cdf[0]), values


def _chance_share(standardised: Floats) -> float:
    """How much of the asymmetry of errors about their median may be chance, from 0 to 1.

    Under symmetry, Huber's estimates of location agree whatever their thresholds.
    """
    steps = []
    for edge in (0.3, 1.5, 1e100):
        inside = max(float(np.mean(np.abs(standardised) <= edge)), 0.01)
        steps.append(np.clip(standardised, -edge, edge) / inside)
    gaps = np.diff(steps, axis=0)
    evidence = len(standardised) * gaps.mean(axis=1) ** 2 / (gaps.var(axis=1) + 1e-300)
    return float(_CHANCE / max(evidence.max(), _CHANCE)) ** 3


def _leave_one_out(model: Model) -> LeaveOneOut:
    """The rows' leave-one-out errors, with the variance of their noise."""
    fit, design = model.fit, model.design
    if design.effects:
        m, variances = np.maximum(1 - design.leverage, 1e-4), model.scale**2 / design.weights
        prox, weights = (1 - m) / m, design.weights
        return LeaveOneOut(
            fit.residuals / m, variances**0.5, prox * variances, prox, variances, weights, variances
        )
    if isinstance(fit, LeastSquaresFit):
        squares, df = design.weights * fit.residuals**2, design.n - design.p
        # One gross outlier would leak into all the other rows, and pass for a pattern there.
        outlier = squares.max() > max(0.1, 15 / df) * squares.sum()
        pilot = Model.of(design, fit.residuals, Huber(), model.sampling) if outlier else None
        if pilot is None or pilot.scale == 0:
            return LeaveOneOut.of(fit, Curvature(np.ones(design.n), df), set())
        fit = pilot.fit
    return LeaveOneOut.of(fit, Curvature.of(fit), set())


def _scales(model: Model, loo: LeaveOneOut, dependent: bool) -> tuple[Floats, tuple[str, ...]]:
    """The rows' scales, from the default method's features and also from the fitted values."""
    design = model.design
    fitted = design.basis @ model.fit.solution
    labels = [*design.names, *design.names, "the leverage", "the weight"]
    features = candidate_features(design)
    # Fitted values that are mostly noise depend on the rows' own errors, and would fake a pattern.
    if fitted.var() > 4 * max(loo.prediction_variances.mean(), model.kappa * model.scale**2):
        bent = np.arcsinh((fitted - fitted.mean()) / fitted.std())
        more = [(f - f.mean()) / f.std() for f in (bent, np.abs(bent)) if f.std() > 1e-7]
        features, labels = np.vstack([features, *more]), labels + ["the fitted value"] * len(more)
    if dependent:
        features[~_residuals(model, design.weights**-0.5).patterned(model.sampling, features)] = 0
    target = float(np.minimum((loo.errors / loo.rms) ** 2, TUNING.cap).mean())
    level = np.full(design.n, np.median(loo.scales))
    scale_model = ScaleModel(loo.errors, loo.prediction_variances, target)
    chosen, scales = scale_model.select(features, scale_model.fit(features[:0], level))
    places = (chosen @ features.T).round(6).argmax(axis=1)
    return scales, tuple(dict.fromkeys(labels[at] for at in places))


def dependence_of(model: Model, scales: Floats) -> tuple[Dependence, Floats]:
    """`Residuals.dependence` of errors with those ``scales``."""
    return _residuals(model, scales).dependence(
        model.sampling, model.design, model.design.unit_transform
    )


def _residuals(model: Model, scales: Floats) -> Residuals:
    design = model.design
    return Residuals(design.weighted(model.fit.residuals), design.weighted(scales), design.hat)


def _centres(model: Model, errors: ErrorModel) -> Floats:
    """Where the loss locates each row's error, at the scale that unlimited rows would give it."""
    loss, scales, quantiles = model.loss, errors.scales, errors.quantiles
    if isinstance(model.fit.loss, PiecewiseLinear) or not isinstance(loss, Huber | Smooth):
        return scales * location(model.fit.loss, quantiles)
    if loss.scale is None or loss.scale == "mad":
        mixture = np.outer(np.quantile(scales, _LEVELS[200::400]), quantiles - np.median(quantiles))
        loss = replace(loss, scale=float(np.median(np.abs(mixture))) / NORMAL_MAD)
    knots = np.unique(np.geomspace(scales.min(), scales.max(), 12))
    return scales * np.interp(scales, knots, [location(loss, k * quantiles) / k for k in knots])
