"""Reading a probabilistic grammar, and checking that it gives sentences."""

import re
from typing import Any, TypeAlias

import networkx as nx
import numpy as np

from netspec.errors import listing, unknown
from netspec.limits import GRAMMAR_SYMBOLS
from netspec.spec.fields import described, reject
from netspec.spec.tree import List, Map, Node, Text, place
from netspec.words import NUMBER

Grammar: TypeAlias = dict[str, dict[str, float]]  # for each symbol, the probability of each of its phrases

SENTENCE = "sentence"
_ROUNDING = 1e-6


def read_grammar(value: Any) -> Grammar:
    if not isinstance(value, Map) or not value:
        reject(f"expected symbols with their phrases, such as `S: NP VP`, not {described(value)}.")
    if fault := GRAMMAR_SYMBOLS.fault(len(value), "this grammar", value.at):
        reject(*fault)
    grammar = {symbol: _read_phrases(symbol, phrases) for symbol, phrases in value.items()}
    _check_symbols(grammar)
    _check_ending(grammar)
    return grammar


def _read_phrases(symbol: str, given: Node) -> dict[str, float]:
    if len(symbol.split()) != 1:
        reject(f'a symbol is one word, and "{symbol}" is not.', place(symbol))
    if isinstance(given, Map):
        phrases = {phrase: _read_probability(probability) for phrase, probability in given.items()}
    else:
        listed, phrases = given if isinstance(given, List) else [given], {}
        for phrase in listed:
            if not isinstance(phrase, Text) or (phrase == "" and not phrase.quoted):
                reject(
                    f'a phrase of "{symbol}" is words and symbols, or "" for none; not {described(phrase)}.', phrase.at
                )
            phrases[phrase] = phrases.get(phrase, 0) + 1 / len(listed)
    if abs((summed := sum(phrases.values())) - 1) > _ROUNDING:
        hint = " A fraction such as 1/3 is exact." if abs(summed - 1) < 0.02 else ""
        reject(f'the probabilities of "{symbol}" add up to {summed:.6g}, not 1.{hint}', place(symbol))
    return phrases


def _read_probability(value: Node) -> float:
    fraction = re.fullmatch(r"(\d+) ?/ ?([1-9]\d*)", value) if isinstance(value, Text) else None
    if not fraction and not (isinstance(value, Text) and NUMBER.fullmatch(value) and 0 <= float(value) <= 1):
        reject(f"expected a probability, such as 0.25 or 1/4, not {described(value)}.", value.at)
    return float(fraction[1]) / float(fraction[2]) if fraction else float(str(value))


def words_of(grammar: Grammar, symbol: str | None = None) -> set[str]:
    """Return the words that a symbol can give, or all the grammar's."""
    symbols = grammar if symbol is None else {symbol, *nx.descendants(_uses(grammar), symbol)}
    return {word for own in symbols for phrase in grammar[own] for word in phrase.split()} - grammar.keys()


def _uses(grammar: Grammar) -> nx.DiGraph:
    """Return a graph of how many times, on average, each symbol's phrase has each other symbol."""
    uses = nx.DiGraph()
    uses.add_nodes_from(grammar)
    for symbol, phrases in grammar.items():
        for phrase, probability in phrases.items():
            for other in (word for word in phrase.split() if word in grammar):
                so_far = uses.get_edge_data(symbol, other, {"weight": 0})["weight"]
                uses.add_edge(symbol, other, weight=so_far + probability)
    return uses


def _check_symbols(grammar: Grammar) -> None:
    """A misspelt symbol would be taken for a word."""
    start, words = next(iter(grammar)), words_of(grammar)
    strays = [word for word in words if word.isupper() and len(word) > 1]
    if strays and all(symbol.isupper() for symbol in grammar) and 2 * len(strays) < len(words):
        for phrase in (phrase for phrases in grammar.values() for phrase in phrases):
            for word in (word for word in phrase.split() if word in strays):
                advice = "A word must not be in capitals where the symbols are."
                reject(f"{unknown('symbol', word, grammar)} {advice}", place(phrase))
    reached = {start, *nx.descendants(_uses(grammar), start)}
    for symbol in (symbol for symbol in grammar if symbol not in reached):
        reject(f'"{symbol}" is never used in a sentence, which starts from the first symbol, "{start}".', place(symbol))
    if not words:
        reject("this grammar has no words.", place(start))


def _check_ending(grammar: Grammar) -> None:
    """Sentences have a finite mean length if, round every loop of symbols, one gives fewer than one on average."""
    uses = _uses(grammar)
    for loop in nx.strongly_connected_components(uses):
        symbols = [symbol for symbol in grammar if symbol in loop]
        growth = float(np.abs(np.linalg.eigvals(nx.to_numpy_array(uses, symbols))).max())
        if growth > 1 - _ROUNDING:
            reject(
                f"this grammar may never end: {listing(symbols)} comes back {growth:.3g} times for each use, on "
                "average. Make the phrases that lead back less likely, so that this is below 1.",
                place(symbols[0]),
            )


def mean_size(grammar: Grammar) -> float:
    """Return how many words and symbols go into a sentence, on average."""
    lengths = [sum(p * len(phrase.split()) for phrase, p in phrases.items()) for phrases in grammar.values()]
    uses = nx.to_numpy_array(_uses(grammar), list(grammar))
    return 1 + float(np.linalg.solve(np.eye(len(grammar)) - uses, lengths)[0])
