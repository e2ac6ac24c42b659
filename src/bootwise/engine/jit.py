"""The one way in which kernels are defined. Numba, which is slow to load, waits for their use."""

from collections.abc import Callable
from functools import cached_property, update_wrapper
from importlib import import_module
from types import ModuleType
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])

_ROUTINES: dict[str, str] = {}


def _compiler() -> ModuleType:
    from bootwise.engine import compiler

    return compiler


class Kernel:
    """A function that is compiled on first use, cached on disk and free of the GIL."""

    def __init__(self, function: Callable[..., Any], reordered: bool) -> None:
        update_wrapper(self, function)
        self.function, self.reordered = function, reordered

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self.compiled(*arguments, **options)

    def __reduce__(self) -> str:
        return self.function.__qualname__

    @cached_property
    def compiled(self) -> Any:
        return _compiler().for_python(self.function, self.reordered, _ROUTINES)

    @cached_property
    def _inlined(self) -> Any:
        return _compiler().for_kernels(self.function, self.reordered)

    @property
    def _numba_type_(self) -> Any:
        """What Numba looks for when another kernel calls this one."""
        return self._inlined._numba_type_


class Intrinsic:
    """Machine code that only kernels can call: ``compiler.name(*arguments)`` writes it."""

    def __init__(self, name: str, *arguments: Any) -> None:
        self.name, self.arguments = name, arguments

    @cached_property
    def _numba_type_(self) -> Any:
        return getattr(_compiler(), self.name)(*self.arguments)


def kernel(function: F) -> F:
    """Make ``function`` a `Kernel`."""
    return cast(F, Kernel(function, reordered=False))


def simd_kernel(function: F) -> F:
    """A `kernel` whose sums may be reordered, which lets them vectorise. NaN keeps its meaning."""
    return cast(F, Kernel(function, reordered=True))


def routine(library: str, name: str) -> Any:
    """A routine of SciPy's ``"blas"`` or ``"lapack"``, for kernels; see `compiler.fortran`."""
    import_module(f"scipy.linalg.cython_{library}")  # before `one_blas_thread` looks for it
    _ROUTINES[name] = library
    return Intrinsic("fortran", name)


# ``flag[0]`` in a kernel, for a flag that another thread raises: a plain read could leave its loop.
is_raised: Any = Intrinsic("atomic_read")
# ``(table, picks, size, out)`` does
# ``out += table[picks[:size]].sum(axis=0)``, for 1, 2, 4 or 8 columns.
add_picked_rows: Any = Intrinsic("add_picked_rows")
