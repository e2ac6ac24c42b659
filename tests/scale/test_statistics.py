import pickle
from decimal import Decimal

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import bootwise as bw
from bootwise.data.partitions import source
from bootwise.data.partitions.slots import hashed, label_ids
from bootwise.schemes.keyed import CHANCES, poisson_sums

QUICK = {"rng": 0, "n_resamples": 1999}


def test_the_weights_are_independent_poisson_counts():
    chances, values = np.array(CHANCES) / 2**16, np.arange(len(CHANCES))
    assert [chances @ (values - 1.0) ** r for r in range(3)] == [1, 0, 1]
    assert np.abs(chances - stats.poisson(1).pmf(values)).sum() / 2 < 7e-5
    weights = poisson_sums(hashed(np.uint64(1), np.arange(101)), np.eye(101), 5000)
    seen = np.bincount(np.minimum(weights, 5).astype(int).ravel())
    expected = np.append(stats.poisson(1).pmf(range(5)), stats.poisson(1).sf(4))
    assert stats.chisquare(seen, expected * weights.size).pvalue > 0.001
    assert np.abs(np.corrcoef(weights) - np.eye(101)).max() < 5 / np.sqrt(5000)
    for lag in (1, 2, 4, 512):
        assert abs(np.mean((weights[:, lag:] - 1) * (weights[:, :-lag] - 1))) < 0.006


@pytest.mark.parametrize(
    "name", ["mean", "var(ddof=1)", "std", "skew", "kurtosis", "sharpe", "ratio", "cov", "pearson"]
)
@pytest.mark.parametrize("roles", [{}, {"cluster": "user", "weights": "w"}])
def test_every_function_of_sums_agrees_with_memory(visits, folder, name, roles):
    columns = ["clicks", "views"][: bw.stats.lookup(name).arity]
    ours = bw.bootstrap(bw.parquet(folder(visits), columns), name, **roles, **QUICK)
    frame = visits[[*columns, *roles.values()]]
    exact = bw.delta(frame, name, **roles)
    assert (ours.method, ours.n_rows, ours.partitioned) == ("poisson", len(visits), True)
    assert_allclose(ours.estimate, exact.estimate, rtol=1e-9)
    assert_allclose(ours.se, exact.se, rtol=0.06)
    limits = bw.bootstrap(frame, name, **roles, **QUICK).interval()
    assert_allclose(list(ours.interval()), list(limits), atol=0.45 * exact.se)


def test_a_split_cluster_gets_one_weight_however_the_rows_are_stored(visits, folder):
    frame = visits[["clicks", "views", "user"]]
    whole = bw.bootstrap(folder(frame.sort_values("user"), 1), "ratio", cluster="user", **QUICK)
    kinds = [np.int16, float, "category", "Int64", object]
    mixed = [frame.iloc[at::5].astype({"user": kind}) for at, kind in enumerate(kinds)]
    for data in (str(folder(mixed)), dd.from_pandas(frame, npartitions=7)):
        split = bw.bootstrap(data, "ratio", cluster="user", **QUICK)
        assert_allclose(split.replicates, whole.replicates, rtol=1e-12)


def test_rows_keep_their_weights_under_other_partitions(visits, folder, monkeypatch):
    one = bw.bootstrap(bw.parquet(folder(visits, 1), "y"), np.mean, by="arm", **QUICK)
    monkeypatch.setattr(source, "PIECE_ROWS", 1500)
    frame = dd.from_pandas(visits, npartitions=6)
    many = bw.bootstrap(frame.y, "mean", by=frame.arm, **QUICK)
    assert_allclose(many.replicates, one.replicates, rtol=1e-12)
    assert abs(np.corrcoef(one.replicates.T)[0, 1]) < 0.1


