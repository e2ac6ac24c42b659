"""Logistic regression on Gaussian predictors when p/n → κ, with the signal γ² = var(x′β)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize, root
from scipy.special import expit, ndtr

from bootwise.arrays import Floats
from bootwise.errors import MethodError, OptionError
from bootwise.roots import newton
from bootwise.theory.domain import check_kappa, shaped, within

# Under this γ, α is its limit at no signal to six digits.
_LEAST_GAMMA = 1e-3


@dataclass(frozen=True)
class LogisticLimit:
    """The maximum-likelihood slope of a predictor is about N(``alpha`` β, ``sigma``² / (n v)).

    There v is the predictor's variance given the others. The fitted intercept tends to
    ``intercept``, and a likelihood ratio to ``ratio`` = κσ²/``lam`` times its usual χ² law. That
    is also the slope's variance over what Wald's interval takes it to be.
    """

    alpha: float
    sigma: float
    lam: float
    intercept: float
    ratio: float


def logistic_limit(kappa: ArrayLike, gamma: ArrayLike, intercept: ArrayLike = 0) -> LogisticLimit:
    """Solve the state equations (Sur and Candès 2019; Zhao, Sur and Candès 2022).

    With Y ~ Bernoulli(expit(θ + γZ₁)) for the true ``intercept`` θ, let t solve
    t + λ expit(t) = ι + αγZ₁ + √κ σZ₂ + λY, and put g = Y − expit(t). Then E g = E Z₁g = 0,
    λ² E g² = κ²σ², and E 1 / (1 + λ expit′(t)) = 1 − κ.

    >>> round(logistic_limit(0.2, 5**0.5).alpha, 3)
    1.499
    """
    arguments = np.broadcast_arrays(check_kappa(kappa, closed=False), *_checked(gamma, intercept))
    found = np.vectorize(_solve, otypes=[float] * 5)(*arguments)
    return LogisticLimit(*map(shaped, found))


def logistic_boundary(gamma: ArrayLike, intercept: ArrayLike = 0) -> float | Floats:
    """The p/n past which the outcomes are separated, and no maximum-likelihood fit exists.

    It is the least E (t₀S + t₁SZ₁ − Z₂)₊² over t, for S = 2Y − 1 (Candès and Sur 2020).

    >>> round(logistic_boundary(0), 3)
    0.5
    """
    return shaped(np.vectorize(_boundary, otypes=[float])(*_checked(gamma, intercept)))


def _checked(gamma: ArrayLike, intercept: ArrayLike) -> tuple[Floats, Floats]:
    why = "it is the standard deviation of the linear predictor"
    return within("gamma", gamma, 0, 100, why, closed=True), within("intercept", intercept, -20, 20)


def _normal_rule(slope: float) -> tuple[Floats, Floats]:
    """The trapezoid rule, which converges geometrically here, for expit(``slope`` z)."""
    z = np.linspace(-7, 7, int(np.clip(20 * slope, 41, 401)) | 1)
    weights = np.exp(-z * z / 2)
    return z, weights / weights.sum()


def _boundary(gamma: float, intercept: float) -> float:
    z, weights = _normal_rule(5 * gamma + 3)
    chance = expit(intercept + gamma * z)

    def mean_square(t: Floats) -> float:
        shift = np.outer([1, -1], t[0] + t[1] * z)
        squares = (1 + shift**2) * ndtr(shift) + shift * np.exp(-(shift**2) / 2) / np.sqrt(
            2 * np.pi
        )
        return float(weights @ (chance * squares[0] + (1 - chance) * squares[1]))

    return float(minimize(mean_square, np.zeros(2), tol=1e-10).fun)


def _solve(kappa: float, gamma: float, theta: float) -> tuple[float, ...]:
    if kappa >= (edge := _boundary(gamma, theta)):
        raise OptionError(
            f"kappa must be under {edge:.4g} for this signal, got {kappa:g}",
            "beyond that the outcomes are separated, and there is no maximum-likelihood fit",
            option="kappa",
        )
    gamma = max(gamma, _LEAST_GAMMA)
    z, weights = _normal_rule(gamma)
    chance = expit(theta + gamma * z)
    information = weights @ (chance * (1 - chance))
    # The unknowns are log α, log σ, log(λ/κ) and ι. They start from the classical limit, and the
    # gap to the boundary is at most halved at each stage.
    unknowns = np.array([0, -np.log(information) / 2, -np.log(information), theta])
    stages = int(np.ceil(-2 * np.log2(1 - kappa / edge)))
    for own in edge - edge * (1 - kappa / edge) ** (np.arange(1, stages + 1) / stages):
        found = root(_equations, unknowns, (own, gamma, theta), tol=1e-10)
        unknowns = found.x
        if np.abs(found.fun).max() > 1e-6:
            raise MethodError("the state equations did not converge", "use a smaller kappa")
    alpha, sigma, scaled = np.exp(unknowns[:3])
    return alpha, sigma, kappa * scaled, unknowns[3], sigma**2 / scaled


def _equations(unknowns: Floats, kappa: float, gamma: float, theta: float) -> Floats:
    alpha, sigma, scaled = np.exp(unknowns[:3])
    lam, (first, weights), (second, others) = kappa * scaled, *map(_normal_rule, (1.5 * gamma, 2.5))
    y, chance = np.array([1.0, 0.0])[:, None, None], expit(theta + gamma * first)
    masses = np.array([weights * chance, weights * (1 - chance)])[..., None] * others
    centre = (
        unknowns[3] + alpha * gamma * first[:, None] + np.sqrt(kappa) * sigma * second + lam * y
    )
    t = newton(
        lambda t: t + lam * expit(t) - centre,
        lambda t: 1 + lam * expit(t) * expit(-t),
        centre,
        centre - lam,
        np.asarray(1e-12 * (1 + lam)),
    )
    g, bend = y - expit(t), expit(t) * expit(-t)
    terms = (
        g,
        first[:, None] * g / gamma,
        (scaled / sigma * g) ** 2,
        scaled * bend / (1 + lam * bend),
    )
    return np.array([np.sum(masses * own) for own in terms]) - [0, 0, 1, 1]
