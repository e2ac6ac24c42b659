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
