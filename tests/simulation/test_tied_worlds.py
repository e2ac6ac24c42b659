"""The audit of a regression whose response has ties, against the laws that made the data."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

import bootwise as bw
from bootwise.simulation.audit.regression import regression_world

X = np.random.default_rng(1).normal(size=(300, 2))
x, GROUP = X[:, 0], 1.0 * (np.arange(500) < 50)
SMALL = {"n_resamples": 99, "workers": 1}


def world_of(design, y, **options):
    fit = bw.regress(design, y, method="pairs", rng=0, **SMALL, **options)
    return regression_world(fit, fit, np.random.default_rng(0))


def draws(world, count=200):
    rng = np.random.default_rng(0)
    return np.array([world.draw(rng) for _ in range(count)])


def counts(rng):
    return rng.poisson(3.6, 300)


def rounded(slope, scale, rng):
    return np.rint(rng.normal(slope * x, scale * np.sqrt(0.3 + x**2)))


def zeros(rng):
    return (rng.random(300) < expit(x - 0.5)) * rng.lognormal(size=300)


def rare(rng):
    return 1.0 * (rng.random(500) < 0.028)


@pytest.mark.parametrize(
    ("design", "draw", "truth", "loss", "method", "name", "tolerance"),
    [
        (X, counts, [3, 0, 0], "l1", "pairs", "x1", 0.02),
        (X, counts, [3, 0, 0], "l1", "residual", "x1", 0.05),
        (X, partial(rounded, 0.5, 1), [0, 0.5, 0], "squared", "classical", "x1", 0.06),
        (X, partial(rounded, 4, 5), [0, 4, 0], "squared", "residual", "x1", 0.06),
        (X, zeros, None, "squared", "pairs", "Intercept", 0.04),
        (X, zeros, None, "squared", "classical", "x1", 0.03),
        (GROUP, rare, [0.028, 0], "squared", "pairs", "x1", 0.08),
        (GROUP, rare, [0.028, 0], "squared", "classical", "x1", 0.03),
    ],
)
def test_miss_rates_agree_with_direct_simulation(
    design, draw, truth, loss, method, name, tolerance
):
    def fit(y, rng):
        return bw.regress(design, y, loss=loss, method=method, rng=rng, **SMALL)

    if truth is None:
        truth = np.linalg.lstsq(np.c_[np.ones(300), X], expit(x - 0.5) * np.exp(0.5))[0]
    direct = bw.simulate(draw, truth, {"m": fit}, n_datasets=500, rng=0, workers=1)
    expected = direct.summary({"one": int(name == "x1")}).miss_rate.item()
    rng = np.random.default_rng(1)
    audits = [
        bw.audit(fit(draw(rng), rng), methods=method, n_datasets=60, rng=rng, **SMALL)
        for _ in range(12)
    ]
    found = np.mean([audit.summary(name).miss_rate.item() for audit in audits])
    assert found == pytest.approx(expected, abs=tolerance)


def test_counts_stay_whole_and_keep_their_frequencies():
    y = np.random.default_rng(0).poisson(np.exp(1 + 0.4 * x))
    drawn = draws(world_of(X, y)) + np.median(y)
    assert drawn == pytest.approx(drawn.round(), abs=1e-9)
    assert drawn.min() == pytest.approx(0, abs=1e-9)
    for value in range(6):
        assert np.mean(drawn.round() == value) == pytest.approx(np.mean(y == value), abs=0.01)
    assert np.corrcoef(drawn.mean(axis=0), np.exp(0.4 * x))[0, 1] > 0.97


def test_a_mass_at_zero_stays_and_the_rest_is_continuous():
    y = zeros(np.random.default_rng(0))
    drawn = draws(world_of(X, y))
    assert np.mean(drawn == 0) == pytest.approx(np.mean(y == 0), abs=0.01)
    assert len(np.unique(drawn[drawn > 0])) > 0.99 * np.sum(drawn > 0)
    assert drawn.min() == 0
    assert drawn.max() > y.max()


def test_a_small_group_without_events_can_have_some():
    drawn = draws(world_of(GROUP, 1.0 * (np.arange(500) >= 486)))
    assert 0.01 < drawn[:, :50].mean() < 0.035


@pytest.mark.parametrize("loss", ["squared", "l1", bw.losses.Quantile(0.8), "huber"])
@pytest.mark.parametrize("weights", [None, np.exp(X[:, 1])], ids=["plain", "weighted"])
def test_the_truth_is_the_fit_to_unlimited_responses(loss, weights):
    y = np.random.default_rng(0).poisson(np.exp(1 + 0.5 * x))
    world = world_of(X, y, loss=loss, weights=weights)
    options = {"loss": loss, "method": "pairs", "rng": 0, "workers": 1}
    se = bw.regress(X, y, weights=weights, n_resamples=99, **options).se
    tiled = None if weights is None else np.tile(weights, 200)
    stacked = np.tile(X, (200, 1)), draws(world).ravel()
    limit = bw.regress(*stacked, weights=tiled, n_resamples=2, **options).estimate
    assert np.abs((world.truth - limit) / se).max() < 0.25


def test_a_flat_median_of_counts_is_exactly_flat():
    y = stats.poisson(4.1).ppf((np.random.default_rng(0).permutation(300) + 0.5) / 300)
    assert world_of(X, y, loss="l1").truth[1:].tolist() == [0, 0]


def test_events_keep_their_correlation_within_clusters():
    rng, cluster = np.random.default_rng(0), np.arange(1000) // 10
    y = 1.0 * (rng.random(1000) < rng.beta(1, 3, 100)[cluster])
    drawn = draws(world_of(rng.normal(size=1000), y, cluster=cluster))
    variance = drawn.reshape(-1, 100, 10).mean(axis=2).var()
    assert variance == pytest.approx(y.reshape(100, 10).mean(axis=1).var(), rel=0.1)


def test_units_and_offsets_do_not_matter():
    y = np.random.default_rng(0).poisson(np.exp(1 + 0.3 * x))
    plain = draws(world_of(X, y, loss="l1"), 5)
    assert draws(world_of(X * 1e20, y * 1e-40, loss="l1"), 5) * 1e40 == pytest.approx(plain)
    assert draws(world_of(X, y + 1e9, loss="l1"), 5) == pytest.approx(plain)


@pytest.fixture(scope="module")
def sites():
    """Site 11 has two rows, too few to show its variance."""
    rng = np.random.default_rng(0)
    site = np.r_[np.arange(298) % 11, 11, 11]
    y = rng.normal(size=300)
    return pd.DataFrame({"y": y, "x": x, "arm": np.arange(300) % 3, "site": site})


def test_the_levels_of_a_factor_stay_out_of_the_verdict(sites):
    fit = bw.regress("y ~ x + C(arm) + C(site)", data=sites, method="hc0")
    found = bw.audit(fit, methods="wild", n_datasets=200, rng=0, **SMALL)
    assert found.pooled == ("x", "C(arm)[T.1]", "C(arm)[T.2]")
    assert found.summary(found.names).worst.item() == "C(site)[T.11]"
    assert found.summary().worst.item() == ""
    assert found.summary().miss_rate.item() < 0.09


def test_the_nuisance_terms_are_reported_beside_the_verdict(sites):
    fit = bw.regress("y ~ x + C(site)", data=sites, method="wild", rng=0, **SMALL)
    note = bw.audit(fit, methods="wild", n_datasets=100, rng=0, **SMALL).notes()[1]
    assert note.startswith("The verdicts leave out Intercept, C(site)[T.1]")
    assert note.endswith("for C(site)[T.11].")


def test_dummies_coded_by_hand_are_a_factor_too(sites):
    coded = pd.get_dummies(sites[["x", "site"]], columns=["site"], drop_first=True, dtype=float)
    assert world_of(coded.assign(treated=x > 0), sites.y).pooled == ("x", "treated")


def test_factors_alone_are_judged_by_the_one_with_fewest_levels(sites):
    fit = bw.regress("y ~ C(site) + C(dose)", data=sites.assign(dose=np.arange(300) % 4))
    world = regression_world(fit, fit, np.random.default_rng(0))
    assert world.pooled == tuple(f"C(dose)[T.{level}]" for level in (1, 2, 3))
