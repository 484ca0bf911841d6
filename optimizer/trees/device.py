"""One query as a CUDA kernel, with a thread for each query and a stack in place of recursion.

The `.cu` file knows none of the program's types, so a pointer is a number there, and the host passes sizes and offsets.
"""

from __future__ import annotations

import hashlib
from collections.abc import Collection
from dataclasses import dataclass

from optimizer.backend.rendering import Lines
from optimizer.cuda.device import DeviceSpeller
from optimizer.cuda.kernel import check_routine
from optimizer.ir.expr import ONE, Address, Apply, Binary, Element, Expr, Symbol
from optimizer.ir.printing import POSTFIX, SUM, UNARY, Printed
from optimizer.ir.region import Refusal
from optimizer.ir.simplify import number
from optimizer.ir.stmt import Block, Stmt
from optimizer.ir.types import Int, Pointer, Real, Record, Type, size_of
from optimizer.ir.walk import mentions, ordered, rewrite
from optimizer.trees.aggregates import is_private
from optimizer.trees.calls import without_empty_calls
from optimizer.trees.forms import Touch, every_node
from optimizer.trees.links import may_read, slots
from optimizer.trees.places import Place, shared_loads, subscript
from optimizer.trees.reach import Kind, Reach
from optimizer.trees.split import Passes
from optimizer.trees.writing import WalkSpeller, Writer, rendered

FRAMES = 96
"""Of each thread's stack. A deeper walk runs on the CPU."""
_MAX_SPANS = 63
_PREFIX = "annopt_"


@dataclass(frozen=True)
class Kernel:
    name: str
    lines: Lines
    shared: list[Symbol]
    layout: list[str]
    """What the host's compiler must work out."""


def reach_of(passes: Passes, inputs: Collection[Symbol], *, reassociate: bool) -> Reach:
    """Raises a `Refusal` if the query has no form for a GPU."""
    if passes.rows or passes.is_direct:
        raise Refusal("cuda", None, "a query stores as it walks")
    if passes.spans > _MAX_SPANS:
        raise Refusal("cuda", None, "it writes too many arrays")
    for stmt, node in every_node(passes.core):
        if isinstance(node, Apply):
            check_routine(node, stmt, reassociate=reassociate)
        if isinstance(node.type, Int | Real) and node.type.bits > 64:
            raise Refusal("cuda", stmt.origin, "it handles a number of more than 64 bits")
        if isinstance(node, Binary) and isinstance(node.right.type, Pointer) and node.op not in ("==", "!="):
            raise Refusal("cuda", stmt.origin, "it subtracts or orders pointers")
    reach = Reach(passes, passes.steady.union(inputs))
    for kind in reach.nodes:
        reach.check_linked(kind, passes)
    return reach


def kernel(
    passes: Passes, reach: Reach, inputs: Collection[Symbol], name: str, function: str, host: WalkSpeller
) -> Kernel:
    speller, query = _Speller(reach, host), passes.query

    def fetching(stmt: Stmt) -> Block:
        places = dict.fromkeys((place.root, place.index) for place in map(Place.of, shared_loads(stmt)))
        needs = (
            Touch("check", (), root, index, ONE, stmt.origin)
            for root, index in places
            if reach.kind(root) in reach.windows
        )
        return () if isinstance(stmt, Touch) else (*needs, stmt)

    core = rewrite(without_empty_calls(passes.core, passes.core), fetching)
    writer = _Writer(speller)
    body = writer.block(core, frozenset(query.outputs))
    shared = ordered(each for each in mentions(core) if each in passes.steady.union(inputs) or each.storage == "macro")
    values = {
        "function": function,
        "frames": FRAMES,
        "shared": [(speller(each), speller.declaration(each)) for each in shared],
        "inputs": [(speller(each), speller.declaration(each)) for each in query.inputs],
        "outputs": [(speller(each), speller.declaration(each), speller.on_host(each)) for each in query.outputs],
        "variables": speller.definitions(mentions(core).union(query.inputs, query.outputs).difference(shared)),
        "frame": [f"{speller.declaration(each)};" for each in ordered(writer.saved)],
        "bases": writer.bases,
        "body": body,
        "windows": [_bits(kind) for kind in reach.windows],
        "kinds": [(speller.size(_target(kind)), _bits(kind)) for kind in reach.nodes],
        "links": list(
            dict.fromkeys(speller.link(link, kind, passes.core) for kind in reach.nodes for link in kind.links)
        ),
        "roots": [
            (speller(each), reach.nodes.index(kind)) for kind in reach.nodes for each in shared if each in kind.inputs
        ],
        "sizes": max(len(speller.layout), 1),
    }
    tag = hashlib.sha256("\n".join(rendered("kernel.cu", _PREFIX, name="", **values)).encode()).hexdigest()[:8]
    lines = rendered("kernel.cu", _PREFIX, name=f"{name}_{tag}", **values)
    return Kernel(f"{name}_{tag}", lines, shared, list(speller.layout))


