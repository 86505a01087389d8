"""The settings that a search tries. Optuna proposes them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from netspec.errors import InputError
from netspec.spec.loading import resolve
from netspec.spec.model import Origin
from netspec.spec.search import Interval, Search
from netspec.spec.tree import Node, Text
from netspec.streams import stream

Setting = dict[str, float]  # by path: a number in an interval, or a place in a list
Overrides = tuple[tuple[str, Node], ...]


def overrides_of(search: Search, setting: Setting) -> Overrides:
    def value(values: Interval | list[Node], number: float) -> Node:
        return Text(f"{number:.15g}", values.text.at) if isinstance(values, Interval) else values[int(number)]

    return tuple((path, value(values, setting[path])) for path, values in search.ranges.items())


def check_ranges(origin: Origin, search: Search) -> None:
    """Try each range's ends and each listed value, so that a fault is not met late in a search."""
    trials = {
        path: [values.low, values.high, _inner(values)] if isinstance(values, Interval) else list(range(len(values)))
        for path, values in search.ranges.items()
    }
    for turn in range(max(map(len, trials.values()), default=0)):
        setting: Setting = {path: numbers[turn % len(numbers)] for path, numbers in trials.items()}
        try:
            resolve(replace(origin, overrides=origin.overrides + overrides_of(search, setting)))
        except InputError as error:
            hint = " Begin the range with `whole`." if "whole number" in error.faults[0].message else ""
            raise InputError(error.faults[0].message + hint, error.faults[0].at) from None


def _inner(interval: Interval) -> float:
    return interval.low if interval.is_whole else interval.low + 0.3141 * (interval.high - interval.low)


def propose(search: Search, tried: Sequence[tuple[Setting, int]], count: int, is_guided: bool) -> list[Setting]:
    """Return more settings, given each earlier one's rank. The same history gives the same ones."""
    try:
        import optuna
    except ImportError:
        raise InputError('a search needs Optuna. In netspec\'s folder: pip install ".[search]"') from None

    def distribution(values: Interval | list[Node]) -> Any:
        if not isinstance(values, Interval):
            return optuna.distributions.CategoricalDistribution(range(len(values)))
        if values.is_whole:
            return optuna.distributions.IntDistribution(int(values.low), int(values.high), log=values.is_logarithmic)
        return optuna.distributions.FloatDistribution(values.low, values.high, log=values.is_logarithmic)

    space = {str(path): distribution(values) for path, values in search.ranges.items()}
    seed, verbosity = (
        int(stream(search.first_seed, "search", len(tried)).integers(2**32)),
        optuna.logging.get_verbosity(),
    )
    sampler = (
        optuna.samplers.TPESampler(seed=seed, n_startup_trials=1) if is_guided else optuna.samplers.RandomSampler(seed)
    )
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        study = optuna.create_study(sampler=sampler, direction="maximize")
        study.add_trials(optuna.create_trial(params=one, distributions=space, value=rank) for one, rank in tried)
        proposed = [study.ask(space).params for _ in range(count)]
    finally:
        optuna.logging.set_verbosity(verbosity)
    return [{str(path): _rounded(values, one[path]) for path, values in search.ranges.items()} for one in proposed]


def _rounded(values: Interval | list[Node], number: float) -> float:
    """Keep three digits, as a paper would; or more, where the range is narrow."""
    if not isinstance(values, Interval) or values.is_whole:
        return number
    digits = next((n for n in range(3, 16) if values.high - values.low > 10 ** (2 - n) * abs(number)), 15)
    return min(max(float(f"{number:.{digits}g}"), values.low), values.high)
