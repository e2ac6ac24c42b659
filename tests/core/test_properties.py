"""Properties that every kind of analysis shares, on seeded random data."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import bootwise as bw

SEEDED = settings(max_examples=6, deadline=None, derandomize=True, database=None)
SAME = {"rng": 0, "n_resamples": 999}


def regression(loss):
    return lambda d: bw.regress(d[:, 1:], d[:, 0], loss=loss, **SAME)


def statistic(name):
    return lambda d: bw.bootstrap(d[:, 0], name, **SAME)


# Each analysis, the power of the data's unit that its last estimate has, and whether it shifts.
ANALYSES = {
    "mean": (statistic("mean"), 1, True),
    "median": (statistic("median"), 1, True),
    "maximum": (statistic("max"), 1, True),
    "variance": (statistic("var"), 2, False),
    "callable": (statistic(lambda x: np.abs(x - x.mean()).mean()), 1, False),
    "pearson": (lambda d: bw.bootstrap(d[:, :2], "pearson", **SAME), 0, False),
    "spearman": (lambda d: bw.bootstrap(d[:, :2], "spearman", **SAME), 0, False),
    "compare": (lambda d: bw.compare(d[:, :2], "mean", **SAME), 1, False),
    "jackknife": (lambda d: bw.jackknife(d[:, 0], "std"), 1, False),
    "delta": (lambda d: bw.delta(d[:, 0], "skew"), 0, False),
    "squared": (regression("squared"), 0, False),
    "huber": (regression("huber"), 0, False),
    "quantile": (regression(bw.losses.Quantile(0.3)), 0, False),
    "pca": (lambda d: bw.pca(d, 1, rng=0), 2, False),
}
each_analysis = pytest.mark.parametrize(
    ("analyse", "power", "shifts"), ANALYSES.values(), ids=ANALYSES
)


@st.composite
def tables(draw):
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    n, p = draw(st.integers(25, 120)), draw(st.integers(2, 8))
    return rng.gamma(3, size=(n, p)) + rng.normal(size=(n, 1))


def last(result):
    return np.reshape([result.estimate, *result.interval()], (3, -1))[:, -1]


@each_analysis
@SEEDED
@given(data=tables(), unit=st.sampled_from([1e-50, 0.3, 1e50]), shift=st.floats(-1e4, 1e4))
def test_units_and_origin_carry_through(analyse, power, shifts, data, unit, shift):
    moved = last(analyse((data + shift) * unit)) / unit**power - shift * shifts
    assert_allclose(moved, last(analyse(data)), rtol=1e-5, atol=1e-6)


@each_analysis
@SEEDED
@given(data=tables())
def test_row_order_does_not_change_the_estimate(analyse, power, shifts, data):
    shuffled = np.random.default_rng(0).permutation(data)
    assert_allclose(analyse(shuffled).estimate, analyse(data).estimate, rtol=1e-8, atol=1e-10)


@each_analysis
@SEEDED
@given(data=tables())
def test_intervals_nest_as_the_level_rises(analyse, power, shifts, data):
    result = analyse(data)
    limits = np.array([tuple(result.interval(level)) for level in (0.5, 0.8, 0.95, 0.99)])
    assert (np.diff(limits[:, 0], axis=0) <= 0).all() and (np.diff(limits[:, 1], axis=0) >= 0).all()


HUGE = np.broadcast_to(1.0, (10**6, 10**4))


@pytest.mark.parametrize(
    "request_",
    [
        lambda: bw.bootstrap(np.arange(9.0), "mean", n_resamples=10**11),
        lambda: bw.regress(np.arange(9.0), np.arange(9) % 4, method="pairs", n_resamples=10**11),
        lambda: bw.regress(HUGE, HUGE[:, 0]),
        lambda: bw.pca(HUGE, 1),
        lambda: bw.pca(np.eye(9)[:, :3], 1, method="bootstrap", n_resamples=10**11),
    ],
)
def test_a_request_that_cannot_fit_in_memory_is_refused_with_its_size(request_):
    with pytest.raises(ValueError, match=r"would need [\d,.]+ GiB"):
        request_()
