"""Clusters, strata, weights and counts."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bootwise as bw
from bootwise.data.sampling import Sampling
from bootwise.errors import MethodError
from bootwise.estimators.pca.decompose import Decomposition
from bootwise.estimators.pca.estimator import Eigenvalues, EigenvaluesAndShares
from bootwise.estimators.pca.weighting import Weighting

N = 60
ROLES = {
    "cluster": np.random.default_rng(0).permutation(np.arange(N) % 14),
    "weights": np.random.default_rng(1).uniform(1, 4, N),
    "freq_weights": np.random.default_rng(2).integers(1, 5, N),
}
ROLES["strata"] = ROLES["cluster"] % 3
SETS = [(), *((role,) for role in ROLES), ("weights", "freq_weights", "strata"), tuple(ROLES)]


def given(names):
    return {name: ROLES[name] for name in names}


@pytest.mark.parametrize("correlation", [False, True])
@pytest.mark.parametrize("roles", SETS)
def test_slopes_are_the_derivatives_of_eigenvalues_and_shares(spiked, roles, correlation):
    x = spiked(N, 4, 9, 4)
    weighting = Weighting(Sampling.of({"x": x}, **given(roles)))
    estimator = EigenvaluesAndShares(Decomposition.of(x, weighting, correlation), 2, None)
    observed = estimator.units.observed
    assert_allclose(estimator.at(observed[None])[0], estimator.estimate)
    weights, step = observed * np.linspace(0.5, 2, len(observed)), 1e-5 * np.eye(len(observed))
    numerical = (estimator.at(weights + step) - estimator.at(weights - step)).T / 2e-5
    assert_allclose(estimator.gradient(weights[None])[0], numerical, atol=1e-7)


def test_weighted_eigenvalues_match_numpy(spiked):
    x, weights = spiked(N, 4, 9), ROLES["weights"]
    estimator = Eigenvalues.of(x, Sampling.of({"x": x}, weights=weights), 2, False)
    expected = np.linalg.eigvalsh(np.cov(x.T, aweights=weights, ddof=0) * N / (N - 1))
    assert_allclose(estimator.estimate, expected[:-3:-1])
    assert_allclose(bw.pca(x, 2, weights=weights).sample_eigenvalues, expected[:-3:-1])


@pytest.mark.parametrize("roles", SETS)
def test_the_variances_of_products_are_those_of_their_totals(spiked, roles):
    x = spiked(N, 3)
    weighting = Weighting(Sampling.of({"x": x}, **given(roles)))
    u = Decomposition.of(x, weighting, False).scores
    root = weighting.root(weighting.totals(u[:, :1] * u[:, 1:]))
    assert_allclose(weighting.product_variances(u)[0, 1:], (root**2).sum(axis=0))


@pytest.mark.parametrize("correlation", [False, True])
@pytest.mark.parametrize("roles", [(), ("cluster",), ("strata", "weights")])
@pytest.mark.parametrize(("p", "long_rows"), [(6, False), (20, True), (90, True)])
def test_counts_give_the_answer_of_repeated_rows(spiked, p, long_rows, roles, correlation):
    x, counts = spiked(N, p, 9), ROLES["freq_weights"]
    x *= np.random.default_rng(0).exponential(size=(N, 1)) if long_rows else 1
    counted = bw.pca(x, 3, correlation=correlation, freq_weights=counts, **given(roles))
    repeated = {role: own.repeat(counts) for role, own in given(roles).items()}
    expected = bw.pca(x.repeat(counts, axis=0), 3, correlation=correlation, **repeated)
    pd.testing.assert_frame_equal(counted.summary(), expected.summary())
    assert_allclose(counted.loading(0).se, expected.loading(0).se, rtol=1e-6)


@pytest.mark.parametrize("method", ["auto", "bootstrap", "subsample", "spectral"])
def test_counts_are_never_expanded(spiked, method):
    x = spiked(20, 3, 16, 4) * np.random.default_rng(0).exponential(size=(20, 1))
    counts = np.full(20, 10**10)
    result = bw.pca(x, 1, freq_weights=counts, method=method, n_resamples=999, rng=0)
    values, vectors = np.linalg.eigh(np.cov(x.T, ddof=0))
    se = np.std(((x - x.mean(axis=0)) @ vectors[:, -1]) ** 2) / np.sqrt(counts.sum())
    assert (result.n_rows, len(result.data)) == (counts.sum(), 20)
    assert result.estimate[0] == pytest.approx(values[-1], rel=1e-5)
    assert result.se[0] == pytest.approx(se, rel=0.5 if method == "spectral" else 0.1)


@pytest.mark.parametrize("role", ["cluster", "strata", "weights"])
def test_simulation_refuses_the_roles_that_it_cannot_honour(spiked, role):
    x, roles = spiked(N, 4, 9), given([role])
    for call in (
        lambda: bw.pca(x, method="spectral", **roles),
        lambda: bw.pca(x, statistic=np.sum, **roles),
        lambda: bw.audit(bw.pca(x, **roles)),
    ):
        with pytest.raises(MethodError, match="cannot honour"):
            call()


@pytest.mark.parametrize("method", ["auto", "bootstrap"])
def test_copies_within_a_cluster_add_nothing(spiked, method):
    x, options = spiked(200, 4, 9), {"method": method, "rng": 0}
    frame = pd.DataFrame(x.repeat(4, axis=0)).assign(id=np.arange(800) // 4)
    alone, copied = bw.pca(x, 1, **options), bw.pca(frame, 1, cluster="id", **options)
    assert_allclose(tuple(copied.interval()), tuple(alone.interval()), rtol=0.02)
    assert_allclose(copied.loading(0).se, alone.loading(0).se, rtol=0.05)


def clustered(rng, p):
    x = 0.4**0.5 * rng.normal(size=(40, p)).repeat(6, axis=0) + 0.6**0.5 * rng.normal(size=(240, p))
    return x, {"cluster": np.arange(240) // 6}


def oversampled(rng, p):
    x = rng.normal(size=(600, p))
    chance = np.where(np.abs(x[:, 0]) > 1, 1, 0.25)
    kept = rng.random(600) < chance
    return x[kept], {"weights": 1 / chance[kept]}


@pytest.mark.parametrize("draw", [clustered, oversampled])
def test_the_default_holds_its_level(draw):
    rng, axis = np.random.default_rng(0), np.full(20, 20**-0.5)
    limits, estimates, loadings, false = [], [], [], []
    for _ in range(200):
        x, roles = draw(rng, 20)
        false.append(bw.pca(x, 1, **roles).n_separated > 0)
        result = bw.pca(x + 2 * np.outer(x[:, 0], axis) - np.outer(x @ axis, axis), 1, **roles)
        limits.append(np.ravel(tuple(result.interval())))
        estimates.append(result.estimate[0])
        loadings.append(result.loading(0))
    mixing = np.eye(20) + 2 * np.outer(np.eye(20)[0], axis) - np.outer(axis, axis)
    values, vectors = np.linalg.eigh(mixing.T @ mixing)
    (low, high), axis = np.transpose(limits), vectors[:, -1] * np.sign(vectors[:, -1] @ axis)
    assert 0.02 <= np.mean((values[-1] < low) | (values[-1] > high)) <= 0.09
    assert np.median(high - low) < 1.3 * np.ptp(np.quantile(estimates, [0.025, 0.975]))
    low, high = np.stack([tuple(each.interval()) for each in loadings], axis=1)
    assert 0.03 < np.mean((axis < low) | (axis > high)) < 0.07
    assert np.mean(false) <= 0.08
