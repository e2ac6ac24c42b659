"""Several statistics and segments in one call."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bootwise as bw

rng = np.random.default_rng(0)
N = 3000
USER = rng.integers(600, size=N)
FRAME = pd.DataFrame(
    {
        "user": USER,
        "arm": np.array(["B", "control"])[USER % 2],
        "country": rng.choice(["DE", "US"], N),
        "views": rng.poisson(5, N) + 1,
        "ms": rng.normal(size=600)[USER] * 3 + rng.normal(size=N),
        "unused": np.nan,
    }
)
FRAME["clicks"] = rng.binomial(FRAME["views"], 0.2)
NAMED = {"ctr": ("ratio", "clicks", "views"), "p95": ("quantile(0.95)", "ms")}
FEW = {"n_resamples": 1999, "rng": 0}


def test_each_row_is_the_comparison_of_its_statistic_in_its_segment():
    result = bw.compare(FRAME, NAMED, by="arm", within="country", cluster="user", **FEW)
    assert result.names == tuple(f"{m}, {c}: B - control" for c in ("DE", "US") for m in NAMED)
    for country, rows in FRAME.groupby("country"):
        for name, (statistic, *columns) in NAMED.items():
            alone = bw.compare(rows[columns], statistic, by=rows.arm, cluster=rows.user, **FEW)
            own = result.summary().loc[f"{name}, {country}: B - control"]
            assert own.estimate == pytest.approx(alone.estimate)
            assert_allclose([own.low, own.high], alone.interval(), atol=0.35 * alone.se)
            assert own.n_group == (rows.arm == "B").sum()
            assert own.group - own.reference == pytest.approx(own.estimate)


@pytest.mark.parametrize("call", [bw.bootstrap, bw.jackknife, bw.delta])
def test_clusters_that_span_segments_correlate_them(call):
    result = call(FRAME, [("mean", "ms")], within="country", cluster="user", rng=0)
    residual = FRAME.ms - FRAME.groupby("country").ms.transform("mean")
    slopes = residual.groupby([USER, FRAME.country]).sum().unstack(fill_value=0)
    slopes /= FRAME.country.value_counts()
    assert_allclose(result.cov, slopes.T @ slopes, rtol=0.08)


def test_a_function_shares_its_resamples_with_the_built_ins():
    named = {"a": ("mean", "ms"), "b": (lambda x: x.mean(), "ms"), "top": ("max", "ms")}
    result = bw.bootstrap(FRAME, named, n_resamples=199, rng=0)
    assert_allclose(result.replicates[:, 0], result.replicates[:, 1], atol=1e-12)
    assert result.interval().high[2] > FRAME.ms.max()


def test_each_statistic_has_its_own_rows_where_values_are_missing():
    frame = FRAME.assign(ms=FRAME.ms.where(USER > 200))
    result = bw.compare(frame, NAMED, by="arm", nan_policy="omit", n_resamples=99, rng=0)
    control = frame[frame.arm == "control"]
    assert_allclose(result.sides["n_reference"], control[["views", "ms"]].count())
    assert result.sides["reference"][1] == pytest.approx(control.ms.quantile(0.95))
    assert f"Rows used for 'p95': {frame.ms.count()} of {N}." in result.notes


@pytest.mark.parametrize("cluster", [None, "user"])
def test_a_segment_with_too_few_data_is_left_out_and_named(cluster):
    frame = FRAME.assign(country=FRAME.country.where(USER != 7, "LU").where(np.arange(N) > 0, "VA"))
    result = bw.compare(frame, NAMED, by="arm", within="country", cluster=cluster, **FEW)
    assert len(result.names) == 4 and all(c in " ".join(result.notes) for c in ("LU", "VA"))


def test_groups_measured_on_the_same_clusters_are_paired_in_each_segment():
    frame = FRAME.assign(arm=rng.choice(["a", "b"], N), country=USER % 9)
    result = bw.compare(frame, ("mean", "ms"), by="arm", within="country", cluster="user", **FEW)
    rows = frame[frame.country == 4]
    alone = bw.compare(rows.ms, "mean", by=rows.arm, cluster=rows.user, **FEW)
    own = result["mean of ms, 4: b - a"]
    assert_allclose(own.interval(), alone.interval(), atol=0.3 * alone.se)


@pytest.mark.parametrize(
    ("statistic", "message"),
    [
        ({"a": ("mean", "mss")}, "did you mean"),
        ({"a": ("ms", "mean")}, "must be one of"),
        ({}, "empty"),
    ],
)
def test_a_bad_list_of_statistics_is_refused(statistic, message):
    with pytest.raises(bw.errors.OptionError, match=message):
        bw.bootstrap(FRAME, statistic)
