"""Make a query write nothing but its own variables and arrays. What it would have stored is stored later, in order."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace

from optimizer.ir.expr import (
    FALSE,
    ONE,
    TRUE,
    ZERO,
    Address,
    Binary,
    Cast,
    Change,
    Element,
    Expr,
    Poly,
    Symbol,
    symbols,
)
from optimizer.ir.printing import show
from optimizer.ir.region import Refusal
from optimizer.ir.simplify import compare, constant, convert, negate, truth
from optimizer.ir.stmt import DECLINE, Assign, Block, If, Jump, Origin, Stmt, While
from optimizer.ir.types import INT, LONG, SIZE, Int, Pointer, Real, Type, size_of
from optimizer.ir.walk import mentions, rewrite, statements
from optimizer.trees.aggregates import Scope, is_private, with_places
from optimizer.trees.finding import changed_in
from optimizer.trees.forms import Walk, every_node, forever, loads_of, when
from optimizer.trees.gather import MAX_PRIVATE
from optimizer.trees.places import (
    Place,
    all_loads,
    all_stores,
    is_fixed,
    may_meet,
    shared_store,
    split_index,
    subscript,
)

UNSIGNED = Int("unsigned int", 32, signed=False)
Prepare = Callable[[Expr, bool], Block]


@dataclass(frozen=True)
class Row:
    """The copy of a query's stretch of an array. It is filled from its start as far as the query gets."""

    copy: Symbol
    length: Poly
    filled: Symbol
    source: Element
    """The load that fills it."""


@dataclass
class Claim:
    """Memory that a query writes, at a distance from one address that is known before it starts."""

    pointer: Expr
    first: Poly
    count: Poly
    stores: list[Element]
    is_read: bool = False
    """Whether the query may see what was there before."""


@dataclass
class Owned:
    core: Block
    commit: list[Stmt] = field(default_factory=list)
    claims: list[Claim] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    workspaces: tuple[Symbol, ...] = ()
    is_direct: bool = False
    """Whether it stores for good, as the user's word allows."""


