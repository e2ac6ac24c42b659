"""A law for binomial or Poisson outcomes, with the signal, dispersion and dependence of the data.

A fit overstates the signal, and the textbook methods fail the more the stronger that is. So the
true coefficients are the fit's, shrunk until simulated fits show the signal that the real one does
(Zhao and Candès 2022). The least certain ones are shrunk most, as by a garrote (Breiman 1995).
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import betaincinv, gammaincinv, ndtr

from bootwise.arrays import Floats
from bootwise.engine.algebra import unit_rows
from bootwise.estimators.glm.dispersion import residual_variances
from bootwise.estimators.glm.model import GLM
from bootwise.resampling.resized import shrunken
from bootwise.simulation.audit.dependence import Dependence, Residuals, is_dependent

# The sizes of signal that are tried. Under 1 they shrink the fit, and over 1 they magnify it.
_SIZES = np.array([0, 0.2, 0.4, 0.6, 0.8, 1, 1.2, 1.5])
# With less of the fitted signal owed to noise, the fit is taken as it is.
_LEAST_NOISE = 0.01
# The normal score at which overdispersion of independent rows is believed.
_EVIDENT = 2.0


@dataclass(frozen=True, eq=False)
class Outcomes:
    """Outcomes like those of ``model``, whose true coefficients are at ``point``.

    A row's variance is the family's times 1 + ``excess`` · `_features`. Its mean is then random: a
    gamma variable for counts, and a beta for trials. ``dependence`` joins the rows' random means
    or, with one trial each, the outcomes themselves.
    """

    model: GLM
    point: Floats
    excess: Floats
    dependence: Dependence | None = None

    @classmethod
    def of(cls, model: GLM, rng: np.random.Generator) -> "Outcomes":
        """From a penalised fit with a row for each copy."""
        law = cls(model, model.point, _excess(model))
        if is_dependent(model.sampling):
            law = replace(law, dependence=law._fitted_dependence(rng))
        return replace(law, point=law._resized(rng))

    @property
    def is_binary(self) -> bool:
        return self.model.family.name == "binomial" and bool((self.model.trials == 1).all())

    @property
    def eta(self) -> Floats:
        return self.model.likelihood.predictors(self.point)

    def dispersions(self, eta: Floats) -> Floats:
        """Each row's variance over the family's."""
        return 1 + self.excess @ _features(self.model, eta)

    def draw(self, rng: np.random.Generator) -> Floats:
        model, eta = self.model, self.eta
        means, trials = model.family.mean(eta), model.trials
        levels = ndtr(self.dependence.draw(rng)) if self.dependence else rng.random(len(eta))
        if self.is_binary:
            return (levels > 1 - means).astype(float)
        if model.family.name == "poisson":
            counts = means / model.unit
            if self.excess.any():
                scales = np.maximum(self.dispersions(eta) - 1, 1e-12)
                counts = scales * gammaincinv(counts / scales + 1e-300, levels)
            return model.unit * rng.poisson(counts).astype(float)
        if self.excess.any():  # the correlation of a row's trials
            size, means = 1 / min(self.excess[0], 0.99) - 1, np.clip(means, 1e-12, 1 - 1e-12)
            means = betaincinv(size * means, size * (1 - means), levels)
        return rng.binomial(trials.astype(np.int64), means).astype(float)

    def _fitted_dependence(self, rng: np.random.Generator) -> Dependence | None:
        if not (self.is_binary or self.excess.any()):
            return None
        model, linear = self.model, self.model.linearise()
        scales = np.sqrt(model.design.weights * self.dispersions(model.eta))
        residuals = Residuals(linear.scores[:, 0], scales, linear.hat, least_size=1.0)
        directions = unit_rows(linear.transform)[0]
        found = residuals.dependence(model.sampling, model.design, directions)[0]

        def drawn(dependence: Dependence, rng: np.random.Generator) -> Floats:
            y = replace(self, dependence=dependence).draw(rng) / model.trials
            scores = model.sizes * model.family.terms(y, model.eta)[1] / np.sqrt(model.weights)
            return residuals.like(scores)

        return found.matched(residuals.values, drawn, rng)

    def _resized(self, rng: np.random.Generator) -> Floats:
        """The point at which the median simulated fit has the observed `_signal`."""
        from scipy.optimize import isotonic_regression

        model, observed = self.model, _signal(self.model, self.model.point)
        noise = np.square(model.root).sum() / model.design.n * self.dispersions(model.eta).mean()
        if observed < 1e-12 or (noise < _LEAST_NOISE * observed**2 and not self.dependence):
            return model.point
        count, seed = int(np.clip(1e6 // model.design.basis.size, 3, 15)), rng.integers(2**63)
        signals = []
        for size in _SIZES:
            law, same = replace(self, point=_at_size(model, size)), np.random.default_rng(seed)
            likelihoods = (
                replace(model.likelihood, y=law.draw(same) / model.trials) for _ in range(count)
            )
            fits = [own.penalised_maximum(law.point) for own in likelihoods]
            signals.append(np.median([_signal(model, point) for point in fits]))
            if signals[-1] > observed:
                break
        sizes = _SIZES[: len(signals)]
        return _at_size(model, float(np.interp(observed, isotonic_regression(signals).x, sizes)))


def _signal(model: GLM, point: Floats) -> float:
    """The standard deviation of x′β over the rows."""
    return float(np.sqrt(np.cov(model.design.basis @ point, aweights=model.design.weights)))


def _at_size(model: GLM, size: float) -> Floats:
    """With uncorrelated predictors, a slope of z standard errors is shrunk by z⁴ / (z⁴ + λ²)."""
    design = model.design
    if not 0 < size < 1:
        return shrunken(model, size)
    bread = (design.transform @ model.root)[design.constant == 0]
    directions, se = unit_rows(bread)
    z = model.estimate[design.constant == 0] / se
    penalty = (1 - size) / size * max(np.mean(z**2), 1)
    pulls = np.linalg.solve(directions @ directions.T + np.diag((z**2 / penalty) ** 2), z)
    return shrunken(replace(model, point=model.point - model.root @ (pulls @ directions)), 1.0)


def _features(model: GLM, eta: Floats) -> Floats:
    """In rows. Counts may have the variance cμ + αμ², and trials any one correlation."""
    grows = model.family.excess(eta, model.trials) / model.unit
    return np.array([grows, np.ones(len(eta))] if model.family.name == "poisson" else [grows])


def _excess(model: GLM) -> Floats:
    """From the squared Pearson residuals, whose expectations are (M∘M) times the dispersions.

    M is one less the hat matrix. Rows count as far as their squares are steady.
    """
    from scipy.optimize import nnls

    linear, weights = model.linearise(), model.design.weights
    features, h = _features(model, model.eta), linear.leverage
    excess = np.zeros(len(features))
    if not features.any():
        return excess

    expected = partial(residual_variances, linear)
    plain, columns = expected(weights), np.array([expected(weights * f) for f in features]).T
    gaps = linear.scores[:, 0] ** 2 - plain
    steadiness = np.maximum(1 - h, 0) / (2 + weights / model.weights) * (features[0] > 0)
    standardised = steadiness * gaps / np.maximum(plain, 1e-12)
    if standardised.sum() < _EVIDENT * np.sqrt(steadiness.sum()) and not is_dependent(
        model.sampling
    ):
        return excess
    for _ in range(4):
        roots = np.sqrt(steadiness) / np.maximum(plain + columns @ excess, 1e-12)
        lengths = np.linalg.norm(roots[:, None] * columns, axis=0)
        excess = nnls(roots[:, None] * columns / lengths, roots * gaps)[0] / lengths
    return excess
