"""Sizes past which netspec refuses at once, before it takes the memory."""

from typing import NamedTuple

from netspec.errors import Fault, InputError, Position


class Limit(NamedTuple):
    most: int
    of: str

    def fault(self, amount: float, subject: str, at: Position | None) -> Fault | None:
        message = f"{subject} would have {amount:,.0f} {self.of}; the limit is {self.most:,}."
        return Fault(message, at) if amount > self.most else None

    def check(self, amount: float, subject: str, at: Position | None) -> None:
        if amount > self.most and (fault := self.fault(amount, subject, at)):
            raise InputError(*fault)


SPEC_VALUES = Limit(2_000_000, "values once its aliases are copied out")
SPEC_DEPTH = Limit(50, "levels of nesting")
FORMULA_LENGTH = Limit(1_000, "characters")
UNITS = Limit(1_000_000, "units")
WEIGHTS = Limit(500_000_000, "weights")
TABLE_ROWS = Limit(20_000_000, "rows")
GRAMMAR_SYMBOLS = Limit(2_000, "symbols")
DRAWN_WORDS = Limit(200_000_000, "words and symbols in its sentences")
FILE_BYTES = Limit(2_000_000_000, "bytes")
EVENTS_PER_EXAMPLE = Limit(1_000_000, "events")
PATTERN_NUMBERS = Limit(1_000_000_000, "numbers")
TICKS = Limit(200_000_000, "ticks over all items")
ITEM_ACTIVATIONS = Limit(200_000_000, "activations (ticks x units) in one item")
QUERY_TICKS = Limit(200_000_000, "ticks over all items and their queries")
ITEMS_PER_PASS = Limit(100_000_000, "items in one pass")
ITEMS_PER_BATCH = Limit(20_000_000, "items in one batch")
TRUNCATED_TICKS = Limit(1_000, "ticks in a `bptt` that is shorter than its items")
UPDATES = Limit(100_000_000, "updates")
MEASURED_VALUES = Limit(100_000_000, "values")
COMPARED_PATTERNS = Limit(50_000, "patterns to compare with each other")
COMPARED_TARGETS = Limit(5_000_000_000, "comparisons (outputs x distinct targets)")
NETWORKS = Limit(1_000_000, "networks")
FITTED_NUMBERS = Limit(200_000_000, "numbers (trials x regressions)")
FITTED_TERMS = Limit(500, "terms")
FITTED_ROWS = Limit(20_000_000, "rows in fits.csv")
