"""A job through each interface, and the time of a plain NumPy loop that does it."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd
from threadpoolctl import threadpool_limits

B = 999


@dataclass
class Job:
    """``command`` leaves out the file, which holds ``data``; None if there is no such command."""

    name: str
    data: pd.DataFrame
    arrays: Callable
    frame: Callable
    command: list[str] | None
    loop: float


def scaled_loop(step, total=1):
    """The time of ``total`` calls of ``step`` on one BLAS thread, from about 10 ms of them."""
    with threadpool_limits(1):
        began, count = time.perf_counter(), 0
        while not count or time.perf_counter() - began < 0.01:
            step()
            count += 1
        return (time.perf_counter() - began) / count * total


def flags(**options):
    return [f"--{name}={value}" for name, value in options.items() if value is not None]
