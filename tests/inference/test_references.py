"""Agreement with theory, R's boot (tests/oracle/statistics.R) and SciPy."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from scipy.signal import lfilter

import bootwise as bw

R = json.loads((Path(__file__).parents[1] / "oracle" / "statistics.json").read_text())
X, Y, STRATUM = (np.array(R[name]) for name in ("x", "y", "stratum"))
N = len(X)


def data(name):
    return (X, Y)[: bw.stats.lookup(name).arity]


@pytest.mark.parametrize(
    ("draw", "statistic", "truth", "options"),
    [
        (lambda rng: rng.exponential(size=50), "var", 1, {}),
        (
            lambda rng: lfilter([1], [1, -0.8], rng.normal(size=550))[50:],
            "mean",
            0,
            {"scheme": "blocks"},
        ),
    ],
)
def test_the_default_allows_for_a_missed_tail_and_for_what_blocks_lose(
    draw, statistic, truth, options
):
    def default(data, rng):
        return bw.bootstrap(data, statistic, n_resamples=399, rng=rng, workers=1, **options)

    found = bw.simulate(draw, truth, {"": default}, n_datasets=1200, rng=0, workers=1).summary()
    assert 0.035 < found.miss_rate.item() < 0.08
    assert 0.85 < found.width_ratio.item() < 1.5


def test_the_three_errors_agree_on_a_linear_statistic():
    ideal = X.std() / np.sqrt(N)
    assert bw.delta(X, "mean").se == pytest.approx(ideal)
    assert bw.jackknife(X, "mean").se * np.sqrt((N - 1) / N) == pytest.approx(ideal)
    assert bw.bootstrap(X, "mean", n_resamples=200_000, rng=0).se == pytest.approx(ideal, rel=0.006)


@pytest.mark.parametrize("prior", [0, 1])
def test_dirichlet_weights_give_the_posterior_variance_of_a_mean(prior):
    result = bw.bootstrap(X, "mean", scheme=bw.schemes.Bayesian(prior), n_resamples=100_000, rng=0)
    assert result.se**2 == pytest.approx(X.var() / (N * (1 + prior) + 1), rel=0.015)
    credible, shortest = result.interval(), result.interval(method="hdi")
    assert shortest.high - shortest.low < credible.high - credible.low
    inside = (shortest.low <= result.replicates) & (result.replicates <= shortest.high)
    assert inside.mean() == pytest.approx(0.95, abs=1e-4)


@pytest.mark.parametrize("name", R["plain"])
def test_influence_values_and_intervals_agree_with_r(name):
    expected, tangent = R["plain"][name], bw.delta(data(name), name)
    np.testing.assert_allclose(tangent.influence, expected["influence"], atol=1e-4)
    np.testing.assert_allclose(
        tangent.interval(method="abc"), expected["abc"], atol=2e-3 * tangent.se
    )
    result = bw.bootstrap(data(name), name, n_resamples=99_999, rng=0)
    for method in {"bca", "studentized"} & expected.keys():
        interval = result.interval(method=method)
        gap = np.abs(np.array(interval) - expected[method])
        assert (gap < 5 * np.array(interval.mc_error)).all() and (gap < 0.15 * result.se).all()


@pytest.mark.parametrize("statistic", ["ratio", bw.weighted(lambda x, y, w: w @ x / (w @ y))])
def test_strata_agree_with_r(statistic):
    result, expected = (
        bw.delta((X, Y), statistic, paired=True, strata=STRATUM),
        R["stratified_ratio"],
    )
    share = np.bincount(STRATUM)[STRATUM] / N
    np.testing.assert_allclose(result.influence * share, expected["influence"], atol=1e-5)
    np.testing.assert_allclose(
        result.interval(method="abc"), expected["abc"], atol=2e-3 * result.se
    )


@pytest.mark.parametrize("method", ["percentile", "basic", "bca"])
@pytest.mark.parametrize("alternative", ["two-sided", "less"])
def test_intervals_agree_with_scipy(method, alternative):
    options = {"method": method, "alternative": alternative}
    theirs = stats.bootstrap((X,), np.std, n_resamples=29_999, random_state=0, **options)
    ours = bw.bootstrap(X, lambda x, axis: x.std(axis), n_resamples=29_999, rng=0)
    interval = ours.interval(**options)
    np.testing.assert_allclose(interval, theirs.confidence_interval, atol=0.1 * ours.se)


def test_a_nested_bootstrap_studentizes_any_function():
    result = bw.bootstrap(X, lambda x: x.sum() / N, n_resamples=499, rng=0)
    expected = bw.bootstrap(X, "mean", n_resamples=499, rng=0).interval(method="studentized")
    np.testing.assert_allclose(
        result.interval(method="studentized"), expected, atol=0.6 * result.se
    )


@pytest.mark.parametrize("method", ["auto", "percentile", "normal", "bca", "studentized"])
def test_the_monte_carlo_error_is_the_spread_over_seeds(method):
    intervals = [
        bw.bootstrap(X, "mean", n_resamples=1999, rng=s).interval(method=method) for s in range(150)
    ]
    stated = np.mean([interval.mc_error for interval in intervals], axis=0)
    np.testing.assert_allclose(np.std(intervals, axis=0), stated, rtol=0.25)


def test_bias_estimates_agree_on_the_variance():
    assert bw.jackknife(X, "var").bias == pytest.approx(X.var() - X.var(ddof=1))
    assert bw.delta(X, "var").bias == pytest.approx(-X.var() / N)
    assert bw.bootstrap(X, "var", n_resamples=200_000, rng=0).bias == pytest.approx(
        -X.var() / N, rel=0.1
    )


@pytest.mark.parametrize("statistic", ["mean", lambda x: x.mean(), bw.weighted(lambda x, w: w @ x)])
def test_the_stratified_jackknife_is_the_survey_formula(statistic):
    variance = sum(len(own) * own.var(ddof=1) for own in (X[STRATUM == 1], X[STRATUM == 2])) / N**2
    assert bw.jackknife(X, statistic, strata=STRATUM).se == pytest.approx(np.sqrt(variance))


def test_the_cluster_jackknife_and_delta_method_match_their_formulas():
    cluster = np.arange(N) ** 2 // 100
    without = np.array([X[cluster != c].mean() for c in range(6)])
    result = bw.jackknife(X, "mean", cluster=cluster)
    np.testing.assert_allclose(result.leave_out, without)
    assert result.se == pytest.approx(np.sqrt(5 * without.var()))
    sandwich = np.linalg.norm(np.bincount(cluster, X - X.mean())) / N
    assert bw.delta(X, "mean", cluster=cluster).se == pytest.approx(sandwich)


def test_grouped_and_delete_d_jackknives_and_smaller_resamples_estimate_the_error():
    x = np.random.default_rng(0).normal(size=2000)
    error = x.std(ddof=1) / np.sqrt(len(x))
    assert bw.jackknife(x, "mean", groups=400, rng=0).se == pytest.approx(error, rel=0.1)
    assert bw.jackknife(x, "mean", d=500, rng=0).se == pytest.approx(error, rel=0.03)
    assert bw.jackknife(x, "median", d=1000, n_resamples=999, rng=0).se == pytest.approx(
        1.25 * error, rel=0.3
    )
    for scheme in (
        bw.schemes.Subsample(900),
        bw.schemes.MOutOfN(50),
        bw.schemes.Subsample(rate="estimate"),
    ):
        assert bw.bootstrap(x, "mean", scheme=scheme, rng=0).se == pytest.approx(error, rel=0.08)


@pytest.mark.parametrize("scheme", ["blocks", "moving-blocks", "stationary-blocks"])
def test_blocks_recover_the_long_run_error(scheme):
    x = lfilter([1], [1, -0.5], np.random.default_rng(0).normal(size=20_000))
    result = bw.bootstrap(x, "mean", scheme=scheme, n_resamples=999, rng=0)
    assert result.se == pytest.approx(2 / np.sqrt(len(x)), rel=0.12)
    np.testing.assert_allclose(
        result.interval(method="bca"), result.interval(), atol=0.4 * result.se
    )
    assert any('scheme="blocks"' in note for note in bw.bootstrap(x, "mean", n_resamples=9).notes)
    assert not bw.bootstrap(np.sort(x), "mean", n_resamples=9).notes


def test_the_parametric_bootstrap_follows_its_model():
    models = (stats.norm, stats.norm(0, X.std()), lambda x, rng: rng.normal(0, x.std(), len(x)))
    for model in models:
        result = bw.bootstrap(
            X, "mean", scheme=bw.schemes.Parametric(model), n_resamples=999, rng=0
        )
        assert result.se == pytest.approx(X.std() / np.sqrt(N), rel=0.08)


def test_jackknife_after_bootstrap_matches_a_bootstrap_without_the_row():
    table = bw.bootstrap(X, "mean", n_resamples=50_000, rng=0).jackknife_after_bootstrap(
        max_units=3
    )
    assert X.argmax() in table["unit"].to_numpy() and len(table) == 3
    for row in table.itertuples():
        rest = np.delete(X, row.unit)
        assert (row.mean, row.se) == pytest.approx((rest.mean(), rest.std() / np.sqrt(N)), rel=0.02)


@pytest.mark.parametrize(
    ("draw", "statistic", "truth"),
    [
        (lambda rng: rng.normal(size=8), "mean", 0),
        (lambda rng: rng.normal(size=15), "median", 0),
        (lambda rng: rng.uniform(size=100), "max", 1),
    ],
)
def test_the_default_holds_its_level(draw, statistic, truth):
    rng = np.random.default_rng(0)
    results = (bw.bootstrap(draw(rng), statistic, n_resamples=399, rng=rng) for _ in range(600))
    low, high = np.array([result.interval() for result in results]).T
    assert 0.02 < np.mean((low > truth) | (high < truth)) < 0.08
