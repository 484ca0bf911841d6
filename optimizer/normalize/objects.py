"""Take objects apart, so that a region sees numbers and pointers alone."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import combinations

from optimizer.ir.expr import ZERO, Address, Apply, Cast, Element, Expr, Symbol, nodes
from optimizer.ir.lists import RANGE, Query
from optimizer.ir.region import Refusal
from optimizer.ir.simplify import compare, fold, number
from optimizer.ir.stmt import Assign, Block, Clause, Stmt
from optimizer.ir.types import SIZE, Complex, Field, Int, Other, Pointer, Real, Record, Type, is_scalar
from optimizer.ir.walk import all_reads, assigned, put, reads, replace_places, rewrite, statements, stores, target_of
from optimizer.library.inline import bind

Path = tuple[Field, ...]


@dataclass(frozen=True)
class Restore:
    """A container that the region exchanges with others. The call site gives it the elements that it ends up with."""

    variable: Symbol
    """Points to those elements."""
    container: str
    getter: Field


@dataclass(frozen=True)
class Caller:
    """Where the call site stands."""

    is_cxx: bool = False
    own_class: Type | None = None
    followed: frozenset[Symbol] = frozenset()
    """Pointers that never change, and through which the function has already read."""


@dataclass
class Members:
    """Of the objects whose place is fixed: variables, what references name, and `this`. The call site reads them."""

    inside: Collection[Symbol]
    """The variables that are declared in the region."""
    cells: Mapping[Symbol, Symbol]
    """The variable to which each of these points."""
    caller: Caller
    hidden: list[Field] = field(default_factory=list)
    """Those that the call site may not name. Its text has `<member N>` for a pointer to the Nth."""
    restores: list[Restore] = field(default_factory=list)
    owners: dict[Symbol, Symbol] = field(default_factory=dict)
    """For the elements that an object owns and keeps, its variable."""
    counts: dict[Symbol, Symbol] = field(default_factory=dict)
    """For the elements of a container of objects, how many there are."""
    _inputs: dict[Element, Symbol] = field(default_factory=dict)

    def taken_out(self, body: Block) -> Block:
        if any(field.owner == RANGE for place in stores(body) for field in place.path):
            raise Refusal("lists", None, "it changes a pair of iterators that other code uses")
        body = self._exchanged(body)
        body = replace_places(body, self._place)
        body = rewrite(body, lambda stmt: (stmt.map(self._arrays),))
        body = _without_bases(body) if self.caller.is_cxx else body
        # These loads are safe wherever the region starts, though the program may make them under a condition.
        cells = [(e, cell) for e, cell in self._inputs.items() if is_scalar(e.type) and not e.path[-1].is_getter]
        first = body[0].origin
        values = [*(Element(cell, ZERO, place.type) for place, cell in cells), *self.counts.values()]
        return (*(Assign(Symbol("unused", value.type), value, first) for value in values), *body)

    def _place(self, place: Symbol | Element) -> Symbol | Element:
        if not (isinstance(place, Element) and place.path and is_scalar(place.type) and self.caller.is_cxx):
            return place
        if (root := self._root(place)) is None:
            return place
        if place.path[-1].owner == RANGE:
            if not isinstance(place.type, Int):
                raise Refusal("lists", None, "it uses a pair of iterators from outside it")
            return self._counter(place, root)
        if place.path[-1].is_getter:
            value = self._input(place, root, place.type, "&" * place.path[-1].is_reference + self._spell(place))
            if place.path[-1].swap and root in self.cells and len(place.path) == 1:
                self.owners[value] = self.cells[root]
            self._count(value, place)
            return value
        cell = self._input(place, root, Pointer(place.type, const=True), f"&{self._spell(place)}")
        return Element(cell, ZERO, place.type)

    @property
    def fields(self) -> list[Field]:
        """Those that the call site reads."""
        return [each for place in self._inputs for each in place.path]

    @property
    def lengths(self) -> set[Symbol]:
        return {value for place, value in self._inputs.items() if _getter(place) and isinstance(place.type, Int)}

    def known(self, expr: Expr) -> Expr:
        """An expression from outside the region, with the inputs that stand for its members."""
        if isinstance(expr, Address) and isinstance(expr.place, Symbol):
            return next((cell for cell, variable in self.cells.items() if variable is expr.place), expr)
        expr = expr.map(self.known)
        return self._place(expr) if isinstance(expr, Element) and expr in self._inputs else expr

    def _count(self, elements: Symbol, place: Element) -> None:
        count = place.path[-1].count
        if count and isinstance(place.type, Pointer) and isinstance(place.type.target, Record):
            size = Element(place.base, place.index, SIZE, (*place.path[:-1], count))
            self.counts[elements] = self._input(size, place.buffer, SIZE, self._spell(size))

    def _arrays(self, expr: Expr) -> Expr:
        match expr:
            case Address(Element(type=Other()) as array, Pointer(target)) if self.caller.is_cxx and is_scalar(target):
                if root := self._root(array):
                    return self._input(array, root, Pointer(target, const=True), self._spell(array))
            case Address(Element(type=Complex(), path=(_, *_)) as member) if self.caller.is_cxx:
                if root := self._root(member):
                    return self._input(member, root, Pointer(member.type, const=True), f"&{self._spell(member)}")
            case Apply(Query()):
                return expr.map(self._structure)
        return expr.map(self._arrays) if expr.operands else expr

    def _counter(self, end: Element, root: Symbol) -> Symbol:
        """One end of a range of counting iterators. Structured bindings give it a name of its own."""
        names = dict(zip(("first", "second"), root.name.strip("[]").split(", "), strict=False))
        if not (root.name.startswith("[") and (name := names.get(end.path[-1].name))):
            return self._input(end, root, end.type, f"*{self._spell(end)}")
        return self._inputs.setdefault(end, Symbol(name, end.type, root.storage, f"*{name}", root.declared))

    def _structure(self, pointer: Expr) -> Expr:
        """A library's graph that is a member."""
        if (
            isinstance(pointer, Address)
            and isinstance(member := pointer.place, Element)
            and (root := self._root(member))
        ):
            return self._input(member, root, Pointer(member.type, const=True), f"&{self._spell(member)}")
        return self._arrays(pointer)

    def _input(self, place: Element, root: Symbol, type_: Type, spelling: str) -> Symbol:
        return self._inputs.setdefault(place, _input(place, root, type_, spelling))

    def _root(self, place: Element) -> Symbol | None:
        is_named = _is_root(place.base) or place.base in self.caller.followed
        is_fixed = is_named and place.base not in self.inside and number(place.index) == 0
        return place.buffer if is_fixed else None

    def _spell(self, place: Element, depth: int | None = None) -> str:
        root = place.buffer
        text = root.spelling.removeprefix("&") or f"(*{root.name})"
        for each in place.path[:depth]:
            if each.base:
                text = f"(({each.name} &){text})"
            elif each.access == "public" or each.owner == self.caller.own_class:
                text = f"{text}.{each.name}"
            else:
                self.hidden += [] if each in self.hidden else [each]
                text = f"({text}.*<member {self.hidden.index(each)}>)"
        return text.replace(f"(*{root.name}).", f"{root.name}->")

    def _exchanged(self, body: Block) -> Block:
        """Where containers are exchanged, the pointer to each one's elements becomes a variable."""
        stored = {place: getter for place in stores(body) if (getter := _getter(place))}
        places = {place: stmt.origin for stmt in statements(body) for place in _places(stmt)} if stored else {}
        variables: dict[Symbol | Element, Symbol] = {}
        start: list[Stmt] = []
        for getter in sorted(dict.fromkeys(stored.values()), key=lambda getter: getter.swap):
            values = {}
            for place in (place for place in (*stored, *places) if _getter(place) == getter and place not in values):
                if not getter.swap:
                    raise Refusal("allocation", places[place], "it resizes a container that is declared before it")
                if not self._root(place):
                    cause = "it exchanges objects, and reaches some of their kind through a pointer or a subscript"
                    raise Refusal("varying-pointer", places[place], cause)
                variables[place] = values[place] = value = _input(place, place.buffer, place.type, self._spell(place))
                self._count(value, place)
                if place in stored:
                    variables[place] = value.fresh()
                    start.append(Assign(variables[place], value, places[place]))
                    self.restores.append(Restore(variables[place], self._spell(place, -1), getter))
            # Two references may name one object.
            for one, other in combinations(values, 2):
                if one in stored or other in stored:
                    test = compare("!=", values[one], values[other])
                    start.append(Clause("requires", (test,), "distinct arrays", replace(places[one], routine="swap")))
        return (*start, *replace_places(body, lambda place: variables.get(place, place))) if variables else body


