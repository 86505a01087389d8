"""The models of tables, codes and bindings."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, PlainValidator

from netspec.errors import unknown
from netspec.files import WORKBOOK_SUFFIXES, format_of
from netspec.spec.fields import (
    AnyValue,
    ByName,
    ByWord,
    Count,
    FilePath,
    Flag,
    Maybe,
    Number,
    OneOrMore,
    Pair,
    Proportion,
    Section,
    Whole,
    Word,
    at_least,
    choice,
    number_or_formula,
    read_word,
    reject,
)
from netspec.spec.grammar import read_grammar
from netspec.spec.tree import Map, place


def _read_words(value: Any) -> str | list[str]:
    return [read_word(word) for word in value] if isinstance(value, list) else read_word(value)


def _read_choices(value: Any) -> list[str]:
    values = value if isinstance(value, list) else [value]
    if not all(isinstance(inner, str) for inner in values):
        reject("expected a value or a list of values.")
    return values


def _read_match(value: Any) -> dict[str, str]:
    if isinstance(value, Map) and value:
        return {read_word(own): read_word(other) for own, other in value.items()}
    names = value if isinstance(value, list) and value else [value]
    return {read_word(name): name for name in names}


def _read_features(value: Any) -> str | dict[str, str | list[str]]:
    if isinstance(value, Map) and value:
        return {read_word(word): _read_words(features) for word, features in value.items()}
    return read_word(value)


Match = Annotated[str | list[str] | dict[str, str], PlainValidator(_read_match)]
WordOrWords = Annotated[str | list[str], PlainValidator(_read_words)]
Where = ByWord[Annotated[OneOrMore[str], PlainValidator(_read_choices)]]


def _unfit_for(file: Path | None) -> dict[str, str]:
    if file is None:
        return dict.fromkeys(("quoted", "legacy_reading"), "there is no `file`")
    has_no_quotes = format_of(file) in (".ex", ".set", *WORKBOOK_SUFFIXES)
    return {"quoted": "it is for a text file of rows and columns"} if has_no_quotes else {}


def pairs_of(match: Match | None) -> dict[str, str]:
    """Return the columns to match, each with its name in the other table. All forms are read as this one."""
    return match if isinstance(match, dict) else {}


class Join(Section):
    """Another table's columns, added by key. A row is repeated for each row that it matches."""

    data: Word
    """The other table. A column whose name is taken is called `table.column`."""
    match: Match
    """A column of both tables, or several; or each of this table's with its name in the other."""
    unmatched: Annotated[Literal["warn", "drop"], choice("way to treat them", ("warn", "drop"))] = "warn"
    """Rows that match nothing are left out: with a warning or, if that is meant, without."""