def test_ids_go_by_value():
    def ids(values, dtype=None):
        return label_ids(pd.Series(values, dtype=dtype)).tolist()

    assert ids([7, -2]) == ids([7.0, -2.0]) == ids([Decimal(7), -2], object) == [7, -2]
    assert (
        ids(["a", "é"], "category") == ids(["a", "é"], "string") == ids(["a", "é", 1], object)[:2]
    )
    assert ids([0.5]) == ids([0.5, "a"], object)[:1]
    assert ids(["2020-01-01"], "datetime64[s]") == ids(["2020-01-01"], "datetime64[ns]")
    assert len(set(ids([2**60, 2**60 + 1], "Int64"))) == 2


@pytest.mark.parametrize("by", ["arm", "site"])
@pytest.mark.parametrize("cluster", [None, "user", "shop"])
def test_comparisons_agree_with_memory(visits, folder, by, cluster):
    frame = visits[["clicks", "views", by, *filter(None, [cluster])]]
    options = {"by": by, "cluster": cluster, "contrast": "lift", **QUICK}
    ours, theirs = (bw.compare(data, "ratio", **options) for data in (folder(frame), frame))
    assert ours.names == theirs.names
    assert_allclose(ours.estimate, theirs.estimate, rtol=1e-9)
    assert_allclose(ours.se, theirs.se, rtol=0.08)
    gaps = np.subtract(list(ours.interval()), list(theirs.interval())) / theirs.se
    assert np.abs(gaps).max() < 0.35


def test_few_clusters_and_tiny_groups_get_the_in_memory_default(visits, folder):
    frame = visits[["y", "shop"]]
    ours, theirs = (
        bw.bootstrap(d, "mean", cluster="shop", **QUICK) for d in (folder(frame), frame)
    )
    assert ours.default_interval == theirs.default_interval == "bootstrap-t"
    assert_allclose(list(ours.interval()), list(theirs.interval()), rtol=1e-9)
    frame = visits[["y"]].assign(g=np.where(np.arange(len(visits)) % 2500, "many", "few"))
    ours, theirs = (bw.bootstrap(d, "mean", by="g", **QUICK) for d in (folder(frame), frame))
    assert ours.method == "multinomial/poisson"
    assert_allclose(ours.summary().loc["few"], theirs.summary().loc["few"], rtol=1e-6)


def test_a_rare_event_gets_the_binomial_interval(folder):
    frame = pd.DataFrame({"event": np.arange(30_000) % 9000 == 1})
    ours, theirs = (bw.bootstrap(data, "mean", **QUICK) for data in (folder(frame), frame))
    assert_allclose(list(ours.interval()), list(theirs.interval()), rtol=1e-9)


@pytest.mark.parametrize(("scale", "shift"), [(1, 1e9), (1e-50, 0), (1e50, 0)])
def test_units_do_not_matter(visits, folder, scale, shift):
    frame = visits[["y", "arm"]]
    moved = frame.assign(y=frame.y * scale + shift * (frame.arm == "new"))
    plain, other = (bw.bootstrap(folder(f), "std", by="arm", **QUICK) for f in (frame, moved))
    assert_allclose(other.replicates, plain.replicates * scale, rtol=1e-7)


def test_missing_values_follow_the_policy(visits, folder):
    frame = visits[["y", "user"]].astype({"user": "Int64"})
    frame.loc[:6999, "y"], frame.loc[15_000, "user"] = np.nan, pd.NA
    path = folder([frame[:7000], frame[:0], frame[7000:]])
    with pytest.raises(ValueError, match=r"part-00.parquet: column 'y'.* row 0.*omit"):
        bw.bootstrap(path, "mean", cluster="user")
    ours = bw.bootstrap(path, "mean", cluster="user", nan_policy="omit", **QUICK)
    clean = bw.bootstrap(folder(frame.dropna()), "mean", cluster="user", **QUICK)
    assert ours.n_dropped == 7001
    assert_allclose(ours.replicates, clean.replicates)


