import os
import signal
import sys
import threading
import time

import numpy as np
import pytest
from joblib import parallel_config
from numpy.testing import assert_array_equal
from threadpoolctl import threadpool_info

from bootwise.engine.blocks import BLOCK_BYTES, block_size
from bootwise.engine.interrupt import call_stoppable
from bootwise.engine.jit import is_raised, kernel
from bootwise.engine.run import Run


def double(x):
    return 2 * x


def spin(started, stop):
    started[0] = 1
    while not is_raised(stop):
        pass


def draws(block):
    return block.generator().random(block.size)


def test_a_seed_gives_the_same_blocks_on_any_workers_and_streams_differ():
    one, three = (Run.start(7, workers).stack(draws, 1000, 30) for workers in (1, 3))
    assert_array_equal(one, three)
    assert len(np.unique(one)) == 1000
    assert not np.isin(Run.start(7).stack(draws, 1000, 30, stream="other"), one).any()


@pytest.mark.parametrize("rng", [None, np.random.default_rng(0), np.random.RandomState(0)])
def test_a_generator_advances_and_the_recorded_seed_repeats_the_run(rng):
    first, second = Run.start(rng), Run.start(rng)
    assert first.seed != second.seed
    assert_array_equal(Run.start(first.seed).stack(draws, 9, 4), first.stack(draws, 9, 4))


@pytest.mark.parametrize("arguments", [(-1,), ("a",), (0, 0), (0, 1.5)])
def test_bad_seeds_and_workers(arguments):
    with pytest.raises((ValueError, TypeError), match=r"rng|workers"):
        Run.start(*arguments)


def test_blocks_fit_the_memory_budget():
    assert block_size(10**6, seconds_each=1e-9, bytes_each=2**20) == BLOCK_BYTES // 2**20
    assert block_size(10, seconds_each=1e-9, bytes_each=10 * BLOCK_BYTES) == 1


def test_blas_has_one_thread_inside_a_run_and_its_own_after():
    def threads(block=None):
        return [lib["num_threads"] for lib in threadpool_info() if lib["user_api"] == "blas"]

    before = threads()
    assert all(set(counts) <= {1} for counts in Run.start(0, 2).map(threads, 4, 1))
    assert threads() == before


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_an_interrupt_abandons_the_remaining_blocks():
    started = []

    def task(block):
        started.append(block.start)
        if block.start == 3:
            os.kill(os.getpid(), signal.SIGINT)
        time.sleep(0.01)

    threads = threading.active_count()
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            list(Run.start(0, 2).map(task, 10_000, 1))
    finally:
        signal.signal(signal.SIGINT, previous)
    assert len(started) < 50 and threading.active_count() <= threads + 1


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
@pytest.mark.parametrize("workers", [1, 2])
def test_an_interrupt_stops_a_kernel_that_would_never_end(workers, tmp_path, monkeypatch):
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    started, endless = np.zeros(1), kernel(spin)

    def press():
        while not started[0]:
            time.sleep(0.01)
        os.kill(os.getpid(), signal.SIGINT)

    def task(block):
        call_stoppable(endless, started, operations=np.inf)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            threading.Thread(target=press, daemon=True).start()
            list(Run.start(0, workers).map(task, 4, 1))
    finally:
        signal.signal(signal.SIGINT, previous)


def test_progress_goes_to_standard_error_and_only_when_wanted(capsys):
    Run.start(0).stack(draws, 10, 2)
    assert capsys.readouterr() == ("", "")
    Run.start(0, progress=True).stack(draws, 10, 2)
    out, err = capsys.readouterr()
    assert out == "" and "100%" in err


@pytest.mark.parametrize("backend", ["multiprocessing", "loky", "threading", "sequential"])
def test_every_joblib_backend_gives_the_same_draws(backend):
    with parallel_config(backend=backend):
        ours = Run.start(7, 2).stack(lambda block: block.generator().random(block.size), 100, 3)
    assert_array_equal(ours, Run.start(7, 1).stack(draws, 100, 3))


@pytest.mark.parametrize(("ending", "share"), [("nbi", 0), ("nbi", 0.5), ("nbc", 0), ("nbc", 0.5)])
def test_a_cache_file_that_is_cut_short_is_compiled_again(tmp_path, monkeypatch, ending, share):
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))

    def hits():
        compiled = kernel(double)
        assert compiled(2.0) == 4
        return sum(compiled.compiled.stats.cache_hits.values())

    assert (hits(), hits()) == (0, 1)
    (path,) = tmp_path.rglob(f"*.{ending}")
    os.truncate(path, int(share * path.stat().st_size))
    assert (hits(), hits()) == (0, 1)
