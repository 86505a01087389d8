"""Checks that every name in a spec refers to something, so that the rest of netspec can rely on it."""

from collections.abc import Iterable, Iterator

from netspec.errors import Fault, unknown
from netspec.formulas.measures import MEASURES
from netspec.spec.claims import Claim
from netspec.spec.model import Spec
from netspec.spec.network import BIAS, ends, projection_name
from netspec.spec.procedure import START, Presentation, Stage, Test
from netspec.spec.tree import place


def dangling_references(spec: Spec) -> Iterator[Fault]:
    for name in spec.projections:
        for end in ends(name):
            if end == BIAS:
                message = f"a bias is set on its layer, as layers.{ends(name)[1]}.bias."
                yield Fault(f'projection "{name}": {message}', place(name))
            else:
                yield from _among(f'projection "{name}"', "layer", end, spec.layers, name)
    for name, table in spec.data.items():
        for parent in table.parents:
            yield from _among(f'table "{name}"', "table", parent, spec.data)
    for name, code in spec.codes.items():
        if isinstance(code.words, str) and "." not in code.words:
            yield Fault(f'code "{name}": give its words as a list, or as table.column.', place(code.words))
        elif isinstance(code.words, str):
            yield from _among(f'code "{name}"', "table", code.words.partition(".")[0], spec.data, code.words)
    for name, stage in spec.stages.items():
        if name == START:
            yield Fault(f'a stage cannot be called "{START}", which means before any stage.', place(name))
        yield from _stage(spec, f'stage "{name}"', stage)
    for name, test in spec.tests.items():
        yield from _test(spec, f'test "{name}"', test)
    for name, claim in spec.claims.items():
        yield from _claim(spec, f'claim "{name}"', claim)


def weighted_projections(spec: Spec) -> list[str]:
    biases = [projection_name(BIAS, name) for name, layer in spec.layers.items() if layer.bias]
    return [*(name for name, projection in spec.projections.items() if projection.kind != "copy"), *biases]


def _among(subject: str, kind: str, name: str, known: Iterable[str], written: str | None = None) -> Iterator[Fault]:
    if name not in known:
        yield Fault(f"{subject}: {unknown(kind, name, known)}", place(written or name))


def _presentation(spec: Spec, subject: str, presentation: Presentation) -> Iterator[Fault]:
    yield from _among(subject, "table", presentation.data, spec.data)
    for layer, binding in (*presentation.inputs.items(), *presentation.targets.items()):
        yield from _among(subject, "layer", layer, spec.layers)
        if binding.code is not None:
            yield from _among(subject, "code", binding.code, spec.codes)
    for binding in presentation.inputs.values():
        for key in (key for key in ("ahead", "only_active") if getattr(binding, key)):
            yield Fault(f"{subject}: only a target takes `{key}`.", binding.place(key))
    for layer in presentation.targets:
        if layer in presentation.inputs:
            yield Fault(
                f'{subject}: "{layer}" is both an input and a target. To score a layer and have its readers see '
                "the target, keep it under `targets` and list it under a stage's `force`.",
                place(layer),
            )
    for layer in presentation.loss if isinstance(presentation.loss, dict) else ():
        yield from _among(f"{subject}, loss", "target layer", layer, presentation.targets)
    weighted = weighted_projections(spec)
    for layer in presentation.noise:
        computed = dict.fromkeys(ends(name)[1] for name in weighted)
        yield from _among(f"{subject}, noise", "layer with a net input", layer, computed)
    for name, damage in presentation.lesion.items():
        if damage.kind == "remove":
            yield from _among(f"{subject}, lesion", "layer or weighted projection", name, [*spec.layers, *weighted])
        else:
            yield from _weights_at(spec, f"{subject}, lesion", name)


def _weights_at(spec: Spec, subject: str, name: str) -> Iterator[Fault]:
    """Check a name that stands for weights: a projection, or a layer for all that enter it."""
    weighted = weighted_projections(spec)
    known = [*weighted, *dict.fromkeys(ends(projection)[1] for projection in weighted)]
    if name not in known and (name in spec.layers or name in spec.projections):
        yield Fault(f'{subject}: "{name}" matches nothing, as no weights enter there.', place(name))
    else:
        yield from _among(subject, "layer or projection", name, known)


def _stage(spec: Spec, subject: str, stage: Stage) -> Iterator[Fault]:
    yield from _presentation(spec, subject, stage)
    for layer in stage.force:
        yield from _among(f"{subject}, force", "target layer", layer, stage.targets)
    for name in stage.freeze:
        yield from _weights_at(spec, f"{subject}, freeze", name)


def _test(spec: Spec, subject: str, test: Test) -> Iterator[Fault]:
    yield from _presentation(spec, subject, test)
    if test.after is not None:
        yield from _among(subject, "stage", test.after, [*spec.stages, START])
    if test.every and not spec.stages:
        yield Fault(f"{subject}: `every` counts a stage's updates, and there is no stage.", test.place("every"))
    for name, measure in test.measures.items():
        yield from _among(subject, "layer", measure.layer, spec.layers)
        if measure.among is not None:
            yield from _among(subject, "table", measure.among, spec.data)
        if MEASURES[measure.kind].needs_target and measure.layer in spec.layers and measure.layer not in test.targets:
            message = f'measure "{name}" compares "{measure.layer}" with its target. Give it one under `targets`.'
            yield Fault(f"{subject}: {message}", place(measure.layer))


def _claim(spec: Spec, subject: str, claim: Claim) -> Iterator[Fault]:
    measures = [f"{name}.{measure}" for name, test in spec.tests.items() for measure in test.measures]
    for name in claim.of:
        yield from _among(subject, "test.measure", name, measures)
    if claim.published_column:
        yield from _among(f"{subject}, published", "table", claim.published_column[0], spec.data, claim.published)
        if claim.by is None:
            yield Fault(f"{subject}: published values from a table are joined on `by`.", claim.place("published"))
