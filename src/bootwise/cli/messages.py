"""Notes and errors on standard error, in the command line's own terms."""

import sys
from collections.abc import Collection

from bootwise.display import printable

_RENAMED = {
    "n_resamples": "resamples",
    "n_components": "components",
    "n_datasets": "datasets",
    "confidence_level": "level",
    "rng": "seed",
    "statistic": "stat",
}


def as_flag(options: Collection[str], name: str, value: object) -> str:
    """A library's argument as it is typed here, such as ``--method wild``, if among ``options``."""
    option = _RENAMED.get(name, name)
    flag = f"--{option.replace('_', '-')}" if option in options else name
    return flag if value is None or value is True or value == "" else f"{flag} {value}"


def describe(error: BaseException) -> str:
    """An error as one line."""
    if isinstance(error, MemoryError):
        return "out of memory; use fewer rows, columns or resamples"
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    text = error.format_message() if hasattr(error, "format_message") else str(error)
    return " ".join(map(str.strip, text.strip().split("\n")))


def say(kind: str, text: str) -> None:
    """Print a line to standard error."""
    print(f"{kind}: {printable(text)}", file=sys.stderr)
