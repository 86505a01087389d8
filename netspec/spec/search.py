"""The model of a search for settings. It is no part of a study, and only `netspec search` acts on it."""

import re
from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

from pydantic import Field, PlainValidator

from netspec.spec.fields import ByWord, Count, Maybe, OneOrMore, Section, Whole, Word, described, reject
from netspec.spec.tree import Map, Node, Text
from netspec.spec.validation import validate
from netspec.words import NUMBER

SEARCH = "search"
_AIMS = {"claims", "maximise", "minimise"}
_INTERVAL = re.compile(r"((?:(?:log|whole)\s+)*)(\S+?)\s*\.\.\s*(\S+)")


class Interval(NamedTuple):
    low: float
    high: float
    is_logarithmic: bool
    is_whole: bool
    text: Text


def _read_range(value: Any) -> Interval | list[Node]:
    if isinstance(value, list) and len(value) > 1:
        return value
    found = _INTERVAL.fullmatch(value) if isinstance(value, Text) else None
    if not (found and NUMBER.fullmatch(found[2]) and NUMBER.fullmatch(found[3])):
        reject(
            f"expected two or more values, or a range such as 0..1, log 0.01..1 or whole 2..20, not {described(value)}."
        )
    interval = Interval(float(found[2]), float(found[3]), "log" in found[1], "whole" in found[1], value)
    if not (0 if interval.is_logarithmic else -1e300) < interval.low < interval.high < 1e300:
        reject("a range goes from a lower number to a higher, and a logarithmic one starts above 0.")
    if interval.is_whole and not (interval.low.is_integer() and interval.high.is_integer()):
        reject("a range of whole numbers has whole numbers at its ends.")
    return interval


class Search(Section):
    """What `netspec search` tries, and what it aims at."""

    ranges: ByWord[Annotated[Any, PlainValidator(_read_range)]] = Field(default_factory=dict)
    """Dotted paths, each with a list of values, or `0..1`, `log 0.01..1`, `whole 2..20` or `whole log 10..1000`."""
    claims: OneOrMore[Word] = Field(default_factory=list)
    """The claims that should come out as predicted, in as many networks as can be. With no aim at all, every claim."""
    maximise: Maybe[Word] = None
    """A `test.measure`, for its mean; or a fit, for its added r2. Beside `claims`, it decides between equals."""
    minimise: Maybe[Word] = None
    """A `test.measure` whose mean should be low."""
    settings: Annotated[Count, Field(ge=2, le=100_000)] = 40
    """How many to try. The first half are drawn at random, and the rest are guided by the results."""
    seeds: Count = 5
    """Networks for each setting."""
    confirm: Annotated[Count, Field(ge=5)] = 20
    """Networks, with other seeds, on which the chosen setting is confirmed."""
    first_seed: Whole = 1000
    """The search's seeds begin here, away from those of an ordinary run. It also seeds the draws of settings."""

    def check(self) -> None:
        if self.maximise and self.minimise:
            self.one_of("maximise", "minimise")

    @property
    def quantity(self) -> str | None:
        return self.maximise or self.minimise


def search_in(document: Map, changes: Sequence[tuple[str, Node]] = ()) -> Search:
    """Return a spec's search, with some keys replaced. A new aim replaces all the old ones."""
    section = document.get(SEARCH, Map(at=document.at))
    if isinstance(section, Map) and changes:
        replaced = {key for key, _ in changes}
        replaced |= _AIMS if replaced & _AIMS else set()
        section = Map([*(item for item in section.items() if item[0] not in replaced), *changes], section.at)
    return validate(Search, section, (SEARCH,))
