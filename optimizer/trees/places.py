"""Where an access leads, and which accesses may meet."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from optimizer.ir.expr import ONE, Address, Binary, Cast, Const, Element, Expr, Poly, Symbol, Unary, nodes
from optimizer.ir.stmt import Assign, Block, Origin, Stmt
from optimizer.ir.types import Field, Int, Other, Pointer, Real
from optimizer.ir.walk import statements
from optimizer.trees.aggregates import is_private
from optimizer.trees.forms import Touch, loads_of


@dataclass(frozen=True)
class Place:
    """`root[index]`, and then members, with a subscript after each that is an array."""

    root: Expr
    index: Poly
    members: tuple[Field, ...]
    inner: tuple[Poly, ...]

    @staticmethod
    def of(element: Element) -> Place:
        index = subscript(element.index)
        match element.base:
            case Address(Element(type=Other()) as outer) if outer.path[-1].length > 1 or outer.path[-1].is_inline:
                whole = Place.of(outer)
                return Place(whole.root, whole.index, whole.members + element.path, (*whole.inner, index))
        return Place(element.base, index, element.path, ())

    @property
    def group(self) -> tuple[Expr, Poly]:
        """Equal for places whose distance is a number."""
        return self.root, self.index - self.index.offset

    def is_fixed(self, changing: Collection[Symbol], *, wholly: bool = True) -> bool:
        """Without `wholly`, the element of `root` is, if not the place in it."""
        return all(is_fixed(part, changing) for part in (self.root, self.index, *(self.inner if wholly else ())))

    def touch(self, kind: str, spans: Collection[int], origin: Origin) -> Block:
        return (Touch(kind, tuple(sorted(spans)), self.root, self.index, ONE, origin),) if spans else ()  # type: ignore[arg-type]


def with_inline_arrays(expr: Expr) -> Expr:
    """The elements of a container that consists of them are found without a load, like those of a member array."""
    expr = expr.map(with_inline_arrays)
    if isinstance(expr, Element) and expr.path and expr.path[-1].is_inline and isinstance(expr.type, Pointer):
        return Address(replace(expr, type=Other("array")), expr.type)
    return expr


def subscript(index: Expr) -> Poly:
    """Arithmetic that cannot wrap, or wraps as addresses do, is multiplied out."""
    is_exact = isinstance(index.type, Int) and (index.type.bits == 64 or (index.type.signed and index.type.bits == 32))
    match index:
        case Const(value) if isinstance(value, int):
            return Poly.of(value - (1 << 64) * (value >= 1 << 63))
        case Poly():
            return index
        case Cast(operand, Int() as type_) if isinstance(operand.type, Int):
            if type_.bits == 64 or type_.holds(operand.type):
                return subscript(operand)
        case Binary("+", left, right) if is_exact:
            return subscript(left) + subscript(right)
        case Binary("-", left, right) if is_exact:
            return subscript(left) - subscript(right)
        case Binary("*", left, right) if is_exact:
            return subscript(left) * subscript(right)
        case Unary("-", operand) if is_exact:
            return -subscript(operand)
    return Poly.of(index)


def may_trap(expr: Expr) -> bool:
    """Whether it must not be evaluated where the program would not."""
    for node in nodes(expr):
        if isinstance(node, Element) or (
            isinstance(node, Cast) and isinstance(node.operand.type, Real) > isinstance(node.type, Real)
        ):
            return True
        is_partial = isinstance(node, Binary) and node.op in ("/", "%", "<<", ">>") and isinstance(node.type, Int)
        if is_partial and not (isinstance(right := node.operands[1], Const) and right.value > 0):
            return True
    return False


def is_fixed(expr: Expr, changing: Collection[Symbol]) -> bool:
    return not may_trap(expr) and not any(isinstance(node, Symbol) and node in changing for node in nodes(expr))


def split_index(index: Poly, changing: Collection[Symbol]) -> tuple[Poly, Poly]:
    """The terms that are fixed and no number, and the rest."""
    fixed = Poly.total(t for t in index.terms if t[0] and all(is_fixed(atom, changing) for atom in t[0]))
    return fixed, index - fixed


def may_meet(one: Element, other: Element, *, by_type: bool) -> bool:
    """`by_type` is what compilers assume, unless told `-fno-strict-aliasing`."""
    first, second = Place.of(one), Place.of(other)
    shared = min(len(first.members), len(second.members))
    if first.root == second.root and first.members[:shared] != second.members[:shared]:
        return False
    if any(each.path and each.path[-1].is_getter for each in (one, other)):
        return False
    if not by_type or any(isinstance(each.type, Int) and each.type.bits == 8 for each in (one, other)):
        return True
    kinds = [
        (type(each.type), 0 if isinstance(each.type, Pointer) else getattr(each.type, "bits", 0))
        for each in (one, other)
    ]
    return kinds[0] == kinds[1] and (not shared or first.members[-shared:] == second.members[-shared:])


def shared_loads(stmt: Stmt) -> list[Element]:
    return [load for load in loads_of(stmt) if not is_private(load.base)]


def shared_store(stmt: Stmt) -> Element | None:
    is_store = isinstance(stmt, Assign) and isinstance(stmt.target, Element) and not is_private(stmt.target.base)
    return stmt.target if is_store else None  # type: ignore[attr-defined]


def all_loads(block: Block) -> Iterator[tuple[Element, Origin]]:
    return ((load, stmt.origin) for stmt in statements(block) for load in shared_loads(stmt))


def all_stores(block: Block) -> Iterator[tuple[Element, Origin]]:
    return ((store, stmt.origin) for stmt in statements(block) if (store := shared_store(stmt)))
