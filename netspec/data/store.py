"""Tables, codes and bindings that have been made once already."""

import gc
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

T = TypeVar("T")


@contextmanager
def _collector_paused() -> Iterator[None]:
    """A large table is millions of objects and no cycles. Searching them for cycles doubles the time to read it."""
    was_running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_running:
            gc.enable()


class Store:
    """The most recent results of work on materials, by what they were made from. Variants and seeds share one."""

    def __init__(self, most: int = 48, before_making: Callable[[], None] = lambda: None) -> None:
        self._results: OrderedDict[object, Any] = OrderedDict()
        self._most, self._before_making = most, before_making

    def get(self, recipe: object, make: Callable[[], T]) -> T:
        if recipe not in self._results:
            self._before_making()
            with _collector_paused():
                self._results[recipe] = make()
        self._results.move_to_end(recipe)
        while len(self._results) > self._most:
            self._results.popitem(last=False)
        return self._results[recipe]
