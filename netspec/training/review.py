"""What a spec that can be run may still have got wrong: above all, keys that are accepted and have no effect.

What nobody could mean is an objection. What a user may mean, as a control or a quick trial, is a warning.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from netspec.data.lens_patterns import LensTimes
from netspec.errors import Fault, listing
from netspec.files import WORKBOOK_SUFFIXES
from netspec.graph.learning_checks import backpropagates
from netspec.graph.scope import Scope
from netspec.spec.data import CodeSpec, FromColumn, TableSpec
from netspec.spec.merging import COMPUTED_LAYER_FIELDS
from netspec.spec.migration import PROVENANCE
from netspec.spec.procedure import Presentation
from netspec.spec.tree import place
from netspec.training.plan import Plan
from netspec.training.weights import given_weights, pattern_of

# One use of a key: what was written, whether it has an effect there, and what to say if it has none anywhere.
Use = tuple[object, bool, str]


def review(plan: Plan) -> None:
    """Add to the plan's remarks."""
    # A run folder's spec has its defaults and aliases written out, so a key there may be idle through no fault.
    tell = plan.remarks.warn if PROVENANCE in plan.spec.origin.document else plan.remarks.object_to
    for uses in (_keys_of_layers, _keys_of_data, _margins, _keys_of_learning):
        for fault in _idle(uses(plan)):
            tell(fault)
    for fault in folder_clashes("stage", list(plan.spec.stages)):
        plan.remarks.object_to(fault)
    for fault in (
        *_untrained(plan),
        *_unreached_targets(plan),
        *_weights_outside_patterns(plan),
        *_unused_times(plan),
        *_idle(_keys_of_stages(plan)),
        *_idle(_keys_of_tests(plan)),
        *_idle(_keys_of_claims(plan)),
    ):
        plan.remarks.warn(fault)


def folder_clashes(kind: str, names: Sequence[str]) -> Iterator[Fault]:
    """Find names that would share a file or folder on Windows and macOS, which ignore case."""
    first: dict[str, str] = {}
    for name in names:
        if (other := first.setdefault(name.casefold(), name)) != name:
            message = f"the {kind}s {listing([other, name])} differ only in case, and would share their files."
            yield Fault(f"{message} Rename one.", place(name))


def _idle(uses: Iterable[Use]) -> Iterator[Fault]:
    """A default or an alias is written once and used many times. It is idle only if it never has an effect."""

    def origin(written: object) -> object:
        at = place(written)
        return at if at and at.line else id(written)  # a spec from Python has no lines

    found = list(uses)
    heeded = {origin(written) for written, has_effect, _ in found if has_effect}
    yield from (Fault(message, place(written)) for written, _, message in found if origin(written) not in heeded)


def _keys_of_layers(plan: Plan) -> Iterator[Use]:
    for name, layer in plan.spec.layers.items():
        is_plain = layer.activation.kind == "linear" and layer.activation.gain == 1
        harmless = {"bias": True, "activation": is_plain, "flat_spot": not layer.flat_spot, "dt": layer.dt == 1}
        for key in (key for key in COMPUTED_LAYER_FIELDS if layer.gives(key) and not harmless.get(key)):
            message = f'`{key}` has no effect on "{name}": no projection leads to it, so it holds its input as given.'
            yield layer.source[key], plan.network.role(name) != "input", message
    for link in plan.network.weighted.values():
        for key in (key for key in ("rate_scale", "weight_decay", "rule") if link.weights.gives(key)):
            yield (
                link.weights.source[key],
                not link.weights.frozen,
                f'`{key}` has no effect on the frozen "{link.name}".',
            )


def _keys_of_data(plan: Plan) -> Iterator[Use]:
    sources: list[TableSpec | CodeSpec] = [*plan.spec.data.values(), *plan.spec.codes.values()]
    for source in sources:
        is_workbook = source.file is not None and source.file.suffix.lower() in WORKBOOK_SUFFIXES
        if source.sheet is not None:
            yield source.source["sheet"], is_workbook, "`sheet` has no effect, as this is not read from a spreadsheet."
    for name, table in plan.spec.data.items():
        if table.sha256:
            yield table.sha256, name in plan.spec.tables_of_people, "`sha256` is checked only for the data of a fit."
        if table.seed is not None and not table.is_drawn and any(t.is_drawn for t in plan.spec.sources_of(name)):
            message = f'table "{name}": `seed` has no effect here. Give it to the table that has `sample` or `shuffle`.'
            yield table.source["seed"], False, message


def _margins(plan: Plan) -> Iterator[Use]:
    for name, claim in plan.spec.claims.items():
        if claim.margin is not None:
            is_used = any("margin" in expectation.keys_used(claim) for expectation in claim.expect)
            yield claim.source["margin"], is_used, f'claim "{name}": `margin` has no effect without an `A ~ B`.'


def _keys_of_learning(plan: Plan) -> Iterator[Use]:
    runs: list[tuple[Presentation, Scope]] = [(one.stage, one.scope) for one in plan.stages.values()]
    for presentation, scope in (*runs, *((one.test, one.scope) for one in plan.tests)):
        if presentation.queries and presentation.queries.feedback:
            message = "`feedback` has no effect, as nothing learns here."
            yield presentation.queries.feedback, presentation.lesson is not None, message
        if (lesson := presentation.lesson) and lesson.gives("bptt"):
            message = "`bptt` has no effect, as every weight here learns by a local rule."
            yield lesson.source["bptt"], backpropagates(scope, lesson) or lesson.bptt == "full", message


