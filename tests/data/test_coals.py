"""COALS vectors, against a dense calculation."""

from collections import Counter

import numpy as np
import pytest

from netspec import files
from netspec.data.coals import coals
from netspec.data.materials import Materials
from tests.support.running import command, small, write


@pytest.fixture
def tokens():
    random = np.random.default_rng(0)
    steps = random.choice([1, 2, 5, 11], 3000, p=[0.4, 0.3, 0.2, 0.1])
    words = [f"w{number}" for number in (np.cumsum(steps) % 60) // random.integers(1, 3, 3000)]
    write("\n".join(", ".join(words[start : start + 7]).title() + "." for start in range(0, 3000, 7)), "text.txt")
    return words


def test_the_vectors_match_a_dense_calculation(tokens, monkeypatch, tmp_path):
    monkeypatch.setattr(files, "_PIECE", 500)  # so that windows span the pieces that the text is read in
    ranked = [word for word, _ in sorted(Counter(tokens).items(), key=lambda pair: (-pair[1], pair[0]))]
    counts = np.zeros((60, 60))
    for place, word in enumerate(tokens):
        for other in {*range(max(0, place - 4), min(len(tokens), place + 5))} - {place}:
            counts[ranked.index(word), ranked.index(tokens[other])] += 5 - abs(place - other)
    w = counts[:50, :40]
    total, r, c = w.sum(), w.sum(axis=1, keepdims=True), w.sum(axis=0)
    x = np.sqrt(np.maximum(0, (total * w - r * c) / np.sqrt(r * (total - r) * c * (total - c))))
    _, s, vt = np.linalg.svd(x)
    expected = x @ vt[:6].T / s[:6]
    words, real = coals([tmp_path / "text.txt"], 50, 40, 6, binary=False)
    assert words == ranked[:50]
    np.testing.assert_allclose(real, expected * np.sign((real * expected).sum(axis=0)), atol=1e-9)
    np.testing.assert_array_equal(coals([tmp_path / "text.txt"], 50, 40, 6, binary=True)[1], real > 0)


def test_the_command_writes_a_code_and_never_over_a_file(tokens, capsys):
    assert command(capsys, "coals", "text.txt", "--out", "vectors.csv", "--size", 8)[0] == 0
    code = Materials(small(codes={"k": {"file": "vectors.csv"}}), 0).code("k")
    assert (set(code.words), code.size, set(code.vectors.flat)) == (set(tokens), 8, {0, 1})
    assert "exists already" in command(capsys, "coals", "text.txt", "--out", "text.txt", "--size", 8)[2]
    assert "more than 100 distinct words" in command(capsys, "coals", "text.txt", "--out", "other.csv")[2]