class Ownership:
    def __init__(self, core: Block, scope: Scope, varying: Collection[Symbol]) -> None:
        """`varying` are the variables that change from one query to the next."""
        self.result = Owned(core)
        self._scope, self._varying = scope, varying
        self._origin = core[0].origin

    def sum_up(self, place: Symbol | Element, *, reassociate: bool) -> bool:
        """If the query only adds to the place, it sums from zero, and its total is added later."""
        core, type_ = self.result.core, place.type
        adding = [s for s in statements(core) if isinstance(s, Assign) and s.target == place]
        terms = {stmt: _added(stmt.value, place) for stmt in adding}
        uses = sum(node == place for _, node in every_node(core))
        if not isinstance(type_, Int | Real) or type_.bits == 1 or None in terms.values() or uses != 2 * len(adding):
            return False
        if isinstance(type_, Real) and not (reassociate or all(stmt.origin.open_loops for stmt in adding)):
            raise Refusal("ordered-sum", adding[0].origin, f"all queries add to `{show(place)}` as they walk")
        wide: Type = type_ if isinstance(type_, Real) else SIZE if type_.bits == 64 else UNSIGNED
        part, origin = self._scope.temporary("part", wide, None), adding[0].origin

        def one(stmt: Stmt) -> Block:
            if not (isinstance(stmt, Assign) and (term := terms.get(stmt))):
                return (stmt,)
            return (Assign(part, Binary(term[0], part, convert(term[1], wide), wide), stmt.origin),)

        self.result.core = (Assign(part, constant(0, wide), origin), *rewrite(core, one))
        total = Assign(place, convert(Binary("+", convert(place, wide), part, wide), type_), origin)
        self.result.commit.append(when(truth(part), (total,), origin))
        return True

    def take_over(self, scratch: Collection[Expr], *, reassociate: bool, may_store: bool) -> Owned:
        """With `may_store`, a query whose stores cannot be put off makes them itself."""
        roots = dict.fromkeys(Place.of(store).root for store, _ in all_stores(self.result.core))
        for root in [root for root in roots if self._is_common(root)]:
            self._take(root, scratch, reassociate)
        before = replace(
            self.result, commit=[*self.result.commit], claims=[*self.result.claims], rows=[*self.result.rows]
        )
        try:
            for root in dict.fromkeys(Place.of(store).root for store, _ in all_stores(self.result.core)):
                self._take(root, scratch, reassociate)
        except Refusal as refusal:
            if not (may_store and refusal.code == "shared-store"):
                raise
            return replace(before, is_direct=True)
        return self.result

    def _is_common(self, root: Expr) -> bool:
        """Whether all queries store to the same places there."""
        places = (place for store, _ in all_stores(self.result.core) if (place := Place.of(store)).root == root)
        return all(place.is_fixed(self._varying) for place in places)

    def _take(self, root: Expr, scratch: Collection[Expr], reassociate: bool) -> None:
        core, changing = self.result.core, self._changing()
        stores = [(store, origin) for store, origin in all_stores(core) if Place.of(store).root == root]
        places = [store for store, _ in stores]
        reading = (load for load, _ in all_loads(core) if Place.of(load).root == root)
        places += [load for load in reading if any(may_meet(load, store, by_type=True) for store, _ in stores)]
        if self._cells(places, reassociate):
            return
        if root in scratch and isinstance(root, Symbol) and not any(each.path for each in places):
            self._workspace(root, places)
        elif not self._rows(places):
            store, origin = min(stores, key=lambda each: Place.of(each[0]).is_fixed(changing))
            raise Refusal("shared-store", origin, f"`{show(store)}` may be what another query reads or writes")

    def _changing(self) -> set[Symbol]:
        return changed_in(self.result.core) | set(filter(is_private, mentions(self.result.core)))

    def _cells(self, places: list[Element], reassociate: bool) -> bool:
        """Each place becomes a variable, which is loaded when it is first read, unless it has been written by then."""
        changing = self._changing()
        found = {each: Place.of(each) for each in places}
        if not all(p.is_fixed(changing) and all(i.constant is not None for i in p.inner) for p in found.values()):
            return False
        written = {Place.of(store) for store, _ in all_stores(self.result.core)}
        claims: dict[object, Claim] = {}
        for place in dict.fromkeys(p for p in found.values() if p in written):
            spelt = [element for element, own in found.items() if own == place]
            self.result.core = with_places(self.result.core, _replacing(dict.fromkeys(spelt, spelt[0])))
            is_common = all(symbols(part).isdisjoint(self._varying) for part in (place.root, place.index))
            may_sum = isinstance(spelt[0].type, Int) or is_common
            is_read = not (may_sum and self.sum_up(spelt[0], reassociate=reassociate)) and self._cell(spelt[0])
            if is_read and is_common:
                raise Refusal(
                    "dependence", self._origin, f"a query reads what the one before left in `{show(spelt[0])}`"
                )
            claim = claims.setdefault(place.group, Claim(place.root, place.index, ONE, []))
            offsets = (claim.first.offset, claim.first.offset + claim.count.offset - 1, place.index.offset)
            claim.first, claim.count = place.group[1] + min(offsets), Poly.of(max(offsets) - min(offsets) + 1)
            claim.stores.append(spelt[0])
            claim.is_read |= is_read
        self.result.claims += claims.values()
        return True

    def _cell(self, place: Element) -> bool:
        name = place.path[-1].name if place.path else (Place.of(place).members or (None,))[-1]
        name = getattr(name, "name", name) or show(Place.of(place).root)
        value = self._scope.temporary(str(name), place.type, None)
        held, dirty = (self._scope.temporary(f"{name}_is_{word}", INT, None) for word in ("held", "new"))
        change, loads = _replacing({place: value}), 0

        def block(old: Block, known: int) -> tuple[Block, int]:
            """`known` is 1 once the value is surely held, and 2 once it is surely new."""
            nonlocal loads
            out: list[Stmt] = []
            for stmt in old:
                origin = stmt.origin
                if not known and place in loads_of(stmt):
                    fetch = (Assign(value, place, origin), Assign(held, TRUE, origin))
                    out.append(when(negate(held), fetch, origin))
                    known, loads = 1, loads + 1
                if isinstance(stmt, If):
                    (then, first), (orelse, second) = block(stmt.then, known), block(stmt.orelse, known)
                    out.append(If(change(stmt.condition), then, orelse, origin))
                    known = min(first, second)
                elif isinstance(stmt, While | Walk):
                    out.append(replace(stmt, body=block(stmt.body, known)[0]))
                else:
                    out += with_places((stmt,), change)
                if shared_store(stmt) == place and known < 2:
                    out += (Assign(held, TRUE, origin), Assign(dirty, TRUE, origin))
                    known = 2
            return tuple(out), known

        origin = self._origin
        core, known = block(self.result.core, 0)
        start = (
            Assign(value, constant(0, value.type), origin),
            *(Assign(flag, FALSE, origin) for flag in (held, dirty)),
        )
        self.result.core = (*start, *core)
        store = Assign(place, value, origin)
        self.result.commit.append(store if known == 2 else when(truth(dirty), (store,), origin))
        return loads > 0

    def _rows(self, places: list[Element]) -> bool:
        changing = self._changing()
        found = {each: self._row_of(each, changing) for each in places}
        keys = {own[:3] for own in found.values() if own}
        if (
            None in found.values()
            or len({(pointer, start) for pointer, start, _ in keys if not isinstance(pointer, Address)}) > 1
        ):
            return False
        for pointer, start, length in dict.fromkeys(own[:3] for own in found.values() if own):
            members = {each: own[3] for each, own in found.items() if own and own[:3] == (pointer, start, length)}
            for path in dict.fromkeys(each.path for each in members):
                self._row(pointer, start, length, {each: at for each, at in members.items() if each.path == path})
            self.result.claims.append(Claim(pointer, start, length, list(members), is_read=True))
        return True

    def _row_of(self, place: Element, changing: set[Symbol]) -> tuple[Expr, Poly, Poly, Poly] | None:
        """The pointer, where the row starts from there, its length, and the place in it."""
        base, index = place.base, subscript(place.index)
        if not is_fixed(base, changing):
            return None
        if isinstance(base, Address) and isinstance(base.place, Element) and base.place.path[-1].length > 1:
            is_own = not symbols(base).isdisjoint(self._varying)
            return (base, ZERO, Poly.of(base.place.path[-1].length), index) if is_own else None
        fixed = split_index(index, changing)[0].terms
        start = Poly.total(t for t in fixed if any(not symbols(atom).isdisjoint(self._varying) for atom in t[0]))
        pitches = [
            Poly.total([(tuple(atom for atom in atoms if symbols(atom).isdisjoint(self._varying)), factor)])
            for atoms, factor in start.terms
        ]
        length = min(pitches, key=lambda pitch: (len(pitch.terms[0][0]), pitch.terms[0][1]), default=ONE)
        return None if length == ONE or length.terms[0][1] < 0 else (base, start, length, index - start)

    def _row(self, pointer: Expr, start: Poly, length: Poly, places: dict[Element, Poly]) -> None:
        sample, origin = next(iter(places)), self._origin
        copy = Symbol(
            f"{sample.path[-1].name if sample.path else show(Place.of(sample).root)}_row", Pointer(sample.type), "array"
        )
        filled, at = (self._scope.temporary(name, LONG, None) for name in ("filled", "at"))

        def copying(counter: Symbol, last: Expr, *, is_back: bool) -> While:
            ends = (Element(copy, counter, sample.type), Element(pointer, start + counter, sample.type, sample.path))
            leave = when(compare(">", counter, last), (Jump("break", origin),), origin)
            return forever(
                (leave, Assign(ends[is_back], ends[not is_back], origin), _increment(counter, origin)), origin
            )

        def prepare(index: Expr, is_store: bool) -> Block:
            fill = (_decline_unless(index, length, origin), copying(filled, index, is_back=False))
            return (when(compare(">=", convert(index, SIZE), convert(filled, SIZE)), fill, origin),)

        self._redirect(places, copy, prepare, filled)
        self.result.commit += (Assign(at, constant(0, LONG), origin), copying(at, Poly.of(filled) - 1, is_back=True))
        self.result.rows.append(Row(copy, length, filled, Element(pointer, start + filled, sample.type, sample.path)))

    def _workspace(self, array: Symbol, places: list[Element]) -> None:
        """All queries work in one array. Each may have its own if it writes that from the start before it reads."""
        assert isinstance(array.type, Pointer)
        length, origin = array.length if array.length > 0 else MAX_PRIVATE, self._origin
        copy = self._scope.like(None, array.name, Pointer(array.type.target), length)
        filled = self._scope.temporary("filled", LONG, None)

        def prepare(index: Expr, is_store: bool) -> Block:
            grow = (
                _decline_unless(index, Poly.of(filled) + 1, origin),
                _decline_unless(index, Poly.of(length), origin),
            )
            beyond = (*grow, _increment(filled, origin)) if is_store else (replace(DECLINE, origin=origin),)
            return (when(compare(">=", convert(index, SIZE), convert(filled, SIZE)), beyond, origin),)

        self.result.workspaces += (array,)
        self._redirect({each: subscript(each.index) for each in places}, copy, prepare, filled)

    def _redirect(self, places: dict[Element, Poly], copy: Symbol, prepare: Prepare, filled: Symbol) -> None:
        def change(expr: Expr) -> Expr:
            if isinstance(expr, Element) and expr in places:
                return Element(copy, change(places[expr]), expr.type)
            return expr.map(change)

        def one(stmt: Stmt) -> Block:
            uses = [(each, False) for each in dict.fromkeys(loads_of(stmt))] + [(shared_store(stmt), True)]
            first = (s for each, is_store in uses if each in places for s in prepare(change(places[each]), is_store))
            return (*first, *with_places((stmt,), change)) if not stmt.blocks else (*first, stmt.map(change))

        self.result.core = (Assign(filled, constant(0, LONG), self._origin), *rewrite(self.result.core, one))


