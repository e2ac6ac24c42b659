"""Where blocks run: in this thread, on threads, or on joblib's processes or cluster."""

import os
import sys
import time
import warnings
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import nullcontext
from typing import TypeVar

from bootwise.engine.blocks import Block
from bootwise.engine.cluster import active_client, shared
from bootwise.engine.threads import one_blas_thread

T = TypeVar("T")

# Starting processes takes about a second, so shorter jobs that hold the GIL stay in this one.
_WORTH_PROCESSES = 2.0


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
    pool = ThreadPoolExecutor(workers)
    pending: deque[Future[T]] = deque()
    try:
        for block in blocks:
            pending.append(pool.submit(task, block))
            if len(pending) > 4 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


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
    from joblib import Parallel, delayed

    client = active_client()
    with nullcontext(task) if client is None else shared(client, task) as own:
        # Dask drops a worker's copy of the data if no queued task there needs it.
        parallel = Parallel(workers, return_as="generator", pre_dispatch="4 * n_jobs")
        results = parallel(delayed(_run_elsewhere)(own, block) for block in blocks)
        try:
            for result in results:  # noqa: UP028 (`yield from` would close it, with a warning)
                yield result
        finally:
            with warnings.catch_warnings(action="ignore"):  # that unused results are discarded
                results.close()


def _run_elsewhere(task: Callable[[Block], T], block: Block) -> T:
    from joblib import parallel_config

    # The workers are all busy, so a run inside this task stays in it.
    with one_blas_thread(), parallel_config(backend="sequential"):
        return task(block)
