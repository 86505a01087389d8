"""How many multiplications a network's dense products take, and how many this machine can do."""

import networkx as nx
import numpy as np

from benchmarks.timing import best_of
from netspec.training.plan import Plan


def sgemm_rate():
    """Return the multiplications per second of BLAS on large matrices."""
    a = np.ones((2048, 2048), "float32")
    return len(a) ** 3 / best_of(5, np.matmul, a, a)


def multiplications(spec):
    """Return the mean for an update, over all stages."""
    stages = Plan(spec, seed=0).stages.values()
    return np.average([_of_stage(plan) for plan in stages], weights=[plan.order.updates for plan in stages])


def _of_stage(plan):
    """Count a product forward, one for the weights if they learn, and one backward if error must pass through them.

    A clamped layer is multiplied once per event, and a one-hot one is looked up. `bptt` is taken to be 0 or full.
    """
    links, learning = plan.scope.links, plan.scope.learning(plan.stage)
    passable = nx.DiGraph([(link.source, link.target) for link in links if not link.delay or plan.stage.bptt])
    wants_error = {layer for link in learning for layer in nx.dfs_preorder_nodes(passable, link.target)}
    total = 0
    for link in (link for link in links if link.is_weighted and link.source != "bias"):
        clamp = plan.items.inputs.get(link.source)
        if clamp and clamp.is_binary and clamp.vectors.sum(axis=1).max() == 1:
            continue
        rows = np.average(plan.items.events if clamp else plan.items.lengths, weights=plan.order.frequencies)
        passes_error = link.source in wants_error and passable.has_edge(link.source, link.target)
        total += rows * np.prod(link.shape) * (1 + (link in learning) + passes_error)
    return total * plan.order.batch
