"""Items that go through several phases, each with its own clamps and timing."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from netspec.arrays import Array, distinct_rows, starts_of, unpack
from netspec.model.items import NONE, Items, Patterns
from netspec.spec.procedure import Phase, Presentation, Test


def presentations_by_phase(presentation: Presentation) -> list[Presentation]:
    """Return a presentation for each stretch of an item. The first has the targets, and is what a test measures."""
    phases = list(presentation.lesson.phases.values()) if presentation.lesson else []
    if not phases:
        return [presentation]
    ticks = [phase.ticks or presentation.ticks for phase in phases]
    if isinstance(presentation, Test):
        ticks.insert(0, presentation.ticks)
    first, *later = (
        presentation.model_copy(update={"inputs": inputs, "ticks": own})
        for inputs, own in zip(presentation.inputs_by_phase, ticks, strict=True)
    )
    return [first, *(one.model_copy(update={"targets": {}, "grace": 0}) for one in later)]


def in_turn(stretches: Sequence[Items], phases: Mapping[str, Phase]) -> Items:
    """Join each item's stretches end to end. The last of them are the phases."""
    counts = np.column_stack([stretch.events for stretch in stretches])
    starts = starts_of(counts.ravel())[:-1].reshape(counts.shape)
    places = [np.repeat(starts[:, n], one.events) + unpack(one.events)[1] for n, one in enumerate(stretches)]
    order = np.argsort(np.concatenate(places))

    def by_event(pieces: Iterable[Array]) -> Array:
        return np.concatenate(list(pieces))[order]

    def patterns(given: list[Patterns | None]) -> Patterns:
        vectors, renumbered = distinct_rows(np.concatenate([one.vectors for one in given if one]))
        numbers, during, first = [], [], 0
        for one, stretch in zip(given, stretches, strict=True):
            of_event = np.full(len(stretch.ticks), NONE) if one is None else one.of_event
            numbers.append(np.where(of_event == NONE, NONE, first + of_event))
            throughout = np.column_stack([np.ones_like(stretch.ticks), stretch.ticks])
            during.append(throughout if one is None or one.during is None else one.during)
            first += len(one.vectors) if one else 0
        is_brief = any(one and one.during is not None for one in given)
        return Patterns(vectors, np.append(renumbered, NONE)[by_event(numbers)], by_event(during) if is_brief else None)

    numbers = dict(zip(phases, range(len(stretches) - len(phases), len(stretches)), strict=True))
    restarting = [number for name, number in numbers.items() if number and phases[name].reset is not False]
    clamped = dict.fromkeys(layer for stretch in stretches for layer in stretch.inputs)
    return Items(
        {layer: patterns([stretch.inputs.get(layer) for stretch in stretches]) for layer in clamped},
        {layer: patterns([stretch.targets.get(layer) for stretch in stretches]) for layer in stretches[0].targets},
        counts.sum(axis=1),
        by_event(stretch.ticks for stretch in stretches),
        by_event(stretch.grace for stretch in stretches),
        layer_targets=stretches[0].layer_targets,
        restarts=starts[:, restarting].ravel() if restarting else None,
        phase_ends={str(name): starts[:, number] + counts[:, number] - 1 for name, number in numbers.items()},
    )
