"""A statistic's replicates, and the intervals that need more than them."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from bootwise.arrays import Floats
from bootwise.engine.blocks import Block
from bootwise.engine.counter import bits
from bootwise.engine.run import Run
from bootwise.errors import MethodError, argument
from bootwise.inference.abc import abc
from bootwise.inference.influence import Linear, evaluate, linear_part
from bootwise.results.bca import BCa
from bootwise.results.curves import Curve
from bootwise.results.studentized import Studentized
from bootwise.schemes import Multinomial, Poisson, Scheme
from bootwise.schemes.blocks import Blocks
from bootwise.stats.base import Functional

# A nested bootstrap costs the product of these in evaluations.
_OUTER, _INNER = 1999, 100


def draw(functional: Functional, scheme: Scheme, total: int, run: Run, stream: str) -> Floats:
    """(total, k) replicates, NaN where they fail."""
    size = functional.block_size(total, scheme)
    return evaluate(
        partial(functional.resample, scheme), total, size, run, stream, functional.compiled
    )


def studentize(functional: Functional, total: int, run: Run, stream: str) -> tuple[Floats, Floats]:
    """Multinomial replicates and their standard errors, both (B, k).

    The errors are the delta method's where it is exact, and otherwise a nested bootstrap's.
    """
    design, k = functional.design, len(functional.names)
    exact = functional.smooth and functional.slopes is not None

    def task(block: Block) -> Floats:
        if (fast := functional.studentize(block)) is not None:
            return fast
        weights = Multinomial().weights(design, block)
        if exact:
            gradient = functional.gradient(weights)
            assert gradient is not None
            slopes = design.centred(gradient, weights[:, None])
            variance = np.einsum("bku,bku,bu->bk", slopes, slopes, weights)
        else:
            keys = (np.uint64(bits(~block.key, b)) for b in range(block.start, block.stop))
            pairs = zip(weights, keys, strict=True)
            variance = np.array([_nested_variance(functional, own, key) for own, key in pairs])
        return np.hstack([functional.at(weights), np.sqrt(variance)])

    total = total if exact else min(total, _OUTER)
    size = functional.block_size(total, Multinomial() if exact and k == 1 else None)
    size = max(size // (k if exact else 16), 1)
    values = evaluate(task, total, size, run, stream, functional.compiled)
    return values[:, :k], values[:, k:]


def _nested_variance(functional: Functional, weights: Floats, key: np.uint64) -> Floats:
    design, size = replace(functional.design, copies=weights), functional.block_size(_INNER)
    blocks = (Block(key, at, min(at + size, _INNER)) for at in range(0, _INNER, size))
    values = np.vstack([functional.at(Multinomial().weights(design, block)) for block in blocks])
    variance = np.ma.masked_invalid(values - functional.estimate).var(axis=0, ddof=1)
    return np.ma.filled(variance, np.nan)


@dataclass(frozen=True, eq=False)
class Resampled:
    """``replicates`` of shape (B, k), drawn from the random stream ``stream``."""

    functional: Functional
    scheme: Scheme
    replicates: Floats
    run: Run
    stream: str

    def parts(self) -> list["Resampled"]:
        """The same for each of the statistics that stand side by side."""
        parts = self.functional.parts
        if len(parts) == 1:
            return [self]
        own = np.split(self.replicates, np.cumsum([len(p.names) for p in parts[:-1]]), axis=1)
        return [replace(self, functional=p, replicates=r) for p, r in zip(parts, own, strict=True)]

    @cached_property
    def linear(self) -> Linear:
        # So many groups leave less noise in a limit than the replicates do, for 3% more work.
        return linear_part(self.functional, self.run, max(300, len(self.replicates) // 30))

    @cached_property
    def studentized(self) -> tuple[Floats, Floats]:
        return studentize(self.functional, len(self.replicates), self.run, self.stream)

    def curve(self, method: str) -> Curve:
        """The textbook ``bca``, ``studentized`` or ``abc`` interval."""
        functional, scheme = self.functional, self.scheme
        if method == "bca" and isinstance(scheme, Blocks):
            return BCa.of(functional.estimate, self.replicates, self._block_influence(scheme))
        if not isinstance(scheme, Multinomial | Poisson):
            raise MethodError(
                f"a {method} interval is not defined for the {scheme.name} scheme",
                f"use {argument('interval', 'auto')}, or leave out the scheme",
            )
        if method == "abc":
            return abc(functional, self.run)
        if method == "bca":
            slopes, copies = self.linear.slopes, self.linear.design.copies
            return BCa.of(functional.estimate, self.replicates, slopes.T, copies)
        exact = functional.smooth and functional.slopes is not None
        se = self.linear.se if exact else np.nanstd(self.replicates - functional.estimate, axis=0)
        return Studentized.of(functional.estimate, se, *self.studentized)

    def _block_influence(self, scheme: Blocks) -> Floats:
        """The influence of runs of rows as long as the blocks."""
        assert scheme.length is not None
        n = self.functional.design.n_units
        slopes = linear_part(self.functional, self.run, n).slopes
        return np.add.reduceat(slopes, np.arange(0, n, round(scheme.length)), axis=1).T