def test_counts_in_clusters_repeat_rows(visits, folder):
    frame = visits[["y", "user", "views"]]
    counted = bw.bootstrap(folder(frame), "var(1)", cluster="user", freq_weights="views", **QUICK)
    rows = frame.loc[frame.index.repeat(frame.views), ["y", "user"]]
    repeated = bw.bootstrap(folder(rows), "var(1)", cluster="user", **QUICK)
    assert counted.n_rows == len(rows)
    assert_allclose(counted.replicates, repeated.replicates)


def test_folders_give_columns_and_categories_keep_their_order(visits, folder, tmp_path):
    visits.to_parquet(tmp_path / "hive", partition_cols=["arm"])
    (tmp_path / "hive" / "_SUCCESS").touch()
    found = bw.compare(bw.parquet(tmp_path / "hive", "y"), "mean", by="arm", **QUICK)
    assert_allclose(found.estimate, visits.groupby("arm").y.mean().diff().iloc[1])
    ordered = visits.assign(arm=pd.Categorical(visits.arm, ["old", "new"]))
    found = bw.compare(bw.parquet(folder(ordered), "y"), "mean", by="arm", **QUICK)
    assert found.names == ("new - old",)


def test_the_result_works_without_its_rows(visits):
    frame = dd.from_pandas(visits, npartitions=2)
    result = bw.bootstrap((frame.clicks, frame.views), "mean", **QUICK)
    ratio = bw.bootstrap((frame.clicks, frame.views), "ratio", **QUICK)
    again = pickle.loads(pickle.dumps(result)).transform(lambda means: means[0] / means[1])
    assert_allclose(again.replicates, ratio.replicates)
    assert_array_equal(ratio.analysis.rerun(rng=0).replicates, ratio.replicates)
    for method in ("bca", "abc", "percentile"):
        limits = list(ratio.interval(method=method))
        assert_allclose(limits, list(ratio.interval()), atol=0.2 * ratio.se)
    uses = [lambda: ratio.influence, lambda: bw.audit(ratio), lambda: bw.pca(frame)]
    for use in [*uses, lambda: bw.jackknife(frame.y, "mean")]:
        with pytest.raises((ValueError, TypeError), match="partitioned"):
            use()


@pytest.mark.parametrize(
    ("statistic", "options", "message"),
    [
        ("median", {}, "only the built-in functions of sums"),
        (lambda x: x.mean(), {}, "a function of your own"),
        ("mean", {"scheme": "bayesian"}, "poisson"),
        ("mean", {"strata": "site"}, "strata cannot be honoured"),
        ("mean", {"freq_weights": "views"}, "only with cluster"),
        ("mean", {"cluster": "usr"}, "did you mean 'user'"),
        ("mean", {"cluster": np.arange(3)}, "name of a column"),
        ("mean", {"weights": "x"}, "must not be negative"),
        ("mean", {"by": "user"}, "over 1000 levels"),
        ("mean", {"by": "clicks", "cluster": "user"}, "clusters in group"),
        ("mean", {"n_resamples": 10**8}, "would need 1,526 MiB"),
        ("ratio", {}, "needs 2 columns"),
    ],
)
def test_refusals(visits, folder, statistic, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        bw.bootstrap(bw.parquet(folder(visits), "y"), statistic, **{**QUICK, **options})


def test_bad_folders(visits, folder, tmp_path):
    frame = visits[["y", "user"]][:50]
    stray = folder(frame)
    (stray / "notes.txt").write_text("not Parquet")
    cases = {
        "disagree on the type of 'user'": folder([frame, frame.astype({"user": str})]),
        "part-01.parquet has 0 columns 'user'": folder([frame, frame[["y"]]]),
        "cannot read .* as Parquet": stray,
        "no rows of Parquet": folder([]),
        "no folder": tmp_path / "absent",
    }
    for message, path in cases.items():
        with pytest.raises(ValueError, match=message):
            bw.bootstrap(path, "mean", cluster="user")
