"""Sort the pointers of a query by what they lead to, so that it can be copied.

For a GPU, linked nodes are copied into one flat array in visiting order, and their links become offsets into it. An
array that is indexed keeps its addresses, and is copied as far as queries turn out to reach.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import pairwise

from optimizer.ir.expr import ZERO, Address, Binary, Cast, Const, Element, Expr, Select, Symbol, symbols
from optimizer.ir.printing import show
from optimizer.ir.region import Refusal
from optimizer.ir.stmt import Assign, Block, If, Jump, Origin, Stmt, While
from optimizer.ir.types import Pointer, Record
from optimizer.ir.walk import assigned, statements, target_of
from optimizer.trees.aggregates import is_private
from optimizer.trees.forms import Touch, every_node
from optimizer.trees.links import may_be_counted
from optimizer.trees.places import Place, all_loads, shared_loads, subscript
from optimizer.trees.split import Passes


@dataclass(eq=False)
class Kind:
    """Pointers that may be assigned to each other."""

    inputs: set[Symbol] = field(default_factory=set)
    links: dict[Element, Origin] = field(default_factory=dict)
    """The loads that give one."""
    loads: dict[Element, Origin] = field(default_factory=dict)
    """Those through one."""
    moves: bool = False
    is_compared: bool = False
    """With another pointer than null."""
    spans: set[int] = field(default_factory=set)
    count: Element | None = None
    """For the arrays that nodes point to: the member that has their length."""


class Reach:
    def __init__(self, passes: Passes, inputs: Collection[Symbol]) -> None:
        self._parents: dict[object, object] = {}
        self._origin = passes.query.origin
        core = passes.core
        every = (*(stmt for stmt in passes.survey if target_of(stmt) not in passes.steady), *core)
        for stmt in statements(every):
            if isinstance(stmt, Assign) and isinstance(stmt.target.type, Pointer):
                self._join(self._key(stmt.target), self._key(stmt.value))
        pointers = [(s, node, self._key(node)) for s, node in every_node(every) if _is_value(node)]
        self._kinds = {self._root(key): Kind() for _, _, key in pointers}
        for stmt, node, _ in pointers:
            kind = self.kind(node)
            kind.inputs |= {node} if isinstance(node, Symbol) and node in inputs else set()
            kind.links |= {node: stmt.origin} if isinstance(node, Element) and not is_private(node.base) else {}
            kind.moves |= isinstance(node, Binary)
        for _, node in every_node(core):
            if isinstance(node, Binary) and isinstance(node.right.type, Pointer):
                for side in node.operands:
                    self.kind(side).is_compared |= not any(isinstance(each, Const) for each in node.operands)
        for load, origin in all_loads(core):
            place = Place.of(load)
            if not _is_value(place.root) or any(each.is_getter > each.is_inline or each.base for each in place.members):
                raise Refusal("cuda", origin, f"`{show(load)}` is not in a plain struct or array")
            self.kind(place.root).loads[load] = origin
        for touch in (stmt for stmt in statements(core) if isinstance(stmt, Touch)):
            self.kind(touch.pointer).spans.update(touch.spans)
        changing = assigned(every)
        read = [kind for kind in self._kinds.values() if kind.loads]
        self.windows = [kind for kind in read if _is_one_array(kind, changing)]
        self.nodes = [kind for kind in read if kind not in self.windows]

    def kind(self, pointer: Expr) -> Kind:
        return self._kinds.setdefault(self._root(self._key(pointer)), Kind())

    def _key(self, pointer: Expr) -> object:
        match pointer:
            case Const():
                return object()
            case Element(base) if is_private(base):
                return base
            case Element():
                return Place.of(pointer).members or pointer
            case Binary("+", inner):
                return self._key(inner)
            case Select(_, then, orelse):
                self._join(key := self._key(then), self._key(orelse))
                return self._key(orelse) if isinstance(then, Const) else key
            case Address() | Cast():
                raise Refusal("cuda", self._origin, f"it keeps the pointer `{show(pointer)}`")
        return pointer

    def _root(self, key: object) -> object:
        while key in self._parents:
            key = self._parents[key]
        return key

    def _join(self, one: object, other: object) -> None:
        if (first := self._root(one)) != (second := self._root(other)):
            self._parents[second] = first

    def check_linked(self, kind: Kind, passes: Passes) -> None:
        """Raises a `Refusal` unless all that pointers of the kind lead to can be copied."""
        for link, origin in kind.links.items():
            if may_be_counted(link, passes.core):
                raise Refusal("cuda", origin, f"`{show(link)}` may be valid only for some of its subscripts")
        load, origin = next(iter(kind.loads.items()))
        counts = {_count(each, passes.core) for each in kind.loads if Place.of(each).index != ZERO}
        is_own = any(self.kind(each) is kind for each in passes.query.inputs if isinstance(each.type, Pointer))
        owners = (Place.of(link) for link in kind.links)
        is_held = all(
            each.members
            and self.kind(each.root) in self.nodes
            and len(each.inner) < 2
            and not any(m.is_inline for m in each.members)
            for each in owners
        )
        if (
            kind.moves
            or is_own
            or not is_held
            or None in counts
            or (counts and (kind.inputs or not _is_one(counts, kind)))
        ):
            raise Refusal("cuda", origin, f"nothing tells how much memory `{show(Place.of(load).root)}` leads to")
        kind.count = next(iter(counts), None)


def _is_value(node: Expr) -> bool:
    return isinstance(node.type, Pointer) and not isinstance(node, Address | Const) and not is_private(node)


def _is_one(counts: Collection[Element | None], kind: Kind) -> bool:
    return len({each and each.path for each in counts}) == 1 and len({link.path for link in kind.links}) == 1


def _is_one_array(kind: Kind, changing: Collection[Symbol]) -> bool:
    """Whether all its pointers derive from one, and may be indexed."""
    first, *others = (*kind.inputs, *kind.links) or (None,)
    if first is None or others or not symbols(first).isdisjoint(changing):
        return False
    assert isinstance(first.type, Pointer)
    is_indexed = kind.moves or any(Place.of(load).index != ZERO for load in kind.loads)
    return is_indexed or not isinstance(first.type.target, Record)


def _count(load: Element, core: Block) -> Element | None:
    """The `n->count` of `for (k = 0; k < n->count; k++) n->items[k]`, if that is where the load is made."""
    place = Place.of(load)
    copies = [stmt for stmt in statements(core) if isinstance(stmt, Assign) and stmt.target == place.root]
    link = copies[0].value if len(copies) == 1 else place.root
    if not isinstance(link, Element) or not link.path or isinstance(link.base, Address):
        return None
    counted: dict[int, Element] = {}
    for block in (core, *(inner for stmt in statements(core) for inner in stmt.blocks)):
        for at, (first, loop) in enumerate(pairwise(block)):
            if isinstance(loop, While) and (limit := _limit(first, loop, place.index.atom)):
                start = next((n for n in range(at) if copies and block[n] is copies[0]), at)
                run = statements(block[start : at + 2])
                is_same = symbols(link).isdisjoint(assigned(run)) and all(
                    any(each is s for s in run) for each in copies
                )
                if is_same and limit.path and (limit.base, limit.index) == (link.base, link.index):
                    counted |= {id(stmt): limit for stmt in statements(loop.body)}
    limits = {counted.get(id(stmt)) for stmt in statements(core) if load in shared_loads(stmt)}
    return limits.pop() if len(limits) == 1 else None


def _limit(first: Stmt, loop: While, counter: Expr | None) -> Element | None:
    match first, [stmt for stmt in loop.body if not isinstance(stmt, Touch)]:
        case Assign(start, Const(0)), [If(Binary(">=", left, right), (Jump("break"),), ()), *body, Assign(step, value)]:
            is_plain = start is step is counter is subscript(left).atom and counter not in assigned(body)
            limit = subscript(right).atom
            return (
                limit if is_plain and subscript(value) == subscript(left) + 1 and isinstance(limit, Element) else None
            )
    return None
