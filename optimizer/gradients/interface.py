"""What a gradient takes and gives beyond the function's own parameters, and how long each array is."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from optimizer.analysis.accesses import Storage, storage_of
from optimizer.analysis.facts import Facts
from optimizer.errors import suggestion
from optimizer.gradients.derivatives import reached
from optimizer.gradients.lengths import Axis, Lengths, Piece
from optimizer.gradients.primal import Primal, without_shortcuts
from optimizer.gradients.slicing import Slicer
from optimizer.ir.expr import ZERO, Element, Expr, Poly, Symbol, nodes, symbols
from optimizer.ir.function import Function
from optimizer.ir.printing import show
from optimizer.ir.region import Let, Refusal
from optimizer.ir.simplify import compare, substitute
from optimizer.ir.stmt import Assign, Effect, If, Origin
from optimizer.ir.types import LONG, Int, Pointer, Real, Type
from optimizer.ir.walk import effects, put, statements, stores


@dataclass(frozen=True)
class Port:
    """A parameter of the gradient: the derivatives by an argument, or the adjoint of an array that is written."""

    name: str
    """As the user has named it."""
    storage: Storage
    symbol: Symbol
    """For a table, it is one too."""


@dataclass(frozen=True)
class Interface:
    primal: Primal
    """With only what the results depend on."""
    outputs: tuple[Port, ...]
    seeds: tuple[Port, ...]
    axes: Mapping[Storage, tuple[Axis, ...]]
    types: Mapping[Storage, Type]
    written: frozenset[Storage]
    """By the whole function."""
    active: frozenset[Storage]
    origin: Origin

    @property
    def fixed(self) -> set[Symbol]:
        edges = (edge for own in self.axes.values() for axis in own for edge in (axis.low, axis.high))
        return {*_fixed(self.primal), *edges}

    def given(self, values: Mapping[Symbol, Expr]) -> Interface:
        """For the calls in which some sizes have these values."""

        def size(old: Poly) -> Poly:
            return Poly.of(substitute(old, values))

        def piece(old: Piece) -> Piece:
            return Piece(tuple(substitute(each, values) for each in old.conditions), size(old.low), size(old.high))

        axes = {s: tuple(replace(a, pieces=tuple(map(piece, a.pieces))) for a in own) for s, own in self.axes.items()}
        temporaries = {array: length and size(length) for array, length in self.primal.temporaries.items()}
        primal = replace(self.primal, body=put(self.primal.body, values), temporaries=temporaries)
        return replace(self, primal=primal, axes=axes)


def interface_of(
    function: Function,
    primal: Primal,
    wrt: Sequence[str],
    of: Sequence[str],
    lengths: Mapping[str, str],
    brackets: Mapping[str, str],
    row_lengths: Mapping[str, int],
) -> Interface:
    """For parameters that are declared as arrays, `brackets` has the first extent, and `row_lengths` the rest.

    Raises a `Refusal` for a name that fits nothing, and for an array that cannot be measured."""
    names, facts, origin = _Names(function, primal), Facts(primal.guards), function.body[0].origin
    inputs = [names.find(name, "--wrt") for name in wrt]
    primal = replace(primal, body=without_shortcuts(primal.body, reached(primal.body, set(inputs), forwards=True)))
    written = frozenset(map(storage_of, stores(primal.body)))
    results = {name: names.find(name, "--of") for name in of}
    if not (of or primal.result):
        results = {name: storage for storage, name in names.reals.items() if storage in written}
    if idle := [name for name, storage in results.items() if storage not in written]:
        raise Refusal("usage", origin, f"--of names `{idle[0]}`, which it does not write")
    if not (results or primal.result):
        raise Refusal("usage", origin, "it returns no real number, and writes no array of them through a parameter")
    if len(set(inputs)) < len(inputs) or len(set(results.values())) < len(results):
        raise Refusal("usage", origin, "an argument is named twice")

    ends = {*results.values(), *([storage_of(primal.result)] if primal.result else [])}
    active = reached(primal.body, set(inputs), forwards=True) & reached(primal.body, ends, forwards=False)
    shapes = {each.declared: each for each in primal.inputs if each.storage == "shape" and each.levels == 1}
    rows = ((each, row_lengths.get(each.name) or shapes.get(each.declared)) for each in function.parameters)
    widths = {array: Poly.of(width) for array, width in rows if width}
    measures = Lengths(primal.body, _fixed(primal), primal.guards, widths)
    body, needed = Slicer(facts, {}).sliced(primal.body, {symbol for symbol, _ in ends})
    for effect in (each for each in effects(body) if each.kind != "exits"):
        raise Refusal("effects", effect.origin, f"{effect.cause}, and its result counts")
    # A static work array of the file is no different from a local one.
    idle_statics = (each for each, _ in written if each.storage == "static" and each not in needed)
    primal = replace(primal, body=body, temporaries={**dict.fromkeys(idle_statics), **primal.temporaries})
    primal = replace(primal, inputs=tuple(each for each in primal.inputs if each not in primal.temporaries))

    given = {names.find(name, "--length"): text for name, text in lengths.items()}
    public, is_changing = {*inputs, *results.values()}, any(each not in primal.temporaries for each, _ in written)
    axes: dict[Storage, tuple[Axis, ...]] = {}
    for storage in (*measures.uses, *(each for each in inputs if each[1] is not None)):
        if storage in axes or primal.temporaries.get(storage[0]) is not None:
            continue
        if storage in given:
            axes[storage] = _given(measures, storage, given[storage], origin)
        elif storage not in measures.uses and (length := _declared(function, primal, storage, brackets, widths)):
            axes[storage] = _given(measures, storage, show(length), origin)
        elif storage not in measures.uses:
            name = names.reals[storage]
            raise Refusal("length", origin, f"it never uses `{name}`; give its length with --length {name}=LENGTH")
        elif storage in public or storage in written:
            axes[storage] = measures.axes(storage, is_whole=storage in public)
            if storage in public and (length := _declared(function, primal, storage, brackets, widths)):
                (axis,) = axes[storage]
                axes[storage] = (replace(axis, pieces=(*axis.pieces, Piece((), ZERO, length))),)
        else:
            axes[storage] = _for_overlaps(measures, storage, must_be_exact=is_changing and storage in names.reals)
    types = {storage: own[0].element.type for storage, own in measures.uses.items()} | names.types
    outputs = tuple(_port(name, storage, "grad", types) for name, storage in zip(wrt, inputs, strict=True))
    seeds = tuple(_port(name, storage, "adjoint", types) for name, storage in results.items())
    return Interface(primal, outputs, seeds, axes, types, written, frozenset(active), origin)


def _fixed(primal: Primal) -> set[Symbol]:
    return {*primal.inputs, *(guard.symbol for guard in primal.guards if isinstance(guard, Let))}


def _declared(
    function: Function, primal: Primal, storage: Storage, brackets: Mapping[str, str], widths: Mapping[Symbol, Poly]
) -> Poly | None:
    array = storage[0]
    if array not in function.parameters or storage[1] or not (text := brackets.get(array.name)):
        return None
    rows = next((each for each in primal.inputs if each.name == text and isinstance(each.type, Int)), None)
    size = f"(long)(sizeof *{array.name} / sizeof *({show.type(array.type)}){array.name})"
    length = Poly.of(int(text) if re.fullmatch(r"[1-9]\d*", text) else rows or Symbol(f"(long)({text})", LONG, "macro"))
    return length * (widths.get(array) or Symbol(size, LONG, "macro")) if array.spelling else length


def _for_overlaps(measures: Lengths, storage: Storage, *, must_be_exact: bool) -> tuple[Axis, ...]:
    try:
        return measures.axes(storage, is_whole=False, must_be_exact=must_be_exact)
    except Refusal:
        return measures.axes(storage, is_whole=False, must_be_exact=False)


def _given(measures: Lengths, storage: Storage, text: str, origin: Origin) -> tuple[Axis, ...]:
    """It is checked against what is known without a scan."""
    axes, name = measures.axes(storage, is_whole=False, must_be_exact=False), storage[0].name
    if len(sizes := text.split(" by ")) != len(axes):
        form = " by ".join(["ROWS"] * (len(axes) - 1) + ["LENGTH"])
        raise Refusal("usage", origin, f"--length describes `{name}` as '{name}={form}'")
    failure = Effect(None, "exits", f"`{name}` is used beyond its --length", (), (), origin)

    def stated(axis: Axis, size: str) -> Axis:
        length = Poly.of(Symbol(f"(long)({size})", LONG, "macro"))
        check = If(compare(">", Poly.of(axis.high), length), (failure,), (), origin)
        return replace(axis, scan=(check, Assign(axis.high, length, origin)), start=0)

    return tuple(map(stated, axes, sizes))


def _port(name: str, storage: Storage, suffix: str, types: Mapping[Storage, Type]) -> Port:
    buffer, stem = storage[0], re.sub(r"\W+", "_", name)
    is_table = buffer.storage == "table"
    type_ = buffer.type if is_table else Pointer(types[storage])
    return Port(
        name, storage, Symbol(f"{stem}_{suffix}", type_, "table" if is_table else "automatic", levels=buffer.levels)
    )


class _Names:
    """What the user calls the real numbers that the parameters lead to: `x`, `v->data`, `atoms->mass`."""

    def __init__(self, function: Function, primal: Primal) -> None:
        self._function = function
        self._lets = {guard.symbol: guard.value for guard in primal.guards if isinstance(guard, Let)}
        places = [node for stmt in statements(primal.body) for expr in stmt.exprs for node in nodes(expr)]
        places += stores(primal.body)
        given = (place for place in places if isinstance(place, Element) or place in primal.inputs)
        numbers = (
            place for place in given if isinstance(place, Symbol | Element) and isinstance(place.type, Int | Real)
        )
        self.types: dict[Storage, Type] = {storage_of(place): place.type for place in numbers}
        order = [each.name for each in function.parameters]
        used = {self._words(storage)[0] for storage in self.types}
        for each in (each for each in function.parameters if each.name not in used):
            if isinstance(type_ := each.type.target if isinstance(each.type, Pointer) else each.type, Real):
                self.types[each, () if isinstance(each.type, Pointer) else None] = type_
        passed = (s for s in self.types if s[0] not in primal.temporaries and self._root(s[0]).storage != "static")
        own = {storage: words for storage in passed if (words := self._words(storage))[0] in order}
        ranked = sorted(own, key=lambda storage: (order.index(own[storage][0]), own[storage]))
        self._arrays = {storage: "->".join(own[storage]) for storage in ranked if storage[1] is not None}
        self.reals = {each: "->".join(own[each]) for each in ranked if isinstance(self.types[each], Real)}

    def _root(self, symbol: Symbol) -> Symbol:
        pointers = [each for each in symbols(self._lets.get(symbol, symbol)) if isinstance(each.type, Pointer)]
        return self._root(pointers[0]) if symbol in self._lets and pointers else symbol

    def _words(self, storage: Storage) -> list[str]:
        symbol, fields = storage[0], [field.name for field in storage[1] or ()]
        if symbol not in self._lets:
            spelt = symbol.spelling.rpartition(")")[2]
            return [*re.findall(r"\w+", spelt or symbol.name), *fields]
        for node in nodes(self._lets[symbol]):
            place = getattr(node, "place", node)
            if isinstance(place, Element):
                step = [] if not Poly.of(place.index).terms else [str(Poly.of(place.index).constant)]
                return [*self._words((place.buffer, ())), *step, *(field.name for field in place.path), *fields]
            if isinstance(place, Symbol):
                return [*self._words((place, ())), *fields]
        return [symbol.name]

    def find(self, name: str, option: str) -> Storage:
        """The name of a struct will do for the only reals in it."""
        words, origin = re.findall(r"\w+", name), self._function.body[0].origin
        found = [storage for storage, own in self.reals.items() if own.split("->")[: len(words)] == words]
        if option == "--length":
            found = [storage for storage, own in self._arrays.items() if own == "->".join(words)] or found
        if len(found) == 1 and words:
            return found[0]
        parameters = [each.name for each in self._function.parameters]
        if found and words:
            choices = ", ".join(dict.fromkeys((self._arrays | self.reals)[storage] for storage in found))
            cause = f"which leads to several arrays or numbers; name one of {choices}"
            cause = cause if "," in choices else "which it reaches through pointers of different types"
        elif words and words[0] in parameters:
            cause = "through which it uses no real numbers"
        else:
            cause = f"which is not one of its parameters{suggestion(name, parameters)}"
        raise Refusal("usage", origin, f"{option} names `{name}`, {cause}")
