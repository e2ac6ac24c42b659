"""The one way in which kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])


def _compile(function: F, **options: Any) -> F:
    # Without inlining, a fresh kernel calls its callees as first compiled, and a cached one as
    # optimised again with it. Their sums may then be ordered differently, and the last bits differ.
    options |= {
        "nogil": True,
        "error_model": "numpy",
        "no_cfunc_wrapper": True,
        "forceinline": True,
    }
    try:
        return cast(F, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # neither the package nor the home folder can hold a cache
        return cast(F, numba.njit(**options)(function))


def kernel(function: F) -> F:
    """Compile ``function`` on first use, cached on disk and free of the GIL."""
    return _compile(function, fastmath=False)


def simd_kernel(function: F) -> F:
    """A `kernel` whose sums may be reordered, which lets them vectorise. NaN keeps its meaning."""
    return _compile(function, fastmath={"reassoc", "contract", "nsz"})
