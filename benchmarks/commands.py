"""Whole commands: from a machine's first run to its later ones, and on large tables and studies."""

import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks.processes import cost, pin

_ONE_UPDATE = "run ri --no-report --set defaults.stage.updates=1 --set tests={} --set claims={}"
_EDITS = "--set layers.retrieval.size=97 --set defaults.stage.optimizer.rate=0.1 --set defaults.layer.flat_spot=0.05"
COMMANDS = {
    "RI with one update a stage and no tests, first run ever": _ONE_UPDATE,
    "the same again": f"{_ONE_UPDATE} --overwrite",
    "the same with a size, a rate and the flat spot edited": f"{_ONE_UPDATE} {_EDITS}",
    "the same with tanh for one logistic": f"{_ONE_UPDATE} --set layers.retrieval.activation=tanh",
    "`netspec run ri --no-report`": "run ri --no-report",
    "`netspec run ri`": "run ri --overwrite",
    "`netspec run xor --no-report`, first time": "run xor --no-report",
    "`netspec run xor --no-report`": "run xor --no-report --overwrite",
    "`netspec check ri --variant base`": "check ri --variant base",
    "`netspec check ri` (all variants)": "check ri",
}


def start_up():
    with tempfile.TemporaryDirectory() as folder:
        cache, compiled = Path(folder) / "cache", 0
        for title, arguments in COMMANDS.items():
            seconds, memory = cost(
                [sys.executable, "-m", "netspec", *arguments.split()], folder, NUMBA_CACHE_DIR=str(cache)
            )
            before, compiled = compiled, len(list(cache.rglob("*.bin")))
            yield title, seconds, memory, compiled - before


_TABLE_SPEC = """\
netspec: 1
name: table
layers: {input: {size: 500}, cue: {size: 4}, hidden: {size: 20}, output: {size: 4}}
projections: {input -> hidden: full, cue -> hidden: full, hidden -> output: full}
data: {items: {file: items.csv}}
codes: {words: {localist: items.words}}
stages:
  learn: {data: items, inputs: &in {input: {column: words, code: words}, cue: {columns: a..d}}, targets: {output: y},
          batch: 100, updates: 10, optimizer: {kind: momentum, rate: 0.01}}
tests:
  all: {data: items, inputs: *in, measures: {y: {kind: mean, layer: output, at: last}}}
claims:
  differ: {of: all.y, by: type, expect: [differ]}
"""


def _write_large_table(folder, rows):
    random = np.random.default_rng(0)
    words, numbers = random.integers(500, size=(rows, 4)).tolist(), random.random((rows, 8)).round(4).tolist()
    lines = (
        "item{},type{},w{} w{} w{} w{},{},{},{},{},{} {} {} {}\n".format(row, row % 4, *words[row], *numbers[row])
        for row in range(rows)
    )
    Path(folder, "items.csv").write_text("name,type,words,a,b,c,d,y\n" + "".join(lines))
    Path(folder, "table.yaml").write_text(_TABLE_SPEC)


def at_scale():
    def timed(title, arguments, cores=1):
        pin(cores)
        with tempfile.TemporaryDirectory() as out:
            more = ["--no-report", "--out", out] * arguments.startswith("run")
            return title, *cost([sys.executable, "-m", "netspec", *arguments.split(), *more], folder)

    with tempfile.TemporaryDirectory() as folder:
        for rows in (160_000, 1_600_000):
            with ProcessPoolExecutor(1) as writer:  # a child's peak memory starts from its parent's
                writer.submit(_write_large_table, folder, rows).result()
            yield timed(f"`check`, a CSV file of {rows:,} rows", "check table.yaml")
            yield timed(f"`run`, the same {rows:,} rows all tested", "run table.yaml")
        for seeds in (1_000, 10_000):
            yield timed(f"`run xor --seeds {seeds}`, one core", f"run xor --seeds {seeds}")
        for cores in (1, 2):
            yield timed(f"`run ri --seeds 8`, {cores} core(s)", "run ri --seeds 8", cores)
