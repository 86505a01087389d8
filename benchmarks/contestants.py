"""Each contestant's seconds per update. Every function here runs in a process of its own, netspec's first."""

import importlib
import resource
from functools import partial

import numpy as np

from benchmarks import agreement, runs, workloads
from benchmarks.arithmetic import multiplications
from benchmarks.peers import MODELS, stacks
from benchmarks.peers.lessons import lessons
from benchmarks.timing import per_update

FLOOR_UPDATES = {"ri": 200, "online": 20000, "feedforward": 100, "continuous": 500}


def netspec_on_model(name):
    """Return the multiplications of an update too."""
    spec = workloads.load(name)
    agreement.leave_weights(spec)
    return runs.whole_less_one_update(spec, repeats=3)[1], multiplications(spec)


def floor_on_model(name):
    from benchmarks import jax_peers

    return getattr(jax_peers, name)(FLOOR_UPDATES[name])


def peer_on_model(framework, name):
    first, course = lessons(workloads.load(name))
    return best_tuned(framework, name, first, course, partial(agreement.check, first), enough=0.2)


def best_tuned(framework, name, first, course, check, enough):
    """Check each tuning, then time it. Each stage takes its own best, and counts by its share of the updates."""
    peer, times = importlib.import_module(f"benchmarks.peers.in_{framework}"), []
    for tuning in peer.tunings(course[0]):
        weights, trainers = first, []
        for lesson in course:
            trainers.append(peer.trainer(tuning, MODELS[name], weights, lesson))
            weights = weights | {key: np.asarray(value) for key, value in trainers[-1](agreement.UPDATES).items()}
        check(weights)
        times.append(
            [
                per_update(train, enough, repeats=3, least=agreement.UPDATES, most=len(lesson.rates))
                for train, lesson in zip(trainers, course, strict=True)
            ]
        )
    return np.average(np.min(times, axis=0), weights=[lesson.updates for lesson in course])


def netspec_on_stack(stack):
    """Return the peak memory and the multiplications of an update too."""
    spec = stack.spec()
    agreement.leave_weights(spec)
    return per_update(partial(runs.run, spec)), _peak_megabytes(), multiplications(spec)


def peer_on_stack(framework, stack):
    """Return the peak memory too."""
    first, *data = stack.arrays()
    results = []
    for tuning in stacks.tunings(framework, stack):
        train = getattr(stacks, f"{framework}_trainer")(tuning, stack, first, *data)
        agreement.check(first, train(agreement.UPDATES))
        results.append((per_update(train, enough=0.5), _peak_megabytes()))
    return min(seconds for seconds, _ in results), results[0][1]  # later peaks include what earlier tunings left


def _peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
