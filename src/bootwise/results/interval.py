"""A confidence interval."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any


@dataclass(frozen=True, eq=False)
class Interval:
    """Unpacks as ``low, high``: floats for a scalar estimate and arrays for a vector."""

    low: Any
    high: Any
    confidence_level: float
    method: str
    _errors: Callable[[], tuple[Any, ...]] = field(repr=False)

    @cached_property
    def mc_error(self) -> tuple[Any, ...]:
        """The Monte Carlo standard error of each limit, as a pair."""
        return self._errors()

    def __reduce__(self) -> tuple[Any, ...]:
        return Interval, (*self, self.confidence_level, self.method, partial(tuple, self.mc_error))

    def __iter__(self) -> Iterator[Any]:
        return iter((self.low, self.high))

    def __len__(self) -> int:
        return 2

    def __getitem__(self, index: int) -> Any:
        return (self.low, self.high)[index]
