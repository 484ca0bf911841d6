"""The text of a region in the `.cu` file: its kernels, their launchers, and what opens a session on the GPU."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import reduce
from math import prod

from optimizer.analysis.accesses import accesses
from optimizer.analysis.facts import Scope
from optimizer.analysis.legality import facts_of
from optimizer.analysis.scalars import needs
from optimizer.analysis.selections import selections
from optimizer.analysis.subscripts import Limits
from optimizer.backend.rendering import Lines, render
from optimizer.cuda.device import DeviceSpeller, DeviceWriter, Joint
from optimizer.cuda.kernel import Kernel
from optimizer.cuda.mapping import neutral
from optimizer.cuda.placement import Program
from optimizer.cuda.profit import estimate
from optimizer.cuda.tiles import as_gemm, tile_parts
from optimizer.ir.expr import ONE, Expr, Poly, Symbol, loads, symbols
from optimizer.ir.printing import UNARY
from optimizer.ir.region import Allocate, is_fixed
from optimizer.ir.types import Pointer, size_of
from optimizer.ir.walk import assigned, has_loop, loops, ordered, statements

_SHARED_BYTES = 40_000
_CALLS = {
    "close": ("void", ""),
    "settle": ("void", ""),
    "wait": ("void", ""),
    "step": ("void", ""),
    "host": ("void", ", int array, int writes"),
    "get_real": ("double", ", int slot"),
    "get_integer": ("long", ", int slot"),
    "set_real": ("void", ", int slot, double value"),
    "set_integer": ("void", ", int slot, long value"),
}
"""The methods of a session that the host calls."""


class Launchers:
    """Made as the host asks for them."""

    def __init__(self, program: Program, stem: str, function: str, *, cublas: bool) -> None:
        self.lines: Lines = []
        self.prototypes: Lines = []
        self._program, self._stem = program, stem
        self._gemms = {
            kernel: gemm
            for kernel in program.kernels.values()
            if cublas and kernel.product and (gemm := as_gemm(kernel.product, program.region.fixed, program.scalars))
        }
        self.calls_cublas = bool(self._gemms)
        self._arrays = program.arrays
        self._lengths = {g.symbol: g.length for g in program.region.guards if isinstance(g, Allocate)}
        self._exported: set[str] = set()
        self._count = 0
        self._copies: dict[tuple[Kernel, Symbol], int] = {}
        """The numbers of the arrays that hold a copy for each block, or the sums from cuBLAS."""
        self.sizes = self._open(function)

    def exported(self, name: str) -> str:
        if name in _CALLS and name not in self._exported:
            result, parameters = _CALLS[name]
            arguments = ", ".join(each.split()[-1] for each in parameters.split(",")[1:])
            call = f"((gpu::Session *)session)->{name}({arguments});"
            self._export(name, result, f"void *session{parameters}", ["return " * (result != "void") + call])
        return f"{self._stem}_{name}"

    def _export(self, name: str, result: str, parameters: str, body: Lines) -> None:
        self._exported.add(name)
        head = f"{result}{' ' * (result[-1] != '*')}{self._stem}_{name}"
        types = ", ".join(
            each.rstrip("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_").strip()
            for each in parameters.split(", ")
        )
        self.prototypes.append(f'extern {head}({types or "void"}) __asm__("{self._stem}_{name}");')
        self.lines += render("cuda/export", head=head, parameters=parameters, body=body)

    def _open(self, function: str) -> list[Symbol]:
        program, speller = self._program, DeviceSpeller()
        read: set[Symbol] = set()

        def spelt(expr: Expr) -> str:
            read.update(symbols(expr))
            return speller.integer(expr, UNARY)

        body, pointers = [], []
        for storage in self._arrays:
            uses = [use for each in program.uses.values() for use in each if use.storage == storage]
            name, size = speller.array(storage), f"sizeof({speller.type(uses[0].type)})"
            step = speller.unique(f"{name}_step") if storage[1] else size
            pointers += [f"void *{name}", *[f"unsigned long {step}"] * bool(storage[1])]
            is_dead = storage[0] in program.region.scratch or storage[0] in self._lengths
            is_written = any(use.written for use in uses) and not (is_dead or uses[0].boxes)
            is_whole = spelt(program.whole[storage]) if is_written else "1"
            kind = "OWN" if storage[0] in self._lengths else "DEAD" if is_dead else "KEPT"
            whole = _hull(dict.fromkeys(edges for use in uses for edges in use.whole), spelt)
            body.append(f"session->array({name}, {size}, {step}, {whole}, gpu::{kind}, {is_whole});")
            for box, writes in dict.fromkeys(box for use in uses for box in use.boxes):
                body.append(f"session->box({_hull(box[:1], spelt)}, {_hull(box[1:], spelt)}, {int(writes)});")
        for kernel in program.kernels.values():
            lengths = {array: high - low + 1 for array, (low, high) in kernel.partial.items()}
            lengths |= {array: self._lengths[array] for array in ordered(kernel.private - self._in_shared(kernel))}
            for array, length in lengths.items():
                assert isinstance(array.type, Pointer)
                self._copies[kernel, array] = len(self._arrays) + len(self._copies)
                body.append(f"session->copies(sizeof({speller.type(array.type.target)}), {spelt(length)});")
            if kernel.product and (gemm := self._gemms.get(kernel)):
                self._copies[kernel, kernel.product.rows.index] = len(self._arrays) + len(self._copies)
                rows, columns = (f"gpu::most({spelt(size)}, 0)" for size in gemm.sizes[:2])
                body.append(f"session->scratch(sizeof({kernel.product.type.name}), {rows} * {columns});")
        work = ", ".join(estimate(program, spelt))
        sizes = ordered(read)
        parameters = ", ".join((*(f"{speller.type(each.type)} {speller.name(each)}" for each in sizes), *pointers))
        name = "".join(letter if letter.isalnum() or letter in "_:" else "_" for letter in function if letter.isascii())
        start = f'gpu::Session *session = new (std::nothrow) gpu::Session("{name}", {len(program.scalars)});'
        self._export(
            "open", "void *", parameters, [start, "if (!session) return 0;", *body, f"return session->open({work});"]
        )
        return sizes

    def _in_shared(self, kernel: Kernel) -> frozenset[Symbol]:
        """Its private arrays, if all fit a block's shared memory."""
        sizes = (
            (self._lengths[a].constant or _SHARED_BYTES) * size_of(a.type.target)
            for a in kernel.private
            if isinstance(a.type, Pointer)
        )
        return kernel.private if sum(sizes) < _SHARED_BYTES else frozenset()

    def of(self, kernel: Kernel) -> tuple[str, list[Symbol]]:
        """The launcher's name, and the scalars that it takes from the host."""
        self._count += 1
        program, speller = self._program, DeviceSpeller()
        name, uses = f"{self._stem}_kernel{self._count}", program.uses[kernel]
        writer = DeviceWriter(kernel, speller, name)
        arrays = {use.storage[0] for use in uses} | kernel.private
        scalars = needs(kernel.source) - arrays
        resident = (scalars | assigned(kernel.source)).intersection(program.scalars)
        given = ordered(scalars - resident)
        read = set(given)

        def spelt(expr: Expr) -> str:
            read.update(symbols(expr))
            return speller.integer(expr, UNARY)

        parameters = [f"{speller.type(each.type)} {speller.name(each)}" for each in given]
        arguments, copies, head, merges = list(map(speller.name, given)), [], [], []
        for use in uses:
            storage, type_, at = use.storage, speller.type(use.type), self._arrays.index(use.storage)
            array, writes = speller.array(storage), bool(use.written) or any(each for _, each in use.boxes)
            ranges = (_hull(each, spelt) for each in (use.touched, use.written, filter(None, (use.filled,))))
            copies.append(f"{type_} *{array} = ({type_} *)session.use({at}, {', '.join(ranges)}, {int(writes)});")
            if edges := kernel.partial.get(storage[0]):
                own, pointer = self._copies[kernel, storage[0]], speller.unique(f"{array}_copies")
                low, length = speller.unique("low"), speller.unique("length")
                parameters += [f"{type_} *__restrict__ {pointer}", f"long {low}", f"long {length}"]
                arguments += [f"({type_} *)session.device({own})", f"(long){spelt(edges[0])}", f"session.length({own})"]
                head.append(f"{type_} *__restrict__ {array} = gpu::cleared({pointer}, {length}) - {low};")
                merges.append(f"session.merge({array} + {spelt(edges[0])}, {own});")
                continue
            parameters.append(f"{'' if writes else 'const '}{type_} *__restrict__ {array}")
            arguments.append(array)
            if use.boxes:
                parameters.append(f"long {speller.pitch(storage)}")
                arguments.append(f"session.length({at})")
        for each in ordered(kernel.private):
            assert isinstance(each.type, Pointer)
            type_, array = speller.type(each.type.target), speller.array((each, ()))
            if each in self._in_shared(kernel):
                head.append(f"__shared__ {type_} {array}[{self._lengths[each].offset}];")
            else:
                own, length = self._copies[kernel, each], speller.unique("length")
                parameters += [f"{type_} *__restrict__ {array}", f"long {length}"]
                arguments += [f"({type_} *)session.device({own})", f"session.length({own})"]
                head.append(f"{array} += blockIdx.x * {length};")
        slots = {
            each: f"gpu::slot<{speller.type(each.type)}>(scalars, {program.scalars.index(each)})" for each in resident
        }
        joint = writer.joint(kernel.totals, selections(kernel.source[0])) if kernel.totals else None  # type: ignore[arg-type]
        for each in ordered(resident):
            is_sum = joint and each in joint.sums
            first = speller(neutral(each)) if is_sum else f"{slots[each]}.get()"
            head.append(f"{speller.type(each.type)} {speller.name(each)} = {first};")
        kept = ordered(resident & assigned(kernel.source))
        if resident:
            parameters.append("gpu::Scalars *scalars")
            arguments.append(f"session.scalars({int(bool(kept))})")

        values = {
            "name": name,
            "parameters": ", ".join(parameters),
            "head": head + (joint.start() if joint else []),
            "grid": [
                (speller.name(x.index), speller.integer(x.start, UNARY), speller.integer(x.trips, UNARY))
                for x in kernel.grid
            ],
            "n": _Names(speller),
        }
        trips = [f"(long){spelt(loop.trips)}" for loop in kernel.grid]
        if kernel.product:
            shape = tile_parts(kernel.product, writer, speller) | {"gemm": ""}
            if gemm := self._gemms.get(kernel):
                made = self._copies[kernel, kernel.product.rows.index]
                shape |= {"gemm": gemm.arguments(speller, spelt), "made": made}
        else:
            shape = _parts(kernel, program, writer, speller, joint, spelt)
        results = [(speller.name(each), slots[each], bool(joint and each in joint.sums)) for each in kept]
        text = render(f"cuda/{kernel.shape}", joint=joint, results=results, **values, **shape)
        self.lines += [line for each in writer.joints for line in each.definition()] + text
        body = render(
            "cuda/launcher",
            shape=kernel.shape,
            trips=trips,
            copies=copies,
            name=name,
            merges=merges,
            own=shape,
            arguments="".join(f", {each}" for each in arguments),
            is_joint=int(bool(joint)),
        )
        taken = ordered(read)
        self._export(
            f"launch{self._count}",
            "void",
            "".join(("void *opened", *(f", {speller.type(s.type)} {speller.name(s)}" for s in taken))),
            body,
        )
        return f"launch{self._count}", taken


