"""Frequency weights give what repeated rows give, at the cost of the distinct rows."""

import re
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import bootwise as bw
from bootwise.errors import SizeError
from bootwise.estimators import counted

WEIGHTS, CLUSTERS = np.exp(np.sin(np.arange(90))), np.arange(90) % 14
ROLES = {
    "plain": {},
    "weights": {"weights": WEIGHTS},
    "cluster": {"cluster": CLUSTERS},
    "both": {"weights": WEIGHTS, "cluster": CLUSTERS},
}
COUNTS = np.random.default_rng(1).integers(1, 5, 90)


def both(X, y, counts, roles, **options):
    repeated = {role: values.repeat(counts) for role, values in roles.items()}
    return (
        bw.regress(X, y, freq_weights=counts, **roles, **options),
        bw.regress(X.repeat(counts, axis=0), y.repeat(counts), **repeated, **options),
    )


def assert_same(ours, theirs, rtol=1e-5):
    assert (ours.method, ours.n_rows) == (theirs.method, theirs.n_rows)
    # The same rows have other positions among the repeated ones.
    # There a row's copies are neighbours too, which looks like serial dependence.
    kept = ([note for note in fit.notes if "serially" not in note] for fit in (ours, theirs))
    notes = [re.sub(r"rows? [\d, ]+\(counting", "", str(own)) for own in kept]
    assert notes[0] == notes[1]
    assert_allclose(ours.estimate, theirs.estimate, atol=1e-7)
    assert_allclose(ours.scale, theirs.scale, 1e-7)
    assert_allclose(ours.se, theirs.se, rtol)
    assert_allclose(ours.df, theirs.df, 10 * rtol)
    assert_allclose(ours.interval(), theirs.interval(), atol=5 * rtol * np.nanmax(ours.se))


def test_summaries_are_those_of_the_repeated_values():
    values, counts, levels = np.sin(np.arange(90)), COUNTS * 1.0, np.linspace(0, 1, 23)
    repeated = values.repeat(COUNTS)
    assert_allclose(counted.quantile(values, levels, counts), np.quantile(repeated, levels))
    assert_allclose(counted.variance(values, counts, ddof=1), repeated.var(ddof=1))
    parts = zip(
        counted.split(values, [7, 100], counts), np.split(np.sort(repeated), [7, 100]), strict=True
    )
    for (rows, own), expected in parts:
        assert_allclose(values[rows].repeat(own.astype(int)), expected)


@pytest.mark.parametrize("roles", ROLES.values(), ids=list(ROLES))
def test_the_default(xy, loss, roles):
    X, y = xy
    ours, theirs = both(X, y * np.exp(X[:, 0] / 2), COUNTS, roles, loss=loss)
    assert_same(ours, theirs)
    assert_allclose(ours.leverage.repeat(COUNTS), theirs.leverage)
    assert_allclose(ours.residuals.repeat(COUNTS), theirs.residuals, atol=1e-6)
    assert_allclose(ours.cov, theirs.cov, atol=1e-5 * ours.se.max() ** 2)
    assert_allclose(*(fit.test(["x2", "x4"]).pvalue for fit in (ours, theirs)), 1e-3)


@pytest.mark.parametrize("loss", ["squared", "huber", "l1"])
def test_the_default_with_many_coefficients_and_outliers(loss):
    rng = np.random.default_rng(2)
    X, y = rng.standard_t(3, (90, 40)), rng.standard_t(1.5, 90)
    ours, theirs = both(X, y, 1 + (np.arange(90) % 8 == 0), {}, loss=loss)
    assert ours.method == "corrected-sandwich"
    assert_same(ours, theirs)


def test_the_default_with_more_copies_than_one_block_holds(xy):
    assert_same(
        *both(
            *xy,
            np.where(np.arange(90) < 60, 1, 40 * COUNTS),
            {"weights": 1 + 50.0 * (np.arange(90) < 9)},
        ),
        rtol=0.003,
    )


