"""Where blocks run: in this thread, on threads, or on joblib's processes or cluster."""

import os
import sys
import time
import warnings
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future
from typing import Any, TypeVar

from bootwise.engine.blocks import Block
from bootwise.engine.cluster import Parcel, active_client, dask_backend, shared
from bootwise.engine.interrupt import result_of, stoppable_threads
from bootwise.engine.threads import one_blas_thread

T = TypeVar("T")

# Starting processes takes about a second, so shorter jobs that hold the GIL stay in this one.
_WORTH_PROCESSES = 2.0
# How often in a row processes are started again after one dies, as Dask does by itself.
_RESTARTS = 2


def available_cores() -> int:
    """The cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def default_workers() -> int:
    """All the cores. On a Dask cluster any number but 1 means all of its workers."""
    return max(available_cores(), 1 if active_client() is None else 2)


def run_blocks(
    task: Callable[[Block], T], blocks: Sequence[Block], workers: int, holds_gil: bool
) -> Generator[T, None, None]:
    """Yield ``task(block)`` for each block, in order."""
    with one_blas_thread():
        if workers == 1 or len(blocks) <= 1:
            yield from map(task, blocks)
        elif _user_chose_backend():
            yield from _on_joblib(task, blocks, workers)
        elif holds_gil:
            yield from _here_until_slow(task, blocks, workers)
        else:
            yield from _on_threads(task, blocks, workers)


def _user_chose_backend() -> bool:
    """Whether a ``joblib.parallel_config(backend=...)`` is in force, whatever we would prefer."""
    if "joblib" not in sys.modules:
        return False
    from joblib.parallel import ThreadingBackend, get_active_backend

    return not isinstance(get_active_backend(prefer="threads")[0], ThreadingBackend)


def _on_threads(
    task: Callable[[Block], T], blocks: Sequence[Block], workers: int
) -> Generator[T, None, None]:
    # joblib's own thread pool polls every 10 ms, longer than a small bootstrap takes.
    pending: deque[Future[T]] = deque()
    with stoppable_threads(workers) as pool:
        for block in blocks:
            pending.append(pool.submit(task, block))
            if len(pending) > 4 * workers:
                yield result_of(pending.popleft())
        while pending:
            yield result_of(pending.popleft())


def _here_until_slow(
    task: Callable[[Block], T], blocks: Sequence[Block], workers: int
) -> Generator[T, None, None]:
    for done, block in enumerate(blocks, start=1):
        began = time.perf_counter()
        yield task(block)
        if (time.perf_counter() - began) * (len(blocks) - done) > _WORTH_PROCESSES:
            yield from _on_joblib(task, blocks[done:], workers)
            return


def _on_joblib(
    task: Callable[[Block], T], blocks: Sequence[Block], workers: int
) -> Generator[T, None, None]:
    from joblib.externals.loky.process_executor import TerminatedWorkerError
    from joblib.parallel import get_active_backend

    if (client := active_client()) is not None:
        with shared(client, task) as parcel:
            yield from _in_parallel(parcel, blocks, workers, dask_backend())
        return
    if not get_active_backend()[0].supports_return_generator:
        yield from _in_rounds(task, blocks, workers)
        return
    done = deaths = 0
    while done < len(blocks):
        try:
            for result in _in_parallel(task, blocks[done:], workers):
                done, deaths = done + 1, 0
                yield result
        except TerminatedWorkerError:
            deaths += 1
            if deaths > _RESTARTS:
                raise


def _in_parallel(
    task: Any, blocks: Sequence[Block], workers: int, backend: Any = None
) -> Generator[Any, None, None]:
    from joblib import Parallel, delayed

    # A long queue, so that no worker waits for the scheduler.
    chosen = {} if backend is None else {"backend": backend, "pre_dispatch": "4 * n_jobs"}
    results = Parallel(workers, return_as="generator", **chosen)(
        delayed(_run_elsewhere)(task, block) for block in blocks
    )
    try:
        for result in results:  # noqa: UP028 (`yield from` would close it, with a warning)
            yield result
    finally:
        with warnings.catch_warnings(action="ignore"):  # that unused results are discarded
            results.close()


def _in_rounds(
    task: Callable[[Block], T], blocks: Sequence[Block], workers: int
) -> Generator[T, None, None]:
    """For a backend such as "multiprocessing", which gives results only when all are done."""
    import cloudpickle
    from joblib import Parallel, delayed

    parcel, size = Parcel[T](cloudpickle.dumps(task)), 8 * workers  # plain pickle refuses a lambda
    with Parallel(workers) as parallel:
        for at in range(0, len(blocks), size):
            yield from parallel(delayed(_run_elsewhere)(parcel, b) for b in blocks[at : at + size])


def _run_elsewhere(task: Callable[[Block], T], block: Block) -> T:
    from joblib import parallel_config

    # The workers are all busy, so a run inside this task stays in it.
    with one_blas_thread(), parallel_config(backend="sequential"):
        return task(block)
