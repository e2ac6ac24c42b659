"""Arrays, formulas, frames of each library, and statsmodels models."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal

import bootwise as bw


@pytest.fixture
def frame(xy):
    X, y = xy
    site, user = np.array(["n", "s", "e"])[np.arange(90) % 3], np.arange(90) // 5
    return pd.DataFrame({"y": y, "dose": X[:, 0], "age": X[:, 2], "site": site, "user": user})


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.table])
def test_missing_rows_are_dropped_whole_in_every_library(frame, convert):
    clean = bw.regress("y ~ dose * site", frame.drop([3, 7, 11]), cluster="user")
    frame.loc[3, "dose"], frame.loc[7, "site"], frame.loc[11, "y"] = np.nan, None, np.inf
    frame.loc[20, "age"] = np.nan  # not in the formula
    with pytest.raises(ValueError, match=r"column 'y' .* in row 11"):
        bw.regress("y ~ dose * site", convert(frame))
    fit = bw.regress("y ~ dose * site", convert(frame), cluster="user", nan_policy="omit")
    assert (fit.n_dropped, fit.n_rows, fit.names) == (3, 87, clean.names)
    assert_array_equal(fit.interval(), clean.interval())
    assert_allclose(fit.predict(convert(frame[:2])).estimate, (frame.y[:2] - fit.residuals[:2]))


def test_rows_that_a_transform_spoils_count_as_missing(frame):
    with pytest.raises(ValueError, match=r"the term log\(dose\)"):
        bw.regress("y ~ log(dose)", frame)
    fit = bw.regress("y ~ log(dose) + center(age)", frame, nan_policy="omit")
    assert fit.n_dropped == (frame.dose <= 0).sum()
    with pytest.raises(ValueError, match="compute it as a column"):
        bw.regress("y ~ lag(dose)", frame, nan_policy="omit")
    clean = bw.regress("y ~ log(dose) + center(age)", frame[frame.dose > 0])
    assert_allclose(fit.estimate, clean.estimate)


def test_a_dot_leaves_out_clusters_and_weights_and_evaluates_no_header(frame):
    frame = frame.rename(columns={"age": "exit(1)"}).assign(w=1.0)
    fit = bw.regress("y ~ . - site", frame, cluster="user", weights="w")
    assert fit.names == ("Intercept", "dose", "exit(1)")
    assert bw.regress("scale(y) ~ .", frame[["y", "dose"]]).names == ("Intercept", "dose")


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ . - dosage", "'dosage', which is not in the data; did you mean 'dose'"),
        ("y ~ log(Age)", "did you mean 'age'"),
        ("y ~ dose^2", r"write I\(dose\*\*2\)"),
        ("dose + age", "one response"),
        ("y ~ age ~ dose", "one response"),
        ("site ~ dose", "one column of numbers"),
        ("y ~ (dose", "cannot use the formula"),
        ("y ~ 0", "no coefficients"),
    ],
)
def test_a_bad_formula_names_its_fault(frame, formula, message):
    with pytest.raises(ValueError, match=message):
        bw.regress(formula, frame)


def test_column_names_that_python_or_formulaic_would_misread(frame):
    odd = frame.rename(columns={"age": "C", "dose": "µg"})
    fit = bw.regress("y ~ C(site) + I(µg**2)", odd)
    assert_allclose(fit.estimate, bw.regress("y ~ C(site) + I(dose**2)", frame).estimate)
    assert_allclose(bw.regress("y ~ I(C)", odd).estimate, bw.regress("y ~ age", frame).estimate)


def test_small_integers_do_not_overflow_and_keep_their_labels(frame):
    frame["k"] = (frame.user * 7).astype("int8")
    frame["g"] = (frame.user % 2).astype("Int64")
    fit = bw.regress("y ~ I(k**2) + C(g)", frame)
    assert fit.names[2] == "C(g)[T.1]"
    arrays = bw.regress(np.c_[frame.k.astype(float) ** 2, frame.user % 2], frame.y)
    assert_allclose(fit.estimate, arrays.estimate)


def test_a_word_among_numbers_is_not_a_factor(frame):
    with pytest.raises(TypeError, match="mixes numbers and text"):
        bw.regress("y ~ dose", frame.assign(dose=[*frame.dose[1:], "n/a"]))
    with pytest.raises(TypeError, match="column 'site' of X must hold numbers"):
        bw.regress(frame[["dose", "site"]], frame.y)


def test_contrasts_tests_and_predictions_by_name(frame):
    fit = bw.regress("y ~ dose + site", frame.astype({"site": pd.CategoricalDtype(list("aens"))}))
    assert fit.names == ("Intercept", "dose", "site[T.n]", "site[T.s]") and not fit.aliased
    named = fit.contrast({"site[T.s]": 1, "site[T.n]": -1})
    assert_allclose(named.interval(), fit.contrast([0, 0, -1, 1]).interval())
    assert fit.test("site") == fit.test(np.eye(4)[2:])
    assert fit.test("dose", null=1).pvalue == pytest.approx(fit.pvalue(1)[1])
    at_zero = fit.predict({"dose": [0.0], "site": ["e"]})
    assert_allclose(np.ravel(at_zero.interval()), np.array(fit.interval())[:, 0])
    with pytest.raises(ValueError, match="never saw"):
        fit.predict({"dose": [0.0], "site": ["w"]})
    with pytest.raises(ValueError, match="linearly independent"):
        fit.test(["dose", "dose"])


def test_arrays_are_checked_and_never_modified(xy, loss):
    X, y = xy
    X.flags.writeable = y.flags.writeable = False
    assert bw.regress(X, y, loss=loss).names == ("Intercept", "x1", "x2", "x3", "x4")
    with pytest.raises(ValueError, match="89 rows but X has 90"):
        bw.regress(X, y[1:], loss=loss)


def test_a_frame_of_predictors_is_matched_by_name_and_by_index(frame):
    fit = bw.regress(frame[["dose", "age"]], frame.y)
    assert_allclose(fit.predict(frame[::-1]).estimate[::-1], frame.y - fit.residuals)
    with pytest.raises(ValueError, match="different orders"):
        bw.regress(frame[["dose"]], frame.y[::-1])


def test_statsmodels_models_keep_their_estimates(frame):
    X, y = sm.add_constant(frame[["dose", "age"]]), frame.y
    for fitted in (
        sm.OLS(y, X).fit(),
        sm.WLS(y, X, 1 + frame.user).fit(),
        sm.RLM(y, X).fit(tol=1e-12),
        sm.QuantReg(y, X).fit(0.3, p_tol=1e-9),
    ):
        fit = bw.regress(fitted)
        assert fit.names == ("const", "dose", "age")
        assert_allclose(fit.estimate, fitted.params, 1e-4)
    clustered = sm.OLS(y, X).fit(cov_type="cluster", cov_kwds={"groups": frame.user})
    assert bw.regress(clustered).method == "cluster-sandwich"
    with pytest.raises(TypeError, match="TukeyBiweight"):
        bw.regress(sm.RLM(y, X, sm.robust.norms.TukeyBiweight()).fit())
