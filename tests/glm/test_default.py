"""The default: its profile, its level and its width, and separation."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.special import expit, ndtr
from scipy.stats import norm

import bootwise as bw
from bootwise.errors import MethodError
from bootwise.estimators.glm import profile

HALVES = [0, 0, 0, 0, 1, 1, 1, 1]
SEPARATED = {"binomial": [0, 1, 0, 1, 1, 1, 1, 1], "poisson": [2, 1, 3, 2, 0, 0, 0, 0]}
FAMILIES = [
    {"family": "binomial"},
    {"family": "binomial", "link": "probit"},
    {"family": "poisson"},
]


@pytest.mark.parametrize("link", ["logit", "probit"])
def test_limits_are_where_the_penalised_deviance_is_the_critical_value(link):
    """A saturated model has no residual, so nothing scales the deviance."""
    X, y, trials = np.array([[1, 0, 0], [1, 1, 0], [1, 0, 1]]), np.array([3, 0, 7]), [9, 6, 8]
    fit = bw.regress(X[:, 1:], y, trials=trials, family="binomial", link=link)

    def deviance(beta):
        mean = (expit if link == "logit" else ndtr)(X @ beta)
        slope = mean * (1 - mean) if link == "logit" else norm.pdf(X @ beta)
        information = X.T * (trials * slope**2 / (mean * (1 - mean))) @ X
        own = y @ np.log(mean) + (trials - y) @ np.log1p(-mean)
        return -2 * own - np.linalg.slogdet(information)[1]

    for limits in fit.interval():
        for j, limit in enumerate(limits):
            start = np.delete(fit.estimate, j)
            least = minimize(lambda b: deviance(np.insert(b, j, limit)), start).fun  # noqa: B023
            assert_allclose(least - deviance(fit.estimate), 3.8415, rtol=2e-3)


@pytest.mark.parametrize("options", FAMILIES)
def test_p_values_meet_the_limits_of_everything_derived(voters, options):
    outcome = "TVnews" if options["family"] == "poisson" else "vote"
    fit = bw.regress(f"{outcome} ~ selfLR + C(w) + age", voters, **options)
    derived = [
        fit,
        fit["age"],
        fit.contrast([0, 1, -1, 0, 0]),
        fit.effects(),
        fit.predict(voters[:2]),
    ]
    for result in [*derived, *([] if "link" in options else [fit.exp()])]:
        low, high = pickle.loads(pickle.dumps(result)).interval(0.9)
        assert_allclose([result.pvalue(low), result.pvalue(high)], 0.1, rtol=3e-3)
        assert_allclose(result.interval(alternative="less").high, high)
        assert np.all(result.interval(0.9, simultaneous=True).high >= high)
    assert_allclose(fit.test("age").pvalue, fit["age"].pvalue())


@pytest.mark.parametrize("family", SEPARATED)
def test_separation_gives_a_finite_fit_and_names_the_column(family):
    fit = bw.regress(HALVES, SEPARATED[family], family=family)
    assert_allclose(fit.estimate[1], np.log(9) if family == "binomial" else np.log(0.5 / 8.5))
    assert fit.separated == ("x1",) and "separated by x1" in fit.notes[0]
    assert np.isfinite(list(fit.interval())).all() and fit.se[1] > 1
    for method in ("classical", "hc3", "pairs"):
        with pytest.raises(MethodError, match="separated by x1"):
            bw.regress(HALVES, SEPARATED[family], family=family, method=method)


def test_complete_separation_names_only_the_column_that_does_it():
    X = np.random.default_rng(0).normal(size=(40, 3))
    fit = bw.regress(X, X[:, 1] > 0.3, family="binomial")
    assert fit.separated == ("x2",)
    low, high = fit.predict(np.array([[0, -9, 0], [0, 9, 0]])).interval()
    assert 0 <= low[0] < high[0] < 0.01 and 0.99 < low[1] <= high[1] <= 1


@pytest.mark.parametrize("roles", ["rows", "clusters", "absorbed"])
@pytest.mark.parametrize("scale", [1, 1000, 1e-6])
def test_no_sandwich_hides_a_separation(roles, scale):
    rng, place = np.random.default_rng(0), np.arange(200)
    group = place % 10 == 0
    y = scale * rng.negative_binomial(1, 0.2, 200) * ~group
    options = {"clusters": {"cluster": place // 10}, "absorbed": {"absorb": place // 20}}
    X, options = np.c_[group, rng.normal(size=200)], {"family": "poisson"} | options.get(roles, {})
    fit = bw.regress(X, y, **options)
    assert fit.separated == ("x1",) and fit["x1"].se > 1
    assert np.isfinite(list(fit.interval())).all() and np.isfinite(fit.pvalue()).all()
    assert fit.test(["x1", "x2"], [fit["x1"].interval(0.5).low, 0]).pvalue > 0.01
    with pytest.raises(MethodError, match="separated by x1"):
        bw.regress(X, y, method="cr1" if roles == "clusters" else "hc1", **options)


def drawn(kind, rng):
    """Predictors, outcomes, the true slopes and the options."""
    n, p = (150, 30) if kind == "wide" else (200, 3)
    X, slopes = rng.normal(size=(n, p)), np.r_[1.2, 0.5, np.zeros(p - 2)]
    if kind == "wide":
        return X, rng.random(n) < expit(X @ slopes), slopes, {"family": "binomial"}
    unit = np.arange(n) // 10
    if kind == "overdispersed":
        frailty, options = rng.gamma(2, 0.5, n), {}
    else:
        X[:, 0] = X[:20, 0][unit]
        frailty, options = rng.gamma(4, 0.25, 20)[unit], {"cluster": unit}
    return X, rng.poisson(np.exp(X @ slopes) * frailty), slopes, {"family": "poisson"} | options


@pytest.mark.parametrize("kind", ["wide", "overdispersed", "clustered"])
def test_the_level_holds_where_wald_fails(kind):
    rng, found, wald = np.random.default_rng(1), [], []
    for _ in range(120):
        X, y, slopes, options = drawn(kind, rng)
        fit = bw.regress(X, y, workers=1, **options)
        own = fit[["x1", "x2", "x3"]]
        found.append(np.array([own.estimate, *own.interval()]) - slopes[:3])
        if not fit.separated:
            plain = bw.regress(X, y, family=options["family"], method="classical")
            wald.append(plain["x1"].pvalue(slopes[0]) < 0.05)
    errors, low, high = np.transpose(found, (1, 0, 2))
    assert 0.02 < np.mean((low > 0) | (high < 0)) < 0.085 < 0.13 < np.mean(wald)
    assert np.median((high - low) / (3.92 * errors.std(axis=0))) < 1.3


@pytest.mark.parametrize("options", FAMILIES)
@pytest.mark.parametrize("cluster", [None, "g"])
def test_counts_are_repeated_rows(voters, options, cluster):
    formula = f"{'TVnews' if options['family'] == 'poisson' else 'vote'} ~ selfLR + age"
    counted = bw.regress(formula, voters, freq_weights="w", cluster=cluster, **options)
    repeated = bw.regress(
        formula, voters.loc[voters.index.repeat(voters.w)], cluster=cluster, **options
    )
    for ours, theirs in ((counted, repeated), (counted.effects(), repeated.effects())):
        assert_allclose(list(ours.interval()), list(theirs.interval()), rtol=1e-4)


@pytest.mark.parametrize("unit", [1e-50, 1e50])
def test_units_do_not_matter(voters, unit):
    X, y = voters[["selfLR", "age"]].to_numpy(), voters.TVnews.to_numpy() + 0.5
    usual = bw.regress(X, y, family="poisson", weights=voters.w)
    moved = bw.regress((X + 1e9) * unit, y * unit, family="poisson", weights=voters.w * unit)
    assert_allclose(
        np.array(list(moved.interval()))[:, 1:] * unit,
        np.array(list(usual.interval()))[:, 1:],
        1e-3,
    )


def test_the_shortcuts_for_large_data_are_close_to_the_exact_profile(monkeypatch):
    X, y, _, options = drawn("wide", np.random.default_rng(0))
    exact = bw.regress(X, y, workers=1, **options)
    limits = np.array(list(exact.interval()))
    assert_array_equal(list(bw.regress(X, y, workers=2, **options).interval()), limits)
    for name, tolerance in (("_COSTLY", 0.005), ("_MOST_WORK", 0.1)):
        monkeypatch.setattr(profile, name, 0)
        rough = list(bw.regress(X, y, **options).interval())
        assert_allclose(rough / exact.se, limits / exact.se, atol=tolerance)
