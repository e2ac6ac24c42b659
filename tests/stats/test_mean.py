"""The mean's bootstrap-t, whose standard errors come from the same pass as its replicates."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import bootwise as bw

X = np.random.default_rng(0).lognormal(size=60)


@pytest.mark.parametrize("x", [X, X + 1e6, X * (np.arange(60) % 20 == 0)])
@pytest.mark.parametrize(
    "design", [{}, {"cluster": np.arange(60) // 3}, {"freq_weights": 1 + np.arange(60) % 3}]
)
def test_its_errors_are_those_of_a_ratio_to_one(x, design):
    mean, ratio = (
        bw.bootstrap(data, name, n_resamples=999, rng=0, **design).interval(
            0.8, method="studentized"
        )
        for data, name in ((x, "mean"), ((x, np.ones(60)), "ratio"))
    )
    assert_allclose(np.subtract(mean, x.mean()), np.subtract(ratio, x.mean()), rtol=1e-6)
