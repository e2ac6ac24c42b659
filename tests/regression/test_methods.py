"""What every method promises, and each named method against its theory."""

import pickle

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import bootwise as bw
from bootwise.calls.regression.methods import METHODS
from bootwise.resampling.deconvolution import deconvolve

FEW = {"n_resamples": 59, "rng": 3}


@pytest.mark.parametrize("method", METHODS)
def test_contract(xy, loss, method):
    X, y = xy
    if method == "wild-restricted" and loss != "squared":
        with pytest.raises(bw.errors.MethodError, match="squared loss only"):
            bw.regress(X, y, loss=loss, method=method)
        return
    fit = bw.regress(X, y, loss=loss, method=method, workers=1, **FEW)
    low, high = fit.interval()
    assert fit.method != "auto" and fit.n_failed == 0
    assert bool(fit.notes) == (method != "auto")
    assert (low < high).all() and (fit.se < 0.6).all()
    assert_allclose(np.diag(fit.cov), fit.se**2)
    assert_array_equal(fit.pvalue(0.9) < 0.05, (low > 0.9) | (high < 0.9))
    assert_allclose(fit.contrast([0, 1, 0, 0, 0]).interval(), (low[1], high[1]))
    assert_array_equal(pickle.loads(pickle.dumps(fit)).interval(), (low, high))

    two = bw.regress(X, y, loss=loss, method=method, workers=2, **FEW)
    assert_array_equal(two.interval(), (low, high))
    assert_array_equal(two.replicates, fit.replicates)

    for unit in (1e-50, 1e50):
        scaled = bw.regress(X * unit, y / unit, loss=loss, method=method, **FEW)
        assert_allclose(scaled.se * unit * np.r_[1, [unit] * 4], fit.se, 1e-5)
    shifted = bw.regress(X + 1e9, y + 1e9, loss=loss, method=method, **FEW)
    assert_allclose(shifted.estimate[1:], fit.estimate[1:], atol=1e-5)
    assert_allclose(shifted.se[1:], fit.se[1:], 1e-3)


@pytest.mark.parametrize("method", ["auto", "pairs", "residual", "wild", "jackknife"])
def test_weights_are_relative(xy, loss, method):
    X, y = xy
    counts, options = np.arange(90) % 4, {"loss": loss, "method": method, **FEW}
    one, many = (bw.regress(X, y, weights=counts * k, **options) for k in (1, 1024))
    assert_allclose(one.interval(), many.interval())


def test_same_bits_on_processes_and_with_many_blocks():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(300, 70)), rng.normal(size=300)
    options = {"loss": "huber", "method": "pairs", "n_resamples": 40, "rng": 1}
    one = bw.regress(X, y, workers=1, **options).replicates
    assert_array_equal(bw.regress(X, y, workers=2, **options).replicates, one)
    with joblib.parallel_config(backend="loky"):
        assert_array_equal(bw.regress(X, y, workers=2, **options).replicates, one)


@pytest.mark.parametrize(
    ("method", "ratio"),
    [
        ("residual", 0.7),
        ("standardized", 1),
        ("predicted", 1),
        ("deconvolution", 1),
        ("pairs", 1.323),
        ("weighted", 1),
        ("bayesian", 0.681),
        ("wild", 1),
        ("jackknife", 1 / 0.7),
        ("corrected-jackknife", 1),
        ("auto", 1),
    ],
)
def test_variance_over_the_classical_one_follows_the_limit_theory(method, ratio):
    rng = np.random.default_rng(4)
    X, y = rng.normal(size=(400, 119)), rng.normal(size=400)
    fit = bw.regress(X, y, method=method, n_resamples=300, rng=0)
    classical = bw.regress(X, y, method="classical")
    assert np.mean(fit.se**2 / classical.se**2) == pytest.approx(ratio, rel=0.05)
    assert fit.error_norm == pytest.approx(np.linalg.norm(classical.se), rel=0.03)
    if ratio != 1:
        assert ("too wide" if ratio > 1 else "too narrow") in fit.notes[0]


def test_calibrated_weights_exist_where_no_alpha_does():
    rng = np.random.default_rng(5)
    X, y = rng.normal(size=(200, 169)), rng.normal(size=200)
    fit = bw.regress(X, y, method="weighted", n_resamples=200, rng=0)
    ratio = np.mean(fit.se**2 / bw.regress(X, y, method="classical").se ** 2)
    assert ratio == pytest.approx(1, abs=0.2)


def test_deconvolution_moves_toward_the_errors_law():
    rng, law = np.random.default_rng(0), stats.expon(-1)
    blurred = law.rvs(20_000, random_state=rng) + 0.6 * rng.normal(size=20_000)
    before, after = (
        stats.kstest(stats.zscore(sample), law.cdf).statistic
        for sample in (blurred, deconvolve(blurred, 0.6))
    )
    assert after < 0.9 * before


@pytest.mark.parametrize("method", [name for name in METHODS if METHODS[name].clusters])
def test_copying_rows_within_a_cluster_adds_no_information(xy, method):
    X, y = xy
    options = {"method": method, "n_resamples": 3000, "rng": 0}
    copied = bw.regress(X.repeat(4, 0), y.repeat(4), cluster=np.arange(90).repeat(4), **options)
    assert_allclose(copied.se, bw.regress(X, y, **options).se, 0.08)


def test_the_cluster_jackknife_equals_refits_and_marks_what_one_cluster_determines(xy):
    X, y = xy
    cluster, weights = np.arange(90) ** 2 % 17, 1 + np.arange(90) % 3
    options = {"method": "jackknife", "cluster": cluster, "weights": weights}
    kept = [cluster != label for label in np.unique(cluster)]
    refits = [bw.regress(X[k], y[k], weights=weights[k]).estimate for k in kept]
    assert_allclose(bw.regress(X, y, **options).se, np.std(refits, axis=0) * np.sqrt(len(kept) - 1))
    with_dummy = bw.regress(np.c_[X, cluster == 1], y, **options)
    assert list(np.isnan(with_dummy.se)) == [False] * 5 + [True]


def test_stratified_pairs_keep_each_stratums_size():
    stratum = np.arange(40) % 2
    y = 100.0 * stratum + np.random.default_rng(0).normal(size=40)
    fit = bw.regress(np.ones(40), y, intercept=False, method="pairs", strata=stratum, rng=0)
    assert fit.se[0] == pytest.approx(np.sqrt((y[::2].var() + y[1::2].var()) / 80), rel=0.06)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "residual", "cluster": np.arange(90) % 9}, "cannot honour cluster"),
        ({"method": "wild", "loss": "l1", "cluster": np.arange(90) % 9}, "squared loss only"),
        ({"strata": np.arange(90) % 2}, "cannot honour strata"),
        ({"method": "pairs", "strata": np.arange(90)}, "only one row"),
        ({"cluster": np.zeros(90)}, "at least 2"),
        ({"method": "pair"}, "did you mean 'pairs'"),
        ({"weights": -np.ones(90)}, "must not be negative"),
        ({"freq_weights": np.full(90, 0.5)}, "whole counts"),
    ],
)
def test_an_option_that_cannot_be_honoured_raises(xy, options, message):
    with pytest.raises(ValueError, match=message):
        bw.regress(*xy, **options)


def test_intervals_that_need_replicates_name_a_method_that_draws_them(xy):
    with pytest.raises(ValueError, match='method="weighted"'):
        bw.regress(*xy).interval(method="percentile")
    pairs = bw.regress(*xy, method="pairs", rng=0)
    assert_allclose(pairs.interval(method="bca"), pairs.interval(), atol=0.05)
