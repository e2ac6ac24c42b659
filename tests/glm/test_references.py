"""Fits beside R's glm, sandwich, clubSandwich and brglm2, and beside values worked by hand."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy.special import expit

import bootwise as bw

R = json.loads((Path(__file__).parents[1] / "oracle/glm.json").read_text())
VOTE, BINARY = "vote ~ age + selfLR + educ", {"family": "binomial"}
RATE = {"family": "poisson", "exposure": "age"}
MODELS = {
    "logit": (VOTE, BINARY),
    "probit": (VOTE, BINARY | {"link": "probit"}),
    "weighted": (VOTE, BINARY | {"weights": "w"}),
    "trials": ("TVnews ~ age + selfLR + educ", BINARY | {"trials": 7}),
    "poisson": ("TVnews ~ selfLR + educ", RATE),
    "absorbed": ("TVnews ~ selfLR + educ | g + w", RATE),
}


@pytest.mark.parametrize("name", MODELS)
def test_named_methods_equal_r(voters, name):
    (formula, options), expected = MODELS[name], R[name]
    # Absorbed effects that nest in the clusters do not count in CR1's factor, as dummies do.
    clustered = () if name == "absorbed" else ("cr1", "cr3")
    for method in ("classical", "hc0", "hc1", "hc2", "hc3", *clustered):
        cluster = "g" if method in clustered else None
        fit = bw.regress(formula, voters, method=method, cluster=cluster, **options)
        assert_allclose(fit.estimate[-2:], expected["estimate"], rtol=1e-7)
        assert_allclose(fit.se[-2:], expected[method], rtol=1e-7, err_msg=method)
    assert_allclose(fit.predict(voters[:3]).estimate, expected["fitted"], rtol=1e-7)
    assert_allclose(fit.leverage[:3], expected["leverage"], rtol=1e-7)
    # clubSandwich takes another root of the same matrix.
    fit = bw.regress(formula, voters, method="cr2", cluster="g", **options)
    assert_allclose(fit.se[-2:], expected["cr2"], rtol=0.03)


@pytest.mark.parametrize("name", ["logit", "probit", "trials", "poisson"])
def test_the_default_estimate_is_that_of_brglm2(voters, name):
    formula, options = MODELS[name]
    assert_allclose(bw.regress(formula, voters, **options).estimate[-2:], R[name]["firth"], 1e-8)


def test_rates_use_the_exposure_of_new_rows():
    table = pd.DataFrame({"y": [2, 4, 3, 9], "x": [0, 0, 1, 1], "years": [10, 20, 5, 15]})
    fit = bw.regress("y ~ x", table, family="poisson", exposure="years", method="classical")
    assert_allclose(fit.exp().estimate, [0.2, 3])
    assert_allclose(fit.se[1], 0.5)
    new = pd.DataFrame({"x": [0, 1], "years": [100, 2]})
    assert_allclose(fit.predict(new).estimate, [20, 1.2])
    assert_allclose(fit.predict(new, exposure=1).estimate, [0.2, 0.6])
    assert_allclose(fit.predict(new, scale="link").estimate, np.log([20, 1.2]))
    logged = table.assign(t=np.log(table.years))
    same = bw.regress("y ~ x", logged, family="poisson", offset="t", method="classical")
    assert_allclose(same.estimate, fit.estimate)


def test_a_two_by_two_table_gets_a_half_in_each_cell():
    fit = bw.regress([0, 1], [10, 20], trials=[100, 50], family="binomial")
    assert_allclose(fit.exp().estimate[1], (20.5 / 30.5) / (10.5 / 90.5))
    rows = bw.regress([0, 0, 1, 1], [1, 0, 1, 0], freq_weights=[10, 90, 20, 30], family="binomial")
    assert_allclose(list(rows.interval()), list(fit.interval()), rtol=0.02)


@pytest.mark.parametrize("link", ["logit", "probit"])
def test_average_effects_equal_those_of_statsmodels(voters, link):
    table = voters.assign(y=1 * (voters.vote == "Dole"), old=1 * (voters.age > 50))
    formula = "y ~ selfLR + old + educ"
    theirs = getattr(smf, link)(formula, table).fit(disp=0, tol=1e-12).get_margeff(dummy=True)
    ours = bw.regress(formula, table, family="binomial", link=link, method="classical").effects()
    assert ours.names == ("selfLR", "old", "educ")
    assert_allclose(ours.estimate, theirs.margeff, rtol=1e-6)
    if link == "logit":  # for the probit, statsmodels inverts the observed information
        assert_allclose(ours.se, theirs.margeff_se, rtol=1e-5)


def test_an_effect_goes_through_every_term_of_its_variable(voters):
    formula = "vote ~ C(w) * selfLR + np.log(age) + I(age**2) + I(educ > 4)"
    fit = bw.regress(formula, voters, family="binomial")

    def mean(**columns):
        return fit.predict(voters.assign(**columns)).estimate.mean()

    expected = {
        "C(w)[T.2]": mean(w=2) - mean(w=1),
        "C(w)[T.3]": mean(w=3) - mean(w=1),
        "selfLR": (mean(selfLR=voters.selfLR + 1e-6) - mean()) / 1e-6,
        "age": (mean(age=voters.age + 1e-5) - mean()) / 1e-5,
        "I(educ > 4)": mean(educ=7) - mean(educ=1),
    }
    effects = fit.effects()
    assert dict(zip(effects.names, effects.estimate, strict=True)) == pytest.approx(expected, 1e-3)


def test_many_rows_reach_the_same_maximum_from_a_part_of_them():
    rng = np.random.default_rng(0)
    x, rare = rng.normal(size=12_000), np.arange(12_000) < 4
    y = np.where(rare, np.arange(12_000) % 2, rng.random(12_000) < expit(x))
    for X in (x[:, None], np.c_[x, rare]):
        fit = bw.regress(X, y, family="binomial", method="classical")
        assert_allclose(fit.residuals @ np.c_[np.ones(len(y)), X], 0, atol=1e-3)


def test_state_equations_give_the_published_values():
    limit = bw.theory.logistic_limit(0.2, 5**0.5, [0, 1, 2])
    assert_allclose(limit.alpha, [1.499, 1.56, 1.83], rtol=0.003)
    assert_allclose(limit.lam, [3.027, 3.45, 5.47], rtol=0.003)
    assert_allclose(limit.sigma, [2.1214 / 0.2**0.5, 5.16, 7.01], rtol=0.003)
    assert_allclose(limit.intercept, [0, 1.559, 3.68], atol=0.003)
    assert_allclose(bw.theory.logistic_limit(0.3, 0).ratio, 1.5, rtol=0.02)
    assert_allclose(bw.theory.logistic_boundary([0, 4.550, 9.890]), [0.5, 0.2, 0.1], rtol=1e-3)
    with pytest.raises(ValueError, match="separated"):
        bw.theory.logistic_limit(0.33, 5**0.5)
