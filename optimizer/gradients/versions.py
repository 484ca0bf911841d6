"""The body of a gradient, under some assumptions about the sizes.

The usual version assumes that loops run, and that the rows of a matrix stay apart. That shows which iterations are
independent. Another version assumes nothing, and serves all other calls.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from optimizer.analysis.accesses import Storage, accesses, storage_of
from optimizer.analysis.facts import Facts, Scope
from optimizer.analysis.repetition import repeats
from optimizer.analysis.scalars import tidy, without_copies
from optimizer.analysis.subscripts import row_and_column, strides
from optimizer.components.specialize import unit_stride
from optimizer.gradients.arrays import Arrays, at, counting
from optimizer.gradients.clearing import with_late_clearing
from optimizer.gradients.copies import without_idle_copies, without_second_copies
from optimizer.gradients.derivatives import Derivatives, Place, Rules
from optimizer.gradients.formulas import settled
from optimizer.gradients.gather import gathered
from optimizer.gradients.interface import Interface
from optimizer.gradients.mirrors import mirrored
from optimizer.gradients.slicing import Live, Reserve, Slicer, changed
from optimizer.gradients.sweeps import Sweeper, is_product
from optimizer.ir.expr import ONE, ZERO, Binary, Const, Element, Expr, Poly, Symbol, symbols
from optimizer.ir.region import TABLE_PITCH, Assume, Region, table_subscripts
from optimizer.ir.simplify import compare, constant, number, substitute
from optimizer.ir.stmt import ALWAYS_OPEN, Assign, Block, If, Loop, Origin, Reduce, Stmt
from optimizer.ir.types import Pointer, Real
from optimizer.ir.walk import loops, mentions, ordered, replace_places, rewrite, statements
from optimizer.library.inline import bind
from optimizer.normalize.assumptions import Assumptions, equality


@dataclass(frozen=True)
class Version:
    conditions: tuple[Expr, ...]
    body: Block
    arrays: Arrays
    result: Symbol | None
    """Where it leaves the value of the function."""
    checkpointed: int
    """The loops that share the memory budget."""


def usual_conditions(interface: Interface) -> tuple[Expr, ...]:
    assumptions = Assumptions(interface.fixed, interface.primal.guards)
    found = [access for access in accesses(interface.primal.body) if isinstance(access.place, Element)]
    for trips in dict.fromkeys(loop.trips for access in found for loop in access.bounds):
        if all(factor > 0 and all(map(_is_size, atoms)) for atoms, factor in trips.terms if atoms):
            assumptions.assume(compare(">", trips, ZERO))
    for access in (each for each in found if each.storage in interface.written | interface.active):
        indices, scope, subscript = {loop.index for loop in access.loops}, Scope.of(access.bounds), access.subscript
        while stride := next(_row_lengths(subscript, indices), None):
            subscript, column = row_and_column(subscript, stride)
            if assumptions.can_guard(stride) and assumptions.require(stride - 1) and assumptions.require(column, scope):
                assumptions.require(stride - 1 - column, scope)
    for stmt in (each for each in statements(interface.primal.body) if isinstance(each, If) and each.origin.routine):
        match stmt.condition:
            case Binary("==" | "!=", Symbol(type=Real()) as factor, Const(0) as zero) if not (
                stmt.then and stmt.orelse
            ):
                assumptions.assume(compare("!=", factor, zero))
    region = Region(
        (*assumptions.guards, *_implied(interface, assumptions.facts)), interface.primal.body, (*interface.fixed,)
    )
    for step, one in filter(None, (unit_stride(region, loop) for loop in loops(region.body))):
        assumptions.assume(compare("==", Poly.of(step), one))
    new = assumptions.guards[len(interface.primal.guards) :]
    return tuple(guard.condition for guard in new if isinstance(guard, Assume))


def _is_size(atom: Expr) -> bool:
    return isinstance(atom, Symbol) or (isinstance(atom, Binary) and atom.op == "/")


def _decided(block: Block, facts: Facts) -> Block:
    decide = partial(settled, facts=facts)
    return bind(rewrite(block, lambda stmt: (stmt.map(decide) if isinstance(stmt, If) else stmt,)), {})


def _implied(interface: Interface, facts: Facts) -> list[Assume]:
    """A precondition holds only where its call is made. The facts may show that it is."""
    tests = (settled(each.condition, facts) for each in interface.primal.guards if isinstance(each, Assume))
    return [Assume(each) for each in tests if number(each) is None]


def _specialized(interface: Interface, conditions: tuple[Expr, ...]) -> tuple[Interface, Facts]:
    """Of two sizes that are equal it names only one, so that their loops can be fused."""
    guards = (*interface.primal.guards, *map(Assume, conditions))
    tests = [each.condition for each in (*guards, *_implied(interface, Facts(guards))) if isinstance(each, Assume)]
    values: dict[Symbol, Expr] = {}
    for test in tests if conditions else ():
        if pair := equality(substitute(test, values), ordered(interface.fixed)):
            values = {each: substitute(value, dict([pair])) for each, value in values.items()} | dict([pair])
    facts = Facts((*guards, *(Assume(substitute(each, values)) for each in tests)))
    return interface.given(values), facts


def _row_lengths(subscript: Poly, indices: set[Symbol]) -> Iterator[Poly]:
    own = (each for each in strides(subscript, indices) if each.constant is None)
    return (each for each in own if not indices.isdisjoint(symbols(row_and_column(subscript, each)[0])))


class _Layout:
    """Of a flat array that stands for one of the caller's."""

    def __init__(self, edges: Sequence[tuple[Poly, Poly]], arrays: Arrays) -> None:
        self.edges = edges
        self._widths = [edges[0][1] - edges[0][0]]
        for low, high in edges[1:]:
            self._widths.append(width := arrays.named("pitch", high - low))
            if arrays.facts.proves(high - low - 1):
                arrays.facts.learn(compare(">=", width, ONE))
            arrays.facts.learn(compare(">=", width, high - low))
        self.length = ONE
        for width in self._widths:
            self.length *= width

    def flat(self, element: Element) -> Poly:
        index = ZERO
        coordinates = table_subscripts(element) if len(self.edges) > 1 else [Poly.of(element.index)]
        for coordinate, (low, _), width in zip(coordinates, self.edges, self._widths, strict=True):
            index = index * width + coordinate - low
        return index

    def each(self, body: Callable[[Poly], Stmt], origin: Origin, outer: Poly = ZERO, axis: int = 0) -> Stmt:
        """`body` gets each of the caller's subscripts."""
        if axis == len(self.edges):
            return body(outer)
        return counting(
            *self.edges[axis], lambda k: (self.each(body, origin, outer * TABLE_PITCH + k, axis + 1),), origin
        )


