"""What the default reports, against known populations."""

import numpy as np
import pytest
from scipy import linalg, stats

import bootwise as bw
from bootwise.estimators.pca.ties import ExtremeLaw

SETS = 200
# Rows, eigenvalues, whether rows are long, the fewest misses, and the most width over the truth.
# A component that may be noise has a conservative interval, which only its width can bound.
SLICE = {
    "white": (100, np.ones(30), False, 0, 2),
    "near the threshold": (100, np.r_[1.8, np.ones(29)], False, 0, 1.3),
    "clear": (100, np.r_[7, np.ones(29)], False, 0.02, 0.75),
    "tied": (100, np.r_[7, 7, 7, np.ones(27)], False, 0.005, 1),
    "spread out": (100, np.linspace(1.5, 0.5, 30), False, 0, 1.5),
    "two levels": (100, np.repeat([3.0, 1], 20), False, 0, 1.7),
    "wide": (40, np.r_[16, np.ones(79)], False, 0.02, 1.3),
    "five columns": (200, np.r_[1.5, np.ones(4)], False, 0.005, 0.6),
    "long rows": (150, np.ones(45), True, 0, 4),
    "long rows and a spike": (150, np.r_[7, np.ones(44)], True, 0.015, 3),
}


@pytest.mark.parametrize("name", SLICE)
def test_coverage_width_and_false_components(name):
    (n, values, long_rows, fewest, widest), rng = SLICE[name], np.random.default_rng(len(name))
    missed, found, widths, reach = [], [], [], []
    truth = values[0] / np.array([1, values.sum()])
    for _ in range(SETS):
        x = rng.standard_normal((n, len(values))) * np.sqrt(values)
        result = bw.pca(x * (rng.exponential(0.5**0.5, (n, 1)) if long_rows else 1), 1)
        low, high = np.c_[result.eigenvalues.interval(), result.explained.interval()]
        missed.append((truth < low) | (truth > high))
        found.append(result.n_separated > 0)
        widths.append((high - low) / truth)
        reach.append(high[0] / result.sample_eigenvalues[0])
    # The targets of 8% and 7%, plus two Monte Carlo errors.
    assert fewest <= np.mean(missed) and np.mean(missed, axis=0).max() <= 0.12
    assert np.median(widths, axis=0).max() < widest and np.median(reach) < 2
    if name in ("white", "spread out", "two levels", "long rows"):
        assert np.mean(found) <= 0.11
    elif values[0] >= 7:
        assert np.mean(found) >= 0.95


def test_a_gap_keeps_a_weak_spike_s_lower_limit_out_of_the_bulk(spiked):
    lows = [bw.pca(spiked(120, 240, 5.3, rng=seed), 1).interval().low[0] for seed in range(20)]
    assert np.median(lows) > 3


def test_a_heavy_tailed_column_is_covered():
    rng, variance = np.random.default_rng(0), np.exp(0.64) * np.expm1(0.64)
    data = (rng.lognormal(0, 0.8, (200, 3)) * [9, 3, 1] for _ in range(300))
    low, high = np.hstack([tuple(bw.pca(x, 1).interval()) for x in data]) / (81 * variance)
    assert 0.02 < np.mean((low > 1) | (high < 1)) < 0.11
    assert np.median(high - low) < 2.3


def test_a_note_names_the_rows_that_dominate_and_the_usual_result_has_none(spiked):
    x = spiked(200, 4, 9)
    assert bw.pca(x).notes == ()
    x[[17, 60], 0], x[3] = (50, -40), np.nan
    assert any("rows 17, 60" in note for note in bw.pca(x, nan_policy="omit").notes)


@pytest.mark.parametrize("correlation", [False, True])
def test_related_columns_make_a_component_and_unrelated_ones_do_not(correlation):
    rng = np.random.default_rng(0)

    def found(loading):
        data = (rng.normal(size=(50, 4)) + loading * rng.normal(size=(50, 1)) for _ in range(100))
        results = (bw.pca(x * [1, 1.2, 1.4, 1.6], 1, correlation=correlation) for x in data)
        return np.bincount([result.n_separated for result in results], minlength=2)

    assert found(0)[0] >= 91 and found(1)[1] >= 80


def test_a_strong_spike_gets_nearly_the_exact_interval_of_a_variance(spiked):
    result = bw.pca(spiked(2000, 10, 400), 1)
    exact = result.sample_eigenvalues[0] * 1999 / stats.chi2(1999).ppf([0.975, 0.025])
    np.testing.assert_allclose(np.ravel(tuple(result.interval())), exact, rtol=0.005)


def test_debiasing_and_overlap_match_the_limit_theory(spiked):
    results = [bw.pca(spiked(200, 100, 4, rng=seed), 1) for seed in range(60)]
    sample, estimate, overlap, true_overlap = np.mean(
        [
            (r.sample_eigenvalues[0], r.estimate[0], r.overlaps[0], r.loadings[0, 0] ** 2)
            for r in results
        ],
        axis=0,
    )
    assert sample == pytest.approx(bw.theory.spike_map(4, 0.5), rel=0.04)
    assert estimate == pytest.approx(4, rel=0.04)
    assert overlap == pytest.approx(true_overlap, abs=0.02)


