"""A small vocabulary over llvmlite, in which a kernel reads like the loops that it is.

Every kernel is called as kernel(arguments, low, high, is_first_part): it works on rows low to high, and
`arguments` points at 64-bit integers whose meaning is the kernel's own.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir

from netspec.backends.cpu.kernels import jit

I8, I32, I64, POINTER = ir.IntType(8), ir.IntType(32), ir.IntType(64), ir.PointerType()
KERNEL = ir.FunctionType(ir.VoidType(), [POINTER, I64, I64, I64])
Vector = Any  # an llvmlite value
NARROWEST = 16  # bytes: the smallest vector, of which a register holds one for each of several rows


class Int:
    """An integer, a truth value or an address in the kernel being built. Addresses count bytes."""

    def __init__(self, builder: ir.IRBuilder, value: Any) -> None:
        self.builder, self.value = builder, value

    def _apply(self, method: Any, other: Int | int) -> Int:
        return Int(self.builder, method(self.value, _raw(other)))

    def __add__(self, other: Int | int) -> Int:
        if isinstance(self.value.type, ir.PointerType):
            return Int(self.builder, self.builder.gep(self.value, [_raw(other)], source_etype=I8))
        return self._apply(self.builder.add, other)

    def __sub__(self, other: Int | int) -> Int:
        return self._apply(self.builder.sub, other)

    def __mul__(self, other: Int | int) -> Int:
        return self._apply(self.builder.mul, other)

    def __floordiv__(self, other: int) -> Int:
        return self._apply(self.builder.udiv, other)

    def __or__(self, other: Int) -> Int:
        return self._apply(self.builder.or_, other)

    def __and__(self, other: Int | int) -> Int:
        return self._apply(self.builder.and_, other)

    def compare(self, relation: str, other: Int | int) -> Int:
        return Int(self.builder, self.builder.icmp_signed(relation, self.value, _raw(other)))

    def choose(self, then: Int | int, otherwise: Int | int) -> Int:
        return Int(self.builder, self.builder.select(self.value, _raw(then), _raw(otherwise)))

    def at_most(self, other: Int | int) -> Int:
        return self.compare("<", other).choose(self, other)

    def integer(self, position: Int | int, bits: int = 64) -> Int:
        """Read an element of the array of integers at this address."""
        loaded = self.builder.load((self + position * (bits // 8)).value, typ=ir.IntType(bits))
        return Int(self.builder, self.builder.sext(loaded, I64))

    def as_address(self) -> Int:
        return Int(self.builder, self.builder.inttoptr(self.value, POINTER))


def _raw(value: Int | int) -> Any:
    return value.value if isinstance(value, Int) else I64(value)


class Matrix(NamedTuple):
    address: Int
    stride: Int

    def row(self, number: Int | int) -> Int:
        return self.address + self.stride * number


class Variable:
    """A vector that a loop can change. LLVM keeps it in a register."""

    def __init__(self, kernel: Kernel, start: Vector) -> None:
        self.builder = kernel.builder
        with self.builder.goto_entry_block():
            self.slot = self.builder.alloca(start.type)
        self.set(start)

    def get(self) -> Vector:
        return self.builder.load(self.slot)

    def set(self, value: Vector) -> None:
        self.builder.store(value, self.slot)


class Kernel:
    def __init__(self, dtype: np.dtype[Any]) -> None:
        self.dtype = dtype
        self.vector_bytes = jit.vector_registers()[0]
        self.lanes = self.vector_bytes // dtype.itemsize
        self.scalar = ir.FloatType() if dtype.itemsize == 4 else ir.DoubleType()
        self.vector = ir.VectorType(self.scalar, self.lanes)
        self.module = ir.Module()
        self.function = ir.Function(self.module, KERNEL, jit.ENTRY)
        self.function.attributes.add("nounwind")
        self.builder = ir.IRBuilder(self.function.append_basic_block())
        self.arguments, self.low, self.high, first_part = (Int(self.builder, value) for value in self.function.args)
        self.is_later_part = first_part.compare("==", 0)
        self._arguments_read = 0

    def argument(self) -> Int:
        """Read the next argument."""
        self._arguments_read += 1
        return self.arguments.integer(self._arguments_read - 1)

    def address_argument(self) -> Int:
        return self.argument().as_address()

    def matrix_argument(self) -> Matrix:
        return Matrix(self.address_argument(), self.argument())

    def finish(self) -> ir.Module:
        self.builder.ret_void()
        return self.module

    @contextmanager
    def loop(self, start: Int | int, stop: Int | int, step: int = 1) -> Iterator[Int]:
        """Afterwards the counter holds its first value that was not below `stop`, for another loop to go on from."""
        builder, before = self.builder, self.builder.block
        test, body, after = (builder.append_basic_block() for _ in range(3))
        builder.branch(test)
        builder.position_at_end(test)
        counter = Int(builder, builder.phi(I64))
        counter.value.add_incoming(_raw(start), before)
        builder.cbranch(counter.compare("<", stop).value, body, after)
        builder.position_at_end(body)
        yield counter
        counter.value.add_incoming((counter + step).value, builder.block)
        builder.branch(test)
        builder.position_at_end(after)

    @contextmanager
    def with_lanes(self, lanes: int) -> Iterator[None]:
        """Make vectors so wide. For those wider than a register, LLVM interleaves the instructions for each part."""
        usual = self.lanes, self.vector
        self.lanes, self.vector = lanes, ir.VectorType(self.scalar, lanes)
        yield
        self.lanes, self.vector = usual

    def when(self, condition: Int) -> AbstractContextManager[None]:
        return self.builder.if_then(condition.value)

    def call_on_row(self, kernel: Int, arguments: Int, row: Int) -> None:
        given = [arguments.as_address().value, row.value, (row + 1).value, I64(1)]
        self.builder.call(self.builder.inttoptr(kernel.value, KERNEL.as_pointer()), given)

    def constant(self, value: float) -> Vector:
        return ir.Constant(self.vector, [float(value)] * self.lanes)

    def load(self, address: Int, lanes: int | None = None) -> Vector:
        vector = ir.VectorType(self.scalar, lanes or self.lanes)
        return self.builder.load(address.value, typ=vector, align=self._alignment(vector))

    def store(self, address: Int, value: Vector) -> None:
        self.builder.store(value, address.value, align=self._alignment(value.type))

    def prefetch(self, address: Int) -> None:
        """Ask for a line to be brought into the second-level cache. Any address is safe."""
        self._call("llvm.prefetch.p0", ir.VoidType(), [address.value, I32(0), I32(2), I32(1)])

    def load_joined(self, addresses: Sequence[Int]) -> Vector:
        """Return a vector with an equal part from each address."""
        return self.joined([self.load(address, self.lanes // len(addresses)) for address in addresses])

    def store_split(self, addresses: Sequence[Int], value: Vector) -> None:
        for address, part in zip(addresses, self.split(value, len(addresses)), strict=True):
            self.store(address, part)

    def _alignment(self, vector: ir.VectorType) -> int:
        return min(self.vector_bytes, vector.count * self.dtype.itemsize)

    def broadcast(self, address: Int) -> Vector:
        """Return a vector with the number at an address in every lane."""
        return self.splat(self.builder.load(address.value, typ=self.scalar))

    def splat(self, value: Any) -> Vector:
        blank = ir.Constant(ir.VectorType(value.type, self.lanes), ir.Undefined)
        return self.shuffle(self.builder.insert_element(blank, value, I32(0)), blank, [0] * self.lanes)

    def shuffle(self, a: Vector, b: Vector, lanes: list[int]) -> Vector:
        return self.builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(I32, len(lanes)), lanes))

    def pick(self, vector: Vector, lanes: Iterable[int]) -> Vector:
        return self.shuffle(vector, vector, list(lanes))

    def joined(self, vectors: Sequence[Vector]) -> Vector:
        """Return vectors of one size end to end. Their number is a power of two."""
        if len(vectors) == 1:
            return vectors[0]
        a, b = self.joined(vectors[: len(vectors) // 2]), self.joined(vectors[len(vectors) // 2 :])
        return self.shuffle(a, b, list(range(2 * a.type.count)))

    def split(self, vector: Vector, count: int) -> list[Vector]:
        lanes = vector.type.count // count
        return [self.pick(vector, range(first, first + lanes)) for first in range(0, count * lanes, lanes)]

    def lanes_below(self, limit: Int, numbers: Sequence[int]) -> Vector:
        """Return a mask of the lanes whose numbers are below a limit."""
        limits = self.splat(self.builder.trunc(limit.value, I32))
        return self.builder.icmp_signed("<", ir.Constant(limits.type, list(numbers)), limits)

    def intrinsic(self, name: str, *operands: Vector) -> Vector:
        return self._call(f"llvm.{name}.v{self.lanes}f{8 * self.dtype.itemsize}", self.vector, operands)

    def _call(self, name: str, result: ir.Type, operands: Sequence[Any]) -> Any:
        signature = ir.FunctionType(result, [operand.type for operand in operands])
        return self.builder.call(self.module.globals.get(name) or ir.Function(self.module, signature, name), operands)

    def multiply_add(self, a: Vector, b: Vector, c: Vector) -> Vector:
        return self.intrinsic("fmuladd", a, b, c)
