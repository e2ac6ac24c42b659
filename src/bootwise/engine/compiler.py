"""All that touches Numba: how kernels are compiled, cached and bound to BLAS."""

import pickle
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import numba
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.core.caching import FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys
from numba.extending import get_cython_function_address, intrinsic


class _Cache(FunctionCache):
    """Numba's disk cache, which compiles afresh if a crash or a full disk has cut a file short."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # Numba would first import all that it can compile. Machine code needs only its runtime.
        rtsys.initialize(target_context)
        try:
            with self._guard_against_spurious_io_errors():
                return self._load_overload(sig, target_context)
        except (EOFError, pickle.UnpicklingError):
            try:
                self.flush()
            except OSError:
                self.disable()
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):  # the kernel is compiled, even if there is no room to keep it
            super().save_overload(sig, data)


class _Library(JITCodeLibrary):
    """The code of a kernel that other kernels call. They inline it, so it is never assembled."""

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _Callee(Compiler):
    """Numba's pipeline without the machine code, which would take a fifth of the time."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        context = self.state.targetctx  # a copy, for this function alone
        self.state.library = _Library(context.codegen(), "callee")
        context.get_executable = lambda *_: object().__sizeof__  # any new built-in serves as a key


def _jit(function: Callable[..., Any], reordered: bool, **options: Any) -> Any:
    options |= {
        "nogil": True,
        "error_model": "numpy",
        "no_cfunc_wrapper": True,
        "forceinline": True,
    }
    fastmath = {"reassoc", "contract", "nsz"} if reordered else False
    return numba.njit(fastmath=fastmath, **options)(function)


def for_python(function: Callable[..., Any], reordered: bool, routines: Mapping[str, str]) -> Any:
    """``routines`` has the library of each `fortran` routine that cached code may call."""
    for name, library in list(routines.items()):
        address = get_cython_function_address(f"scipy.linalg.cython_{library}", name)
        binding.add_symbol(f"bootwise_{name}", address)
    compiled = _jit(function, reordered)
    with suppress(RuntimeError):  # neither the package nor the home folder can hold a cache
        compiled._cache = _Cache(function)  # as `cache=True` does, with Numba's own class
    return compiled


def for_kernels(function: Callable[..., Any], reordered: bool) -> Any:
    return _jit(function, reordered, no_cpython_wrapper=True, pipeline_class=_Callee)


def _type_of(definition: Callable[..., Any]) -> Any:
    defined, context = intrinsic(definition), cpu_target.typing_context
    context.refresh()
    return context.resolve_value_type(defined)


def atomic_read() -> Any:
    def read(context: Any, flag: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            pointer = context.make_array(flag)(context, builder, values[0]).data
            return builder.load_atomic(pointer, "monotonic", 1)

        return numba.uint8(flag), generate

    return _type_of(read)


def fortran(name: str) -> Any:
    """A routine of BLAS or LAPACK that takes one tuple of arrays, letters, integers and doubles."""
    symbol = f"bootwise_{name}"

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointers = []
        for kind, value in zip(
            signature.args[0], cgutils.unpack_tuple(builder, values[0]), strict=True
        ):
            if isinstance(kind, types.Array):
                pointer = context.make_array(kind)(context, builder, value).data
            else:
                if types.unliteral(kind) == types.int64:
                    value = builder.trunc(value, ir.IntType(32))
                pointer = cgutils.alloca_once_value(builder, value)
            pointers.append(builder.bitcast(pointer, cgutils.voidptr_t))
        prototype = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t] * len(pointers))
        builder.call(cgutils.get_or_insert_function(builder.module, prototype, symbol), pointers)
        return context.get_dummy_value()

    def call(context: Any, arguments: Any) -> Any:
        return types.void(arguments), generate

    return _type_of(call)
