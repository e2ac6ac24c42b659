"""The default with few treated clusters, and with two clusterings."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import bootwise as bw
from bootwise.errors import MethodError, OptionError


def treated(count, chosen, rng, rho=0.8):
    errors = rng.normal(size=(10, count))
    for t in range(1, 10):
        errors[t] = rho * errors[t - 1] + np.sqrt(1 - rho**2) * errors[t]
    unit, period = np.divmod(np.arange(10 * count), 10)
    post = (unit < chosen) & (period >= 5)
    return {"X": post, "y": errors.T.ravel(), "absorb": [unit, period], "cluster": unit}


def missed_and_width(draw, count=300, **options):
    fits = [bw.regress(**draw(np.random.default_rng(k)), **options) for k in range(count)]
    estimate, low, high = np.array([[own.estimate, *own.interval()] for own in fits])[:, :, -1].T
    oracle = 2 * 1.96 * estimate.std()
    return np.mean((low > 0) | (high < 0)), np.median(high - low) / oracle


def test_one_treated_cluster_has_the_error_of_a_t_test_on_the_changes():
    arguments = treated(200, 1, np.random.default_rng(0))
    fit, y = bw.regress(**arguments), arguments["y"].reshape(200, 2, 5).mean(axis=2)
    changes = y[:, 1] - y[:, 0]
    test = stats.ttest_ind(changes[:1], changes[1:])
    assert fit.estimate / fit.se == pytest.approx([test.statistic], rel=0.01)
    assert fit.weakly_determined == ("x1",)
    assert len(fit.notes) == 1 and "one cluster (0)" in fit.notes[0] and "2.5 times" in fit.notes[0]


@pytest.mark.parametrize(("chosen", "least", "widest"), [(1, 0, 2), (2, 0, 2), (10, 0.02, 1.2)])
def test_few_treated_clusters_with_serially_dependent_errors(chosen, least, widest):
    missed, width = missed_and_width(lambda rng: treated(20, chosen, rng))
    assert least <= missed < 0.075 and 0.95 < width < widest
    notes = bw.regress(**treated(20, chosen, np.random.default_rng(0))).notes
    assert [("two clusters (0, 1)" in note) for note in notes] == {1: [0], 2: [1], 10: []}[chosen]


def test_a_large_treated_cluster_keeps_its_shocks_under_weights():
    def draw(rng):
        arguments = treated(30, 1, rng)
        return arguments | {
            "weights": np.append(1000, np.geomspace(100, 1, 29))[arguments["cluster"]]
        }

    missed, width = missed_and_width(draw, 150)
    assert missed < 0.075 and width < 2


def test_without_period_effects_the_note_says_that_no_cluster_can_lend():
    arguments = treated(20, 1, np.random.default_rng(0))
    fit = bw.regress(**arguments | {"absorb": arguments["cluster"]})
    assert "one cluster (0)" in fit.notes[0] and "No other cluster" in fit.notes[0]


def test_the_textbook_variance_fails_there():
    assert missed_and_width(lambda rng: treated(20, 1, rng), 50, method="cr1")[0] > 0.5


def test_a_treated_cluster_is_seen_through_dummies_too():
    arguments = treated(20, 1, np.random.default_rng(0))
    d = dict(zip(("unit", "year"), arguments["absorb"], strict=True))
    d |= {"post": 1.0 * arguments["X"], "y": arguments["y"]}
    fit = bw.regress("y ~ post + C(unit) + C(year)", d, cluster="unit")
    assert_allclose(
        tuple(fit["post"].interval()), np.ravel(tuple(bw.regress(**arguments).interval()))
    )
    assert any("post" in note and "one cluster" in note for note in fit.notes)


def test_with_many_like_clusters_the_default_is_cr2():
    rng = np.random.default_rng(0)
    X, cluster = rng.normal(size=(4000, 3)), np.arange(4000) // 20
    y = rng.normal(size=4000) + rng.normal(size=200)[cluster]
    default, cr2 = (bw.regress(X, y, cluster=cluster, method=own) for own in ("auto", "cr2"))
    assert_allclose(default.se, cr2.se, rtol=0.01)
    assert_allclose(default.cov, cr2.cov, atol=0.01 * cr2.cov[1, 1], rtol=0.02)


@pytest.mark.parametrize("method", ["auto", "cr1", "cr2", "cr3"])
def test_a_checkerboard_has_a_positive_two_way_variance(method):
    row, column = np.divmod(np.arange(16), 4)
    d = pd.DataFrame({"y": (-1.0) ** (row + column), "row": row, "column": column})
    fit = bw.regress("y ~ 1", d, cluster=["row", "column"], method=method)
    assert 1 / 16 <= fit.se[0] ** 2 < 1 / 10 and fit.cov[0, 0] == pytest.approx(fit.se[0] ** 2)
    assert fit.clusters == {"row": 4, "column": 4}


@pytest.mark.parametrize("ways", [0, 2])
def test_two_way_clusters_hold_their_level(ways):
    def draw(rng):
        labels = list(rng.integers(10, size=(2, 400)))
        shared = rng.normal(size=(2, 2, 10))
        x, y = rng.normal(size=(2, 400)) + sum(shared[j][:, labels[j]] for j in range(ways))
        return {"X": x, "y": y, "cluster": labels}

    missed, width = missed_and_width(draw)
    assert 0.005 < missed < 0.075 and 0.95 < width < 1.4


def test_the_order_of_two_clusterings_does_not_matter(panel):
    for loss in ("squared", "huber"):
        first, second = (
            bw.regress("y ~ x + z", panel, cluster=own, loss=loss)
            for own in (["unit", "year"], (panel.year, panel.unit))
        )
        assert_allclose(tuple(first.interval()), tuple(second.interval()))


def test_what_cannot_honour_two_clusterings_says_so(panel):
    for method in ("pairs", "wild", "jackknife", "hc1"):
        with pytest.raises(MethodError):
            bw.regress("y ~ x", panel, cluster=["unit", "year"], method=method)
    with pytest.raises(MethodError, match="no density"):
        bw.regress("I(y > 2) ~ x", panel, cluster=["unit", "year"], loss="l1")
    with pytest.raises(OptionError, match="one or two"):
        bw.regress("y ~ x", panel, cluster=["unit", "year", "shop"])
