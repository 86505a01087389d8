"""What the spec's models share: field types that read located text, and a base class that remembers its source."""

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, NoReturn, Self, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ModelWrapValidatorHandler,
    PlainValidator,
    PrivateAttr,
    model_validator,
)
from pydantic_core import PydanticCustomError

from netspec.errors import InputError, Position, listing, unknown
from netspec.files import user_path
from netspec.formulas.parser import parse_formula
from netspec.spec.tree import List, Map, Text, is_null, place
from netspec.words import NUMBER

T = TypeVar("T")

RESERVED_NAMES = ("bias", "base")


def reject(message: str, at: Position | None = None) -> NoReturn:
    """Fail validation in the user's terms. Without a position, the fault is at the value being validated."""
    raise PydanticCustomError("netspec", "{message}", {"message": message, "at": at})


def described(value: object) -> str:
    if isinstance(value, list | dict):
        return "a list" if isinstance(value, list) else "a mapping"
    return "nothing" if is_null(value) else f'"{value}"'


def read_number(value: object) -> float:
    if isinstance(value, Text) and NUMBER.fullmatch(digits := re.sub(r"(?<=\d)_(?=\d)", "", value)):
        if value.quoted:
            reject(f'"{value}" is in quotes, which makes it text. Remove them.')
        if math.isfinite(number := float(digits)):
            return number
    hint = " Write a decimal point, not a comma." if re.fullmatch(r"-?\d+,\d+", str(value)) else ""
    reject(f"expected a number, not {described(value)}.{hint}")


def number_or_formula(value: object) -> float | str:
    """Read a number, or a formula in a table's columns, which can be checked only with the table."""
    if not isinstance(value, Text) or is_null(value) or re.fullmatch(rf"{NUMBER.pattern}|-?[\d_,]+", value):
        return read_number(value)
    return read_formula(value)


def read_formula(value: object) -> str:
    """Read a formula whose names are checked later."""
    text = read_word(value)
    try:
        formula = parse_formula(str(text))
        formula.check(formula.names)
    except InputError as error:
        reject(error.faults[0].message)
    return text


def read_whole(value: object) -> int:
    number = read_number(value)
    if not number.is_integer():
        reject(f"expected a whole number, not {value}.")
    if abs(number) >= 2**62:
        reject(f"{value} is too large.")
    return int(str(value)) if str(value).isdigit() else int(number)


def read_flag(value: object) -> bool:
    if isinstance(value, Text) and value.lower() in ("true", "false"):
        return value.lower() == "true"
    reject(f"expected true or false, not {described(value)}.")


def read_word(value: object) -> str:
    if not isinstance(value, str) or value == "":
        reject(f"expected a word or text, not {described(value)}.")
    return value


def read_name(value: object) -> str:
    name = read_word(value)
    if not name.isidentifier():
        reject(f'"{name}" cannot be a name: use letters, digits and "_", and start with a letter.', place(name))
    if name in RESERVED_NAMES:
        reject(f'"{name}" is reserved. Choose another name.', place(name))
    return name


def read_choice(value: object, kind: str, choices: Iterable[str]) -> str:
    if read_word(value) not in choices:
        reject(unknown(kind, str(value), choices), place(value))
    return str(value)


def _read_path(value: object) -> Path:
    """Resolve a path against the file that names it; one from the command line or Python has no file."""
    at = place(value)
    folder = Path(at.source).parent if at and at.line else Path()
    name = read_word(value)
    try:
        return user_path(name.typed if isinstance(name, Text) else name, at, folder)
    except InputError as error:
        reject(error.faults[0].message)


@dataclass(frozen=True)
class Choice:
    """Reads one of some words, or else what `other` reads. The schema lists the words."""

    kind: str  # what such a word is; with `other`, what else is accepted
    words: tuple[str, ...]
    other: Callable[[object], Any] | None = None

    def __call__(self, value: object) -> Any:
        if self.other is None or value in self.words:
            return read_choice(value, self.kind, self.words)
        if isinstance(value, str) and not NUMBER.match(value):
            reject(f"expected {listing(self.words)} or {self.kind}, not {described(value)}.")
        return self.other(value)


def choice(kind: str, words: Iterable[str]) -> BeforeValidator:
    return BeforeValidator(Choice(kind, tuple(words)))


