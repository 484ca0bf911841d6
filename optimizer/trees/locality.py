"""Find the values that give a query its place in space, and the code that reads them as the query itself would.

They are the numbers of its own that steer it. The probe is the query, cut short once it has seen them all, so it loads
nothing that the program would not. `templates/trees/locality.c.j2` sorts queries by such coordinates.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field, replace

from optimizer.ir.expr import Change, Element, Expr, Poly, Select, Symbol, nodes, symbols
from optimizer.ir.stmt import DECLINE, Block, If, Origin, Stmt
from optimizer.ir.types import Int, Real
from optimizer.ir.walk import rewrite, statements
from optimizer.trees.finding import Sources, changed_in, walks_in
from optimizer.trees.forms import NONE, loaded, without_dead
from optimizer.trees.places import Place, all_loads, is_fixed, shared_loads, shared_store, split_index

MAX_AXES = 8


@dataclass(frozen=True, slots=True)
class Note(Stmt):
    """`value` is the coordinate on the axis `first + offset`, if that is one of the `count` from `first` on."""

    first: int
    count: int
    offset: Expr
    value: Expr
    origin: Origin = field(compare=False)

    @property
    def exprs(self) -> tuple[Expr, ...]:
        return (self.offset, self.value)

    def map(self, change: Change) -> Stmt:
        return replace(self, offset=change(self.offset), value=change(self.value))


def own_array(load: Element, inputs: Collection[Symbol], changing: Collection[Symbol]) -> tuple[object, Poly] | None:
    """If the load is of an array that each query has to itself: what tells that array, and the subscript in it."""
    place = Place.of(load)
    start, rest = split_index(place.index, changing)
    if not is_fixed(place.root, changing) or (symbols(place.root) | symbols(start)).isdisjoint(inputs):
        return None
    if not place.inner:
        return (place.root, start, place.members), rest
    is_plain = rest.constant is not None and all(each.constant is not None for each in place.inner[:-1])
    return ((place.root, place.index, place.members, place.inner[:-1]), place.inner[-1]) if is_plain else None


def own_starts(core: Block, inputs: Collection[Symbol]) -> list[tuple[Expr, Poly]]:
    """A pointer and a subscript for each array of a query's own, to fetch ahead."""
    changing = changed_in(core)
    places = (Place.of(load) for load, _ in all_loads(core) if own_array(load, inputs, changing))
    return list({(place.root, split_index(place.index, changing)[0]): None for place in places})[:MAX_AXES]


def probe(core: Block, inputs: Collection[Symbol]) -> Block:
    """Empty if the queries have no coordinates."""
    walks, changing = statements(walks_in(core)), changed_in(core)
    tests = [stmt.condition for stmt in walks if isinstance(stmt, If)]
    tests += [n.condition for stmt in walks for expr in stmt.exprs for n in nodes(expr) if isinstance(n, Select)]
    steering = Sources(core).exprs(*tests)
    deciding = {load for expr in steering for load in loaded(expr)}
    loads = (load for stmt in statements(core) for load in shared_loads(stmt) if load in deciding)
    found = {load: array for load in loads if (array := own_array(load, inputs, changing))}
    given = [each for each in inputs if isinstance(each.type, Real) and any(each in symbols(e) for e in steering)]
    kind = Real if given or any(isinstance(load.type, Real) for load in found) else Int
    arrays: dict[object, dict[Element, Poly]] = {}
    for load, (key, index) in found.items():
        if isinstance(load.type, kind):
            arrays.setdefault(key, {})[load] = index

    origin = core[0].origin
    start = [Note(at, 1, Poly.of(0), each, origin) for at, each in enumerate(given[:MAX_AXES])]
    notes: dict[Element, Note] = {}
    used = len(start)
    for left, own in zip(range(len(arrays), 0, -1), arrays.values(), strict=True):
        numbers = [index.constant for index in own.values() if index.constant is not None]
        least = min(numbers) if len(numbers) == len(own) else 0
        wanted = max(numbers) - least + 1 if len(numbers) == len(own) else (MAX_AXES - used) // left
        if count := min(wanted, MAX_AXES - used):
            notes |= {load: Note(used, count, index - least, load, origin) for load, index in own.items()}
            used += count

    def noting(stmt: Stmt) -> Block:
        own = (notes[load] for load in dict.fromkeys(shared_loads(stmt)) if load in notes)
        return (*own, DECLINE if shared_store(stmt) else stmt)

    return without_dead((*start, *rewrite(core, noting)), NONE) if used else ()
