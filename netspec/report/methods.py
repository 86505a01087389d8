"""A methods section in plain prose, made from the resolved spec."""

from collections.abc import Iterable, Iterator, Sequence

from netspec.analysis.judging import ClaimSummary
from netspec.formulas.measures import MEASURES
from netspec.graph.network import Network
from netspec.report.analysis_text import analysis_sentences
from netspec.spec.data import Binding, FromColumn
from netspec.spec.links import Link
from netspec.spec.measure import Measure
from netspec.spec.network import BIAS, Layer, Projection
from netspec.spec.procedure import START, Presentation, Stage
from netspec.spec.unit import Parameter
from netspec.spec.weights import Density, Weights
from netspec.training.engine import BACKENDS
from netspec.training.plan import Plan, StagePlan
from netspec.words import joined, plural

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


def activation_phrase(layer: Layer) -> str:
    activation = layer.activation
    numbers = (
        activation.named_parameters
        | ({"gain": activation.gain} if activation.gain != 1 else {})
        | ({"flat spot": layer.flat_spot} if layer.flat_spot else {})
    )
    return ", ".join(
        [activation.kind or f"f(x) = {activation.formula}", *(f"{name} {value:g}" for name, value in numbers.items())]
    )


def number_or_text(value: float | str) -> str:
    return value if isinstance(value, str) else f"{value:g}"


def parameter_phrase(value: Parameter) -> str:
    if isinstance(value, Weights):
        return "is fixed for each unit" if value.frozen else "is learned for each unit"
    if isinstance(value, str):
        return f"is {value}, unit by unit"
    return "is listed for each unit" if isinstance(value, list) else f"= {value:g}"


def borrowing_phrase(link: Link) -> str:
    """Say where the weights of a link come from, if it has none of its own."""
    if link.owner is None and isinstance(link.weights, Projection):
        return f"fixed, from {joined(dict.fromkeys(f'table {links.data}' for links in link.weights.links))}"
    return f"the weights of {link.stored.name}{', transposed' if link.is_transposed else ''}"


def init_phrase(link: Link) -> str:
    init = link.weights.init
    if init.file or init.values:
        return f"as in {init.file.name}" if init.file else "as listed in the spec"
    if init.normal:
        return "normal with mean {:g} and SD {:g}".format(*init.normal)
    low, high = init.reach(*link.weights.limits) or (0, 0)
    return f"at {low:g}" if low == high else f"uniform on [{low:g}, {high:g}]"


def methods(plan: Plan, claims: Sequence[ClaimSummary], software: dict[str, str]) -> dict[str, list[str]]:
    """Return paragraphs by heading."""
    spec = plan.spec
    where = " on a GPU" * BACKENDS[software["backend"]].is_gpu
    simulation = f"Simulations ran in netspec {software['netspec']}{where}, in {software['dtype']}."
    return {
        "Network": [" ".join(_layers(plan.network)), " ".join(_links(plan.network))],
        "Materials": [" ".join(_codes(plan))] if spec.codes else [],
        "Training": [" ".join(_stage(plan.network, stage)) for stage in plan.stages.values()],
        "Tests": [" ".join(_test(plan, name)) for name in spec.tests],
        "Analysis": [" ".join([*analysis_sentences(claims), simulation])],
    }


