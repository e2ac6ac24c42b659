"""The one way in which kernels are compiled."""

import pickle
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.extending import intrinsic

F = TypeVar("F", bound=Callable[..., Any])


class _Cache(FunctionCache):
    """Numba's disk cache, which compiles afresh if a crash or a full disk has cut a file short."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except (EOFError, pickle.UnpicklingError):
            try:
                self.flush()
            except OSError:
                self.disable()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):  # the kernel is compiled, even if there is no room to keep it
            super().save_overload(sig, data)


def _compile(function: F, **options: Any) -> F:
    # Without inlining, a fresh kernel calls its callees as first compiled, and a cached one as
    # optimised again with it. Their sums may then be ordered differently, and the last bits differ.
    options |= {
        "nogil": True,
        "error_model": "numpy",
        "no_cfunc_wrapper": True,
        "forceinline": True,
    }
    compiled: Any = numba.njit(**options)(function)
    with suppress(RuntimeError):  # neither the package nor the home folder can hold a cache
        compiled._cache = _Cache(function)  # as `cache=True` does, with Numba's own class
    return cast(F, compiled)


def kernel(function: F) -> F:
    """Compile ``function`` on first use, cached on disk and free of the GIL."""
    return _compile(function, fastmath=False)


def simd_kernel(function: F) -> F:
    """A `kernel` whose sums may be reordered, which lets them vectorise. NaN keeps its meaning."""
    return _compile(function, fastmath={"reassoc", "contract", "nsz"})


def _load_flag(context: Any, flag: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = context.make_array(flag)(context, builder, values[0]).data
        return builder.load_atomic(pointer, "monotonic", 1)

    return numba.uint8(flag), generate


# ``flag[0]`` in a kernel, for a flag that another thread raises: a plain read could leave its loop.
is_raised: Any = intrinsic(_load_flag)
