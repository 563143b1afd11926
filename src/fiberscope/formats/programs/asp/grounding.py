"""Grounds a program with clingo, with the atoms of the networks, known inputs and random rules left open."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from clingo import Control, Function, Number, Observer, String, Symbol, SymbolType, TruthValue, ast, parse_term

from fiberscope.formats.programs.asp.source import ProgramText, RandomRule
from fiberscope.formats.programs.asp.statements import ANSWER, KNOWN, clingo_errors, parse
from fiberscope.formats.programs.calls import Call
from fiberscope.formats.programs.variables import KnownInput, RandomChoice, Variable, Variables
from fiberscope.logic.expressions.operators import Value
from fiberscope.task.concepts import MAX_CONCEPTS
from fiberscope.util.errors import TaskError, located

MAX_RULES = 1_000_000

_EXAMPLE = "nn(digit(1, X), [0, 1, 2]) :- image(X)"
_SLACK = 1e-6  # by which probabilities that were rounded for print may exceed 1


class GroundRule(NamedTuple):
    """Atoms are clingo's numbers, and `not` is a minus. With weights, the body holds once they reach the bound."""

    is_choice: bool
    heads: Sequence[int]
    body: Sequence[int]
    weights: Sequence[int] | None = None
    bound: int = 0


class GroundProgram(NamedTuple):
    control: Control
    rules: Sequence[GroundRule]
    inputs: Sequence[Sequence[int]]  # for each variable, by its number, the atom of each value
    answers: Mapping[int, tuple[int, Value]]  # for each atom that is an answer, its query's number and its value
    undefined: Sequence[str]  # predicates that are used and never derived


def ground(
    source: ProgramText, rules: Sequence[ast.AST], known: Mapping[str, tuple[Value, ...]], variables: Variables
) -> GroundProgram:
    """The first pass finds the networks' atoms, as NeurASP does, and the second lets them be true or false."""
    others = dict(_random_atoms(source))
    for name, values in known.items():
        others[KnownInput(name, values)] = [Function(KNOWN, [String(name), _symbol(name, value)]) for value in values]
    declarations = _networks(_ground(source, rules, others).control)
    with located(source.path):
        if not declarations:
            raise TaskError(
                f"the program declares no network, as in {_EXAMPLE}. If each example gives the facts that such a rule "
                "needs, add those of one example"
            )
        atoms: dict[Variable, list[Symbol]] = {}
        for symbol in declarations:
            with located(symbol):
                atoms |= _calls(symbol, atoms)
    atoms |= others
    result = _ground(source, rules, atoms)
    found = result.control.symbolic_atoms
    with located(source.path):
        if _networks(result.control) != declarations or not all(atom.is_fact for atom in found.by_signature("nn", 2)):
            raise TaskError(
                "which inputs a network reads depends on another network, a known input or chance, "
                "so its calls are no fixed concepts"
            )
        numbers = {
            atom.symbol: atom.literal
            for name, arity, sign in _signatures(atoms)
            for atom in found.by_signature(name, arity, sign)
        }
        inputs = [[numbers[symbol] for symbol in symbols] for symbols in atoms.values()]
        rest = _without_inputs(result.rules, {numbers[symbol]: symbol for own in atoms.values() for symbol in own})
        for variable in atoms:
            variables.number(variable)
    answers = {atom.literal: answer_of(atom.symbol) for atom in found.by_signature(ANSWER, 2) if atom.literal}
    return GroundProgram(result.control, rest, inputs, answers, list(result.undefined))


def answer_of(symbol: Symbol) -> tuple[int, Value]:
    number, variables = symbol.arguments
    values = tuple(map(value_of, variables.arguments))
    return number.number, values[0] if len(values) == 1 else values


def value_of(symbol: Symbol) -> Value:
    if symbol.type == SymbolType.Number:
        return symbol.number
    return symbol.string if symbol.type == SymbolType.String else str(symbol)


class _Recorder(Observer):
    def __init__(self, source: ProgramText) -> None:
        self.rules: list[GroundRule] = []
        self.undefined: dict[str, None] = {}
        self.control: Control
        self._source = source

    def rule(self, choice: bool, head: Sequence[int], body: Sequence[int]) -> None:
        self._add(GroundRule(choice, head, body))

    def weight_rule(self, choice: bool, head: Sequence[int], lower_bound: int, body: Sequence[tuple[int, int]]) -> None:
        self._add(
            GroundRule(choice, head, [literal for literal, _ in body], [weight for _, weight in body], lower_bound)
        )

    def external(self, atom: int, value: TruthValue) -> None:
        if value in (TruthValue.True_, TruthValue.Free):
            self._add(GroundRule(value == TruthValue.Free, [atom], []))

    def note_undefined(self, message: str) -> None:
        self.undefined[message.split()[-1]] = None

    def _add(self, rule: GroundRule) -> None:
        self.rules.append(rule)
        if len(self.rules) > MAX_RULES:
            raise TaskError(
                f"{self._source.path}: the ground program has more than the limit of {MAX_RULES:,} rules; "
                "does its grounding end?"
            )


