"""Formulas mean what they say, in the fit and in `predict`."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from formulaic import model_matrix
from numpy.testing import assert_allclose

import bootwise as bw
from bootwise.data.model_frame import from_formula
from bootwise.errors import DataError, MethodError, OptionError, SizeError

E = pd.DataFrame(
    {"pre": [10, 12, 14, 20, 22, 27], "post": [11, 14, 14, 23, 24, 31], "t": [0, 0, 0, 1, 1, 1]}
).assign(g=list("aabbcc"))
DOSES = pd.DataFrame({"dose": pd.Categorical([1, 1, 2, 2, 3, 3]), "y": [9, 11, 19, 21, 14, 16]})


def fit(formula, data=E, **options):
    return bw.regress(formula, data=data, method="classical", **options)


def mixed(seed, n=60):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "y": rng.normal(size=n),
            "x": rng.uniform(1, 9, n),
            "k": rng.integers(1, 5, n),
            "b": rng.random(n) < 0.5,
            "g": rng.choice(list("uvw"), n),
            "dose": pd.Categorical(rng.choice([30, 10, 20], n), [30, 10, 20]),
            "cost $": rng.normal(5, size=n),
            "cost %": rng.normal(-3, 2, size=n),
        }
    )


TERMS = ["x * g", "C(k) + b", "dose + dose:x", "center(x) + scale(k)", "poly(x, 3)", "bs(x, df=5)"]
TERMS += ["cr(x, df=4) - 1", "np.log(x):C(g, contr.sum)", "I((x > 3) + (x > 6)) + I(b & (x > 2))"]
TERMS += [
    "scale(`cost $`) + scale(`cost %`)",
    "C(x > 5) + C(k // 2)",
    "g.map({'u': 1, 'v': 2, 'w': 4})",
]
TERMS += ["np.where(b, x, 0) + x.clip(2, 7)", "standardize(np.exp(b)) + Q('cost $')"]


@pytest.mark.parametrize("terms", TERMS)
def test_any_subset_of_the_fitted_rows_predicts_its_fitted_values(terms):
    data, rng = mixed(len(terms)), np.random.default_rng(0)
    result = fit(f"y ~ {terms}", data)
    fitted = data.y.to_numpy() - result.residuals
    retypings = [
        lambda d: d,
        lambda d: d.astype({"dose": float, "k": float, "g": "category"}),
        lambda d: d.astype({"dose": int, "k": "category", "x": object, "b": "boolean"}),
        lambda d: pl.from_pandas(d.astype({"dose": int})),
    ]
    for size, retyped in zip((1, 2, 7, 90), rng.permutation(retypings), strict=True):
        rows = rng.integers(len(data), size=size)
        assert_allclose(result.predict(retyped(data.iloc[rows])).estimate, fitted[rows], atol=1e-9)


@pytest.mark.parametrize(
    "terms",
    ["x * k", "2.5:x + g:x:k", "g * dose * b", "0 + g:C(k, contr.sum):x", "bs(x, df=4) * g"],
)
def test_the_design_is_that_of_formulaic_on_all_the_rows(terms, monkeypatch):
    monkeypatch.setattr("bootwise.data.layout._PIECE", 0)  # several pieces
    data = mixed(3, 2500)
    expected = model_matrix(terms, data)
    found = from_formula(f"y ~ {terms}", data, True, {"cluster": None}, lambda *_: None)
    assert found.names == tuple(expected.columns)
    assert_allclose(found.matrix, expected.to_numpy(float), rtol=1e-15)


@pytest.mark.parametrize("terms", TERMS)
def test_counts_give_the_coefficients_of_repeated_rows(terms):
    data = mixed(1).assign(n=np.random.default_rng(2).integers(0, 6, 60))
    counted, repeated = (
        fit(f"y ~ {terms}", data, freq_weights="n"),
        fit(f"y ~ {terms}", data.loc[data.index.repeat(data.n)]),
    )
    assert_allclose([counted.estimate, counted.se], [repeated.estimate, repeated.se], rtol=1e-7)


def test_a_category_is_read_by_value_whatever_its_type():
    result = fit("y ~ dose", DOSES)
    assert_allclose(result.predict({"dose": [1, 2, 3]}).estimate, [10, 20, 15])
    with pytest.raises(DataError, match="never saw") as caught:
        result.predict({"dose": [1, 2.5]})
    assert caught.value.row == 1


@pytest.mark.parametrize(
    "term",
    [
        "I(x - x.mean())",
        "I(x / max(x))",
        "x.rank()",
        "x.clip(upper=x.quantile(0.9))",
        "C(x > np.median(x))",
    ],
)
def test_a_term_that_depends_on_other_rows_cannot_predict(term):
    data = DOSES.assign(x=np.arange(1, 7))
    with pytest.raises(MethodError, match="center"):
        fit(f"y ~ {term}", data).predict({"x": [6]})
    with pytest.raises(OptionError, match="freq_weights"):
        fit(f"y ~ {term}", data, freq_weights="x")
    assert fit("y ~ center(x)", data).predict({"x": [6]}).estimate == pytest.approx(
        18.2857, abs=1e-4
    )


def test_the_response_is_an_expression():
    assert_allclose(fit("post - pre ~ t").estimate, [1, 2])
    for text, values in [
        ("post / pre", E.post / E.pre),
        ("post + 1", E.post + 1),
        ("-post", -E.post),
    ]:
        assert_allclose(fit(f"{text} ~ t").estimate, bw.regress(E.t, values).estimate)
    assert fit("post - pre ~ .", E.drop(columns="g")).names == ("Intercept", "t")


def test_what_a_transform_makes_missing_is_missing():
    partial = "post ~ C(g.map({'a': 'A', 'b': 'B'}))"
    with pytest.raises(DataError, match="missing") as caught:
        fit(partial)
    assert caught.value.row == 4
    assert_allclose(fit(partial, nan_policy="omit").estimate, [12.5, 6])
    for term in ("scale(np.log(pre - 11))", "I(np.log(pre - 11) > 1.5)"):
        found = fit(f"post ~ {term}", nan_policy="omit")
        assert (found.n_rows, found.n_dropped) == (5, 1)
        assert_allclose(found.estimate, fit(f"post ~ {term}", E[1:]).estimate)
        with pytest.raises(DataError, match="missing"):
            found.predict({"pre": [3]})
    assert fit("post ~ np.where(pre > 11, np.log(pre - 11), 0)").n_rows == 6


def test_centring_counts_the_rows():
    found = fit("post ~ center(pre)", freq_weights=[5, 1, 1, 1, 1, 1])
    assert found.estimate[0] == pytest.approx(16.1)


def test_quoted_names_keep_states_of_their_own():
    data = mixed(0)
    plain = data.rename(columns={"cost $": "a", "cost %": "c"})
    for form in ("y ~ scale({}) + scale({})", "y ~ I(scale({}) * scale({}))"):
        quoted, expected = (
            fit(form.format("`cost $`", "`cost %`"), data),
            fit(form.format("a", "c"), plain),
        )
        assert_allclose(quoted.estimate, expected.estimate)
        assert_allclose(quoted.predict(data[:2]).estimate, expected.predict(plain[:2]).estimate)


def test_a_quoted_name_may_begin_another():
    data = E.rename(columns={"pre": "a b c", "t": "a b"})
    found = fit("post ~ I(`a b c` + `a b`)", data)
    assert found.names[1] == "I(`a b c` + `a b`)"
    assert_allclose(found.estimate, fit("post ~ I(pre + t)").estimate)


def test_a_named_predictor_is_found_by_its_name():
    found = bw.regress(E.pre, E.post)
    assert_allclose(found.predict(E).estimate, E.post - found.residuals)
    with pytest.raises(OptionError, match="no column 'pre'"):
        found.predict(E[["t"]])


def test_truth_values_add_as_numbers_and_combine_as_truths():
    assert fit("post ~ I((pre > 11) + (pre > 20))").estimate[1] == pytest.approx(8.647, abs=1e-3)
    data = E.assign(b=[True, True, False, True, False, True])
    for term, values in [
        ("b & (pre > 11)", data.b & (data.pre > 11)),
        ("~b", ~data.b),
        ("exp10(t)", 10**data.t),
    ]:
        assert_allclose(
            fit(f"post ~ I({term})", data).estimate, bw.regress(values, data.post).estimate
        )


@pytest.mark.parametrize("z", ["z", "C(z > 0)"])
def test_a_predictor_that_a_factor_determines_is_the_one_left_out(z):
    rng = np.random.default_rng(0)
    ids = np.arange(60) % 10
    data = pd.DataFrame({"id": ids, "x": rng.normal(size=60), "z": rng.normal(size=10)[ids]})
    data["y"] = data.x + 3 * data.z + rng.normal(size=60)
    slope = fit("y ~ x + C(id)", data)["x"].estimate
    for own in (data, data.assign(id=-ids)):
        found = fit(f"y ~ x + {z} + C(id)", own)
        assert len(found.aliased) == 1 and found.aliased[0].startswith(z)
        assert found["x"].estimate == pytest.approx(slope)
        assert "x" not in found.confounded and found.confounded[-1].startswith("C(id)")
        assert any(note.startswith("Not identified") for note in found.notes)


def test_a_constant_after_a_full_set_of_dummies_leaves_their_coefficients_alone():
    dummies = pd.get_dummies(E.g).to_numpy(float)
    found = bw.regress(np.column_stack([dummies, np.ones(6), E.pre]), E.post, intercept=False)
    expected = np.linalg.lstsq(np.column_stack([dummies, E.pre]), E.post)[0]
    assert_allclose(found.estimate, expected)
    assert found.confounded == ("x1", "x2", "x3")


def test_a_factor_too_large_for_the_memory_is_refused_before_it_is_built():
    n = 2_000_000
    data = pd.DataFrame({"y": np.zeros(n), "g": np.arange(n) % 600_000})
    with pytest.raises(SizeError, match="600,001 columns"):
        bw.regress("y ~ C(g)", data=data)


@pytest.mark.parametrize("term", ["I(k - 2)", "I(k**70)", "C(k - 2 < 0)"])
def test_a_column_that_is_also_a_factor_does_not_overflow(term):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"k": np.arange(30) % 3 + 1, "x": rng.random(30), "y": rng.random(30)})
    short, wide = (
        bw.regress(f"y ~ {term} + C(k):x", rows.astype({"k": kind})) for kind in ("uint8", float)
    )
    assert_allclose(short.estimate, wide.estimate)


@pytest.mark.parametrize("term", ["np.greater({}, 2)", "np.digitize({}, [2])"])
def test_a_comparison_by_name_keeps_a_value_missing(term):
    formula = "post ~ " + term.format("np.log(pre - 11)")
    assert bw.regress(formula, E, nan_policy="omit").n_rows == 5


def test_a_function_of_r_is_answered_with_its_counterpart():
    with pytest.raises(ValueError, match=r"write C\(x\)"):
        bw.regress("y ~ factor(g)", {"y": [1, 2, 4, 3], "g": [0, 0, 1, 1]})


def test_a_printed_fit_counts_its_dropped_rows():
    fit = bw.regress("y ~ g", {"y": [1, 2, 4, 3, None], "g": [0, 0, 1, 1, 1]}, nan_policy="omit")
    assert "dropped for missing values: 1." in repr(fit)
