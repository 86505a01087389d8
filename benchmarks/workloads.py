"""The named models as netspec specs. Those made here do the work of their namesakes in jax_peers.py."""

import csv
from pathlib import Path

import numpy as np

import netspec

_INIT = {"projection": {"init": {"range": 0.25}}}


def write_table(name, rows):
    with Path(f"{name}.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return {"file": f"{name}.csv"}


def _bit_table(name, items, inputs, targets):
    """Each of `inputs` and `targets` is a size and a density."""
    random = np.random.default_rng(0)

    def bits(size, density):
        return " ".join(map(str, (random.random(size) < density).astype(int)))

    return write_table(name, [{"x": bits(*inputs), "y": bits(*targets)} for _ in range(items)])


def _spec(name, sizes, projections, table, stage, **more):
    return {
        "netspec": 1,
        "name": name,
        "defaults": _INIT,
        "layers": {layer: {"size": size} for layer, size in sizes.items()},
        "projections": projections,
        "data": {"items": table},
        "stages": {"learn": {"data": "items", "inputs": {"input": "x"}, "targets": {"output": "y"}} | stage},
    } | more


def _momentum(rate):
    return {"kind": "momentum", "rate": rate, "momentum": 0.9}


def online():
    words = [f"w{number}" for number in range(30)]
    sentences = np.random.default_rng(0).choice(words, (500, 5))
    table = write_table("online", [{"x": " ".join(row[:4]), "y": " ".join(row[1:])} for row in sentences])
    stage = {
        "inputs": {"input": {"column": "x", "code": "words"}},
        "targets": {"output": {"column": "y", "code": "words"}},
        "bptt": 0,
        "batch": 1,
        "order": "ordered",
        "optimizer": _momentum(0.001),
        "updates": 300_000,
    }
    links = {
        "input -> hidden": "full",
        "context -> hidden": "full",
        "hidden -> context": "copy",
        "hidden -> output": "full",
    }
    sizes = {"input": 30, "hidden": 50, "context": 50, "output": 30}
    return _spec("online", sizes, links, table, stage, codes={"words": {"localist": words}})


def feedforward():
    table = _bit_table("feedforward", 3000, (105, 0.045), (61, 0.06))
    links = {"input -> hidden": "full", "hidden -> output": "full"}
    stage = {"optimizer": _momentum(0.00001), "updates": 1500}
    return _spec("feedforward", {"input": 105, "hidden": 100, "output": 61}, links, table, stage)


def continuous():
    table = _bit_table("continuous", 77, (15, 0.4), (50, 0.1))
    links = {"input -> hidden": "full"} | {
        name: {"delay": 1} for name in ("output -> hidden", "hidden -> output", "output -> output")
    }
    stage = {"ticks": 16, "grace": 12, "optimizer": _momentum(0.0001), "updates": 5000}
    spec = _spec("continuous", {"input": 15, "hidden": 20, "output": 50}, links, table, stage)
    return spec | {"defaults": _INIT | {"layer": {"dt": 0.25}}}


_MADE_HERE = {"continuous": continuous, "feedforward": feedforward, "online": online}
WORKLOADS = ("ri", "ei", *_MADE_HERE, "elman", "rumelhart", "reading", "attractor")


def load(name, changes=None):
    """Return a workload's spec without its tests, as the peers only train."""
    source = _MADE_HERE[name]() if name in _MADE_HERE else name
    return netspec.load(source, set={"tests": {}, "claims": {}} | (changes or {}))
