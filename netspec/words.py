"""Words and numbers as people write them."""

import re
import unicodedata
from collections.abc import Iterable

NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)


def composed(text: str) -> str:
    """Return text in the one Unicode form that words are compared in. An accented letter can be stored in two ways."""
    return unicodedata.normalize("NFC", text)


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def joined(phrases: Iterable[str]) -> str:
    """Return "a, b and c"."""
    *others, last = list(phrases) or [""]
    return f"{', '.join(others)} and {last}" if others else last


def number_or_text(value: float | str) -> str:
    return value if isinstance(value, str) else f"{value:g}"
