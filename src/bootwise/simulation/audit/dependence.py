"""Dependence within clusters and over time: a sum of shocks whose variances the residuals give.

A fit takes some of every shock out of the residuals, and absorbed effects take out all of some.
With M the projection on the residuals e and Kⱼ the covariance of shock j, the variances θ solve
eᵀKⱼe = Σₖ θₖ tr(KⱼMKₖM) (Rao 1971), as nearly as they can without being negative.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy.special import chdtrc, stdtrit

from bootwise.arrays import Bools, Floats
from bootwise.data.groups import Groups
from bootwise.data.sampling import Sampling
from bootwise.estimators.hat import Hat
from bootwise.estimators.regression.design import Design
from bootwise.simulation.audit import shocks
from bootwise.simulation.audit.shocks import Shock

# The chance that a round of tests admits some shock that is not there.
_FALSE_ALARMS = 0.05
_MOST_SLOPES = 8
# In median sizes of a residual: five standard deviations of a normal one.
_GROSS = 7.4


def is_dependent(rows: Sampling) -> bool:
    return bool(rows.cluster or rows.time)


@dataclass(frozen=True, eq=False)
class Dependence:
    """A sum of normal ``shocks`` with these ``variances``. The first is a row's own.

    ``shares`` holds the part of the residuals' variance that each kind of shared shock explains.
    """

    shocks: tuple[Shock, ...]
    variances: Floats
    shares: Mapping[str, float] = field(default_factory=dict)

    @cached_property
    def sd(self) -> Floats:
        """(n,): of each row's sum."""
        parts = zip(self.variances, self.shocks, strict=True)
        total = sum(variance * shock.loadings**2 for variance, shock in parts)
        return np.sqrt(total + np.full(self.shocks[0].count, 1e-12))

    def draw(self, rng: np.random.Generator) -> Floats:
        """(n,): that sum over its `sd`."""
        parts = zip(np.sqrt(self.variances), self.shocks, strict=True)
        return sum(sd * shock.draw(rng) for sd, shock in parts if sd) / self.sd

    def matched(
        self,
        observed: Floats,
        drawn: Callable[["Dependence", np.random.Generator], Floats],
        rng: np.random.Generator,
    ) -> "Dependence":
        """For latent errors, whose dependence a coarse response shows only in part.

        The shared shocks grow until the residuals ``drawn`` show them as the ``observed`` do.
        """
        from scipy.optimize import brentq

        parts = [own for own in zip(self.variances, self.shocks, strict=True) if own[0]]
        parts = [(variance, shock) for variance, shock in parts if shock is not self.shocks[0]]
        seed, count = rng.integers(2**63), int(np.clip(200_000 // len(observed), 4, 100))

        def shown(draws: Sequence[Floats]) -> float:
            shared = sum(v * own @ shock.times(own) for own in draws for v, shock in parts)
            return float(shared / (sum(own @ own for own in draws) or 1))

        def excess(share: float) -> float:
            law, same = self._sharing(share), np.random.default_rng(seed)
            return shown([drawn(law, same) for _ in range(count)]) - shown([observed])

        if not parts or excess(0) >= 0:
            return self._sharing(0)
        return self._sharing(1 if excess(1) <= 0 else brentq(excess, 0, 1, xtol=0.005))

    def _sharing(self, share: float) -> "Dependence":
        """With the shared shocks in the same proportions, but ``share`` of the variance."""
        shared, seen = self.variances[1:].sum() or 1, sum(self.shares.values())
        return replace(
            self,
            variances=np.r_[1 - share, share * self.variances[1:] / shared],
            shares={label: share * own / seen for label, own in self.shares.items() if share},
        )


@dataclass(frozen=True, eq=False)
class Residuals:
    """A fit's ``residuals`` and ``hat``, with rows that hold the roots of their weights.

    The work is on `values`: those of a fit in which each row is divided by its ``scales``.
    Their usual size is at least ``least_size``.
    """

    residuals: Floats
    scales: Floats
    hat: Hat
    least_size: float = 0.0
    rng: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))

    @cached_property
    def values(self) -> Floats:
        return self.like(self.residuals)

    def like(self, residuals: Floats) -> Floats:
        """The `values` of other ``residuals``. Gross outliers are pulled in."""
        sizes = np.abs(self.residuals / self.scales)
        edge = _GROSS * max(np.median(sizes[sizes > 1e-9 * sizes.mean()]), self.least_size)
        return self._hat.residuals(np.clip(residuals / self.scales / edge, -1, 1)[:, None])[:, 0]

    @cached_property
    def _hat(self) -> Hat:
        scales, effects = self.scales / self.scales.mean(), self.hat.effects
        effects = effects and effects.reweighted(effects.masses / scales**2)
        columns = Hat(np.empty((len(scales), 0)), effects).residuals(
            self.hat.basis / scales[:, None]
        )
        return Hat(np.linalg.qr(columns)[0], effects)

    def dependence(
        self, rows: Sampling, design: Design, directions: Floats
    ) -> tuple[Dependence, Floats]:
        """That of the errors, and a factor for the scale of each row's cluster.

        Only clusters' effects are taken on trust. Serial correlation, scales and random slopes
        must each pass a test. The coefficients have those ``directions`` in the hat's basis.
        """
        found, factors = self._without_slopes(rows)
        scaled = replace(self, scales=self.scales * factors)

        def slopes() -> Iterator[Shock]:
            for j in np.flatnonzero(design.constant == 0):
                loadings = self.hat.basis @ directions[j] / scaled.scales
                yield from shocks.slopes(rows, design.names[j], loadings)

        if evident := scaled._evident(found, slopes)[:_MOST_SLOPES]:
            found = scaled._fitted([*found.shocks, *(s for s in slopes() if s.label in evident)])
        return found, factors

    def patterned(self, rows: Sampling, features: Floats) -> Bools:
        """Which of the ``features`` go with the residuals' sizes more than dependence explains."""
        law, factors = self._without_slopes(rows)
        sizes = np.abs(replace(self, scales=self.scales * factors)._simulated(law))
        observed, *others = sizes @ features.T / sizes.sum(axis=1, keepdims=True)
        least = -stdtrit(len(others) - 1, _FALSE_ALARMS / 2 / len(features))
        found = np.abs(observed - np.mean(others, axis=0)) > least * np.std(others, axis=0) + 1e-9
        if rows.cluster and rows.cluster.count < len(self.values):  # a few have their own scales
            found &= [shocks.spread_over(rows.cluster, own) for own in features]
        return found

    def _without_slopes(self, rows: Sampling) -> tuple[Dependence, Floats]:
        n = len(self.values)
        found = self._fitted([Shock("", np.arange(n), n), *shocks.effects(rows)])
        kinds = list(shocks.serial(rows))
        evident = self._evident(found, lambda: (shock for kind in kinds for shock in kind))
        if chosen := [s for kind in kinds if {s.label for s in kind} & {*evident} for s in kind]:
            found = self._fitted([*found.shocks, *chosen])
        factors = self._cluster_scales(found, rows.cluster) if rows.cluster else np.ones(n)
        if np.ptp(factors):
            found = replace(self, scales=self.scales * factors)._fitted(found.shocks)
        return found, factors

    def _fitted(self, kinds: Sequence[Shock]) -> Dependence:
        """The traces come from random signs z, as the products of the MKⱼMz (Hutchinson 1989)."""
        from scipy.optimize import nnls

        n, hat = len(self.values), self._hat
        traces, count = np.zeros((len(kinds), len(kinds))), int(np.clip(100_000 // n, 8, 100))
        for _ in range(count):
            signs = hat.residuals(self.rng.choice([-1.0, 1.0], (n, 1)))[:, 0]
            columns = hat.residuals(np.column_stack([k.times(signs) for k in kinds]))
            traces += columns.T @ columns / count
        left = np.diag(traces) > 1e-10 * traces[0, 0]  # the fit takes out all of the others
        kinds = [kind for kind, used in zip(kinds, left, strict=True) if used]
        traces, residuals = traces[np.ix_(left, left)], self.values
        root = np.linalg.cholesky(traces + 1e-6 * np.diag(np.diag(traces)))
        moments = [residuals @ kind.times(residuals) for kind in kinds]
        variances = nnls(root.T, np.linalg.solve(root, moments))[0]
        parts, shares = variances * np.abs(traces[0]), dict[str, float]()
        for kind, part in zip(kinds[1:], parts[1:] / parts.sum(), strict=True):
            if part:
                shares[kind.label] = shares.get(kind.label, 0) + part
        return Dependence(tuple(kinds), variances / variances.sum(), shares)

    def _simulated(self, law: Dependence) -> Floats:
        """(1 + draws, n): the residuals, and then others from that ``law``."""
        count = int(np.clip(500_000 // len(self.values), 20, 100))
        errors = np.column_stack([law.draw(self.rng) for _ in range(count)])
        others = self._hat.residuals(law.sd[:, None] * errors)
        return np.vstack([self.values, others.T])

    def _evident(self, law: Dependence, candidates: Callable[[], Iterator[Shock]]) -> list[str]:
        """The labels of the shocks whose eᵀKe / eᵀe is too large for ``law``, clearest first."""
        draws, evidence, tried = self._simulated(law), dict[str, float](), 0
        draws /= np.linalg.norm(draws, axis=1, keepdims=True)
        for shock in candidates():
            # The cube root of a chi-square is close to normal (Wilson and Hilferty 1931).
            observed, *others = np.cbrt([own @ shock.times(own) for own in draws])
            if np.mean(others) > 1e-3:
                score = (observed - np.mean(others)) / (np.std(others) + 1e-6 * observed)
                evidence[shock.label] = max(evidence.get(shock.label, 0), score)
                tried += 1
        least = -stdtrit(len(draws) - 2, _FALSE_ALARMS / max(tried, 1))
        return sorted((k for k, v in evidence.items() if v > least), key=lambda k: -evidence[k])

    def _cluster_scales(self, law: Dependence, cluster: Groups) -> Floats:
        """Each cluster's residuals over the law's in size, shrunk on a log scale (Morris 1983)."""
        sums = np.array([np.bincount(cluster.codes, np.abs(own)) for own in self._simulated(law)])
        seen = sums.min(axis=0) > 1e-8 * sums.mean(axis=1).min()
        logs, factors = np.log(sums[:, seen]), np.ones(cluster.count)
        logs -= logs.mean(axis=1, keepdims=True)
        if (df := seen.sum() - 1) > 1:
            gaps, draws = logs[0] - logs[1:].mean(axis=0), len(logs) - 1
            # The factor gives gaps² / noise a mean of 1, although both are from few draws.
            noise = logs[1:].var(axis=0) * (draws + 1) / (draws - 3) + 1e-12
            if chdtrc(df, excess := gaps**2 @ (1 / noise)) < _FALSE_ALARMS / 5:
                spread = (excess - df) / np.sum(1 / noise)
                factors[seen] = np.exp(gaps * spread / (spread + noise))
        return factors[cluster.codes]
