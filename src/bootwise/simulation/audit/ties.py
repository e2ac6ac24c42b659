"""A law for a response with ties: counts, rounded values, a mass at zero, or 0 and 1.

The response is a rising function, with a flat step at each repeated value, of a latent variable
that follows a linear model. If the steps are small, the latent variable is the response before it
was rounded. If not, this is an ordered probit (McKelvey and Zavoina 1975), whose thresholds give
each value its share of the data. A spike at the lowest value gets a probit of its own, as in a
hurdle model (Cragg 1971). The regression is then only an approximation, so its truth is the
minimiser of the expected loss on this design.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri

from bootwise.arrays import Floats, Ints
from bootwise.checks import check_size
from bootwise.engine.algebra import gram_of
from bootwise.estimators.regression.design import Design
from bootwise.estimators.regression.model import Model
from bootwise.losses import Squared
from bootwise.simulation.audit.dependence import Dependence, is_dependent
from bootwise.simulation.audit.errors import ErrorModel, dependence_of

# A value with this share of the rows is a quarter of a normal standard deviation wide.
_COARSE = 0.1
# A lowest value this many times commoner than any other is a spike, and not part of their law.
_SPIKE = 5
_MOST_STEPS = 60
# Rounds of stochastic EM for the latent scales. Each restores part of what the ties hide of them.
_IMPUTATIONS = 4
_GOLDEN = (np.sqrt(5) - 1) / 2


@dataclass(frozen=True, eq=False)
class Margin:
    """The distinct ``values`` of the response, how often each occurs, and which each row has."""

    values: Floats
    counts: Ints
    codes: Ints

    @classmethod
    def of(cls, model: Model) -> "Margin":
        """The response is rebuilt from the fit, up to a shift that the intercept takes."""
        fitted = model.design.basis @ model.fit.solution
        response = model.response if model.design.effects else fitted + model.fit.residuals
        order = np.argsort(response)
        ordered = response[order]
        rounding = 1e-11 * (np.abs(fitted).max() + np.abs(ordered))
        ordered[np.abs(ordered) <= rounding] = 0
        first = np.diff(ordered, prepend=-np.inf) > rounding
        codes = np.empty(len(order), np.int64)
        codes[order] = first.cumsum() - 1
        return cls(ordered[first], np.bincount(codes), codes)

    @property
    def tied(self) -> bool:
        """Whether √n rows share a value: it is then about two standard errors of a median wide."""
        return self.counts.max() >= max(np.sqrt(len(self.codes)), 3)

    def recoded(self, codes: Ints) -> "Margin":
        """Of other rows, which hold these places among the values."""
        held, codes, counts = np.unique(codes, return_inverse=True, return_counts=True)
        return Margin(self.values[held], counts, codes)

    @property
    def levels(self) -> Floats:
        """The distribution function between the values, with 0 and 1 at its ends."""
        return np.append(0, self.counts.cumsum()) / len(self.codes)

    @cached_property
    def scores(self) -> Floats:
        """The mean of a standard normal variable over each value's share of it."""
        density = np.exp(-(ndtri(self.levels) ** 2) / 2) / np.sqrt(2 * np.pi)
        return -np.diff(density) / np.diff(self.levels)

    def steps(self, starts: Floats, ends: Floats) -> "Steps":
        """A repeated value holds from its start to its end, and a lone one only between the two."""
        lone = (self.counts == 1) & (len(self.values) > 2)
        middles = (starts + ends) / 2
        knots = np.where(lone, middles, [starts, ends]).T.ravel()
        # A lone extreme shows that others lie beyond it (Good 1953); a repeated one is a bound.
        m = min(int(np.sqrt(len(self.codes))), len(self.values) - 1)
        below, above = (
            lone[end] * (self.values[end] - self.values[inner]) / (middles[end] - middles[inner])
            for end, inner in ((0, m), (-1, -1 - m))
        )
        gaps = np.diff(self.values)
        multiples = gaps / gaps.min()
        on_grid = multiples.max() < 1e5 and np.abs(multiples - multiples.round()).max() < 1e-3
        grid = gaps.sum() / multiples.round().sum() if on_grid else 0.0
        return Steps(knots, np.repeat(self.values, 2), below, above, grid)


@dataclass(frozen=True, eq=False)
class Steps:
    """The line through ``values`` at ``knots``, continued past the ends, floored and rounded."""

    knots: Floats
    values: Floats
    slope_below: float
    slope_above: float
    grid: float
    floor: float = -np.inf

    def __call__(self, latent: Floats) -> Floats:
        response = np.interp(latent, self.knots, self.values)
        response += self.slope_below * np.minimum(latent - self.knots[0], 0)
        response += self.slope_above * np.maximum(latent - self.knots[-1], 0)
        response = np.maximum(response, self.floor)
        if not self.grid:
            return response
        origin = self.values[np.abs(self.values).argmin()]  # so that a zero stays exact
        return origin + self.grid * np.rint((response - origin) / self.grid)


