"""The default against known truth: a seeded slice of benchmarks/coverage_regression.py."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import bootwise as bw


@pytest.fixture
def cell(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    from coverage_regression import study
    from regression_worlds import World

    def run(n_datasets, *arguments, **options):
        return study(World(*arguments, **options), n_datasets, workers=1).loc["auto"]

    return run


@pytest.mark.parametrize("loss", ["squared", "Huber", "absolute"])
def test_slopes_hold_their_level_with_half_as_many_coefficients_as_rows(cell, loss):
    slopes = cell(60, loss, 200, 0.5, errors="t3").loc["slopes"]
    assert 0.03 < slopes.miss_rate < 0.07
    assert slopes.width_ratio < 1.3


@pytest.mark.parametrize("loss", ["squared", "absolute"])
def test_the_slope_that_drives_the_variance(cell, loss):
    first = cell(150, loss, 200, 0.1, variance="predictor").loc["first slope"]
    assert first.miss_rate < 0.1
    assert first.se_ratio == pytest.approx(1, abs=0.15)


def test_the_intercept_allows_for_its_bias(cell):
    intercept = cell(60, "absolute", 300, 0.3, errors="exponential").loc["intercept"]
    assert intercept.bias > 0.1  # twice its standard error
    assert intercept.miss_rate < 0.14


@pytest.mark.parametrize("loss", ["huber", "l1"])
def test_a_group_of_two_that_an_outlier_carries_away_gets_a_wide_interval(loss):
    rng, groups = np.random.default_rng(0), np.eye(40).repeat(2, axis=0)
    y = rng.normal(size=80) + 60 * (np.arange(80) == 7)
    fit = bw.regress(groups, y, loss=loss, intercept=False)
    low, high = fit.interval()
    assert low[3] < 0 < high[3] and high[3] - low[3] > 60
    assert np.delete(high - low, 3).max() < 12
    assert fit.test(np.eye(40)).pvalue > 0.05


@pytest.mark.parametrize("loss", ["huber", "l1"])
def test_so_does_a_group_of_three_with_two_outliers(loss):
    y = np.random.default_rng(0).normal(size=120) + np.r_[0, 30, 60, np.zeros(117)]
    low, high = bw.regress(np.eye(40).repeat(3, axis=0), y, loss=loss, intercept=False).interval()
    assert low[0] < 0 < high[0] and (high - low)[1:].max() < 10


@pytest.mark.parametrize("loss", ["Huber", "absolute"])
def test_outliers_among_small_groups_do_not_fake_a_difference(cell, loss):
    table = cell(40, loss, 100, 0.5, design="fixed effects", variance="outliers")
    assert table.miss_rate["test of all"] < 0.15


def test_ten_unequal_clusters_and_joint_tests(cell):
    table = cell(200, "squared", 200, 0.02, clusters=10)
    assert (table.miss_rate < 0.09).all()


@pytest.mark.parametrize("loss", ["huber", "l1"])
def test_error_norm_matches_the_limit_theory(loss):
    rng = np.random.default_rng(0)
    fixed = bw.losses.Huber(scale=1) if loss == "huber" else loss
    fits = [
        bw.regress(rng.normal(size=(500, 149)), rng.laplace(size=500), loss=fixed)
        for _ in range(10)
    ]
    assert np.mean([fit.error_norm for fit in fits]) == pytest.approx(
        bw.theory.risk(loss, stats.laplace(), 0.3).r, rel=0.1
    )


def test_many_rows_give_the_textbook_sandwich_for_any_variance_pattern():
    rng = np.random.default_rng(0)
    X = np.c_[np.ones(100_000), rng.normal(size=(100_000, 2))]
    sd = np.where(X[:, 1] * X[:, 2] > 0, 3, 0.5)
    fit = bw.regress(X[:, 1:], sd * rng.normal(size=100_000), loss="l1")
    bread = np.linalg.inv((X.T * 2 * stats.norm.pdf(0) / sd) @ X)
    assert_allclose(fit.se, np.sqrt(np.diag(bread @ X.T @ X @ bread)), 0.1)


def test_hubers_scale_neither_collapses_nor_depends_on_the_method():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(400, 239)), rng.normal(size=400)
    scales = {bw.regress(X, y, loss="huber", method=m).scale for m in ("auto", "classical")}
    assert len(scales) == 1 and 0.8 < scales.pop() < 1.4


def test_one_gross_outlier_does_not_widen_robust_intervals(xy):
    X, y = xy
    for loss in ("huber", "l1"):
        mild, gross = (bw.regress(X, np.r_[size, y[1:]], loss=loss) for size in (1e2, 1e12))
        assert_allclose(gross.interval(), mild.interval(), atol=1e-3)


def test_row_order_does_not_choose_among_equal_minimisers():
    rng = np.random.default_rng(0)
    X, y = np.eye(6)[np.arange(48) % 6, 1:], rng.normal(size=48)
    order = rng.permutation(48)
    for loss in ("huber", "l1"):
        first, second = bw.regress(X, y, loss=loss), bw.regress(X[order], y[order], loss=loss)
        assert_allclose(first.estimate, second.estimate, atol=1e-9)
