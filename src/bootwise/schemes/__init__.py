"""Laws of the observation weights. Pass one, or its name, as ``scheme=``."""

from bootwise.checks import check_choice
from bootwise.schemes.base import Scheme
from bootwise.schemes.blocks import CircularBlocks, MovingBlocks, StationaryBlocks
from bootwise.schemes.parametric import Parametric
from bootwise.schemes.subsets import MOutOfN, Subsample
from bootwise.schemes.weights import Bayesian, Multinomial, Poisson

__all__ = [
    "NAMES",
    "Bayesian",
    "CircularBlocks",
    "MOutOfN",
    "MovingBlocks",
    "Multinomial",
    "Parametric",
    "Poisson",
    "Scheme",
    "StationaryBlocks",
    "Subsample",
    "lookup",
]

_KINDS: list[type[Scheme]] = [Multinomial, Bayesian, Poisson, Subsample, MOutOfN]
_KINDS += [CircularBlocks, MovingBlocks, StationaryBlocks]
_BY_NAME = {kind.name: kind for kind in _KINDS} | {"blocks": CircularBlocks}
NAMES = tuple(_BY_NAME)


def lookup(scheme: str | Scheme) -> Scheme:
    """The scheme of that name with its default options; a scheme is returned as it is."""
    if isinstance(scheme, Scheme):
        return scheme
    if isinstance(scheme, type) and issubclass(scheme, Scheme):
        return scheme()
    return _BY_NAME[check_choice("scheme", scheme, NAMES)]()
