"""Statistics of labels and of many columns, in memory and by partition."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn import metrics

import bootwise as bw

rng = np.random.default_rng(0)
N, FEW = 400, {"n_resamples": 999, "rng": 0}
Y = (rng.random(N) < 0.3) * 1
ITEMS = pd.DataFrame(rng.normal(size=(N, 1)) + rng.normal(size=(N, 7)), columns=list("abcdefg"))
FRAME = ITEMS.assign(y=Y, old=Y ^ (rng.random(N) < 0.3), new=Y ^ (rng.random(N) < 0.1))
COLUMNS = dict.fromkeys(("accuracy", "precision", "recall", "f1", "odds_ratio"), ("y", "old"))
COLUMNS |= {"smd": ("y", "a"), "cronbach_alpha": tuple(ITEMS), "correlation_matrix": tuple("abc")}


@pytest.mark.parametrize("name", ["precision", "recall", "f1"])
def test_scores_of_text_labels_are_scikit_learns(name):
    truth, predicted = rng.choice(["cat", "dog", "eel"], (2, N))
    expected = getattr(metrics, f"{name}_score")(truth, predicted, average=None)[1]
    assert bw.bootstrap((truth, predicted), f"{name}('dog')", **FEW).estimate == pytest.approx(
        expected
    )
    assert bw.stats.accuracy()(truth, predicted) == np.mean(truth == predicted)
    with pytest.raises(bw.errors.DataError, match="two labels"):
        bw.bootstrap((truth, predicted), name)


def test_a_group_with_one_label_keeps_the_coding_of_all():
    truth, predicted = ["yes"] * 4 + ["no", "yes"] * 2, ["yes"] * 7 + ["no"]
    result = bw.delta((truth, predicted), "recall", by=[0] * 4 + [1] * 4)
    assert_allclose(result.estimate, [1, 0.5])


def test_an_effect_size_is_of_the_other_group_against_control():
    result = bw.delta((np.where(Y, "B", "control"), ITEMS.a + Y), "smd")
    t = stats.ttest_ind(ITEMS.a[Y == 1] + 1, ITEMS.a[Y == 0]).statistic
    assert result.estimate == pytest.approx(t * np.sqrt(1 / Y.sum() + 1 / (1 - Y).sum()))


@pytest.mark.parametrize("cells", [(12, 5, 7, 16), (0, 20, 6, 14)])
def test_an_odds_ratio_has_the_chi_squared_test_even_with_an_empty_cell(cells):
    result = bw.bootstrap(([1, 1, 0, 0], [1, 0, 1, 0]), "odds_ratio", freq_weights=cells, **FEW)
    pearson = stats.chi2_contingency(np.reshape(cells, (2, 2)), correction=False).statistic
    assert result.pvalue() == pytest.approx(stats.chi2.sf(pearson * 39 / 40, 1))
    low, high = result.interval()
    assert low < result.estimate < high and (low == 0) == (0 in cells)


def test_one_predicted_positive_still_gives_an_interval():
    result = bw.bootstrap((Y, np.arange(N) == Y.argmax()), "precision", **FEW)
    assert_allclose(result.interval(), (0.05, 1))


def test_alpha_and_the_matrix_follow_from_the_covariances():
    cov = ITEMS.cov().to_numpy()
    alpha = bw.bootstrap(ITEMS[:60], "cronbach_alpha", **FEW)
    assert alpha.interval().low < alpha.estimate < alpha.interval().high < 1
    assert bw.delta(ITEMS, "cronbach_alpha").estimate == pytest.approx(
        7 / 6 * (1 - cov.trace() / cov.sum())
    )
    gaps = ITEMS.mask(rng.random(ITEMS.shape) < 0.1)
    for method in ("pearson", "spearman"):
        result = bw.bootstrap(
            gaps, f"correlation_matrix({method!r})", nan_policy="omit", n_resamples=9
        )
        pd.testing.assert_frame_equal(result.matrix(), gaps.corr(method))


@pytest.mark.parametrize("metric", ["f1", metrics.f1_score, metrics.matthews_corrcoef])
def test_two_models_compare_on_any_metric(metric):
    score = metrics.f1_score if metric == "f1" else metric
    for data in (FRAME[["y", "old", "new"]], (FRAME.y, FRAME.old, FRAME.new)):
        result = bw.compare(data, metric, n_resamples=19, rng=0)
        assert result.names == ("new - old",)
        assert result.estimate == pytest.approx(score(Y, FRAME.new) - score(Y, FRAME.old))


@pytest.mark.parametrize("name", COLUMNS)
def test_partitioned_data_give_the_same_answer(name):
    frame = FRAME[list(COLUMNS[name])]
    whole, pieces = (bw.bootstrap(d, name, **FEW) for d in (frame, dd.from_pandas(frame, 3)))
    assert pieces.partitioned and (pieces.names, pieces.null) == (whole.names, whole.null)
    assert_allclose(pieces.estimate, whole.estimate)
    assert_allclose(pieces.interval(), whole.interval(), atol=0.4 * np.max(whole.se))


def test_what_partitioned_data_cannot_do_is_refused(tmp_path):
    FRAME.to_parquet(tmp_path / "a.parquet")
    data = bw.parquet(tmp_path, columns=["y", "a"])
    for call, statistic, options in [
        (bw.bootstrap, {"m": ("mean", "a")}, {}),
        (bw.bootstrap, "mean", {"within": "y"}),
        (bw.bootstrap, "recall", {}),
        (bw.permutation_test, "mean", {"by": "y"}),
    ]:
        with pytest.raises(bw.errors.Error, match="partition"):
            call(data, statistic, **options)


def test_two_models_that_never_disagree_may_still_differ():
    low, high = bw.compare((Y, FRAME.old, FRAME.old), "accuracy", **FEW).interval()
    assert -4 / N < low < -1 / N and 1 / N < high < 4 / N
