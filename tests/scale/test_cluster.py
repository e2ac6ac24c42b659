"""On a real cluster of separate processes."""

import json
import os
import socket
import time
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pytest
from distributed import Client, KilledWorker, LocalCluster
from joblib import parallel_config
from numpy.testing import assert_array_equal

import bootwise as bw
from bootwise.cli import main
from bootwise.engine.cluster import shared
from bootwise.engine.run import Run


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "processes": True, "host": "127.0.0.1"}
    quiet = {"dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with LocalCluster(**options, **quiet) as cluster, Client(cluster, set_as_default=False) as own:
        yield own


def on(client):
    return parallel_config(backend="dask", client=client)


def test_the_same_bits_on_threads_processes_and_dask(client, visits, folder):
    path, few = folder(visits), visits[:3000]
    frame = dd.from_pandas(visits[["y", "user"]].astype({"user": str}), npartitions=5)

    def answers(workers):
        options = {"rng": 1, "workers": workers, "n_resamples": 399}
        return [
            bw.bootstrap(visits.y, "var", **options).replicates,
            bw.bootstrap(few.y, lambda y: y.abs().mean(), **options).replicates,
            bw.regress("y ~ x + site", few, method="wild", **options).replicates,
            bw.bootstrap(bw.parquet(path, "y"), "mean", cluster="user", **options).replicates,
            bw.bootstrap(frame, "mean", cluster="user", **options).replicates,
        ]

    alone, runs = answers(1), [answers(2)]
    for backend in (lambda: parallel_config(backend="loky"), lambda: on(client)):
        with backend():
            runs.append(answers(2))
    for run in runs:
        for ours, theirs in zip(run, alone, strict=True):
            assert_array_equal(ours, theirs)


def test_studies_and_audits(client):
    x = np.random.default_rng(0).normal(size=(40, 4))
    fit = bw.regress(x[:, 1:], x[:, 0])

    def tables(workers):
        mean = {"mean": lambda data, rng: bw.bootstrap(data, "mean", n_resamples=199, rng=rng)}
        options = {"n_datasets": 20, "rng": 0, "workers": workers}
        study = bw.simulate(lambda rng: rng.normal(size=20), 0.0, mean, **options)
        return study.summary(), bw.audit(fit, methods="classical", **options).summary()

    alone = tables(1)
    with on(client):
        assert all(ours.equals(theirs) for ours, theirs in zip(tables(None), alone, strict=True))


def fetches(client):
    """How many parcels the workers have fetched from each other."""

    def fetched(dask_worker):
        keys = [key for transfer in dask_worker.transfer_incoming_log for key in transfer["keys"]]
        return sum(str(key).startswith("Parcel") for key in keys)

    return sum(client.run(fetched).values())


def test_the_data_go_to_each_worker_once(client):
    data = np.random.default_rng(0).random(2**20)

    def task(block):
        return os.getpid(), id(data), data[block.start]

    before = fetches(client)
    with on(client):
        seen = list(Run.start(0).map(task, 200, 1))
    assert [value for *_, value in seen] == list(data[:200])
    assert len({(process, copy) for process, copy, _ in seen}) == 2
    assert len({process for process, *_ in seen} - {os.getpid()}) == 2
    # One worker has them from the scheduler, and the other from that one.
    assert fetches(client) - before == 1


def test_idle_workers_keep_the_data_when_dask_tidies_its_memory(client):
    with shared(client, abs) as parcel:
        before = fetches(client)
        client.amm.run_once()
        for worker in client.nthreads():
            client.submit(id, parcel, workers=[worker], pure=False).result()
        assert fetches(client) == before


def test_an_error_comes_back_as_it_is(client, visits, folder):
    with on(client), pytest.raises(ValueError, match="weights must not be negative"):
        bw.bootstrap(bw.parquet(folder(visits), "y"), "mean", weights="x")


def test_the_command_line_takes_a_scheduler(client, visits, folder, capsys):
    line = ["estimate", str(folder(visits)), "-c", "y", "--seed", "1", "--format", "json"]

    def executed():
        return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())

    assert main(line) == 0
    alone, before = json.loads(capsys.readouterr().out), executed()
    assert main([*line, "--scheduler", client.scheduler.address]) == 0
    assert json.loads(capsys.readouterr().out) == alone and executed() > before


def test_a_scheduler_that_does_not_answer(visits, folder, capsys, monkeypatch):
    monkeypatch.setattr("bootwise.engine.cluster._PATIENCE", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        assert main(["estimate", str(folder(visits)), "-c", "y", "--scheduler", address]) == 1
    assert "no Dask scheduler answers" in capsys.readouterr().err


@pytest.mark.parametrize("backend", ["loky", "dask"])
def test_the_same_replicates_after_a_worker_is_killed(client, visits, tmp_path, backend):
    x, home, mark, calls = visits.y.to_numpy()[:500], os.getpid(), str(tmp_path / "killed"), []

    def fatal_once(sample):
        calls.append(None)
        if os.getpid() != home and len(calls) > 150 and not Path(mark).exists():
            Path(mark).touch()
            os._exit(1)
        return np.abs(sample).mean()

    with on(client) if backend == "dask" else parallel_config(backend=backend):
        survived = bw.bootstrap(x, fatal_once, n_resamples=1999, rng=0, workers=2)
    assert Path(mark).exists()
    alone = bw.bootstrap(x, fatal_once, n_resamples=1999, rng=0, workers=1)
    assert_array_equal(survived.replicates, alone.replicates)


def test_one_worker_does_the_work_and_a_fatal_task_is_an_error(client):
    client.wait_for_workers(2)
    client.cluster.scale(1)
    while len(client.nthreads()) > 1:
        time.sleep(0.02)
    client.cluster.scheduler.allowed_failures = 0
    with on(client):
        assert os.getpid() not in Run.start(0).map(lambda block: os.getpid(), 4, 1)
        with pytest.raises(KilledWorker):
            list(Run.start(0).map(lambda block: os._exit(1), 2, 1))
