"""Writing files so that a failure leaves the old ones whole."""

import os
import shutil
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from bootwise.errors import OptionError


def check_writable(path: Path) -> None:
    """Refuse a destination before the work is done, not after."""
    if path.is_dir():
        raise OptionError(f"cannot write {path}: it is a folder", "name a file")
    if not is_stream(path) and not path.resolve().parent.is_dir():
        raise OptionError(f"cannot write {path}: the folder {path.parent} does not exist")
    needed = [path] if path.exists() else []
    needed += [] if is_stream(path) else [path.resolve().parent]
    if not all(os.access(place, os.W_OK) for place in needed):
        raise OptionError(f"cannot write {path}: permission denied")


def save(contents: Mapping[Path, bytes]) -> None:
    """Write every file beside its destination, and only then move them all into place."""
    moves = {}
    with ExitStack() as stack:
        for path, content in contents.items():
            if is_stream(path):
                path.write_bytes(content)
                continue
            target = path.resolve()
            folder = stack.enter_context(TemporaryDirectory(dir=target.parent, prefix=".bootwise"))
            draft = Path(folder, target.name)
            draft.write_bytes(content)
            if target.exists():
                shutil.copymode(target, draft)
            moves[draft] = target
        for draft, target in moves.items():
            draft.replace(target)


def is_stream(path: Path) -> bool:
    """A pipe or device, which cannot be replaced."""
    return path.exists() and not path.is_file()