def _increment(counter: Symbol, origin: Origin) -> Assign:
    return Assign(counter, Binary("+", counter, constant(1, LONG), LONG), origin)


def _decline_unless(index: Expr, length: Poly, origin: Origin) -> If:
    return when(compare(">=", convert(index, SIZE), Cast(length, SIZE)), (replace(DECLINE, origin=origin),), origin)


def _replacing(places: dict[Element, Symbol | Element]) -> Change:
    def change(expr: Expr) -> Expr:
        return places[expr] if isinstance(expr, Element) and expr in places else expr.map(change)

    return change


def _added(value: Expr, place: Expr) -> tuple[str, Expr] | None:
    """The sign and the term, if the value is the place and one more."""

    def bare(expr: Expr) -> Expr:
        is_whole = isinstance(expr, Cast) and isinstance(expr.type, Int) and isinstance(expr.operand.type, Int)
        return expr.operands[0] if is_whole else expr

    def is_as_wide(type_: Type) -> bool:
        return type(type_) is type(place.type) and size_of(type_) >= size_of(place.type)

    match bare(value):
        case Binary("+" | "-" as op, left, right, type_) if bare(left) == place and is_as_wide(type_):
            return op, right
        case Binary("+", left, right, type_) if bare(right) == place and is_as_wide(type_):
            return "+", left
    return None
