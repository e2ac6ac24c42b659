"""A confidence interval."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, eq=False)
class Interval:
    """Unpacks as ``low, high``: floats for a scalar estimate and arrays for a vector.

    ``mc_error`` is the Monte Carlo standard error of each limit, as a pair.
    """

    low: Any
    high: Any
    confidence_level: float
    method: str
    mc_error: tuple[Any, Any]

    def __iter__(self) -> Iterator[Any]:
        return iter((self.low, self.high))

    def __len__(self) -> int:
        return 2

    def __getitem__(self, index: int) -> Any:
        return (self.low, self.high)[index]
