"""Notes and errors on standard error, in the command line's own terms."""

import re
import sys

from bootwise.display import printable

_FLAGS = {
    "n_resamples": "--resamples",
    "confidence_level": "--level",
    "n_components": "--components",
    "freq_weights": "--freq-weights",
    **{name: f"--{name}" for name in ("method", "scheme", "loss", "cluster", "strata", "weights")},
}
_KEYWORD = re.compile(rf"""\b({"|".join(_FLAGS)})=(["']?)([\w.-]*\w|)\2""")
_INTERVALS = ("percentile", "basic", "normal", "bca", "studentized", "abc")


def in_flags(text: str) -> str:
    """The library's advice, such as ``use method="wild"``, as ``use --method wild``."""

    def flag(found: re.Match[str]) -> str:
        name, _, value = found.groups()
        is_interval = name == "method" and (
            value in _INTERVALS or "interval is not defined" in text
        )
        return f"{'--interval' if is_interval else _FLAGS[name]} {value}".rstrip()

    text = text.replace('nan_policy="omit"', "--nan-policy omit")
    text = re.sub(r"\b(n_resamples|confidence_level|n_components)\b(?![='])", r"\1=", text)
    return _KEYWORD.sub(flag, text)


def describe(error: BaseException) -> str:
    """An error as one line."""
    if isinstance(error, MemoryError):
        return "out of memory; use fewer rows, columns or resamples"
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    text = error.format_message() if hasattr(error, "format_message") else str(error)
    return in_flags(re.sub(r"\s*\n\s*", " ", text.strip()))


def say(kind: str, text: str) -> None:
    """Print a line to standard error."""
    print(f"{kind}: {printable(text)}", file=sys.stderr)
