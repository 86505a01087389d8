"""New tests on a study's saved networks. The result is a run folder of its own, as if it had been trained anew."""

import logging
from dataclasses import replace

from netspec.errors import InputError, shown
from netspec.spec.loading import Source, read_origin, resolve
from netspec.spec.model import BASE, Origin, Spec
from netspec.spec.tree import Map, Node, Text, parse
from netspec.spec.variants import declared_variants
from netspec.study.design import Design
from netspec.study.folder import Condition, RunFolder
from netspec.study.trained import TrainedNetwork
from netspec.training.course import tested_again
from netspec.training.engine import Engine
from netspec.training.fingerprint import fingerprint
from netspec.training.plan import Plan
from netspec.training.weights import initial_connections
from netspec.training.work import alone


def retest_design(saved: RunFolder, source: Source | None, engine: Engine, seed: int) -> Design:
    """Return the saved study's conditions with the tests and claims of `source`, and its tables and codes added."""
    origin = None if source is None else read_origin(source)
    design = Design(engine, seed)
    for condition in saved.manifest.conditions:
        old = saved.spec(condition)
        changes = [] if origin is None else _changes(old, _document(origin, condition))
        spec = _without_tests_along_the_way(resolve(replace(old.origin, overrides=tuple(changes))))
        _check_same_training(old, spec, seed, saved)
        design.add(condition.name, condition.variant, condition.varied, spec)
    return design


def _document(origin: Origin, condition: Condition) -> Map:
    """A whole spec is resolved as the same variant; anything else is taken as the sections that it has."""
    if "layers" not in origin.document:
        return origin.document
    declared = declared_variants(origin.document)
    known = [name for name in condition.variant.split("+") if name in declared]
    varied = tuple((path, parse(value, f"--vary {path}", numbered=False)) for path, value in condition.varied.items())
    return resolve(Origin(origin.document, "+".join(known) or BASE, varied)).source


def _changes(old: Spec, document: Map) -> list[tuple[str, Node]]:
    changes: dict[str, Node] = {"claims": document.get("claims", Map())}
    changes |= {key: document[key] for key in ("tests",) if key in document}
    changes |= {
        key: Map([*old.source.section(key).items(), *document.section(key).items()]) for key in ("data", "codes")
    }
    changes["defaults"] = Map([("test", document.section("defaults").section("test"))])
    return [(Text(key, document.at), value) for key, value in changes.items()]


def _without_tests_along_the_way(spec: Spec) -> Spec:
    tests = {name: test for name, test in spec.tests.items() if not test.every}
    for name in spec.tests.keys() - tests.keys():
        logging.getLogger("netspec").warning('test "%s" is left out: `every` needs the weights during training.', name)
    if not tests:
        raise InputError("there is no test to run on the saved networks.", spec.place("tests"))
    claims = {name: claim for name, claim in spec.claims.items() if all(test in tests for test, _ in claim.measures)}
    return spec.model_copy(update={"tests": tests, "claims": claims})


def _check_same_training(old: Spec, new: Spec, seed: int, saved: RunFolder) -> None:
    """A new word in a localist code would shift the others' units, and the saved weights would then mean nothing."""
    before, after = (Plan(spec.model_copy(update={"tests": {}}), seed, saved.store) for spec in (old, new))
    connections = initial_connections(before.network, seed, "float32")
    for name in before.stages:
        if len({fingerprint(plan, plan.stages[name], connections) for plan in (before, after)}) > 1:
            raise InputError(
                f'these tables or codes change what stage "{name}" of "{shown(saved.path)}" was trained on. '
                "Give the new ones names of their own.",
                new.place("tests"),
            )


def retest_networks(saved: RunFolder, folder: RunFolder) -> None:
    by_name = {condition.name: condition for condition in folder.manifest.conditions}
    for old, new in ((condition, by_name[condition.name]) for condition in saved.manifest.conditions):
        for seed in (seed for seed in saved.finished_seeds(old) if not folder.is_finished(new, seed)):
            record, plan = saved.results(old, seed), Plan(folder.spec(new), seed, folder.store)
            finished = plan.stage_names[: 1 + len(record.losses) - bool(record.divergence)]
            states = {stage: TrainedNetwork(saved, old, seed, stage).connections for stage in finished}
            folder.save_results(new, seed, alone(tested_again(plan, folder.engine, record, states)))
