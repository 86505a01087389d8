"""Work on a network, written as if it were the only one, and the loop that does many networks' work side by side.

Work is a generator. It yields each run that it needs of its machine, and is sent the outcome.
"""

import time
from collections.abc import Generator, Iterable
from typing import NamedTuple, TypeAlias, TypeVar

from netspec.arrays import Array
from netspec.backends.machine import Run

T = TypeVar("T")


class Outcome(NamedTuple):
    losses: Array
    seconds_per_update: float  # of all the networks that ran together, so that they keep to one pace


Work: TypeAlias = Generator[Run, Outcome, T]


def side_by_side(works: Iterable[Work[T]]) -> list[T]:
    """Do the work of networks on one backend, giving it the next run of each at once. Return what each returns."""
    going, results = dict(enumerate(works)), dict[int, T]()
    outcomes: dict[int, Outcome] = {}
    while True:
        runs: dict[int, Run] = {}
        for number, work in going.items():
            try:
                if number not in results:
                    runs[number] = work.send(outcomes[number]) if outcomes else next(work)
            except StopIteration as end:
                results[number] = end.value
        if not runs:
            return [results[number] for number in going]
        outcomes = dict(zip(runs, _outcomes(list(runs.values())), strict=True))


def _outcomes(runs: list[Run]) -> list[Outcome]:
    began = time.monotonic()
    losses = runs[0].machine.run(runs)
    seconds = (time.monotonic() - began) / max(map(len, losses))
    return [Outcome(some, seconds) for some in losses]


def alone(work: Work[T]) -> T:
    return side_by_side([work])[0]
