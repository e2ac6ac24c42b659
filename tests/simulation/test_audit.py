import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bootwise as bw
from bootwise.simulation.audit.tally import Tally
from bootwise.simulation.scores import Records

QUICK = {"rng": 0, "workers": 1}


def problem(n, p, unequal=False, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p - 1))
    sd = np.sqrt(0.3 + X[:, 0] ** 2) if unequal else np.ones(n)
    return X, sd * rng.normal(size=n), sd


@pytest.fixture(scope="module")
def crowded():
    fit = bw.regress(*problem(80, 40)[:2])
    methods = ["auto", "residual", "pairs", "classical"]
    return bw.audit(fit, methods=methods, n_datasets=60, n_resamples=199, **QUICK)


def test_least_squares_agrees_with_closed_forms(crowded):
    table = crowded.summary()
    assert table.verdict.to_dict() == {
        "auto": "sound",
        "residual": "too narrow",
        "pairs": "too wide",
        "classical": "sound",
    }
    assert table.se_ratio["residual"] == pytest.approx(np.sqrt(1 - 0.5), abs=0.03)
    narrow = 2 * stats.t(40).sf(1.96 * np.sqrt(0.5))
    assert table.miss_rate["residual"] == pytest.approx(narrow, abs=0.025)
    assert abs(table.miss_rate["classical"] - 0.05) < 3 * table.miss_rate_mc["classical"]


def test_unequal_variances_expose_standardized_on_the_one_coefficient():
    X, y, sd = problem(400, 20, unequal=True)
    found = bw.audit(bw.regress(X, y), methods=["auto", "standardized"], n_datasets=100, **QUICK)
    table = found.summary()
    assert table.verdict.tolist() == ["sound", "too narrow"]
    assert table.worst.tolist() == ["", "x1"]
    loadings = np.linalg.pinv(np.c_[np.ones(400), X])[1] ** 2
    ratio = np.sqrt(np.mean(sd**2) * loadings.sum() / (loadings @ sd**2))
    alone = found.summary("x1").loc["standardized"]
    assert alone.miss_rate == pytest.approx(2 * stats.norm.sf(1.96 * ratio), abs=0.04)
    assert alone.miss_rate == found.components("standardized").miss_rate["x1"]
    assert any("depends on x1" in text for text in found.assumptions)


def test_clusters_keep_their_correlation():
    rng = np.random.default_rng(1)
    cluster = np.arange(600) // 10
    y = rng.normal(size=60)[cluster] + rng.normal(size=600)
    fit = bw.regress(rng.normal(size=60)[cluster], y, cluster=cluster)
    found = bw.audit(fit, n_datasets=10, n_resamples=39, **QUICK)
    assert "residual" not in found.summary().index
    said = float(found.assumptions[-1].split("% is an effect of each cluster")[0][-2:])
    assert said == pytest.approx(50, abs=12)


def test_a_method_that_cannot_run_is_left_out_with_its_reason():
    fit = bw.regress(*problem(30, 21)[:2], method="classical")
    found = bw.audit(fit, methods=["pairs", "classical"], n_datasets=20, **QUICK)
    assert list(found.summary().index) == [found.method] == ["classical"]
    assert "63%" in found.skipped["pairs"]


def test_a_prediction_is_audited_as_itself():
    X, y, _ = problem(60, 4)
    found = bw.audit(bw.regress(X, y).predict(X[:2]), methods="classical", n_datasets=1000, **QUICK)
    assert found.names == ("row 0", "row 1")
    assert found.summary().miss_rate["classical"] == pytest.approx(0.05, abs=0.02)


def test_the_seed_fixes_the_audit_whatever_the_workers_units_or_other_methods():
    X, y, _ = problem(300, 70)
    one = bw.audit(bw.regress(X, y), methods=["wild", "residual"], n_datasets=10, workers=1)
    two = bw.audit(bw.regress(X, y), methods="wild", n_datasets=10, workers=2, rng=one.seed)
    pd.testing.assert_frame_equal(one.summary().loc[["wild"]], two.summary(), check_exact=True)
    scaled = bw.regress(X * 1e20, y * 1e-30)
    three = bw.audit(scaled, methods="wild", n_datasets=10, workers=1, rng=one.seed)
    pd.testing.assert_frame_equal(two.summary(), three.summary(), atol=1e-3)


def test_pca_bootstrap_fails_by_the_bias_that_theory_gives():
    rows = np.random.default_rng(0).normal(size=(100, 50)) * np.r_[2, np.ones(49)]
    result = bw.pca(rows, 1)
    found = bw.audit(result, methods=["auto", "bootstrap"], n_datasets=40, n_resamples=39, **QUICK)
    table = found.summary()
    assert table.miss_rate["bootstrap"] > 0.3 > 0.15 > table.miss_rate["auto"]
    top = result.population.eigenvalues[0]
    bias = (bw.theory.spike_map(top, 0.5) - top) / (top * np.sqrt(2 / 100))
    assert table.bias["bootstrap"] == pytest.approx(bias, abs=0.6)
    assert found.names == ("PC1", "PC1 share")


