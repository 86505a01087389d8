"""A program, and the contents that one network gives it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum

import numpy as np

from netspec.arrays import Array, SparseTable
from netspec.program.ops import SERIAL, Buffer, Fused, Gather, Index, Op, Rows, ops_of


class Walk(Enum):
    WHOLE = 0  # each operation on all its rows at once
    FORWARD = 1  # all the operations on one tick's nodes, then on the next tick's
    BACKWARD = 2


@dataclass(frozen=True)
class Step:
    walk: Walk
    work: tuple[Op | Fused, ...]

    @property
    def ops(self) -> list[Op]:
        return [op for work in self.work for op in ops_of(work)]


@dataclass(frozen=True)
class Program:
    setup: Step  # once
    prepare: Step  # before each batch
    batch: tuple[Step, ...]  # for each part of the batch
    finish: Step  # after it
    observed: dict[str, Buffer]  # what can be read and written between runs, by name
    state: tuple[str, ...]  # those of them that one batch leaves for the next
    feeds: tuple[Buffer, ...] = ()  # numbers that the host gives for each update
    loss: Buffer | None = None
    frozen_steps: int = 0  # so many of `batch` may be skipped when its rows are those of the update before

    @property
    def steps(self) -> tuple[Step, ...]:
        return self.setup, self.prepare, *self.batch, self.finish

    @property
    def has_noise(self) -> bool:
        """Tell whether the program reads noise, which makes a batch that comes again need a forest of its own."""
        return any(isinstance(op, Gather) and op.index == SERIAL for op in self.ops())

    def ops(self) -> Iterator[Op]:
        return (op for step in self.steps for op in step.ops)

    def __str__(self) -> str:
        """List the operations by when they run. Those that are fused are bracketed together."""
        titles = [
            "once",
            "before each batch",
            *(f"for each part, {step.walk.name.lower()}" for step in self.batch),
            "after it",
        ]
        lines = []
        for title, step in zip(titles, self.steps, strict=True):
            if step.work:
                lines.append(f"{title}:")
            for work in step.work:
                lines += [f"  {'| ' if isinstance(work, Fused) else ''}{op}" for op in ops_of(work)]
        return "\n".join(lines)

    def stored_buffers(self) -> list[Buffer]:
        private = {b for step in self.steps for work in step.work if isinstance(work, Fused) for b in work.private}
        used = [buffer for op in self.ops() for buffer in (*op.reads, op.out)]
        return [b for b in dict.fromkeys([*self.observed.values(), *self.feeds, *used]) if b not in private]


@dataclass
class Contents:
    """Everything that differs between two networks that run the same program."""

    first_moment: Array  # per item, and then the total
    is_stream: bool
    prefix: Array | None = None
    values: dict[str, Array] = field(default_factory=dict)  # by buffer; the others start at 0
    sparse: dict[str, SparseTable] = field(default_factory=dict)
    selections: dict[Rows, Array] = field(default_factory=dict)  # which moments have a row in the set
    lookups: dict[Index, Array] = field(default_factory=dict)  # per moment, or per query
    queries: Array = field(default_factory=lambda: np.zeros((2, 0), np.int32))  # each moment's first, and how many