class TableSpec(Section):
    """A table: one source (`rows`, `file`, `from`, `cross` or `grammar`), then the other steps in the order listed."""

    rows: Maybe[list[dict[Word, AnyValue]]] = None
    """The rows themselves, each a mapping from column to cell."""
    file: Maybe[FilePath] = None
    """A CSV, TSV, space-separated, xlsx, Mesh `.set` or Lens `.ex` file, relative to the spec. For a fit, a `*` in its
    name reads several files end to end, and the column `file` says which a row is from.
    """
    sha256: Maybe[Word] = None
    """The hash that a file of people's data must have. netspec sets this itself, in a run folder's spec."""
    sheet: Maybe[Word] = None
    """Which sheet of a spreadsheet to read, if several have content."""
    columns: OneOrMore[Word] = Field(default_factory=list)
    """The names of the columns of a file that has no header."""
    header: Maybe[Flag] = None
    """Whether the file's first row is a header, where it looks otherwise. If it is, `columns` replaces it."""
    quoted: Maybe[Flag] = None
    """Whether quotation marks wrap the file's cells, or are part of their text, where that is unclear."""
    legacy_reading: Maybe[Flag] = None
    """Reads the file as the networks in a run folder of format 1 met it. netspec sets this itself."""
    ticks_per_interval: Count = 1
    """Turns a Lens file's times into the columns `ticks` and `grace`."""
    from_: OneOrMore[Word] = Field(default_factory=list, alias="from")
    """A table, or several end to end with the columns that they share."""
    cross: ByName[Word] = Field(default_factory=dict)
    """Every combination of these tables' rows, the last varying fastest. Columns are called `key.column`."""
    grammar: Maybe[Annotated[dict[str, Any], PlainValidator(read_grammar)]] = None
    """Symbols, each with a phrase, a list of equally likely ones, or phrases with their probabilities. `sample` says
    how many to draw from the first symbol, into the column `sentence`.
    """
    keep: OneOrMore[Word] = Field(default_factory=list)
    """Symbols of the grammar that get a column each, with the words that they gave."""
    join: OneOrMore[Join] = Field(default_factory=list)
    """Other tables whose columns to add, in turn."""
    where: Where = Field(default_factory=dict)
    """Keeps the rows that have this value, or one of these values, in each named column; `$column` is that cell."""
    each: OneOrMore[dict[Word, AnyValue]] = Field(default_factory=list)
    """A mapping, or several: every row gives a row per mapping, with those columns set. `$column` reads the incoming
    row.
    """
    compute: ByWord[Annotated[float | str, PlainValidator(number_or_formula)]] = Field(default_factory=dict)
    """Columns, each with a formula in the numeric columns, such as `p: a.p * b.p`. They are made in turn."""
    sample: Maybe[Count] = None
    """Draws so many rows without replacement, starting again when all are used."""
    balance: Maybe[Word] = None
    """A column. `sample` then draws equally from the rows that have each of its values."""
    weight: Maybe[Word] = None
    """A column. `sample` then draws with replacement, in proportion to it."""
    shuffle: Flag = False
    """Puts the rows in a random order."""
    unroll: Maybe[Word] = None
    """Gives a row for each word in this column."""
    seed: Maybe[Whole] = None
    """Makes `sample` and `shuffle` the same for all networks."""

    def inapplicable(self) -> dict[str, str]:
        kind = self.file and format_of(self.file)
        reasons = _unfit_for(self.file)
        if kind in (None, ".ex", ".set"):
            reasons |= dict.fromkeys(("columns", "header"), "it is for a file of rows and columns")
        if kind is None:
            reasons["sha256"] = "there is no `file`"
        if self.grammar is None:
            reasons["keep"] = "there is no `grammar`"
        else:
            reasons |= dict.fromkeys(("balance", "weight"), "the grammar has its own probabilities")
        if kind != ".ex":
            reasons["ticks_per_interval"] = "only a Lens example file counts time in intervals"
        return reasons

    def check(self) -> None:
        source = self.one_of("rows", "file", "from", "cross", "grammar")
        if self.grammar and not self.sample:
            reject("a grammar needs `sample`: how many sentences to draw.", self.place("grammar"))
        for symbol in (symbol for symbol in self.keep if symbol not in (self.grammar or ())):
            reject(unknown("symbol", symbol, self.grammar or ()), place(symbol))
        if self.header is False and not self.columns:
            reject("a file with no header needs `columns`, to name them.", self.place("header"))
        if twice := [name for number, name in enumerate(self.columns) if name in self.columns[:number]]:
            reject(f'`columns` has "{twice[0]}" twice.', place(twice[0]))
        if (self.balance or self.weight) and not self.sample:
            key = self.one_of("balance", "weight")
            reject(f"`{key}` says how to draw a `sample`, and there is none.", self.place(key))
        if self.balance and self.weight:
            self.one_of("balance", "weight")
        if not (self.rows or self.file or self.from_ or self.cross or self.grammar):
            reject(f"`{source}` is empty.", self.place(source))

    @property
    def is_drawn(self) -> bool:
        return bool(self.sample or self.shuffle)

    @property
    def parents(self) -> list[str]:
        return [*self.from_, *self.cross.values(), *(join.data for join in self.join)]


