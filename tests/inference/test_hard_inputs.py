"""Inputs on which bootstrap tools tend to go wrong."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config

import bootwise as bw

X = np.random.default_rng(0).exponential(size=40)


def noted(result, text):
    return any(text in note for note in result.notes)


def test_constant_data_give_a_point_but_no_successes_give_a_binomial_interval():
    result = bw.bootstrap([4] * 8, "mean", rng=0)
    assert noted(result, "degenerate")
    for method in ("auto", "percentile", "basic", "normal", "bca", "studentized", "abc"):
        assert tuple(result.interval(method=method)) == (4, 4)
    assert tuple(bw.bootstrap([0] * 20, "mean").interval()) == pytest.approx((0, 0.139), abs=1e-3)


def test_the_median_of_tied_data():
    result = bw.bootstrap([1, 2, 3, 4, 5, 5, 5, 6, 7, 8, 9], "median", rng=0)
    for method in ("auto", "bca"):
        low, high = result.interval(method=method)
        assert low == pytest.approx(3, abs=0.25) and low + high == pytest.approx(10)


def test_a_proportion_and_its_mirror_image():
    x = np.array([1] * 3 + [0] * 17)
    result, mirrored = bw.bootstrap(x, "mean", rng=0), bw.bootstrap(1 - x, "mean", rng=1)
    assert tuple(result.interval(method="bca")) == pytest.approx((0.05, 0.35))
    for method in ("auto", "bca"):
        low, high = result.interval(method=method)
        assert tuple(mirrored.interval(method=method)) == pytest.approx((1 - high, 1 - low))


def test_a_statistic_on_a_boundary():
    result = bw.bootstrap([-3, -2, -1.5, -1, 0, 0.5, 1, 2], lambda x: max(x.mean(), 0), rng=0)
    assert result.method == "multinomial" and noted(result, "boundary")
    for method in ("auto", "bca"):
        low, high = result.interval(method=method)
        assert low == 0 < high < 2


@pytest.mark.parametrize("statistic", ["mean", lambda x: x.mean()])
def test_bca_with_fewer_replicates_than_rows(statistic):
    x = np.random.default_rng(0).exponential(size=300)
    low, high = bw.bootstrap(x, statistic, n_resamples=199, rng=0).interval(method="bca")
    assert high - low == pytest.approx(3.92 * x.std() / np.sqrt(300), rel=0.25)


def test_independent_samples_of_unequal_size():
    a, b = np.array([1, 2, 4, 7, 12]), np.array([2, 3, 9])
    called = bw.bootstrap((a, b), lambda a, b: a.mean() - b.mean(), paired=False, rng=0)
    for result in (called, bw.compare((b, a), "mean", rng=0)):
        assert tuple(result.interval(method="bca")) == pytest.approx((-4.5, 5.4), abs=0.3)


def test_pairing_is_never_guessed():
    with pytest.raises(ValueError, match="paired=True"):
        bw.bootstrap((X, X), lambda x, y: x @ y)
    with pytest.raises(ValueError, match="paired=True"):
        bw.compare((X, X), "mean")


@pytest.mark.parametrize("pack", [lambda d: tuple(d.values()), dict, pd.Series])
def test_a_function_of_several_values(pack):
    result = bw.bootstrap(
        X, lambda x: pack({"mean": x.mean(), "sd": x.std()}), n_resamples=299, rng=0
    )
    low, high = result.interval()
    assert (low < result.estimate).all() and (result.estimate < high).all()
    assert result.names in {("mean", "sd"), ("statistic[0]", "statistic[1]")}
    wide = result.interval(simultaneous=True)
    assert (wide.low < low).all() and (high < wide.high).all()


@pytest.mark.parametrize("shift", [1, 3, 30])
def test_auc_with_three_positives(shift):
    labels = np.arange(60) < 3
    result = bw.bootstrap((labels, np.random.default_rng(0).normal(shift * labels)), "auc", rng=0)
    low, high = result.interval()
    assert result.n_failed == 0 and 0 <= low < result.estimate <= high <= 1
    assert result.interval(alternative="greater").high == 1


def test_a_cluster_drawn_twice_counts_as_two():
    frame = pd.DataFrame({"y": [1, 2, 3, 5, 8, 9, 12, 13, 20, 22, 40, 41], "g": np.arange(12) // 2})
    result = bw.bootstrap(
        frame, lambda d: d.groupby("g")["y"].mean().mean(), cluster="g", n_resamples=999, rng=0
    )
    built_in = bw.bootstrap(frame, "mean", cluster="g", n_resamples=100_000, rng=0)
    np.testing.assert_allclose(result.replicates, built_in.replicates[:999])
    assert built_in.se == pytest.approx(5.368, rel=0.01)


@pytest.mark.parametrize("method", ["auto", "percentile", "basic", "normal", "bca", "studentized"])
def test_a_null_at_the_centre_has_a_p_value_of_one(method):
    assert bw.bootstrap([-1, -1] + [0] * 16 + [1, 1], "mean", rng=0).pvalue(method=method) == 1


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_missing_values(bad):
    x, extras = np.array([1, 2, bad, 4, 7, 11, 12]), {"cluster": np.array([0, 0, 1, 2, 3, 4, 5])}
    extras |= {"strata": np.array([0, 0, 0, 0, 1, 1, 1]), "weights": np.arange(1.0, 8)}
    with pytest.raises(ValueError, match="row 2"):
        bw.bootstrap(x, "mean")
    omitted = bw.bootstrap(x, "mean", nan_policy="omit", rng=0, **extras)
    clean = {role: np.delete(values, 2) for role, values in extras.items()}
    expected = bw.bootstrap(np.delete(x, 2), "mean", rng=0, **clean)
    assert omitted.n_dropped == 1
    np.testing.assert_array_equal(omitted.replicates, expected.replicates)
    apart = bw.bootstrap((x, x[::-1]), "mean", paired=False, nan_policy="omit", n_resamples=9)
    assert (apart.n_dropped, apart.n_rows) == (2, 12)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bw.bootstrap(X[:8], "mean", strata=range(8)), "8 of 8 strata"),
        (lambda: bw.bootstrap([3.0], "mean"), "only one row"),
        (lambda: bw.bootstrap([], "mean"), "empty"),
        (lambda: bw.bootstrap(X, "mean", cluster=[0] * 40), "only one cluster"),
        (lambda: bw.bootstrap(X, "mean", by=["a"] + ["b"] * 39), "one row in group 'a'"),
        (lambda: bw.bootstrap(X, "mean").interval(95), "use 0.95"),
        (lambda: bw.bootstrap(X, "mean", n_resamples=5).interval(), "too few"),
        (lambda: bw.bootstrap(X, "mean", n_resamples=10**12), "over the limit"),
        (lambda: bw.bootstrap(X, "mean", scheme=bw.schemes.MovingBlocks(40)), "shorter than"),
        (lambda: bw.bootstrap(X, "mean", scheme=bw.schemes.Subsample(40)), "less than"),
        (lambda: bw.bootstrap(X, "mean", scheme="blocks", cluster=X > 1), "cannot be combined"),
        (lambda: bw.bootstrap(X, "mean", cluster=X > 1, strata=X > 2), "one stratum"),
        (lambda: bw.bootstrap(X, "maen"), "did you mean 'mean'"),
        (lambda: bw.bootstrap(X, "quantile"), r"quantile\(0.9\)"),
        (lambda: bw.bootstrap(X, "quantile(90)"), "use 0.9"),
        (lambda: bw.bootstrap(X, "pearson"), "needs 2 columns"),
        (lambda: bw.bootstrap((X, X * 0), "pearson"), "constant column"),
        (lambda: bw.bootstrap((X, X > 1), "auc"), "labels of two classes"),
        (lambda: bw.bootstrap(X, "mean", scheme="subsample").interval(method="bca"), "not defined"),
        (lambda: bw.bootstrap(X, "median").interval(method="abc"), "step function"),
        (lambda: bw.delta(X, "max"), "step function"),
        (lambda: bw.delta(X, lambda x: np.median(x)), "step function"),
        (lambda: bw.delta(X[:39], bw.weighted(weighted_median)), "step function"),
        (lambda: bw.jackknife(X, "median"), "pass d=20"),
        (lambda: bw.jackknife(X, "mean").interval(method="percentile"), r"bootwise\.bootstrap"),
        (lambda: bw.compare(X, "mean", by=X > 1, reference="yes"), "reference must be one of"),
        (lambda: bw.compare(X, "mean", by=[1] * 40), "nothing to compare"),
    ],
)
def test_errors_name_their_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def weighted_median(x, w):
    return np.sort(x)[np.searchsorted(np.cumsum(w[np.argsort(x)]), 0.5)]


def test_the_jackknife_of_a_step_function_names_its_substitute():
    result = bw.jackknife(X, lambda x: np.median(x), n_resamples=299, rng=0)
    assert result.method == "delete-d-jackknife" and noted(result, "step function")


@pytest.mark.parametrize("statistic", ["max", np.max, lambda x: x.max(), lambda x: np.ptp(x)])
def test_extremes_move_to_subsampling_unless_a_scheme_is_named(statistic):
    x, options = np.random.default_rng(0).uniform(size=200), {"n_resamples": 499, "rng": 0}
    result = bw.bootstrap(x, statistic, **options)
    assert result.method == "subsample" and noted(result, "subsampling")
    assert result.estimate <= result.interval().low < 1 < result.interval().high < 1.1
    named = bw.bootstrap(x, statistic, scheme="multinomial", **options)
    assert (named.method, named.interval().method) == ("multinomial", "percentile")


def test_a_million_rows_in_two_arms():
    rng = np.random.default_rng(0)
    user = rng.integers(100_000, size=1_000_000)
    views = 1 + rng.poisson(2, len(user))
    clicks = rng.binomial(views, rng.beta(1, 9, 100_000)[user])
    tracemalloc.start()
    result = bw.compare((clicks, views), "ratio", by=user % 2, cluster=user, n_resamples=999, rng=0)
    result.interval()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    variance = 0
    for arm in (0, 1):
        top, bottom = (np.bincount(user, column)[arm::2] for column in (clicks, views))
        variance += ((top - bottom * top.sum() / bottom.sum()) ** 2).sum() / bottom.sum() ** 2
    assert result.se == pytest.approx(np.sqrt(variance), rel=0.08) and peak < 300e6


@pytest.mark.parametrize("statistic", ["var", "trimmed_mean(0.1)", "max", lambda x: x.mean()])
def test_the_same_seed_gives_the_same_bits(statistic):
    x = np.random.default_rng(0).normal(size=5000)
    first = bw.bootstrap(x, statistic, n_resamples=1999, workers=1)
    with parallel_config(backend="threading"):
        again = bw.bootstrap(x, statistic, n_resamples=1999, workers=3, rng=first.seed)
    np.testing.assert_array_equal(first.replicates, again.replicates)
    assert tuple(first.interval()) == tuple(again.interval())


def test_a_result_pickles_keeps_its_own_data_and_can_be_rerun():
    x, cluster = X.copy(), np.arange(40) // 2
    result = bw.bootstrap(x, lambda x: x.std(), cluster=cluster, n_resamples=199, rng=0)
    x[:], cluster[:] = 0, 0
    restored = pickle.loads(pickle.dumps(result))
    again = restored.analysis.rerun(rng=0)
    assert tuple(restored.interval()) == tuple(again.interval()) == tuple(result.interval())
    assert restored.analysis.rerun(2 * X, rng=0).se == pytest.approx(2 * result.se)
    assert pickle.loads(pickle.dumps(result.interval())).mc_error == result.interval().mc_error
    assert not restored.replicates.flags.writeable


def test_small_strata_do_not_look_like_a_time_series():
    x = np.random.default_rng(0).normal(size=400)
    assert not bw.bootstrap(x, "mean", strata=np.arange(400) // 2, n_resamples=9).notes


def test_strata_of_two_get_the_unbiased_error_in_the_default_interval():
    x = np.random.default_rng(0).normal(size=(1000, 2))
    low, high = bw.bootstrap(x.ravel(), "mean", strata=np.arange(2000) // 2, rng=0).interval()
    assert (high - low) / 3.92 == pytest.approx(np.sqrt(x.var(1, ddof=1).mean() / 2000), rel=0.05)


def test_billions_of_rows_as_counts():
    values, counts = [0, 1, 2], [10**9, 2 * 10**9, 10**9]
    mean, top = (bw.bootstrap(values, s, freq_weights=counts, rng=0) for s in ("mean", "max"))
    assert mean.se == pytest.approx(np.sqrt(0.5 / 4e9), rel=0.03)
    assert tuple(top.interval()) == (2, 2)


def test_the_positive_class_is_named_unless_it_is_one():
    result = bw.bootstrap((np.where(X > 1, "yes", "no"), X), "auc", n_resamples=9)
    assert result.estimate == 1 and noted(result, "positive class is 'yes'")


def test_a_row_that_dominates_is_named_and_the_usual_result_has_no_note():
    x = np.random.default_rng(0).normal(size=100)
    usual = [bw.bootstrap(x, "mean", rng=0), bw.bootstrap(x > 2.1, "mean", rng=0)]
    usual.append(bw.compare(x, "mean", by=np.arange(100) % 2, rng=0))
    assert not any(result.notes for result in usual)
    x[17] = 60
    (note,) = bw.bootstrap(x, "mean", rng=0).notes
    assert "row 17" in note and "median" in note