def word_or(words: tuple[str, ...], other: Callable[[object], Any], expected: str) -> PlainValidator:
    return PlainValidator(Choice(expected, words, other))


def at_least(least: int) -> Callable[[object], int]:
    def read(value: object) -> int:
        if (number := read_whole(value)) < least:
            reject(f"must be at least {least}, not {value}.", place(value))
        return number

    return read


def as_list(value: Any) -> Any:
    return value if isinstance(value, list) else List([] if is_null(value) else [value], place(value))


def _two(value: Any) -> Any:
    if not isinstance(value, list) or len(value) != 2:
        reject("expected a list of two numbers, such as [0, 1].")
    return value


Number = Annotated[float, BeforeValidator(read_number)]
NonNegative = Annotated[Number, Field(ge=0)]
Positive = Annotated[Number, Field(gt=0)]
Proportion = Annotated[Number, Field(ge=0, le=1)]
Whole = Annotated[int, BeforeValidator(at_least(0))]
Count = Annotated[int, BeforeValidator(at_least(1))]
Flag = Annotated[bool, BeforeValidator(read_flag)]
# These keep the located text itself, so that a later check can point at it.
Word = Annotated[str, PlainValidator(read_word)]
Name = Annotated[str, PlainValidator(read_name)]
AnyValue = Annotated[Any, PlainValidator(lambda value: value)]
FilePath = Annotated[Path, PlainValidator(_read_path)]

Maybe = Annotated[T | None, BeforeValidator(lambda value: None if is_null(value) else value)]
OneOrMore = Annotated[list[T], BeforeValidator(as_list)]
Pair = Annotated[tuple[T, T], BeforeValidator(_two)]
ByName = Annotated[dict[Name, T], BeforeValidator(lambda value: {} if is_null(value) else value)]
ByWord = Annotated[dict[Word, T], BeforeValidator(lambda value: {} if is_null(value) else value)]


class Section(BaseModel):
    """One mapping in a spec."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)
    _source: Map = PrivateAttr(default_factory=Map)

    @classmethod
    def keys(cls, source: Map) -> list[str]:
        """Return the keys that this mapping may have."""
        return [field.alias or name for name, field in cls.model_fields.items()]

    @model_validator(mode="wrap")
    @classmethod
    def _read(cls, source: Any, handler: ModelWrapValidatorHandler[Self]) -> Self:
        if not isinstance(source, Map):
            reject(f"expected a mapping with keys among {listing(cls.keys(Map()))}, not {described(source)}.")
        known = cls.keys(source)
        if strays := [key for key in source if key not in known]:
            hint = ' Put a space after the ":".' if ":" in strays[0] else ""
            more = f" Also unknown here: {listing(strays[1:])}." if strays[1:] else ""
            reject(unknown("key", strays[0], known) + hint + more, place(strays[0]))
        model = handler(source)
        model._source = source
        for key, reason in model.inapplicable().items():
            if key in source:
                reject(f'"{key}" does not apply: {reason}.', model.place(key))
        model.check()
        return model

    def inapplicable(self) -> dict[str, str]:
        """Return the keys that mean nothing beside the others, each with the reason."""
        return {}

    def check(self) -> None:
        """Reject combinations of fields that are each valid alone."""

    @property
    def source(self) -> Map:
        """Return the mapping that this was read from."""
        return self._source

    def place(self, key: str | None = None) -> Position | None:
        """Return where a field's value was written, or else where this mapping was."""
        return place(self._source.get(key or "", self._source))

    def gives(self, key: str) -> bool:
        return not is_null(self._source.get(key))

    def one_of(self, *keys: str) -> str:
        """Return the one key among these that is given, rejecting none and several."""
        given = [key for key in keys if self.gives(key)]
        if len(given) != 1:
            problem = f"{listing(given)} cannot go together: give one" if given else "give one"
            reject(f"{problem} of {listing(keys)}.", self.place(given[-1] if given else None))
        return given[0]


class Parameterised(Section):
    """A mapping whose `kind` decides which further numbers it takes."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Number]

    @property
    def parameters(self) -> dict[str, float]:
        """Return those numbers, with defaults for the ones that are not given."""
        raise NotImplementedError
