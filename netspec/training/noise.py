"""Noise for net inputs. It is drawn on the host in order of presentation, so it is the same on every backend."""

from typing import Any

from netspec.backends.machine import Machine
from netspec.graph.scope import Scope
from netspec.program.compile import noise_name
from netspec.spec.procedure import Presentation
from netspec.streams import stream


class Noise:
    def __init__(self, presentation: Presentation, scope: Scope, seed: int, key: tuple[str | int, ...]) -> None:
        network = scope.network
        noisy = {
            network.net_name(layer, net): layer
            for layer, sd in presentation.noise.items()
            if sd and layer in scope.graph and layer not in scope.clamped
            for net in network.unit(layer).net_names
        }
        self.sds = {net: presentation.noise[layer] for net, layer in noisy.items()}
        self.per_moment = sum(map(network.size, noisy.values()))  # how many numbers are drawn
        self._streams = {net: stream(seed, "noise", *key, net) for net in noisy}

    def draw(self, machine: Machine, moments: int) -> None:
        for layer, random in self._streams.items():
            name = noise_name(layer)
            machine.write(name, self.sds[layer] * random.standard_normal((moments, machine[name].shape[1])))

    @property
    def state(self) -> dict[str, Any]:
        return {str(layer): random.bit_generator.state for layer, random in self._streams.items()}

    @state.setter
    def state(self, saved: dict[str, Any]) -> None:
        for layer, random in self._streams.items():
            random.bit_generator.state = saved[layer]
