import sys

import cloudpickle
import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from scipy import stats

import bootwise as bw


def five_normals(rng):
    return rng.normal(size=5)


def z_interval(x, rng):
    mean, se = x.mean(axis=0), x.std(axis=0, ddof=1) / np.sqrt(len(x))
    return mean, se, mean - 1.96 * se, mean + 1.96 * se


def jittered(x, rng):
    return z_interval(x + rng.normal(size=x.shape), rng)


def study(procedure=jittered, generate=five_normals, truth=0.0, **options):
    options = {"n_datasets": 30, "rng": 1, "workers": 1} | options
    return bw.simulate(generate, truth, {"z": procedure}, **options)


def test_scores_match_closed_forms():
    row = study(z_interval, n_datasets=4000).summary().loc["z", "all"]
    miss = 2 * stats.t.sf(1.96, 4)
    assert row.miss_rate == pytest.approx(miss, abs=3 * row.miss_rate_mc)
    assert row.miss_rate_mc == pytest.approx(np.sqrt(miss * (1 - miss) / 4000), rel=0.1)
    assert row.miss_below + row.miss_above == pytest.approx(row.miss_rate)
    assert row.oracle_width == pytest.approx(2 * 1.96 / np.sqrt(5), rel=0.05)
    assert row.width_ratio == pytest.approx(
        np.sqrt(stats.chi2.median(4) / 4), abs=3 * row.width_ratio_mc
    )
    assert row.se_ratio == pytest.approx(1, abs=3 * row.se_ratio_mc)
    assert row.se_ratio_mc == pytest.approx(np.sqrt((1 / 2 + 1 / 8) / 4000), rel=0.3)
    assert abs(row.bias) < 3 * row.bias_mc
    assert row.failure_rate == 0


def test_sides_and_bias():
    row = study(z_interval, truth=-50).summary().iloc[0]
    assert (row.miss_below, row.miss_above) == (1, 0)
    assert row.bias == pytest.approx(50, abs=0.3)


def test_pooling_copies_of_a_component_does_not_shrink_the_error():
    copies = study(
        z_interval,
        lambda rng: np.outer(five_normals(rng), [1, 10, 100]),
        groups={"one": 0, "pooled": slice(None)},
        n_datasets=200,
    )
    table = copies.summary().loc["z", ["miss_rate", "miss_rate_mc", "width_ratio", "se_ratio"]]
    np.testing.assert_allclose(table.loc["one"], table.loc["pooled"])
    with pytest.raises(ValueError, match="group 'far'"):
        copies.summary({"far": 7})


def test_several_answers_from_one_call_with_their_own_truths():
    def both(x, rng):
        result = bw.Result(
            estimate=x[0], se=1.0, bias=0.0, names=("x",), method="z", default_interval="normal"
        )
        return {"first": result, "last": {"estimate": x[-1], "low": x[-1] + 1, "high": np.inf}}

    found = study(both, truth=lambda x: {"first": x[0], "z/last": x[-1]}, confidence_level=0.9)
    assert found.summary().miss_rate.to_dict() == {("z/first", "all"): 0, ("z/last", "all"): 1}
    assert found.summary().width.iloc[0] == pytest.approx(2 * stats.norm.ppf(0.95))


def test_refusals_are_counted_and_bugs_are_raised():
    def picky(x, rng):
        if x[0] > 0:
            raise ValueError("singular")
        return z_interval(x, rng)

    found = study(picky)
    count = found.errors["z"]["ValueError: singular"]
    assert 0 < count == found.records["z"].failed.sum() < 30
    assert found.summary().failure_rate.iloc[0] == count / 30
    never = study(lambda x, rng: 1 / 0, groups={"third": 2})
    assert never.summary().failure_rate.iloc[0] == 1
    assert "raised 30 times" in repr(never)
    with pytest.raises(AttributeError):
        study(lambda x, rng: x.typo)
    with pytest.raises(TypeError, match="must return a Result"):
        study(lambda x, rng: x.mean())
    with pytest.raises(ValueError, match="truth has 2 values"):
        study(truth=[0, 0])


def test_workers_and_other_procedures_change_nothing():
    def vandal(x, rng):
        x += rng.normal()
        return z_interval(x, rng)

    # Workers cannot import the tests. Joblib 1.5 pickles with a copy of its own.
    pickler = sys.modules.get("joblib.externals.cloudpickle", cloudpickle)
    pickler.register_pickle_by_value(sys.modules[__name__])
    with parallel_config("loky"):
        shared = bw.simulate(
            five_normals, 0, {"vandal": vandal, "z": jittered}, n_datasets=30, rng=1, workers=2
        )
    np.testing.assert_array_equal(shared.records["z"].low, study().records["z"].low)


def test_resumes_after_a_kill_and_extends(tmp_path):
    path, calls = tmp_path / "new" / "study.jsonl", []

    def counted(x, rng):
        calls.append(1)
        return jittered(x, rng)

    study(counted, n_datasets=20, checkpoint=path)
    path.write_bytes(path.read_bytes()[:-25])
    calls.clear()
    resumed = study(counted, checkpoint=path, rng=None)
    assert len(calls) == 1 + 11
    pd.testing.assert_frame_equal(resumed.summary(), study().summary(), check_exact=True)
    for count in (10, 30):
        np.testing.assert_array_equal(
            study(checkpoint=path, n_datasets=count).records["z"].high,
            resumed.records["z"].high[:count],
        )


@pytest.mark.parametrize(
    "change",
    [
        {"rng": 2},
        {"truth": 1.0},
        {"confidence_level": 0.9},
        {"procedure": z_interval},
        {"generate": lambda rng: rng.normal(size=6)},
    ],
)
def test_checkpoint_of_another_study_is_refused_and_kept(tmp_path, change):
    path = tmp_path / "study.jsonl"
    study(checkpoint=path)
    before = path.read_bytes()
    with pytest.raises(ValueError, match="different study"):
        study(checkpoint=path, **change)
    assert path.read_bytes() == before


@pytest.mark.parametrize("content", ["x,y\n1,2\n", "no newline", "[1]\n"])
def test_another_kind_of_file_is_left_alone(tmp_path, content):
    path = tmp_path / "data.csv"
    path.write_text(content)
    with pytest.raises(ValueError, match="not a checkpoint"):
        study(checkpoint=path)
    assert path.read_text() == content