def _without_bases(body: Block) -> Block:
    """An object that is reached through a pointer is cast to its base class."""

    def cast(expr: Expr) -> Expr:
        expr = expr.map(cast) if expr.operands else expr
        place = expr.place if isinstance(expr, Address) else expr
        if not isinstance(place, Element) or not (parts := [at for at, f in enumerate(place.path) if f.base]):
            return expr
        pointer, index, start = place.base, place.index, 0
        for at in parts:
            field = place.path[at]
            assert field.base
            whole = Element(pointer, index, field.owner, place.path[start:at])
            pointer = Cast(fold(Address(whole, Pointer(field.owner))), Pointer(field.base))
            index, start = ZERO, at + 1
        place = Element(pointer, ZERO, place.type, place.path[start:])
        return fold(Address(place, expr.type)) if isinstance(expr, Address) else place

    def one(stmt: Stmt) -> Block:
        if isinstance(stmt, Assign) and isinstance(target := cast(stmt.target), Element):
            return (Assign(target, cast(stmt.value), stmt.origin),)
        return (stmt.map(cast),)

    has_base = any(field.base for stmt in statements(body) for place in _all_places(stmt) for field in place.path)
    return rewrite(body, one) if has_base else body


def _all_places(stmt: Stmt) -> Iterator[Element]:
    """Those under `&` too."""
    yield from _places(stmt)
    addresses = (node for expr in stmt.exprs for node in nodes(expr) if isinstance(node, Address))
    yield from (node.place for node in addresses if isinstance(node.place, Element))


