"""Small inputs on which bootstrap tools are known to go wrong."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bootwise as bw

X10 = np.arange(10.0)


@pytest.mark.parametrize("method", ["auto", "pairs"])
@pytest.mark.parametrize("loss", ["squared", "huber", "l1"])
def test_a_level_of_two_rows_leaves_the_other_coefficients_alone(loss, method):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=300), "g": ["a", "b"] * 149 + ["rare"] * 2})
    frame["y"] = frame.x + rng.normal(size=300)
    fit, without = (
        bw.regress("y ~ x + g", rows, loss=loss, method=method, rng=0)
        for rows in (frame, frame[:-2])
    )
    assert_allclose(fit.se[:3], without.se, 0.12)
    assert fit.weakly_determined == ("g[T.rare]",)
    assert any("Weakly determined" in note and "rare" in note for note in fit.notes)
    if method == "pairs":
        assert_allclose(fit.n_failed / 1999, [0, 0, 0, np.exp(-2)], atol=0.025)
    else:
        assert 1.5 < np.ptp(fit.interval(), axis=0)[3] < 12


@pytest.mark.parametrize("unit", [1, 1e-8])
def test_upper_quartile_in_any_units(unit):
    y = np.array([1, 3, 2, 6, 4, 9, 7, 8, 14, 10])
    fit, plain = (bw.regress(X10, y * u, loss=bw.losses.Quantile(0.75)) for u in (unit, 1))
    assert_allclose(fit.estimate / unit, [1.5, 1.5])
    assert (plain.se > 0.05).all()
    assert_allclose(fit.se / unit, plain.se, 1e-6)


def test_huber_on_an_exact_line_with_one_outlier():
    fit = bw.regress(X10, np.r_[3 + 2 * X10[:-1], 90], loss="huber", rng=0)
    assert_allclose(fit.estimate, [3, 2])
    assert fit.scale == 0
    assert any("exact fit" in note and "zero scale" in note for note in fit.notes)


def test_an_exact_fit_has_no_error_and_does_not_reject_a_true_zero(loss):
    fit = bw.regress(X10, 0.3 * X10, loss=loss, rng=0)
    assert_allclose(fit.interval(), [[0, 0.3]] * 2, atol=1e-14)
    assert_allclose(fit.pvalue(), [1, 0], atol=2e-3)
    assert any("exact fit" in note for note in fit.notes)


def test_a_tied_response_falls_back_to_weights():
    rng = np.random.default_rng(0)
    group = np.arange(200) % 2
    fit = bw.regress(group, rng.integers(1, 5, 200) + group, loss="l1", rng=0)
    assert fit.method == "weighted" and "exactly on the fit" in fit.notes[0]
    assert fit.interval().low[1] <= 1 <= fit.interval().high[1]


def test_pairs_beyond_the_share_of_distinct_rows():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(100, 69)), rng.normal(size=100)
    with pytest.raises(ValueError, match=r'63%.*method="weighted"'):
        bw.regress(X, y, method="pairs")
    with pytest.raises(ValueError, match="enough to bias"):
        bw.regress(X[:, :61], y, method="pairs", n_resamples=99, rng=0)


def test_too_little_to_work_with(xy):
    X, y = xy
    with pytest.raises(ValueError, match="too few to bound 5 coefficients"):
        bw.regress(X, y, loss=bw.losses.Quantile(0.99))
    for n in (1, 5):
        with pytest.raises(ValueError, match="more rows than coefficients"):
            bw.regress(X[:n], y[:n])
    with pytest.raises(ValueError, match=r"got 95; use 0\.95"):
        bw.regress(X, y).interval(95)
    with pytest.raises(ValueError, match="5 replicates are too few"):
        bw.regress(X, y, method="pairs", n_resamples=5).interval()


@pytest.mark.parametrize("offset", [0, 1e9])
def test_duplicated_and_constant_predictors_are_named_and_left_out(xy, loss, offset):
    X, y = xy
    wide = np.c_[X, 3 * X[:, 1] - X[:, 0], np.full(90, 0.1), np.zeros(90)] + offset
    fit = bw.regress(wide, y, loss=loss)
    assert fit.aliased == ("x5", "x6", "x7") and "x5, x6, x7" in fit.notes[1]
    assert_allclose(fit.se[1:], bw.regress(X, y, loss=loss).se[1:], 1e-3)
    assert_allclose(fit.predict(wide[:3]).estimate, (y - fit.residuals)[:3], atol=1e-4)


def test_a_prediction_that_the_data_cannot_determine_is_refused(xy):
    X, y = xy
    fit = bw.regress(np.c_[X, X[:, 0]], y)
    with pytest.raises(ValueError, match="'x5' is aliased"):
        fit.predict([1, 0, 0, 0, 2])


@pytest.mark.parametrize("method", ["auto", "standardized", "predicted", "wild", "weighted"])
def test_a_row_of_leverage_one(xy, loss, method):
    X, y = xy
    fit = bw.regress(np.c_[X, np.arange(90) == 0], y, loss=loss, method=method, n_resamples=99)
    assert np.isfinite(fit.interval()).all() and (fit.se[:5] < 0.6).all()
    assert fit.weakly_determined == ("x5",)
    if method == "auto":
        assert 0.7 < fit.se[5] < 2.5  # the row's own error, of standard deviation 1.3


def test_the_jackknife_gives_no_number_for_what_one_row_determines(xy):
    X, y = xy
    fit = bw.regress(np.c_[X, np.arange(90) == 0], y, method="jackknife")
    assert np.isfinite(fit.se[:5]).all() and np.isnan(fit.se[5])
    assert list(fit.n_failed) == [0, 0, 0, 0, 0, 1]


@pytest.mark.parametrize("loss", ["squared", "huber", "l1"])
def test_smooth_spectra_with_repeated_rows_get_sensible_widths(loss):
    rng, grid = np.random.default_rng(0), np.linspace(0, 1, 60)
    shapes = np.cos(np.outer(np.arange(8), grid)) * 0.2 ** np.arange(8)[:, None]
    X = rng.standard_t(2, (130, 8)) @ shapes + 1e-5 * rng.standard_t(2, (130, 1)) * rng.normal(
        size=(130, 60)
    )
    rows = np.r_[:130, :12]
    X, y = X[rows], (X[:, 5] + rng.normal(size=130))[rows]
    fit = bw.regress(X, y, loss=loss)
    widths = np.ptp(fit.interval(), axis=0) / np.ptp(
        bw.regress(X, y, method="classical").interval(), axis=0
    )
    assert 0.4 < widths.min() < widths.max() < 5
    row = np.r_[1, X.mean(axis=0)]
    assert np.sqrt(row @ fit.cov @ row) == pytest.approx(fit.contrast(row).se, rel=0.5)
