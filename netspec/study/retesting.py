"""New tests on a study's saved networks. The result is a run folder of its own, as if it had been trained anew."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from netspec.data.computed import parameter_columns
from netspec.data.fixed_weights import fixed_weights
from netspec.data.materials import Materials
from netspec.digests import digest
from netspec.errors import Fault, InputError, Position, Remarks, raise_faults, shown
from netspec.files import read_bytes
from netspec.graph.network import Network
from netspec.graph.resolved import resolved_document
from netspec.spec.loading import Source, read_origin, resolve
from netspec.spec.migration import PROVENANCE
from netspec.spec.model import BASE, Origin, Spec
from netspec.spec.tree import Map, Node, Text, parse, place
from netspec.spec.variants import declared_variants
from netspec.study.checksums import digest_of
from netspec.study.design import MODEL_SECTIONS, Design, model_as_written
from netspec.study.folder import Condition, RunFolder
from netspec.study.provenance import Labelled
from netspec.study.trained import TrainedNetwork
from netspec.training.course import tested_again
from netspec.training.engine import Engine
from netspec.training.fingerprint import fingerprint
from netspec.training.plan import Plan
from netspec.training.weights import initial_connections
from netspec.training.work import alone

_ADVICE = (
    "To test the saved networks, give just `tests` or `fits`, with any `data`, `codes` and `claims`; to train anew, "
    "use `run`."
)


def retest_design(saved: RunFolder, source: Source | None, engine: Engine, seed: int) -> Design:
    """Return the saved study's conditions with the tests and claims of `source`, and its tables and codes added."""
    origin = None if source is None else read_origin(source)
    design = Design(engine, seed, trained_with=saved.manifest.versions)
    for condition in saved.manifest.conditions:
        old = saved.spec(condition)
        changes = [] if origin is None else _changes(old, _document(origin, condition, old, design.remarks))
        spec = _without_tests_along_the_way(resolve(replace(old.origin, overrides=tuple(changes))), design.remarks)
        _check_same_training(old, spec, seed, saved)
        design.add(Labelled(condition.name, condition.variant, condition.varied), spec, condition.as_written)

    def is_saved(fault: Fault) -> bool:
        return fault.at is not None and Path(fault.at.source) in {saved.path / name for name in saved.manifest.sha256}

    # What is in the folder itself cannot be changed, and must still be tested as it always was.
    raise_faults(fault for fault in design.remarks.objections if not is_saved(fault))
    for fault in design.remarks.objections:
        design.remarks.warn(fault)
    return design


def _document(origin: Origin, condition: Condition, old: Spec, remarks: Remarks) -> Map:
    """A whole spec is resolved as the same variant; anything else is taken as the sections that it has."""
    document = origin.document
    if "layers" not in document:
        idle = [key for key in document if key in (*MODEL_SECTIONS, "variants")]
        idle += [key for key in document.section("defaults") if key != "test"]
        raise_faults(
            Fault(f"`{key}` would have no effect, as nothing is trained. {_ADVICE}", place(key)) for key in idle
        )
        return document
    declared = declared_variants(document)
    if PROVENANCE in document and condition.name in declared:
        same, is_known = Origin(document, condition.name), True
    else:
        parts = [name for name in condition.variant.split("+") if name != BASE]
        known = [name for name in parts if name in declared]
        varied = tuple((path, parse(text, f"--vary {path}", numbered=False)) for path, text in condition.varied.items())
        same, is_known = Origin(document, "+".join(known) or BASE, varied), known == parts
    new = resolve(same)
    if model_as_written(same) != condition.as_written and (difference := next(_model_differences(old, new), None)):
        fault = Fault(f"{difference[0]} differs from the saved networks'. {_ADVICE}", difference[1])
        # Where the folder does not record enough, the difference may be just a `--set` or a variant of its own run.
        (remarks.object_to if condition.as_written and is_known else remarks.warn)(fault)
    return new.source