class CodeSpec(Section):
    """A vector for each word. Give one of `localist`, `features`, `random` and `file`."""

    localist: Maybe[WordOrWords] = None
    """One unit per word. The words are a list, or `table.column` for that column's distinct words, sorted."""
    features: Maybe[Annotated[str | dict[str, Any], PlainValidator(_read_features)]] = None
    """One unit per named feature, sorted: each word with its features, or the `table.column` that lists them."""
    of: Maybe[Word] = None
    """The column of that table that has the words. A word has the features of all the rows that it is in."""
    joiner: Maybe[Word] = None
    """A sign, such as `+`, that puts several words on one event: `in+kitchen` has the units of both."""
    random: Maybe[WordOrWords] = None
    """A random binary vector per word; the words are given as for `localist`."""
    file: Maybe[FilePath] = None
    """A table with a word and then its numbers on each row, or a word2vec or GloVe text file."""
    sheet: Maybe[Word] = None
    """Which sheet of a spreadsheet to read, if several have content."""
    quoted: Maybe[Flag] = None
    """As for a table."""
    legacy_reading: Maybe[Flag] = None
    """As for a table."""
    size: Maybe[Count] = None
    """The length of a random vector."""
    active: Proportion = 0.5
    """The share of a random vector's units that are on."""
    seed: Maybe[Whole] = None
    """Makes a random code the same for all networks."""

    def inapplicable(self) -> dict[str, str]:
        of_random = {} if self.gives("random") else dict.fromkeys(("size", "active"), "only a random code takes it")
        of_features = {} if isinstance(self.features, str) else {"of": "`features` names no table"}
        return of_random | of_features | _unfit_for(self.file)

    def check(self) -> None:
        source = self.one_of("localist", "features", "random", "file")
        if isinstance(self.features, str) and self.of is None:
            reject("name the table's column of words with `of`.", self.place("features"))
        if source == "random" and self.size is None:
            reject('a random code needs a "size".')
        if self.words == []:
            reject("the list of words is empty.", self.place(source))

    @property
    def words(self) -> str | list[str] | None:
        return self.random if self.localist is None else self.localist

    @property
    def table_column(self) -> str | None:
        """Return the `table.column` that the code is made from, if it is."""
        return next((source for source in (self.words, self.features) if isinstance(source, str)), None)

    @property
    def names_units(self) -> bool:
        return bool(self.localist or self.features)


class Binding(Section):
    """Where a layer's input or target comes from. Short forms: a column's name, or a number."""

    column: Maybe[Word] = None
    """A column of numbers or, with `code`, of words."""
    columns: Maybe[WordOrWords] = None
    """Several columns, as a list or as `first..last`, end to end and held over the item."""
    constant: Maybe[Number] = None
    """The same number on every unit."""
    layer: Maybe[Word] = None
    """As a target, a layer's activity, which takes no error from it."""
    code: Maybe[Word] = None
    """The code that turns words into vectors."""
    split: Annotated[Literal["words", "letters"], choice("way to split", ("words", "letters"))] = "words"
    """Whether the tokens of a cell are its words or its letters."""
    as_: Annotated[
        Literal["events", "slots", "set", "spellings"], choice("arrangement", ("events", "slots", "set", "spellings"))
    ] = Field("events", alias="as")
    """One token per event; or held, as vectors end to end (`slots`) or as their maximum (`set`); or one word per
    event, with its letters in slots (`spellings`).
    """
    ahead: Whole = 0
    """As a target, the word or the layer's activity so many events later."""
    only_active: Flag = False
    """As a target, scores only the units that are on. It asks how well one fact is known."""
    during: Maybe[Pair[Count]] = None
    """[first, last], in ticks of each event. Outside them there is no clamp, or no target."""
    where: Where = Field(default_factory=dict)
    """Columns, each with a value or a list of them. Other rows have no clamp, or no target."""

    @property
    def column_names(self) -> list[str]:
        names = self.column or self.columns or []
        return [names] if isinstance(names, str) else names

    def inapplicable(self) -> dict[str, str]:
        if self.constant is not None:
            return dict.fromkeys(("code", "split", "as", "ahead", "only_active"), "a constant reads no cell")
        if self.layer is not None:
            return dict.fromkeys(("code", "split", "as", "only_active"), "a layer's activity is in no cell")
        if self.code is None or self.column is None:
            return dict.fromkeys(("split", "as", "ahead"), 'it needs one "column" and a "code"')
        return {"split": "`spellings` splits each word into its letters"} if self.as_ == "spellings" else {}

    def check(self) -> None:
        self.one_of("column", "columns", "constant", "layer")
        if self.during and self.during[0] > self.during[1]:
            reject("`during` is [first, last], in ticks from 1.", self.place("during"))
        if self.columns == []:
            reject("the list of columns is empty.", self.place("columns"))
        if self.ahead and self.as_ not in ("events", "spellings"):
            reject(f"`ahead` needs one word per event, which `as: {self.as_}` does not give.", self.place("ahead"))


class FromColumn(Section):
    """A value that differs between items."""

    column: Word
    """The column that holds it."""


def whole_or_column(least: int) -> Any:
    return lambda value: FromColumn.model_validate(value) if isinstance(value, Map) else at_least(least)(value)
