"""Settings for a process that runs one command, and spends most of a small one on imports."""

import atexit
import gc
import os
import sys
from typing import Any


def take_over() -> None:
    """Spare the process from idle BLAS threads, and from searching modules for garbage."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # a run would hold it to that
    modules = len(sys.modules)

    def exempt_imports(phase: str, _: Any) -> None:
        nonlocal modules
        if phase == "start" and len(sys.modules) > modules + 50:
            modules = len(sys.modules)
            gc.freeze()

    gc.set_threshold(100_000)
    gc.callbacks.append(exempt_imports)
    atexit.register(gc.freeze)
