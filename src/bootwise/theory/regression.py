"""The limit of a convex-loss regression on a Gaussian design, as p/n tends to kappa.

With z = error + r * Z and Z standard normal, the pair (r, c) solves

    E[prox'(z)] = 1 - kappa,    E[(z - prox(z))**2] = kappa * r**2,

where prox is the proximal map of c times the loss (El Karoui, Bean, Bickel, Lim and Yu, PNAS 2013).
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq, root
from scipy.special import ndtr

from bootwise.arrays import Floats
from bootwise.checks import check_choice
from bootwise.errors import DataError, MethodError, OptionError, argument
from bootwise.losses import Huber, Loss, PiecewiseLinear, Squared, as_loss
from bootwise.theory.domain import check_kappa, shaped, within
from bootwise.theory.laws import Law, as_law

_NORMAL_NODES = np.linspace(-7, 7, 113)
_NORMAL_MASS = np.exp(-(_NORMAL_NODES**2) / 2) / np.exp(-(_NORMAL_NODES**2) / 2).sum()


@dataclass(frozen=True, eq=False)
class Risk:
    """The solution for a ``loss`` at each ``kappa``.

    Attributes
    ----------
    r : the limit of the length of the slopes' error, for predictors of identity covariance
    c : the step of the proximal map that turns a predicted error into a residual
    shift : the limit of the intercept's error; 0 for a fit without an intercept
    """

    r: Any
    c: Any
    shift: Any
    kappa: Any
    loss: Loss
    _errors: Law

    def __repr__(self) -> str:
        return f"Risk(r={self.r}, c={self.c}, shift={self.shift}, kappa={self.kappa})"

    @cached_property
    def predicted_errors(self) -> Any:
        """The law of the leave-one-out errors, error + r * Z, as a SciPy distribution."""
        return self._law(0.0)

    @cached_property
    def residuals(self) -> Any:
        """The law of the residuals, the proximal map of the predicted errors.

        For a loss with a kink it has an atom of mass kappa at 0, which ``pdf`` leaves out.
        """
        return self._law(self.c)

    def _law(self, c: float) -> Any:
        from bootwise.theory.residuals import ResidualLaw  # scipy.stats is slow to load

        if np.ndim(self.kappa):
            raise OptionError(f"a law needs a single kappa, got {np.size(self.kappa)}", "pass one")
        centres = replace(self._errors, values=self._errors.values - self.shift)
        return ResidualLaw(centres, self.r, self.loss, c)()


def prox(loss: Any, z: ArrayLike, c: ArrayLike) -> Any:
    """The proximal map: the u that minimises ``c * loss(u) + (z - u)**2 / 2``.

    >>> prox("l1", [-3, 0.5, 3], 1)
    array([-2.,  0.,  2.])
    """
    step = within("c", c, 0, np.inf, closed=True)
    return shaped(as_loss(loss).prox(within("z", z, -np.inf, np.inf), step))


def risk(loss: Any, errors: Any, kappa: ArrayLike, *, intercept: bool = False) -> Risk:
    """Solve for (r, c), at one ``kappa`` or an array of them.

    ``errors`` is a frozen SciPy distribution or a sample. A loss's scale is 1 unless it was given
    as a number. With ``intercept=True`` the fit has one, which matters if the loss or the errors
    are not symmetric: it settles where the mean score is zero.

    >>> import scipy.stats
    >>> limit = risk("huber", scipy.stats.laplace(), kappa=0.3)
    >>> round(limit.r, 4), round(limit.c, 4)
    (0.8478, 0.5689)
    """
    loss, ratios = as_loss(loss), check_kappa(kappa, closed=False)
    if isinstance(loss, Huber) and loss.threshold == 0:
        raise OptionError(
            "a Huber loss of scale 0 is the absolute loss", f"use {argument('loss', 'l1')}"
        )
    # The nodes must lie closer together than r, which falls with the root of kappa.
    law = as_law(errors, "errors", fineness=np.clip(np.sqrt(1e-3 / ratios.min(initial=1)), 1, 300))
    if isinstance(loss, Squared):
        mean, variance = _mean_and_variance(law, "squared loss")
        c = ratios / (1 - ratios)
        r = np.sqrt(c * (variance + (not intercept) * mean**2))
        shift = np.full_like(c, mean * intercept)
    else:
        solutions = [_solve(loss, law, ratio, intercept) for ratio in ratios.flat]
        r, c, shift = np.reshape(np.transpose(solutions), (3, *ratios.shape))
    return Risk(shaped(r), shaped(c), shaped(shift), shaped(ratios), loss, law)


def relative_risk(loss: Any, errors: Any, kappa: ArrayLike, resampled: str = "predicted") -> Any:
    """The mean squared error of the slopes under other errors, over that under the true ones.

    It is the factor by which a residual bootstrap misjudges the variance, if it resamples the
    ``"predicted"`` errors scaled to the true variance, or ``"gaussian"`` errors of that variance.

    >>> import scipy.stats
    >>> round(relative_risk("l1", scipy.stats.laplace(), 0.3, "gaussian"), 2)
    1.52
    """
    check_choice("resampled", resampled, ("predicted", "gaussian"))
    true = risk(loss, errors, kappa)
    law, ratios = true._errors, np.asarray(true.kappa)
    mean, variance = _mean_and_variance(law, "rescaling")
    others = []
    for ratio, r in zip(ratios.flat, np.ravel(true.r), strict=True):
        kept = np.sqrt(variance / (variance + r**2)) if resampled == "predicted" else 0
        scaled = Law(mean + kept * (law.values - mean), law.probabilities)
        others.append(_solve(true.loss, scaled, ratio, False, variance * (1 - kept**2))[0])
    return shaped((np.reshape(others, ratios.shape) / true.r) ** 2)


def best_loss(
    errors: Any, kappa: ArrayLike, losses: Sequence[Any] = ("squared", "huber", "l1")
) -> Any:
    """The one of ``losses`` with the least r at each ``kappa``, in a fit with an intercept.

    >>> import scipy.stats
    >>> best_loss(scipy.stats.laplace(), [0.1, 0.5], ("squared", "l1"))
    array(['l1', 'squared'], dtype=object)
    """
    if isinstance(losses, str) or not len(losses):
        raise OptionError(
            f"losses must be a sequence of at least one loss, got {losses!r}", option="losses"
        )
    ratios = check_kappa(kappa, closed=False)
    finite = not hasattr(errors, "ppf") or np.isfinite(errors.var())
    risks = [
        risk(loss, errors, ratios, intercept=True).r
        if finite or not isinstance(as_loss(loss), Squared)
        else np.full(ratios.shape, np.inf)
        for loss in losses
    ]
    return np.fromiter(losses, dtype=object)[np.argmin(risks, axis=0)]


def _mean_and_variance(law: Law, purpose: str) -> tuple[float, float]:
    if law.source is not None:
        mean, variance = float(law.source.mean()), float(law.source.var())
    else:
        mean, variance = law.mean, float((law.values - law.mean) ** 2 @ law.probabilities)
    if not 0 < variance < np.inf:
        raise OptionError(f"{purpose} needs errors of finite, positive variance, got {variance}")
    return mean, variance


def _expectations(loss: Loss, law: Law, shift: float, sd: float, c: float) -> Floats:
    """The means of m', m and m**2, where m = z - prox(z) and z = error - shift + sd * Z."""
    centres = law.values - shift
    if isinstance(loss, PiecewiseLinear):
        slope, (low, high) = 1.0, np.multiply(loss.slopes, c)
    elif isinstance(loss, Huber):
        slope, low, high = c / (1 + c), -loss.threshold * (1 + c), loss.threshold * (1 + c)
    else:
        z = centres[:, None] + sd * _NORMAL_NODES
        score = c * loss.prox_score(z, c)
        # Stein's lemma gives the mean slope from the values, which are smoother.
        terms = [score * _NORMAL_NODES / sd, score, score**2]
        return np.array([law.probabilities @ term @ _NORMAL_MASS for term in terms])
    # Here m = slope * clip(z, low, high), whose normal moments have closed forms.
    a, b = (np.clip((end - centres) / sd, -37, 37) for end in (low, high))
    below, above = ndtr(a), ndtr(-b)
    inside = np.where(a > 0, ndtr(-a) - above, ndtr(b) - below)
    at_a, at_b = (sd * np.exp(-(end**2) / 2) / np.sqrt(2 * np.pi) for end in (a, b))
    centres = np.clip(centres, low - 37 * sd, high + 37 * sd)
    first = low * below + high * above + centres * inside + at_a - at_b
    second = low**2 * below + high**2 * above + (centres**2 + sd**2) * inside
    second += (centres + low) * at_a - (centres + high) * at_b
    return np.array([slope * inside, slope * first, slope**2 * second]) @ law.probabilities


