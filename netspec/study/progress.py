"""One display of a whole study's progress: a bar on a terminal, plain lines anywhere else."""

import sys
import time
from types import TracebackType
from typing import Self

from tqdm import tqdm

_SECONDS_BETWEEN_LINES = 5.0


class Progress:
    def __init__(self, title: str, updates: int, shown: bool) -> None:
        self._title, self._total, self._shown = title, max(1, updates), shown
        self._last_line = 0.0
        self._first: tuple[float, int] | None = None  # the pace counts from the first update, after any compiling
        self._bar: tqdm | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if self._bar is not None:
            self._bar.close()

    def show(self, done: int) -> None:
        if not self._shown:
            return
        if sys.stderr.isatty():
            if self._bar is None:  # made late, so that a notice about compiling does not land inside it
                layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed}, {remaining} left"
                self._bar = tqdm(total=self._total, desc=self._title, bar_format=layout, smoothing=0.05, leave=False)
            self._bar.update(done - self._bar.n)
        elif self._first is None:
            self._last_line = time.monotonic()
            self._first = (self._last_line, done) if done else None
        elif (now := time.monotonic()) > self._last_line + _SECONDS_BETWEEN_LINES and done > self._first[1]:
            self._last_line = now
            left = tqdm.format_interval((now - self._first[0]) * (self._total - done) / (done - self._first[1]))
            print(
                f"{self._title}: {done / self._total:.0%} of {self._total:,} updates, {left} left",
                file=sys.stderr,
                flush=True,
            )
