"""Checks that every name in a spec refers to something, so that the rest of netspec can rely on it."""

from collections.abc import Iterable, Iterator

from netspec.errors import Fault, unknown
from netspec.formulas.parser import parse_formula
from netspec.model.network import BIAS, OUTPUT
from netspec.spec.claims import Claim
from netspec.spec.fits import Fit
from netspec.spec.formula_references import fault_in_penalty, fault_in_reference
from netspec.spec.library import library_units
from netspec.spec.links import links_of
from netspec.spec.model import Spec
from netspec.spec.network import ends, ports
from netspec.spec.procedure import START, Presentation, Stage, Test
from netspec.spec.tree import place
from netspec.spec.unit import table_of
from netspec.words import plural


def dangling_references(spec: Spec) -> Iterator[Fault]:
    if faults := [*_units(spec)] or [*_projections(spec)]:
        yield from faults
        return  # the names of weights follow from these
    for name, table in spec.data.items():
        for parent in table.parents:
            yield from _among(f'table "{name}"', "table", parent, spec.data)
    for name, code in spec.codes.items():
        if (source := code.table_column) and "." not in source:
            forms = "its features as a mapping" if code.features else "its words as a list"
            yield Fault(f'code "{name}": give {forms}, or as table.column.', place(source))
        elif source:
            yield from _among(f'code "{name}"', "table", source.partition(".")[0], spec.data, source)
    for name, stage in spec.stages.items():
        if name == START:
            yield Fault(f'a stage cannot be called "{START}", which means before any stage.', place(name))
        yield from _stage(spec, f'stage "{name}"', stage)
    for name, test in spec.tests.items():
        yield from _test(spec, f'test "{name}"', test)
    for name, fit in spec.fits.items():
        yield from _fit(spec, f'fit "{name}"', fit)
    for name, claim in spec.claims.items():
        yield from _claim(spec, f'claim "{name}"', claim)


def _units(spec: Spec) -> Iterator[Fault]:
    for name, layer in spec.layers.items():
        subject = f'layer "{name}"'
        if layer.unit is None:
            continue
        if isinstance(layer.unit, str) and layer.unit not in spec.units and layer.unit not in library_units():
            yield from _among(subject, "kind of unit", layer.unit, [*spec.units, *library_units()])
            continue
        for key in layer.parameters:
            yield from _among(subject, "parameter of its unit", key, spec.unit_of(name).parameters)
        for key, value in spec.parameters_of(name).items():
            if isinstance(value, str):
                yield from _among(subject, "table", table_of(value), spec.data, value)
            elif isinstance(value, list) and len(value) != layer.size:
                message = f'"{key}" needs a value for each of its {layer.size:,} units, and lists {len(value):,}.'
                yield Fault(
                    f"{subject}: {message}", layer.place("parameters") if key in layer.parameters else place(key)
                )


def _projections(spec: Spec) -> Iterator[Fault]:
    for name, projection in spec.projections.items():
        subject, (source, target), (variable, net) = f'projection "{name}"', ends(name), ports(name)
        if BIAS in (source, target):
            yield Fault(f"{subject}: a bias is set on its layer, as layers.{target}.bias.", place(name))
            continue
        if strays := [fault for end in (source, target) for fault in _among(subject, "layer", end, spec.layers, name)]:
            yield from strays
            continue
        for links in projection.links:
            yield from _among(subject, "table", links.data, spec.data)
            for code in filter(None, (links.from_.code, links.to.code)):
                yield from _among(subject, "code", code, spec.codes)
        if variable is not None:
            yield from _among(subject, f'variable of "{source}"', variable, spec.variables_of(source), name)
        if net is not None and projection.kind == "copy":
            yield Fault(f"{subject}: a copy replaces a layer's activation, so it enters no net.", place(name))
        elif net is not None:
            yield from _among(subject, f'net of "{target}"', net, spec.unit_of(target).net_names, name)
        elif projection.kind != "copy" and not spec.unit_of(target).nets_entered(source == target):
            yield Fault(
                f'{subject} has no effect, as no equation of "{target}" reads a net that it enters.', place(name)
            )


