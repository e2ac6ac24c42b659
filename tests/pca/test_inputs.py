import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.decomposition import PCA

import bootwise as bw


@pytest.mark.parametrize("shape", [(80, 6), (20, 50)])
def test_sample_components_match_scikit_learn(spiked, shape):
    x = spiked(*shape, 9, 4)
    result, reference = bw.pca(x, 3), PCA(3).fit(x)
    np.testing.assert_allclose(result.sample_eigenvalues, reference.explained_variance_)
    np.testing.assert_allclose(result.loadings, reference.components_.T, atol=1e-10)


@pytest.mark.parametrize("method", ["auto", "bootstrap"])
@pytest.mark.parametrize(("scale", "shift"), [(1e-50, 0), (1e50, 0), (1, 1e9)])
def test_units_do_not_matter(spiked, method, scale, shift):
    x, options = spiked(100, 50, 6), {"method": method, "n_resamples": 99, "rng": 0}
    base, moved = bw.pca(x, 2, **options), bw.pca(x * scale + shift, 2, **options)
    np.testing.assert_allclose(moved.interval().low / scale**2, base.interval().low, rtol=1e-6)
    np.testing.assert_allclose(moved.explained.se, base.explained.se, rtol=1e-6)
    np.testing.assert_allclose(moved.cov / scale**4, base.cov, rtol=1e-4)


def test_correlation_ignores_each_column_s_units_and_the_order_of_rows(spiked):
    x = spiked(100, 6) + spiked(100, 1, rng=1)
    base = bw.pca(x, correlation=True)
    moved = bw.pca(x[::-1] * np.logspace(-50, 50, 6), correlation=True)
    pd.testing.assert_frame_equal(base.summary(), moved.summary())
    np.testing.assert_allclose(base.estimate, 6 * base.explained.estimate)


def test_small_eigenvalues_keep_their_accuracy(spiked):
    x = spiked(200, 4) * [1e6, 1, 1e-3, 1e-6]
    expected = np.linalg.svd(x - x.mean(axis=0), compute_uv=False) ** 2 / 199
    np.testing.assert_allclose(bw.pca(x).sample_eigenvalues, expected, rtol=1e-6)


def test_frames_missing_rows_and_counts(spiked):
    x, counts = spiked(40, 3, 5), np.arange(40) % 3
    expected = bw.pca(np.repeat(x, counts, axis=0)).summary()
    columns = dict(zip("abc", np.r_[x, [[np.nan, 1, 1]]].T, strict=True), n=np.r_[counts, 1])
    for frame in (pd.DataFrame(columns), pl.DataFrame(columns), columns):
        result = bw.pca(frame, freq_weights="n", nan_policy="omit")
        assert (result.columns, result.n_dropped) == (("a", "b", "c"), 1)
        assert result.loading(0).names == ("a", "b", "c")
        pd.testing.assert_frame_equal(result.summary(), expected)


def test_the_result_owns_its_data_and_pickles(spiked):
    x = spiked(50, 4, 9)
    before, result = x.copy(), bw.pca(x, statistic=lambda v: v[0] - v[1], n_resamples=99, rng=0)
    np.testing.assert_array_equal(x, before)
    x[:] = 0
    restored = pickle.loads(pickle.dumps(result))
    np.testing.assert_array_equal(restored.data, before)
    assert repr(restored) == repr(result) and "PC1" in restored._repr_html_()
    sd = restored.eigenvalues.transform(np.sqrt)
    np.testing.assert_allclose(sd.interval().high, np.sqrt(result.interval().high))


@pytest.mark.parametrize("method", ["auto", "bootstrap", "subsample", "spectral"])
@pytest.mark.parametrize("kind", ["rank one", "collinear", "one-hot", "outlier", "zeros"])
def test_degenerate_data_give_finite_answers(spiked, kind, method):
    x = spiked(40, 6)
    data = {
        "rank one": np.outer(x[:, 0], x[0]),
        "collinear": np.c_[x, x[:, 0], np.full(40, 0.1)],
        "one-hot": np.eye(4)[np.arange(40) % 4],
        "outlier": np.r_[x, 1e6 * x[:1]],
        "zeros": np.r_[x[:14], np.zeros((30, 6))],
    }[kind]
    result = bw.pca(data, method=method, n_resamples=99, rng=0)
    table = result.summary().drop(columns="label")
    assert np.isfinite(result.loading(0).se).all()
    assert np.isfinite(table).all(axis=None) and (table.low <= table.high).all()


X = np.random.default_rng(0).standard_normal((20, 3))


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (X[:4], {}, "at least 5 rows"),
        (X[:, 0], {}, "at least 2 columns"),
        (X * 0, {}, "every column is constant"),
        (np.c_[X, np.ones(20)], {"correlation": True}, "'x4' is constant"),
        (np.r_[X, [[1, np.inf, 1]]], {}, "row 20, column 1"),
        (X, {"n_components": 4}, "at most 3"),
        (X, {"n_components": 0}, "at least 1"),
        (X, {"method": "boostrap"}, "did you mean 'bootstrap'"),
        (X, {"subsample_size": 5}, 'needs method="subsample"'),
        (X, {"method": "subsample", "subsample_size": 20}, "under the number of rows"),
        (X, {"statistic": lambda v: np.nan}, "must be finite"),
        (X, {"cluster": np.arange(20) % 4}, "at least 5 clusters"),
        (np.broadcast_to(1.0, (10**5, 10**5)), {}, "over the limit"),
        (pd.DataFrame({"a": X[:, 0], "site": "north"}), {}, "'site'"),
    ],
)
def test_bad_input_is_named(data, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        bw.pca(data, **options)


def test_a_percentile_interval_names_a_method_that_draws():
    with pytest.raises(ValueError, match='method="spectral"'):
        bw.pca(X).interval(method="percentile")
