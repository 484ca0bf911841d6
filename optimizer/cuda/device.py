"""Statements as CUDA's device code: for one thread, or for the lanes of a group."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from math import isfinite, isnan

from optimizer.analysis.accesses import Storage, footprint, storage_of
from optimizer.analysis.selections import Selection, selections
from optimizer.backend.rendering import Lines, indented, render
from optimizer.backend.spelling import FileNames, Speller
from optimizer.cuda.kernel import Kernel
from optimizer.cuda.mapping import is_for_one, is_spread, is_tail, neutral
from optimizer.ir.expr import Apply, Const, Element, Expr, Symbol
from optimizer.ir.printing import POSTFIX, PRODUCT, UNARY, Printed
from optimizer.ir.region import table_subscripts
from optimizer.ir.stmt import Assign, Block, If, Loop, Reduce, Stmt, While
from optimizer.ir.types import BOOL, Real, Type
from optimizer.ir.walk import has_loop, ordered, stores

_RESERVED = frozenset(
    """blockDim blockIdx dim3 gpu gridDim threadIdx warpSize session scalars lane LANES errno stdin stdout stderr assert
    linux unix major minor abs labs fabs sqrt fmin fmax floor ceil round trunc exp log pow sin cos tan erf hypot
    fma""".split()  # noqa: SIM905
)


class DeviceSpeller(Speller):
    """The `.cu` file includes none of the program's headers, so its macros are variables and its types are plain."""

    def __init__(self) -> None:
        super().__init__(FileNames(_RESERVED, ""), (), ())
        self._arrays: dict[Storage, str] = {}
        self._pitches: dict[Storage, str] = {}

    def name(self, symbol: Symbol) -> str:
        if symbol not in self._names:
            self._names[symbol] = self.unique(symbol.name)
        return self._names[symbol]

    def unique(self, wish: str) -> str:
        """CUDA's headers have many macros in capitals."""
        return super().unique(wish.lower() if len(wish) > 2 else wish)

    def array(self, storage: Storage) -> str:
        if storage not in self._arrays:
            self._arrays[storage] = self.unique("_".join((storage[0].name, *(each.name for each in storage[1] or ()))))
        return self._arrays[storage]

    def pitch(self, storage: Storage) -> str:
        if storage not in self._pitches:
            self._pitches[storage] = self.unique(f"{storage[0].name}_pitch")
        return self._pitches[storage]

    def type(self, type_: Type) -> str:
        return "bool" if type_ == BOOL else super().type(type_)

    def extreme(self, op: str) -> str:
        return "gpu::least" if op == "min" else "gpu::most"

    def element(self, element: Element) -> Printed:
        storage, (*row, column) = storage_of(element), table_subscripts(element)
        start = "".join(f"{self.integer(each, PRODUCT)} * {self.pitch(storage)} + " for each in row)
        return f"{self.array(storage)}[{start}{self.integer(column, PRODUCT if row else 0)}]", POSTFIX

    def spell(self, expr: Expr) -> Printed:
        match expr:
            case Apply(routine):
                expr = replace(expr, routine=replace(routine, name="::" + routine.name.removeprefix("__builtin_")))
            case Const(value, Real() as type_) if not isfinite(value):
                return f"({type_.name}){'NAN' if isnan(value) else '-INFINITY' if value < 0 else 'INFINITY'}", UNARY
        return super().spell(expr)


class Joint:
    """The scalars that threads add to or select into, as a struct that knows how two of its kind are joined."""

    def __init__(self, name: str, scalars: Iterable[Symbol], chosen: Iterable[Selection], speller: Speller) -> None:
        self.name, self._speller = name, speller
        self.scalars = ordered(scalars)
        self._chosen = list({each.best: each for each in chosen if each.best in self.scalars}.values())
        self._places = {each.best: speller.unique(f"{each.best.name}_at") for each in self._chosen}
        self._earlier = {each.best: speller.unique(f"{each.best.name}_before") for each in self._chosen}
        self.sums = [s for s in self.scalars if not any(s in each.scalars for each in self._chosen)]

    def definition(self) -> Lines:
        speller = self._speller
        fields = [(speller.type(each.type), speller.name(each)) for each in self.scalars]
        chosen = [(each.op, self._places[each.best], list(map(speller.name, each.scalars))) for each in self._chosen]
        fields += [("long", place) for place in self._places.values()]
        return render(
            "cuda/joint", name=self.name, fields=fields, sums=list(map(speller.name, self.sums)), chosen=chosen
        )

    def start(self) -> Lines:
        return [f"long {place} = -1;" for place in self._places.values()]

    def tracked(self, lines: Lines, position: str) -> Lines:
        """One iteration. Of equal values, the one that was found first wins."""
        name = self._speller.name
        before = (f"const auto {earlier} = {name(best)};" for best, earlier in self._earlier.items())
        after = (
            f"if ({name(best)} != {self._earlier[best]}) {place} = {position};" for best, place in self._places.items()
        )
        return [*before, *lines, *after]

    @property
    def value(self) -> str:
        return f"{self.name}{{{', '.join((*map(self._speller.name, self.scalars), *self._places.values()))}}}"


