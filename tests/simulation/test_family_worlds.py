import numpy as np
import pytest
from scipy.special import expit

import bootwise as bw
from bootwise.engine.run import Run
from bootwise.simulation.audit.run import _world

QUICK = {"rng": 0, "workers": 1}


def world_and_draws(fit, count=200):
    world, rng = _world(fit, Run.start(0)), np.random.default_rng(0)
    return world, np.array([world.draw(rng) for _ in range(count)])


def test_the_true_signal_is_the_real_one_and_not_the_fits():
    rng, signals = np.random.default_rng(0), []
    X = rng.normal(size=(300, 44))
    for _ in range(4):
        fit = bw.regress(X, rng.random(300) < expit(0.7 * X[:, 0]), family="binomial")
        truth = _world(fit, Run.start(0)).truth
        signals.append([np.std(X @ own[1:]) for own in (truth, fit.estimate)])
    true, fitted = np.mean(signals, axis=0)
    assert true == pytest.approx(0.7, abs=0.2) and fitted > true + 0.25


def test_wald_fails_on_the_largest_logistic_slope_as_in_direct_simulation():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 34))

    def fit():
        y = rng.random(200) < expit(1.5 * X[:, 0])
        return bw.regress(X, y, family="binomial", method="classical")

    direct = np.mean([fit().interval()[0][1] > 1.5 for _ in range(150)])
    audits = [
        bw.audit(fit(), methods="classical", n_datasets=80, rng=k, workers=1) for k in range(5)
    ]
    found = np.mean([audit.summary("x1").miss_rate["classical"] for audit in audits])
    assert direct > 0.15 and found == pytest.approx(direct, abs=0.1)


def test_counts_keep_their_exposure_and_overdispersion():
    rng, years = np.random.default_rng(0), np.geomspace(0.5, 8, 2000)
    x = rng.normal(size=2000)
    means = years * np.exp(0.3 * x)
    y = rng.poisson(means * rng.gamma(2, 1 / 2, 2000))
    world, drawn = world_and_draws(bw.regress(x, y, family="poisson", exposure=years), 50)
    assert world.truth == pytest.approx([0, 0.3], abs=0.06)
    assert np.mean((drawn - means) ** 2 / (means + means**2 / 2)) == pytest.approx(1, abs=0.15)


def test_trials_keep_their_correlation_and_get_none_that_is_not_there():
    rng = np.random.default_rng(0)
    for chances, ratio in ((rng.beta(2, 2, 600), 1 + 9 / 5), (np.full(600, 0.5), 1)):
        fit = bw.regress(
            rng.normal(size=600), rng.binomial(10, chances), family="binomial", trials=10
        )
        assert world_and_draws(fit, 50)[1].var() / 2.5 == pytest.approx(ratio, rel=0.12)


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_outcomes_keep_their_correlation_within_clusters(family):
    rng, cluster = np.random.default_rng(0), np.arange(1000) // 10
    means = rng.beta(1, 3, 100)[cluster]
    y = rng.random(1000) < means if family == "binomial" else rng.poisson(4 * means)
    fit = bw.regress(rng.normal(size=1000), y, family=family, cluster=cluster)
    variance = world_and_draws(fit)[1].reshape(-1, 100, 10).mean(axis=2).var()
    assert variance == pytest.approx(y.reshape(100, 10).mean(axis=1).var(), rel=0.15)


def test_separated_data_sets_count_against_the_methods_that_fail_on_them():
    x = np.arange(60) < 6
    fit = bw.regress(x, np.arange(60) % 6 == 0, family="binomial", freq_weights=1 + ~x)
    found = bw.audit(fit.contrast([1, 1]), methods=["auto", "hc0"], n_datasets=40, **QUICK)
    assert found.summary().failure_rate["auto"] == 0
    assert "hc0" in found.skipped or found.summary().failure_rate["hc0"] > 0.1
