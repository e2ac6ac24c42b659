"""The named methods, and the solvers under them."""

import numpy as np
import pytest

import bootwise as bw
from bootwise.data.sampling import Sampling
from bootwise.errors import MethodError
from bootwise.estimators.pca.estimator import Eigenvalues
from bootwise.estimators.pca.population import invert_marchenko_pastur


def solver_for(x, count, correlation):
    estimator = Eigenvalues.of(x, Sampling.of({"x": x}), count, correlation)
    return estimator.solver, estimator.sample.unit


def counts_for(n, size=6):
    return np.random.default_rng(0).multinomial(n, np.full(n, 1 / n), size).astype(float)


@pytest.mark.parametrize("correlation", [False, True])
@pytest.mark.parametrize(
    ("n", "p", "spike", "iterative"),
    [
        (60, 4, 3, False),
        (200, 35, 3, False),
        (30, 80, 3, False),
        (300, 90, 1, True),
        (300, 90, 1e8, True),
        (120, 200, 20, True),
    ],
)
def test_solvers_match_numpy_on_repeated_rows(spiked, n, p, spike, iterative, correlation):
    x, counts = spiked(n, p, spike), counts_for(n)
    solver, unit = solver_for(x, 3, correlation)
    assert solver.iterative(0.63) == iterative
    values, traces, vectors = solver.solve(counts, counts.sum(axis=1), vector=1)
    for b, count in enumerate(counts.astype(int)):
        matrix = (np.corrcoef if correlation else np.cov)(np.repeat(x, count, axis=0).T)
        expected, directions = np.linalg.eigh(matrix)
        np.testing.assert_allclose(values[b] * unit, expected[:-4:-1], rtol=1e-7)
        assert traces[b] * unit == pytest.approx(matrix.trace())
        assert abs(vectors[b] @ directions[:, -2]) == pytest.approx(1, abs=1e-5)


def test_repeated_eigenvalues_of_one_hot_data_are_all_found():
    x, counts = np.eye(80)[np.arange(240) % 80], counts_for(240, 20)
    solver, unit = solver_for(x, 5, False)
    expected = [np.linalg.eigvalsh(np.cov(x.T, fweights=c))[:-6:-1] for c in counts]
    np.testing.assert_allclose(solver.solve(counts, counts.sum(axis=1))[0] * unit, expected)


def test_the_bootstrap_is_the_textbook_one_and_fails_as_published(spiked):
    x, rng = spiked(100, 50, 3), np.random.default_rng(0)
    result = bw.pca(x, 1, method="bootstrap", n_resamples=999, rng=0)
    loop = [np.linalg.eigvalsh(np.cov(x[rng.integers(100, size=100)].T))[-1] for _ in range(500)]
    assert result.estimate[0] == pytest.approx(np.linalg.eigvalsh(np.cov(x.T))[-1])
    assert result.bias[0] == pytest.approx(np.mean(loop) - result.estimate[0], abs=0.08)
    assert result.se[0] == pytest.approx(np.std(loop), rel=0.12)
    assert result.interval().method == "percentile" and result.interval().low[0] > 3
    assert any("too high" in note for note in result.notes)


@pytest.mark.parametrize("method", ["auto", "bootstrap"])
def test_loadings_of_resamples_keep_the_sign_of_the_estimate(method):
    rng = np.random.default_rng(0)
    # The two large loadings are opposite, so no rule on the largest entry would fix the sign.
    x = 3 * rng.standard_normal((150, 1)) * [0.67, -0.67, 0.32] + rng.standard_normal((150, 3))
    loading = bw.pca(x, method=method, rng=0).loading(0)
    low, high = loading.interval()
    assert np.abs(loading.estimate) == pytest.approx([0.67, 0.67, 0.32], abs=0.08)
    assert np.all(high - low < 0.16) and np.all(low * high > 0)
    assert np.all((low < loading.estimate) & (loading.estimate < high))


def test_subsampling_repairs_a_tie(spiked):
    missed = {"bootstrap": 0, "subsample": 0}
    for seed in range(60):
        for method in missed:
            result = bw.pca(spiked(500, 4, rng=seed), 1, method=method, n_resamples=199, rng=seed)
            low, high = result.interval()
            missed[method] += not low[0] < 1 < high[0]
    assert missed["subsample"] <= 10 and missed["bootstrap"] >= 18


