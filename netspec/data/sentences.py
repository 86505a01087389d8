"""Sentences drawn from a grammar. All of them are rewritten at once, one level of symbols at a time."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from netspec.arrays import Array, starts_of, unpack
from netspec.data.table import NOTHING, Column, Table
from netspec.errors import Position
from netspec.limits import DRAWN_WORDS, TABLE_ROWS
from netspec.spec.grammar import SENTENCE, Grammar, mean_size, words_of
from netspec.spec.tree import place


class _Rules:
    """A grammar as arrays. Tokens are numbered with the symbols first; each word is a phrase that gives itself."""

    def __init__(self, grammar: Grammar) -> None:
        self.words, self.symbols = sorted(words_of(grammar)), len(grammar)
        self.number_of = {token: number for number, token in enumerate([*grammar, *self.words])}
        phrases = [phrase.split() for own in grammar.values() for phrase in own]
        self.first_word_phrase = len(phrases)
        phrases += [[word] for word in self.words]
        self.lengths = np.array(list(map(len, phrases)))
        self.starts, self.tokens = starts_of(self.lengths), np.array([self.number_of[t] for p in phrases for t in p])
        # Symbol s chooses the first phrase whose bound is above s plus a uniform number.
        shares = [np.cumsum(list(own.values())) for own in grammar.values()]
        self.bounds = np.concatenate([number + share / share[-1] for number, share in enumerate(shares)])

    def rewritten(self, tokens: Array, random: np.random.Generator) -> tuple[Array, Array]:
        """Return the tokens with a phrase in place of each symbol, and which old token each has come from."""
        phrase, is_symbol = self.first_word_phrase + tokens - self.symbols, tokens < self.symbols
        draws = np.minimum(tokens[is_symbol] + random.random(is_symbol.sum()), np.nextafter(tokens[is_symbol] + 1, 0))
        phrase[is_symbol] = np.searchsorted(self.bounds, draws, side="right")
        origin, place = unpack(self.lengths[phrase])
        return self.tokens[self.starts[phrase][origin] + place], origin


def sentences(
    name: str, grammar: Grammar, count: int, keep: Sequence[str], random: np.random.Generator, at: Position | None
) -> Table:
    TABLE_ROWS.check(count, f'table "{name}"', at)
    DRAWN_WORDS.check(count * mean_size(grammar), f'table "{name}"', at)
    rules = _Rules(grammar)
    kept = np.array([rules.number_of[symbol] for symbol in keep], int)
    tokens, sentence, within = np.zeros(count, int), np.arange(count), np.zeros((count, len(keep)), bool)
    finished = []
    while len(tokens):
        within |= tokens[:, None] == kept
        tokens, origin = rules.rewritten(tokens, random)
        sentence, within = sentence[origin], within[origin]
        goes_on = np.isin(sentence, sentence[tokens < rules.symbols])
        finished.append((tokens[~goes_on], sentence[~goes_on], within[~goes_on]))
        tokens, sentence, within = tokens[goes_on], sentence[goes_on], within[goes_on]
    tokens, sentence, within = (np.concatenate(pieces) for pieces in zip(*finished, strict=True))
    order = np.argsort(sentence, kind="stable")
    words, sentence, within = (
        np.array(rules.words, object)[tokens[order] - rules.symbols],
        sentence[order],
        within[order],
    )

    def column(key: str, symbol: str, chosen: Array | slice) -> Column:
        listed, starts = words[chosen].tolist(), starts_of(np.bincount(sentence[chosen], minlength=count)).tolist()
        cells = [" ".join(listed[start:stop]) or NOTHING for start, stop in itertools.pairwise(starts)]
        return replace(Column.of(key, cells, [place(symbol)] * count), vocabulary=frozenset(words_of(grammar, symbol)))

    columns = {str(symbol): column(str(symbol), symbol, within[:, n]) for n, symbol in enumerate(keep)}
    return Table(name, {SENTENCE: column(SENTENCE, next(iter(grammar)), slice(None)), **columns})
