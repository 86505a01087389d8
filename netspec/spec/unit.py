"""The model of a kind of unit: its net inputs, state, parameters and equations."""

import keyword
import math
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal

import networkx as nx
from pydantic import Field, PlainValidator

from netspec.errors import InputError, unknown
from netspec.formulas.parser import FUNCTIONS, PREVIOUS, Formula, parse_formula
from netspec.formulas.reductions import ACROSS_UNITS
from netspec.model.network import CONSTANT, OUTPUT, TICK
from netspec.spec.fields import (
    ByName,
    Maybe,
    Name,
    Number,
    OneOrMore,
    Pair,
    Section,
    Word,
    choice,
    described,
    number_or_formula,
    read_name,
    read_number,
    reject,
)
from netspec.spec.tree import List, Map, Text, place
from netspec.spec.weights import Weights

NET = "net"


def _read_parameter(value: Any) -> Any:
    if isinstance(value, Map):
        return Weights.model_validate(value)
    if isinstance(value, List) and value:
        return [read_number(number) for number in value]
    parameter = number_or_formula(value)
    if isinstance(parameter, str):
        columns = parse_formula(str(parameter)).references
        if len({column.layer for column in columns}) != 1 or not all(column.variable for column in columns):
            reject(f"expected a number, a list, {{init: ...}} or a formula in table.column, not {described(value)}.")
    return parameter


def table_of(parameter: str) -> str:
    """Return the table whose columns a parameter is computed from."""
    return parse_formula(str(parameter)).names[0].partition(".")[0]


def _read_start(value: Any) -> float | str:
    return read_name(value) if isinstance(value, Text) and value.isidentifier() else read_number(value)


# The same for every unit, one for each, a formula in `table.column`s that gives one for each, or learned.
Parameter = Annotated[float | list[float] | str | Weights, PlainValidator(_read_parameter)]


def check_formula(formula: Formula, variables: list[str], more_functions: tuple[str, ...] = ()) -> None:
    """Raise for a fault in a formula of a layer's variables."""
    known = {**FUNCTIONS, **{(name, 1): abs for name in (*ACROSS_UNITS, CONSTANT, *more_functions)}}
    formula.check([*variables, TICK], known, [PREVIOUS])