def test_the_spectral_bootstrap_covers_an_eigenvalue_and_a_ratio(spiked):
    missed = []
    for seed in range(40):
        x, options = spiked(100, 30, 12, 5, rng=seed), {"n_resamples": 199, "rng": seed}
        result = bw.pca(x, 1, method="spectral", statistic=lambda v: np.log(v[0] / v[1]), **options)
        low, high = np.c_[result.interval(), result.statistic.interval()]
        missed.append((low > [12, np.log(2.4)]) | (high < [12, np.log(2.4)]))
    assert np.sum(missed, axis=0).max() <= 6


def test_a_statistic_sees_the_whole_spectrum(spiked):
    x = spiked(20, 30, 9)
    options = {"method": "bootstrap", "n_resamples": 50, "rng": 0}
    result = bw.pca(x, 1, statistic=lambda v: {"p": len(v), "share": v[0] / v.sum()}, **options)
    assert result.statistic.names == ("p", "share") and result.statistic.estimate[0] == 30
    np.testing.assert_allclose(result.statistic.replicates[:, 1:], result.explained.replicates)
    by_default = bw.pca(x, 1, statistic=np.sum, n_resamples=50, rng=0)
    assert (by_default.method, by_default.statistic.method) == ("debiased", "spectral")


@pytest.mark.parametrize(("n", "p"), [(600, 200), (200, 400)])
def test_inversion_recovers_a_spectrum_that_the_sample_blurs(n, p):
    truth = np.repeat([4.0, 1], p // 2)
    x = np.random.default_rng(0).standard_normal((n, p)) * np.sqrt(truth)
    sample = np.linalg.eigvalsh(x.T @ x / n)[::-1]
    error = np.abs(invert_marchenko_pastur(sample[:n], n, p) - truth).mean()
    assert error < 0.5 * np.abs(sample - truth).mean()


@pytest.mark.parametrize("correlation", [False, True])
def test_the_population_reproduces_the_sample(spiked, correlation):
    rng = np.random.default_rng(0)
    x = (spiked(1000, 40) + rng.standard_normal((1000, 1))) * rng.uniform(0.2, 1.8, (1000, 1))
    result = bw.pca(x, 1, correlation=correlation)
    population = result.population
    assert population.eigenvalues[0] == pytest.approx(result.estimate[0], rel=0.03)
    assert np.mean(population.lengths**4) == pytest.approx(1.60, abs=0.15)
    again = bw.pca(population.sample(1000, rng), 1, correlation=correlation)
    np.testing.assert_allclose(again.sample_spectrum, result.sample_spectrum, rtol=0.2)


def test_bartlett_s_shortcut_has_the_law_of_the_rows(spiked):
    population, rng = bw.pca(spiked(12, 4, 9)).population, np.random.default_rng(0)
    short = population.sample_spectra(2000, 12, len(population.variances), rng)[0]
    long = [np.linalg.eigvalsh(np.cov(population.sample(12, rng).T))[::-1] for _ in range(2000)]
    np.testing.assert_allclose(short.mean(axis=0), np.mean(long, axis=0), rtol=0.05)


@pytest.mark.parametrize("method", ["bootstrap", "subsample", "spectral"])
def test_same_seed_same_bits(spiked, method):
    x, options = spiked(120, 60, 5), {"method": method, "n_resamples": 200}
    first = bw.pca(x, 2, workers=1, **options)
    again = bw.pca(x, 2, workers=3, rng=first.seed, **options)
    np.testing.assert_array_equal(first.replicates, again.replicates)


def test_resamples_with_a_constant_column_are_counted(spiked):
    x, options = spiked(40, 3), {"correlation": True, "method": "bootstrap", "rng": 0}
    x[3:, 0] = 0
    assert bw.pca(x, **options).n_failed == pytest.approx(1999 * (37 / 40) ** 40, rel=0.3)
    x[1:, 0] = 0
    with pytest.raises(MethodError, match="replicates failed"):
        bw.pca(x, **options)
