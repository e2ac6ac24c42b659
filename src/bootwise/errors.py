"""What bootwise raises. Each error is a ValueError or a TypeError, and has its facts as fields."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, SupportsInt

__all__ = ["DataError", "Error", "InputTypeError", "MethodError", "OptionError", "SizeError"]


class Error(Exception):
    """The base of the others. Its message reads "``problem`` in row ``row``; ``remedy``".

    Attributes
    ----------
    problem : the rule that was broken, and the value that broke it
    remedy : what to do instead, or ``""``
    row : the position of the row at fault, counting from 0, or None
    column : the name of the column at fault, or None
    option : the name of the argument at fault, or None
    """

    def __init__(
        self,
        problem: str,
        remedy: str = "",
        *,
        row: SupportsInt | None = None,
        column: Any = None,
        option: str | None = None,
    ) -> None:
        super().__init__(problem)
        self.problem, self.remedy = problem, remedy
        self.row, self.column, self.option = None if row is None else int(row), column, option

    def worded(self, place: str | None) -> str:
        """The message, with ``place`` for the row, such as a line of a file."""
        return (
            self.problem + (f" in {place}" if place else "") + (self.remedy and f"; {self.remedy}")
        )

    def __str__(self) -> str:
        column = f", column {self.column}" if isinstance(self.column, int) else ""
        return self.worded(None if self.row is None else f"row {self.row}{column}, counting from 0")


class DataError(Error, ValueError):
    """The data, or the file that holds them, break a rule."""


class OptionError(Error, ValueError):
    """An argument has a value that is not allowed, alone or beside another."""


class MethodError(Error, ValueError):
    """The input is sound, but this method has no valid answer for it. Another may."""


class SizeError(Error, ValueError):
    """The job is past a size limit, or would not fit in memory."""


class InputTypeError(Error, TypeError):
    """An argument, or a column, is of a type that cannot serve."""


def _in_python(name: str, value: object) -> str:
    name = "method" if name == "interval" else name
    if value is None:
        return name
    return f'{name}="{value}"' if value and isinstance(value, str) else f"{name}={value}"


_spelling: ContextVar[Callable[[str, object], str]] = ContextVar("spelling", default=_in_python)


def argument(name: str, value: object = None) -> str:
    """An argument as the reader of an error or a note would type it.

    The ``method`` of `Result.interval` goes by the name ``"interval"``.

    >>> argument("method", "wild"), argument("cluster", ""), argument("n_resamples")
    ('method="wild"', 'cluster=', 'n_resamples')
    """
    return _spelling.get()(name, value)


@contextmanager
def arguments_spelled(spelling: Callable[[str, object], str]) -> Iterator[None]:
    """Have `argument` write in another interface's terms, such as ``--method wild``."""
    token = _spelling.set(spelling)
    try:
        yield
    finally:
        _spelling.reset(token)
