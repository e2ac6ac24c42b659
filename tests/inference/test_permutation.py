"""Permutation tests."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import bootwise as bw
from bootwise.engine.blocks import Block
from bootwise.resampling.shuffles import Shuffles

COIN = json.loads((Path(__file__).parents[1] / "oracle/permutation.json").read_text())
SIDES = ("two-sided", "less", "greater")
rng = np.random.default_rng(0)
A, B = rng.normal(size=5), rng.normal(1, 3, size=7)
N = 300
FRAME = pd.DataFrame(
    {
        "y": rng.normal(size=N),
        "x": rng.gamma(5, size=N),
        "arm": np.array(["control", "b", "a"])[np.arange(N) % 3],
        "site": np.arange(N) // 100,
    }
)


def scipy_p(samples, statistic, alternative, **options):
    options |= {"alternative": alternative, "n_resamples": np.inf}
    return stats.permutation_test(samples, statistic, **options).pvalue


@pytest.mark.parametrize("studentize", [True, False])
@pytest.mark.parametrize("statistic", ["mean", lambda x: x.sum() / len(x)])
@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-50, 0), (1e50, 0), (1, 1e9)])
def test_ties_are_judged_without_rounding_error(studentize, statistic, scale, shift):
    def greater(reference, other):
        data = tuple(np.array(x) * scale + shift for x in (reference, other))
        test = bw.permutation_test(data, statistic, paired=False, studentize=studentize)
        assert test.method == "exact-permutation"
        return test.pvalue(alternative="greater")

    assert greater([0.3, 0], [0.1, 0.2]) == greater([0.1, 0.2], [0.3, 0]) == 4 / 6
    assert greater([1, 2, 3], [4, 5, 6]) == 1 / 20
    assert greater([0, 0, 0], [1, 1, 1]) == 1 / 20
    assert greater([1, 1, 1], [1, 1, 1]) == 1


def test_a_sampled_p_value_is_never_zero():
    test = bw.permutation_test(np.arange(100), "mean", by=np.arange(100) > 49, n_resamples=99)
    assert (test.pvalue(alternative="greater"), test.replicates.shape) == (0.01, (99,))


@pytest.mark.parametrize("alternative", SIDES)
def test_a_studentized_mean_is_welchs_t(alternative):
    def welch(b, a, axis):
        return stats.ttest_ind(b, a, axis=axis, equal_var=False).statistic

    def size(b, a, axis):
        return np.abs(welch(b, a, axis))

    rule = (size, "greater") if alternative == "two-sided" else (welch, alternative)
    for statistic in ("mean", lambda x: x.sum() / len(x)):
        test = bw.permutation_test((A, B), statistic)
        assert test.sides["t"] == pytest.approx(welch(B, A, 0))
        assert test.pvalue(alternative=alternative) == pytest.approx(scipy_p((B, A), *rule))
    assert np.mean(test.replicates >= test.estimate) == test.pvalue(alternative="greater")


@pytest.mark.parametrize(
    ("name", "f"),
    [
        ("median", np.median),
        ("std", np.std),
        ("max", np.max),
        ("trimmed_mean(0.25)", lambda x, axis: stats.trim_mean(x, 0.25, axis)),
    ],
)
def test_plain_statistics_agree_with_scipy(name, f):
    test = bw.permutation_test((A, B), name, studentize=False)
    assert test.estimate == pytest.approx(f(B, axis=0) - f(A, axis=0))
    for side in SIDES:
        expected = scipy_p((B, A), lambda b, a, axis: f(b, axis=axis) - f(a, axis=axis), side)
        assert test.pvalue(alternative=side) == pytest.approx(expected)


def test_paired_columns_agree_with_scipy():
    test = bw.permutation_test((A, B[:5]), "mean", paired=True)
    assert test.sides["t"] == pytest.approx(stats.ttest_rel(B[:5], A).statistic)
    for side in SIDES:
        expected = scipy_p((B[:5] - A,), np.mean, side, permutation_type="samples")
        assert test.pvalue(alternative=side) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("design", "roles"),
    [
        ("groups", {}),
        ("pairs", {"strata": "pair"}),
        ("pairs", {"cluster": "pair"}),
        ("strata", {"strata": "site"}),
    ],
)
def test_designs_agree_with_coin(design, roles):
    frame = pd.DataFrame(COIN["data"])
    test = bw.permutation_test(frame, ("mean", "y"), by="arm", studentize=False, **roles)
    for side, expected in COIN[design].items():
        assert test.pvalue(alternative=side) == pytest.approx(expected)


def test_the_overall_test_of_three_groups_agrees_with_coin():
    test = bw.permutation_test(pd.DataFrame(COIN["three"]), "mean", by="arm", studentize=False)
    assert test.names == ("b - a", "c - a") and len(test.overall.replicates) == 1260
    assert test.overall.pvalue() == pytest.approx(COIN["overall"], abs=0.001)


def test_clusters_and_counts_move_as_the_rows_that_they_stand_for():
    values, arm = np.r_[A, B], np.arange(12) >= 5
    rows = np.arange(12).repeat(3)
    noise = np.tile([-1, 0, 1], 12) * rng.normal(size=12)[rows]
    clustered = bw.permutation_test(values[rows] + noise, "mean", by=arm[rows], cluster=rows)
    assert clustered.pvalue() == bw.permutation_test((A, B), "mean").pvalue()
    table = {"by": [0, 0, 1, 1], "freq_weights": [5, 1, 2, 5]}
    test = bw.permutation_test([0, 1, 0, 1], "mean", **table, studentize=False)
    fisher = stats.fisher_exact([[5, 1], [2, 5]], alternative="greater").pvalue
    assert test.pvalue(alternative="greater") == pytest.approx(fisher)


@pytest.mark.parametrize("sizes", [(3, 2), (70, 9), (2, 2, 3)])
def test_random_dealings_are_uniform(sizes):
    groups = np.repeat(np.arange(len(sizes)), sizes)
    drawn = Shuffles.of(groups, None, None)[0].drawn(Block(np.uint64(1), 0, 20_000))
    assert (np.sort(drawn, axis=1) == groups).all()
    n, m = len(groups), sizes[1]
    together = (drawn == 1).T.astype(float) @ (drawn == 1) / 20_000
    expected = np.where(np.eye(n), m / n, m * (m - 1) / n / (n - 1))
    assert np.abs((together - expected) / np.sqrt(expected / 20_000)).max() < 4.5


def test_statistics_and_segments_match_a_comparison_whatever_the_workers():
    frame = FRAME.assign(x=FRAME["x"].where(np.arange(N) % 7 > 0))
    named = {"y": ("median", "y"), "r": ("ratio", "y", "x")}
    options = {"by": "arm", "within": "site", "n_resamples": 199, "rng": 0, "nan_policy": "omit"}
    one, two = (bw.permutation_test(frame, named, workers=w, **options) for w in (1, 2))
    assert_array_equal(one.replicates, two.replicates)
    columns = ["estimate", "group", "reference", "n_group", "n_reference"]
    expected = bw.compare(frame, named, **options).summary()[columns]
    pd.testing.assert_frame_equal(one.summary()[columns], expected, check_dtype=False)
    assert pickle.loads(pickle.dumps(one))[one.names[3]].pvalue() == one.pvalue()[3]
    assert "199 random permutations" in repr(one)


def test_the_step_down_charges_nothing_for_a_repeated_metric():
    data = FRAME.assign(y=FRAME["y"] + 0.3 * (FRAME["arm"] == "b"))[FRAME["arm"] != "a"]
    named = dict.fromkeys("abc", ("mean", "y"))
    test = bw.permutation_test(data, named, by="arm", n_resamples=999, rng=0)
    assert_allclose(test.pvalue(adjust="stepdown"), test.pvalue())
    assert_allclose(test.pvalue(adjust="holm"), np.minimum(3 * test.pvalue(), 1))


def test_a_ratio_has_the_p_value_of_the_difference():
    plain, ratio = (
        bw.permutation_test(FRAME, ("mean", "x"), by="arm", contrast=c, n_resamples=499, rng=0)
        for c in ("difference", "ratio")
    )
    assert_allclose(ratio.estimate, plain.sides["group"] / plain.sides["reference"])
    assert_array_equal(ratio.pvalue(alternative="less"), plain.pvalue(alternative="less"))


def test_two_classifiers_get_mcnemars_exact_test():
    truth = np.arange(12) % 2
    old, new = (
        np.where(np.arange(12) < 7, 1 - truth, truth),
        np.where(np.arange(12) == 9, 1 - truth, truth),
    )
    test = bw.permutation_test((truth, old, new), "accuracy")
    assert test.pvalue() == pytest.approx(stats.binomtest(1, 8).pvalue)


def test_what_a_permutation_test_cannot_give_is_refused():
    test = bw.permutation_test((A, B), "mean")
    for ask in (test.interval, lambda: test.transform(np.exp), lambda: test.pvalue(1)):
        with pytest.raises(bw.errors.Error, match="compare"):
            ask()
    with pytest.raises(bw.errors.DataError, match="nothing to compare"):
        bw.permutation_test(A, "mean")
