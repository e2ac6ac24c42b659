"""The restricted wild bootstrap, against its definition refitted for every pattern of signs."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import null_space

import bootwise as bw
from bootwise.errors import MethodError


def table(clusters, n=120):
    rng = np.random.default_rng(clusters)
    g = rng.permutation(np.r_[:clusters, rng.integers(clusters, size=n - clusters)])
    x, z, y = rng.normal(size=(3, n)) + rng.normal(size=(3, clusters))[:, g]
    more = {"t": rng.integers(4, size=n), "w": rng.lognormal(size=n), "n": rng.integers(1, 4, n)}
    return pd.DataFrame({"g": g, "x": x, "z": z, "y": y + 0.3 * x, **more})


def wild(formula, data, **options):
    return bw.regress(
        formula, data, **{"cluster": "g", "method": "wild-restricted", "rng": 0} | options
    )


def by_definition(d, factors, masses, rows, null):
    """The p-value of the restrictions ``rows`` on the slopes of x and z."""
    dummies = [pd.get_dummies(d[name], drop_first=True) for name in factors]
    X = np.column_stack([d.x, d.z, np.ones(len(d)), *dummies]) * np.sqrt(masses)[:, None]
    y, rows = d.y.to_numpy() * np.sqrt(masses), np.pad(rows, ((0, 0), (0, X.shape[1] - 2)))
    offset, free = X @ np.linalg.pinv(rows) @ null, X @ null_space(rows)
    fitted = offset + free @ np.linalg.lstsq(free, y - offset)[0]
    signs = np.array(list(product([1, -1], repeat=d.g.nunique())))
    responses, inverse = fitted + signs[:, d.g] * (y - fitted), np.linalg.pinv(X)
    loadings, residuals = rows @ inverse, responses - responses @ (X @ inverse).T
    scores = (residuals[:, None] * loadings) @ pd.get_dummies(d.g).to_numpy(float)
    gaps = (responses @ loadings.T - null)[..., None]
    wald = (gaps.mT @ np.linalg.solve(scores @ scores.mT, gaps)).ravel()
    return np.mean(wald >= wald[0] * (1 - 1e-9))


@pytest.mark.parametrize("factors", ["", "g", "t", "gt"])
@pytest.mark.parametrize("options", [{}, {"weights": "w", "freq_weights": "n"}])
def test_pvalues_and_limits_are_those_of_refitting(factors, options):
    d = table(10)
    fit = wild("y ~ x + z" + (" | " + " + ".join(factors) if factors else ""), d, **options)
    masses = (d.w * d.n).to_numpy() if options else np.ones(len(d))

    def expected(rows, *null):
        return by_definition(d, factors, masses, np.array(rows), np.array(null))

    assert_allclose(fit["x"].pvalue(0.1), expected([[1, 0]], 0.1))
    assert_allclose(fit.contrast({"x": 1, "z": -2}).pvalue(), expected([[1, -2]], 0))
    assert_allclose(fit.test(["x", "z"], [0.2, 0]).pvalue, expected(np.eye(2), 0.2, 0))
    for limit, outward in zip(fit["x"].interval(), (-1e-6, 1e-6), strict=True):
        assert expected([[1, 0]], limit + outward) < 0.05 <= expected([[1, 0]], limit - outward)


def test_pvalues_agree_with_limits_even_where_the_test_is_not_monotone():
    d = table(14).assign(x=lambda d: (d.g < 2) & (d.t > 1))
    effect = wild("y ~ x | g + t", d, n_resamples=499)["x"]
    for level in (0.3, 0.5, 0.8, 0.95):
        for limit, outward in zip(effect.interval(level), (-1e-7, 1e-7), strict=True):
            assert (
                effect.pvalue(limit + outward) < 1 - level - 1e-9 < effect.pvalue(limit - outward)
            )
    low = effect.interval(0.95, alternative="greater").low
    assert_allclose(low, effect.interval(0.9).low)
    assert effect.pvalue(low - 1e-7, alternative="greater") < 0.05
    assert effect.pvalue(low, alternative="less") > 0.9
    assert "of no use" in effect.notes[1]


@pytest.mark.parametrize("cluster", ["g", None])
def test_many_clusters_or_rows_give_the_sandwichs_limits_on_any_workers(cluster):
    one, two = (wild("y ~ x | t", table(700, 2000), cluster=cluster, workers=w) for w in (1, 2))
    assert_array_equal(one.interval(), two.interval())
    assert_allclose(one.interval(), one.interval(method="t"), atol=0.2 * one.se[0])
    assert 0 < one.interval().mc_error[0] < 0.1 * one.se[0]
    assert len(one.notes) == 1


def test_few_clusters_get_six_point_weights():
    fit = wild("y ~ x", table(5))
    assert "Webb" in fit.notes[0] and np.isfinite(fit.interval(0.99)).all()
    assert np.isinf(wild("y ~ x", table(2))["x"].interval()).all()


def test_an_exact_fit_and_an_error_that_no_cluster_shows():
    exact = wild("I(2 * x) ~ x", table(12))["x"]
    assert_allclose(exact.interval(), 2)
    assert exact.pvalue() == 0
    assert np.isinf(wild("y ~ C(g)", table(12)).interval()).all()


@pytest.mark.parametrize(
    "options",
    [{"cluster": ["g", "t"]}, {"cluster": None, "freq_weights": "n"}, {"n_resamples": 9}],
)
def test_what_cannot_be_honoured_is_refused(options):
    with pytest.raises(MethodError):
        wild("y ~ x", table(20), **options).interval()
