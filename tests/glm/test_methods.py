"""Methods by name, absorbed effects, and what is refused."""

import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

import bootwise as bw
from bootwise.engine.run import Run
from bootwise.errors import DataError, MethodError, OptionError


@pytest.fixture(scope="module")
def wide():
    """p/n = 0.2 and γ² = 5, where theory inflates the slopes by 1.5."""
    rng = np.random.default_rng(0)
    X, slopes = rng.normal(size=(400, 79)), np.r_[np.full(10, 0.5**0.5), np.zeros(69)]
    return X, rng.random(400) < expit(X @ slopes), slopes


def test_a_named_method_says_how_far_off_it_is(wide):
    note = bw.regress(*wide[:2], family="binomial", method="classical").notes[-1]
    inflation, usual, worst = map(float, re.findall(r"(\d+)%", note.replace("95%", "")))
    limit = bw.theory.logistic_limit(0.2, 5**0.5)
    assert abs(1 + inflation / 100 - limit.alpha) < 0.25
    assert 7 < usual < 15 < worst  # the limit's ratio of 1.49 gives 11%


def test_the_resized_bootstrap_undoes_the_inflation(wide):
    X, y, slopes = wide
    fit = bw.regress(X, y, family="binomial", method="resized", n_resamples=199, rng=0)
    low, high = (np.asarray(own)[1:] for own in fit.interval())
    assert fit.estimate[1:11].mean() > 1.3 * slopes[0]
    assert abs((low + high)[:10].mean() / 2 / slopes[0] - 1) < 0.2
    assert 0.88 < np.mean((low < slopes) & (slopes < high)) < 1


def test_a_resample_loses_only_the_coefficient_that_it_separates_or_drops():
    rng = np.random.default_rng(0)
    X = np.c_[rng.normal(size=100), np.arange(100) < 2]
    y = np.r_[0, 1, rng.random(98) < 0.5]
    fits = [
        bw.regress(X, y, family="binomial", method="pairs", n_resamples=400, rng=0, workers=own)
        for own in (1, 2)
    ]
    assert_array_equal(fits[0].replicates, fits[1].replicates)
    assert list(fits[0].n_failed[:2]) == [0, 0]
    assert abs(fits[0].n_failed[2] / 400 - (1 - 0.634**2)) < 0.06


def test_replicates_carry_over_to_ratios_and_effects(voters):
    options = {"family": "binomial", "n_resamples": 399, "rng": 0}
    fit = bw.regress("vote ~ selfLR + age", voters, method="bayesian", **options)
    assert_allclose(fit.exp().replicates, np.exp(fit.replicates))
    assert_allclose(list(fit.exp().interval()), np.exp(list(fit.interval())))
    delta = bw.regress("vote ~ selfLR + age", voters, method="hc0", **options)
    assert_allclose(fit.effects().se, delta.effects().se, rtol=0.15)


@pytest.mark.parametrize("method", ["classical", "hc2", "jackknife", "pairs"])
def test_absorbed_effects_give_the_slopes_of_dummies_without_the_levels_of_zeros(voters, method):
    table = voters[:60].assign(y=lambda own: own.TVnews * (own.g != 5))
    options = {"family": "poisson", "method": method, "n_resamples": 20, "rng": 0}
    ours = bw.regress("y ~ selfLR + educ | g + w", table, **options)
    dummies = bw.regress("y ~ C(g) + C(w) + selfLR + educ", table[table.g != 5], **options)
    assert ours.n_rows == 55 and "all zero" in ours.notes[0]
    assert_allclose(ours.estimate, dummies.estimate[-2:], rtol=1e-7)
    assert_allclose(ours.se, dummies.se[-2:], rtol=1e-4)
    assert_allclose(ours.effects().estimate, dummies.effects().estimate[-2:], rtol=1e-6)


@pytest.mark.parametrize(
    ("y", "event"),
    [
        (["no", "yes", "yes", "no", "yes", "no"], "yes"),
        (pd.Categorical(list("baabab"), categories=["b", "a"]), "a"),
        ([False, True, True, False, True, False], None),
    ],
)
def test_the_later_label_is_the_event_and_is_named(y, event):
    x = [1, 2, 4, 3, 2, 1]
    expected = bw.regress(x, [0, 1, 1, 0, 1, 0], family="binomial").estimate
    frame = pd.DataFrame({"x": x, "y": y})
    for fit in bw.regress(x, y, family="binomial"), bw.regress("y ~ x", frame, family="binomial"):
        assert_allclose(fit.estimate, expected)
        assert fit.event == event and (event is None or f"y = {event!r}" in fit.notes[0])


@pytest.mark.parametrize(
    ("y", "options", "words"),
    [
        ([np.nan, 0, 2, 1, 0], {"family": "binomial"}, "0 or 1"),
        ([None, "a", "c", "b", "a", "b"], {"family": "binomial"}, "two labels"),
        ([np.nan, 0, 5, 1, 0], {"family": "binomial", "trials": 4}, "between 0 and the trials"),
        ([np.nan, 0, 0.5, 1, 0], {"family": "binomial", "trials": 4}, "whole"),
        ([np.nan, 0, -1, 1, 0], {"family": "poisson"}, "negative"),
        ([np.nan, 0, 1, 1, 0], {"family": "poisson", "exposure": [1, 1, 0, 1, 1]}, "positive"),
    ],
)
def test_an_outcome_that_does_not_fit_the_family_names_its_row(y, options, words):
    with pytest.raises(DataError, match=words) as caught:
        bw.regress(np.arange(len(y)), y, nan_policy="omit", **options)
    assert caught.value.row == 2


@pytest.mark.parametrize(
    ("options", "kind", "words"),
    [
        ({"family": "logit"}, OptionError, "binomial"),
        ({"family": "poisson", "link": "probit"}, OptionError, "log"),
        ({"family": "poisson", "trials": 3}, OptionError, "binomial"),
        ({"exposure": 3}, OptionError, "poisson"),
        ({"family": "poisson", "loss": "huber"}, OptionError, "both"),
        ({"family": "poisson", "method": "residual"}, MethodError, "linear"),
        ({"family": "binomial", "absorb": np.arange(8) // 4}, MethodError, "inflates"),
    ],
)
def test_options_that_cannot_be_honoured_are_refused(options, kind, words):
    with pytest.raises(kind, match=words):
        bw.regress(np.arange(8), [0, 1, 1, 0, 1, 0, 0, 1], **options)


def test_new_rows_need_the_exposure_that_the_fit_had():
    fit = bw.regress([0, 0, 1, 1], [2, 4, 3, 9], family="poisson", exposure=[10, 20, 5, 15])
    with pytest.raises(DataError, match="exposure"):
        fit.predict([0, 1])


@pytest.mark.parametrize("link", ["logit", "probit"])
def test_one_step_leaves_out_a_row_as_a_refit_does(link):
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, 8000)
    y = rng.random(8000) < expit(x)
    options = {"family": "binomial", "link": link, "method": "classical"}
    fit = bw.regress(x, y, **options)
    change = fit._model.leave_out(Run.start(0, 1))[0]
    assert_allclose(change, bw.regress(x[1:], y[1:], **options).estimate - fit.estimate, 1e-3)
