"""Regression under the schemes and designs that it shares with the statistics."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter

import bootwise as bw


def test_the_stratified_jackknife_is_the_survey_one():
    rng = np.random.default_rng(0)
    strata, x = np.repeat([2, 0, 1], [4, 6, 10]), rng.normal(size=20)
    y, variance = x + 3 * strata + rng.normal(size=20), 0
    for h in range(3):
        own, values = strata == h, []
        for i in np.flatnonzero(own):
            w = np.where(own, own.sum() / (own.sum() - 1), 1) * (np.arange(20) != i)
            values.append(np.polyfit(x, y, 1, w=np.sqrt(w))[::-1])
        variance += (own.sum() - 1) * np.var(values, axis=0)
    assert_allclose(bw.regress(x, y, method="jackknife", strata=strata).se, np.sqrt(variance))
    corrected = bw.regress(x, y, method="corrected-jackknife", strata=strata).se
    assert_allclose(corrected, 0.9 * np.sqrt(variance), rtol=0.1)


@pytest.mark.parametrize("method", ["blocks", "stationary-blocks", bw.schemes.MovingBlocks(30)])
def test_blocks_find_the_error_of_a_series(method):
    n, rho = 4000, 0.7
    x, errors = lfilter(
        [np.sqrt(1 - rho**2)], [1, -rho], np.random.default_rng(0).normal(size=(2, n))
    )
    truth = np.sqrt(np.array([(1 + rho) / (1 - rho), (1 + rho**2) / (1 - rho**2)]) / n)
    assert_allclose(
        bw.regress(x, errors, method=method, n_resamples=499, rng=0).se, truth, rtol=0.2
    )
    with pytest.raises(ValueError, match="cannot be combined with cluster"):
        bw.regress(x, errors, method=method, cluster=np.arange(n) // 9)