def _ground(source: ProgramText, rules: Sequence[ast.AST], atoms: Mapping[Variable, Sequence[Symbol]]) -> _Recorder:
    recorder = _Recorder(source)
    choices = "".join(f"{{{symbol}}}." for symbols in atoms.values() for symbol in symbols)
    statements = [*rules, *parse(source, f"{choices} #show {ANSWER}/2. #defined {ANSWER}/2.")]
    with clingo_errors(source, recorder.note_undefined) as logger:
        recorder.control = Control(["--models=0"], logger=logger, message_limit=1000)
        recorder.control.register_observer(recorder)
        with ast.ProgramBuilder(recorder.control) as builder:
            for statement in statements:
                builder.add(statement)
        recorder.control.ground([("base", [])])
    return recorder


def _networks(control: Control) -> list[Symbol]:
    return sorted((atom.symbol for atom in control.symbolic_atoms.by_signature("nn", 2)), key=_natural_order)


def _natural_order(symbol: Symbol) -> list[Any]:
    """i2 comes before i10."""
    return [int(part) if place % 2 else part for place, part in enumerate(re.split(r"(\d{1,99})", str(symbol)))]


def _calls(declaration: Symbol, earlier: Mapping[Variable, Any]) -> dict[Variable, list[Symbol]]:
    """`nn(m(e, t), values)` gives the atoms `m(0, t, value)` to `m(e - 1, t, value)`."""
    network, domain = declaration.arguments
    if network.type != SymbolType.Function or not network.name or len(network.arguments) < 2:
        raise TaskError(f"expected a network with its number of outputs and its input, as in {_EXAMPLE}")
    outputs, *inputs = network.arguments
    if outputs.type != SymbolType.Number or not 1 <= outputs.number <= MAX_CONCEPTS - len(earlier):
        raise TaskError(
            f"the number of outputs must be at least 1, and a task may have at most {MAX_CONCEPTS:,} concepts"
        )
    if domain.type != SymbolType.Function or domain.name or len(set(domain.arguments)) < max(2, len(domain.arguments)):
        raise TaskError("expected a list of at least two different values")
    values, names = tuple(map(value_of, domain.arguments)), tuple(map(str, inputs))
    if any(isinstance(call, Call) and call.network == network.name and call.values != values for call in earlier):
        raise TaskError(f"the network {network.name} is declared with two lists of values")
    calls: dict[Variable, list[Symbol]] = {}
    for output in range(outputs.number):
        call = Call(
            network=network.name,
            inputs=names,
            output=output if outputs.number > 1 else None,
            sources=(",".join(names),),  # NeurASP looks the whole tuple up as one tensor
            values=values,
            predicate=network.name,
            text=f"{network.name}({output},{','.join(names)},_)",
            rank=(len(earlier), output),
        )
        calls[call] = [Function(network.name, [Number(output), *inputs, value]) for value in domain.arguments]
    return calls


def _random_atoms(source: ProgramText) -> Iterator[tuple[Variable, list[Symbol]]]:
    for rule in source.random_rules:
        with located(source.place(rule.line)):
            yield _choice(rule), list(map(_atom, rule.atoms))


def _choice(rule: RandomRule) -> RandomChoice:
    total = sum(rule.chances)
    if not 0 < total <= 1 + _SLACK:
        raise TaskError("the probabilities must add up to more than 0, and to at most 1")
    return RandomChoice(rule.atoms[0], tuple(chance / max(total, 1) for chance in rule.chances), rule.is_learned)


def _atom(text: str) -> Symbol:
    try:
        return parse_term(text, logger=lambda *_: None)
    except RuntimeError:
        raise TaskError(f"{text!r} is not an atom without variables") from None


def _symbol(name: str, value: Value) -> Symbol:
    if isinstance(value, str):
        return Function(value) if re.fullmatch(r"[a-z]\w*", value, re.ASCII) else String(value)
    if not isinstance(value, int) or abs(value) >= 2**31:
        raise TaskError(f"--known {name}: clingo has only whole numbers of 32 bits, and {value} is none")
    return Number(value)


def _signatures(atoms: Mapping[Variable, Sequence[Symbol]]) -> set[tuple[str, int, bool]]:
    return {(symbol.name, len(symbol.arguments), symbol.positive) for own in atoms.values() for symbol in own}


def _without_inputs(rules: Sequence[GroundRule], symbols: Mapping[int, Symbol]) -> list[GroundRule]:
    """The rules, less the choices that leave these atoms open."""
    rest = []
    for rule in rules:
        derived = [symbols[head] for head in rule.heads if head in symbols]
        if not derived:
            rest.append(rule)
        elif not rule.is_choice or rule.body or len(rule.heads) > 1:
            raise TaskError(f"a rule derives {derived[0]}, which a network or a probabilistic rule decides")
    return rest
