"""A gradient as plain C, which the pipeline then rewrites like a user's file."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Sequence

from optimizer.analysis.accesses import Storage
from optimizer.analysis.facts import Facts, Scope, difference
from optimizer.analysis.subscripts import union
from optimizer.backend.rendering import Lines, indented, render, wrapped
from optimizer.backend.spelling import FileNames, Speller
from optimizer.gradients.history import BUDGET
from optimizer.gradients.interface import Interface, Port
from optimizer.gradients.lengths import Axis
from optimizer.gradients.slicing import Reserve, changed
from optimizer.gradients.versions import Fence, Version
from optimizer.ir.expr import ZERO, Apply, Binary, Element, Expr, Poly, Symbol, nodes, symbols
from optimizer.ir.printing import BITWISE, PRODUCT, SUM, UNARY, show
from optimizer.ir.region import Assume, Let, Refusal
from optimizer.ir.simplify import negate
from optimizer.ir.stmt import Assign, Block, Effect, If, Loop, Reduce, Stmt, While
from optimizer.ir.types import Pointer, Real, Span
from optimizer.ir.walk import assigned, loops, mentions, ordered, statements

PREFIX = "annopt_grad_"
_SUPPORT = ("abort", "calloc", "fprintf", "free", "malloc", "stderr")


class Listing:
    def __init__(
        self,
        name: str,
        parameters: Sequence[Symbol],
        interface: Interface,
        versions: Sequence[Version],
        taken: Collection[str],
    ) -> None:
        """Of `versions`, the first whose conditions hold runs."""
        self._name, self._interface, self._versions = name, interface, versions
        self._parameters = parameters
        statics = (each for each in interface.primal.inputs if each.storage == "static")
        self._file = FileNames({*taken, *_SUPPORT, *(each.name for each in (*parameters, *statics))}, PREFIX)
        written = set[Symbol]().union(*(changed(each.body) | set(each.arrays.own) for each in versions))
        self._written = written | {port.symbol for port in interface.outputs}
        self._speller = self._new_speller()
        self._measuring = tuple(
            s for own in interface.axes.values() for a in own for s in a.measuring(interface.origin)
        )

    def _new_speller(self) -> _Speller:
        own = [each for each in self._parameters if not each.spelling]
        return _Speller(self._file, self._written, own)

    @property
    def outside(self) -> list[Symbol]:
        """What it takes from the parameters and the file."""
        interface = self._interface
        used = mentions(self._measuring).union(*(mentions(each.body) for each in self._versions))
        used |= {storage[0] for storage in interface.axes}
        used.update(*(symbols(g.value if isinstance(g, Let) else g.condition) for g in interface.primal.guards))
        used.update(*(symbols(size) for each in self._versions for size in each.arrays.lengths.values()))
        for each in (each for each in ordered(used) if each.callee):
            raise Refusal("unknown-call", interface.origin, f"it calls `{each.name}` through a pointer")
        return [each for each in dict.fromkeys((*interface.primal.inputs, *self._parameters)) if each in used]

    @property
    def statics(self) -> dict[str, Span | None]:
        """The variables of the file that it reads, by name."""
        own = [each for each in self.outside if each.storage == "static"]
        found = {re.findall(r"\w+", each.spelling.rpartition(")")[2] or each.name)[0]: each.declared for each in own}
        names = [each.name for each in (*own, *self._parameters)]
        for name in (each.name for each in own if names.count(each.name) > 1):
            raise Refusal("linkage", self._interface.origin, f"it uses two variables that are both called `{name}`")
        return found

    @property
    def words(self) -> set[str]:
        """The names of the file that it needs."""
        every = (*self._measuring, *(stmt for each in self._versions for stmt in each.body))
        parts = [node for stmt in statements(every) for expr in stmt.exprs for node in nodes(expr)]
        texts = [node.routine.name for node in parts if isinstance(node, Apply)]
        texts += [node.name for node in parts if isinstance(node, Symbol) and node.storage == "macro"]
        texts += [self._speller.type(each.type) for each in (*self._interface.fixed, *parts)]
        return {*re.findall(r"\w+", " ".join(texts)), *self.statics}

    def plain_parameters(self) -> list[str]:
        """The function's own, without the names that the file has for their types."""
        return [self._speller.declare(each.type, each.name) for each in self._parameters]

    def prototype(self, declarations: Sequence[str]) -> str:
        speller, interface = self._speller, self._interface
        ports = [
            speller.declare(_public(p, speller), speller.name(p.symbol)) for p in (*interface.outputs, *interface.seeds)
        ]
        result = interface.primal.result
        return f"{speller.type(result.type) if result else 'int'} {self._name}({', '.join((*declarations, *ports))})"

    def notes(self) -> list[tuple[str, str]]:
        """Each of its own parameters, and its length."""
        facts, interface = self._versions[0].arrays.facts, self._interface
        values = {g.symbol: g.value for g in interface.primal.guards if isinstance(g, Let)}

        def length(port: Port) -> str:
            sizes = (_described(axis, facts, values) for axis in interface.axes.get(port.storage, ()))
            return " by ".join(sizes) or "1"

        return [(self._speller.name(port.symbol), length(port)) for port in (*interface.outputs, *interface.seeds)]

    def _given(self, version: Version) -> list[Symbol]:
        sizes = (symbols(size) for array, size in version.arrays.lengths.items() if array in version.arrays.own)
        used = mentions(version.body).union(*sizes) - assigned(version.body) - set(version.arrays.own)
        return ordered(used)

    def version(self, version: Version) -> Lines:
        speller, arrays = self._new_speller(), version.arrays
        parameters = [speller.declare(speller.type_of(each), speller.name(each)) for each in self._given(version)]
        own = [
            {
                "name": speller.name(each),
                "type": speller.type(each.type),
                "length": speller.integer(arrays.lengths[each]) if each in arrays.lengths else "",
                "is_cleared": each in arrays.cleared,
            }
            for each in arrays.own
        ]
        known = (each for each in version.conditions if symbols(each) <= set(self._given(version)))
        test = " && ".join(speller(each, BITWISE) for each in known if difference(each))
        # The pipeline learns it from there. Before the first loop, it would lie outside the region.
        first = next((at + 1 for at, stmt in enumerate(version.body) if isinstance(stmt, Loop)), 0)
        premise = [f"if (!({test})) {{ /* The caller has tested it. */", *indented(["abort();"]), "}"] if test else []
        body = [*speller.block(version.body[:first]), *premise, *speller.block(version.body[first:])]
        scalars = speller.scalars(version.body)
        values = {"parameters": parameters, "arrays": own, "scalars": scalars, "body": body, "p": PREFIX}
        return wrapped(render("gradient/version", name=_version_name(version), fails=speller.fails, **values))

    def public(self, prototype: str, budget: int) -> Lines:
        speller, primal = self._speller, self._interface.primal
        declarations = []
        for each in (each for each in self.outside if each.spelling or each.storage == "static"):
            type_ = speller.type_of(each)
            value = f"({speller.type(type_)}){each.spelling or each.name}"
            declarations.append(f"{speller.declare(type_, speller.name(each))} = {value};")
        named = [guard.symbol for guard in primal.guards if isinstance(guard, Let)]
        declarations += speller.variables(named) + speller.scalars(self._measuring)
        lines = [*(line for each in primal.guards for line in self._guard(each)), *speller.block(self._measuring)]
        lines += self._spans()
        calls = [self._call(each, budget) for each in self._versions]
        names = {
            *map(speller.name, (*self.outside, *named, *assigned(self._measuring))),
            *(p.name for p in self._parameters),
        }
        names -= {speller.name(loop.index) for loop in loops(self._measuring)}
        text = "\n".join((*lines, *map(" ".join, calls)))
        idle = [name for name in sorted(names) if not re.search(rf"(?<![.>])\b{name}\b(?! = )", text)]
        values = {"declarations": declarations, "body": lines, "calls": calls, "idle": idle, "p": PREFIX}
        result = speller.type(primal.result.type) if primal.result else ""
        return wrapped(render("gradient/public", prototype=prototype, name=self._name, result=result, **values))

    def _guard(self, guard: Let | Assume) -> Lines:
        speller = self._speller
        if isinstance(guard, Assume):
            usual = f"the sizes must satisfy {_plain(guard.condition)}"
            return speller.failing(negate(guard.condition), self._interface.primal.causes.get(guard.condition, usual))
        value = speller(guard.value, UNARY)
        if isinstance(guard.value, Element):
            value = f"({speller(guard.value.base)} ? {value} : 0)"
        return [f"{speller.name(guard.symbol)} = ({speller.type(speller.type_of(guard.symbol))}){value};"]

    def _call(self, version: Version, budget: int) -> tuple[str, str]:
        """Its test, and its text."""
        speller = self._speller
        values = {name: speller.integer(size) for size, name in version.arrays.names.items()}
        values[BUDGET] = f"{budget // max(version.checkpointed, 1)}L"
        values |= {version.result: f"&{PREFIX}value"} if version.result else {}
        arguments = (values.get(each) or speller.name(each) for each in self._given(version))
        test = " && ".join(speller(each, BITWISE) for each in version.conditions)
        return test, f"{_version_name(version)}({', '.join(arguments)})"

    def _spans(self) -> Lines:
        """For the test of overlaps."""
        interface, lines = self._interface, []
        for storage in (each for each in interface.axes if each[0] not in interface.primal.temporaries):
            lines += self._span(storage, interface.axes[storage], is_written=storage in interface.written)
        for port in (*interface.outputs, *interface.seeds):
            own = interface.axes.get(port.storage, ())
            lines += self._span((port.symbol, ()), own, is_written=port in interface.outputs)
        return lines

    def _span(self, storage: Storage, axes: Sequence[Axis], *, is_written: bool) -> Lines:
        speller, buffer = self._speller, storage[0]
        rows = [speller.unique("row") for _ in axes[:-1]]
        pointer = speller.name(buffer) + "".join(f"[{row}]" for row in rows)
        low, high = (speller.name(edge) for edge in (axes[-1].low, axes[-1].high)) if axes else ("0", "1")
        owner = [*dict.fromkeys(each for each, _ in self._interface.axes), buffer].index(buffer) if storage[1] else -1
        lines = [
            f"{PREFIX}note(&{PREFIX}spans, {pointer}, sizeof *{pointer}, {low}, {high}, {int(is_written)}, {owner});"
        ]
        for row, axis in reversed(list(zip(rows, axes, strict=False))):
            goes_on = f"{row} < {speller.name(axis.high)} && {low} < {high}"
            lines = [f"for (long {row} = {speller.name(axis.low)}; {goes_on}; {row}++) {{", *indented(lines), "}"]
        return lines