def _keys_of_claims(plan: Plan) -> Iterator[Use]:
    for name, claim in plan.spec.claims.items():
        used = set().union(*(expectation.keys_used(claim) for expectation in claim.expect))
        for key in ("within", "test", "alpha", "sphericity", "adjust"):
            # Asking for no adjustment where there is none gets just what it asks for.
            if getattr(claim, key) not in (type(claim).model_fields[key].default, "none"):
                yield claim.source[key], key in used, f'claim "{name}": `{key}` has no effect on what it expects.'


def _keys_of_stages(plan: Plan) -> Iterator[Use]:
    for name, one in plan.stages.items():
        stage, subject = one.stage, f'stage "{name}"'
        yield from _noise(stage, one.scope, subject)
        yield from _shares_removed(plan, stage, subject)
        yield from _forcing(stage, one.scope, subject)
        if schedule := stage.optimizer.schedule:
            is_reached = schedule.period(one.order.updates) < one.order.updates
            yield schedule.source["every"], is_reached, f"{subject} ends before its `schedule` first changes the rate."


def _keys_of_tests(plan: Plan) -> Iterator[Use]:
    for one in plan.tests:
        test, subject = one.test, f'test "{one.name}"'
        yield from _noise(test, one.scope, subject)
        yield from _shares_removed(plan, test, subject)
        yield from _forcing(test, one.scope, subject)
        in_use = {*one.scope.layers}.union(*(link.names for link in (*one.scope.links, *one.scope.weighted)))
        for name in test.lesion:
            yield name, name in in_use, f'{subject}: nothing that it measures depends on the lesioned "{name}".'
        if test.repeats > 1:
            is_random = any(test.noise.values()) or any(
                damage.remove or damage.noise for damage in test.lesion.values()
            )
            yield (
                test.source["repeats"],
                is_random,
                f"{subject}: its `repeats` are all alike, as nothing in it is random.",
            )


def _forcing(presentation: Presentation, scope: Scope, subject: str) -> Iterator[Use]:
    for layer in presentation.force:
        is_read = any(link.source == layer for link in scope.links)
        yield layer, is_read, f'{subject}: `force` has no effect on "{layer}", as no layer here reads it.'


def _noise(presentation: Presentation, scope: Scope, subject: str) -> Iterator[Use]:
    for name, sd in presentation.noise.items():
        alone, layer = presentation.model_copy(update={"noise": {name: sd}}), name.partition(".")[0]
        has_effect = not sd or bool(scope.noise_on_signals(alone) or scope.noise_on_weights(alone))
        if layer in scope.clamped and " -> " not in name:
            yield name, has_effect, f'noise has no effect on "{name}" while it is clamped. Give it to "{layer}.y".'
        else:
            yield name, has_effect, f'{subject} does not run "{name}", so noise has no effect on it.'


def _shares_removed(plan: Plan, presentation: Presentation, subject: str) -> Iterator[Use]:
    network = plan.network
    for name, damage in presentation.lesion.items():
        for share in (share for share in damage.remove if share):
            count = network.size(name) if name in network.layers else int(np.prod(network.weights_at(name)[0].shape))
            if round(share * count) == 0:
                yield damage.source, False, f'{subject}: {share:g} of the {count:,} in "{name}" rounds to none.'


def _untrained(plan: Plan) -> Iterator[Fault]:
    trained = {link.name for one in plan.stages.values() for link in one.scope.taught(one.stage)}
    trained |= {link.name for one in plan.tests if one.test.lesson for link in one.scope.taught(one.test.lesson)}
    for name, link in plan.network.weighted.items():
        if plan.stages and name not in trained and not link.weights.frozen:
            message = f'no stage trains "{name}". If that is meant, mark it `frozen: true`.'
            yield Fault(message, place(link.name) or link.weights.place())


def _unreached_targets(plan: Plan) -> Iterator[Fault]:
    for one in plan.stages.values():
        delays = one.scope.delays_from(one.stage.inputs_by_phase[0])
        tick = np.arange(one.items.first_moment[-1]) - np.repeat(one.items.first_moment[:-1], one.items.lengths)
        for layer in one.stage.targets:
            last = int(tick[one.items.scored(layer)].max(initial=-1))
            if one.stage.reset and 0 <= last < delays.get(layer, 0):
                yield Fault(
                    f'stage "{one.name}": input first reaches "{layer}" on tick {delays[layer] + 1}, and the last '
                    f"scored tick is {last + 1}. Give the stage more `ticks`.",
                    place(layer),
                )


def _weights_outside_patterns(plan: Plan) -> Iterator[Fault]:
    for name, weights in given_weights(plan.network).items():
        link = plan.network.weighted[name]
        present = pattern_of(link, plan.seed, weights)
        if isinstance(link.pattern, str) and present is not None and (lost := np.count_nonzero(weights[~present])):
            message = f'"{name}": {lost:,} of the given weights lie outside `pattern: {link.pattern}`, and become 0.'
            yield Fault(message, link.weights.place("init"))


def _unused_times(plan: Plan) -> Iterator[Fault]:
    runs = [(one.stage, one.items) for one in plan.stages.values()] + [(one.test, one.items) for one in plan.tests]
    for presentation, items in runs:
        for key in ("ticks", "grace"):
            value = getattr(presentation, key)
            if not isinstance(value, FromColumn) and LensTimes.in_table(items.table, key) - {str(value)}:
                message = f'`{key}: {value}` overrides the times in the Lens file of table "{items.table.name}".'
                yield Fault(message, presentation.place(key))
