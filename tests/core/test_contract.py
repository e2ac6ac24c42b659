"""Every estimator, against every scheme and variance that applies to it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import bootwise as bw
from bootwise import schemes
from bootwise.calls.statistics.problem import Problem
from bootwise.data.sampling import Sampling
from bootwise.engine.run import Run
from bootwise.estimators.pca.estimator import Eigenvalues
from bootwise.resampling.bootstrap import resample
from bootwise.resampling.jackknife import delete_one
from bootwise.variance.named import VARIANCES

N, RUN = 360, Run.start(0, 1)
RNG = np.random.default_rng(0)
DATA = RNG.normal(size=(N, 3)) @ [[2, 1, 1], [0, 1, 0.5], [0, 0, 0.5]]
ROLES = {
    "rows": {},
    "clusters": {"cluster": np.arange(N) // 3},
    "strata": {"strata": np.arange(N) % 3},
    "weights": {"weights": RNG.uniform(1, 3, N)},
    "counts": {"freq_weights": RNG.integers(1, 4, N)},
}


def statistic(name, columns):
    options = {"paired": None, "nan_policy": "raise"}
    return lambda d, **roles: Problem.of(d[:, :columns], name, RUN, **options, **roles).estimator


def regression(loss):
    options = {"loss": loss, "method": "pairs", "n_resamples": 2}
    return lambda d, **roles: bw.regress(d[:, 1:], d[:, 0], **options, **roles)._model


def family(name, **options):
    """The outcome is a count up to 4 that the predictors explain weakly."""
    options |= {"family": name, "method": "pairs", "n_resamples": 2}

    def bound(d, **roles):
        noise = d[:, 2] - d[:, 1] / 2 - d[:, 0] / 4
        y = np.clip(np.floor(2 * noise + d[:, 0] / 8 + 2.5), 0, 4)
        return bw.regress(d[:, :2], y, **options, **roles)._model

    return bound


def pca(correlation):
    return lambda d, **roles: Eigenvalues.of(d, Sampling.of({"data": d}, **roles), 1, correlation)


SMOOTH = {
    "mean": statistic("mean", 2),
    "std": statistic("std", 1),
    "pearson": statistic("pearson", 2),
    "spearman": statistic("spearman", 2),
    "alpha": statistic("cronbach_alpha", 3),
    "matrix": statistic("correlation_matrix", 3),
    "squared": regression("squared"),
    "huber": regression(bw.losses.Huber(scale=1)),
    "logit": family("binomial", trials=4),
    "poisson": family("poisson"),
    "covariance": pca(False),
    "correlation": pca(True),
}
ESTIMATORS = SMOOTH | {"median": statistic("median", 1), "l1": regression("l1")}


def each(estimators):
    pairs = [(name, roles) for name in estimators for roles in ROLES]
    return pytest.mark.parametrize(("name", "roles"), pairs)


def bootstrap_se(estimator, scheme):
    replicates = resample(estimator, schemes.lookup(scheme), 499, RUN)[0].replicates
    assert replicates.shape == (499, len(estimator.names))
    return replicates.std(axis=0)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_whole_weights_are_repeated_rows(name):
    estimator, counts = ESTIMATORS[name](DATA), ROLES["counts"]["freq_weights"]
    assert_allclose(estimator.at(np.ones((1, N)))[0], estimator.estimate)
    repeated = ESTIMATORS[name](DATA.repeat(counts, axis=0)).estimate
    assert_allclose(
        estimator.at(counts[None] * 1.0)[0], repeated, rtol=0.003 if "var" in name else 1e-7
    )
    assert_allclose(ESTIMATORS[name](DATA, freq_weights=counts).estimate, repeated, rtol=1e-7)


@each(ESTIMATORS)
def test_every_scheme_finds_the_same_error(name, roles):
    estimator = ESTIMATORS[name](DATA, **ROLES[roles])
    expected = (
        delete_one(estimator, RUN).uncertainty.se
        if name in SMOOTH
        else bootstrap_se(estimator, "multinomial")
    )
    for scheme in schemes.NAMES:
        if "blocks" not in scheme or roles not in ("clusters", "counts"):
            tolerance = 0.2 if name in SMOOTH else 0.45
            assert_allclose(
                bootstrap_se(estimator, scheme), expected, rtol=tolerance, err_msg=scheme
            )


@each(SMOOTH)
def test_leaving_out_a_unit_is_a_weight_of_one_less(name, roles):
    estimator = ESTIMATORS[name](DATA, **ROLES[roles])
    units, changes = estimator.units, delete_one(estimator, RUN).changes
    weights = units.observed - np.eye(1, units.n_units)[0]
    if units.stratified:
        units.balance(weights := weights[None])
        weights *= units.size / weights.sum()
    assert_allclose(
        estimator.estimate + changes[0], estimator.at(np.atleast_2d(weights))[0], rtol=1e-5
    )


@pytest.mark.parametrize("roles", ["rows", "clusters", "weights", "counts"])
@pytest.mark.parametrize("name", SMOOTH)
def test_every_variance_agrees_with_the_jackknife(name, roles):
    estimator = ESTIMATORS[name](DATA, **ROLES[roles])
    expected = delete_one(estimator, RUN).uncertainty
    for method, variance in VARIANCES.items():
        if method.startswith("cr") == (roles == "clusters"):
            found = variance(estimator.linearise()).uncertainty()
            assert_allclose(found.se, expected.se, rtol=0.05, err_msg=method)
            total = np.ones((1, len(found.se)))
            sums = (own.combined(total, np.zeros(1)).se for own in (found, expected))
            assert_allclose(*sums, rtol=0.05, err_msg=method)
