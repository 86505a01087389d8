"""A methods section in plain prose, made from the resolved spec."""

from collections.abc import Iterable, Iterator, Sequence

from netspec.analysis.judging import ClaimSummary
from netspec.graph.network import Network
from netspec.model.network import BIAS
from netspec.report.analysis_text import analysis_sentences
from netspec.report.fit_text import method_sentences
from netspec.report.procedure_text import sentences_on_test, stage_sentences
from netspec.spec.links import Link
from netspec.spec.network import Layer, Projection
from netspec.spec.unit import Parameter
from netspec.spec.weights import Density, Weights
from netspec.training.engine import BACKENDS
from netspec.training.plan import Plan
from netspec.words import joined, number_or_text, plural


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
    where = " on a GPU" if BACKENDS[software["backend"]].is_gpu else ""
    simulation = f"Simulations ran in netspec {software['netspec']}{where}, in {software['dtype']}."
    return {
        "Network": [" ".join(_layers(plan.network)), " ".join(_links(plan.network))],
        "Materials": [text] if (text := " ".join([*_drawn_tables(plan), *_codes(plan)])) else [],
        "Training": [" ".join(stage_sentences(plan.network, stage)) for stage in plan.stages.values()],
        "Tests": [" ".join(sentences_on_test(plan, name)) for name in spec.tests],
        "Fits": [" ".join(method_sentences(name, fit)) for name, fit in spec.fits.items()],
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
            "" if pattern == "all" else pattern,
            "delayed by one tick" if link.delay else "",
            bounds,
            "frozen" if link.weights.frozen else "",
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


def _drawn_tables(plan: Plan) -> Iterator[str]:
    for name, spec in plan.spec.data.items():
        if spec.grammar:
            symbols = plural(len(spec.grammar), "symbol")
            drawn = f"{plural(spec.sample or 0, 'sentence')} from a probabilistic grammar of {symbols}"
            yield f"The table {name} had {drawn}, {_how_drawn(spec.seed)}."
        elif spec.weight:
            drawn = f"{plural(spec.sample or 0, 'row')} sampled in proportion to {spec.weight}"
            yield f"The table {name} had {drawn}, {_how_drawn(spec.seed)}."


def _how_drawn(seed: int | None) -> str:
    return "drawn anew for each network" if seed is None else "the same for all networks"


def _codes(plan: Plan) -> Iterator[str]:
    for name, spec in plan.spec.codes.items():
        code, vector = plan.materials.code(name), "a unit of its own"
        if spec.file:
            vector = f"a vector of {code.size} numbers from {spec.file.name}"
        elif spec.features:
            vector = f"its features, among {code.size:,}"
        elif spec.random:
            active = f"{round(spec.active * code.size)} of {code.size} units on"
            vector = f"a random binary vector with {active}, {_how_drawn(spec.seed)}"
        yield f"The code {name} gave each of {plural(len(code.words), 'word')} {vector}."