class DeviceWriter:
    def __init__(self, kernel: Kernel, speller: DeviceSpeller, stem: str) -> None:
        self.joints: list[Joint] = []
        self._kernel, self._speller, self._stem = kernel, speller, stem

    def joint(self, scalars: Iterable[Symbol], chosen: Iterable[Selection]) -> Joint:
        self.joints.append(Joint(f"{self._stem}_joint{len(self.joints) + 1}", scalars, chosen, self._speller))
        return self.joints[-1]

    def alone(self, block: Block) -> Lines:
        """For one thread."""
        return [line for stmt in block for line in self._statement(stmt, self.alone)]

    def _statement(self, stmt: Stmt, inner: Callable[[Block], Lines]) -> Lines:
        speller = self._speller
        match stmt:
            case Assign(target, value):
                return [f"{speller(target)} = {speller(value)};"]
            case Reduce(Element() as target, value) if target.buffer in self._kernel.atomic:
                return [f"gpu::add(&{speller(target)}, {speller(value)});"]
            case Reduce(target, value):
                return [f"{speller(target)} += {speller(value)};"]
            case If(condition, then, orelse):
                other = ["} else {", *indented(inner(orelse))] if orelse else []
                return [f"if ({speller(condition)}) {{", *indented(inner(then)), *other, "}"]
            case Loop(index, start, stop):
                name, end = speller.name(index), speller.integer(stop, PRODUCT - 1)
                head = f"for (long {name} = {speller.integer(start)}; {name} < {end}; {name}++) {{"
                return [head, *indented(inner(stmt.body)), "}"]
            case While():
                return ["for (;;) {", *indented(inner(stmt.body)), "}"]
        return ["break;"]

    def together(self, block: Block, *, is_outermost: bool = False, waits: bool = False) -> Lines:
        """For all lanes of a group. They wait for each other between statements that share memory.

        With `waits`, they also do so at the end if anything was written."""
        lines: Lines = []
        pending: list[tuple[set[Storage], set[Storage], bool]] = []
        totals = self._kernel.totals
        for at, stmt in enumerate(block):
            is_first = not is_spread(stmt) and (is_for_one(stmt, totals) or (is_outermost and is_tail(block, at)))
            touched, written = ({each for each in part if each[1] is not None} for part in footprint((stmt,)))
            if any(
                not (is_first and was_first) and (touched & other_written or written & other)
                for other, other_written, was_first in pending
            ):
                lines, pending = [*lines, "gpu::meet<LANES>();"], []
            pending.append((touched, written, is_first))
            if isinstance(stmt, Loop) and stmt.vector:
                lines += self._spread(stmt)
            elif is_spread(stmt):
                repeats = isinstance(stmt, Loop)
                lines += self._statement(stmt, lambda inner: self.together(inner, waits=repeats))  # noqa: B023
            elif not is_first:
                lines += self.alone((stmt,))
            elif lines[-1:] == ["} /* The first lane. */"]:
                lines[-1:-1] = indented(self.alone((stmt,)))
            else:
                lines += ["if (lane == 0) {", *indented(self.alone((stmt,))), "} /* The first lane. */"]
        return lines + ["gpu::meet<LANES>();"] * (waits and bool(stores(block)))

    def _spread(self, loop: Loop) -> Lines:
        speller, chain = self._speller, [loop]
        while isinstance(inner := chain[-1].body[0], Loop) and inner.vector:
            chain.append(inner)
        body, name = self.alone(chain[-1].body), speller.name(loop.index)
        if len(chain) > 1:
            name, volume = speller.unique("point"), 1
            for each in reversed(chain):
                place = f"{name} / {volume} % {each.trips.offset}"
                body.insert(
                    0, f"const long {speller.name(each.index)} = {speller.integer(each.start, PRODUCT)} + {place};"
                )
                volume *= each.trips.offset
            head = [f"for (int {name} = lane; {name} < {volume}; {name} += LANES) {{"]
        else:
            start, stop = speller.integer(loop.start, PRODUCT), speller.integer(loop.stop, PRODUCT - 1)
            copies = 1 if has_loop(loop.body) or len(loop.body) > 6 else 4
            head = [
                f"#pragma unroll {copies}",
                f"for (long {name} = {start} + (long)lane; {name} < {stop}; {name} += LANES) {{",
            ]
        if not loop.private_sums:
            return [*head, *indented(body), "}"]
        joint, joined = self.joint(loop.private_sums, selections(loop)), speller.unique("joined")
        lines = [f"if (lane != 0) {speller.name(each)} = {speller(neutral(each))};" for each in joint.sums]
        lines += [*joint.start(), *head, *indented(joint.tracked(body, name)), "}"]
        lines.append(f"const auto {joined} = gpu::across<LANES>({joint.value});")
        lines += (f"{speller.name(each)} = {joined}.{speller.name(each)};" for each in joint.scalars)
        return ["{", *indented(lines), "}"]
