"""A statistic's replicates, and the intervals that need more than them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bootwise.arrays import Floats
from bootwise.engine.blocks import Block
from bootwise.engine.counter import bits
from bootwise.engine.run import Run
from bootwise.errors import MethodError, argument
from bootwise.estimators.base import Estimator
from bootwise.resampling.abc import abc
from bootwise.resampling.influence import Influence, linear_part
from bootwise.resampling.replicates import evaluate
from bootwise.results.bca import BCa
from bootwise.results.curves import Curve
from bootwise.results.studentized import Studentized
from bootwise.schemes import Multinomial, Poisson, Scheme
from bootwise.schemes.blocks import Blocks

# A nested bootstrap costs the product of these in evaluations.
_OUTER, _INNER = 1999, 100


def studentize(estimator: Estimator, total: int, run: Run, stream: str) -> tuple[Floats, Floats]:
    """Multinomial replicates and their standard errors, both (B, k).

    The errors are the delta method's where it is exact, and otherwise a nested bootstrap's.
    """
    units, k = estimator.units, len(estimator.names)
    exact = estimator.smooth and estimator.slopes is not None

    def task(block: Block) -> Floats:
        if (fast := estimator.studentize(block)) is not None:
            return fast
        weights = Multinomial().weights(units, block)
        if exact:
            gradient = estimator.gradient(weights)
            assert gradient is not None
            slopes = units.centred(gradient, weights[:, None])
            variance = np.einsum("bku,bku,bu->bk", slopes, slopes, weights)
        else:
            keys = (np.uint64(bits(~block.key, b)) for b in range(block.start, block.stop))
            pairs = zip(weights, keys, strict=True)
            variance = np.array([_nested_variance(estimator, own, key) for own, key in pairs])
        return np.hstack([estimator.at(weights), np.sqrt(variance)])

    total = total if exact else min(total, _OUTER)
    size = estimator.block_size(total, Multinomial() if exact and k == 1 else None)
    size = max(size // (k if exact else 16), 1)
    values = evaluate(task, total, size, run, stream, estimator.holds_gil)
    return values[:, :k], values[:, k:]


def _nested_variance(estimator: Estimator, weights: Floats, key: np.uint64) -> Floats:
    units, size = replace(estimator.units, copies=weights), estimator.block_size(_INNER)
    blocks = (Block(key, at, min(at + size, _INNER)) for at in range(0, _INNER, size))
    values = np.vstack([estimator.at(Multinomial().weights(units, block)) for block in blocks])
    variance = np.ma.masked_invalid(values - estimator.estimate).var(axis=0, ddof=1)
    return np.ma.filled(variance, np.nan)


@dataclass(frozen=True, eq=False)
class Resampled:
    """``replicates`` of shape (B, k), drawn from the random stream ``stream``.

    ``expansion`` is `Blocks.expansion`, if the length of blocks was left to be chosen.
    """

    estimator: Estimator
    scheme: Scheme
    replicates: Floats
    run: Run
    stream: str
    expansion: tuple[float, float] | None = None

    @classmethod
    def joined(cls, estimator: Estimator, parts: Sequence["Resampled"]) -> "Resampled":
        """For an ``estimator`` of all the independent parts, with their widest expansion."""
        known = [part.expansion for part in parts if part.expansion is not None]
        expansion = (max(f for f, _ in known), min(df for _, df in known)) if known else None
        replicates = np.hstack([part.replicates for part in parts])
        return cls(estimator, parts[0].scheme, replicates, parts[0].run, "resampling", expansion)

    def parts(self) -> list["Resampled"]:
        """The same for each of the statistics that stand side by side, on their own units."""
        parts = self.estimator.parts
        if parts[0].alone is self.estimator:
            return [self]
        own = np.split(self.replicates, np.cumsum([len(p.names) for p in parts[:-1]]), axis=1)
        return [
            replace(self, estimator=p.alone, replicates=r) for p, r in zip(parts, own, strict=True)
        ]

    @cached_property
    def linear(self) -> Influence:
        # So many groups leave less noise in a limit than the replicates do, for 3% more work.
        return linear_part(self.estimator, self.run, max(300, len(self.replicates) // 30))

    @cached_property
    def studentized(self) -> tuple[Floats, Floats]:
        return studentize(self.estimator, len(self.replicates), self.run, self.stream)

    def curve(self, method: str) -> Curve:
        """The textbook ``bca``, ``studentized`` or ``abc`` interval."""
        estimator, scheme = self.estimator, self.scheme
        if method == "bca" and isinstance(scheme, Blocks):
            return BCa.of(estimator.estimate, self.replicates, self._block_influence(scheme))
        if not isinstance(scheme, Multinomial | Poisson):
            raise MethodError(
                f"a {method} interval is not defined for the {scheme.name} scheme",
                f"use {argument('interval', 'auto')}, or leave out the scheme",
            )
        if method == "abc":
            return abc(estimator, self.run)
        if method == "bca":
            slopes, copies = self.linear.slopes, self.linear.units.copies
            return BCa.of(estimator.estimate, self.replicates, slopes.T, copies)
        exact = estimator.smooth and estimator.slopes is not None
        se = self.linear.se if exact else np.nanstd(self.replicates - estimator.estimate, axis=0)
        return Studentized.of(estimator.estimate, se, *self.studentized)

    def _block_influence(self, scheme: Blocks) -> Floats:
        """The influence of runs of rows as long as the blocks."""
        assert scheme.length is not None
        n = self.estimator.units.n_units
        slopes = linear_part(self.estimator, self.run, n).slopes
        return np.add.reduceat(slopes, np.arange(0, n, round(scheme.length)), axis=1).T
