"""Figures from El Karoui and Purdom, "Can we trust the bootstrap in high dimensions?" (JMLR 2018).

They are for 500 rows of a Gaussian design, 1000 data sets and 1000 replicates.
"""

from math import nan, sqrt

_DATASETS = 1000
KAPPAS = (0.01, 0.1, 0.3, 0.5)

_RATES = {
    ("normal", "squared", "residual"): (0.040, 0.060, 0.098, 0.188),
    ("normal", "squared", "jackknife"): (0.061, 0.034, 0.021, 0.005),
    ("normal", "squared", "pairs"): (0.040, 0.052, 0.033, 0.000),
    ("normal", "Huber", "residual"): (0.057, 0.068, 0.090, 0.198),
    ("normal", "Huber", "jackknife"): (0.054, 0.037, 0.015, 0.002),
    ("normal", "Huber", "pairs"): (0.054, 0.041, 0.004, 0.000),
    ("normal", "absolute", "residual"): (0.063, 0.113, 0.137, 0.210),
    ("normal", "absolute", "jackknife"): (0.089, 0.005, 0.000, 0.000),
    ("normal", "absolute", "pairs"): (0.035, 0.013, 0.003, 0.000),
    ("Laplace", "squared", "residual"): (0.052, 0.056, 0.114, 0.155),
    ("Laplace", "squared", "jackknife"): (0.052, 0.036, 0.018, 0.008),
    ("Laplace", "squared", "pairs"): (0.052, 0.045, 0.022, 0.002),
    ("Laplace", "Huber", "residual"): (0.065, 0.051, 0.098, 0.174),
    ("Laplace", "Huber", "jackknife"): (0.061, 0.042, 0.009, 0.001),
    ("Laplace", "Huber", "pairs"): (0.059, 0.027, 0.009, 0.000),
    ("Laplace", "absolute", "residual"): (0.064, 0.091, 0.135, 0.182),
    ("Laplace", "absolute", "jackknife"): (0.073, 0.002, 0.001, nan),
    ("Laplace", "absolute", "pairs"): (0.032, 0.005, 0.001, 0.000),
    ("Laplace", "Huber", "predicted"): (0.048, 0.054, 0.035, 0.034),
    ("Laplace", "Huber", "deconvolution"): (0.036, 0.039, 0.037, 0.036),
    ("Laplace", "absolute", "predicted"): (0.042, 0.028, 0.026, 0.030),
    ("Laplace", "absolute", "deconvolution"): (0.031, 0.018, 0.022, 0.035),
}
SERIES = tuple(_RATES)
# By errors, loss, method and p/n: how often the 95% interval for the first coefficient missed.
MISS_RATES = {
    (*series, kappa): rate
    for series, rates in _RATES.items()
    for kappa, rate in zip(KAPPAS, rates, strict=True)
}
WEIGHTED_KAPPAS = (0.1, 0.2, 0.3, 0.5)
MISS_RATES |= {
    ("normal", "squared", "weighted", kappa): rate
    for kappa, rate in zip(WEIGHTED_KAPPAS, (0.051, 0.060, 0.061, 0.057), strict=True)
}
# The mean width of pairs intervals over that of normal theory, for squared loss.
WIDTHS = dict(zip(KAPPAS, (1.001, 1.016, 1.153, 1.737), strict=True))


def distance(rate: float, error: float, n_intervals: int, published: float) -> float:
    """Our miss ``rate`` less the ``published`` one, in their combined standard errors.

    Binomial errors are taken midway between the two, since either may be zero.
    """
    middle = max((rate + published) / 2, 1 / _DATASETS)
    each = middle * (1 - middle)
    return (rate - published) / sqrt(max(error**2, each / n_intervals) + each / _DATASETS)