def _grouped(pairs: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for key, name in pairs:
        groups.setdefault(key, []).append(name)
    return groups


def _layers(network: Network) -> Iterator[str]:
    layers = network.layers
    sizes = (f"{name} ({plural(layer.size, 'unit')})" for name, layer in layers.items())
    yield f"The network had {plural(len(layers), 'layer')}: {joined(sizes)}."
    computed = {name: layer for name, layer in layers.items() if network.role(name) == "computed" and not layer.unit}
    for phrase, names in _grouped((activation_phrase(layer), name) for name, layer in computed.items()).items():
        yield f"The activation function of {joined(names)} was {phrase}."
    for phrase, names in _grouped(
        (_integration(network, name), name) for name, layer in computed.items() if layer.dt < 1
    ).items():
        yield f"The units of {joined(names)} integrated {phrase}."
    for phrase, names in _grouped((_unit(network, name), name) for name in layers if layers[name].unit).items():
        yield f"The units of {joined(names)} followed {phrase}."
    for link in network.links:
        if not link.is_weighted:
            start, source = network.initial(link.target), link.sender
            yield f"The layer {link.target} held the previous state of {source}, and began at {start:g}."


def _unit(network: Network, name: str) -> str:
    unit, kind = network.unit(name), network.layers[name].unit
    equations = "; ".join(f"{variable} = {' '.join(text.split())}" for variable, text in unit.equations.items())
    starts = unit.state | {"y": network.initial(name)}
    given = [
        *([f"net input arrives as {joined(unit.net_names)}"] if unit.net_names else []),
        *(f"{key} {parameter_phrase(value)}" for key, value in network.parameters(name).items()),
        *(f"{key} starts at {number_or_text(start)}" for key, start in starts.items()),
    ]
    return f"the equations{f' of {kind}' if isinstance(kind, str) else ''} ({equations}), where {joined(given)}"


def _integration(network: Network, name: str) -> str:
    layer = network.layers[name]
    phrase = f"their {layer.integrate} with dt = {layer.dt:g}"
    if layer.integrates_input:
        phrase += f", from a net input of {network.initial_net(name):.4g}"
    return f"{phrase}, except while clamped" if layer.clamp_holds_net else phrase


def _links(network: Network) -> Iterator[str]:
    def traits(link: Link) -> str:
        pattern = (
            f"{link.pattern.density:.0%} dense" if isinstance(link.pattern, Density) else link.pattern.replace("_", "-")
        )
        bounds = "bounded to [{:g}, {:g}]".format(*link.weights.limits) if link.weights.bounds else ""
        listed = [
            link.kind,
            pattern * (pattern != "all"),
            "delayed by one tick" * link.delay,
            bounds,
            "frozen" * link.weights.frozen,
            "" if link.weights.rate_scale is None else f"learning at {link.weights.rate_scale:g} times the rate",
            "" if link.weights.weight_decay is None else f"weight decay {link.weights.weight_decay:g}",
        ]
        return ", ".join(filter(None, listed[1:] if link.source == BIAS else listed))

    def phrase(link: Link) -> str:
        weights = borrowing_phrase(link) if link.owner or link.is_fixed else f"starting {init_phrase(link)}"
        return "; ".join(filter(None, [traits(link), weights]))

    weighted = [link for link in network.links if link.is_weighted]
    for opening, named in {
        "The projections were": [(link, link.name) for link in weighted if link.source != BIAS],
        "There were biases on": [
            (link, link.receiver) for link in weighted if link.source == BIAS and not link.parameter
        ],
        "Each unit had its own": [(link, link.name) for link in weighted if link.parameter],
    }.items():
        if groups := _grouped((phrase(link), name) for link, name in named):
            yield f"{opening} {'; '.join(f'{joined(names)} ({text})' for text, names in groups.items())}."


def _codes(plan: Plan) -> Iterator[str]:
    for name, spec in plan.spec.codes.items():
        code = plan.materials.code(name)
        drawn = "the same for all networks" if spec.seed is not None else "drawn anew for each network"
        random = f"a random binary vector with {round(spec.active * code.size)} of {code.size} units on, {drawn}"
        vector = (
            f"a vector of {code.size} numbers from {spec.file.name}"
            if spec.file
            else random
            if spec.random
            else "a unit of its own"
        )
        yield f"The code {name} gave each of {plural(len(code.words), 'word')} {vector}."


def _bindings(bindings: dict[str, Binding]) -> str:
    def phrase(binding: Binding) -> str:
        columns = binding.column or binding.columns
        source = (
            f"the constant {binding.constant:g}"
            if not columns
            else columns
            if isinstance(columns, str)
            else joined(columns)
        )
        return (
            source
            + f", coded by {binding.code}" * bool(binding.code)
            + f", {plural(binding.ahead, 'event')} ahead" * bool(binding.ahead)
            + (", on ticks {} to {} of each event".format(*binding.during) if binding.during else "")
            + "".join(f", where {key} was {' or '.join(values)}" for key, values in binding.where.items())
        )

    return joined(f"{layer} ({phrase(binding)})" for layer, binding in bindings.items()) or "no layer"


def _presentation(network: Network, presentation: Presentation) -> Iterator[str]:
    ticks, grace = (
        f"a number of ticks given by {v.column}" if isinstance(v, FromColumn) else plural(v, "tick")
        for v in (presentation.ticks, presentation.grace)
    )
    if presentation.ticks != 1 or presentation.grace != 0:
        yield (
            f"Each event lasted {ticks}"
            + f", of which the first {grace} carried no error" * (presentation.grace != 0)
            + "."
        )
    if not presentation.reset:
        yield "The items formed one stream, with no reset between them."
    for name, sd in presentation.noise.items():
        signals = network.noisy(name)
        if not signals:
            what = f"the weights of {name}, anew for each batch"
        elif signals[0][1] == "y":
            what = f"the activation of {signals[0][0]}"
        else:
            what = f"the net input of {name}"
        yield f"Gaussian noise (SD {sd:g}) was added to {what}."
    for name, damage in presentation.lesion.items():
        severities = joined(f"{severity:g}" for severity in damage.units or damage.severities)
        yield f"There was a lesion of {name} ({damage.kind}: {severities})."


def _stage(network: Network, plan: StagePlan) -> Iterator[str]:
    stage: Stage = plan.stage
    batch = "all of them" if stage.batch == "all" else f"{plural(stage.batch, 'item')} {_ORDERS[stage.order]}"
    weighted = f", weighted by {stage.frequency}" * bool(stage.frequency)
    updates, items = plural(plan.order.updates, "update"), plural(len(plan.items), "item")
    yield f"Stage {plan.name} made {updates} on {items}{weighted}, each update on {batch}."
    yield f"Input was clamped on {_bindings(stage.inputs)}, and targets were given to {_bindings(stage.targets)}."
    yield from _presentation(network, stage)
    losses = [
        f"{_LOSSES[kind]} on {layer}" + ("" if scale == 1 else f" (times {number_or_text(scale)})")
        for layer in stage.targets
        for kind, scale in [network.loss(stage, layer)]
    ]
    radii = [
        f", with a {name} radius of {radius:g}"
        for name, radius in (("zero-error", stage.zero_error_radius), ("target", stage.target_radius))
        if radius
    ]
    yield f"The loss was {joined(losses)}, summed over items and ticks{''.join(radii)}."
    for name, formula in stage.penalties.items():
        over = "units, ticks and items" if name in network.layers else "weights, once in each update"
        yield f"A penalty on {name} added {formula}, summed over {over}."
    formulas = [formula for name in plan.scope.layers for formula in network.unit(name).formulas.values()]
    if any(link.delay for link in plan.scope.links) or any(formula.previous_names for formula in formulas):
        reach = "through the whole item" if stage.bptt == "full" else f"for {plural(stage.bptt, 'tick')}"
        yield "No error was propagated back in time." if stage.bptt == 0 else f"Error was propagated back {reach}."
    if stage.force:
        yield f"The targets of {joined(stage.force)} replaced their activations for the layers that read them."
    optimizer = stage.optimizer
    numbers = [
        f"{name.replace('_', ' ')} {value:g}"
        for name, value in ({"rate": optimizer.rate} | optimizer.parameters).items()
        if value
    ]
    rule = _OPTIMIZERS.get(
        optimizer.kind, optimizer.variant if optimizer.kind == "rprop" else optimizer.kind.replace("_", "-")
    )
    yield f"Weights changed by {rule} ({', '.join(numbers)})."
    if clip := optimizer.clip:
        bound = f"a length of {clip.norm:g}" if clip.norm else f"plus or minus {clip.value:g} for each weight"
        yield f"The gradient was first clipped to {bound}."
    if schedule := optimizer.schedule:
        period = plural(schedule.period(plan.order.updates), "update")
        yield f"The rate was multiplied by {schedule.factor:g} every {period}."
    if stage.freeze:
        yield f"Learning was turned off for {joined(stage.freeze)}."
    if stage.stop_below:
        yield f"Training stopped early once the loss summed over a pass fell below {stage.stop_below:g}."


def _measure(name: str, measure: Measure) -> str:
    window = (
        f"the {measure.pool} from tick {measure.at[0]} to {str(measure.at[1]).replace('last', 'the last')}"
        if isinstance(measure.at, tuple)
        else ""
    )
    when = (
        window or {"every": "on every tick", "last": "on the last tick", "mean": "averaged over ticks"}[str(measure.at)]
    )
    event = (
        f"the event named by {measure.event.column}"
        if isinstance(measure.event, FromColumn)
        else f"event {measure.event}"
    )
    details = [
        "" if measure.counts_ticks else when,
        f"within {event}" * bool(measure.event),
        f"averaged by {measure.average_by}" * bool(measure.average_by),
    ]
    if measure.kind:
        what = MEASURES[measure.kind].phrase.format(**vars(measure))
    elif measure.when:
        what = f"the first tick on which {measure.when}"
    else:
        what = f"{measure.formula}{' (per event)' if measure.per == 'event' else ''}"
    return ", ".join(filter(None, [name, what, *details]))


def _test(plan: Plan, name: str) -> Iterator[str]:
    run = next(run for run in plan.tests if run.name == name)
    test = run.test
    times = [f"every {plural(test.every, 'update')}"] if test.every else []
    times += [f"after {joined(f'{update:,}' for update in test.updates)} updates"] if test.updates else []
    if times:
        when = joined([*times, "at the end of a stage"])
    else:
        when = "before training" if run.stage == START else f"after stage {run.stage}"
    yield (
        f"Test {name} presented {plural(len(run.items), 'item')} to {_bindings(test.inputs)} {when}"
        + f", {test.repeats} times" * (test.repeats > 1)
        + "."
    )
    if test.stop_when:
        yield f"The stage ended once, by the means of this test's measures, {test.stop_when}."
    yield from _presentation(plan.network, test)
    yield f"It measured {'; '.join(_measure(key, one.measure) for key, one in run.instruments.items())}."
