"""Every call gets the same rows and labels from every container, or refuses."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import bootwise as bw
from bootwise.errors import DataError, Error, OptionError

D = pd.DataFrame({"x": [3, 1, 4, 2, 6, 5], "y": [6.1, 2, 7.9, 4, 12.1, 10], "g": list("ababab")})
QUICK = {"rng": 0, "n_resamples": 99}
N = 48


def holed(values, gaps):
    return [None if gap else value for value, gap in zip(values.tolist(), gaps, strict=True)]


def nullable(values, gaps):
    return pd.Series(pd.array(holed(values, gaps)))


CONTAINERS = {
    "list": holed,
    "masked": np.ma.masked_array,
    "nullable": nullable,
    "categorical": lambda v, gaps: nullable(v, gaps).astype("category"),
    "polars": lambda v, gaps: pl.Series(holed(v, gaps)),
    "arrow": lambda v, gaps: pa.array(holed(v, gaps)),
    "dictionary": lambda v, gaps: pa.array(holed(v, gaps)).dictionary_encode(),
    "chunks": lambda v, gaps: pa.chunked_array(
        [
            pa.array(holed(v[part], gaps[part])).dictionary_encode()
            for part in np.split(np.arange(N), 2)
        ]
    ),
    "pandas-arrow": lambda v, gaps: pd.Series(
        pd.arrays.ArrowExtensionArray(pa.array(holed(v, gaps)).dictionary_encode())
    ),
}
CALLS = {
    "bootstrap": lambda x, y, **roles: bw.bootstrap(y, "mean", **QUICK, **roles),
    "function": lambda x, y, **roles: bw.bootstrap(
        y, bw.weighted(lambda v, w: w @ np.asarray(v, dtype=float)), **QUICK, **roles
    ),
    "compare": lambda x, y, **roles: bw.compare((x, y), "mean", paired=True, **QUICK, **roles),
    "jackknife": lambda x, y, **roles: bw.jackknife((x, y), "pearson", **roles),
    "delta": lambda x, y, **roles: bw.delta(y, "var", **roles),
    "regress": lambda x, y, **roles: bw.regress(x, y, method="pairs", **QUICK, **roles),
    "formula": lambda x, y, **roles: bw.regress(
        "y ~ x", data={"x": np.asarray(x), "y": np.asarray(y)}, method="jackknife", **roles
    ),
    "pca": lambda x, y, **roles: bw.pca(np.column_stack([x, y]), 1, rng=0, **roles),
}
ROLES = ("y", "by", "cluster", "strata", "weights", "freq_weights")
NOT_OFFERED = {(call, "by") for call in ("compare", "regress", "formula", "pca")}
NOT_OFFERED |= {("formula", "y"), ("pca", "y")}
PAIRS = [(call, role) for call in CALLS for role in ROLES if (call, role) not in NOT_OFFERED]
# Calls in which only one of the values has an index.
ALONE = {(call, "y") for call in ("bootstrap", "function", "delta")}
ALONE |= {(call, role) for call in ("formula", "pca") for role in ROLES}


def columns(seed):
    rng = np.random.default_rng(seed)
    return {
        "x": rng.normal(size=N),
        "y": rng.normal(size=N),
        "by": rng.permutation(np.resize(["b", "a", "c"], N)),
        "cluster": 10**17 + 7 * rng.permutation(np.arange(N) % 12),
        "strata": rng.permutation(np.arange(N) % 2 == 0),
        "weights": rng.uniform(1, 3, N),
        "freq_weights": rng.integers(1, 4, N),
    }


def run(call, role, values, **options):
    roles = {} if role == "y" else {role: values[role]}
    return CALLS[call](values["x"], values["y"], **roles, **options)


@pytest.mark.parametrize(("call", "role"), PAIRS)
def test_every_container_gives_the_answer_of_plain_arrays(call, role):
    values, gaps = columns(len(call + role)), np.isin(np.arange(N), [5, 30])
    expected = run(call, role, {name: own[~gaps] for name, own in values.items()})
    for name, container in CONTAINERS.items():
        given = values | {role: container(values[role], gaps)}
        found = run(call, role, given, nan_policy="omit")
        assert (found.n_rows, found.n_dropped) == (expected.n_rows, 2), name
        assert role != "by" or found.names == expected.names, name
        assert_allclose([found.estimate, found.se], [expected.estimate, expected.se], err_msg=name)
        with pytest.raises(DataError) as caught:
            run(call, role, given)
        assert caught.value.row == 5, name


@pytest.mark.parametrize(("call", "role"), [pair for pair in PAIRS if pair not in ALONE])
def test_values_are_never_paired_across_different_indexes(call, role):
    values = {name: pd.Series(own) for name, own in columns(0).items()}
    moved = "x" if role == "y" else role
    for other in (
        values[moved].sample(frac=1, random_state=0),
        values[moved].set_axis(range(1, N + 1)),
    ):
        with pytest.raises(DataError, match="index"):
            run(call, role, values | {moved: other})


def test_a_sorted_frame_is_refused_beside_the_unsorted_one():
    s = D.sort_values("x")
    for call in (
        lambda: bw.compare(s.y, "mean", by=D.g),
        lambda: bw.regress(s.x, D.y),
        lambda: bw.regress("y ~ x", data=s, weights=D.x),
        lambda: bw.regress("y ~ x", data={"x": s.x, "y": D.y}),
        lambda: bw.pca(s[["x", "y"]], freq_weights=D.x),
    ):
        with pytest.raises(DataError, match="same index in different orders"):
            call()
    assert bw.compare(s.y, "mean", by=s.g, rng=0).estimate == pytest.approx(-3.3667, abs=1e-4)


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame, pa.table])
def test_long_ids_in_a_frame_stay_apart_beside_a_missing_one(library):
    values = columns(1)
    ids = holed(values["cluster"], np.arange(N) == 3)
    ids = pd.array(ids) if library is pd.DataFrame else ids
    frame = library({"x": values["x"], "y": values["y"], "id": ids})
    options = {"cluster": "id", "nan_policy": "omit"}
    assert len(bw.delta(frame, "pearson", **options).units) == 12
    assert bw.regress("y ~ x", data=frame, **options)._model.cluster.count == 12
    assert len(bw.regress("y ~ C(id)", data=frame, nan_policy="omit").names) == 12


def test_long_ids_that_are_already_doubles_are_refused():
    values = columns(1)
    with pytest.raises(DataError, match="integers or text"):
        bw.delta(values["y"], "mean", cluster=values["cluster"].astype(float))


def test_a_polars_frame_keeps_the_order_of_its_enum():
    arm = pl.Series(["new", "old"] * 3, dtype=pl.Enum(["old", "new"]))
    frame = pl.DataFrame({"y": D.y.to_numpy(), "arm": arm})
    assert bw.compare(frame, "mean", by="arm", **QUICK).names == ("new - old",)


def test_the_nulls_of_a_dictionary_are_no_level():
    by = pa.array(["a", "b", None] * 3).dictionary_encode()
    y = [1, 10, 100, 2, 11, 101, 3, 12, 102]
    result = bw.bootstrap(y, "mean", by=by, nan_policy="omit", **QUICK)
    assert (result.estimate.tolist(), result.n_dropped) == ([2, 11], 3)


@pytest.mark.parametrize(
    "ordered",
    [
        lambda v: pl.Series(v, dtype=pl.Enum(["old", "new"])),
        lambda v: pd.Categorical(v, ["old", "new"], ordered=True),
        lambda v: pd.Series(pd.Categorical(v, ["old", "new"])),
        lambda v: pa.array(pd.Categorical(v, ["old", "new"], ordered=True)),
    ],
)
def test_a_declared_order_is_kept(ordered):
    labels, y = ordered(["new", "old"] * 4), np.array([5.0, 1, 6, 2, 7, 3, 2.5, 4])
    result = bw.compare(y, "mean", by=labels, **QUICK)
    assert (result.names, result.estimate) == (("new - old",), 2.625)
    assert result.analysis.rerun(rng=1).names == result.names
    assert bw.bootstrap((labels, y), "auc", **QUICK).estimate == 14 / 16
    assert bw.regress("y ~ g", data={"y": y, "g": labels}).names[1] == "g[T.new]"


@pytest.mark.parametrize("name", ["mean", "median", "var"])
@pytest.mark.parametrize("roles", [{}, {"cluster": "g"}, {"by": "h"}, {"freq_weights": "g"}])
def test_each_column_keeps_its_own_rows(name, roles):
    rng = np.random.default_rng(0)
    a = rng.normal(size=120)
    frame = pd.DataFrame(
        {"a": a, "b": np.where(np.arange(120) % 5, a + rng.normal(size=120), np.nan)}
    )
    frame = frame.assign(g=np.arange(120) // 3 + 1, h=np.arange(120) % 2)
    options = {"nan_policy": "omit", "rng": 0, "n_resamples": 1999, **roles}
    both = bw.bootstrap(frame[["a", "b", *roles.values()]], name, **options)
    assert both.n_dropped == 0 and any("Rows used for 'b'" in note for note in both.notes)
    for j, column in enumerate("ab"):
        alone = bw.bootstrap(frame[[column, *roles.values()]], name, **options)
        assert both.estimate[j::2] == pytest.approx(np.atleast_1d(alone.estimate))
        assert both.se[j::2] == pytest.approx(np.atleast_1d(alone.se), rel=0.15)
        limits = np.array(both.interval())[:, j::2].ravel()
        assert limits == pytest.approx(np.ravel(alone.interval()), abs=0.8 * np.max(alone.se))
    assert both.cov[0, 1] > 0.15 * both.se[0] * both.se[1]


def test_columns_that_are_compared_share_their_rows():
    frame = pd.DataFrame({"a": [1.0, 2, 3, 100], "b": [2, 4, 6, np.nan]})
    assert bw.compare(frame, "mean", nan_policy="omit", **QUICK).estimate == 2


def test_missing_values_can_be_left_to_a_function():
    frame = D.assign(z=[1, np.nan, 3, np.nan, 5, 7])
    with pytest.raises(DataError, match="propagate"):
        bw.bootstrap(frame, lambda d: d.y.mean())
    dropped = bw.bootstrap(frame, lambda d: d.y.mean(), nan_policy="omit", **QUICK)
    assert dropped.n_rows == 4 and any("propagate" in note for note in dropped.notes)

    def imputed(d):
        return d.z.fillna(d.z.mean()).mean()

    kept = bw.bootstrap(frame, imputed, nan_policy="propagate", **QUICK)
    assert (kept.estimate, kept.n_rows, kept.n_dropped) == (4, 6, 0)
    assert kept.analysis.rerun(rng=0).se == kept.se
    with pytest.raises(DataError, match="cluster"):
        bw.bootstrap(frame, imputed, cluster="z", nan_policy="propagate")
    for call in (bw.bootstrap, lambda d, _, **k: bw.regress("y ~ z", data=d, **k)):
        with pytest.raises(OptionError, match="function of your own"):
            call(frame[["y", "z"]], "mean", nan_policy="propagate")


def test_errors_have_their_facts_as_fields():
    with pytest.raises(ValueError) as caught:
        bw.regress("y ~ x", data=D.assign(w=[1, 1, -2, 1, 1, 1]), weights="w")
    error = caught.value
    assert isinstance(error, Error)
    assert (error.row, error.column, error.option) == (2, "w", "weights")
    with pytest.raises(ValueError) as caught:
        bw.regress(D[["x"]].assign(z=[1, 2, 3, np.nan, 5, 7]), D.y)
    assert (caught.value.row, caught.value.column) == (3, "z")
    assert "omit" in caught.value.remedy


def test_a_dict_of_series_is_not_paired_with_another_index():
    shuffled = D.sort_values("x")
    for call in (
        lambda: bw.compare({"y": shuffled.y}, "mean", by=D.g, **QUICK),
        lambda: bw.bootstrap(({"x": shuffled.x}, D.y), "pearson", **QUICK),
        lambda: bw.regress("y ~ x", {"y": shuffled.y, "x": shuffled.x}, weights=D.x),
        lambda: bw.regress({"x": shuffled.x}, D.y),
    ):
        with pytest.raises(DataError, match="different orders"):
            call()
    assert bw.regress({"x": D.x}, D.y).names == ("Intercept", "x")


def test_a_rerun_does_not_pair_kept_labels_with_shuffled_rows():
    shuffled = D.sort_values("x")
    first = bw.compare(shuffled.y, "mean", by=shuffled.g, **QUICK)
    rerun = first.analysis.rerun
    with pytest.raises(DataError, match="another order"):
        rerun(D.y)
    for same in (rerun(), rerun(shuffled.y), rerun(D.y, by=D.g)):
        assert_allclose(same.estimate, first.estimate)


def test_a_lazy_series_is_refused_beside_data_in_memory():
    lazy = pytest.importorskip("dask.dataframe").from_pandas(D, 2)
    for call in (
        lambda: bw.regress(D.x, lazy.y),
        lambda: bw.bootstrap(D.y.sort_values(), "mean", by=lazy.g),
        lambda: bw.bootstrap((D.y, lazy.x), "pearson"),
        lambda: bw.regress("y ~ x", D).predict(lazy),
    ):
        with pytest.raises(Error, match="compute it first"):
            call()


@pytest.mark.parametrize(
    ("roles", "rule"),
    [
        ({"cluster": ["g", "x"]}, "takes one column"),
        ({"cluster": dict(enumerate("aabbcc"))}, "order of the rows"),
        ({"freq_weights": np.full(6, 1e17)}, "add up to"),
    ],
)
def test_a_role_that_cannot_serve_is_named(roles, rule):
    with pytest.raises(Error, match=rule):
        bw.bootstrap(D, lambda frame: frame.y.mean(), **roles)


def test_a_date_may_be_the_reference_in_any_form():
    days = pd.to_datetime(D.g.map({"a": "2020-01-01", "b": "2020-02-01"}))
    for reference in ("2020-02-01", days[1], days[1].date()):
        found = bw.compare(D.y, "mean", by=days, reference=reference, **QUICK)
        assert_allclose(found.estimate, D.y[::2].mean() - D.y[1::2].mean())
    with pytest.raises(OptionError, match="reference must be one of"):
        bw.compare(D.y, "mean", by=D.x % 2, reference=[0, 1], **QUICK)


def test_large_counts_reach_a_metric_or_a_linear_model_as_weights():
    linear = pytest.importorskip("sklearn.linear_model")
    from sklearn.metrics import mean_squared_error

    counts = D.x * 10**9
    fit = bw.jackknife((D[["x"]], D.y), linear.LinearRegression(), freq_weights=counts)
    exact = bw.regress("y ~ x", D, freq_weights=counts, method="hc0")
    assert_allclose([fit.estimate, fit.se], [exact.estimate, exact.se], rtol=1e-3)
    error = bw.jackknife((D.x, D.y), mean_squared_error, paired=True, freq_weights=counts)
    exact = bw.delta((D.x - D.y) ** 2, "mean", freq_weights=counts)
    assert_allclose([error.estimate, error.se], [exact.estimate, exact.se], rtol=1e-3)
