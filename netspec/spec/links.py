"""Every matrix of weights, and every copy, that a spec's projections, biases and learned parameters stand for."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from netspec.errors import Position
from netspec.model.network import BIAS, OUTPUT
from netspec.spec.model import Spec
from netspec.spec.network import Projection, ends, ports, projection_name
from netspec.spec.tree import Text, place
from netspec.spec.weights import Density, Weights


@dataclass(frozen=True)
class Link:
    """A projection into one net, a bias, or a learned parameter, which from here on are alike."""

    name: str  # under which it is saved
    declared: str  # the name in the spec, which stands for several links if it names none of its layer's nets
    source: str
    target: str
    shape: tuple[int, int]
    weights: Weights
    kind: str = "full"
    delay: int = 0
    pattern: str | Density = "all"
    variable: str = OUTPUT  # of the source
    net: str | None = None  # of the target; a copy and a parameter enter none
    parameter: str | None = None
    owner: "Link | None" = None  # whose weights a tied or shared projection uses
    is_transposed: bool = False

    @property
    def is_weighted(self) -> bool:
        return self.kind != "copy"

    @property
    def sender(self) -> str:
        """Return the source as the link's name gives it: a layer, or `layer.variable`."""
        return self.name.partition(" -> ")[0]

    @property
    def receiver(self) -> str:
        """Return the target as the link's name gives it: a layer, or `layer.net`."""
        return self.name.partition(" -> ")[2]

    @property
    def is_fixed(self) -> bool:
        """Tell weights that tables give. They are never learned, damaged or saved."""
        return isinstance(self.stored.weights, Projection) and bool(self.stored.weights.links)

    @property
    def stored(self) -> "Link":
        """Return the link that holds the weights."""
        return self.owner or self

    @property
    def names(self) -> set[str]:
        """Return the names that pick this link out, alone or with others: its own, its projection's and its layer's."""
        return {self.name, self.declared, self.target}

    @property
    def at(self) -> Position | None:
        return place(self.declared) or self.weights.place()


def links_of(spec: Spec) -> list[Link]:
    """Return the links, each tied or shared one with its owner. The spec's names must have been checked."""
    links = [link for name in spec.projections for link in projection_links(spec, name)]
    links += [link for layer in spec.layers for link in _layer_links(spec, layer)]
    return [_with_owner(link, links) for link in links]


def projection_links(spec: Spec, name: str) -> Iterator[Link]:
    projection = spec.projections[name]
    (source, target), (variable, net) = ends(name), ports(name)
    shape = spec.layers[source].size, spec.layers[target].size
    link = Link(name, name, source, target, shape, projection, projection.kind, variable=variable or OUTPUT)
    if not link.is_weighted:
        yield replace(link, delay=1)
        return
    sender = source if link.variable == OUTPUT else f"{source}.{variable}"
    for entered in [net] if net else spec.unit_of(target).nets_entered(source == target):
        saved = Text(projection_name(sender, net_name(spec, target, entered)), place(name))
        yield replace(link, name=saved, net=entered, delay=projection.delay, pattern=projection.pattern)


def net_name(spec: Spec, layer: str, net: str) -> str:
    """Return `layer.net`, or the layer's name alone if it has just the one net."""
    return f"{layer}.{net}" if len(spec.unit_of(layer).net_names) > 1 else str(layer)


def _layer_links(spec: Spec, name: str) -> Iterator[Link]:
    layer, declared = spec.layers[name], projection_name(BIAS, name)
    shape = 1, layer.size
    if spec.role_of(name) != "computed":
        return
    if layer.bias:
        for net in spec.unit_of(name).net_names:
            yield Link(
                projection_name(BIAS, net_name(spec, name, net)), declared, BIAS, name, shape, layer.bias, net=net
            )
    for key, parameter in spec.parameters_of(name).items():
        if isinstance(parameter, Weights):
            yield Link(f"{name}.{key}", f"{name}.{key}", BIAS, name, shape, parameter, parameter=str(key))


def owners_named(link: Link, links: list[Link]) -> list[Link]:
    """Return the links whose weights a tied or shared one asks for. Of several nets', it takes its own net's."""
    assert isinstance(link.weights, Projection)
    named = [other for other in links if link.weights.owner in (other.name, other.declared) and other.net]
    return [other for other in named if other.net == link.net] if len(named) > 1 and link.weights.shared else named


def _with_owner(link: Link, links: list[Link]) -> Link:
    if not isinstance(link.weights, Projection) or link.weights.owner is None:
        return link
    owners = owners_named(link, links)
    if len(owners) != 1:
        return link  # a fault, which the check of the wiring reports
    return replace(link, owner=owners[0], kind=owners[0].kind, is_transposed=link.weights.tied is not None)
