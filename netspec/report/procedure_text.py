"""The parts of a methods section that say how the network was trained and tested."""

from collections.abc import Iterator, Mapping, Sequence

from netspec.formulas.local_rules import RULES
from netspec.formulas.measures import MEASURES, RESPONSE
from netspec.graph.learning_checks import backpropagates
from netspec.graph.network import Network
from netspec.graph.scope import Scope
from netspec.model.network import OUTPUT
from netspec.spec.data import Binding, FromColumn, pairs_of
from netspec.spec.measure import Measure
from netspec.spec.optimizer import Optimizer
from netspec.spec.procedure import START, Presentation, QuerySpec, Stage
from netspec.training.plan import Plan, StagePlan
from netspec.words import joined, number_or_text, plural

_LOSSES = {
    "squared_error": "half the summed squared error",
    "cross_entropy": "cross-entropy",
    "divergence": "divergence",
}
_ORDERS = {
    "permuted": "in a new random order on each pass",
    "ordered": "in a fixed order",
    "sampled": "drawn with replacement",
}
_OPTIMIZERS = {
    "momentum": "gradient descent",
    "bounded": "gradient descent with the gradient's norm bounded at 1",
    "adam": "Adam",
}


def _where(where: Mapping[str, Sequence[str]]) -> list[str]:
    return [f"where {key} was {' or '.join(values)}" for key, values in where.items()]


def _binding(binding: Binding) -> str:
    if binding.layer:
        parts = [f"the activity of {binding.layer}"]
    elif binding.constant is not None:
        parts = [f"the constant {binding.constant:g}"]
    else:
        parts = [joined(binding.column_names)]
    if binding.code:
        parts.append(f"coded by {binding.code}")
    if binding.ahead:
        parts.append(f"{plural(binding.ahead, 'event')} ahead")
    if binding.during:
        parts.append("on ticks {} to {} of each event".format(*binding.during))
    return ", ".join([*parts, *_where(binding.where)])


def _bindings(bindings: dict[str, Binding]) -> str:
    return joined(f"{layer} ({_binding(binding)})" for layer, binding in bindings.items()) or "no layer"


def _ticks(count: int | FromColumn) -> str:
    return f"a number of ticks given by {count.column}" if isinstance(count, FromColumn) else plural(count, "tick")


def _presentation(network: Network, presentation: Presentation) -> Iterator[str]:
    if presentation.grace != 0:
        grace = _ticks(presentation.grace)
        yield f"Each event lasted {_ticks(presentation.ticks)}, of which the first {grace} carried no error."
    elif presentation.ticks != 1:
        yield f"Each event lasted {_ticks(presentation.ticks)}."
    if not presentation.reset:
        yield "The items formed one stream, with no reset between them."
    if presentation.queries:
        yield from _queries(presentation.queries)
    for name, sd in presentation.noise.items():
        signals = network.noisy(name)
        if not signals:
            what = f"the weights of {name}, anew for each batch"
        elif signals[0][1] == OUTPUT:
            what = f"the activation of {signals[0][0]}"
        else:
            what = f"the net input of {name}"
        yield f"Gaussian noise (SD {sd:g}) was added to {what}."
    for name, damage in presentation.lesion.items():
        amounts = map(number_or_text, damage.units or damage.severities)
        yield f"There was a lesion of {name} ({damage.kind}: {joined(amounts)})."


def _queries(queries: QuerySpec) -> Iterator[str]:
    which = f" with the item's {joined(pairs_of(queries.match))}" if queries.match else ""
    targets = f", with targets on {_bindings(queries.targets)}" if queries.targets else ""
    yield f"On each scored tick, every query in {queries.data}{which} was put to {_bindings(queries.inputs)}{targets}."
    if queries.feedback:
        yield f"The error that each query sent back to the layers that ran once was multiplied by {queries.feedback}."


def _forcing(presentation: Presentation) -> Iterator[str]:
    if presentation.force:
        yield f"The targets of {joined(presentation.force)} replaced their activations for the layers that read them."


def stage_sentences(network: Network, plan: StagePlan) -> Iterator[str]:
    stage = plan.stage
    if isinstance(stage.batch, int):
        batch = f"{plural(stage.batch, 'item')} {_ORDERS[stage.order]}"
    else:
        batch = "all of them" if stage.batch == "all" else f"one event, with the items {_ORDERS[stage.order]}"
    weighted = f", weighted by {stage.frequency}" if stage.frequency else ""
    updates, items = plural(plan.order.updates, "update"), plural(len(plan.items), "item")
    yield f"Stage {plan.name} made {updates} on {items}{weighted}, each update on {batch}."
    if stage.targets:
        yield f"Input was clamped on {_bindings(stage.inputs)}, and targets were given to {_bindings(stage.targets)}."
    elif stage.inputs:
        yield f"Input was clamped on {_bindings(stage.inputs)}."
    yield from _presentation(network, stage)
    yield from _lesson(plan.scope, stage, plan.order.updates)
    if stage.stop_below:
        yield f"Training stopped early once the loss summed over a pass fell below {stage.stop_below:g}."


