"""The kernel's public function. It calls the meaning once for each variant, with that variant's constants."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from optimizer.backend.rendering import Lines, indented, wrapped
from optimizer.ir.expr import Const, Symbol, int_type
from optimizer.ir.printing import show
from optimizer.ir.types import Real
from optimizer.kernels.plain import Signature
from optimizer.library.expansion import Expansion
from optimizer.library.variants import Choice, Interval, Variant

UNTUNED = "left_untuned_by_annopt"
"""Stands for the meaning in the last branch. It has no annotation, so the pipeline leaves that branch alone."""


@dataclass(frozen=True)
class Branch:
    title: str
    """The values of the options, by the library's names."""
    lines: range
    """Of the function, counted from 0."""


class Dispatcher:
    def __init__(self, expansion: Expansion, fixed: Mapping[Symbol, Const], names: Mapping[int, str]) -> None:
        """`names` has the library's names for the values of options."""
        self._expansion = expansion
        self._fixed = fixed
        self._names = names
        self._signature = Signature.of(expansion.routine)
        self._by_address = {own for parameter, own in expansion.numbers.items() if own is not parameter}

    @property
    def fixed_tests(self) -> list[str]:
        return [f"{self._read(symbol)} == {_literal(value)}" for symbol, value in self._fixed.items()]

    def function(self, name: str, variants: Sequence[Variant]) -> tuple[Lines, list[Branch]]:
        lines, branches = [*wrapped([str(replace(self._signature, name=name))]), "{"], []
        for at, variant in enumerate(variants):
            title = ", ".join(f"{option.name}={self._name(value)}" for option, value in variant.values.items())
            tests = self.fixed_tests + self._tests(variant.choices)
            body = self._call(self._signature.name, {**self._fixed, **variant.values})
            if tests:
                test = _both(tests)[1:-1] if _both(tests).startswith("(") else tests[0]
                comment = [f"/* {title} */"] if title else []
                body = [f"{'} else ' * bool(at)}if ({test}) {{", *indented([*comment, *body])]
            first = len(lines)
            lines += wrapped(indented(body))
            branches.append(Branch(title, range(first, len(lines))))
            if not tests:
                return [*lines, "}"], branches
        rest = self._call(UNTUNED, {})
        return [*lines, *wrapped(indented(["} else {", *indented(rest), "}"] if variants else rest)), "}"], branches

    def _name(self, value: Const) -> str:
        return self._names.get(int(value.value), _literal(value)) if int_type(value).bits > 8 else _literal(value)

    def _read(self, symbol: Symbol) -> str:
        return "*" * (symbol in self._by_address) + symbol.name

    def _call(self, callee: str, values: Mapping[Symbol, Const]) -> Lines:
        lines, arguments = [], []
        for parameter in self._expansion.parameters:
            own = self._expansion.numbers.get(parameter)
            if own is None or own not in values:
                arguments.append(parameter.name)
            elif own is parameter:
                arguments.append(_literal(values[own]))
            else:
                lines.append(f"const {show.type(own.type)} {own.name}_fixed = {_literal(values[own])};")
                arguments.append(f"&{own.name}_fixed")
        return [*lines, f"{'return ' * bool(self._expansion.result)}{callee}({', '.join(arguments)});"]

    def _tests(self, choices: Sequence[Choice]) -> list[str]:
        """Conditions that must all hold."""
        each = [[test for option in choice if (test := self._within(option, choice[option]))] for choice in choices]
        return each[0] if len(each) == 1 else [_either([_both(tests) for tests in each])]

    def _within(self, option: Symbol, intervals: Sequence[Interval]) -> str:
        joined: list[Interval] = []
        for first, last in intervals:
            joined.append((joined.pop()[0] if joined and joined[-1][1] + 1 == first else first, last))
        type_, read, tests = int_type(option), self._read(option), []
        for first, last in joined:
            low, high = _literal(Const(first, type_)), _literal(Const(last, type_))
            edges = [f"{read} >= {low}"] * (first > type_.least) + [f"{read} <= {high}"] * (last < type_.greatest)
            tests.append(f"{read} == {low}" if first == last else _both(edges))
        return _either(tests) if all(tests) else ""


def _both(tests: Sequence[str]) -> str:
    return f"({' && '.join(tests)})" if len(tests) > 1 else "".join(tests)


def _either(tests: Sequence[str]) -> str:
    return f"({' || '.join(tests)})" if len(tests) > 1 else "".join(tests)


def _literal(value: Const) -> str:
    if isinstance(value.type, Real):
        return show(value)
    is_letter = int_type(value).bits == 8 and 0 < value.value < 128 and chr(int(value.value)).isalpha()
    return f"'{chr(int(value.value))}'" if is_letter else show(value)
