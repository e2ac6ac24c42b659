"""Maximising many smooth functions at once, so that each step is one product of matrices."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bootwise.arrays import Floats, Ints
from bootwise.engine.interrupt import stop_if_abandoned

# A step that leaves under this share of the gain was Newton's in effect, and needs no history.
_QUADRATIC = 1e-3


class Local(NamedTuple):
    """(b,) values and (b, p) gradients. ``solve`` applies about the inverse curvature of each."""

    value: Floats
    gradient: Floats
    solve: Callable[[Floats], Floats]


# At (b, p) points, for the functions with these b numbers.
Objective = Callable[[Floats, Ints], Local]
# A step, the fall of the gradient over it, and one over their product (0 to ignore them).
_Secant = tuple[Floats, Floats, Floats]


def ascend(
    objective: Objective,
    start: Floats,
    tolerance: Floats | float,
    *,
    longest: float,
    rounding: float,
    memory: int = 6,
    most_steps: int = 300,
    first: tuple[Floats, Floats] | None = None,
) -> tuple[Floats, Floats]:
    """The maximisers and maxima, by L-BFGS (Nocedal 1980) with backtracking.

    A function is done once its next step, which is taken, promises a gain under ``tolerance``. One
    that is never done has its best point, and NaN for a maximum. Steps past ``longest`` at most
    double, and values may be off by ``rounding``. ``first`` is steps to try, after the values that
    they must beat.
    """
    count = len(start)
    points, peaks = start.copy(), np.full(count, np.nan)
    value, step = first or (np.full(count, -np.inf), np.zeros_like(start))
    active, point, gradient = np.arange(count), start, np.zeros_like(start)
    gain, tolerance = np.zeros(count), np.broadcast_to(tolerance, count)
    history: list[_Secant] = []
    for _ in range(most_steps):
        stop_if_abandoned()
        with np.errstate(all="ignore"):
            new = objective(point + step, active)
            better = (new.value >= value - rounding) & np.isfinite(new.gradient).all(axis=1)
            if memory and gain.any():
                fall = np.where(better[:, None], gradient - new.gradient, 0)
                bend = np.vecdot(step, fall)
                history.append((step, fall, np.where((bend > 0) & (gain > 0), 1 / bend, 0)))
                del history[:-memory]
            direction = _direction(new, history)
            promised = np.vecdot(direction, new.gradient) / 2
            better &= np.isfinite(promised)
            for _, _, weight in history:
                weight[better & (promised < _QUADRATIC * gain)] = 0
            most = np.maximum(longest, 2 * np.linalg.norm(step, axis=1))
            direction *= np.minimum(most / np.linalg.norm(direction, axis=1), 1)[:, None]
        moved = better[:, None]
        point, step = np.where(moved, point + step, point), np.where(moved, direction, 0.3 * step)
        value, gain = np.where(better, new.value, value), np.where(better, promised, gain)
        gradient = np.where(moved, new.gradient, gradient)
        if (done := better & (gain <= tolerance[active])).any():
            points[active[done]], peaks[active[done]] = (point + step)[done], (value + gain)[done]
            if done.all():
                return points, peaks
            state: tuple = active, point, step, value, gain, gradient
            active, point, step, value, gain, gradient = (own[~done] for own in state)
            history = [(s[~done], fall[~done], weight[~done]) for s, fall, weight in history]
    points[active] = point
    return points, peaks


def _direction(local: Local, history: list[_Secant]) -> Floats:
    """The two-loop recursion."""
    vector, shares = local.gradient, []
    for step, fall, weight in reversed(history):
        shares.append(weight * np.vecdot(step, vector))
        vector = vector - shares[-1][:, None] * fall
    vector = local.solve(vector)
    for step, fall, weight in history:
        vector += (shares.pop() - weight * np.vecdot(fall, vector))[:, None] * step
    return vector
