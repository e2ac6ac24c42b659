"""An event study, however its formula is written."""

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose

import bootwise as bw
from bootwise.errors import MethodError, OptionError
from bootwise.plots import kinds

UNIT, YEAR = np.divmod(np.arange(240), 6)
TREATED, TIMES = UNIT < 20, [-3, -2, 0, 1, 2]
D = pd.DataFrame({"unit": UNIT, "year": 2000 + YEAR, "treated": TREATED * 1, "flag": TREATED})
D["since"], D["date"] = YEAR - 3, pd.to_datetime(D.year.astype(str))
D["rel"], D["far"] = D.since.where(TREATED, -1) * 1.0, D.since.where(TREATED, -1000)
D["y"] = np.random.default_rng(0).normal(size=240) + UNIT + YEAR + np.maximum(D.rel + 1, 0)
D["near"] = D.since.where(TREATED, 9)
D["label"] = D.since.astype(str).replace({"-3": "<=-3", "2": "2+"}).where(TREATED, "never")
DUMMIES = {f"lead{-t}" if t < 0 else f"lag_{t}": t for t in TIMES}
D = D.assign(**{name: D.rel == t for name, t in DUMMIES.items()})
GAPS = D.groupby(["since", "treated"]).y.mean().unstack().diff(axis=1)[1]
EXPECTED = GAPS[TIMES] - GAPS[-1]


@pytest.fixture(autouse=True)
def figures():
    matplotlib.use("agg")
    yield
    pyplot.close("all")


def fit(terms="C(rel, contr.treatment(-1)) | unit + year", data=D, **options):
    return bw.regress(f"y ~ {terms}", data, cluster="unit", **options)


@pytest.mark.parametrize(
    "terms",
    [
        "C(rel, contr.treatment(-1)) | unit + year",
        "C(rel) | unit + year",
        "C(far, contr.treatment(base=-1)) | unit + year",
        "label | unit + year",
        "C(near, contr.treatment(-1)) | unit + year",
        "C(far) + C(unit) + C(year)",
        "treated:C(since, contr.treatment(-1)) | unit + year",
        "C(since):flag | unit + year",
        "treated * C(year, Treatment(reference=2002))",
        "C(year, contr.treatment(2002)):treated | unit + year",
        " + ".join(DUMMIES) + " | unit + year",
    ],
)
def test_every_spelling_gives_the_differences_in_differences(terms):
    study = (found := fit(terms)).event_study()
    assert_allclose(study.estimate, EXPECTED)
    assert_allclose(study.times - study.reference_time - 1, TIMES)
    assert kinds(found)[0] == "event-study"


def test_a_term_and_a_reference_can_be_named():
    study = fit("treated:C(date) | unit + year").event_study(reference="2002-01-01")
    assert_allclose(study.estimate, EXPECTED)
    assert study.plot().get_xticklabels()[0].get_text() == "2000-01-01"
    assert_allclose(fit().event_study(reference=-3).estimate[1], -EXPECTED[-3])
    assert_allclose(fit(" + ".join(DUMMIES) + "| unit + year").event_study(DUMMIES).times, TIMES)
    cohorts = fit("C(rel):C(odd) | unit + year", D.assign(odd=UNIT % 2))
    with pytest.raises(MethodError, match="several terms"):
        cohorts.plot("event-study")
    assert len(cohorts.event_study("C(odd)[1]").names) == 5
    with pytest.raises(OptionError, match="no period 7"):
        fit().event_study(reference=7)


def test_the_figure_has_both_bands_and_the_reference_at_zero():
    ax, study = fit().plot(confidence_level=0.9), fit().event_study()
    bars = np.delete([(bar.get_y(), bar.get_y() + bar.get_height()) for bar in ax.patches], 2, 0)
    lines = np.delete(ax.collections[0].get_segments(), 2, axis=0)
    assert_allclose(bars.T, study.interval(0.9, simultaneous=True))
    assert_allclose(lines[..., 1].T, study.interval(0.9))
    assert_allclose(lines[:, 0, 0], TIMES)
    assert_allclose(ax.lines[1].get_xydata(), [[-1, 0]])
    assert len(fit().plot(names=fit().names[1:3]).patches) == 3
    assert np.isfinite(fit().plot(alternative="less").get_ylim()).all()


def test_a_count_outcome_and_the_restricted_bootstrap_draw_one_too():
    counts = D.assign(y=np.exp(D.y - D.unit - YEAR).round())
    poisson = fit("treated * C(year, contr.treatment(2002))", counts, family="poisson")
    assert_allclose(poisson.event_study().estimate, poisson.estimate[-5:])
    for own in (poisson, fit(method="wild-restricted", rng=0)):
        assert len(own.plot().patches) == 6


def test_what_is_no_event_study_is_not_drawn_as_one():
    assert kinds(fit("C(year) + treated"))[0] == "forest"
    with pytest.raises(MethodError, match="runs over periods"):
        fit("treated").plot("event-study")
    everyone = fit(data=D.assign(rel=YEAR - 2 - UNIT % 3))
    assert kinds(everyone)[0] == "forest"
    with pytest.raises(MethodError, match="never treated"):
        everyone.event_study()
