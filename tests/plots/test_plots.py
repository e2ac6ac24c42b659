"""Figures show the result's own numbers."""

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot

import bootwise as bw

RNG = np.random.default_rng(0)
X = RNG.normal(size=(150, 50))
Y = X[:, 49] * 3 + RNG.normal(size=150)


@pytest.fixture(autouse=True)
def no_window():
    matplotlib.use("agg")
    yield
    pyplot.close("all")


def labels(ax):
    return [text.get_text() for text in ax.get_yticklabels()]


def bars(ax):
    return np.array(ax.collections[-1].get_segments())


def test_histogram_holds_the_replicates_and_the_interval():
    result = bw.bootstrap(Y, "mean", n_resamples=999, rng=0)
    _, given = pyplot.subplots()
    assert result.plot(ax=given, confidence_level=0.8, method="basic") is given
    assert sum(bar.get_height() for bar in given.patches) == 999
    marks = [line.get_xdata()[0] for line in given.lines]
    assert marks == [result.estimate, *result.interval(0.8, method="basic")]


@pytest.mark.parametrize("data", [[4.0] * 8, [1, 2, 3, 5, 8]])
def test_few_distinct_replicates_are_spikes(data):
    result = bw.bootstrap(data, "median", scheme="multinomial", n_resamples=999, rng=0)
    spikes = bars(result.plot(alternative="less"))[:, 1]
    np.testing.assert_array_equal(spikes.T, np.unique(result.replicates, return_counts=True))


def test_forest_draws_the_intervals_without_the_intercept():
    fit = bw.regress(X[:, :3], Y, method="classical")
    ax = fit.plot()
    assert labels(ax) == list(fit.names[1:])
    np.testing.assert_allclose(bars(ax)[:, :, 0].T, np.array(list(fit.interval()))[:, 1:])
    assert labels(fit.plot(names=fit.names[0])) == [fit.names[0]]


@pytest.mark.parametrize("given", [False, True])
def test_forest_keeps_the_units_in_a_panel_for_each_scale(given):
    fit = bw.regress(X[:, :4] * [1, 1e6, 2, 1e-4], Y, method="classical")
    ax = fit.plot(ax=pyplot.figure().add_axes((0.1, 0.1, 0.6, 0.8)) if given else None)
    panels = ax.figure.axes
    assert [labels(panel) for panel in panels] == [["x1", "x3"], ["x2"], ["x4"]]
    for panel in panels:
        limits = np.array(list(fit[labels(panel)].interval()))
        np.testing.assert_allclose(bars(panel)[:, :, 0].T, limits)
    assert len(fit.plot(standardize=False).figure.axes) == 1
    ax = fit.plot(standardize=True)
    assert "standard errors" in ax.get_title("left")
    np.testing.assert_allclose(ax.lines[0].get_xdata(), (fit.estimate / fit.se)[1:])


def test_forest_marks_one_for_a_ratio():
    ratios = bw.compare(np.exp(X[:, 0]), "mean", by=np.arange(150) % 3, contrast="ratio", rng=0)
    assert list(ratios.plot().lines[-1].get_xdata()) == [1, 1]


def test_a_long_forest_keeps_the_strongest_and_says_so():
    fit = bw.regress(X, Y, method="classical")
    ax = fit.plot()
    assert (len(labels(ax)), labels(ax)[-1]) == (40, fit.names[-1])
    assert "40 of 50" in ax.get_title("left")


def test_influence_points_at_the_outlier():
    sample = np.r_[Y[:7], 90, Y[7:30]]
    result = bw.bootstrap(sample, "mean", n_resamples=999, rng=0)
    ax = result.plot("influence")
    np.testing.assert_allclose(ax.lines[-1].get_ydata(), sample - sample.mean(), atol=1e-9)
    fit = bw.regress(X[:31, :2], sample, method="classical")
    for axes in (ax, result.plot("jackknife"), fit.plot("influence")):
        assert axes.texts[0].get_text() == "7"


def test_scree_shows_intervals_and_the_noise_edge():
    result = bw.pca(X * np.r_[4, np.ones(49)], 3, rng=0)
    ax = result.plot()
    np.testing.assert_allclose(bars(ax)[:, :, 1].T, list(result.eigenvalues.interval()))
    lines = {line.get_label(): line for line in ax.lines}
    assert lines["noise edge"].get_ydata()[0] == result.noise_edge
    assert list(lines["population, not clear of the noise"].get_xdata()) == [2, 3]


def test_without_replicates_the_default_still_draws():
    result = bw.delta(Y, "mean")
    assert bars(result.plot())[0, :, 0] == pytest.approx(list(result.interval()))
    with pytest.raises(ValueError, match="draws no replicates"):
        result.plot("histogram")
    with pytest.raises(ValueError, match="no 'scree' plot"):
        result.plot("scree")
    with pytest.raises(ValueError, match="no component"):
        result.plot(names="other")


def test_a_permutation_test_draws_its_estimate_against_the_null_law():
    test = bw.permutation_test([1.0, 2, 4, 3, 7, 9, 8, 6], "mean", by=[0] * 4 + [1] * 4)
    ax = test.plot()
    assert ax.get_ylabel() == "permutations"
    assert [line.get_xdata()[0] for line in ax.lines] == [5]
