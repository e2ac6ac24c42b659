"""What every built-in statistic must do."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import bootwise as bw
from bootwise.calls.statistics.problem import Problem
from bootwise.engine.blocks import Block
from bootwise.engine.run import Run
from bootwise.estimators.base import Estimator
from bootwise.resampling.influence import nudged


def auc(labels, scores):
    ranks, k = stats.rankdata(scores), labels.sum()
    return (ranks @ labels - k * (k + 1) / 2) / (k * (len(labels) - k))


def correlation(x, y):
    return np.corrcoef(x, y)[0, 1]


def odds_ratio(x, y):
    table = np.bincount(2 * x + y, minlength=4)
    d, c, b, a = table + 0.5 * (table == 0).any()
    return a * d / (b * c)


def smd(group, x):
    a, b = x[group == 1], x[group == 0]
    return (a.mean() - b.mean()) / np.sqrt((len(a) * a.var() + len(b) * b.var()) / (len(x) - 2))


def moment(x, power):
    return (((x - x.mean()) / x.std()) ** power).mean()


# Written apart from the package, and so that it does not recognise them.
PLAIN = {
    "mean": lambda x: x.mean(),
    "var": lambda x: x.var(),
    "var(ddof=1)": lambda x: x.var(ddof=1),
    "std": lambda x: x.std(),
    "median": lambda x: np.median(x),
    "quantile(0.8)": lambda x: np.quantile(x, 0.8),
    "min": lambda x: x.min(),
    "max": lambda x: x.max(),
    "trimmed_mean(0.1)": lambda x: np.sort(x)[len(x) // 10 : -(len(x) // 10)].mean(),
    "skew": lambda x: moment(x, 3),
    "kurtosis": lambda x: moment(x, 4) - 3,
    "sharpe": lambda x: x.mean() / x.std(),
    "ratio": lambda x, y: x.sum() / y.sum(),
    "cov": lambda x, y: np.cov(x, y, ddof=0)[0, 1],
    "pearson": correlation,
    "spearman": lambda x, y: correlation(stats.rankdata(x), stats.rankdata(y)),
    "auc": auc,
    "smd": smd,
    "odds_ratio": odds_ratio,
    "accuracy": lambda t, p: np.mean(t == p),
    "precision": lambda t, p: t[p == 1].mean(),
    "recall": lambda t, p: p[t == 1].mean(),
    "f1": lambda t, p: 2 * (t @ p) / (t.sum() + p.sum()),
    "cronbach_alpha": lambda x, y: 2 * (1 - (x.var() + y.var()) / (x + y).var()),
    "correlation_matrix": correlation,
}
STEPS = ("median", "quantile(0.8)", "min", "max")
SMOOTH = [name for name in PLAIN if name not in STEPS]
N = 40
rng = np.random.default_rng(0)
X = np.round(rng.gamma(3, size=N), 1)  # with ties
Y = np.round(X + rng.gamma(3, size=N), 1)
LABELS = (X + rng.normal(size=N) > 3).astype(int)
CLUSTER = np.sort(rng.permutation(np.concatenate([np.arange(12), rng.integers(12, size=N - 12)])))
DESIGNS = {
    "plain": {},
    "clusters": {"cluster": CLUSTER},
    "strata": {"strata": np.arange(N) % 3},
    "all": {"cluster": CLUSTER, "strata": CLUSTER % 2, "weights": rng.uniform(1, 3, N)},
}
PREDICTED = np.where(np.arange(N) % 2, 1 - LABELS, LABELS)


def data(name):
    if name in ("odds_ratio", "accuracy", "precision", "recall", "f1"):
        return LABELS, PREDICTED
    return (LABELS, Y) if name in ("auc", "smd") else (X, Y)[: bw.stats.lookup(name).arity]


def test_the_contract_covers_every_built_in():
    assert {name.partition("(")[0] for name in PLAIN} == set(bw.stats.NAMES)


@pytest.mark.parametrize("name", PLAIN)
def test_the_value_under_whole_weights_is_that_of_repeated_rows(name):
    estimator = Problem.of(
        data(name), name, Run.start(0), paired=None, nan_policy="raise"
    ).estimator
    counts = rng.multinomial(N, np.full(N, 1 / N), 20)
    expected = [PLAIN[name](*(x.repeat(own) for x in data(name))) for own in counts]
    values = estimator.at(counts[:, estimator.units.labels].astype(float))
    np.testing.assert_allclose(values[:, 0], expected, rtol=1e-10)
    assert bw.stats.lookup(name)(*data(name)) == pytest.approx(PLAIN[name](*data(name)))


@pytest.mark.parametrize("name", PLAIN)
@pytest.mark.parametrize("most", [4, 600])  # spelled out as rows, and kept as counts
def test_frequency_weights_equal_repeated_rows(name, most):
    counts = np.random.default_rng(1).integers(most, size=N)
    rows = np.random.default_rng(1).permutation(np.arange(N).repeat(counts))
    repeated = tuple(x[rows] for x in data(name))
    a = bw.bootstrap(data(name), name, freq_weights=counts, n_resamples=999, rng=0)
    b = bw.bootstrap(repeated, name, n_resamples=999, rng=1)
    assert a.estimate == pytest.approx(b.estimate) and a.n_rows == b.n_rows
    if name not in ("min", "max"):
        assert a.se == pytest.approx(b.se, rel=0.2, abs=0.02 * (name in STEPS))
        assert tuple(a.interval()) == pytest.approx(tuple(b.interval()), abs=b.se + 1e-9)
    if name in SMOOTH and (most < 10 or name not in ("spearman", "auc", "trimmed_mean(0.1)")):
        for method in (bw.delta, bw.jackknife):
            a, b = method(data(name), name, freq_weights=counts), method(repeated, name)
            assert a.se == pytest.approx(b.se, rel=1e-6)


@pytest.mark.parametrize("name", PLAIN)
@pytest.mark.parametrize("units", ["plain", "clusters"])
def test_the_fast_path_has_the_law_of_the_general_path(name, units):
    options = {"scheme": "multinomial", "paired": True, **DESIGNS[units]}
    fast = bw.bootstrap(data(name), name, n_resamples=4000, rng=0, **options)
    if name in ("auc", "smd") and units == "plain":
        options["strata"] = LABELS
    slow = bw.bootstrap(data(name), PLAIN[name], n_resamples=1000, rng=1, **options)
    assert fast.estimate == pytest.approx(slow.estimate)
    assert stats.ks_2samp(fast.replicates.round(9), slow.replicates.round(9)).pvalue > 1e-3


@pytest.mark.parametrize("name", PLAIN)
@pytest.mark.parametrize("scheme", [bw.schemes.Subsample(14), bw.schemes.MOutOfN(14)])
def test_reading_only_the_picks_equals_weighting_every_unit(name, scheme):
    weighted = DESIGNS["strata"] | {"weights": DESIGNS["all"]["weights"]}
    for options in (*DESIGNS.values(), weighted):
        own = Problem.of(
            data(name), name, Run.start(0), paired=None, nan_policy="raise", **options
        ).estimator
        sized, block = replace(scheme, m=min(14, own.units.size - 4)), Block(np.uint64(1), 0, 50)
        with np.errstate(all="ignore"):
            fast, slow = own.resample(sized, block), Estimator.resample(own, sized, block)
        np.testing.assert_allclose(fast, slow, rtol=1e-7, atol=1e-9)


@pytest.mark.parametrize("name", ["var", "pearson", "auc"])
@pytest.mark.parametrize("units", [*DESIGNS, "counts"])
def test_the_shortcut_for_nudging_each_unit_equals_doing_so(name, units):
    options = DESIGNS.get(units, {"freq_weights": 400 + np.arange(N)})
    estimator = Problem.of(
        data(name), name, Run.start(0), paired=None, nan_policy="raise", **options
    ).estimator
    units, run = estimator.units, Run.start(0, 1)
    own, rest = np.linspace(-1, 0.5, units.n_strata), np.linspace(0.2, -0.1, units.n_strata)
    slow = nudged(estimator, own, rest, run, groups=np.arange(units.n_units))
    np.testing.assert_allclose(estimator.nudged(own, rest), slow, rtol=1e-11)


@pytest.mark.parametrize("name", SMOOTH)
@pytest.mark.parametrize("units", DESIGNS)
def test_exact_influence_values_equal_numerical_ones(name, units):
    options = DESIGNS[units]
    estimator = Problem.of(
        data(name), name, Run.start(0), paired=None, nan_policy="raise", **options
    ).estimator
    units = estimator.units
    toward = 1e-5 * units.centred(np.eye(units.n_units))
    numerical = (estimator.at(1 + toward) - estimator.at(1 - toward))[:, 0] / 2e-5 * units.size
    result = bw.delta(data(name), name, **options)
    np.testing.assert_allclose(result.influence, numerical[units.in_data_order], atol=1e-5)
    assert result.se == pytest.approx(np.linalg.norm(numerical) / units.size, rel=1e-5)


@pytest.mark.parametrize("name", PLAIN)
def test_relative_weights_have_no_scale(name):
    weights = DESIGNS["all"]["weights"]
    a, b = (
        bw.bootstrap(data(name), name, weights=c * weights, n_resamples=199, rng=0)
        for c in (1, 1000)
    )
    assert (a.estimate, a.se, *a.interval()) == pytest.approx((b.estimate, b.se, *b.interval()))


@pytest.mark.parametrize("name", PLAIN)
@pytest.mark.parametrize(("scale", "shift"), [(1e-50, 0), (1e50, 0), (1, 1e9)])
def test_units_do_not_matter(name, scale, shift):
    if shift and name in ("sharpe", "ratio"):
        shift = 0
    located = name in ("mean", "trimmed_mean(0.1)", *STEPS)
    power = 2 if name.startswith(("var", "cov")) else 1 if located or name == "std" else 0
    moved = tuple(x if x.dtype.kind == "i" else x * scale + shift for x in data(name))
    a, b = (bw.bootstrap(own, name, n_resamples=399, rng=0) for own in (data(name), moved))
    assert b.se / scale**power == pytest.approx(a.se, rel=1e-4)
    for method in ("auto", "bca") if name not in ("min", "max") else ("auto",):
        back = (np.array(b.interval(method=method)) - shift * located) / scale**power
        np.testing.assert_allclose(back, a.interval(method=method), atol=1e-3 * a.se)


@pytest.mark.parametrize("name", PLAIN)
@pytest.mark.parametrize("scheme", ["poisson", "bayesian", "subsample", "m-out-of-n"])
def test_schemes_agree_on_the_error_under_clusters_strata_and_weights(name, scheme):
    options = {"n_resamples": 499, "rng": 0, **DESIGNS["all"]}
    if name in ("min", "max") and scheme == "bayesian":
        with pytest.raises(ValueError, match="never change"):
            bw.bootstrap(data(name), name, scheme=scheme, **options)
        return
    result = bw.bootstrap(data(name), name, scheme=scheme, **options)
    assert result.method == scheme
    assert 0.3 < result.se / bw.bootstrap(data(name), name, scheme="multinomial", **options).se < 3


@pytest.mark.parametrize("name", PLAIN)
def test_p_values_agree_with_the_default_interval(name):
    result = bw.bootstrap(data(name), name, n_resamples=999, rng=0)
    for level, alternative in ((0.95, "two-sided"), (0.8, "less"), (0.9, "greater")):
        low, high = result.interval(level, alternative=alternative)
        for limit, outward in ((low, -1), (high, 1)):
            if alternative != ("less" if outward < 0 else "greater"):
                outside, inside = limit + np.array([1, -1]) * outward * 1e-6 * result.se
                assert result.pvalue(outside, alternative=alternative) < 1 - level
                assert result.pvalue(inside, alternative=alternative) >= 1 - level - 1e-9
