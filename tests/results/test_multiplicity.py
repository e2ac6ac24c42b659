"""P-values and intervals that hold for many components at once."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import bootwise as bw
from bootwise.results.uncertainty import Factored

rng = np.random.default_rng(0)
X = rng.normal(size=(80, 1)) + 0.5 * rng.normal(size=(80, 5))
ARM = np.arange(80) % 2
METRICS = X + np.outer(ARM, [0, 0.3, 0.5, 0.7, 0.9])
RESULTS = {
    "regression": lambda: bw.regress(X[:, :4], X[:, 4]),
    "sandwich": lambda: bw.regress(X[:, :4], X[:, 4], method="hc3"),
    "pairs": lambda: bw.regress(X[:, :4], X[:, 4], method="pairs", n_resamples=1999, rng=0),
    "comparison": lambda: bw.compare(METRICS, "mean", by=ARM, n_resamples=1999, rng=0),
    "jackknife": lambda: bw.jackknife(np.c_[ARM, METRICS], "pearson"),
}


def normal(estimates, correlation):
    cov = np.where(np.eye(len(estimates)), 1, correlation)
    found = Factored(np.array(estimates), np.linalg.cholesky(cov).T, np.zeros(len(estimates)))
    return bw.Result.of(found, null=0, names=tuple("abcdef"[: len(estimates)]), method="")


def test_holm_and_the_false_discovery_rate_are_the_textbook_ones():
    p = np.array([0.04, 0.001, 0.03, 0.5, 0.012])
    result = normal(stats.norm.isf(p / 2), 0.3)
    assert_allclose(result.pvalue(adjust="holm"), [0.09, 0.005, 0.09, 0.5, 0.048])
    assert_allclose(result.pvalue(adjust="fdr"), stats.false_discovery_control(p))


@pytest.mark.parametrize("correlation", [0, 0.8])
def test_the_step_down_follows_the_law_of_the_largest_score(correlation):
    z = np.array([2.4, -2.1, 1.0])

    def any_beyond(c, k):
        law = stats.multivariate_normal(cov=np.where(np.eye(k), 1, correlation), seed=0)
        return 1 - law.cdf(np.full(k, c), lower_limit=np.full(k, -c))

    expected = [any_beyond(2.4, 3), any_beyond(2.1, 2), 2 * stats.norm.sf(1)]
    assert_allclose(normal(z, correlation).pvalue(adjust="stepdown"), expected, rtol=0.08)


@pytest.mark.parametrize("kind", RESULTS)
@pytest.mark.parametrize("alternative", ["two-sided", "greater"])
def test_simultaneous_p_values_agree_with_their_intervals(kind, alternative):
    result = RESULTS[kind]()
    for level in (0.8, 0.95):
        low = result.interval(level, simultaneous=True, alternative=alternative).low
        outside, inside = (
            result.pvalue(low + step * result.se, alternative=alternative, adjust="single-step")
            for step in (-1e-5, 1e-5)
        )
        assert (outside < 1 - level - 1e-9).all() and (inside >= 1 - level - 1e-9).all()
    table = result.summary(simultaneous=True, alternative=alternative)
    assert ((table.pvalue < 0.05) == ((table.low > 0) | (table.high < 0))).all()
    plain, step, holm = (
        result.pvalue(alternative=alternative, adjust=how) for how in (None, "stepdown", "holm")
    )
    assert (plain <= step).all() and (step <= np.minimum(holm, table.pvalue)).all()
    assert (step > plain).any()


def test_an_exact_interval_with_no_spread_counts_in_the_family():
    result = bw.bootstrap(np.zeros((30, 4)), "mean", n_resamples=99, rng=0)
    assert (result.interval(simultaneous=True).high > 1.3 * result.interval().high).all()


def test_the_tests_of_principal_components_are_adjusted():
    result = bw.pca(X, 3, rng=0)
    table = result.summary(simultaneous=True)
    assert_allclose(table.pvalue, np.minimum(3 * result.pvalues, 1))
    assert_allclose(result.pvalue(adjust="stepdown"), result.pvalue(adjust="holm"))


def test_an_adjustment_needs_a_known_name_and_a_null():
    with pytest.raises(bw.errors.OptionError, match="did you mean 'holm'"):
        normal([1.0, 2.0], 0).pvalue(adjust="holms")
    with pytest.raises(bw.errors.OptionError, match="no null"):
        bw.delta(X, "mean").summary(adjust="holm")