def _model_differences(old: Spec, new: Spec) -> Iterator[tuple[str, Position | None]]:
    def document(spec: Spec) -> dict[str, Any]:
        return resolved_document(spec, Network(spec), lambda path: digest_of(read_bytes(path, None)))

    before, after = document(old), document(new)
    for section in MODEL_SECTIONS:
        entries, others = after.get(section, {}), before.get(section, {})
        for name in dict.fromkeys([*entries, *others]):
            if entries.get(name) != others.get(name):
                yield f'"{section}.{name}"', place(new.source.section(section).get(name)) or new.place(section)
    if list(after.get("stages", ())) != list(before.get("stages", ())):
        yield "the order of the stages", new.place("stages")


def _changes(old: Spec, document: Map) -> list[tuple[str, Node]]:
    changes: dict[str, Node] = {"claims": document.get("claims", Map())}
    changes |= {key: document[key] for key in ("tests",) if key in document}
    if "tests" in document or "fits" in document:
        changes["fits"] = document.get("fits", Map())
    changes |= {
        key: Map([*old.source.section(key).items(), *document.section(key).items()]) for key in ("data", "codes")
    }
    changes["defaults"] = Map([("test", document.section("defaults").section("test"))])
    return [(Text(key, document.at), value) for key, value in changes.items()]


def _without_tests_along_the_way(spec: Spec, remarks: Remarks) -> Spec:
    tests = [name for name, test in spec.tests.items() if test.runs_during_training]
    if len(tests) == len(spec.tests):
        raise InputError("there is no test to run on the saved networks.", spec.place("tests"))
    for name in tests:
        message = f'test "{name}" is left out, with any fits and claims about it: it needs the weights during training.'
        remarks.warn(Fault(message))
    fits = {name: fit for name, fit in spec.fits.items() if set(fit.tests) & set(tests)}
    claims = [name for name, claim in spec.claims.items() if claim.fit in fits or dict(claim.measures).keys() & tests]
    removed = {"tests": tests, "fits": fits, "claims": claims}
    paths = [f"{section}.{name}" for section, names in removed.items() for name in names]
    removals = tuple((path, Text("null")) for path in paths)
    return resolve(replace(spec.origin, overrides=spec.origin.overrides + removals)) if removals else spec


def _check_same_training(old: Spec, new: Spec, seed: int, saved: RunFolder) -> None:
    """A new word in a localist code would shift the others' units, and the saved weights would then mean nothing."""
    if len({_given_by_tables(Materials(spec, seed, saved.cache)) for spec in (old, new)}) > 1:
        raise InputError(
            f'these tables, codes or tests change the parameters or fixed weights of "{shown(saved.path)}". '
            "Give the new ones other names.",
            new.place("data"),
        )
    before, after = (Plan(spec.model_copy(update={"tests": {}}), seed, saved.cache) for spec in (old, new))
    connections = initial_connections(before.network, seed, "float32")
    for name in before.stages:
        if len({fingerprint(plan, plan.stages[name], connections) for plan in (before, after)}) > 1:
            raise InputError(
                f'these tables or codes change what stage "{name}" of "{shown(saved.path)}" was trained on. '
                "Give the new ones names of their own.",
                new.place("tests"),
            )


def weight_digests(folder: RunFolder) -> dict[str, str | None]:
    """Return the hash of every finished network's weights, by file. A tested folder has copies of the saved ones."""
    names = (
        folder.network_file(condition, seed, name)
        for condition in folder.manifest.conditions
        for seed in folder.finished_seeds(condition)
        for name in condition.weight_files
    )
    return {name: folder.checksums.digest_now(name) for name in names}


def retest_networks(saved: RunFolder, folder: RunFolder) -> None:
    by_name = {condition.name: condition for condition in folder.manifest.conditions}
    for old, new in ((condition, by_name[condition.name]) for condition in saved.manifest.conditions):
        for seed in (seed for seed in saved.finished_seeds(old) if not folder.is_finished(new, seed)):
            record, plan = saved.results(old, seed), Plan(folder.spec(new), seed, folder.cache)
            finished = plan.stage_names[: 1 + len(record.losses) - bool(record.divergence)]
            states = {stage: TrainedNetwork(saved, old, seed, stage).connections for stage in finished}
            folder.save_results(new, seed, alone(tested_again(plan, folder.engine, record, states)))


def _given_by_tables(materials: Materials) -> str:
    return digest((parameter_columns(materials), fixed_weights(materials)))
