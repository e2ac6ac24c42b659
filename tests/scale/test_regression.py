import json
import pickle

import dask.dataframe as dd
import numpy as np
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import bootwise as bw
from bootwise.calls.regression.partitioned import regress as partitioned
from bootwise.cli import main

FORMULA = "y ~ x * site + log(views)"


@pytest.fixture(autouse=True)
def never_loaded(monkeypatch):
    monkeypatch.setattr(partitioned, "MOST_LOADED", 0)


@pytest.mark.parametrize("weights", [None, "w"])
def test_the_default_is_hc2_with_levels_from_all_partitions(visits, folder, weights):
    rows = visits.sort_values("site", ascending=False)
    fit = bw.regress(FORMULA, data=folder(rows, 5), weights=weights)
    model = smf.wls("y ~ x * site + np.log(views)", visits, weights=visits.w if weights else 1.0)
    theirs = model.fit(cov_type="HC2")
    order = [name.replace("log", "np.log") for name in fit.names]
    assert_allclose(fit.estimate, theirs.params[order], rtol=1e-9)
    assert_allclose(fit.se, theirs.bse[order], rtol=1e-8)
    memory = bw.regress(FORMULA, data=visits, weights=weights)
    assert_allclose(fit.scale, memory.scale)
    again = pickle.loads(pickle.dumps(fit))
    assert_allclose(again.predict(visits[:3]).se, memory.predict(visits[:3]).se, rtol=0.01)
    assert_allclose(fit.test("x:site").pvalue, memory.test("x:site").pvalue, atol=0.01)
    assert fit.residuals is None and bw.plots.kinds(fit) == ["forest"]
    with pytest.raises(ValueError, match="partitioned"):
        bw.audit(fit.contrast("x"))


@pytest.mark.parametrize(("cluster", "tolerance"), [("shop", 0.02), ("user", 0.04)])
def test_clusters_agree_with_memory(visits, cluster, tolerance):
    data = (dd.from_pandas(visits, npartitions=3), visits)
    ours, theirs = (bw.regress("y ~ x + arm", data=own, cluster=cluster) for own in data)
    assert_allclose(ours.estimate, theirs.estimate, rtol=1e-9)
    widths = [np.subtract(*fit.interval()) for fit in (ours, theirs)]
    assert_allclose(*widths, rtol=tolerance)


@pytest.mark.parametrize("cluster", [None, "user"])
def test_replicates_have_the_sandwich_spread_under_any_partitions(visits, folder, cluster):
    options = {"method": "weighted", "cluster": cluster, "rng": 0}
    one, many = (bw.regress("y ~ x + arm", data=folder(visits, k), **options) for k in (1, 4))
    assert_allclose(one.replicates, many.replicates, atol=1e-11)
    assert_allclose(one.se, bw.regress("y ~ x + arm", data=visits, cluster=cluster).se, rtol=0.05)


@pytest.mark.parametrize("cluster", [None, "shop"])
def test_units_and_aliases(visits, folder, cluster):
    def fit(formula, frame):
        return bw.regress(formula, data=folder(frame), cluster=cluster)

    plain = fit("y ~ x + w", visits)
    moved = visits.assign(y=visits.y + 1e9, x=visits.x + 1e9, w=visits.w * 1e-50, one=2.0)
    other = fit("y ~ x + w + one + I(3 * x)", moved)
    assert other.aliased == ("one", "I(3 * x)")
    assert_allclose(other.estimate[1:] * [1, 1e-50], plain.estimate[1:], atol=1e-6)
    assert_allclose(other.se[1:] * [1, 1e-50], plain.se[1:], rtol=1e-4)
    assert not fit("I(2 * x + 1) ~ x", visits).se.any()
    assert_allclose(fit("y ~ x - 1", visits).estimate, visits.x @ visits.y / (visits.x @ visits.x))


@pytest.mark.parametrize(
    ("method", "roles"),
    [
        *((f"hc{k}", {"weights": "w"}) for k in range(4)),
        *((f"cr{k}", {"cluster": "shop", "freq_weights": "views"}) for k in (1, 2, 3)),
        ("cr3", {"cluster": "shop", "weights": "w"}),
    ],
)
def test_named_sandwiches_equal_those_in_memory(visits, folder, method, roles):
    data = (folder([visits[:0], visits[:7000], visits[7000:]]), visits)
    ours, theirs = (bw.regress(FORMULA, data=own, method=method, **roles) for own in data)
    assert ours.partitioned and ours.method == method
    assert_allclose(ours.interval(), theirs.interval(), atol=1e-9)
    assert_allclose(ours.df, theirs.df, 1e-6)
    assert_allclose(ours.test("x:site").pvalue, theirs.test("x:site").pvalue, 1e-6)


@pytest.mark.parametrize("method", ["auto", "weighted"])
@pytest.mark.parametrize(("cluster", "rare"), [(None, "row < 2"), ("shop", "shop < 2")])
def test_the_same_coefficients_are_weakly_determined(visits, folder, method, cluster, rare):
    rows = visits.assign(row=np.arange(len(visits)))
    formula, options = f"y ~ x + I({rare})", {"cluster": cluster, "method": method, "rng": 0}
    ours, theirs = (
        bw.regress(formula, data=d, n_resamples=50, **options) for d in (folder(rows), rows)
    )
    assert ours.weakly_determined == theirs.weakly_determined == ours.names[2:]