def _weight_names(spec: Spec) -> list[str]:
    """Return the names of weights, each matrix's and each projection's."""
    return list(
        dict.fromkeys(name for link in links_of(spec) if link.is_weighted for name in (link.declared, link.name))
    )


def _among(subject: str, kind: str, name: str, known: Iterable[str], written: str | None = None) -> Iterator[Fault]:
    if name not in known:
        yield Fault(f"{subject}: {unknown(kind, name, known)}", place(written or name))


def _presentation(spec: Spec, subject: str, presentation: Presentation) -> Iterator[Fault]:
    yield from _among(subject, "table", presentation.data, spec.data)
    if presentation.queries:
        yield from _among(f"{subject}, queries", "table", presentation.queries.data, spec.data)
        for layer in (layer for layer in presentation.queries.targets if layer in presentation.targets):
            yield Fault(f'{subject}: "{layer}" has a target both from the item and from its queries.', place(layer))
    for layer, binding in (*presentation.all_inputs, *presentation.all_targets.items()):
        yield from _among(subject, "layer", layer, spec.layers)
        if binding.code is not None:
            yield from _among(subject, "code", binding.code, spec.codes)
    for _, binding in presentation.all_inputs:
        for key in (key for key in ("layer", "ahead", "only_active") if getattr(binding, key)):
            yield Fault(f"{subject}: only a target takes `{key}`.", binding.place(key))
    yield from _layer_targets(spec, subject, presentation)
    for layer in presentation.force:
        yield from _among(f"{subject}, force", "target layer", layer, presentation.targets)
    if isinstance(presentation.loss, dict):
        for layer in presentation.loss:
            yield from _among(f"{subject}, loss", "target layer", layer, presentation.all_targets)
    weighted = _weight_names(spec)
    for name in presentation.noise:
        nets = [f"{layer}.{net}" for layer in spec.layers for net in spec.nets_of(layer)]
        layers = [layer for layer in spec.layers if spec.nets_of(layer) or spec.role_of(layer) == "input"]
        known = [*layers, *nets, *(f"{layer}.{OUTPUT}" for layer in spec.layers), *weighted]
        yield from _among(f"{subject}, noise", "input layer, net input, output or projection", name, known)
    for name, damage in presentation.lesion.items():
        if damage.kind == "units":
            yield from _among(f"{subject}, lesion", "layer", name, spec.layers)
            highest = max((unit for unit in damage.units if isinstance(unit, int)), default=0)
            if name in spec.layers and highest >= (size := spec.layers[name].size):
                message = f'the units of "{name}" go from 0 to {size - 1}, so there is no {highest}.'
                yield Fault(f"{subject}, lesion: {message}", damage.place("units"))
        elif damage.kind == "remove":
            yield from _among(f"{subject}, lesion", "layer or weighted projection", name, [*spec.layers, *weighted])
        else:
            yield from _weights_at(spec, f"{subject}, lesion", name)


def _layer_targets(spec: Spec, subject: str, presentation: Presentation) -> Iterator[Fault]:
    for layer, binding in presentation.targets.items():
        if binding.layer is None or layer not in spec.layers:
            continue
        if binding.layer not in spec.layers:
            yield from _among(subject, "layer", binding.layer, spec.layers)
        elif (sizes := (spec.layers[layer].size, spec.layers[binding.layer].size))[0] != sizes[1]:
            message = f'"{layer}" has {plural(sizes[0], "unit")}, and its target "{binding.layer}" has {sizes[1]:,}.'
            yield Fault(f"{subject}: {message}", binding.place("layer"))
        elif binding.layer == layer and not binding.ahead:
            yield Fault(f'{subject}: "{layer}" is its own target, and so has no error. Add `ahead`.', binding.place())
        elif layer in presentation.force:
            yield Fault(f'{subject}: "{layer}" cannot be forced, as its target is a layer.', binding.place("layer"))


