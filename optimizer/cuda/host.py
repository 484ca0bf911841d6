"""The fast path of a region on a GPU, as a region whose kernels and copies are calls into the `.cu` file."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from optimizer.analysis.accesses import footprint
from optimizer.analysis.scalars import needs
from optimizer.cuda.placement import Program
from optimizer.cuda.source import Launchers
from optimizer.ir.expr import ZERO, Address, Apply, Const, Element, Expr, Pure, Symbol
from optimizer.ir.region import Region
from optimizer.ir.simplify import compare, convert
from optimizer.ir.stmt import DECLINE, Assign, Block, Effect, Exit, If, Loop, Origin, Stmt, While
from optimizer.ir.types import DOUBLE, INT, LONG, SIZE, VOID, Pointer, Real
from optimizer.ir.walk import assigned, effects, escapes, ordered, statements
from optimizer.normalize.form import prune


def host_region(program: Program, launchers: Launchers) -> Region:
    return _Host(program, launchers).region()


class _Host:
    def __init__(self, program: Program, launchers: Launchers) -> None:
        self._program, self._launchers = program, launchers
        self._gpu = Symbol("gpu", Pointer(VOID))
        self._slots = {symbol: at for at, symbol in enumerate(program.scalars)}

    def region(self) -> Region:
        region = self._program.region
        origin, arguments = region.body[0].origin, list[Expr](self._launchers.sizes)
        for buffer, path in self._program.arrays:
            assert isinstance(buffer.type, Pointer)
            if path:
                member = next(
                    use.type for uses in self._program.uses.values() for use in uses if use.storage == (buffer, path)
                )
                size = Apply(Pure("sizeof", 0), (Element(buffer, ZERO, buffer.type.target),), SIZE)
                arguments += [
                    convert(Address(Element(buffer, ZERO, member, path), Pointer(member)), Pointer(VOID)),
                    size,
                ]
            else:
                arguments.append(convert(buffer, Pointer(VOID)))
        is_null = compare("==", self._gpu, Const(0, self._gpu.type))
        start = (
            self._call("open", arguments, origin, self._gpu),
            If(is_null, (Exit(DECLINE, (), origin),), (), origin),
        )
        return prune(replace(region, body=(*start, *self._block(region.body))))

    def _call(self, name: str, arguments: Sequence[Expr], origin: Origin, result: Symbol | None = None) -> Effect:
        name = self._launchers.exported(name)
        pieces = (f"{name}(", *[", "] * (len(arguments) - 1), ")") if arguments else (f"{name}()",)
        return Effect(result, "io", name, pieces, tuple(arguments), origin)

    def _block(self, block: Block) -> Block:
        found: list[Stmt] = []
        taken: set[int] = set()
        for stmt in block:
            if kernel := self._program.kernels.get(id(stmt)):
                taken |= set(map(id, kernel.source))
                name, values = self._launchers.of(kernel)
                found += (*self._fetches(set(values), stmt.origin), self._call(name, (self._gpu, *values), stmt.origin))
            elif id(stmt) not in taken:
                found += self._statement(stmt)
        return tuple(found)

    def _statement(self, stmt: Stmt) -> Iterator[Stmt]:
        origin = stmt.origin
        is_open = bool(stmt.blocks) and (self._program.holds_kernel(stmt) or self._reaches_out(stmt))
        own: Block = tuple(If(expr, (), (), origin) for expr in stmt.exprs) if is_open else (stmt,)
        touched, written = footprint(own)
        changed = assigned(own) & self._slots.keys()
        is_whole = isinstance(stmt, Assign | Effect)
        yield from self._fetches(needs(own) | (set() if is_whole else changed), origin)
        for at, storage in enumerate(self._program.arrays):
            if storage in touched:
                yield self._call("host", (self._gpu, Const(at, INT), Const(int(storage in written), INT)), origin)
        if isinstance(stmt, Exit) or (isinstance(stmt, Effect) and stmt.kind == "exits"):
            yield self._call("close" if isinstance(stmt, Exit) else "settle", (self._gpu,), origin)
        elif isinstance(stmt, Effect) and stmt.kind == "clock":
            yield self._call("wait", (self._gpu,), origin)
        if not is_open:
            yield stmt
            for symbol in ordered(changed):
                kind, type_ = ("real", DOUBLE) if isinstance(symbol.type, Real) else ("integer", LONG)
                yield self._call(
                    f"set_{kind}", (self._gpu, Const(self._slots[symbol], INT), convert(symbol, type_)), origin
                )
        elif isinstance(stmt, Loop | While):
            yield replace(stmt, body=(self._call("step", (self._gpu,), origin), *self._block(stmt.body)))
        else:
            yield stmt.map_blocks(self._block)

    def _reaches_out(self, stmt: Stmt) -> bool:
        """Whether calls must go inside it, though it runs on the host."""
        leaves = escapes((stmt,)) is not None or any(isinstance(each, Exit) for each in statements((stmt,)))
        return leaves or bool(effects((stmt,)))

    def _fetches(self, wanted: set[Symbol], origin: Origin) -> Iterator[Stmt]:
        for symbol in ordered(wanted & self._slots.keys()):
            kind, type_ = ("real", DOUBLE) if isinstance(symbol.type, Real) else ("integer", LONG)
            wide = symbol if symbol.type == type_ else Symbol(f"{symbol.name}_wide", type_)
            yield self._call(f"get_{kind}", (self._gpu, Const(self._slots[symbol], INT)), origin, wide)
            if wide is not symbol:
                yield Assign(symbol, convert(wide, symbol.type), origin)