def version(interface: Interface, conditions: tuple[Expr, ...], rules: Rules) -> Version:
    return _Builder(interface, conditions, rules).version()


class _Builder:
    def __init__(self, interface: Interface, conditions: tuple[Expr, ...], rules: Rules) -> None:
        self._is_tuned = bool(conditions) or not usual_conditions(interface)
        interface, facts = _specialized(interface, conditions)
        self._interface, self._conditions, self._rules = interface, conditions, rules
        self._origin, self._primal = interface.origin, interface.primal
        self._arrays = Arrays(facts, interface.fixed)
        self._layouts: dict[Storage, _Layout] = {}
        self._copies: dict[Storage, Symbol] = {}
        """The arrays that are written in place of the function's."""
        self._adjoints: dict[Storage, Symbol] = {}

    def _layout(self, storage: Storage) -> _Layout:
        if storage not in self._layouts:
            length = self._primal.temporaries.get(storage[0])
            axes = self._interface.axes.get(storage, ())
            edges = [axis.edges(self._arrays.facts) for axis in axes] if length is None else [(ZERO, length)]
            self._layouts[storage] = _Layout(edges, self._arrays)
        return self._layouts[storage]

    def _new(self, storage: Storage, suffix: str) -> Symbol:
        name = "_".join((storage[0].name if storage[0].name.isidentifier() else "local", suffix))
        return self._arrays.new(name, self._interface.types[storage], self._layout(storage).length)

    def _moving(self, storage: Storage, own: Symbol, theirs: Storage | None, *, inwards: bool = True) -> Stmt:
        """Copies between a flat array and one that is laid out as `storage` is. With no such array, it clears."""
        layout, type_ = self._layout(storage), self._interface.types[storage]

        def move(index: Poly) -> Stmt:
            flat = at(own, layout.flat(Element(storage[0], index, type_)))
            if theirs is None:
                return Assign(flat, constant(0, type_), self._origin)
            other = Element(theirs[0], index, type_, theirs[1] or ())
            return Assign(flat, other, self._origin) if inwards else Assign(other, flat, self._origin)

        return layout.each(move, self._origin)

    def _on_copies(self) -> Block:
        """The function, which now leaves the caller's arrays as they are."""
        temporaries = self._primal.temporaries
        used = dict.fromkeys(a.storage for a in accesses(self._primal.body) if isinstance(a.place, Element))
        for storage in (each for each in used if each in self._interface.written or each[0] in temporaries):
            self._copies[storage] = self._new(storage, "work")

        def moved(place: Place) -> Place:
            if isinstance(place, Element) and (copy := self._copies.get(storage_of(place))):
                return at(copy, self._layout(storage_of(place)).flat(place))
            return place

        return replace_places(_decided(self._primal.body, self._arrays.facts), moved)

    def _adjoint(self, place: Place) -> Place | None:
        adjoint = self._adjoints.get(storage := storage_of(place))
        if adjoint is None or isinstance(place, Symbol):
            return adjoint
        return at(adjoint, self._layout(storage).flat(place) if storage in self._layouts else place.index)

    def _ends(self) -> tuple[list[Stmt], list[Stmt]]:
        """What gives the adjoints their first values, and what hands over their last."""
        interface, origin = self._interface, self._origin
        outputs = {port.storage: port.symbol for port in interface.outputs}
        seeds = {port.storage: (port.symbol, ()) for port in interface.seeds}
        first: list[Stmt] = []
        last: list[Stmt] = []
        for storage in sorted({*interface.active, *outputs}, key=lambda each: (each[0].serial, str(each[1]))):
            output, symbol = outputs.get(storage), storage[0]
            if storage[1] is None:
                adjoint = self._adjoints[storage] = Symbol(f"{symbol.name}_bar", symbol.type)
                first.append(Assign(adjoint, constant(symbol is self._primal.result, symbol.type), origin))
                last += [Assign(at(output, 0), adjoint, origin)] if output else []
                continue
            layout = self._layout(storage)
            if output and [low for low, _ in layout.edges] == [ZERO]:
                adjoint, self._arrays.lengths[output] = output, layout.length
            else:
                adjoint = self._new(storage, "bar")
                last += [self._moving(storage, adjoint, (output, ()), inwards=False)] if output else []
            self._adjoints[(self._copies[storage], ()) if storage in self._copies else storage] = adjoint
            first.append(self._moving(storage, adjoint, seeds.get(storage)))
        return first, last

    def version(self) -> Version:
        interface, arrays = self._interface, self._arrays
        body = self._on_copies()
        value = self._primal.result and Symbol("result", Pointer(self._primal.result.type))
        body += (Assign(at(value, 0), self._primal.result, self._origin),) if value and self._primal.result else ()
        first, last = self._ends()
        sweeper = Sweeper(Derivatives(self._adjoint, self._rules), self._adjoints, arrays, is_tuned=self._is_tuned)
        seeded = {self._copies[port.storage] for port in interface.seeds}
        own = sweeper.sweep(body, Live([value] if value else []), Live(), (), seeded)
        given = {s: copy for s, copy in self._copies.items() if s[0] not in self._primal.temporaries}
        copies = [self._moving(storage, copy, storage) for storage, copy in given.items()]
        results = {*(port.symbol for port in interface.outputs), *([value] if value else [])}
        body = self._cleaned((*copies, *own.forward, *first, *own.backward, *last), results)
        body = without_second_copies(without_idle_copies(body, arrays), arrays)
        if self._is_tuned:
            body = _tidied(gathered(body, set(self._adjoints.values()), arrays))
            body = without_idle_copies(_tidied(with_late_clearing(body, arrays)), arrays)
            body = _fenced(mirrored(body, arrays))
        arrays.own = [each for each in arrays.own if each in mentions(body)]
        return Version(self._conditions, body, arrays, value, sweeper.checkpointed)

    def _cleaned(self, body: Block, results: set[Symbol]) -> Block:
        slicer = Slicer(self._arrays.facts, self._arrays.lengths)
        body = slicer.sliced(body, results)[0]
        used = mentions(body)
        body = rewrite(body, lambda stmt: () if isinstance(stmt, Reserve) and stmt.array not in used else (stmt,))
        return _tidied(slicer.sliced(_without_zeros(body), results)[0])