@pytest.mark.parametrize(
    ("method", "roles"),
    [(m, r) for m in ("jackknife", "corrected-jackknife") for r in ROLES]
    + [(m, r) for m in ("classical", "hc1", "hc3") for r in ("plain", "weights")]
    + [(m, "both") for m in ("cr1", "cr2", "cr3", "pairs")],
)
def test_methods_that_draw_nothing_by_row(xy, loss, method, roles):
    assert_same(
        *both(*xy, COUNTS, ROLES[roles], loss=loss, method=method, rng=0, n_resamples=100),
        rtol=1e-4,
    )


def test_strata_and_wild_clusters(xy):
    for method in ("jackknife", "corrected-jackknife"):
        assert_same(*both(*xy, COUNTS, {"strata": CLUSTERS % 3}, method=method))
    assert_same(*both(*xy, COUNTS, ROLES["both"], method="wild", rng=0))


@pytest.mark.parametrize("loss", ["squared", "huber", "l1", bw.losses.Huber(scale="mad")], ids=str)
@pytest.mark.parametrize(
    "method",
    [
        "pairs",
        "weighted",
        "bayesian",
        "wild",
        "residual",
        "standardized",
        "predicted",
        "deconvolution",
    ],
)
def test_replicates_have_the_same_law(xy, loss, method):
    X, y = xy
    counts, roles = np.r_[COUNTS[:23], 800 if loss == "squared" else 60], {"weights": WEIGHTS[:24]}
    fits = both(X[:24, :2], y[:24], counts, roles, loss=loss, method=method, rng=0, n_resamples=800)
    for ours, theirs in zip(*(fit.replicates.round(6).T for fit in fits), strict=True):
        assert stats.ks_2samp(ours, theirs, method="asymp").pvalue > 1e-4


@pytest.mark.parametrize("method", ["auto", "hc3", "pairs", "wild", "residual", "jackknife"])
def test_counts_of_a_million_cost_what_their_rows_cost(xy, loss, method):
    X, y = xy[0][:20], xy[1][:20]
    options = {"loss": loss, "method": method, "n_resamples": 20, "rng": 0, "workers": 1}
    if method == "hc3" and not (loss in ("squared", "huber") or hasattr(loss, "scale")):
        options["method"] = "classical"  # copies of the basic rows tie, and leave no density
    bw.regress(X, y, freq_weights=np.full(20, 100), **options)  # compile
    tracemalloc.start()
    try:
        fit = bw.regress(X, y, freq_weights=1_000_000 + 1001 * np.arange(20) ** 2, **options)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 8e6 and fit.n_rows == 22_472_470
    assert np.isfinite(fit.se).all() and fit.se.max() < 0.01


def test_a_trillion_copies_scale_whites_errors(xy):
    fit = bw.regress(*xy, freq_weights=np.full(90, 1e12))
    assert_allclose(fit.se, bw.regress(*xy, method="hc0").se / 1e6, 1e-6)


def test_no_more_distinct_rows_than_coefficients(xy, loss):
    X, y = xy
    for method in ("auto", "jackknife"):
        fit = bw.regress(X[:3], y[:3], freq_weights=[4, 5, 6], loss=loss, method=method)
        assert fit.aliased == ("x3", "x4")
        assert_allclose([*fit.residuals, *fit.se], 0, atol=1e-9)


def test_work_that_must_grow_with_the_counts_is_refused(xy):
    x = np.arange(4000.0)
    with pytest.raises(SizeError, match="16,000,000 errors"):
        bw.regress(x, np.sin(x), freq_weights=np.full(4000, 1e6), method="residual")
    with pytest.raises(SizeError, match="90,000,000 rows"):
        bw.audit(bw.regress(*xy, freq_weights=np.full(90, 1e6)))


def test_an_audit_simulates_the_repeated_rows(xy):
    fits = both(*xy, COUNTS, ROLES["both"])
    ours, theirs = (bw.audit(fit, methods=["auto"], n_datasets=20, rng=0).summary() for fit in fits)
    assert_allclose(ours.select_dtypes(float), theirs.select_dtypes(float), 1e-5)
