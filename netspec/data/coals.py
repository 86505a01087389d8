"""COALS word vectors (Rohde, Gonnerman and Plaut) from plain text, as the Retrieval-Integration paper made them."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import svds

from netspec.arrays import Array
from netspec.errors import InputError, Position
from netspec.files import read_pieces
from netspec.streams import stream
from netspec.words import composed

_WORD = re.compile(r"[^\W_]+(?:['\N{RIGHT SINGLE QUOTATION MARK}-][^\W_]+)*")
_WINDOW = 4  # words to each side, weighted 4, 3, 2, 1


def coals(corpus: Sequence[Path], words: int, columns: int, size: int, binary: bool) -> tuple[list[str], Array]:
    """Return the most frequent words, and a vector for each. The text is read twice, and never held whole."""
    frequencies = Counter(itertools.chain.from_iterable(tokens for path in corpus for tokens in _tokens(path)))
    ranked = sorted(frequencies, key=lambda word: (-frequencies[word], word))
    words, columns = min(words, len(ranked)), min(columns, len(ranked))
    if min(words, columns) <= size:
        message = f"vectors of size {size} need more than {size} distinct words, and there are {min(words, columns)}."
        raise InputError(message, Position(str(corpus[0])))
    matrix = _correlations(_counts(corpus, ranked[: max(words, columns)], words, columns))
    _, strengths, directions = svds(matrix, size, v0=stream(0, "coals").standard_normal(min(matrix.shape)))
    order = np.argsort(-strengths)
    strengths, directions = strengths[order], directions[order]
    if strengths[-1] <= 1e-9 * strengths[0]:
        raise InputError(f"this text is too small or too regular to fill {size} dimensions.", Position(str(corpus[0])))
    # A singular vector's sign is arbitrary, and decides which half of the words get a 1. Fix it by its largest element.
    directions *= np.sign(directions[np.arange(size), np.abs(directions).argmax(axis=1)])[:, None]
    vectors = matrix @ directions.T / strengths
    return ranked[:words], (vectors > 0).astype(np.uint8) if binary else vectors


def _tokens(path: Path) -> Iterator[list[str]]:
    return (_WORD.findall(composed(piece).lower()) for piece in read_pieces(path))


def _counts(corpus: Sequence[Path], vocabulary: list[str], words: int, columns: int) -> Any:
    rank = {word: number for number, word in enumerate(vocabulary)}
    rare = len(vocabulary)
    following = sparse.csr_array((rare, rare))
    for path in corpus:
        tail = np.full(_WINDOW, rare, np.int32)
        for tokens in _tokens(path):
            text = np.concatenate(
                [tail, np.fromiter(map(rank.get, tokens, itertools.repeat(rare)), np.int32, len(tokens))]
            )
            earlier = np.concatenate([text[_WINDOW - gap : len(text) - gap] for gap in range(1, _WINDOW + 1)])
            later, weights = np.tile(text[_WINDOW:], _WINDOW), np.repeat(np.arange(_WINDOW, 0.0, -1), len(tokens))
            known = (earlier < rare) & (later < rare)
            following += sparse.csr_array((weights[known], (earlier[known], later[known])), following.shape)
            tail = text[-_WINDOW:]
    return (following + following.T)[:words, :columns].tocoo()


def _correlations(counts: Any) -> Any:
    """A count of 0 gives a negative correlation, which becomes 0, so the matrix stays sparse."""
    total, r, c = counts.sum(), counts.sum(axis=1)[counts.row], counts.sum(axis=0)[counts.col]
    excess, spread = total * counts.data - r * c, np.sqrt(r * (total - r) * c * (total - c))
    kept = excess > 0
    return sparse.csr_array((np.sqrt(excess[kept] / spread[kept]), (counts.row[kept], counts.col[kept])), counts.shape)
