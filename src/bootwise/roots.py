"""The zeros of vectorised increasing functions, between known limits.

For one zero, use SciPy's ``brentq``. Its ``elementwise.find_root`` evaluates the limits, where
these functions often have poles, and is several times slower on small arrays.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from bootwise.arrays import Floats
from bootwise.errors import MethodError

Vectorised = Callable[[Floats], Floats]
_PLAIN_STEPS, _MOST_STEPS = 20, 200


def bisect(rising: Vectorised, low: ArrayLike, high: ArrayLike, halvings: int = 52) -> Floats:
    """Halve the bracket, by default once a bit of a double. The limits are never evaluated."""
    below, above = np.asarray(low, dtype=float), np.asarray(high, dtype=float)
    for _ in range(halvings):
        middle = (below + above) / 2
        past = rising(middle) > 0
        below, above = np.where(past, below, middle), np.where(past, middle, above)
    return (below + above) / 2


def crossing(rising: Vectorised, size: int, reach: float, tol: float = 1e-11) -> Floats:
    """The last point within ±``reach`` at which ``rising`` is not above 0; NaN if it is NaN at 0.

    The function may jump, be flat or be infinite. The search steps out from 0 until it has a
    bracket, and then goes by the Illinois rule (Dowell and Jarratt 1971), or else by bisection.
    """
    x, low, high = np.zeros(size), np.full(size, -reach), np.full(size, reach)
    below, above, went_up = np.full(size, -np.inf), np.full(size, np.inf), np.zeros(size, bool)
    value = first = rising(x)
    for step in range(_MOST_STEPS):
        past = value > 0
        stale = np.where(past == went_up, 1.0, 0.5)  # the same end has moved twice in a row
        below, above = np.where(past, below * stale, value), np.where(past, value, above * stale)
        low, high, went_up = np.where(past, low, x), np.where(past, x, high), ~past
        if (high - low).max() <= 2 * tol:
            break
        with np.errstate(all="ignore"):
            secant = low - below * (high - low) / (above - below)
        trusted = np.isfinite(above - below) & (step < _PLAIN_STEPS)
        x = np.clip((low + high) / 2, x - 3 - np.abs(x), x + 3 + np.abs(x))
        x = np.where(trusted & (high - low > 2 * tol), np.clip(secant, low + tol, high - tol), x)
        value = rising(x)
    return np.where(np.isnan(first), np.nan, (low + high) / 2)


def newton(
    rising: Vectorised, slope: Vectorised, start: Floats, end: Floats, tol: Floats
) -> Floats:
    """Newton's method from one limit, until the value or the bracket is within ``tol``.

    A step that leaves or nearly spans the bracket gives way to bisection. So does every second step
    after the first 20, since Newton's method creeps down a function that grows exponentially.
    """
    x, low, high = start, np.minimum(start, end), np.maximum(start, end)
    for step in range(_MOST_STEPS):
        value = rising(x)
        low, high = np.where(value < 0, x, low), np.where(value > 0, x, high)
        if not (unsolved := np.minimum(np.abs(value), high - low) > tol).any():
            return x
        new = x - value / slope(x) if step < _PLAIN_STEPS or step % 2 else np.nan
        safe = (low <= new) & (new <= high) & (np.abs(new - x) <= 0.9 * (high - low))
        x = np.where(unsolved, np.where(safe, new, (low + high) / 2), x)
    raise MethodError(f"Newton's method did not converge in {_MOST_STEPS} steps")
