"""Checks of scalar arguments. Each error gives the rule, the value and a remedy."""

from collections.abc import Collection, Sequence
from difflib import get_close_matches
from numbers import Integral, Real

from bootwise.errors import InputTypeError, OptionError, SizeError, argument
from bootwise.memory import available_bytes

# Filling this much memory takes far longer than asking the system whether it is there.
_SMALL_BYTES = 32 * 2**20


def suggestion(value: object, known: Collection[str]) -> str:
    """A remedy that offers the known name closest to ``value``, or ''."""
    folded = {name.casefold(): name for name in known}
    close = get_close_matches(str(value).casefold(), folded, n=1)
    return f"did you mean {folded[close[0]]!r}?" if close else ""


def check_choice(name: str, value: object, choices: Collection[str]) -> str:
    """Return ``value`` if it is one of ``choices``."""
    if isinstance(value, str) and value in choices:
        return value
    listed = ", ".join(map(repr, choices))
    raise OptionError(
        f"{argument(name)} must be one of {listed}, got {value!r}",
        suggestion(value, choices),
        option=name,
    )


def check_names(names: str | Sequence[str], known: Sequence[str]) -> list[int]:
    """Return the places of ``names`` among the ``known`` components of a result."""
    chosen = [names] if isinstance(names, str) else list(names)
    if not chosen:
        raise OptionError("names is empty", "name at least one component", option="names")
    for name in chosen:
        if name not in known:
            problem = f"the result has no component {name!r}"
            raise OptionError(problem, suggestion(name, known), option="names")
    return [known.index(name) for name in chosen]


def check_count(name: str, value: object, minimum: int = 1) -> int:
    """Return ``value`` as an int if it is a whole number of at least ``minimum``."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise InputTypeError(f"{argument(name)} must be a whole number, got {value!r}", option=name)
    if int(value) < minimum:
        raise OptionError(f"{argument(name)} must be at least {minimum}, got {value}", option=name)
    return int(value)


def check_fraction(name: str, value: object) -> float:
    """Return ``value`` as a float if it lies strictly between 0 and 1."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise InputTypeError(
            f"{argument(name)} must be a number in (0, 1), got {value!r}", option=name
        )
    number = float(value)
    if not 0 < number < 1:
        remedy = f"use {number / 100:g}" if 1 < number < 100 else ""
        raise OptionError(
            f"{argument(name)} must lie in (0, 1), got {number:g}", remedy, option=name
        )
    return number


def check_size(what: str, n_values: float, remedy: str) -> None:
    """Refuse, before allocating, to hold ``n_values`` more doubles than there is memory for."""
    needed = 8 * n_values
    if needed > _SMALL_BYTES and needed > (available := available_bytes()):
        raise SizeError(
            f"{what} would need {needed / 2**30:,.2f} GiB, over the limit of "
            f"{available / 2**30:,.2f} GiB of available memory",
            remedy,
        )
