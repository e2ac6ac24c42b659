"""Every result knows what it tests, and has components, contrasts and degrees of freedom."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import bootwise as bw
from bootwise.errors import Error, InputTypeError, OptionError

RNG = np.random.default_rng(0)
X = RNG.normal(10, 2, size=(60, 3))
Y = X[:, 0] / 4 + RNG.normal(size=60)
QUICK = {"rng": 0, "n_resamples": 999}


def test_a_ratio_is_tested_against_one():
    options = {"by": np.arange(60) % 2, **QUICK}
    ratio, lift = (bw.compare(X[:, 0], "mean", contrast=c, **options) for c in ("ratio", "lift"))
    assert (ratio.null, lift.null) == (1, 0)
    assert (
        ratio.pvalue() == pytest.approx(lift.pvalue()) == ratio.pvalue(1) and ratio.pvalue() > 0.05
    )
    assert ratio.summary()["null"].tolist() == [1] and "null" not in lift.summary()
    assert ratio.transform(np.log).null == 0


def test_a_transform_of_one_component_keeps_its_p_value():
    fit = bw.regress(X, Y)
    ratios = fit.transform(np.exp)
    assert ratios.null == 1
    assert_allclose(ratios.summary().pvalue, fit.pvalue(), rtol=1e-8)
    mixed = fit.transform(lambda b: [2 - b[1], b[1] / b[2]])
    assert_allclose(mixed.null, [2, np.nan])
    assert mixed.summary().pvalue.isna().tolist() == [False, True]


def test_a_table_has_a_p_value_only_where_a_null_is_natural():
    assert bw.bootstrap((Y > 2.5, X[:, 0]), "auc", **QUICK).null == 0.5
    assert bw.delta(X[:, :2], "pearson").null == 0
    for result in (bw.bootstrap(Y, "std", **QUICK), bw.regress(X, Y).predict(X[:2])):
        assert result.null is None and "pvalue" not in repr(result)


@pytest.mark.parametrize(
    "result",
    [
        lambda: bw.regress(X, Y, loss="huber"),
        lambda: bw.regress(X, Y, method="pairs", **QUICK),
        lambda: bw.bootstrap(X, "median", **QUICK),
        lambda: bw.jackknife(X, "mean"),
        lambda: bw.pca(X, 3),
    ],
)
def test_a_component_is_a_result_with_the_same_interval(result):
    result = result()
    one = result[result.names[1]]
    assert one.names == result.names[1:2] and isinstance(one.estimate, float)
    assert tuple(one.interval(0.9)) == tuple(limit[1] for limit in result.interval(0.9))
    assert one.df == result.df[1] and one.cov[0, 0] == pytest.approx(result.cov[1, 1])
    assert result[[result.names[2], result.names[0]]].se.tolist() == result.se[[2, 0]].tolist()
    with pytest.raises(ValueError, match="no estimate is named"):
        result["none"]


def test_degrees_of_freedom_give_the_limits():
    fit = bw.regress(X, Y)
    assert_allclose(fit.estimate + stats.t.ppf(0.975, fit.df) * fit.se, fit.interval().high)
    assert (bw.regress(X, Y, method="classical").df == 56).all()
    assert bw.delta(Y, "mean").df == np.inf
    few = bw.bootstrap(Y[:8], "mean", rng=0)
    assert 2 * stats.t.ppf(0.975, few.df) * few.se == pytest.approx(np.ptp(few.interval()))


def test_any_result_has_contrasts_and_joint_tests():
    means = bw.jackknife(X, "mean")
    gap, paired = means.contrast([1, -1, 0]), bw.jackknife(X[:, 0] - X[:, 1], "mean")
    assert (gap.estimate, gap.se, gap.null) == pytest.approx((paired.estimate, paired.se, 0))
    error = means.estimate - 10
    hotelling = 60 * error @ np.linalg.solve(np.cov(X.T), error)
    assert means.test(np.eye(3), 10).pvalue == pytest.approx(stats.chi2.sf(hotelling, 3))
    drawn = bw.bootstrap(X, "mean", **QUICK).contrast([1, -1, 0])
    assert tuple(drawn.interval()) == pytest.approx(tuple(paired.interval()), abs=0.3 * gap.se)


def test_labelled_nulls_and_weights_go_by_name():
    means = bw.delta(Y, "mean", by=np.arange(60) % 3 + 1)
    for labelled in (dict, pd.Series):
        nulls = labelled({3: 2.0, 1: 2.5, 2: 3.0})
        assert_allclose(means.pvalue(nulls), means.pvalue([2.5, 3, 2]))
        assert means.test(np.eye(3), nulls) == means.test(np.eye(3), [2.5, 3, 2])
        assert_allclose(means.contrast(nulls).estimate, means.estimate @ [2.5, 3, 2])
    with pytest.raises(OptionError, match="labelled"):
        means.pvalue({"1": 0})
    assert means.contrast([0.1, 0.2, -0.3]).null == 0


def test_components_go_by_one_name_each():
    fit = bw.regress("y ~ x + g", {"y": Y, "x": X[:, 0], "g": list("abc") * 20})
    assert "x" in fit and "y" not in fit
    for key in (0, [0, 1, 0, 0], slice(1)):
        with pytest.raises(InputTypeError, match="by name"):
            fit[key]
    for weights in ({"x": np.nan}, {"x": "a"}, {"g": 1, "x": 1}):
        with pytest.raises(Error):
            fit.contrast(weights)
    twins = bw.delta((pd.Series(Y, name="y"), pd.Series(2 * Y, name="y")), "mean")
    with pytest.raises(OptionError, match="several estimates"):
        twins["y"]


@pytest.mark.parametrize(
    "make",
    [
        lambda: bw.bootstrap(X, "max", **QUICK),
        lambda: bw.bootstrap(X, "median", **QUICK),
        lambda: bw.pca(X, **QUICK),
        lambda: bw.regress(X, Y).transform(np.exp),
    ],
)
def test_a_multiple_and_a_test_of_one_component_agree_with_its_interval(make):
    result = make()
    name = result.names[1]
    low, high = result[name].interval()
    assert_allclose(tuple(result.contrast({name: -2}).interval()), [-2 * high, -2 * low])
    assert_allclose(result.test(name, high).pvalue, 0.05, atol=0.003)
