"""Fits through many tied responses: cheap, right, and explained."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import linprog

import bootwise as bw
from bootwise.estimators.regression.design import Design
from bootwise.estimators.regression.solvers import simplex
from bootwise.estimators.regression.solvers.quantile import QuantileFit
from bootwise.losses import Quantile


def tied(share, n=3000, p=12):
    """Predictors, and a response of which ``share`` is zero and the rest positive."""
    rng = np.random.default_rng(0)
    return rng.normal(size=(n, p - 1)), rng.exponential(size=n) * (rng.random(n) > share)


@pytest.fixture
def pivoted(monkeypatch):
    """The number of problems in each call of the simplex method."""
    counts, minimise_each = [], simplex.minimise_each

    def counted(*arguments):
        counts.append(len(arguments[-4]))
        minimise_each(*arguments)

    monkeypatch.setattr(simplex, "minimise_each", counted)
    return counts


@pytest.mark.parametrize("method", ["auto", "pairs", "jackknife"])
@pytest.mark.parametrize(
    ("loss", "share"), [("huber", 0.7), ("l1", 0.95), (Quantile(0.2), 0.45), ("l1", "counts")]
)
def test_refits_that_ties_hold_still_need_no_pivots_and_get_a_note(pivoted, loss, share, method):
    X, y = tied(0.5 if share == "counts" else share)
    y = np.random.default_rng(1).poisson(1.0, len(y)) if share == "counts" else y
    fit = bw.regress(X, y, loss=loss, method=method, n_resamples=199, rng=0, workers=1)
    assert sum(pivoted) <= 2
    assert not fit.se.any()
    assert any("zero width" in note and 'loss="squared"' in note for note in fit.notes)


def test_an_interval_with_width_gets_no_such_note():
    fit = bw.regress(*tied(0.3, n=300), loss="l1", method="pairs", n_resamples=99, rng=0)
    assert not any("zero width" in note for note in fit.notes)


def test_refits_that_may_or_may_not_leave_the_ties_reach_the_minimum(pivoted):
    X, y = tied(0.545, n=1000)
    design, loss = Design.of(np.c_[np.ones(len(y)), X], list("abcdefghijkl")), Quantile(0.5)
    fit = QuantileFit.of(design, y, loss)
    assert_allclose(design.project(fit.scores), 0, atol=1e-6)
    assert np.abs(fit.scores).max() <= 0.5 and np.sum(fit.residuals == 0) > 500
    weights = np.random.default_rng(0).poisson(1.0, (30, len(y))) * 1.0
    pivoted.clear()
    shifts = fit._reweighted(weights)
    assert 3 < sum(pivoted) < 27
    for own, shift in zip(weights, shifts, strict=True):
        dual = linprog(-y, A_eq=design.basis.T, b_eq=np.zeros(12), bounds=np.c_[-own, own] / 2)
        assert own @ loss.rho(fit.residuals - design.basis @ shift) == pytest.approx(-dual.fun)


@pytest.mark.parametrize("shape", [(3000, 3), (3000, 12), (3000, 40)])
def test_a_constant_response_is_fitted_exactly(shape):
    X, y = tied(1, *shape)
    fit = bw.regress(X, y + 2, loss="l1", n_resamples=19, rng=0)
    assert_allclose(fit.estimate, 2 * np.eye(shape[1])[0])
