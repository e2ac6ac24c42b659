"""A progress bar on standard error that appears only once work has proved slow."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

_PATIENCE = 1.0


def _someone_is_watching() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


@contextmanager
def progress_bar(label: str, total: int, show: bool | None) -> Iterator[Callable[[int], None]]:
    """Yield a function that takes the amount done so far.

    ``show=None`` shows the bar on a terminal or in a notebook after a second of work.
    """
    wanted = _someone_is_watching() if show is None else show
    due = time.monotonic() + (0 if show else _PATIENCE)
    bar = None

    with ExitStack() as stack:

        def update(done: int) -> None:
            nonlocal bar
            if bar is None and wanted and time.monotonic() >= due:
                from rich.console import Console
                from rich.markup import escape
                from rich.progress import Progress

                # Rich draws in a notebook only through ipywidgets; plain text needs nothing.
                notebook = True if "ipykernel" in sys.modules else None
                console = Console(stderr=True, force_jupyter=False, force_terminal=notebook)
                bar = stack.enter_context(
                    Progress(console=console, transient=not show, redirect_stdout=False)
                )
                bar.add_task(escape(label), total=total)
            if bar is not None:
                bar.update(bar.task_ids[0], completed=done)

        yield update
