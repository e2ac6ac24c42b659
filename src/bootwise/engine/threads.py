"""Holds BLAS to one thread, so that workers do not fight and results never depend on its count."""

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from threadpoolctl import LibController, ThreadpoolController

_lock = threading.Lock()
_holders = 0
_limits = ExitStack()
_limited: set[bool] = set()


@cache
def _libraries(with_scipy: bool) -> list[LibController]:
    """Looking for libraries is slow, and is repeated only once SciPy has loaded its own BLAS."""
    return ThreadpoolController().select(user_api="blas").lib_controllers


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """A context or decorator. The limit is process-wide, so the last holder lifts it."""
    global _holders
    with _lock:
        _holders += 1
        with_scipy = "scipy.linalg" in sys.modules
        if with_scipy not in _limited:
            _limited.add(with_scipy)
            for library in _libraries(with_scipy):  # `limit` would take ten times as long
                if (threads := library.get_num_threads()) != 1:
                    _limits.callback(library.set_num_threads, threads)
                    library.set_num_threads(1)
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if not _holders:
                _limits.close()
                _limited.clear()
