"""Dask: sending a task's data to each worker once, and running the graph of a Dask frame."""

import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from typing import Any, Generic, TypeVar

from bootwise.engine.progress import progress_bar
from bootwise.engine.threads import one_blas_thread
from bootwise.errors import OptionError

T = TypeVar("T")

_FAN_IN = 4
_PATIENCE = 10


def active_client() -> Any:
    """The client of the ``joblib.parallel_config(backend="dask")`` in force, or None."""
    if "joblib" not in sys.modules or "distributed" not in sys.modules:
        return None
    from joblib.parallel import get_active_backend

    return getattr(get_active_backend()[0], "client", None)


def dask_backend() -> Any:
    """A new joblib backend like the Dask one in force, with two of its gaps closed."""
    from joblib.parallel import get_active_backend

    active = get_active_backend()[0]

    # In joblib 1.5 this backend still has the method under its old name, and the new one warns.
    submit = vars(type(active)).get("apply_async", type(active).submit)

    class Backend(type(active)):  # type: ignore[misc]
        def effective_n_jobs(self, n_jobs: int) -> int:
            # Given a cluster of one thread, joblib would run everything in this process.
            return max(super().effective_n_jobs(n_jobs), 2)

        def submit(self, func: Any, callback: Any = None) -> Any:
            # Nor does it hear of a task that Dask gives up on, and it would wait for ever.
            future = submit(self, func, callback)
            future.add_done_callback(lambda done: done.exception() and callback(done.exception()))
            return future

    patience = active.wait_for_workers_timeout
    return Backend(client=active.client, wait_for_workers_timeout=patience, **active.submit_kwargs)


@contextmanager
def connected(address: str) -> Iterator[None]:
    """Run all parallel work on the cluster whose scheduler listens at ``address``."""
    try:
        from distributed import Client
    except ImportError:
        raise OptionError("a scheduler needs Dask", 'pip install "bootwise[dask]"') from None
    from joblib import parallel_config

    try:
        client = Client(address, timeout=_PATIENCE, set_as_default=False)
    except (OSError, ValueError) as error:
        raise OptionError(
            f"no Dask scheduler answers at {address!r} ({error})",
            "give the address that `dask scheduler` prints, such as tcp://host:8786",
        ) from None
    with client, parallel_config(backend="dask", client=client):
        yield


class Parcel(Generic[T]):
    """A pickled task, which each process unpickles once, when it is first called."""

    def __init__(self, content: bytes) -> None:
        self._content, self._lock = content, threading.Lock()
        self._task: Callable[..., T] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Parcel, (self._content,)

    def __call__(self, *arguments: Any) -> T:
        import cloudpickle

        with self._lock:
            if self._task is None:
                self._task = cloudpickle.loads(self._content)
        return self._task(*arguments)


@contextmanager
def shared(client: Any, task: Callable[..., Any]) -> Iterator[Any]:
    """A future to pass in place of ``task``, which Dask swaps for the worker's own copy.

    It is submitted, since what is scattered is lost for good with the workers that hold it.
    """
    import cloudpickle
    import dask

    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
        parcel = client.submit(Parcel, cloudpickle.dumps(task), pure=False)
    workers = client.nthreads()
    # Every two seconds Dask drops the copies that outnumber the tasks waiting for them. These
    # tasks wait until they are cancelled, for a resource that no worker has.
    keepers = [client.submit(id, parcel, resources={parcel.key: 1}, pure=False) for _ in workers]
    # Dask sends work to where its data are, so every worker fetches them now.
    fetches = [
        client.submit(id, parcel, workers=[worker], allow_other_workers=True, pure=False)
        for worker in workers
    ]
    try:
        for fetch in fetches:
            fetch.result()
        yield parcel
    finally:
        client.cancel([parcel, *keepers])


def fold_graph(
    task: Callable[[int, Any], T],
    merge: Callable[[T, T], T],
    partitions: Sequence[Any],
    workers: int,
    label: str,
    progress: bool | None,
) -> T:
    """Merge ``task(i, partition)`` over delayed partitions, in a tree that their number fixes.

    Dask runs the graph, so whatever the partitions have in common is computed once.
    """
    from dask import delayed
    from dask.callbacks import Callback

    # As a literal, the task is neither searched for Dask collections nor copied into each call.
    own = delayed([task], traverse=False)
    level = [delayed(_run)(own, at, partition) for at, partition in enumerate(partitions)]
    leaves, done = {leaf.key for leaf in level}, set()
    while len(level) > 1:
        starts = range(0, len(level), _FAN_IN)
        level = [delayed(reduce)(merge, level[at : at + _FAN_IN]) for at in starts]
    with progress_bar(label, len(leaves), progress) as update:

        def finished(key: Any, *_: Any) -> None:
            done.update({key} & leaves)
            update(len(done))

        with Callback(posttask=finished):
            return level[0].compute(scheduler=active_client(), num_workers=workers)


def _run(task: list[Callable[[int, Any], T]], at: int, partition: Any) -> T:
    with one_blas_thread():
        return task[0](at, partition)
