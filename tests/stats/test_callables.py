"""The user's own functions, on each kind of container."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.metrics import accuracy_score, mean_absolute_error, roc_auc_score
from sklearn.neighbors import KNeighborsRegressor

import bootwise as bw

rng = np.random.default_rng(0)
X = rng.exponential(size=30)
Y = X + rng.normal(size=30)
FEW = {"n_resamples": 199, "rng": 0}


def test_plain_vectorized_and_weighted_functions_see_the_same_resamples():
    shapes = set()

    def vectorized(x, axis):
        shapes.add(x.ndim)
        return x.mean(axis=axis)

    weighted = [bw.weighted(lambda x, w: w @ x, vectorized=flag) for flag in (False, True)]
    expected = bw.bootstrap(X, "mean", **FEW)
    for statistic in (lambda x: x.mean(), vectorized, *weighted):
        result = bw.bootstrap(X, statistic, **FEW)
        np.testing.assert_allclose(result.replicates, expected.replicates)
        np.testing.assert_allclose(result.interval(), expected.interval(), rtol=1e-2)
    assert 2 in shapes


def test_a_function_that_ignores_its_axis_is_called_one_resample_at_a_time():
    result = bw.bootstrap(X, lambda x, axis=None: x.mean(), **FEW)
    np.testing.assert_allclose(result.replicates, bw.bootstrap(X, "mean", **FEW).replicates)


def test_numpy_functions_are_recognised_only_where_they_mean_the_same():
    assert bw.bootstrap(X, np.median, **FEW).interval().method == "order-statistic"
    table = np.column_stack([X, Y])
    assert bw.bootstrap(table, np.mean, **FEW).estimate == pytest.approx(table.mean())
    np.testing.assert_allclose(bw.bootstrap(table, "mean", **FEW).estimate, table.mean(axis=0))


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_frames_reach_the_function_in_their_own_library(make):
    frame = make({"x": X, "g": [f"c{i // 3}" for i in range(30)]})

    def mean_and_clusters(sample):
        assert type(sample) is type(frame)
        return np.asarray(sample["x"]).mean(), len(set(np.asarray(sample["g"])))

    result = bw.bootstrap(frame, mean_and_clusters, cluster="g", **FEW)
    built_in = bw.bootstrap(frame, "mean", cluster="g", **FEW)
    np.testing.assert_allclose(result.replicates[:, 0], built_in.replicates)
    assert (result.replicates[:, 1] == 10).all()


def test_cluster_labels_that_the_function_uses_as_values_are_left_alone():
    frame = pd.DataFrame({"year": np.arange(30) // 3 + 2000, "y": Y})
    result = bw.bootstrap(frame, lambda d: d["year"].mean(), cluster="year", **FEW)
    assert result.replicates.min() > 2000 and "so they were kept" in result.notes[0]


def test_strata_keep_their_places():
    strata = np.arange(30) % 3
    result = bw.bootstrap(strata, lambda s: np.abs(s - strata).sum(), strata=strata, **FEW)
    assert not result.replicates.any()


def test_a_function_that_sorts_in_place_corrupts_nothing():
    def spoil(x, *w):
        value = x.mean() if not w else w[0] @ x
        x[:] = 0
        return value

    given, expected = X.copy(), bw.bootstrap(X, "mean", **FEW).replicates
    for statistic in (spoil, bw.weighted(spoil)):
        np.testing.assert_allclose(bw.bootstrap(given, statistic, **FEW).replicates, expected)
    np.testing.assert_array_equal(given, X)


def test_labelled_results_are_matched_by_label_and_losses_are_counted():
    values = pd.Series(list("a" * 14 + "b" * 12 + "c" * 4))
    result = bw.bootstrap(values, lambda s: s.value_counts(normalize=True), n_resamples=499, rng=0)
    assert result.names == ("a", "b", "c")
    assert abs(result.bias[0]) < 0.015  # the commonest value comes first in each replicate
    assert result.n_failed[0] == 0 < result.n_failed[2] == np.isnan(result.replicates[:, 2]).sum()


def test_failures_are_counted_or_refused_with_their_cause():
    def needs(count):
        return lambda x: x.mean() + 0 / int((x >= np.sort(X)[-count]).any())

    result = bw.bootstrap(X, needs(3), **FEW)
    assert 0 < result.n_failed == np.isnan(result.replicates).sum()
    assert any("failed" in note for note in result.notes)
    with pytest.raises(ValueError, match=r"enough to bias.*ZeroDivisionError"):
        bw.bootstrap(X, needs(1), **FEW)


@pytest.mark.parametrize("options", [{"weights": X}, {"scheme": "bayesian"}])
def test_a_plain_function_cannot_take_weights(options):
    with pytest.raises(ValueError, match=r"bootwise\.weighted"):
        bw.bootstrap(X, lambda x: x.mean(), **options)


def test_a_weighted_function_of_independent_samples_gets_weights_for_each():
    def difference(data, w):
        return w[0] @ data[0] - w[1] @ data[1]

    result = bw.delta((X, Y[:20]), bw.weighted(difference))
    assert result.se == pytest.approx(np.sqrt(X.var() / 30 + Y[:20].var() / 20))


def test_a_proportion_under_another_name_gets_the_binomial_interval():
    result = bw.bootstrap(np.zeros(20), lambda x: x.sum() / len(x), **FEW)
    assert tuple(result.interval()) == pytest.approx((0, 1 - 0.05 ** (1 / 20)))


def test_a_scikit_learn_metric_is_a_statistic():
    result = bw.bootstrap((X, Y), mean_absolute_error, paired=True, weights=X, **FEW)
    expected = bw.bootstrap(np.abs(X - Y), "mean", weights=X, **FEW)
    np.testing.assert_allclose(result.replicates, expected.replicates)
    area = bw.bootstrap((X > 1, Y), roc_auc_score, paired=True, **FEW)
    assert (area.names, area.estimate) == (("auc",), pytest.approx(roc_auc_score(X > 1, Y)))
    both = bw.compare((X, Y, 2 * Y), mean_absolute_error, paired=True, n_resamples=49, rng=0)
    assert both.estimate == pytest.approx(np.abs(X - 2 * Y).mean() - np.abs(X - Y).mean())


def test_a_scikit_learn_estimator_is_a_statistic():
    model = LinearRegression()
    result = bw.bootstrap((pd.DataFrame({"dose": X}), Y), model, n_resamples=49, rng=0)
    expected = bw.bootstrap(
        (X, Y), lambda x, y: np.polyfit(x, y, 1)[::-1], paired=True, n_resamples=49, rng=0
    )
    assert result.names == ("Intercept", "dose") and not hasattr(model, "coef_")
    np.testing.assert_allclose(result.replicates, expected.replicates)
    at_one = bw.stats.estimator(Ridge(), lambda fit: fit.predict([[1.0]])[0])
    assert bw.bootstrap((X[:, None], Y), at_one, scheme="bayesian", n_resamples=20).estimate == (
        pytest.approx(Ridge().fit(X[:, None], Y).predict([[1.0]])[0])
    )
    with pytest.raises(TypeError, match="extract"):
        bw.bootstrap((X[:, None], Y), KNeighborsRegressor())


def test_perfect_accuracy_gets_the_binomial_interval():
    result = bw.bootstrap((X > 1, X > 1), accuracy_score, paired=True, n_resamples=9)
    assert tuple(result.interval()) == pytest.approx((0.05 ** (1 / 30), 1))