def _version_name(version: Version) -> str:
    return f"{PREFIX}{'usual' if version.conditions else 'any'}"


def _public(port: Port, speller: Speller) -> Pointer:
    """A table has the type that its like has in the function's own parameters."""
    type_ = speller.type_of(port.symbol)
    assert isinstance(type_, Pointer)
    if port.symbol.storage != "table":
        return type_
    real: object = type_
    while isinstance(real, Pointer):
        real = real.target
    assert isinstance(real, Real)
    return Pointer(Pointer(real) if port.symbol.levels == 1 else Pointer(Pointer(real)))


def _plain(expr: Expr) -> str:
    return (show.integer(expr) if isinstance(expr, Poly) else show(expr)).replace("(long)", "")


def _described(axis: Axis, facts: Facts, values: dict[Symbol, Expr]) -> str:
    def spelt(expr: Expr) -> Expr:
        if isinstance(expr, Symbol) and (expr in values or expr.storage == "shape"):
            return Symbol(_plain(spelt(values[expr])) if expr in values else expr.spelling, expr.type)
        return expr.map(spelt)

    if axis.scan and isinstance(last := axis.scan[-1], Assign) and not isinstance(Poly.of(last.value).atom, Binary):
        return _plain(last.value)[1:-1]
    groups: dict[str, list[Poly]] = {}
    for piece in axis.pieces:
        tests = (each for each in piece.conditions if not facts.decide(each))
        groups.setdefault(" && ".join(_plain(spelt(each)) for each in tests), []).append(piece.high)
    most = {test: union([(ZERO, each) for each in own], facts)[1] for test, own in groups.items()}
    longer = {t: high for t, high in most.items() if not (t and "" in most and facts.proves(most[""] - high))}
    highs = [_plain(spelt(high)) + (f" (if {test})" if test else "") for test, high in longer.items()]
    highs += ["1 + the greatest subscript that the call meets"] if axis.scan else []
    text = f"the greatest of {' and '.join(highs)}" if len(highs) > 1 else next(iter(highs), "0")
    text = f"those from {axis.start} below {text}" if axis.start else text
    lows = [(each.low, ZERO) for each in axis.pieces if not facts.proves(each.low, Scope((), each.conditions))]
    return f"{text}, and any from subscript {_plain(spelt(union(lows, facts)[0]))} up to 0" if lows else text