def _lesson(scope: Scope, stage: Stage, updates: int) -> Iterator[str]:
    for name, phase in stage.phases.items():
        start = "went on from the state before it" if phase.reset is False else "began from the initial state"
        duration = _ticks(phase.ticks or stage.ticks)
        yield f"Phase {name} {start}, and clamped {_bindings(stage.inputs | phase.inputs)} for {duration} an event."
    yield from _loss(scope.network, stage)
    for rule in dict.fromkeys(scope.local_rules.values()):
        names = joined(name for name, own in scope.local_rules.items() if own == rule)
        what = f"{RULES[rule].phrase} ({RULES[rule].formula})" if rule in RULES else f"the local rule {rule}"
        yield f"For {names}, {what}, summed over items, took the place of minus the gradient."
    formulas = [formula for name in scope.layers for formula in scope.network.unit(name).formulas.values()]
    looks_back = any(link.delay for link in scope.links) or any(formula.previous_names for formula in formulas)
    if looks_back and backpropagates(scope, stage):
        whole = "through each event" if stage.batch == "event" else "through the whole item"
        reach = whole if stage.bptt == "full" else f"for {plural(stage.bptt, 'tick')}"
        yield "No error was propagated back in time." if stage.bptt == 0 else f"Error was propagated back {reach}."
    yield from _forcing(stage)
    yield from _optimizer(stage.optimizer, updates)
    if stage.freeze:
        yield f"Learning was turned off for {joined(stage.freeze)}."


def _loss(network: Network, stage: Stage) -> Iterator[str]:
    def phrase(layer: str) -> str:
        kind, scale = network.loss(stage, layer)
        return f"{_LOSSES[kind]} on {layer}" + ("" if scale == 1 else f" (times {number_or_text(scale)})")

    radii = {"zero-error": stage.zero_error_radius, "target": stage.target_radius}
    within = "".join(f", with a {name} radius of {radius:g}" for name, radius in radii.items() if radius)
    if stage.all_targets:
        over = "items, ticks and queries" if stage.queries else "items and ticks"
        yield f"The loss was {joined(map(phrase, stage.all_targets))}, summed over {over}{within}."
    for name, formula in stage.penalties.items():
        over = "units, ticks and items" if name in network.layers else "weights, once in each update"
        yield f"A penalty on {name} added {formula}, summed over {over}."


def _optimizer(optimizer: Optimizer, updates: int) -> Iterator[str]:
    settings = {"rate": optimizer.rate} | optimizer.parameters
    numbers = [f"{name.replace('_', ' ')} {value:g}" for name, value in settings.items() if value]
    name = optimizer.variant if optimizer.kind == "rprop" else optimizer.kind.replace("_", "-")
    yield f"Weights changed by {_OPTIMIZERS.get(optimizer.kind, name)} ({', '.join(numbers)})."
    if clip := optimizer.clip:
        bound = f"a length of {clip.norm:g}" if clip.norm else f"plus or minus {clip.value:g} for each weight"
        yield f"The gradient was first clipped to {bound}."
    if schedule := optimizer.schedule:
        yield f"The rate was multiplied by {schedule.factor:g} every {plural(schedule.period(updates), 'update')}."


def _measure(name: str, measure: Measure) -> str:
    if measure.kind:
        reference = _binding(measure.binding) if measure.binding else "what it is bound to"
        parts = [name, MEASURES[measure.kind].phrase.format(**vars(measure), reference=reference)]
    elif measure.when:
        parts = [name, f"the first tick on which {measure.when}"]
    else:
        parts = [name, f"{measure.formula}{' (per event)' if measure.per == 'event' else ''}"]
    if measure.limit is not None:
        parts.append(f"if it was within {measure.limit:g}")
    if measure.gap:
        parts.append(f"if the next was at least {measure.gap:g} further off")
    if measure.kind == RESPONSE:
        parts.append(f"scored as {measure.value or 'its distance'}")
    if isinstance(measure.at, tuple):
        first, last = measure.at
        parts.append(f"the {measure.pool} from tick {first} to {'the last' if last == 'last' else last}")
    elif not measure.counts_ticks:
        parts.append({"every": "on every tick", "last": "on the last tick", "mean": "averaged over ticks"}[measure.at])
    if isinstance(measure.event, FromColumn):
        parts.append(f"within the event named by {measure.event.column}")
    elif measure.event:
        parts.append(f"within event {measure.event}")
    if measure.average_by:
        parts.append(f"averaged by {measure.average_by}")
    return ", ".join(parts)


def sentences_on_test(plan: Plan, name: str) -> Iterator[str]:
    run = next(run for run in plan.tests if run.name == name)
    test = run.test
    times = [f"every {plural(test.every, 'update')}"] if test.every else []
    times += [f"after {joined(f'{update:,}' for update in test.updates)} updates"] if test.updates else []
    if times:
        when = joined([*times, "at the end of a stage"])
    else:
        when = "before training" if run.stage == START else f"after stage {run.stage}"
    repeats = f", {test.repeats} times" if test.repeats > 1 else ""
    yield f"Test {name} presented {plural(len(run.items), 'item')} to {_bindings(test.inputs)} {when}{repeats}."
    if test.stop_when:
        yield f"The stage ended once, by the means of this test's measures, {test.stop_when}."
    yield from _presentation(plan.network, test)
    yield from _forcing(test)
    yield f"It measured {'; '.join(_measure(key, one.measure) for key, one in run.instruments.items())}."
    if test.learn and test.lesson:
        which = " ".join(["each item", *_where(test.learn.where)])
        targets = f", with targets on {_bindings(test.targets)}" if test.targets else ""
        yield f"A copy of the network made one update after {which} had been measured{targets}."
        yield from _lesson(run.scope, test.lesson, plan.updates_in(test.learn.like))
        if test.learn.restore:
            yield f"Its weights and optimiser were put back whenever {test.learn.restore} changed."