def test_labels(spiked):
    result = bw.pca(spiked(400, 60, 30, 8, 8))
    assert result.labels == ("clear", "tied", "tied", "bulk", "bulk")
    centre, scale = bw.theory.top_eigenvalue_scaling(400, 57)
    assert result.n_separated == 3
    assert np.all(result.pvalues[:3] < 0.001) and np.all(result.pvalues[3:] > 0.05)
    assert -4 < (result.noise_edge - centre) / scale < 2
    assert result.interval().low[3] < 1 < result.interval().high[3]
    assert bw.pca(result.data, 1).n_separated == 3


@pytest.mark.parametrize("size", [2, 5, 40])
def test_the_spread_of_a_tie_matches_simulation(size):
    x = np.random.default_rng(0).standard_normal((3000 if size < 10 else 600, 100, size))
    values = np.linalg.eigvalsh(x.swapaxes(1, 2) @ x)
    spread = ExtremeLaw.of(np.array(size), np.array(100.0), 1)
    scores = spread.score(np.log(values[:, -1] / values.mean(axis=1)))
    assert 0.01 < np.mean(scores > 1.645) < 0.08


def test_a_component_hidden_by_long_rows_is_recovered(spiked):
    x = spiked(300, 150, 4) * np.random.default_rng(1).exponential(0.5**0.5, (300, 1))
    assert np.linalg.eigh(np.cov(x.T))[1][0, -1] ** 2 < 0.3
    result = bw.pca(x, 2)
    assert result.labels == ("clear", "bulk")
    assert result.loadings[0, 0] ** 2 > 0.7
    assert any("the loadings too" in note for note in result.notes)


def test_a_rare_cluster_is_a_component_and_not_long_rows(spiked):
    x = spiked(500, 100, 1, 4)
    x[:10, 0] += 30
    result = bw.pca(x, 2)
    assert result.estimate == pytest.approx([1 + 900 * 0.02 * 0.98, 4], rel=0.2)


@pytest.mark.parametrize("correlation", [False, True])
@pytest.mark.parametrize(("n", "p", "density"), [(300, 50, 0.05), (500, 10, 0.03)])
def test_sparse_noise_has_no_components(n, p, density, correlation):
    rng = np.random.default_rng(0)
    data = (rng.random((n, p)) < density for _ in range(30))
    assert sum(bw.pca(x, 1, correlation=correlation).n_separated > 0 for x in data) <= 4


def test_correlation_coverage():
    rng, matrix = np.random.default_rng(0), linalg.toeplitz(0.6 ** np.arange(5))
    truth, root = np.linalg.eigvalsh(matrix)[::-1], np.linalg.cholesky(matrix).T
    data = (rng.standard_normal((100, 5)) @ root * [1, 10, 100, 1, 1] for _ in range(SETS))
    low, high = np.stack([tuple(bw.pca(x, correlation=True).interval()) for x in data], axis=1)
    missed = np.mean((truth < low) | (truth > high), axis=0)
    assert missed[0] >= 0.015 and missed.max() <= 0.11
    assert np.median(high[:, 0] - low[:, 0]) < 0.9


def test_loadings_cover():
    rng, missed = np.random.default_rng(0), []
    truth = np.cos(np.arange(40)) / np.linalg.norm(np.cos(np.arange(40)))
    for _ in range(40):
        x = rng.standard_normal((120, 40)) + 2 * rng.standard_normal((120, 1)) * truth
        loading = bw.pca(x, 1).loading(0)
        aligned, (low, high) = truth * np.sign(truth @ loading.estimate), loading.interval()
        missed.append((aligned < low) | (aligned > high))
    assert 0.02 < np.mean(missed) < 0.08


def test_whitened_data_have_eigenvalues_of_one(spiked):
    x = spiked(60, 12)
    result = bw.pca(np.linalg.qr(x - x.mean(axis=0))[0] * np.sqrt(59), 1)
    low, high = result.interval()
    assert result.estimate[0] == pytest.approx(1) and low[0] < 1 < high[0] < 2


def test_pvalues_agree_with_intervals(spiked):
    result = bw.pca(spiked(100, 20, 5), 3)
    for part in (result.eigenvalues, result.explained):
        for level in (0.5, 0.9, 0.99):
            low, high = part.interval(level)
            assert np.all(part.pvalue(low * 0.999) < 1 - level)
            assert np.all(part.pvalue(high * 0.999) > 1 - level)
    assert np.all(result.explained.interval(alternative="greater").high <= 1)


def test_every_pvalue_without_a_null_is_the_test_against_noise(spiked):
    result = bw.pca(spiked(100, 20, 5), 3)
    assert result.pvalues[0] < 0.01 < result.pvalues[1]
    for found in (result.pvalue(), result.eigenvalues.pvalue(), result.summary().pvalue):
        np.testing.assert_array_equal(found, result.pvalues)
    assert result["PC2"].pvalue() == result.pvalues[1]
    assert result.hypothesis in repr(result)