class _Speller(Speller):
    """A sum that may be reordered is written with `+=`, and no other."""

    def __init__(self, file: FileNames, written: Collection[Symbol], parameters: Iterable[Symbol]) -> None:
        super().__init__(file, (), written)
        self._names |= {each: each.name for each in parameters}
        self.fails = False

    def scalars(self, block: Block) -> Lines:
        return self.variables(assigned(block) - {loop.index for loop in loops(block)})

    def failing(self, condition: Expr, cause: str) -> Lines:
        return [f"if ({self(condition)}) {{", *indented(self._failure(cause)), "}"]

    def _failure(self, cause: str) -> Lines:
        self.fails = True
        quoted = re.sub(r'["\\]', r"\\\g<0>", " ".join(cause.split()))
        return [f'{PREFIX}cause = "{quoted}";', f"goto {PREFIX}done;"]

    def block(self, block: Block) -> Lines:
        return [line for stmt in block for line in self._statement(stmt)]

    def _statement(self, stmt: Stmt) -> Lines:
        match stmt:
            case Assign(target, value):
                return [f"{self(target)} = {self.integer(value)};"]
            case Reduce(target, value, 0):
                return [f"{self(target)} = {self(target)} + {self(value, PRODUCT)};"]
            case Reduce(target, value):
                return [f"{self(target)} += {self(value)};"]
            case If(condition, then, orelse):
                other = ["} else {", *indented(self.block(orelse))] if orelse else []
                test = f"__builtin_expect({self(condition)}, 0)" if stmt.rare else self(condition)
                return [f"if ({test}) {{", *indented(self.block(then)), *other, "}"]
            case Loop(index, start, stop, body):
                name = self.name(index)
                head = f"for (long {name} = {self.integer(start)}; {name} < {self.integer(stop, SUM)}; {name}++) {{"
                return [head, *indented(self.block(body)), "}"]
            case While():
                return ["for (;;) {", *indented(self.block(stmt.body)), "}"]
            case Reserve(array, length):
                name, self.fails = self.name(array), True
                grown = f"{name} = {PREFIX}grown({name}, &{PREFIX}room_{name}, {self.integer(length)}, sizeof *{name})"
                return [f"if (!({grown})) {{", *indented(self._failure("there is not enough memory")), "}"]
            case Fence():
                return ['__asm__("");']
            case Effect():
                return self._failure(f"line {stmt.origin.line} ends the program" if stmt.pieces else stmt.name)
        return ["break;"]
