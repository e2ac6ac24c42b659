"""Rough fits to a block of problems at once, from which the exact solvers have little left to do.

Douglas–Rachford sweeps alternate between the loss's proximal map and the projection on the basis.
The block shares each projection as a matrix product in single precision, so a sweep costs far less
than the pivots or factorisations that it saves.
"""

from typing import Any

import numpy as np

from bootwise.arrays import Floats
from bootwise.engine.interrupt import stop_if_abandoned
from bootwise.estimators.regression.design import Design

# Sweeps, their step and their over-relaxation. Half or twice the first two changes little.
_QUANTILE, _HUBER = (50, 1.8, 1.8), (10, 2.0, 1.6)
# In a smaller block, the sweeps wait on memory and on Python.
BATCH = 33


def typical_size(residuals: Floats) -> float:
    """About the median size of the residuals that are not zero, or 1."""
    sizes = np.abs(residuals[:: 1 + len(residuals) // 1000])
    sizes = sizes[sizes > 0] if sizes.any() else np.abs(residuals[residuals != 0])
    return float(np.partition(sizes, sizes.size // 2)[sizes.size // 2]) if sizes.size else 1.0


def quantile_guess(
    design: Design, slopes: tuple[float, float], weights: Floats, errors: Floats
) -> tuple[Floats, Floats]:
    """Each row's place, which is in (−1, 1) if it looks basic and has the sign of its residual.

    The second array is the rough size of the residual of a row that is not basic.
    """
    (sweeps, step, relaxation), root = _QUANTILE, np.sqrt(design.masses)
    unit = np.sqrt(design.n / len(root))  # of the roots
    width = step * weights / (unit * root)
    low, high = (width * slope / (slopes[1] - slopes[0]) for slope in slopes)
    target = root * errors / (unit * typical_size(errors[0]))
    state = _sweep(design, target, 1.0, low, high, sweeps, relaxation)[0]
    centred = 2 * state - (low + high)
    return (centred + 1e-12) / (width + 1e-20), np.abs(centred) - width


def huber_guess(design: Design, edge: float, weights: Floats, errors: Floats) -> Floats:
    """Rough shifts of the solution, for scores that are clipped at ``edge``."""
    (sweeps, step, relaxation), root = _HUBER, np.sqrt(design.masses)
    size = typical_size(errors[0]) * np.sqrt(design.n / len(root))
    steps = step * weights / design.masses
    high = steps * root * np.minimum(edge / size, 1e3)
    found = _sweep(
        design, root * errors / size, steps / (1 + steps), -high, high, sweeps, relaxation
    )
    return -size * found[1].astype(float)


def _sweep(
    design: Design,
    target: Floats,
    slope: Floats | float,
    low: Floats,
    high: Floats,
    sweeps: int,
    relaxation: float,
) -> tuple[Floats, Floats]:
    """The last state, which is residual plus score, and the last projection's coefficients.

    The proximal map takes ``clip(slope * state, low, high)`` from the state.
    """
    single: Any = np.float32
    basis = (np.sqrt(design.masses)[:, None] * design.basis).astype(single)
    target, slope, low, high = (
        np.asarray(own, single) for own in (np.clip(target, -1e3, 1e3), slope, low, high)
    )
    state = target + np.clip(slope / (1 - slope + 1e-9) * target, low, high)
    for _ in range(sweeps):
        stop_if_abandoned()
        scores = np.minimum(np.maximum(slope * state, low), high)
        gap = state - scores - target
        coefficients = (gap - scores) @ basis
        state += single(relaxation) * (coefficients @ basis.T - gap)
    return state, coefficients
