"""Tables, codes and bindings that have been made once already."""

import gc
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from netspec.digests import digest
from netspec.errors import Remarks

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


@dataclass(frozen=True)
class Recipe(Generic[T]):
    """A function and its arguments, which other recipes may make. It sees nothing else, so its key misses nothing."""

    key: str
    make: Callable[..., T] = field(compare=False)  # of remarks to add to, and then the arguments
    arguments: tuple[Any, ...] = field(compare=False)


def recipe(make: Callable[..., T], *arguments: Any) -> Recipe[T]:
    return Recipe(digest((make.__module__, make.__name__, arguments)), make, arguments)


class Cache:
    """The most recent results of work on materials, by what they were made from. Variants and seeds share one."""

    def __init__(self, most: int = 96, before_making: Callable[[], None] = lambda: None) -> None:
        self._results: OrderedDict[object, Any] = OrderedDict()
        self._most, self._before_making = most, before_making

    def made(self, wanted: Recipe[T], remarks: Remarks) -> T:
        """Return what a recipe makes. What was remarked of it, or of its ingredients, is told again each time."""
        if wanted.key not in self._results:
            own = Remarks()
            self._before_making()
            with _collector_paused():
                arguments = [self._resolved(argument, own) for argument in wanted.arguments]
                self._results[wanted.key] = wanted.make(own, *arguments), own
        self._results.move_to_end(wanted.key)
        result, remarked = self._results[wanted.key]
        while len(self._results) > self._most:
            self._results.popitem(last=False)
        remarks.add(remarked)
        return result

    def take_from(self, other: "Cache", kind: type) -> None:
        """Take over another cache's results of one kind."""
        self._results |= {key: made for key, made in other._results.items() if isinstance(made[0], kind)}

    def _resolved(self, argument: Any, remarks: Remarks) -> Any:
        if isinstance(argument, dict):
            return {key: self._resolved(value, remarks) for key, value in argument.items()}
        return self.made(argument, remarks) if isinstance(argument, Recipe) else argument
