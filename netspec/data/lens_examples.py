"""Lens's example files. The Tcl in a `proc:` is skipped, and never run."""

import bisect
import math
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from netspec.data.lens_patterns import Event, LensPatterns, LensTimes, Range
from netspec.data.table import Column, RowNumber, Table
from netspec.errors import Fault, InputError, Position
from netspec.files import read_text
from netspec.limits import EVENTS_PER_EXAMPLE

_DEFAULTS = {"max": 1.0, "min": 0.0, "grace": 0.0, "defI": 0.0, "actI": 1.0, "defT": 0.0, "actT": 1.0}
_BLANK = re.compile(r"\s*")
_OPTION = re.compile(rf"(proc|{'|'.join(_DEFAULTS)}):")
_VALUE = re.compile(r"-?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?(?![\d.])|-?(?i:nan)(?![\w.])|-(?![\d.])")
_SPAN = re.compile(r"(\d{1,9})(?:\s*-\s*(\d{1,9}))?(?![\d.])|\*")
_CLOSERS = {"{": "}", "(": ")", "[": "]", '"': '"'}


def read_examples(
    name: str, path: Path, named_at: Position | None, ticks_per_interval: int, warn: Callable[[Fault], None]
) -> Table:
    examples = _Parser(read_text(path, named_at), str(path), ticks_per_interval, warn).examples()
    if not examples:
        raise InputError("this file has no examples.", Position(str(path), 1))
    for key, default in (("ticks", "1"), ("grace", "0")):
        if any(ticks != default for _, row in examples for ticks in row[key]):
            for _, row in examples:
                row[key] = LensTimes(row[key])
    places = [at for at, _ in examples]
    return Table(name, {key: Column.of(key, [row[key] for _, row in examples], places) for key in examples[0][1]})


class _Parser:
    def __init__(self, text: str, source: str, ticks_per_interval: int, warn: Callable[[Fault], None]) -> None:
        self.text = re.sub(r"(?m)^[ \t]*#.*$", "", text)
        self.line_starts = [0, *(match.end() for match in re.finditer("\n", self.text))]
        self.source, self.ticks_per_interval, self.warn = source, ticks_per_interval, warn
        self.done = 0

    def here(self) -> Position:
        self.done = _BLANK.match(self.text, self.done).end()  # type: ignore[union-attr]
        line = bisect.bisect_right(self.line_starts, self.done)
        return Position(self.source, line, self.done - self.line_starts[line - 1] + 1)

    def take(self, pattern: re.Pattern[str] | str) -> re.Match[str] | None:
        self.done = _BLANK.match(self.text, self.done).end()  # type: ignore[union-attr]
        if match := re.compile(pattern).match(self.text, self.done):
            self.done = match.end()
        return match

    def fail(self, expected: str) -> NoReturn:
        at, rest = self.here(), self.text[self.done : self.done + 20].split()
        found = f'"{rest[0]}"' if rest else "the end of the file"
        raise InputError(f"expected {expected}, not {found}.", at)

    def value(self) -> float | None:
        """Read a number, if one comes next. A lone "-" is NaN, as "NaN" is."""
        if not (match := self.take(_VALUE)):
            return None
        value = math.nan if match[0] == "-" else float(match[0])
        if abs(value) >= 3e38:
            raise InputError(f"{match[0]} is too large.", self.here())
        return value

    def number(self) -> float:
        value = self.value()
        return self.fail("a number") if value is None else value

    def string(self) -> str:
        at, opener = self.here(), self.text[self.done : self.done + 1]
        if opener not in _CLOSERS:
            bare = (self.take(r'[^\s{}()\[\]"]+') or self.fail("some text"))[0]
            if ";" in bare:
                raise InputError(f'Lens would take all of "{bare}" as the text. Put a space before the ";".', at)
            return bare
        start, depth = self.done + 1, 1
        for match in re.compile(rf"\\.|[{re.escape(opener + _CLOSERS[opener])}]", re.DOTALL).finditer(self.text, start):
            depth += -1 if match[0] == _CLOSERS[opener] else match[0] == opener
            if depth == 0:
                self.done = match.end()
                return self.text[start : match.start()]
        raise InputError(f"this {opener} is never closed.", at)

    def option(self, options: dict[str, float]) -> bool:
        at = self.here()
        if not (match := self.take(_OPTION)):
            return False
        if match[1] == "proc":
            self.string()
            self.warn(Fault("the Tcl in a `proc:` is not run.", at))
        elif not math.isnan(value := self.number()) or match[1] not in ("max", "min", "grace"):
            options[match[1]] = value
            if match[1] == "min":
                self.warn(Fault("`min:` is not used: every event lasts its `max` time, and never ends early.", at))
        return True

    def spans(self) -> list[tuple[int, int] | None]:
        found: list[tuple[int, int] | None] = []
        while match := self.take(_SPAN):
            found.append(None if match[0] == "*" else (int(match[1]), int(match[2] or match[1])))
            if match[2] and int(match[2]) < int(match[1]):
                raise InputError(f'the span "{match[0]}" runs backwards.', self.here())
        return found

    def examples(self) -> list[tuple[Position, dict[str, Any]]]:
        at, options = self.here(), dict(_DEFAULTS)
        found: list[tuple[Position, dict[str, Any]]] = []
        if not self.take(r"\d+\s+\d+(?![\d.])") and self.take(r"\d"):  # two integers are an old header of sizes
            raise InputError(
                'Lens drops a number at the very start of a file. If it counts events, put ";" before it.', at
            )
        while self.option(options):
            pass
        self.take(";")
        while not self.take(r"\Z"):
            found.append((self.here(), _Example(self, options).read(len(found) + 1)))
        return found

    def ranges(self, is_dense: bool) -> list[Range]:
        """Read a data clause. A sparse range with no value of its own is left to take the active one."""
        found = [self._range(Range(self.here(), None, [], is_dense=is_dense))]
        while True:
            at = self.here()
            if not (opener := self.take("[({]")):
                return [given for given in found if given.spans or (given.is_dense and given.values)]
            given = Range(at, None, [], is_dense=opener[0] == "(")
            while not self.take(re.escape(_CLOSERS[opener[0]])):
                if (value := self.value()) is None:
                    given.group = self.string()
                elif given.is_dense:
                    given.first = (
                        int(value) if value >= 0 and value.is_integer() else self.fail("a unit's number before this")
                    )
                else:
                    given.values = [value]
            found.append(self._range(given))

    def _range(self, given: Range) -> Range:
        if given.is_dense:
            given.values = list(iter(self.value, None))
        else:
            given.spans = self.spans()
        return given


