"""The audit's worlds resemble the laws behind the data, not the data's shrunken residuals."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

import bootwise as bw
from bootwise.engine.blocks import Block
from bootwise.simulation.audit.errors import ErrorModel, deconvolved
from bootwise.simulation.audit.refits import bare_fits
from bootwise.simulation.audit.statistic import statistic_world


def test_deconvolution_recovers_a_skewed_law():
    rng = np.random.default_rng(0)
    blurred = rng.exponential(size=5000) + rng.normal(0, 0.7, 5000)
    levels = [0.1, 0.25, 0.5, 0.75, 0.95]
    found = np.interp(levels, *deconvolved(blurred, np.full(5000, 0.49)))
    assert found == pytest.approx(stats.expon.ppf(levels), abs=0.15)


@pytest.mark.parametrize("loss", ["squared", "l1"])
def test_errors_are_neither_shrunken_nor_blurred(loss):
    rng = np.random.default_rng(0)
    y = rng.normal(size=400)
    fit = bw.regress(rng.normal(size=(400, 160)), y, loss=loss, method="classical")
    assert fit.residuals.std() < 0.95 * y.std()
    errors = ErrorModel.of(fit._model)
    drawn = np.concatenate([errors.draw(rng) for _ in range(20)])
    assert drawn.std() == pytest.approx(1, abs=0.15)
    assert np.mean(np.abs(drawn) < 0.05) < 0.07  # absolute loss leaves 40% of residuals at zero


@pytest.mark.parametrize("loss", ["squared", bw.losses.Quantile(0.8), bw.losses.Huber(scale=0.5)])
def test_the_true_coefficients_are_zero_under_skewed_unequal_errors(loss):
    rng = np.random.default_rng(0)
    x = rng.random(500)
    y = np.exp(2 * x) * rng.exponential(size=500)
    errors = ErrorModel.of(bw.regress(x, y, loss=loss, method="classical")._model)
    assert errors.drivers
    scores = bw.losses.as_loss(loss).psi(np.array([errors.draw(rng) for _ in range(400)]))
    for half in (scores[:, x < 0.5], scores[:, x > 0.5]):
        assert abs(half.mean()) < 4 * half.std() / np.sqrt(half.size)


def test_one_outlier_is_no_pattern_for_least_squares():
    rng = np.random.default_rng(0)
    y = rng.normal(size=200) + 1e6 * (np.arange(200) == 0)
    errors = ErrorModel.of(bw.regress(rng.normal(size=(200, 5)), y)._model)
    assert not errors.drivers
    assert stats.iqr(errors.draw(rng)) == pytest.approx(1.35, abs=0.4)


def test_gross_outliers_stay_in_the_world():
    rng = np.random.default_rng(0)
    y = rng.normal(size=400) + 1000 * (np.arange(400) < 20)
    errors = ErrorModel.of(bw.regress(rng.normal(size=(400, 5)), y, loss="l1")._model)
    assert np.mean([errors.draw(rng) > 300 for _ in range(50)]) == pytest.approx(0.05, abs=0.01)


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame])
def test_samples_keep_the_design_and_the_range(kind):
    rng = np.random.default_rng(0)
    user = np.repeat(np.arange(30), rng.integers(1, 6, 30))
    frame = kind({"spend": rng.lognormal(size=len(user)), "user": user, "arm": user < 12})
    result = bw.compare(frame, "mean", by="arm", cluster="user", n_resamples=99, rng=0)
    world = statistic_world(result, rng)
    (sample,) = world.draw(rng)
    drawn = pd.DataFrame({name: np.asarray(sample.data[name]) for name in frame.columns})
    assert isinstance(sample.data, kind)
    assert drawn.groupby("arm").user.nunique().to_dict() == {False: 18, True: 12}
    assert drawn.spend.min() > 0
    assert drawn.spend.isin(np.asarray(frame["spend"])).mean() < 0.1
    assert abs(world.truth[0] - result.estimate) < result.se


def test_smoothing_keeps_a_correlation_and_leaves_labels_alone():
    rng = np.random.default_rng(0)
    x = rng.normal(size=100)
    result = bw.delta((x, x + 0.2 * rng.normal(size=100)), "pearson")
    assert statistic_world(result, rng).truth[0] == pytest.approx(result.estimate, abs=0.01)
    labels = np.arange(100) < 7
    world = statistic_world(bw.delta((labels, x + labels), "auc"), rng)
    assert {world.draw(rng)[0].data[0].sum() for _ in range(5)} == {7}


def test_counts_are_the_same_as_repeated_rows():
    rng = np.random.default_rng(0)
    result = bw.delta(pd.DataFrame({"hit": [0, 1], "n": [90, 10]}), "mean", freq_weights="n")
    world = statistic_world(result, rng)
    assert world.truth[0] == pytest.approx(0.1)
    assert world.draw(rng)[0].data.n.tolist() == [1] * 100


def test_chance_makes_no_skewness_but_real_skewness_stays():
    rng, blur = np.random.default_rng(0), np.full(400, 0.5)

    def skewness(draw):
        law = deconvolved(draw(size=400) + rng.normal(0, 0.5**0.5, 400), blur)
        low, middle, high = np.interp([0.05, 0.5, 0.95], *law)
        return (high + low - 2 * middle) / (high - low)

    assert np.mean([abs(skewness(rng.laplace)) < 0.005 for _ in range(20)]) >= 0.8
    assert np.median([skewness(rng.exponential) for _ in range(9)]) > 0.3


@pytest.mark.parametrize("weighted", [False, True])
def test_a_block_of_bare_huber_fits_equals_fits_one_by_one(weighted):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(150, 59)), rng.uniform(1, 3, 150) if weighted else None
    responses = rng.laplace(size=(4, 150)) * [[1], [3], [0.1], [9]]
    fits = [bw.regress(X, y, loss="huber", weights=weights, method="classical") for y in responses]
    stream = iter(responses[1:])
    sampler = bare_fits(fits[0]._model, np.eye(60), lambda _: next(stream), np.zeros(60))
    expected = np.array([fit.estimate for fit in fits[1:]])
    assert sampler.errors(Block(np.uint64(0), 0, 3)) == pytest.approx(expected, abs=1e-7)
