import numpy as np
import pytest
from scipy import stats
from scipy.signal import lfilter

import bootwise as bw
from bootwise.data.groups import Groups
from bootwise.engine.run import Run
from bootwise.simulation.audit.run import _world
from bootwise.simulation.audit.shocks import along

QUICK = {"rng": 0, "workers": 1}


def panel(count, periods, rho, seed=0):
    rng = np.random.default_rng(seed)
    unit, period = np.divmod(np.arange(count * periods), periods)
    cov = rho ** np.abs(np.subtract.outer(*[np.arange(periods)] * 2))
    errors = rng.multivariate_normal(np.zeros(periods), cov, count).ravel()
    return unit, period, errors + 9 * rng.normal(size=count)[unit] + period**2


def draws(fit, count=100):
    world, rng = _world(fit, Run.start(0)), np.random.default_rng(0)
    return np.array([world.draw(rng) for _ in range(count)])


def test_an_autoregression_has_its_covariance_across_gaps():
    series, period = Groups.of(np.array([1, 0, 1, 0, 0, 0])), np.array([2, 4, 0, 0, 1, 1])
    shock = along(series, period, "")[1]
    expected = np.equal.outer(series.codes, series.codes) * np.exp(-abs(period - period[:, None]))
    assert np.array([shock.times(row) for row in np.eye(6)]) == pytest.approx(expected)


@pytest.mark.parametrize("rho", [0, 0.8])
def test_serial_correlation_survives_the_effects_whatever_the_order_of_the_rows(rho):
    unit, period, y = panel(100, 8, rho)
    mixed, x = np.random.default_rng(0).permutation(800), np.random.default_rng(1).normal(size=800)
    fit = bw.regress(x, y[mixed], absorb=[unit[mixed], period[mixed]], cluster=unit[mixed])
    drawn = draws(fit)[:, mixed.argsort()].reshape(-1, 8)
    near, far = (np.var(drawn[:, lag:] - drawn[:, :-lag]) for lag in (1, 4))
    assert far / near == pytest.approx((1 - rho**4) / (1 - rho), rel=0.2)


def test_cr1_fails_with_few_treated_clusters_as_the_two_sample_test_of_changes_does():
    unit, period, y = panel(20, 6, 0.8)
    fit = bw.regress(
        (unit < 2) & (period > 2), y, absorb=[unit, period], cluster=unit, method="cr1"
    )
    found = bw.audit(fit, methods=["auto", "cr1"], n_datasets=300, **QUICK)
    changes = np.random.default_rng(0).normal(size=(20, 50_000))
    gap = changes[:2].mean(axis=0) - changes[2:].mean(axis=0)
    variance = (changes[:2].var(axis=0) / 2 + changes[2:].var(axis=0) / 18) * 20 / 19 * 119 / 113
    direct = np.mean(np.abs(gap) > stats.t(19).isf(0.025) * np.sqrt(variance))
    rates = found.summary().miss_rate
    assert found.method == "cr1" and rates["cr1"] == pytest.approx(direct, abs=0.07)
    assert rates["auto"] < 0.075


def test_absorbed_effects_count_as_their_dummies_do():
    unit, _, y = panel(40, 2, 0)
    fit = bw.regress(np.random.default_rng(0).normal(size=(80, 4)), y, absorb=unit)
    table = bw.audit(fit, methods=["hc0", "classical"], n_datasets=200, **QUICK).summary()
    assert table.se_ratio["classical"] == pytest.approx(1, abs=0.05)
    assert table.se_ratio["hc0"] == pytest.approx(np.sqrt(36 / 80), abs=0.05)


def test_both_clusterings_keep_their_effects_and_get_the_methods_that_take_two():
    rng, (firm, year) = np.random.default_rng(0), np.divmod(np.arange(1200), 30)
    y = rng.normal(size=40)[firm] + 0.7 * rng.normal(size=30)[year] + rng.normal(size=1200)
    fit = bw.regress(rng.normal(size=1200), y, cluster=[firm, year])
    drawn, table = draws(fit).reshape(-1, 40, 30), y.reshape(40, 30)
    for axis in (0, 1):
        share = drawn.mean(axis=axis + 1).var() / drawn.var()
        assert share == pytest.approx(table.mean(axis=axis).var() / y.var(), rel=0.25)
    found = bw.audit(fit, n_datasets=10, **QUICK)
    assert list(found.summary().index) == ["auto", "cr1", "cr2", "cr3"]


def test_slopes_that_vary_by_cluster_stay_in_the_world():
    rng, unit = np.random.default_rng(0), np.arange(1200) // 20
    x = rng.normal(size=1200)
    y = 0.6 * rng.normal(size=60)[unit] * x + rng.normal(size=1200)
    drawn = draws(bw.regress(x, y, absorb=unit, cluster=unit))

    def excess(errors):
        return np.mean((errors * x).reshape(-1, 20).sum(axis=1) ** 2) / np.mean((errors * x) ** 2)

    assert excess(drawn) == pytest.approx(excess(y), rel=0.3) and excess(y) > 3


def test_counts_and_ties_go_with_absorbed_effects():
    rng, unit = np.random.default_rng(0), np.arange(60) // 5
    x, y, counts = rng.normal(size=60), rng.poisson(2, 60), rng.integers(1, 4, 60)
    options = {"methods": "cr2", "n_datasets": 10, **QUICK}
    fit = bw.regress(x, y, absorb=unit, cluster=unit, freq_weights=counts)
    x, y, unit = (own.repeat(counts) for own in (x, y, unit))
    found, repeated = (
        bw.audit(f, **options) for f in (fit, bw.regress(x, y, absorb=unit, cluster=unit))
    )
    assert found.summary().se_ratio["cr2"] == pytest.approx(repeated.summary().se_ratio["cr2"])
    assert "ties are not kept" in found.assumptions[1]


def test_a_series_keeps_its_memory_and_newey_west_falls_short_of_it():
    rng = np.random.default_rng(0)
    y = lfilter([1], [1, -0.7], rng.normal(size=600))
    mixed = rng.permutation(600)
    drawn = draws(bw.regress(rng.normal(size=600), y[mixed], time=mixed))[:, mixed.argsort()]
    assert np.mean(drawn[:, 1:] * drawn[:, :-1]) / drawn.var() == pytest.approx(0.7, abs=0.1)
    fit = bw.regress(np.arange(600), y, method="newey-west(1)")
    row = bw.audit(fit, methods=fit.method, n_datasets=100, **QUICK).summary().iloc[0]
    assert row.se_ratio == pytest.approx(np.sqrt(1.7 / (1.7 / 0.3)), abs=0.12)


def test_a_fit_among_few_values_is_audited_among_them():
    y = np.repeat(np.arange(-8.0, 9), [1, 2, 2, 3, 3, 4, 4, 7, 7, 7, 4, 4, 3, 3, 2, 2, 1])
    fit = bw.regress(np.ones(59), y, intercept=False, loss="l1", n_resamples=99, rng=0)
    assert fit.method == "weighted"
    assert not (draws(fit, 3) % 1).any() and _world(fit, Run.start(0)).own == "auto"