class _Example:
    def __init__(self, parser: _Parser, options: dict[str, float]) -> None:
        self.parser, self.at, self.set_options = parser, parser.here(), options
        self.options: list[dict[str, float]] = []  # per event
        self.clauses: dict[str, dict[int, tuple[list[Range], str]]] = {
            "I": {},
            "T": {},
        }  # each with whose active value it takes
        self.cursors = {"I": 0, "T": 0}
        self.selected: dict[str, list[int]] = {}

    def read(self, number: int) -> dict[str, Any]:
        name: str
        parser, name, frequency, count = self.parser, RowNumber(number), 1.0, 1
        while match := parser.take(r"name:|freq:|(?=proc:)|\d{1,9}(?![\d.])"):
            if match[0] == "name:":
                name = parser.string()
            elif match[0] == "freq:":
                frequency = parser.number()
            elif not match[0]:
                parser.option({})
            else:
                count = int(match[0]) or parser.fail("at least one event before this")
        EVENTS_PER_EXAMPLE.check(count, "this example", self.at)
        self.options = [dict(self.set_options) for _ in range(count)]
        while not parser.take(";"):
            if parser.take(r"\["):
                self._selector()
            else:
                at, clause = (
                    parser.here(),
                    (parser.take("[ITBitb]:") or parser.fail('I:, T:, B:, i:, t:, b:, "[" or ";"'))[0][0],
                )
                self._assign(clause.upper(), parser.ranges(is_dense=clause.isupper()), at)
        if any(
            event not in self.clauses["T"] and not math.isnan(options["defT"])
            for event, options in enumerate(self.options)
        ):
            parser.warn(
                Fault(
                    'an event without a target has all targets at the default, as in Lens. "defT:-" means none.',
                    self.at,
                )
            )
        timing = {
            key: [str(math.ceil(round(o[key] * parser.ticks_per_interval, 6))) for o in self.options]
            for key in ("max", "grace")
        }
        patterns = {"input": self._patterns("I"), "target": self._patterns("T")}
        return {"name": name, "freq": f"{frequency:.15g}", **patterns, "ticks": timing["max"], "grace": timing["grace"]}

    def _selector(self) -> None:
        at, count = self.parser.here(), len(self.options)
        spans = [span or (0, count - 1) for span in self.parser.spans() or [None]]
        if max(last for _, last in spans) >= count:
            raise InputError(f"this example has {count} event(s), counted from 0.", at)
        events = sorted({event for first, last in spans for event in range(first, last + 1)})
        own: dict[str, float] = {}
        while not self.parser.take(r"\]"):
            if not self.parser.option(own):
                self.parser.fail('an option or "]"')
        for event in events:
            self.options[event] |= own
        self.selected = {"I": events, "T": events}

    def _assign(self, clause: str, ranges: list[Range], at: Position) -> None:
        for role in "IT" if clause == "B" else clause:
            events = self.selected.pop(role, [self.cursors[role]])
            if events[-1] >= len(self.options) or any(event in self.clauses[role] for event in events):
                kind = {"I": "input", "T": "target"}[role]
                raise InputError(f"this {kind} has no event left to go to: the example has {len(self.options)}.", at)
            self.clauses[role] |= dict.fromkeys(events, (ranges, "actT" if clause == "T" else "actI"))
            self.cursors[role] = max(self.cursors[role], events[-1] + 1)

    def _patterns(self, role: str) -> LensPatterns:
        patterns = LensPatterns()
        for event, options in enumerate(self.options):
            ranges, active = self.clauses[role].get(event, ([], ""))
            filled = [Range(r.at, r.group, r.values or [options[active]], r.first, r.is_dense, r.spans) for r in ranges]
            patterns.append(Event(options[f"def{role}"], filled))
        return patterns
