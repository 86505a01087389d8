"""Stopwatches."""

import math
import time


def best_of(repeats, function, *arguments, **options):
    def seconds():
        began = time.perf_counter()
        function(*arguments, **options)
        return time.perf_counter() - began

    return min(seconds() for _ in range(repeats))


def per_update(train, enough=1.0, repeats=2, least=1, most=math.inf):
    """Return the seconds that each update adds to `train(updates)`, from a run that takes `enough` seconds longer.

    `updates` is always a multiple of `least`, and no more than `most`.
    """
    around, more = best_of(2, train, least), 4 * least
    enough = max(enough, 4 * around)
    while True:
        more = int(min(more, most - least)) // least * least
        seconds = best_of(1, train, least + more) - around
        if seconds >= enough or more + 2 * least > most:
            return min(seconds, best_of(repeats - 1, train, least + more) - around) / more
        more *= min(20, max(2, 1.2 * enough / max(seconds, 1e-3)))
