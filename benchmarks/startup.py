"""Whole commands, from a machine's first run to its later ones."""

import sys
import tempfile
from pathlib import Path

from benchmarks.processes import cost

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
    "`netspec check ri` (10 variants)": "check ri",
}


def rows():
    with tempfile.TemporaryDirectory() as folder:
        cache, compiled = Path(folder) / "cache", 0
        for title, arguments in COMMANDS.items():
            seconds, memory = cost(
                [sys.executable, "-m", "netspec", *arguments.split()], folder, NUMBA_CACHE_DIR=str(cache)
            )
            before, compiled = compiled, len(list(cache.rglob("*.bin")))
            yield title, seconds, memory, compiled - before
