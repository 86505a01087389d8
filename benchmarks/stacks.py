"""Stacks of logistic layers of any size, with or without recurrence, for shapes that were not tuned to."""

import itertools
from dataclasses import dataclass

import numpy as np

import netspec
from benchmarks.workloads import write_table
from netspec.training.plan import Plan
from netspec.training.weights import initial_connections

BATCHES = 3  # in the table
MOMENTUM = 0.9


@dataclass(frozen=True)
class Stack:
    sizes: tuple[int, ...]
    batch: int
    ticks: int = 1  # above 1, the network is recurrent and trained by full backpropagation through time
    of_words: bool = False  # one-hot inputs, and a softmax over the same vocabulary

    def __str__(self):
        return f"{'-'.join(map(str, self.sizes))}, batch {self.batch}" + f", {self.ticks} ticks" * (self.ticks > 1)

    @property
    def rate(self):
        return 0.05 / (self.batch * self.ticks * self.sizes[-2] ** 0.5)

    def spec(self, updates=1):
        """Every event has a word of its own unless `of_words`, so nothing can be shared between items."""
        shape, last = (BATCHES * self.batch, self.ticks), f"l{len(self.sizes) - 1}"
        if self.of_words:
            inputs, targets = np.random.default_rng(0).integers(self.sizes[0], size=(2, *shape))
            codes = {key: {"localist": list(range(self.sizes[0]))} for key in "xy"}
        else:
            inputs = targets = np.arange(np.prod(shape)).reshape(shape)
            codes = {
                key: {"random": f"items.{key}", "size": size}
                for key, size in (("x", self.sizes[0]), ("y", self.sizes[-1]))
            }
        rows = [{"x": " ".join(map(str, x)), "y": " ".join(map(str, y))} for x, y in zip(inputs, targets, strict=True)]
        layers = {f"l{number}": {"size": size} for number, size in enumerate(self.sizes)}
        layers[last]["activation"] = "softmax" if self.of_words else "logistic"
        links = {f"{a} -> {b}": "full" for a, b in itertools.pairwise(layers)} | (
            {"l1 -> l1": {"delay": 1}} if self.ticks > 1 else {}
        )
        stage = {
            "data": "items",
            "inputs": {"l0": {"column": "x", "code": "x"}},
            "targets": {last: {"column": "y", "code": "y"}},
            "batch": self.batch,
            "order": "ordered",
            "updates": updates,
            "optimizer": {"kind": "momentum", "rate": self.rate, "momentum": MOMENTUM},
        }
        document = {"netspec": 1, "name": "stack", "layers": layers, "projections": links, "codes": codes}
        return netspec.load(document | {"data": {"items": write_table("stack", rows)}, "stages": {"learn": stage}})

    def arrays(self):
        """Return the first weights, and the inputs and targets as [batch, tick, item], then [unit] unless words."""
        plan = Plan(self.spec(), seed=0)
        items, data = plan.stages["learn"].items, []
        for given in (*items.inputs.values(), *items.targets.values()):
            vectors = given.vectors.argmax(axis=1) if self.of_words else given.vectors.astype("float32")
            events = vectors[given.of_event].reshape(BATCHES, self.batch, self.ticks, *vectors.shape[1:])
            data.append(np.ascontiguousarray(events.swapaxes(1, 2)))
        return initial_connections(plan.network, 0, "float32").weights, *data


def random_stacks(seed, count=20):
    """Draw sizes from 10 to 1,000 and batches from 1 to 1,000, each uniform in its logarithm."""
    random = np.random.default_rng(seed)
    for number in range(count):
        sizes = np.round(10 ** random.uniform(1, 3, random.integers(3, 6))).astype(int)
        ticks = int(random.integers(3, 11)) if number % 2 else 1
        yield Stack(tuple(sizes.tolist()), round(10 ** random.uniform(0, 3)), ticks)


LARGE = {"wide": Stack((2048,) * 4, 1024), "vocabulary": Stack((10_000, 256, 10_000), 32, 30, of_words=True)}
FOR_TWO_CORES = (LARGE["wide"], Stack((512, 1024, 512), 256, 10))
