"""The loop over updates, compiled once for all programs: it grows each forest and calls the kernels in a table."""

import inspect
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from netspec.arrays import Array
from netspec.backends.compiling import compiled_over_forests
from netspec.backends.cpu import intrinsics
from netspec.backends.cpu.intrinsics import atomic_add, atomic_load, atomic_swap, call, pointer, swap_float_mode
from netspec.program.forest import Forest, Moments, grow, rows_of_turn, turns
from netspec.program.program import Walk

FIXED_ROWS = -1  # in place of a set of batch rows
_WHOLE, _FORWARD = Walk.WHOLE.value, Walk.FORWARD.value
_FLUSH_DENORMALS = 0x8040  # two bits of the x86 control register
_KERNEL, _ARGUMENTS, _ROW_SET, _ROWS, _SHARE, _SHARES, _PIECES = range(7)  # of a call
_WALK, _FIRST, _END = range(3)  # of a step
_FIXED_ROWS_GRAIN = 16  # a transpose works in squares of up to this
# The board that a network's threads share. What one writes and another polls has a cache line to itself.
_UNCLAIMED, _FIRST_CALL, _LOW, _HIGH, _IS_FIRST_PART, _DONE, IS_OVER, BOARD_WORDS = 0, 1, 2, 3, 4, 16, 32, 48
_POLLS_BEFORE_YIELDING = 2000


class CallTable(NamedTuple):
    # Per call: the kernel, its arguments, its set of rows, their number if that is fixed, which of how many shares of
    # them it takes, and how many calls from this one on are pieces of one operation that can run at once.
    calls: Array
    steps: Array  # per step: its walk, and the range of its calls. Setup and prepare come first.
    frozen_steps: int  # of those that follow them
    has_noise: bool
    feeds: Array  # addresses
    loss: int  # an address
    is_single_precision: bool
    give_way: int  # the address of a function that lets another thread have the core


@register_jitable(_nrt=False)
def _do_piece(piece: Array, low: int, high: int, is_first_part: int) -> None:
    share, shares, grain = piece[_SHARE], piece[_SHARES], _FIXED_ROWS_GRAIN if piece[_ROW_SET] == FIXED_ROWS else 1
    start = low + (high - low) * share // (shares * grain) * grain
    stop = high if share + 1 == shares else low + (high - low) * (share + 1) // (shares * grain) * grain
    call(piece[_KERNEL], piece[_ARGUMENTS], start, stop, is_first_part)


@register_jitable(_nrt=False)
def _work_until(code: CallTable, board: Array, place: int, value: int) -> None:
    """Claim pieces from the board until a word there has a value. A thread that is kept off its core claims none."""
    polls = 0
    while atomic_load(board, place) != value:
        polls += 1
        piece = atomic_add(board, _UNCLAIMED, -1) if atomic_load(board, _UNCLAIMED) > 0 else 0
        if piece > 0:
            _do_piece(code.calls[board[_FIRST_CALL] + piece], board[_LOW], board[_HIGH], board[_IS_FIRST_PART])
            atomic_add(board, _DONE, 1)
            polls = 0
        elif polls > _POLLS_BEFORE_YIELDING and code.give_way:
            call(code.give_way, 0, 0, 0, 0)


@register_jitable(_nrt=False, forceinline=True)
def _walk(code: CallTable, step: int, forest: Forest, ticks: int, is_first_part: bool, board: Array) -> None:
    calls, walk = code.calls, code.steps[step, _WALK]
    for turn in range(1 if walk == _WHOLE else turns(forest, ticks, walk == _FORWARD)):
        low, high = (0, 0) if walk == _WHOLE else rows_of_turn(forest, ticks, walk == _FORWARD, turn)
        at = code.steps[step, _FIRST]
        while at < code.steps[step, _END]:
            if walk == _WHOLE:
                high = calls[at, _ROWS] if calls[at, _ROW_SET] == FIXED_ROWS else forest.rows[calls[at, _ROW_SET]]
            pieces = calls[at, _PIECES]
            if pieces == 1:
                call(calls[at, _KERNEL], calls[at, _ARGUMENTS], low, high, is_first_part)
            else:
                board[_FIRST_CALL], board[_LOW], board[_HIGH], board[_IS_FIRST_PART] = at, low, high, is_first_part
                board[_DONE] = 0
                atomic_swap(board, _UNCLAIMED, pieces - 1)
                _do_piece(calls[at], low, high, is_first_part)
                _work_until(code, board, _DONE, pieces - 1)
            at += pieces


@register_jitable(_nrt=False, forceinline=True)
def _are_equal(a: Array, b: Array) -> bool:
    place = 0
    while place < len(a) and a[place] == b[place]:
        place += 1
    return place == len(a)


def _define_run(forest_source: str) -> Callable[..., int]:
    sources = forest_source, inspect.getsource(intrinsics)

    def run(
        forest: Forest, moments: Moments, batches: Array, code: CallTable, feeds: Array, stop_below: float,
        losses: Array, board: Array, is_helper: bool,
    ) -> int:  # fmt: skip
        """Return how many updates were made. A helper makes none, but takes pieces of the work until it is over."""
        _ = sources
        # A step that has decayed to a denormal number would otherwise cost a hundred cycles on many processors.
        mode = swap_float_mode(-1, _FLUSH_DENORMALS)
        if is_helper:
            _work_until(code, board, IS_OVER, 1)
            swap_float_mode(0, mode)
            return 0
        finish, serial, done, ticks, is_reusable = len(code.steps) - 1, 0, 0, 0, False
        _walk(code, 0, forest, 0, True, board)
        while done < len(batches):
            for feed in range(len(code.feeds)):
                if code.is_single_precision:
                    pointer(code.feeds[feed], np.float32)[0] = feeds[done, feed]
                else:
                    pointer(code.feeds[feed], np.float64)[0] = feeds[done, feed]
            _walk(code, 1, forest, 0, True, board)
            start, stop = 0, batches.shape[1]
            while start < batches.shape[1]:
                is_reused = is_reusable and _are_equal(batches[done], batches[done - 1])
                if not is_reused:
                    stop, ticks, serial = grow(forest, moments, batches[done], start, serial)
                    is_reusable = stop - start == batches.shape[1] and not code.has_noise
                for step in range(2 + code.frozen_steps if is_reused else 2, finish):
                    _walk(code, step, forest, ticks, start == 0, board)
                start = stop
            _walk(code, finish, forest, 0, True, board)
            if code.loss:
                single = code.is_single_precision
                losses[done] = pointer(code.loss, np.float32)[0] if single else pointer(code.loss, np.float64)[0]
            done += 1
            if not stop_below <= losses[done - 1] < np.inf:
                break
        swap_float_mode(0, mode)
        return done

    return run


@cache
def compiled_run() -> Callable[..., int]:
    whole, table, real = np.zeros(1, np.int64), np.zeros((1, 1), np.int64), np.zeros((1, 1))
    return compiled_over_forests(
        _define_run, CallTable(table, table, 0, False, whole, 0, True, 0), real, 0.0, real[0], whole, False
    )
