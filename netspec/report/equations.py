"""A model as equations, layer by layer, the way a paper would give it."""

from collections.abc import Iterator

from netspec.graph.network import Network
from netspec.model.network import ACTIVATION, BIAS, OUTPUT
from netspec.report.methods import activation_phrase, parameter_phrase
from netspec.spec.links import Link
from netspec.words import number_or_text


def equations(network: Network) -> Iterator[str]:
    for name in network.layers:
        yield f"{name} ({network.size(name):,})"
        yield from (f"  {line}" for line in _of_layer(network, name))


def _of_layer(network: Network, name: str) -> Iterator[str]:
    if network.role(name) == "input":
        yield "y = its input"
        return
    if network.role(name) == "copy":
        yield f"y = {_source(network.incoming(name)[0])}, starting at {network.initial(name):g}"
        return
    unit, layer = network.unit(name), network.layers[name]
    for net in unit.net_names:
        links = sorted(
            (link for link in network.incoming(name) if link.net == net), key=lambda link: link.source == BIAS
        )
        yield f"{net} = {' + '.join(map(_term, links)) or 0}"
    for variable, text in unit.equations.items():
        yield f"{variable} = {' '.join(text.split())}"
    read = {word for formula in unit.formulas.values() for word in formula.names} | set(unit.state.values())
    given = [f"{key} {parameter_phrase(value)}" for key, value in network.parameters(name).items() if key in read]
    if layer.unit is None:
        given.insert(0, f"{ACTIVATION}() is {activation_phrase(layer)}")
    starts = unit.state | {OUTPUT: network.initial(name)}
    looked_back = {word for formula in unit.formulas.values() for word in formula.previous_names}
    looked_back |= {link.variable for link in network.outgoing(name) if link.delay}
    for variable in (variable for variable in unit.variables if variable in looked_back):
        start = starts.get(variable, 0)
        given.append(f"{variable} starts at {number_or_text(start)}")
    if given:
        yield f"where {'; '.join(given)}"


def _source(link: Link) -> str:
    sent = link.source if link.variable == OUTPUT else f"{link.source}.{link.variable}"
    return f"previous({sent})" if link.delay else sent


def _term(link: Link) -> str:
    if link.source == BIAS:
        return f"b[{link.receiver}]"
    product = f"{_source(link)} W[{link.stored.name}]"
    return f"{product}'" if link.is_transposed else product