@dataclass(frozen=True, slots=True)
class Fence(Stmt):
    """No region of the pipeline reaches across it."""

    origin: Origin


def _fenced(block: Block) -> Block:
    """Two matrix products would be fused, and then not be tiled."""
    result: list[Stmt] = []
    has_product = False
    for stmt in block:
        if isinstance(stmt, If) or (isinstance(stmt, Loop) and repeats(stmt)):
            stmt = stmt.map_blocks(_fenced)
        elif is_product((stmt,), ()) and not any(each.trips.constant for each in loops((stmt,))):
            result += [Fence(stmt.origin)] if has_product else []
            has_product = True
        result.append(stmt)
    return tuple(result)


def _tidied(body: Block) -> Block:
    return without_copies(tidy(body))


def _without_zeros(block: Block) -> Block:
    """`s = 0; s += t` becomes `s = t`, for the adjoints of scalars."""
    zeros: set[Expr] = set()
    result = []
    for stmt in block:
        if isinstance(stmt, Reduce) and stmt.open_loops == ALWAYS_OPEN and stmt.target in zeros:
            stmt = Assign(stmt.target, stmt.value, stmt.origin)
        zeros -= changed((stmt,))
        if isinstance(stmt, Assign) and isinstance(stmt.target, Symbol) and number(stmt.value) == 0:
            zeros.add(stmt.target)
        result.append(stmt.map_blocks(_without_zeros))
    return tuple(result)