def _bits(kind: Kind) -> str:
    return f"{sum(1 << span for span in kind.spans)}UL"


def _target(kind: Kind) -> Type:
    pointer = Place.of(next(iter(kind.loads))).root.type
    assert isinstance(pointer, Pointer)
    return pointer.target


class _Speller(DeviceSpeller, WalkSpeller):
    def __init__(self, reach: Reach, host: WalkSpeller) -> None:
        super().__init__()
        self.reach, self._host = reach, host
        self._node: tuple[Expr, Expr] | None = None
        """Set while it spells what the host asks of a node."""
        self.layout: dict[str, int] = {}

    def type(self, type_: Type) -> str:
        return "unsigned long" if isinstance(type_, Pointer) else super().type(type_)

    def size(self, type_: Type) -> str:
        return self._told(f"sizeof({self._host.type(type_)})") if isinstance(type_, Record) else str(size_of(type_))

    def _told(self, text: str) -> str:
        return f"$layout.of[{self.layout.setdefault(text, len(self.layout))}]"

    def _offset(self, element: Element) -> str:
        path = ".".join(each.name for each in element.path if not each.is_inline)
        return self._told(f"__builtin_offsetof({self._host.type(element.path[0].owner)}, {path})") if path else "0"

    def link(self, link: Element, to: Kind, core: Block) -> str:
        """As a `walk::Link`."""
        place, nodes = Place.of(link), self.reach.nodes
        whole = link.base.place if isinstance(link.base, Address) and isinstance(link.base.place, Element) else link
        offset = self._offset(whole)
        step = "8" if whole is link or not link.path else self.size(link.path[0].owner)
        offset += f" + {self._offset(link)}" if whole is not link and link.path else ""
        offset += f" + {first} * {step}" if whole is not link and (first := place.inner[-1].constant) else ""
        count = "0, 0, false"
        if to.count and isinstance(to.count.type, Int):
            count = f"{self._offset(to.count)}, {size_of(to.count.type)}, {str(to.count.type.signed).lower()}"
        self._node = place.root, place.index
        follows = self(may_read(link, core))
        self._node = None
        kinds = f"{nodes.index(self.reach.kind(place.root))}, {nodes.index(to)}"
        test = f"[&](unsigned long $node) -> bool {{ return {follows}; }}"
        return f"{{{kinds}, {offset}, {len(slots(link))}, {step}, {count}, {test}}}"

    def on_host(self, value: Expr) -> str:
        is_node = isinstance(value.type, Pointer) and self.reach.kind(value) in self.reach.nodes
        return f"walk::on_host($nodes, {self(value)})" if is_node else self(value, SUM)

    def moved(self, pointer: Expr, index: Expr) -> str:
        assert isinstance(pointer.type, Pointer)
        if (pointer, subscript(index)) == self._node:
            return "$node"
        is_member = isinstance(pointer, Address) and isinstance(pointer.place, Element)
        start = self._address(pointer.place) if is_member else self(pointer, SUM)  # type: ignore[attr-defined]
        steps = f"(unsigned long){self(index, UNARY)} * {self.size(pointer.type.target)}"
        return start if number(index) == 0 else f"{start} + {steps}"

    def _address(self, element: Element) -> str:
        return self.moved(element.base, element.index) + (f" + {self._offset(element)}" if element.path else "")

    def element(self, element: Element) -> Printed:
        if is_private(element.base):
            return f"{self(element.base)}[{self.integer(element.index)}]", POSTFIX
        kind = self.reach.kind(Place.of(element).root)
        memory = "$nodes" if kind in self.reach.nodes else f"$windows.of[{self.reach.windows.index(kind)}].shift"
        memory = "" if self._node else f"{memory} + "
        return f"walk::load<{self.type(element.type)}>({memory}{self._address(element)})", POSTFIX

    def spell(self, expr: Expr) -> Printed:
        match expr:
            case Binary("+", pointer, index, Pointer()):
                return self.moved(pointer, index), SUM
            case Binary("==" | "!=" as op, left, right) if isinstance(left.type, Pointer):
                if number(left) is None and number(right) is None and not self._node:
                    return f"({self.on_host(left)} {op} {self.on_host(right)})", POSTFIX
        return super().spell(expr)


class _Writer(Writer):
    def __init__(self, speller: _Speller) -> None:
        super().__init__(speller)
        self._own = speller

    def _room(self) -> Lines:
        return [f"if ($top == {FRAMES}) goto $decline;"]

    def _touch(self, touch: Touch) -> Lines:
        speller = self._own
        assert isinstance(touch.pointer.type, Pointer)
        window, size = (
            speller.reach.windows.index(speller.reach.kind(touch.pointer)),
            speller.size(touch.pointer.type.target),
        )
        return [f"if ($windows.lacks({window}, {speller.moved(touch.pointer, touch.first)}, {size}, $miss)) return;"]