def without_own_records(body: Block, owned: Collection[Symbol]) -> tuple[Block, set[Symbol]]:
    """Each member of a struct that is `owned` becomes a variable, and a pointer that always leads to one place
    gives way to that place. With the body come all the variables that it then owns."""
    members: dict[tuple[Symbol, Path], Symbol] = {}
    owned = set(owned)

    def split(place: Symbol | Element) -> Symbol | Element:
        match place:
            case Element(Address(Symbol() as record), index, type_, path) if record in owned and number(index) == 0:
                if path and is_scalar(type_):
                    if (record, path) not in members:
                        members[record, path] = Symbol(f"{record.name}_{path[-1].name.strip('()')}", type_)
                    return members[record, path]
            case Element(Cast(Address(Symbol(type=Complex() as whole) as record)), index) if record in owned:
                if place.type == whole.part and (at := number(index)) in (0, 1):
                    part = Field("imag" if at else "real", whole)
                    return members.setdefault((record, (part,)), Symbol(f"{record.name}_{part.name}", whole.part))
        return place

    while True:
        body = replace_places(body, split)
        owned.update(members.values())
        if not (values := _fixed_pointers(body, owned, members)):
            return body, owned
        body = bind(rewrite(body, lambda stmt: () if target_of(stmt) in values else (stmt,)), values)


def without_second_names(body: Block, owned: Collection[Symbol]) -> Block:
    """Without the copies of reals that passing and returning leave, which would stand between loops."""
    every = statements(body)
    writes, readers = Counter(map(target_of, every)), Counter(symbol for stmt in every for symbol in reads(stmt))

    def shortened(block: Block) -> Block:
        done, rest = [], list(block)
        while rest:
            match stmt := rest.pop(0):
                case Assign(Symbol(type=Real(), declared=None) as copy, Symbol() as value) if writes[copy] == 1:
                    end = max((at + 1 for at, later in enumerate(rest) if copy in all_reads(later)), default=0)
                    is_all = sum(copy in reads(later) for later in statements(rest[:end])) == readers[copy]
                    if copy in owned and is_all and value not in assigned(rest[:end]):
                        users = statements(rest[:end])
                        readers[value] += sum(copy in reads(user) and value not in reads(user) for user in users) - 1
                        rest[:end] = put(tuple(rest[:end]), {copy: value})
                        continue
            done.append(stmt.map_blocks(shortened))
        return tuple(done)

    return shortened(body)


def _fixed_pointers(body: Block, owned: set[Symbol], members: dict[tuple[Symbol, Path], Symbol]) -> dict[Symbol, Expr]:
    every = statements(body)
    writes = Counter(map(target_of, every))
    copies = [s for s in every if isinstance(s, Assign) and s.target in owned and isinstance(s.target.type, Pointer)]
    copies = [s for s in copies if writes[s.target] == 1 and _is_fixed(s.value, owned)]
    if not copies:
        return {}
    exprs = (expr for stmt in every for expr in stmt.exprs)
    lent = {node.place for expr in exprs for node in nodes(expr) if isinstance(node, Address)}
    lent |= {member for (record, _), member in members.items() if record in lent}
    return {s.target: s.value for s in copies if isinstance(s.target, Symbol) and s.target not in lent}


def _is_fixed(pointer: Expr, owned: set[Symbol]) -> bool:
    match pointer:
        case Address(Element(base, index)):
            return number(index) == 0 and _is_fixed(base, owned)
        case Cast(Address(Symbol(type=Complex()))):
            return True
        case Symbol():
            return _is_root(pointer) and pointer not in owned
    return isinstance(pointer, Address)


def _is_root(pointer: Expr) -> bool:
    """Whether the user's text names the object to which it points."""
    return isinstance(pointer, Symbol) and (pointer.storage == "receiver" or pointer.spelling.startswith("&"))


def _input(place: Element, root: Symbol, type_: Type, spelling: str) -> Symbol:
    names = [each.name for each in place.path if not (each.base or _is_elements(each, place))]
    name = "_".join(name.strip("_()") for name in (root.name, *names) if name != "this") or root.name
    return Symbol(name, type_, root.storage, spelling, root.declared)


def _is_elements(field: Field, place: Element) -> bool:
    return field.is_getter and not field.is_reference and isinstance(place.type, Pointer)


def _places(stmt: Stmt) -> Iterator[Element]:
    target = target_of(stmt)
    for expr in (*stmt.exprs, *([target] if target else [])):
        yield from (node for node in nodes(expr) if isinstance(node, Element))


def _getter(place: Element) -> Field | None:
    return place.path[-1] if place.path and place.path[-1].is_getter else None
