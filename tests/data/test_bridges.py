"""Models of statsmodels and scikit-learn are taken for what they are, or refused."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from sklearn.cross_decomposition import PLSRegression
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression, Ridge, RidgeCV
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import bootwise as bw
from bootwise.errors import DataError, MethodError

RNG = np.random.default_rng(0)
D = pd.DataFrame(RNG.normal(3, size=(80, 2)), columns=["a", "b"]).assign(g=np.arange(80) // 8)
D["y"] = D.a - D.b + RNG.normal(size=10)[D.g] + RNG.normal(size=80)
X = D[["a", "b"]]


@pytest.mark.parametrize("kind", ["cluster", "cluster-crv3", "cluster-jk"])
def test_the_clusters_of_a_covariance_carry_over(kind):
    fitted = smf.ols("y ~ a", D).fit()
    fitted.cov_type, fitted.cov_kwds = kind, {"groups": D.g}  # not every version computes them all
    assert_allclose(bw.regress(fitted).se, bw.regress("y ~ a", data=D, cluster="g").se)


@pytest.mark.parametrize(
    "fit",
    [
        lambda m: m.fit_regularized(alpha=0.5),
        lambda m: m.fit_regularized(alpha=0.5, L1_wt=0),
        lambda m: m.fit_regularized(alpha=0.5, refit=True),
        lambda m: m.fit(cov_type="fixed scale"),
        lambda m: m.fit(cov_type="HAC", cov_kwds={"maxlags": 2}),
        lambda m: m.fit(
            cov_type="cluster", cov_kwds={"groups": np.column_stack([D.g, D.index % 8])}
        ),
    ],
)
def test_a_fit_that_is_not_understood_is_refused(fit):
    with pytest.raises(MethodError):
        bw.regress(fit(smf.ols("y ~ a + b", D)))


def test_a_model_predicts_by_its_formula_or_its_names():
    new = D[["g", "b", "a"]].iloc[[50, 3]]
    fitted = smf.ols("y ~ np.log(a + 9) + center(b) + C(g)", D).fit()
    assert_allclose(bw.regress(fitted).predict(new).estimate, fitted.predict(new))
    with pytest.raises(DataError):
        bw.regress(fitted).predict(new.assign(g=99))
    with pytest.raises(MethodError, match="other rows"):
        bw.regress(smf.ols("y ~ I(a - a.mean())", D).fit()).predict(new)
    plain = sm.OLS(D.y, X).fit()
    assert_allclose(bw.regress(plain).predict(new).estimate, plain.fittedvalues[[50, 3]])


@pytest.mark.parametrize("role", ["weights", "freq_weights", "cluster"])
def test_a_column_that_plays_a_role_is_no_feature(role):
    data = (X.assign(w=D.g + 1), D.y)
    found = bw.bootstrap(data, LinearRegression(), n_resamples=9, rng=0, **{role: "w"})
    expected = bw.regress(X, D.y, **{role: D.g + 1})
    assert found.names == expected.names and found.null == 0
    assert_allclose(found.estimate, expected.estimate)


def test_the_seed_fixes_a_random_model():
    forest = make_pipeline(StandardScaler(), RandomForestRegressor(3))
    first, again, other = (bw.bootstrap((X, D.y), forest, n_resamples=4, rng=s) for s in (0, 0, 1))
    assert np.array_equal(first.replicates, again.replicates) and first.null is None
    assert not np.array_equal(first.estimate, other.estimate)
    assert forest[-1].random_state is None


def test_copies_of_a_row_never_straddle_folds():
    rng = np.random.default_rng(1)
    x, y = rng.normal(size=(40, 25)), rng.normal(size=40)
    penalty = bw.stats.estimator(RidgeCV(np.logspace(-3, 3, 13)), lambda fit: np.log10(fit.alpha_))
    # Noise calls for a heavy penalty, unless a held-out row is also trained on.
    assert np.median(bw.bootstrap((x, y), penalty, n_resamples=39, rng=0).replicates) > 1

    search = GridSearchCV(make_pipeline(StandardScaler(), Ridge()), {"ridge__alpha": [1, 9]}, cv=2)
    seen = bw.stats.estimator(search, lambda fit: fit.best_estimator_[-1].coef_[0])
    assert bw.bootstrap((x, y), seen, n_resamples=3, rng=0).se > 0
    neighbours = GridSearchCV(KNeighborsRegressor(), {"n_neighbors": [1, 5]})
    with pytest.raises(MethodError, match="one fold"):
        bw.bootstrap((x, y), bw.stats.estimator(neighbours, lambda fit: fit.best_score_))


def test_partial_least_squares_has_its_true_intercept():
    found = bw.bootstrap((X, D.y), PLSRegression(2), n_resamples=9, rng=0)
    assert_allclose(found.estimate, bw.regress(X, D.y).estimate)
