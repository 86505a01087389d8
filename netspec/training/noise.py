"""Noise, drawn on the host in order of presentation, so that it is the same on every backend."""

from typing import Any

from netspec.backends.machine import Machine
from netspec.model.procedure import Procedure
from netspec.program.forward import noise_name
from netspec.streams import stream


class Noise:
    def __init__(self, procedure: Procedure, seed: int, key: tuple[str | int, ...]) -> None:
        network = procedure.network
        self._on_signals = {network.signal_name(signal): sd for signal, sd in procedure.noise.items()}
        self.on_weights = procedure.weight_noise
        self.per_moment = sum(network.layers[layer].size for layer, _ in procedure.noise)  # how many numbers are drawn
        self._streams = {name: stream(seed, "noise", *key, name) for name in self._on_signals | self.on_weights}

    def draw(self, machine: Machine, moments: int) -> None:
        for name, sd in self._on_signals.items():
            shape = moments, machine[noise_name(name)].shape[1]
            machine.write(noise_name(name), sd * self._streams[name].standard_normal(shape))

    def draw_for_weights(self, machine: Machine) -> None:
        for name, sd in self.on_weights.items():
            machine.write(noise_name(name), sd * self._streams[name].standard_normal(machine[noise_name(name)].shape))

    @property
    def state(self) -> dict[str, Any]:
        return {str(layer): random.bit_generator.state for layer, random in self._streams.items()}

    @state.setter
    def state(self, saved: dict[str, Any]) -> None:
        for layer, random in self._streams.items():
            random.bit_generator.state = saved[layer]
