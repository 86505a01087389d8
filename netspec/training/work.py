"""Work on a network, written as if it were the only one, and the loop that does many networks' work side by side.

Work is a generator. It yields each run that it needs of its machine, and is sent the outcome.
"""

import time
from collections.abc import Generator, Iterable
from typing import NamedTuple, TypeAlias, TypeVar

from netspec.arrays import Array
from netspec.backends.machine import Run

T = TypeVar("T")


class RunResult(NamedTuple):
    losses: Array
    seconds_per_update: float  # of all the networks that ran together, so that they keep to one pace


Work: TypeAlias = Generator[Run, RunResult, T]


def side_by_side(works: Iterable[Work[T]]) -> list[T]:
    """Do the work of networks on one backend, giving it the next run of each at once. Return what each returns."""
    going, results = dict(enumerate(works)), dict[int, T]()
    last_results: dict[int, RunResult] = {}
    while True:
        runs: dict[int, Run] = {}
        for number, work in going.items():
            try:
                if number not in results:
                    runs[number] = work.send(last_results[number]) if last_results else next(work)
            except StopIteration as end:
                results[number] = end.value
        if not runs:
            return [results[number] for number in going]
        last_results = dict(zip(runs, _results_of(list(runs.values())), strict=True))


def _results_of(runs: list[Run]) -> list[RunResult]:
    began = time.monotonic()
    losses = runs[0].machine.run(runs)
    seconds = (time.monotonic() - began) / max(map(len, losses))
    return [RunResult(some, seconds) for some in losses]


def alone(work: Work[T]) -> T:
    return side_by_side([work])[0]
