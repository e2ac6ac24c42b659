"""The exact critical value of a t statistic whose variance is a weighted sum of chi-squares.

If the variance over its mean is Σ λⱼ χ²₁, independently of a normal estimate, then Craig's (1991)
form of the normal tail gives P(|t| > c) = (2/π) ∫₀^{π/2} Π (1 + c² λⱼ / sin²θ)^(−1/2) dθ.
Satterthwaite's approximation is the case of equal λ, and is too cautious when one stands out.
"""

from functools import cache

import numpy as np
from scipy.special import stdtrit

from bootwise.arrays import Floats

_LEVEL = 0.05
# Newton's steps from Satterthwaite's value. The tail is nearly straight on logarithmic scales.
_STEPS = 3


@cache
def _tables() -> tuple[Floats, Floats, Floats, Floats]:
    """1 / sin²θ and the weight at each node; 1 / df and the critical value of Student's laws."""
    nodes, weights = np.polynomial.legendre.leggauss(32)
    inverse = np.linspace(1e-9, 1, 200)
    critical = stdtrit(1 / inverse, 1 - _LEVEL / 2)
    return np.sin((nodes + 1) * np.pi / 4) ** -2, weights / 2, inverse, critical


def exact_df(squares: Floats, cubes: Floats, mean: Floats | float = 1.0) -> Floats:
    """The degrees of freedom, 1 at least, of the t law that has the same 95% limit.

    The sum is taken as the constant plus a χ²ₖ that has the same Σλ² = ``squares`` and
    Σλ³ = ``cubes`` (Pearson 1959). The variance may be only the share ``mean`` of the truth.

    >>> exact_df(np.array([1 / 5, 0.96**2]), np.array([1 / 25, 0.96**3])).round(2)
    array([5.  , 1.68])
    """
    cosecants, weights, inverse, critical = _tables()
    size = np.maximum(cubes / squares, squares)[:, None]
    share = squares[:, None] / size
    log_square = 2 * np.log(np.interp(squares, inverse, critical))
    for _ in range(_STEPS):
        x = np.exp(log_square)[:, None] * cosecants
        terms = weights * np.exp(((share - 1) * x - share / size * np.log1p(size * x)) / 2)
        tail, slope = terms.sum(axis=1), np.vecdot(terms * x, 1 - share + share / (1 + size * x))
        log_square += 2 * tail / slope * np.log(tail / _LEVEL)
        log_square = np.clip(log_square, *2 * np.log(critical[[0, -1]]))
    return 1 / np.interp(np.exp(log_square / 2) / np.sqrt(mean), critical, inverse)
