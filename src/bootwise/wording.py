"""The names of methods in words. A name that is not listed speaks for itself."""

import re

_BOOTSTRAPS = {
    "multinomial": "bootstrap",
    "bayesian": "Bayesian bootstrap",
    "poisson": "Poisson bootstrap",
    "subsample": "subsampling",
    "m-out-of-n": "m-out-of-n bootstrap",
    "circular-blocks": "circular block bootstrap",
    "moving-blocks": "moving block bootstrap",
    "stationary-blocks": "stationary block bootstrap",
    "parametric": "parametric bootstrap",
    "residual": "residual bootstrap",
    "standardized": "bootstrap of standardized residuals",
    "predicted": "bootstrap of leave-one-out errors",
    "deconvolution": "bootstrap of deconvolved errors",
    "pairs": "pairs bootstrap",
    "weighted": "bootstrap with random weights",
    "wild": "wild bootstrap",
    "wild-restricted": "wild bootstrap under the null",
    "resized": "parametric bootstrap from a shrunken fit",
    "permutation": "random permutations",
    "exact-permutation": "every permutation",
    "spectral": "simulation from the estimated population",
}
_FORMULAS = {
    "corrected-sandwich": "standard errors that allow for unequal variances",
    "cluster-sandwich": "standard errors that allow for dependence within clusters",
    "series-sandwich": "standard errors that allow for dependence over time",
    "penalised-sandwich": "Firth's bias-reduced fit and robust standard errors",
    "penalised-profile": "Firth's bias-reduced fit",
    "corrected-jackknife": "jackknife corrected for leverage",
    "classical": "classical standard errors",
    "delta": "delta method",
    "debiased": "eigenvalues corrected for their bias",
    **{f"hc{j}": f"HC{j} robust standard errors" for j in range(4)},
    **{f"cr{j}": f"CR{j} clustered standard errors" for j in range(1, 4)},
}
_LIMITS = {
    "t": "Student's t",
    "normal": "the normal law",
    "percentile": "percentiles",
    "basic": "reflected percentiles",
    "expanded-percentile": "percentiles widened for the sample's size",
    "bca": "percentiles corrected for bias and skew (BCa)",
    "expanded-bca": "percentiles corrected for bias and skew (BCa) and for the sample's size",
    "calibrated-bca": "percentiles corrected for bias and skew (BCa) and for the sample's size",
    "abc": "an approximation to the BCa bootstrap (ABC)",
    "studentized": "resampled t statistics",
    "bootstrap-t": "resampled t statistics",
    "hdi": "the highest posterior density",
    "binomial": "the binomial law",
    "order-statistic": "the ordered data",
    "score": "a score test",
    "subsampling": "rescaled subsamples",
    "profile": "the penalised likelihood, scaled to a robust variance",
    "mover": "each group's own interval",
    "inverted": "the values that its test accepts",
    "pivotal": "the law of sample eigenvalues",
}
_ADJUSTMENTS = {
    "stepdown": "the step-down method",
    "single-step": "the single-step method",
    "holm": "Holm's method",
    "fdr": "the false discovery rate",
}
PCA_LEGEND = (
    "An overlap of 1 means that a component's direction is found exactly. A component is clear of "
    "the noise, tied with a neighbour, or in the bulk of the noise."
)


def method_in_words(method: str) -> str:
    """`Result.method`, which lists several if the components differ."""
    if found := re.fullmatch(r"(newey-west|driscoll-kraay)\((\d+)\)", method):
        return f"{found[1].title()} standard errors up to lag {found[2]}"
    return _in_words(method, _BOOTSTRAPS | _FORMULAS)


def limits_in_words(interval: str) -> str:
    """What an interval method takes its limits from."""
    return _in_words(interval, _LIMITS)


def adjustment_in_words(adjust: str) -> str:
    return _in_words(adjust, _ADJUSTMENTS)


def _in_words(names: str, words: dict[str, str]) -> str:
    return " and ".join(dict.fromkeys(words.get(name, name) for name in names.split("/")))