class Unit(Section):
    """A kind of unit, as equations."""

    nets: OneOrMore[Name] = Field(default_factory=list)
    """The net inputs, each its own sum of projections with its own bias. By default there is one, `net`."""
    only_from: ByName[Annotated[Literal["self", "others"], choice("kind of source", ("self", "others"))]] = Field(
        default_factory=dict
    )
    """Nets that a projection which names no net enters only if it is from the layer itself, or only if it is not."""
    state: ByName[Annotated[float | str, PlainValidator(_read_start)]] = Field(default_factory=dict)
    """What `previous` gives for each variable on the first tick: a number, or a parameter."""
    parameters: ByName[Parameter] = Field(default_factory=dict)
    """Each is a number; a value per unit, as a list or a formula in `table.column`; or learned, like a bias."""
    equations: ByName[Word]
    """A formula for each variable, in any order. `y` is what the layer sends and is scored on."""
    range: Maybe[Pair[Maybe[Number]]] = None
    """[low, high] of `y`; either may be null. Dale's law needs it, and so do losses on probabilities."""

    supplied_values: ClassVar[tuple[str, ...]] = ()
    supplied_functions: ClassVar[tuple[str, ...]] = ()

    @cached_property
    def formulas(self) -> dict[str, Formula]:
        return {str(name): parse_formula(str(text)) for name, text in self.equations.items()}

    @cached_property
    def net_names(self) -> list[str]:
        """Return the nets as listed, or else `net` if an equation reads it."""
        is_default_read = NET in self._names_read and NET not in self.equations | self.parameters
        return list(map(str, self.nets)) or ([NET] if is_default_read else [])

    @property
    def variables(self) -> list[str]:
        return [*self.net_names, *self.formulas]

    @property
    def _names_read(self) -> set[str]:
        return {name for formula in self.formulas.values() for name in (*formula.names, *formula.previous_names)}

    @property
    def declared_range(self) -> tuple[float, float] | None:
        if self.range is None:
            return None
        low, high = self.range
        return -math.inf if low is None else low, math.inf if high is None else high

    def nets_entered(self, is_from_self: bool) -> list[str]:
        """Return the nets that a projection enters if it names none."""
        source = "self" if is_from_self else "others"
        return [net for net in self.net_names if self.only_from.get(net, source) == source]

    def check(self) -> None:
        self._check_names()
        known = [*dict.fromkeys([*(self.nets or [NET]), *self.equations, *self.parameters, *self.supplied_values])]
        for name, text in self.equations.items():
            try:
                check_formula(parse_formula(str(text)), known, self.supplied_functions)
            except InputError as error:
                reject(f'the equation for "{name}": {error.faults[0].message}', place(text))
        self._check_state()
        self._check_loops()
        self._check_all_used()
        if self.declared_range and self.declared_range[0] > self.declared_range[1]:
            reject("write the low end of `range` first.", self.place("range"))

    def _check_names(self) -> None:
        roles: dict[str, str] = {}
        for role, names in (("a net", self.nets), ("a parameter", self.parameters), ("a variable", self.equations)):
            for name in names:
                if name == TICK or keyword.iskeyword(name):
                    reject(f'"{name}" has a meaning of its own in formulas. Choose another name.', place(name))
                if name in roles:
                    reject(f'"{name}" is already {roles[name]}, so it cannot be {role} too.', place(name))
                roles[name] = role
        if OUTPUT not in self.equations:
            reject('a unit needs an equation for "y", which is what it sends.', self.place("equations"))

    def _check_state(self) -> None:
        for name, start in self.state.items():
            if name not in self.variables:
                reject(f"state: {unknown('variable', name, self.variables)}", place(name))
            if isinstance(start, str) and name == OUTPUT:
                reject('"y" starts at a number: the layer\'s `initial`, or else its entry here.', place(start))
            if isinstance(start, str) and start not in (*self.parameters, *self.supplied_values):
                reject(f'the start of "{name}": {unknown("parameter", start, self.parameters)}', place(start))
        for name, formula in self.formulas.items():
            for earlier in formula.previous_names:
                if problem := self.lacks_start(earlier):
                    reject(problem, place(self.equations[name]))

    def lacks_start(self, name: str) -> str | None:
        """Return why `previous` cannot be taken of a name, if it cannot."""
        if name == OUTPUT or name in self.state:
            return None
        if name not in self.variables:
            return f'previous() takes a variable or a net, and "{name}" is neither.'
        return f'previous({name}) has no value on the first tick. Give "{name}" one under `state`.'

    def _check_loops(self) -> None:
        flow = nx.DiGraph((read, name) for name, formula in self.formulas.items() for read in formula.names)
        if not nx.is_directed_acyclic_graph(flow):
            loop = [name for name, _ in nx.find_cycle(flow)]
            reject(
                f"the loop {' -> '.join([*loop, loop[0]])} has no `previous`, so none of its variables can be "
                f"computed first. Write previous({loop[0]}) for the value on the tick before.",
                place(self.equations[loop[1 % len(loop)]]),
            )

    def _check_all_used(self) -> None:
        used = self._names_read | {start for start in self.state.values() if isinstance(start, str)}
        for name in (*self.nets, *self.parameters):
            if name not in used:
                reject(f'"{name}" has no effect, as no equation reads it.', place(name))
        for net in self.only_from:
            if net not in self.net_names:
                reject(f"only_from: {unknown('net', net, self.net_names)}", place(net))


def name_or_unit(value: Any) -> str | Unit:
    return Unit.model_validate(value) if isinstance(value, Map) else read_name(value)