def test_a_small_normal_mean_agrees_with_students_law():
    x = stats.norm.ppf((np.arange(8) + 0.5) / 8)
    found = bw.audit(bw.delta(x, "mean"), methods="delta", n_datasets=1500, **QUICK)
    exact = 2 * stats.t(7).sf(1.96 * np.sqrt(7 / 8))
    assert found.summary().miss_rate["delta"] == pytest.approx(exact, abs=0.025)


def test_the_percentile_interval_never_reaches_a_maximum():
    result = bw.bootstrap(np.random.default_rng(0).random(100), "max", rng=0)
    found = bw.audit(result, n_datasets=30, n_resamples=199, **QUICK)
    assert found.summary().miss_rate["percentile"] == 1
    assert found.summary().miss_rate["auto"] < 0.2
    assert "bayesian" in found.skipped


def test_a_series_keeps_its_memory():
    from scipy.signal import lfilter

    x = lfilter([1], [1, -0.6], np.random.default_rng(0).normal(size=600))
    result = bw.bootstrap(x, "mean", scheme="blocks", n_resamples=99, rng=0)
    found = bw.audit(result, methods=["delta", result.method], n_datasets=150, **QUICK)
    ratios = found.summary().se_ratio
    assert ratios["delta"] == pytest.approx(np.sqrt(0.4 / 1.6), abs=0.1)
    assert ratios[found.method] > 0.8


def test_a_sum_is_judged_against_its_mean():
    result = bw.bootstrap(np.random.default_rng(0).normal(5, size=40), lambda x: x.sum(), rng=0)
    found = bw.audit(result, methods="normal", n_datasets=60, n_resamples=99, **QUICK)
    assert found.summary().miss_rate["normal"] < 0.2


def test_monte_carlo_errors_match_the_scatter_of_repeated_tallies():
    rng, found = np.random.default_rng(0), []
    for _ in range(150):
        estimate, se = rng.normal(size=(30, 20)), np.sqrt(rng.chisquare(8, size=(30, 20)) / 8)
        records = Records(0 * se, estimate, se, estimate - 1.96 * se, estimate + 1.96 * se)
        found.append(Tally.of(records, 0.95, 0, rng.normal(size=(600, 20))).score([3]))
    table = pd.DataFrame(found)
    assert table.miss_rate.mean() == pytest.approx(2 * stats.t(8).sf(1.96), abs=0.005)
    for name in ("miss_rate", "se_ratio"):
        assert table[f"{name}_mc"].mean() == pytest.approx(table[name].std(), rel=0.2)


def test_it_prints_pickles_and_plots(crowded):
    assert "The method used, auto, is sound" in repr(crowded)
    assert "Assumed: the rows are independent" in crowded._repr_html_()
    assert pickle.loads(pickle.dumps(crowded)).summary().equals(crowded.summary())
    ax = crowded.plot()
    drawn = [bars.lines[0].get_xdata()[0] for bars in ax.containers[:4]]
    assert drawn == pytest.approx(100 * crowded.summary().miss_rate.to_numpy())


def test_bad_input_is_named(crowded):
    X, y, _ = problem(30, 3)
    fit = bw.regress(X, y)
    with pytest.raises(TypeError, match="as it was returned"):
        bw.audit(fit.transform(np.exp))
    with pytest.raises(ValueError, match="did you mean 'pairs'"):
        bw.audit(fit, methods="pair")
    with pytest.raises(ValueError, match="n_resamples must be at least 39"):
        bw.audit(fit, n_resamples=10)
    with pytest.raises(ValueError, match="the fit is exact"):
        bw.audit(bw.regress(X, X[:, 0]))
    with pytest.raises(ValueError, match="nothing to simulate"):
        bw.audit(bw.bootstrap([4.0] * 8, "mean"))
    with pytest.raises(ValueError, match="needs 5 rows"):
        bw.audit(bw.bootstrap([1.0, 2, 4], "mean"))
    with pytest.raises(ValueError, match="no component 'x99'"):
        crowded.summary("x99")


def test_a_fault_in_a_method_stops_the_audit(monkeypatch):
    fit = bw.regress(*problem(30, 3)[:2])
    monkeypatch.setattr(bw.Result, "interval", lambda *_: np.ones(2) + np.ones(3))
    with pytest.raises(ValueError, match=r"^operands could not be broadcast"):
        bw.audit(fit, methods="classical", n_datasets=10, **QUICK)