def _parts(
    kernel: Kernel,
    program: Program,
    writer: DeviceWriter,
    speller: DeviceSpeller,
    joint: Joint | None,
    spelt: Callable[[Expr], str],
) -> dict[str, object]:
    """What the template of its shape needs."""
    indices = {loop.index for loop in loops((*kernel.source, *kernel.body))}
    own = speller.variables(assigned(kernel.body) - indices - set(program.scalars))
    is_block = bool(kernel.private or kernel.partial)
    if kernel.shape == "groups":
        body = own + writer.together(kernel.body, is_outermost=True, waits=is_block)
    else:
        body = own + writer.alone(kernel.body)
    position = "0"
    for loop in kernel.grid:
        trips, step = (speller.integer(each, UNARY) for each in (loop.trips, Poly.of(loop.index) - loop.start))
        position = f"({position}) * {trips} + {step}"
    is_plain = not (has_loop(kernel.body) or (joint and joint.start())) and len(statements(kernel.body)) < 24
    return {
        "body": joint.tracked(body, position) if joint else body,
        "each": 4 if is_plain else 1,
        "skew": kernel.skew,
        "is_block": int(is_block),
        "widths": (256,) if is_block else (4, 8, 32) if _is_sparse(kernel) else (8, 32, 256),
        "length": _length(kernel, program, spelt) if kernel.shape == "groups" else "",
    }