def _weights_at(spec: Spec, subject: str, name: str) -> Iterator[Fault]:
    """Check a name that stands for weights: a projection, or a layer for all that enter it."""
    known = [*_weight_names(spec), *dict.fromkeys(link.target for link in links_of(spec) if link.is_weighted)]
    if name not in known and (name in spec.layers or name in spec.projections):
        yield Fault(f'{subject}: "{name}" matches nothing, as no weights enter there.', place(name))
    else:
        yield from _among(subject, "layer or projection", name, known)


def _stage(spec: Spec, subject: str, stage: Stage) -> Iterator[Fault]:
    yield from _presentation(spec, subject, stage)
    for name in stage.freeze:
        yield from _weights_at(spec, f"{subject}, freeze", name)
    for name, text in stage.penalties.items():
        known = [*spec.layers, *_weight_names(spec)]
        yield from _among(f"{subject}, penalties", "layer or weighted projection", name, known)
        if name in known and (problem := fault_in_penalty(spec, name, text)):
            yield Fault(f'{subject}, the penalty on "{name}": {problem}', place(text))


def _test(spec: Spec, subject: str, test: Test) -> Iterator[Fault]:
    yield from _presentation(spec, subject, test)
    if test.lesson:
        yield from _stage(spec, subject, test.lesson)
    if test.after is not None:
        yield from _among(subject, "stage", test.after, [*spec.stages, START])
    if test.runs_during_training and not spec.stages:
        key = test.timing_key
        yield Fault(f"{subject}: `{key}` counts a stage's updates, and there is no stage.", test.place(key))
    for name, measure in test.measures.items():
        if measure.among is not None:
            yield from _among(subject, "table", measure.among, spec.data)
        if measure.binding and measure.binding.code:
            yield from _among(subject, "code", measure.binding.code, spec.codes)
        if measure.layer is not None and measure.layer not in spec.layers:
            yield from _among(subject, "layer", measure.layer, spec.layers)
            continue
        at = place(measure.layer) or measure.place(measure.defining_key)
        problems = [fault_in_reference(spec, test, reference) for reference in measure.references]
        if not any(reference.layer in spec.layers for reference in measure.references):
            names = [reference.name for reference in measure.references]
            problems.append(
                f"names no layer: {unknown('layer', names[0], spec.layers)}" if names else "names no layer."
            )
        if problem := next(filter(None, problems), None):
            yield Fault(f'{subject}: measure "{name}" {problem}', at)


def _measure_names(spec: Spec) -> list[str]:
    return [f"{name}.{measure}" for name, test in spec.tests.items() for measure in test.measures]


def _fit(spec: Spec, subject: str, fit: Fit) -> Iterator[Fault]:
    yield from _among(subject, "table", fit.data, spec.data)
    for text in fit.predictors:
        names = parse_formula(str(text)).names
        if not any("." in name for name in names):
            message = f'"{text}" names no test.measure. A column goes under `covariates`.'
            yield Fault(f"{subject}: {message}", place(text))
            continue
        for name in names:
            yield from _among(subject, "test.measure", name, _measure_names(spec), text)
    for text in (text for text in fit.covariates if text in _measure_names(spec)):
        yield Fault(f'{subject}: "{text}" is a measure, and goes under `predictors`.', place(text))


def _claim(spec: Spec, subject: str, claim: Claim) -> Iterator[Fault]:
    kind = "fit or test.measure" if spec.fits and claim.fit else "test.measure"
    for name in claim.of:
        yield from _among(subject, kind, name, [*_measure_names(spec), *(spec.fits if claim.fit else ())])
    if claim.published_column:
        yield from _among(f"{subject}, published", "table", claim.published_column[0], spec.data, claim.published)
        if claim.by is None:
            yield Fault(f"{subject}: published values from a table are joined on `by`.", claim.place("published"))