@dataclass(frozen=True, eq=False)
class TiedResponse:
    """Row i's response is ``steps(means[i] + error)``, or else the lowest value of the ``margin``.

    Attributes
    ----------
    probit : whether the latent variable is a probit's, and not the response before rounding
    converged : whether the fit of that probit did
    hurdle : each row's chance of the lowest value, if that is a spike
    """

    margin: Margin
    means: Floats
    errors: ErrorModel
    steps: Steps
    probit: bool
    converged: bool = True
    hurdle: Floats | None = None

    @classmethod
    def of(cls, model: Model, margin: Margin, rng: np.random.Generator) -> "TiedResponse":
        if margin.counts.max() < _COARSE * model.design.n:
            return _rounded(model, margin)
        above, p = margin.counts[1:], model.design.p
        spike = len(above) > 1 and margin.counts[0] > _SPIKE * above.max() and above.sum() > 5 * p
        law = _hurdle(model.design, margin) if spike else _with_scales(model, margin, rng)
        return _dependent(law, model, rng) if is_dependent(model.sampling) else law

    def draw(self, rng: np.random.Generator) -> Floats:
        return self.at(self.errors.chances(rng))

    def at(self, levels: Floats) -> Floats:
        """(n,): each row's quantile at its level."""
        if self.hurdle is None:
            return self.steps(self.means + self.errors.at(levels))
        above = self.steps(self.means + self.errors.at((levels - self.hurdle) / (1 - self.hurdle)))
        return np.where(levels < self.hurdle, self.margin.values[0], above)

    def truth(self, model: Model) -> Floats:
        """The coefficients of a fit to many evenly spaced quantiles of every row's response."""
        design = model.design
        if isinstance(model.loss, Squared):
            m = int(np.clip(10**6 // design.n, 100, 2000))
            mean = sum(map(self.at, _even_levels(design.n, m))) / m
            return Model.of(design, np.asarray(mean), model.loss, model.sampling).coefficients
        m = int(np.clip(2e6 // design.basis.size, 32, 400))
        check_size("the audit", 4 * m * design.n, "audit a random part of the rows")
        table = np.column_stack([self.at(levels) for levels in _even_levels(design.n, m)])
        firsts = np.flatnonzero(np.diff(table, prepend=-np.inf))  # equal values become a count
        check_size("the audit", 4 * len(firsts) * design.p, "audit a random part of the rows")
        stacked = design.take(firsts // m, np.diff(firsts, append=table.size).astype(float))
        stacked = replace(
            stacked, basis=stacked.basis / np.sqrt(m), transform=design.transform / np.sqrt(m)
        )
        return Model.of(stacked, table.ravel()[firsts], model.loss, model.sampling).coefficients


def _even_levels(n: int, m: int) -> Iterator[Floats]:
    """m evenly spaced levels for each of n rows. Their offsets vary, so that biases cancel."""
    offsets = (0.5 + _GOLDEN * np.arange(n)) % 1
    return ((j + offsets) / m for j in range(m))


def _signal(design: Design, response: Floats, sd: float) -> Floats:
    """The centred response's coordinates on the basis, less their noise of standard deviation sd.

    Each is shrunk by the non-negative garrote (Breiman 1995) at AIC's threshold, and together they
    keep at most the unbiased estimate of their squared length.
    """
    found = design.project(response - np.average(response, weights=design.weights))
    kept = found * np.maximum(1 - 2 * sd**2 / np.maximum(found**2, 1e-100 * sd**2), 0)
    unbiased = max(float(found @ found) - (design.p - int(design.constant.any())) * sd**2, 0)
    return kept * np.sqrt(min(unbiased / float(kept @ kept), 1)) if kept.any() else kept


def _rounded(model: Model, margin: Margin) -> TiedResponse:
    """The fit plus the errors of a continuous response, rounded as the data are."""
    design, errors = model.design, ErrorModel.of(model)
    means = design.basis @ model.fit.solution
    if not model.tied and model.scale > 0:
        found = design.project(means - np.average(means, weights=design.weights))
        means = means + design.basis @ (_signal(design, means, model.scale) - found)
    gaps = np.diff(margin.values)
    half = np.minimum(np.append(np.inf, gaps), np.append(gaps, np.inf)) / 2
    steps = margin.steps(margin.values - half, margin.values + half)
    return TiedResponse(margin, means, errors, steps, probit=False)


def _nodes(errors: ErrorModel) -> Floats:
    """(m, n): a quadrature rule for each row's error."""
    n = len(errors.scales)
    return np.array([*map(errors.at, _even_levels(n, int(np.clip(100_000 // n, 4, 400))))])


def _thresholds(margin: Margin, means: Floats, errors: ErrorModel) -> Floats:
    ordered = np.sort(means + _nodes(errors), axis=None)
    return ordered[np.rint(margin.levels * (len(ordered) - 1)).astype(np.int64)]


def _probit(design: Design, margin: Margin, errors: ErrorModel) -> TiedResponse:
    """The latent means at which the expected normal scores show the data's `_signal`.

    The maximum of the likelihood would fit the noise, and give a group without events no chance of
    one. Here such a group keeps up to two expected events. The steps are those of Fisher scoring.
    """
    scores, nodes = margin.scores, _nodes(errors)
    observed, means = scores[margin.codes], np.zeros(design.n)
    residuals = observed - design.basis @ design.project(observed)
    sd = float(design.weights @ residuals**2 / (design.n - design.p)) ** 0.5 + 1e-9
    target = _signal(design, observed, sd)
    for _ in range(_MOST_STEPS):
        cuts = _thresholds(margin, means, errors)
        drawn = scores[np.searchsorted(cuts[1:-1], means + nodes)]
        expected = drawn.mean(axis=0)
        gap = target - design.project(expected - np.average(expected, weights=design.weights))
        if converged := bool(np.abs(gap).max() < 0.3 * sd):
            break
        slopes = np.mean((drawn - expected) * nodes, axis=0) / errors.scales**2  # Stein's lemma
        information = gram_of(design.basis, design.weights * (slopes + 0.1 * slopes.mean()))
        means = means + design.basis @ np.linalg.solve(information, gap)
    cuts = _thresholds(margin, means, errors)
    return TiedResponse(margin, means, errors, margin.steps(cuts[:-1], cuts[1:]), True, converged)


def _with_scales(model: Model, margin: Margin, rng: np.random.Generator) -> TiedResponse:
    """An ordered probit, with any pattern in the scales that draws of its latent variable show."""
    law = _probit(model.design, margin, ErrorModel.normal(np.ones(model.design.n)))
    for _ in range(_IMPUTATIONS):
        latent = Model.of(model.design, _imputed(law, rng), Squared(), model.sampling)
        if not (found := ErrorModel.of(latent, independent=True)).drivers:
            break
        errors = ErrorModel.normal(found.scales / np.median(found.scales), found.drivers)
        law = _probit(model.design, margin, errors)
    return law


def _hurdle(design: Design, margin: Margin) -> TiedResponse:
    """One probit for passing the lowest value, and another for the values of the rows that do."""
    rows, errors = margin.codes > 0, ErrorModel.normal(np.ones(design.n))
    passing = _probit(design, margin.recoded(rows.astype(np.int64)), errors)
    cut = _thresholds(passing.margin, passing.means, errors)[1]
    part = Design.of(design.basis[rows], design.names, design.weights[rows])
    amounts = _probit(part, margin.recoded(margin.codes[rows]), ErrorModel.normal(np.ones(part.n)))
    means = design.basis[:, part.kept] @ (part.transform @ part.project(amounts.means))
    means = np.clip(means, amounts.means.min(), amounts.means.max())  # no extrapolation
    converged, chances = (
        passing.converged and amounts.converged,
        ndtr(np.minimum(cut - passing.means, 6)),
    )
    steps = replace(amounts.steps, floor=margin.values[1])
    return TiedResponse(margin, means, errors, steps, True, converged, chances)


def _imputed(law: TiedResponse, rng: np.random.Generator) -> Floats:
    """A draw of a probit's latent variable, given the data."""
    cuts = np.r_[-np.inf, _thresholds(law.margin, law.means, law.errors)[1:-1], np.inf]
    low, high = (cuts[[law.margin.codes, law.margin.codes + 1]] - law.means) / law.errors.scales
    errors = ndtri(rng.uniform(ndtr(low), ndtr(high)))
    return law.means + law.errors.scales * np.clip(errors, np.maximum(low, -8), np.minimum(high, 8))


def _dependent(law: TiedResponse, model: Model, rng: np.random.Generator) -> TiedResponse:
    """With latent errors that share enough for the responses to be as dependent as the data's."""
    design, margin = model.design, law.margin

    def residuals(response: Floats) -> Floats:
        own = np.interp(response, margin.values, margin.scores)
        return design.weighted(own - design.basis @ design.project(own))

    def drawn(dependence: Dependence, rng: np.random.Generator) -> Floats:
        return residuals(law.at(ndtr(dependence.draw(rng))))

    observed = residuals(margin.values[margin.codes])
    scored = Model.of(design, margin.scores[margin.codes], Squared(), model.sampling)
    found = dependence_of(scored, np.ones(design.n))[0] if observed.any() else None
    dependence = found and found.matched(observed, drawn, rng)
    return replace(law, errors=replace(law.errors, dependence=dependence))
