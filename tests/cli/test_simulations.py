from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bootwise as bw
from bootwise.simulation.experiments import EXPERIMENTS

SMALL = "--datasets 10 -B 39 --workers 1"


def test_the_audit_takes_a_family_and_two_clusterings(run_json):
    line = "audit anes96.csv 'vote ~ age' --family binomial --cluster educ --cluster income"
    found = run_json(f"{line} {SMALL}")
    assert [row["name"] for row in found["rows"]] == ["auto", "cr1", "cr2", "cr3"]


def test_the_audit_of_a_formula_is_the_librarys(run_json):
    rows = run_json(f"audit uscrime.csv 'y ~ .' --method residual --method auto {SMALL}")["rows"]
    fit = bw.regress("y ~ .", data=pd.read_csv("uscrime.csv"))
    found = bw.audit(fit, methods=["auto", "residual"], n_datasets=10, n_resamples=39, rng=3)
    assert [row["name"] for row in rows] == ["auto", "residual"]
    assert [row["miss_rate"] for row in rows] == pytest.approx(found.summary().miss_rate.tolist())
    assert all(row["low"] <= row["estimate"] == row["miss_rate"] <= row["high"] for row in rows)


@pytest.mark.parametrize(
    ("options", "title"),
    [
        ("elnino.csv --pca --exclude YEAR -k 2 --name PC2", "PCA"),
        ("anes96.csv --stat median -c age", "median of age"),
        ("anes96.csv -c age --by vote --contrast lift", "Comparison"),
    ],
)
def test_other_audits(run, options, title):
    done = run(f"audit {options} --method auto --datasets 10 --workers 1 --plot audit.svg")
    assert done.status == 0, done.err
    assert title in done.out and "miss_rate_mc" in done.out and "Assumed" in done.err
    assert "intervals that miss" in Path("audit.svg").read_text()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("audit uscrime.csv 'y ~ .' --pca", "a regression cannot take --pca"),
        ("audit uscrime.csv -c y --family poisson", "a statistic cannot take --family"),
        ("audit uscrime.csv -c y --loss huber", "a statistic cannot take --loss"),
        ("audit uscrime.csv --pca --cluster So", "a PCA cannot take --cluster"),
        ("audit uscrime.csv -c y --contrast lift", "need --by"),
        ("audit uscrime.csv 'y ~ .' --name ed", "did you mean 'Ed'"),
        ("reproduce resdual", "did you mean 'residual'"),
        ("reproduce predicted --loss squared", "has no squared loss"),
        ("reproduce pairs --checkpoints saved", "needs --seed"),
    ],
)
def test_refusals(run, line, message):
    done = run(line)
    assert done.status == 1
    assert message in done.err


def test_without_a_name_the_experiments_are_listed(run_json):
    assert [row["name"] for row in run_json("reproduce")["rows"]] == list(EXPERIMENTS)


def test_residual_miss_rates_are_near_the_published_ones_and_resume(run_json):
    line = "reproduce residual --loss squared --workers 1 --checkpoints saved"
    half, whole = run_json(f"{line} --datasets 20"), run_json(f"{line} --datasets 40 --plot a.svg")
    assert half != whole == run_json("reproduce residual --loss squared --workers 1 --datasets 40")
    raw, standardized = (row for row in whole["rows"] if row["kappa"] == 0.5)
    assert raw["estimate"] == pytest.approx(raw["published"], abs=0.04)
    assert standardized["estimate"] == pytest.approx(0.05, abs=0.025)


def test_pairs_width_and_variance_follow_the_theory(run_json):
    rows = run_json("reproduce width variance --loss squared --datasets 30 --workers 1")["rows"]
    width, variance = (row for row in rows if row["kappa"] == 0.3)
    assert width["estimate"] == pytest.approx(1.153, abs=0.04)
    assert abs(variance["estimate"] - 1.323) < 3 * variance["se"] < 0.35


def test_the_maximum_and_the_simplex_have_closed_forms(run_json):
    rows = run_json("reproduce maximum simplex --datasets 40 --workers 1 --report a.html")["rows"]
    found = {row["name"].partition(": ")[2]: row["estimate"] for row in rows}
    assert found["replicates equal to the estimate"] == pytest.approx(1 - np.exp(-1), abs=0.01)
    assert found["miss rate, percentile"] == 1
    x = np.array([1.0, 2, 4])
    assert found["unbiased, value"] == pytest.approx(x.var(ddof=1))
    assert found["plug-in, jackknife s.e."] == pytest.approx(bw.jackknife(x, "var").se)
    influence = (x - x.mean()) ** 2 - x.var()
    assert found["plug-in, delta s.e."] == pytest.approx(np.linalg.norm(influence) / 3, rel=1e-4)


def test_the_null_law_of_the_top_eigenvalue_is_tracy_widom(run_json):
    rows = run_json("reproduce eigenvalue-law --datasets 3 --workers 1 --plot a.svg")["rows"]
    low, middle, high = (r for r in rows if r["rows"] == "Gaussian" and r["kappa"] == 0.3)
    centre, scale = bw.theory.top_eigenvalue_scaling(200, 60)
    assert middle["true"] == pytest.approx(centre - 1.2686 * scale - 1, abs=0.03)
    assert high["estimate"] - low["estimate"] > 2 * (high["true"] - low["true"])
