"""The models of tables, codes and bindings."""

from typing import Annotated, Any, Literal

from pydantic import Field, PlainValidator

from netspec.spec.fields import (
    ByName,
    ByWord,
    Cell,
    Count,
    FilePath,
    Flag,
    Maybe,
    Model,
    Number,
    OneOrMore,
    Proportion,
    Whole,
    Word,
    choice,
    read_word,
    reject,
)


def _read_words(value: Any) -> str | list[str]:
    return [read_word(word) for word in value] if isinstance(value, list) else read_word(value)


def _read_choices(value: Any) -> list[str]:
    values = value if isinstance(value, list) else [value]
    if not all(isinstance(inner, str) for inner in values):
        reject("expected a value or a list of values.")
    return values


WordOrWords = Annotated[str | list[str], PlainValidator(_read_words)]
Where = ByWord[Annotated[list[str], PlainValidator(_read_choices)]]


class TableSpec(Model):
    rows: Maybe[list[dict[Word, Cell]]] = None
    file: Maybe[FilePath] = None
    from_: OneOrMore[Word] = Field(default_factory=list, alias="from")
    cross: ByName[Word] = Field(default_factory=dict)
    where: Where = Field(default_factory=dict)
    each: OneOrMore[dict[Word, Cell]] = Field(default_factory=list)
    sample: Maybe[Count] = None
    shuffle: Flag = False
    unroll: Maybe[Word] = None
    seed: Maybe[Whole] = None

    def check(self) -> None:
        source = self.one_of("rows", "file", "from", "cross")
        if not (self.rows or self.file or self.parents):
            reject(f"`{source}` is empty.", self.place(source))

    @property
    def parents(self) -> list[str]:
        return [*self.from_, *self.cross.values()]


class CodeSpec(Model):
    localist: Maybe[WordOrWords] = None
    random: Maybe[WordOrWords] = None
    file: Maybe[FilePath] = None
    size: Maybe[Count] = None
    active: Proportion = 0.5
    seed: Maybe[Whole] = None

    def inapplicable(self) -> dict[str, str]:
        return {} if self.gives("random") else dict.fromkeys(("size", "active"), "only a random code takes it")

    def check(self) -> None:
        source = self.one_of("localist", "random", "file")
        if source == "random" and self.size is None:
            reject('a random code needs a "size".')
        if self.words == []:
            reject("the list of words is empty.", self.place(source))

    @property
    def words(self) -> str | list[str] | None:
        return self.random if self.localist is None else self.localist


class Binding(Model):
    column: Maybe[Word] = None
    columns: Maybe[WordOrWords] = None
    constant: Maybe[Number] = None
    code: Maybe[Word] = None
    split: Annotated[Literal["words", "letters"], choice("way to split", ("words", "letters"))] = "words"
    as_: Annotated[Literal["events", "slots", "set"], choice("arrangement", ("events", "slots", "set"))] = Field(
        "events", alias="as"
    )
    ahead: Whole = 0

    def inapplicable(self) -> dict[str, str]:
        if self.constant is not None:
            return dict.fromkeys(("code", "split", "as", "ahead"), "a constant reads no cell")
        if self.code is None or self.column is None:
            return dict.fromkeys(("split", "as", "ahead"), 'it needs one "column" and a "code"')
        return {}

    def check(self) -> None:
        self.one_of("column", "columns", "constant")
        if self.columns == []:
            reject("the list of columns is empty.", self.place("columns"))
        if self.ahead and self.as_ != "events":
            reject(f"`ahead` needs one word per event, which `as: {self.as_}` does not give.", self.place("ahead"))
