"""A network's first weights, and damage to them."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import DTypeLike

from netspec.arrays import Array
from netspec.data.materials import Materials
from netspec.data.weight_files import read_weights
from netspec.errors import InputError
from netspec.graph.network import Network
from netspec.model.network import Connections
from netspec.spec.links import Link
from netspec.spec.procedure import Damage
from netspec.spec.weights import Density
from netspec.streams import stream


def initial_connections(network: Network, seed: int, dtype: DTypeLike) -> Connections:
    connections, given = Connections({}), given_weights(network)
    for name, link in network.weighted.items():
        weights = given[name] if name in given else _drawn(link, stream(seed, "init", name))
        if (present := pattern_of(link, seed, given.get(name))) is not None:
            connections.masks[name] = present
            weights = np.where(present, weights, 0)
        connections.weights[name] = weights.astype(dtype)
    return connections


def given_weights(network: Network) -> dict[str, Array]:
    """Return the initial weights that are written out in the spec or in files, checked against their bounds."""
    links = network.weighted
    given = {name: np.array(link.weights.init.values) for name, link in links.items() if link.weights.init.values}
    for path in dict.fromkeys(link.weights.init.file for link in links.values() if link.weights.init.file):
        wanted = {name: link.shape for name, link in links.items() if link.weights.init.file == path}
        given |= read_weights(path, wanted, links[next(iter(wanted))].weights.init.place("file"))
    for name, weights in given.items():
        link = links[name]
        low, high = link.weights.limits
        # In the file's own precision, as a weight that was clipped to a bound there has that bound's rounding.
        outside = ~((weights >= low) & (weights <= high) & np.isfinite(weights))
        if link.pattern != "all":
            outside &= weights != 0
        if outside.any():
            message = f'"{name}": the initial weight {weights[outside][0]:g} is outside the bounds [{low:g}, {high:g}].'
            raise InputError(message, link.weights.place("init"))
        if isinstance(link.pattern, Density) and not link.pattern.prune:
            room, count = round(link.pattern.density * weights.size), np.count_nonzero(weights)
            if count > room:
                raise InputError(
                    f'"{name}": {count:,} of the given weights are not 0, and its density has room for {room:,}. '
                    "Raise the density, or add `prune: true` beside it to set the others to 0.",
                    link.weights.place("pattern"),
                )
    return given


def _drawn(link: Link, random: np.random.Generator) -> Array:
    init = link.weights.init
    if init.normal:
        return random.normal(*init.normal, link.shape)
    reach = init.reach(*link.weights.limits)
    assert reach is not None
    return random.uniform(*reach, link.shape)


def pattern_of(link: Link, seed: int, given: Array | None) -> Array | None:
    """Return which weights exist, unless all do. A random pattern takes in the `given` weights that are not 0."""
    if isinstance(link.pattern, Density):
        order = stream(seed, "pattern", link.name).permutation(link.shape[0] * link.shape[1])
        if given is not None and not link.pattern.prune:
            order = order[np.argsort(given.flat[order] == 0, kind="stable")]
        present = np.zeros(link.shape, bool)
        present.flat[order[: round(link.pattern.density * len(order))]] = True
        return present
    if link.pattern == "all":
        return None
    return np.eye(link.shape[0], dtype=bool) ^ (link.pattern == "no_self")


def _without(present: Array, share: float, random: np.random.Generator) -> Array:
    """Remove a share of what is present. From one stream, a larger share removes all that a smaller one does."""
    candidates = random.permutation(np.flatnonzero(present))
    left = present.copy()
    left.flat[candidates[: round(share * len(candidates))]] = False
    return left


def damaged(
    network: Network,
    connections: Connections,
    lesion: Mapping[str, Damage],
    seed: int,
    key: tuple[str | int, ...],
    severity: int = 0,
) -> Connections:
    """Return a damaged copy. `severity` picks from each lesion that has a list of them."""
    weights, present = dict(connections.weights), dict(connections.masks)
    for name in sorted(lesion):
        damage = lesion[name]
        amount = damage.severities[severity % len(damage.severities)]
        if damage.units:
            alive = ~np.isin(np.arange(network.size(name)), damage.units)[None]
            _remove_units(network, str(name), alive, Connections(weights, present))
            continue
        if damage.kind == "remove" and name in network.layers:
            alive = present.get(name, np.ones((1, network.size(name)), bool))
            alive = _without(alive, amount, stream(seed, "lesion", *key, name))
            _remove_units(network, str(name), alive, Connections(weights, present))
            continue
        for link in network.weights_at(name):
            random, old = stream(seed, "lesion", *key, name, link.name), weights[link.name]
            new = old * amount if damage.kind == "scale" else old
            if damage.kind == "noise":
                new = old + amount * random.standard_normal(link.shape)
            elif damage.kind == "remove":
                present[str(link.name)] = _without(present.get(link.name, np.ones(link.shape, bool)), amount, random)
            weights[link.name] = np.where(present.get(link.name, True), np.clip(new, *link.weights.limits), 0).astype(
                old.dtype
            )
    return Connections(weights, present)


def entering_stage(network: Network, materials: Materials, connections: Connections, name: str) -> Connections:
    """Return the connections that a stage starts from. Saved networks get their lesions back from this too."""
    lesion = numbered_lesion(materials.spec.stages[name].lesion, materials)
    return damaged(network, connections, lesion, materials.seed, ("stage", name))


def numbered_lesion(lesion: Mapping[str, Damage], materials: Materials) -> dict[str, Damage]:
    """Return a lesion with a number in place of each unit's name."""

    def numbers(layer: str, damage: Damage) -> list[int]:
        return [materials.unit_number(layer, unit) if isinstance(unit, str) else unit for unit in damage.units]

    return {name: damage.model_copy(update={"units": numbers(name, damage)}) for name, damage in lesion.items()}


def _remove_units(network: Network, layer: str, alive: Array, connections: Connections) -> None:
    """A removed unit's copies and outgoing weights go with it, so that saved weights show the damage too."""
    weights, present = connections.weights, connections.masks
    present[layer] = alive & present.get(layer, True)
    for link in network.outgoing(layer):
        if link.is_fixed or (link.is_weighted and network.is_borrowed(link)):
            continue  # these weights must stay, and they carry nothing from a removed unit anyway
        if link.is_weighted:
            present[str(link.name)] = alive.T & present.get(link.name, np.ones(link.shape, bool))
            weights[link.name] = np.where(alive.T, weights[link.name], 0)
        else:
            _remove_units(network, link.target, alive, connections)
