"""Lets Ctrl-C reach work that Python cannot interrupt: a kernel, or a task on another thread.

Only the main thread hears the signal, and only while it runs Python. So long work goes to threads
that share a flag, which the main thread raises when it stops waiting for them.
"""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")
Flag: TypeAlias = NDArray[np.uint8]

# At up to 1 ns an operation, this many take 0.1 s; starting a thread takes 0.1 ms.
_WORTH_A_THREAD = 1e8
_NEVER = np.zeros(1, np.uint8)

_this_thread = threading.local()


@contextmanager
def stoppable_threads(count: int) -> Iterator[ThreadPoolExecutor]:
    """A pool whose unfinished tasks are told to stop when the context ends."""
    stop = np.zeros(1, np.uint8)
    pool = ThreadPoolExecutor(count, "bootwise", setattr, (_this_thread, "stop", stop))
    try:
        yield pool
    finally:
        stop[0] = 1
        pool.shutdown(cancel_futures=True)


def result_of(future: Future[T]) -> T:
    """Waits in short spells, since on Windows a signal does not end a wait."""
    while True:
        try:
            future.exception(timeout=0.1)
        except TimeoutError:
            continue
        return future.result()


def stop_if_abandoned() -> None:
    """For a long task to call now and then, so that an interrupt need not wait for its end."""
    if getattr(_this_thread, "stop", _NEVER)[0]:
        raise CancelledError


def call_stoppable(kernel: Callable[..., None], *arguments: Any, operations: float) -> None:
    """Call ``kernel(*arguments, stop)``, which must return soon once `jit.is_raised(stop)`.

    ``operations`` is its rough cost. What a stopped kernel leaves in its arguments is never used.
    """
    if operations > _WORTH_A_THREAD and threading.current_thread() is threading.main_thread():
        with stoppable_threads(1) as pool:
            return result_of(pool.submit(call_stoppable, kernel, *arguments, operations=0))
    kernel(*arguments, getattr(_this_thread, "stop", _NEVER))
    stop_if_abandoned()
