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
    """The code of a kernel that another calls, which inlines, optimises and assembles it."""

    reordered = False

    def _optimize_final_module(self) -> None:
        if self.reordered:  # once inlined, its sums would not always vectorise
            super()._optimize_final_module()

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _Callee(Compiler):
    """Numba's pipeline without the machine code, which it would make again for each caller."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        context = self.state.targetctx  # a copy, for this function alone
        self.state.library = _Library(context.codegen(), "callee")
        self.state.library.reordered = bool(self.state.flags.fastmath)
        context.get_executable = lambda *_: object().__sizeof__  # any new built-in serves as a key


def _jit(function: Callable[..., Any], reordered: bool, **options: Any) -> Any:
    # A callee that is not inlined would be the copy in whichever kernel was loaded first.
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


def add_picked_rows() -> Any:
    """A row is one vector, which Numba would add a number at a time. Arrays must be contiguous."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        table, picks, out = (
            context.make_array(signature.args[at])(context, builder, values[at]) for at in (0, 1, 3)
        )
        size, whole = values[2], values[2].type

        def add(total: Any, source: Any) -> None:
            row = builder.load(builder.bitcast(source, total.type), align=8)
            builder.store(builder.fadd(builder.load(total), row), total)

        def picked(i: Any, lanes: int) -> Any:
            row = builder.zext(builder.load(builder.gep(picks.data, [i])), whole)
            return builder.gep(table.data, [builder.mul(row, whole(lanes))])

        for lanes in (1, 2, 4, 8):
            with builder.if_then(builder.icmp_signed("==", out.nitems, whole(lanes))):
                zeros = ir.VectorType(ir.DoubleType(), lanes)(None)
                # Four sums, so that no addition waits for the last.
                sums = [cgutils.alloca_once_value(builder, zeros) for _ in range(4)]
                with cgutils.for_range(builder, builder.lshr(size, whole(2))) as loop:
                    for k, total in enumerate(sums):
                        i = builder.add(builder.mul(loop.index, whole(4)), whole(k))
                        add(total, picked(i, lanes))
                with cgutils.for_range(builder, builder.and_(size, whole(3))) as loop:
                    add(
                        sums[0], picked(builder.sub(builder.sub(size, whole(1)), loop.index), lanes)
                    )
                for total, part in ((0, sums[1]), (2, sums[3]), (0, sums[2]), (0, out.data)):
                    add(sums[total], part)
                builder.store(builder.load(sums[0]), builder.bitcast(out.data, sums[0].type), 8)

    def call(context: Any, table: Any, picks: Any, size: Any, out: Any) -> Any:
        return types.void(table, picks, types.int64, out), generate

    return _type_of(call)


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