def test_spoilt_rows_and_counts(visits, folder):
    path, formula = folder(visits), "y ~ log(clicks)"
    with pytest.raises(ValueError, match=r"part-00.parquet: the term log\(clicks\)"):
        bw.regress(formula, data=path)
    options = {"nan_policy": "omit", "cluster": "shop", "freq_weights": "views"}
    ours, theirs = (bw.regress(formula, data=data, **options) for data in (path, visits))
    assert ours.n_dropped == theirs.n_dropped == (visits.clicks == 0).sum()
    assert_allclose(ours.estimate, theirs.estimate)
    assert_allclose(ours.se, theirs.se, rtol=0.02)


def test_small_data_get_the_in_memory_default(visits, folder, monkeypatch):
    monkeypatch.undo()
    rows = visits[["y", "x", "site", "w", "views"]][:30]
    ours, theirs = (bw.regress("y ~ . - views", d, weights="w") for d in (folder(rows), rows))
    assert ours.summary().equals(theirs.summary()) and not ours.partitioned
    assert main(["regress", str(folder(rows)), "y ~ x"]) == 0


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ x", {"loss": "huber"}, "only squared loss"),
        ("y ~ x", {"method": "wild"}, "needs all the rows"),
        ("y ~ x", {"method": "cr2", "cluster": "shop", "weights": "w"}, "needs all the rows"),
        ("y ~ x", {"method": "cr1", "cluster": "user"}, "4096 clusters at most"),
        ("y ~ x", {"method": "cr1"}, "need cluster"),
        ("y ~ x", {"method": "hc1", "cluster": "shop"}, "cannot honour cluster"),
        ("y ~ x + I(w > 1.99995)", {"method": "hc3"}, "leverage 1"),
        ("y ~ center(x)", {}, "depends on other rows"),
        ("scale(y) ~ x", {}, "depends on other rows"),
        ("y ~ I(x - x.mean())", {}, "depends on other rows"),
        ("y ~ lag(x)", {}, "depends on other rows"),
        ("y ~ C(user)", {}, "over 400 values"),
        ("y ~ x + I(w > 1.99995)", {}, "leverage 1.00, all but decides 'I"),
    ],
)
def test_refusals(visits, folder, formula, options, message):
    rows = visits.assign(w=np.where(visits.index == 5, 2, 1.0))
    with pytest.raises(ValueError, match=message):
        bw.regress(formula, data=folder(rows), **options)


def test_commands_read_a_folder(visits, folder, capsys):
    path = folder(visits.rename(columns={"views": "Page views"}))

    def rows(command, *arguments):
        assert main([command, str(path), *arguments, "--seed", "0", "--format", "json"]) == 0
        return json.loads(capsys.readouterr().out)["rows"]

    (row,) = rows("estimate", "--stat", "ratio", "-c", "clicks,page_views", "--cluster", "USER")
    assert_allclose(row["estimate"], visits.clicks.sum() / visits.views.sum())
    (row,) = rows("compare", "-c", "y", "--by", "arm", "--reference", "old")
    assert row["name"] == "new - old"
    found = [row["estimate"] for row in rows("regress", "y ~ page_views + site")]
    assert_allclose(found, bw.regress("y ~ views + site", visits).estimate)
    for line, message in [("pca", "in memory"), ("estimate --missing 9", "does not apply")]:
        assert main([*line.split(), str(path)]) == 1
        assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    "terms", ["np.log(x) + site", "np.where(x > 2, 'high', 'low')", "C(np.floor(x / 2))"]
)
def test_levels_are_those_of_the_transformed_rows(visits, folder, terms):
    rows, options = visits.sort_values("x"), {"method": "hc1", "nan_policy": "omit"}
    ours, theirs = (bw.regress(f"y ~ {terms}", own, **options) for own in (folder(rows), rows))
    assert (ours.names, ours.n_rows) == (theirs.names, theirs.n_rows)
    assert_allclose([ours.estimate, ours.se], [theirs.estimate, theirs.se], rtol=1e-8)


@pytest.mark.parametrize("formula", ["y ~ x + site", "y ~ 0 + site", "y ~ 0 + x"])
@pytest.mark.parametrize("method", ["classical", "hc2"])
def test_counts_need_no_clusters_and_the_fit_is_described(visits, folder, formula, method):
    options = {"method": method, "freq_weights": "views", "weights": "w"}
    ours, theirs = (bw.regress(formula, data=own, **options) for own in (folder(visits), visits))
    assert_allclose(ours.interval(), theirs.interval(), rtol=1e-8)
    assert ours.r_squared == pytest.approx(theirs.r_squared) and ours.response == "y"


def test_pooled_clusters_are_still_counted(visits, folder):
    fit = bw.regress("y ~ x", data=folder(visits), cluster="user")
    assert fit.clusters == {"user": visits.user.nunique()}