def _is_sparse(kernel: Kernel) -> bool:
    return any(loop.vector and loads(loop.trips) for loop in loops(kernel.body))


def _length(kernel: Kernel, program: Program, spelt: Callable[[Expr], str]) -> str:
    """About how many iterations the lanes of a group share. For the rows of a sparse matrix, the mean."""
    facts, lengths = facts_of(program.region.guards), ["1"]
    rows = " * ".join(f"(long){spelt(loop.trips)}" for loop in kernel.grid)
    for loop in (each for each in loops(kernel.body) if each.vector):
        most = facts.bound(loop.trips, Scope.of(loops(kernel.source)).ranges, upper=True)
        streams = {a.storage for a in accesses(loop.body) if a.subscript.slope(loop.index) == ONE}
        if loop.trips.constant:
            lengths.append(str(prod(each.trips.offset for each in loops((loop,)) if each.vector)))
        elif most and is_fixed(most, program.region.fixed) and facts.is_total(most):
            lengths.append(spelt(most))
        elif use := next((use for use in program.uses[kernel] if use.storage in streams and loads(loop.trips)), None):
            lengths.append(f"{_hull(use.touched, spelt)}.size() / ({rows})")
        else:
            lengths.append("64")
    return reduce(lambda left, right: f"gpu::most({left}, {right})", dict.fromkeys(lengths[1:] or lengths))


class _Names(dict[str, str]):
    """For a template's own variables."""

    def __init__(self, speller: DeviceSpeller) -> None:
        self._speller = speller

    def __missing__(self, wish: str) -> str:
        return self.setdefault(wish, self._speller.unique(wish))


def _hull(ranges: Iterable[Limits], spelt: Callable[[Expr], str]) -> str:
    return "gpu::Range()" + "".join(f".with({spelt(low)}, {spelt(high)})" for low, high in ranges)