def _root_near(
    f: Callable[[float], float], x: float, width: float, tol: float, tries: int
) -> float:
    """The zero of a monotone ``f``, in a bracket about ``x`` that is quadrupled until it holds."""
    for reach in width * 4.0 ** np.arange(tries):
        if np.sign(f(x - reach)) != np.sign(f(x + reach)):
            return brentq(f, x - reach, x + reach, xtol=tol)
    raise MethodError("the equations have no solution at the scale of these errors")


def _solve(
    loss: Loss, law: Law, kappa: float, intercept: bool, noise: float = 0.0
) -> tuple[float, float, float]:
    """(r, c, shift), for errors from ``law`` plus a normal variable of variance ``noise``."""
    centre = law.median if intercept else 0.0
    size = np.sqrt(Law(np.abs(law.values - centre), law.probabilities).median ** 2 + noise)
    size = size or float(np.abs(law.values - centre) @ law.probabilities)
    if size == 0:
        raise DataError("the errors are all the same, so the fit is exact", "give errors that vary")

    def means(r: float, c: float, shift: float) -> Floats:
        return _expectations(loss, law, shift, np.sqrt(r**2 + noise), c)

    def step_for(r: float, shift: float) -> float:
        """The c at which the first equation holds; its left side is monotone in c."""
        start = np.log(kappa) + np.log(size / abs(float(loss.psi(size))))
        return np.exp(
            _root_near(lambda x: means(r, np.exp(x), shift)[0] - kappa, start, 4, 1e-3, 3)
        )

    def shift_for(r: float, c: float, near: float) -> float:
        """The shift at which the mean score is zero."""
        return _root_near(lambda x: means(r, c, x)[1], near, size + r, 1e-4 * r, 100)

    def equations(x: Floats) -> list[float]:
        r, c = np.exp(np.clip(x[:2], -300, 300))
        slope, first, second = np.maximum(means(r, c, x[2] * size), [1e-300, -np.inf, 1e-300])
        balance = first / np.sqrt(second) if intercept else x[2]
        return [np.log(slope / kappa), np.log(second / (kappa * r**2)), balance]

    # Fixed-point steps are slow but safe; they lead to where Newton's method takes over.
    r, shift = 2 * size * np.sqrt(kappa / (1 - kappa)), centre
    for _ in range(8):
        for _ in range(2):
            c = step_for(r, shift)
            if intercept:
                shift = shift_for(r, c, shift)
                c = step_for(r, shift)
            r = np.sqrt(means(r, c, shift)[2] / kappa)
        with np.errstate(all="ignore"):
            found = root(equations, [np.log(r), np.log(c), shift / size], tol=1e-12)
        if np.abs(found.fun).max() < 1e-8:
            return *np.exp(found.x[:2]), found.x[2] * size * intercept
    raise MethodError(
        f"the equations have no solution with r > 0 at kappa = {kappa:g}",
        "that happens when so many errors are equal that the fit is exact",
    )
