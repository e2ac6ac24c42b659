"""Solvers reach the minimum on awkward data, and their fast refits equal fits from scratch."""

from concurrent.futures import CancelledError

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import linprog

import bootwise as bw
from bootwise.data.groups import Groups
from bootwise.data.sampling import Sampling
from bootwise.engine import interrupt
from bootwise.engine.blocks import Block
from bootwise.engine.run import Run
from bootwise.errors import MethodError
from bootwise.estimators.regression.design import Design
from bootwise.estimators.regression.model import Model
from bootwise.estimators.regression.solvers.omitted import Omitted
from bootwise.losses import Huber, Quantile, as_loss
from bootwise.simulation.experiments.cells import Cell

KINDS = ["plain", "ties", "duplicates", "sparse", "collinear", "outliers", "levels"]
SEEDED = settings(max_examples=60, deadline=None, derandomize=True, database=None)
PROBLEMS = st.tuples(
    st.sampled_from(KINDS),
    st.sampled_from([(8, 2), (40, 5), (40, 30), (120, 45), (400, 70), (3000, 3)]),
    st.integers(0, 10**6),
)


def model_of(design, y, loss):
    return Model.of(design, y, loss, Sampling.of({"y": y}))


def awkward(kind, shape, seed):
    rng, (n, p) = np.random.default_rng(seed), shape
    X, y = rng.normal(size=(n, p - 1)), rng.normal(size=n)
    if kind == "ties":
        X, y = np.round(X), np.round(y)
    elif kind == "duplicates":
        rows = rng.integers(n, size=n)
        X, y = X[rows], y[rows]
    elif kind == "sparse":
        X, y = (X > 1.5) * 1.0, np.round(y, 1)
    elif kind == "collinear":
        X = X[:, :1] + 1e-5 * X
    elif kind == "outliers":
        y[: n // 8] *= 1e6
    elif kind == "levels":
        X = (np.arange(n)[:, None] % p == np.arange(1, p)) * 1.0
    return Design.of(np.c_[np.ones(n), X], [str(j) for j in range(p)]), y


def least_check_loss(basis, y, weights, q):
    """By the dual linear programme."""
    bounds = np.c_[weights * (q - 1), weights * q]
    return -linprog(-y, A_eq=basis.T, b_eq=np.zeros(basis.shape[1]), bounds=bounds).fun


@SEEDED
@given(PROBLEMS, st.sampled_from([0.5, 0.1, 0.75]))
def test_quantile_fits_and_refits_reach_the_linear_programmes_minimum(problem, q):
    design, y = awkward(*problem)
    loss, basis, rng = Quantile(q), design.basis, np.random.default_rng(0)
    fit = model_of(design, y, loss).fit
    counts, errors = rng.poisson(1.0, design.n) * 1.0, rng.permutation(fit.residuals)
    for weights, response, shift in [
        (design.weights, y, None),
        (counts, fit.residuals, fit._reweighted(counts[None])[0]),
        (design.weights, errors, fit._with_errors(errors[None], design.masses[None])[0]),
    ]:
        residuals = fit.residuals if shift is None else response - basis @ shift
        best = least_check_loss(basis, response, weights, q)
        assert weights @ loss.rho(residuals) == pytest.approx(best, rel=1e-7, abs=1e-6)


@SEEDED
@given(PROBLEMS, st.sampled_from([1.0, 0.02]))
def test_huber_fits_and_refits_have_zero_gradient(problem, scale):
    design, y = awkward(*problem)
    loss, counts = Huber(scale=scale), np.random.default_rng(0).poisson(1.0, design.n) * 1.0
    fit = model_of(design, y, loss).fit
    moved = fit.residuals - design.basis @ fit._reweighted(counts[None])[0]
    assert_allclose(design.project(loss.psi(fit.residuals)), 0, atol=1e-6 * scale)
    assert_allclose(design.project(counts * loss.psi(moved)), 0, atol=1e-6 * scale)


@SEEDED
@given(PROBLEMS, st.sampled_from(["squared", "huber", "l1", Quantile(0.8)]), st.booleans())
def test_the_default_is_finite_on_awkward_data(problem, loss, clustered):
    design, y = awkward(*problem)
    cluster = np.arange(design.n) % 7 if clustered else None
    X = design.basis @ design.triangle
    fit = bw.regress(X, y, loss=loss, intercept=False, cluster=cluster, n_resamples=49, rng=0)
    assert np.isfinite([fit.se, fit.bias, *fit.interval()]).all()
    assert_allclose(np.diag(fit.cov), fit.se**2, 1e-8)


@pytest.mark.parametrize("size", [1, 6])
@pytest.mark.parametrize("shape", [(90, 12), (2500, 3)])
def test_leaving_out_rows_equals_refitting_without_them(loss, shape, size):
    rng, (n, p) = np.random.default_rng(1), shape
    X, y, weights = rng.normal(size=(n, p)), rng.laplace(size=n), rng.uniform(1, 2, n)
    names, loss = list(map(str, range(p))), as_loss(loss)
    weights = None if getattr(loss, "scale", 0) == "mad" else weights
    model = model_of(Design.of(X, names, weights), y, loss)
    held = loss if weights is None else model.fit.loss
    cluster = Groups.of(rng.integers(n // size, size=n) if size > 1 else np.arange(n))
    shifts = model.fit.omitter(size)(Omitted.by(cluster).part(2, 14))
    for code, change in enumerate(shifts @ model.design.transform.T, start=2):
        kept = cluster.codes != code
        design = Design.of(X[kept], names, None if weights is None else weights[kept])
        assert_allclose(
            model.coefficients + change, model_of(design, y[kept], held).coefficients, atol=1e-8
        )


@pytest.mark.parametrize("shape", [(80, 5), (200, 50)])
def test_counts_equal_repeated_rows(loss, shape):
    rng, (n, p) = np.random.default_rng(2), shape
    X, y, names = rng.normal(size=(n, p)), rng.normal(size=n), list(map(str, range(p)))
    model = model_of(Design.of(X, names), y, as_loss(loss))
    held = model.loss if getattr(loss, "scale", 0) == "mad" else model.fit.loss
    rows = rng.integers(n, size=(4, n))
    changes = model.fit.reweighted(np.array([np.bincount(r, minlength=n) for r in rows], float))
    for r, change in zip(rows, changes, strict=True):
        again = model_of(Design.of(X[r], names), y[r], held)
        assert_allclose(model.coefficients + change, again.coefficients, atol=1e-7)


def test_a_smooth_loss_that_is_hubers_gives_hubers_fit(xy):
    huber = Huber()
    own = bw.losses.Smooth(huber.rho, huber.psi, huber.psi_prime)
    mine, built_in = bw.regress(*xy, loss=own), bw.regress(*xy, loss=huber)
    assert_allclose(mine.estimate, built_in.estimate, atol=1e-8)
    assert_allclose(mine.interval(), built_in.interval(), atol=1e-5)


def test_a_smooth_loss_must_be_convex_and_match_its_derivatives():
    with pytest.raises(ValueError, match="convex"):
        bw.losses.Smooth(lambda z: 1 - np.cos(z), np.sin, np.cos)
    with pytest.raises(ValueError, match="first derivative"):
        bw.losses.Smooth(np.square, lambda z: z, np.ones_like)


def test_the_mad_scale_is_found_beside_a_kink():
    cell = Cell("Laplace", "Huber", "jackknife", 0.5, 500, 2)
    data = cell.draw(Block(Run.start(0).key("data sets"), 117, 118).generator())
    assert cell.fit(data, 0).n_failed == 0


@pytest.mark.parametrize("loss", [Quantile(0.5), Huber(scale=0.1), Huber(scale="mad")])
def test_a_kernel_that_is_cut_short_claims_no_minimum(loss, monkeypatch):
    """The flag ends a loop in the same way as its cap does."""
    design, y = awkward("plain", (120, 5), 0)
    fit, weights = model_of(design, y, loss).fit, np.random.default_rng(0).random((2, 120))
    monkeypatch.setattr(interrupt._this_thread, "stop", np.ones(1, np.uint8), raising=False)
    with pytest.raises(CancelledError):
        fit.reweighted(weights)
    monkeypatch.setattr(interrupt, "stop_if_abandoned", lambda: None)
    assert np.isnan(fit.reweighted(weights)).all()
    with pytest.raises(MethodError, match="did not reach"):
        fit.omitter(1)(Omitted.singly(np.arange(3)))
    with pytest.raises(MethodError, match="did not reach"):
        model_of(design, y, loss)


def test_a_smooth_fit_that_reaches_its_cap_is_an_error(xy, monkeypatch):
    monkeypatch.setattr("bootwise.estimators.regression.solvers.smooth._MOST_STEPS", 1)
    huber = Huber()
    with pytest.raises(MethodError, match="did not reach"):
        bw.regress(*xy, loss=bw.losses.Smooth(huber.rho, huber.psi, huber.psi_prime))


@pytest.mark.parametrize("kind", KINDS)
def test_a_wide_huber_fit_without_each_row_has_zero_gradient(kind):
    design, y = awkward(kind, (200, 60), 0)
    fit = model_of(design, y, Huber(scale=0.7)).fit
    shifts = fit.omitter(1)(Omitted.singly(np.arange(200)))
    scores = fit.loss.psi(fit.residuals - shifts @ design.basis.T) * (1 - np.eye(200))
    assert np.abs(scores @ design.basis).max() < 1e-6


@pytest.mark.parametrize("method", ["jackknife", "predicted"])
def test_least_squares_leaves_out_rows_without_refitting(xy, method, monkeypatch):
    expected = bw.regress(*xy, method=method, rng=0).se
    monkeypatch.delattr("bootwise.estimators.regression.solvers.fit.Fit._refit_without")
    assert (bw.regress(*xy, method=method, rng=0).se == expected).all()
