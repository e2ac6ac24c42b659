"""The laws of the weights, and the quality of the kernels' random draws."""

import numpy as np
import pytest
from scipy import stats
from scipy.signal import lfilter

from bootwise import schemes
from bootwise.data.units import Units
from bootwise.engine.blocks import Block
from bootwise.schemes import draws

KEY = np.uint64(20260102)


def design(*sizes, copies=None):
    return Units(np.cumsum([0, *sizes]), np.arange(sum(sizes)), copies=copies)


def block(size, start=0):
    return Block(KEY, start, start + size)


def test_multinomial_weights_have_the_textbook_moments():
    n = 6
    w = schemes.Multinomial().weights(design(n), block(200_000)) / n
    np.testing.assert_allclose(w.mean(axis=0), 1 / n, atol=1.5e-3)
    np.testing.assert_allclose(np.cov(w.T), np.eye(n) / n**2 - 1 / n**3, atol=3e-4)


@pytest.mark.parametrize("prior", [0, 2.5])
def test_bayesian_weights_are_dirichlet(prior):
    w = schemes.Bayesian(prior).weights(design(5), block(20_000)) / 5
    np.testing.assert_allclose(w.sum(axis=1), 1)
    assert stats.kstest(w[:, 2], stats.beta(1 + prior, 4 * (1 + prior)).cdf).pvalue > 1e-3


def test_poisson_weights_are_independent_poisson_counts():
    w = schemes.Poisson().weights(design(50), block(10_000))
    seen = np.bincount(np.minimum(w.astype(int), 5).ravel())
    expected = np.append(stats.poisson.pmf(range(5), 1), stats.poisson.sf(4, 1)) * w.size
    assert stats.chisquare(seen, expected).pvalue > 1e-3
    assert w.sum(axis=1).var() == pytest.approx(50, rel=0.05)


@pytest.mark.parametrize("n", [7, 1000, 70_001])
def test_picks_are_uniform_and_independent_within_and_between_replicates(n):
    picks = schemes.Multinomial().picks(design(n), block(max(700_000 // n, 4)))
    assert stats.chisquare(np.bincount(picks.ravel(), minlength=n)).pvalue > 1e-4
    for cell in (picks * 7 // n, picks % 7):  # the high and the low digits
        pairs = [(cell[:, :-1:2], cell[:, 1::2]), (cell[:, 1:-1:2], cell[:, 2::2])]
        pairs += [
            (cell[:-1], cell[1:]),
            (cell[:-1, 1:], cell[1:, :-1]),
            (cell[1:, 2:], cell[:-1, :-2]),
        ]
        for a, b in pairs:
            table = np.bincount((7 * a + b).ravel(), minlength=49).reshape(7, 7)
            assert stats.chi2_contingency(table).pvalue > 1e-4


def test_counts_split_over_segments_are_still_multinomial():
    n = 2 * draws.SEGMENT + 905
    w = schemes.Multinomial().weights(design(n, 3), block(1000))
    assert (w[:, :n].sum(axis=1) == n).all() and (w[:, n:].sum(axis=1) == 3).all()
    assert stats.chisquare(w[:, :n].sum(axis=0)).pvalue > 1e-3
    assert w[:, : n // 3].sum(axis=1).var() == pytest.approx(n * 2 / 9, rel=0.15)


@pytest.mark.parametrize("d", [1, 2, 3, 5, 8, 19])
def test_fused_sums_are_the_sums_under_the_weights(d):
    units, scheme = design(draws.SEGMENT + 501, 13), schemes.Multinomial()
    terms = np.random.default_rng(0).normal(size=(d, units.n_units))
    fused = scheme.sums(terms, units, block(20, 7), by_stratum=True).sum(axis=1)
    np.testing.assert_allclose(fused, scheme.weights(units, block(20, 7)) @ terms.T, atol=1e-9)


def test_subsamples_are_uniform_over_subsets_and_independent():
    picks = schemes.Subsample(2).picks(design(5), block(50_000))
    assert (picks[:, 0] != picks[:, 1]).all()
    subsets = np.unique(2 ** picks[:, 0] + 2 ** picks[:, 1], return_inverse=True)[1]
    assert stats.chisquare(np.bincount(10 * subsets[:-1:2] + subsets[1::2])).pvalue > 1e-3


@pytest.mark.parametrize("scheme", [schemes.Subsample(40), schemes.MOutOfN(40)])
def test_smaller_resamples_share_their_size_among_strata(scheme):
    for units in (design(25, 75), design(2, 1, copies=np.array([20.0, 5, 75]))):
        assert (units.totals(scheme.weights(units, block(50))) == [10, 30]).all()


def test_blocks_are_runs_of_rows():
    circular = schemes.CircularBlocks(5).picks(design(20), block(2000)).reshape(-1, 5)
    assert (np.diff(circular) % 20 == 1).all() and circular[:, 0].max() == 19
    moving = schemes.MovingBlocks(5).picks(design(20), block(2000)).reshape(-1, 5)
    assert (np.diff(moving) == 1).all() and moving[:, 0].max() == 15
    stationary = schemes.StationaryBlocks(4).picks(design(1000), block(200))
    assert (np.diff(stationary) % 1000 != 1).mean() == pytest.approx(1 / 4, abs=0.005)
    two = schemes.CircularBlocks(3).picks(design(10, 7), block(100))
    assert two[:, :10].max() == 9 and two[:, 10:].min() == 10


def test_the_block_length_follows_the_memory_of_an_autoregression():
    n, noise = 50_000, np.random.default_rng(0).normal(size=50_000)
    for phi in (0.5, 0.8):
        length = schemes.CircularBlocks().best_length(lfilter([1], [1, -phi], noise))
        assert length == pytest.approx(np.sqrt(2 * phi / (1 - phi**2) * n / 2.6), rel=0.15)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: schemes.Bayesian(-1), "prior"),
        (lambda: schemes.Subsample(0), "m must be at least 1"),
        (lambda: schemes.Subsample(rate="fast"), "rate"),
        (lambda: schemes.StationaryBlocks(0.5), "length"),
        (lambda: schemes.lookup("bayes"), "did you mean 'bayesian'"),
    ],
)
def test_bad_options_are_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()


@pytest.mark.parametrize("clustered", [False, True])
def test_degrees_of_freedom_under_unequal_weights_match_their_definition(clustered):
    masses = np.array([1.0, 2, 3, 5, 8, 20])
    share = masses / masses.sum()
    variances = 1 / share if clustered else np.ones(6)
    residuals = np.eye(6) - share
    cov = residuals * variances @ residuals.T
    scale = share * np.sqrt(variances / np.diag(cov))
    spectrum = np.linalg.eigvalsh(cov * np.outer(scale, scale))
    units = Units(np.array([0, 6]), np.arange(6), clustered=clustered, masses=masses)
    factor, df = units.expansion(np.eye(6))
    np.testing.assert_allclose(factor, scale / share)
    np.testing.assert_allclose(df, spectrum.sum() ** 2 / (spectrum**2).sum())
