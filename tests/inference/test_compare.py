"""Groups and their contrasts."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bootwise as bw

rng = np.random.default_rng(0)
ARM = np.array(["control", "b", "a"])[rng.integers(3, size=3000)]
Y = rng.normal(10 + (ARM == "a"), 1 + (ARM == "b"))
FRAME = pd.DataFrame({"y": Y, "arm": ARM})


def test_each_group_gets_a_result_of_its_own():
    result, groups = bw.bootstrap(FRAME, "mean", by="arm", rng=0), FRAME.groupby("arm")["y"]
    assert result.names == ("a", "b", "control")
    np.testing.assert_allclose(result.estimate, groups.mean())
    np.testing.assert_allclose(result.se, groups.sem(), rtol=0.03)
    np.testing.assert_allclose(
        bw.jackknife(FRAME, "mean", by="arm").cov, np.diag(groups.sem() ** 2), atol=1e-12
    )


@pytest.mark.parametrize("method", ["auto", "percentile", "bca", "studentized", "abc"])
def test_a_difference_of_means_agrees_with_welch(method):
    result = bw.compare(FRAME, "mean", by="arm", reference="control", n_resamples=2999, rng=0)
    assert result.names == ("a - control", "b - control")
    welch = stats.ttest_ind(Y[ARM == "b"], Y[ARM == "control"], equal_var=False)
    ours = np.array(result.interval(method=method))[:, 1]
    np.testing.assert_allclose(ours, welch.confidence_interval(), atol=0.2 * result.se[1])


@pytest.mark.parametrize("signs", [(1, 1), (-1, 1), (1, -1), (-1, -1)])
@pytest.mark.parametrize("centre", [0.02, 1])
def test_a_ratio_agrees_with_fieller(signs, centre):
    a, b = (stats.norm.ppf((np.arange(2000) + 0.5) / 2000, c, 4) for c in (centre, 0.6))
    a, b = signs[0] * a, signs[1] * b
    va, vb = (1.96**2 * x.var() / len(x) for x in (a, b))
    roots = np.sort(np.roots([b.mean() ** 2 - vb, -2 * a.mean() * b.mean(), a.mean() ** 2 - va]))
    ratio, lift = (
        bw.compare((b, a), "mean", paired=False, contrast=c, rng=0) for c in ("ratio", "lift")
    )
    np.testing.assert_allclose(ratio.interval(), roots, atol=0.03 * np.ptp(roots))
    np.testing.assert_allclose(lift.interval(), np.array(ratio.interval()) - 1)
    assert lift.names == ("data[1] / data[0] - 1",)


def test_proportions_with_no_successes_still_differ_within_limits():
    result = bw.compare([0] * 40, "mean", by=[0, 1] * 20, rng=0)
    assert tuple(result.interval()) == pytest.approx((-0.139, 0.139), abs=1e-3)


@pytest.mark.parametrize("statistic", ["mean", lambda x: x.mean()])
def test_a_cluster_that_spans_groups_is_resampled_whole(statistic):
    before = rng.normal(scale=10, size=25)
    after = before + rng.normal(1, size=25)
    options = {"n_resamples": 1999, "rng": 0}
    result = bw.compare(
        np.concatenate([before, after]),
        statistic,
        by=np.repeat([0, 1], 25),
        cluster=np.tile(np.arange(25), 2),
        **options,
    )
    np.testing.assert_allclose(
        result.replicates, bw.bootstrap(after - before, "mean", **options).replicates
    )
    paired = stats.ttest_rel(after, before).confidence_interval()
    np.testing.assert_allclose(result.interval(), paired, atol=0.5 * result.se)


def test_two_models_on_the_same_rows_agree_with_delong():
    labels = rng.random(300) < 0.3
    old = rng.normal(labels)
    new = old + rng.normal(0.3 * labels, 0.5)
    result = bw.compare(pd.DataFrame({"y": labels, "old": old, "new": new}), "auc", rng=0)
    wins = np.subtract(*(1.0 * (s[labels, None] > s[~labels]) for s in (new, old)))
    variance = wins.mean(axis=1).var() / labels.sum() + wins.mean(axis=0).var() / (~labels).sum()
    assert (result.names, result.estimate) == (("new - old",), pytest.approx(wins.mean()))
    assert result.se == pytest.approx(np.sqrt(variance), rel=0.05)


def test_vector_statistics_are_compared_component_by_component():
    frame = FRAME.assign(arm=pd.Categorical(ARM, ["control", "a", "b"]))[:90]
    result = bw.compare(
        frame,
        lambda d: {"mean": d["y"].mean(), "sd": d["y"].std()},
        by="arm",
        n_resamples=49,
        rng=0,
    )
    assert result.names[:3] == ("mean: a - control", "sd: a - control", "mean: b - control")
    spread = frame.groupby("arm")["y"].std()
    assert result.estimate[3] == pytest.approx(spread["b"] - spread["control"])


@pytest.mark.parametrize("statistic", [lambda x: x.mean(), bw.weighted(lambda x, w: w @ x)])
@pytest.mark.parametrize("paired", [True, False])
def test_a_function_of_one_array_is_applied_to_each(statistic, paired):
    data, options = (Y[:30], Y[30:60]), {"paired": paired, "n_resamples": 99, "rng": 0}
    result, expected = (bw.compare(data, own, **options) for own in (statistic, "mean"))
    assert result.names == ("data[1] - data[0]",)
    np.testing.assert_allclose(result.replicates, expected.replicates, atol=1e-12)
