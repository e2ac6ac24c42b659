"""Regression problems with known truth: every coefficient of the fitted loss is zero."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import stats
from scipy.optimize import brentq

import bootwise as bw

ERRORS = {
    "normal": stats.norm(),
    "Laplace": stats.laplace(),
    "t3": stats.t(3),
    "exponential": stats.expon(),
}
LOSSES = {
    "squared": "squared",
    "Huber": "huber",
    "absolute": "l1",
    "q.75": bw.losses.Quantile(0.75),
    "q.9": bw.losses.Quantile(0.9),
}


def cluster_labels(n, count):
    """Clusters whose sizes spread about twentyfold."""
    sizes = np.exp(3 * np.arange(count) / count)
    return np.searchsorted(sizes.cumsum() / sizes.sum(), (np.arange(n) + 0.5) / n)


def predictors(kind, n, k, rng, clusters=0):
    """k columns, without the intercept. The first is constant within a cluster."""
    X = rng.standard_normal((n, k))
    if kind == "elliptical":
        X *= rng.exponential(np.sqrt(0.5), (n, 1))
    elif kind == "lognormal":
        X = np.exp(X)
    elif kind == "sparse":
        X = (rng.random((n, k)) < 0.05) * 1.0
        X[rng.permutation(n)[:k], np.arange(k)] = 1  # no empty column
    elif kind == "fixed effects":
        dummies = max(k - 3, 0)
        X[:, k - dummies :] = np.arange(n)[:, None] % (dummies + 1) == np.arange(1, dummies + 1)
    if clusters:
        X[:, 0] = 0
        X += rng.standard_normal((clusters, k))[cluster_labels(n, clusters)]
    return X


@dataclass(frozen=True)
class World:
    """One cell of a coverage grid."""

    loss: str
    n: int
    kappa: float
    design: str = "Gaussian"
    errors: str = "normal"
    variance: str = "equal"
    clusters: int = 0

    @property
    def p(self):
        return max(round(self.kappa * self.n), 2)

    @property
    def label(self):
        parts = [
            f"{self.design} design" * (self.design != "Gaussian"),
            {"equal": "", "outliers": "5% outliers"}.get(
                self.variance, f"variance by {self.variance}"
            ),
            f"{self.clusters} clusters" * (self.clusters > 0),
        ]
        return ", ".join(filter(None, parts)) or f"{self.errors} errors"

    def draw(self, X, rng):
        """The predictors ``X``, a response and the clusters."""
        n = self.n
        errors = ERRORS[self.errors].rvs(n, random_state=rng) - centre(self.loss, self.errors)
        cluster = cluster_labels(n, self.clusters) if self.clusters else None
        if self.clusters:
            errors += 0.7 * rng.standard_normal(self.clusters)[cluster]
        if self.variance == "predictor":
            errors *= np.sqrt(0.3 + X[:, 0] ** 2)
        elif self.variance == "leverage":
            leverage = np.square(np.linalg.qr(np.c_[np.ones(n), X])[0]).sum(axis=1)
            errors *= np.sqrt(leverage / leverage.mean())
        elif self.variance == "outliers":
            errors += (rng.random(n) < 0.05) * rng.choice([-1, 1], n) * rng.uniform(10, 50, n)
        return X, errors, cluster


@cache
def centre(loss, errors):
    """The errors' location as the loss measures it; Huber's at its default scale for small p/n."""
    law = ERRORS[errors]
    if loss != "Huber":
        return {"squared": law.mean(), "absolute": law.median(), "q.9": law.ppf(0.9)}[loss]
    values = law.ppf((np.arange(100_000) + 0.5) / 100_000)
    edge = 1.345 * np.median(np.abs(values - law.median())) / 0.6745
    return brentq(lambda at: np.clip(values - at, -edge, edge).mean(), -5, 5)
