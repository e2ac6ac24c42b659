"""Weights whose law makes the least-squares variance right at p/n (El Karoui and Purdom 2018)."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from bootwise.arrays import Floats
from bootwise.data.units import Units
from bootwise.engine.blocks import Block
from bootwise.schemes import Poisson, Scheme
from bootwise.theory import weights as theory

_alpha = lru_cache(theory.calibrated_alpha)  # simulations ask for one p/n again and again


@dataclass(frozen=True)
class ShiftedPoisson(Scheme):
    """1 − α + α·Poisson(1)."""

    alpha: float
    name, balanced = "weighted", False

    def weights(self, units: Units, block: Block) -> Floats:
        return (1 - self.alpha) * units.observed + self.alpha * Poisson().weights(units, block)

    def __str__(self) -> str:
        return f"{1 - self.alpha:.3g} + {self.alpha:.3g} × Poisson(1)"


@dataclass(frozen=True)
class TwoPoint(Scheme):
    """``high`` with probability ``chance``, and else ``low``."""

    low: float
    high: float
    chance: float
    name, balanced = "weighted", False

    def weights(self, units: Units, block: Block) -> Floats:
        rng, shape = block.generator(), (block.size, units.n_units)
        if units.copies is None:
            return np.where(rng.random(shape) < self.chance, self.high, self.low)
        highs = rng.binomial(units.copies.astype(np.int64), self.chance, shape)
        return self.low * units.copies + (self.high - self.low) * highs

    def __str__(self) -> str:
        return f"{self.high:.3g} with probability {self.chance:.3g}, and else {self.low:.3g}"


def calibrated(kappa: float) -> Scheme:
    """No α exists for the largest p/n, where two-point weights take over."""
    if kappa < theory.MAX_ALPHA_KAPPA - 0.01:
        return ShiftedPoisson(float(_alpha(kappa)))
    return TwoPoint(*theory.calibrated_two_point(kappa))
