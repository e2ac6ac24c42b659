"""Functions of a result."""

import math
import pickle

import numpy as np
import pytest

import bootwise as bw

rng = np.random.default_rng(0)
X = rng.gamma(4, size=30)
Y = X + rng.gamma(4, size=30)


@pytest.mark.parametrize("call", [bw.bootstrap, bw.jackknife, bw.delta])
@pytest.mark.parametrize("f", [np.exp, math.log, lambda t: 1 / t, lambda t: -3 * t])
def test_a_monotone_function_carries_the_interval_and_p_value_over(call, f):
    result = call(X, "mean", rng=0)
    mapped = pickle.loads(pickle.dumps(result.transform(f)))
    assert mapped.estimate == pytest.approx(f(result.estimate))
    assert list(mapped.interval()) == pytest.approx(sorted(map(f, result.interval())), rel=1e-12)
    assert mapped.pvalue(f(4.5)) == pytest.approx(result.pvalue(4.5), rel=1e-6)
    slope = abs(f(result.estimate + 1e-6) - f(result.estimate)) / 1e-6
    assert mapped.se == pytest.approx(slope * result.se, rel=0.15)


def test_each_output_is_treated_on_its_own():
    result = bw.bootstrap((X, Y), "mean", rng=0)
    mapped = result.transform(lambda t: {"log": np.log(t[1]), "minus": -t[1], "ratio": t[0] / t[1]})
    (_, low), (_, high) = result.interval()
    limits, direct = np.array(mapped.interval()).T, bw.bootstrap((X, Y), "ratio", rng=0)
    assert mapped.names == ("log", "minus", "ratio")
    np.testing.assert_allclose(limits[:2], [np.log([low, high]), [-high, -low]])
    np.testing.assert_allclose(mapped.replicates[:, 2], direct.replicates)
    np.testing.assert_allclose(limits[2], direct.interval(), atol=0.2 * direct.se)


def test_without_replicates_several_components_go_by_the_delta_method():
    mapped = bw.delta((X, Y), "mean").transform(lambda t: t[0] / t[1])
    direct = bw.delta((X, Y), "ratio")
    assert mapped.replicates is None and mapped.se == pytest.approx(direct.se)
    for method in ("auto", "abc"):
        np.testing.assert_allclose(mapped.interval(method=method), direct.interval(method=method))


def test_a_function_that_turns_inside_the_interval_is_not_carried():
    result = bw.bootstrap(X - X.mean() + 0.1, "mean", rng=0)
    low, high = result.transform(np.square).interval()
    assert 0 <= low < 0.01 < high


def test_a_product_with_a_zero_factor_depends_on_both():
    result = bw.delta((np.array([-1.0, 0, 1, 0]), np.array([1.0, 2, 3, 6])), "mean")
    assert result.transform(np.prod).se == pytest.approx(3 * result.se[0])


def test_transforms_compose():
    result = bw.bootstrap((X, Y), "mean", rng=0)
    twice = result.transform(np.log).transform(np.exp)
    assert twice.names == ("exp(log(data[0]))", "exp(log(data[1]))")
    np.testing.assert_allclose(twice.interval(), result.interval())


def test_the_delta_method_takes_bias_and_degrees_of_freedom_from_the_contrast():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(40, 2))
    fit = bw.regress(x, x @ [3, 4] + rng.exponential(size=40), loss="huber")
    (_, a, b), product = fit.estimate, fit.transform(lambda v: v[1] * v[2])
    linear = fit.contrast([0, b, a])
    assert product.interval().method == "t"
    assert tuple(product.interval()) == pytest.approx(np.array(linear.interval()) - a * b)


def test_a_function_must_be_defined_at_the_estimate_and_most_replicates():
    result = bw.bootstrap(X - X.mean() + 0.1, "mean", rng=0)
    with pytest.raises(ValueError, match="finite at the estimate"):
        result.transform(lambda t: np.log(-t))
    with pytest.raises(ValueError, match="enough to bias"):
        result.transform(np.log)
