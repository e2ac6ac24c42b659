"""The files in released/ were written by version 0.1.0, with these calls and fewer data sets."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import bootwise as bw
from bootwise.cli import main


def draw(rng):
    return rng.normal(size=(12, 2)), rng.normal(size=12)


def pairs(data, rng):
    return bw.regress(*data, method="pairs", n_resamples=99, rng=rng, workers=1)


def fussy(data, rng):
    if data[1][0] > 0:
        raise ValueError("the first response is positive")
    return {"classical": bw.regress(*data, method="classical"), "noise": {"estimate": rng.random()}}


def simulation(n_datasets, **options):
    procedures = {"pairs": pairs, "fussy": fussy}
    return bw.simulate(draw, 0.0, procedures, n_datasets=n_datasets, workers=1, **options)


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(Path(__file__).with_name("released"), tmp_path / "saved")


def test_a_simulation_resumes(folder):
    path = folder / "simulate.jsonl"
    released = path.read_bytes()
    resumed, whole = simulation(12, checkpoint=path), simulation(12, rng=7)
    assert path.read_bytes().startswith(released)
    assert resumed.errors == whole.errors != {}
    pd.testing.assert_frame_equal(resumed.summary(), whole.summary(), rtol=1e-9)


def test_an_experiment_resumes(folder, tmp_path):
    released = {path: path.read_bytes() for path in folder.glob("normal-*")}
    line = ["reproduce", "width", "--datasets", "4", "-B", "39", "--seed", "7", "--workers", "1"]
    assert main([*line, "--checkpoints", str(folder), "-o", str(tmp_path / "resumed.csv")]) == 0
    assert main([*line, "-o", str(tmp_path / "whole.csv")]) == 0
    assert set(folder.glob("normal-*")) == set(released)
    for path, start in released.items():
        assert path.read_bytes().startswith(start) and path.read_bytes() != start
    resumed, whole = (pd.read_csv(tmp_path / f"{name}.csv") for name in ("resumed", "whole"))
    pd.testing.assert_frame_equal(resumed, whole, rtol=1e-9)
