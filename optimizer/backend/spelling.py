"""The names and types of generated code."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from itertools import count

from optimizer.backend.rendering import Lines, render
from optimizer.ir import edges
from optimizer.ir.expr import Apply, Element, Expr, Pure, Symbol
from optimizer.ir.packing import SUPPORT
from optimizer.ir.printing import SUM, Printed, Printer
from optimizer.ir.stmt import Loop
from optimizer.ir.types import Int, Pointer, Real, Record, Type
from optimizer.ir.walk import ordered

_KEYWORDS = frozenset(
    """alignas alignof and and_eq asm bitand bitor bool catch char8_t char16_t char32_t class co_await co_return
    co_yield compl concept const_cast consteval constexpr constinit decltype delete dynamic_cast explicit export false
    friend inline mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public
    reinterpret_cast requires restrict static_assert static_cast template this thread_local throw true try typeid
    typename typeof typeof_unqual using virtual wchar_t xor xor_eq""".split()  # noqa: SIM905
)
"""Those that a helper in another dialect may use as names."""
_INTEGERS = {8: "char", 16: "short", 32: "int", 64: "long"}


@dataclass
class FileNames:
    """What the fast paths of one file share."""

    taken: Collection[str]
    """At file scope, macros included."""
    prefix: str
    """No name in the file starts with it."""
    support: set[str] = field(default_factory=set)
    """The parts of the prelude that are used."""
    vector_calls: bool = False
    """Whether the C library's vector variants may stand for its scalar routines."""
    fences: bool = False
    """Whether AddressSanitizer is told of the padding between scratch arrays, so that a step into it shows."""
    variants: dict[str, Lines] = field(default_factory=dict)
    """The declarations of those that the fast path in hand calls. They follow the file's includes."""
    avoided: set[str] = field(default_factory=set)
    """The taken names that a variable has wished for."""
    _counts: dict[str, int] = field(default_factory=dict)

    @staticmethod
    def of(taken: Collection[str], words: Collection[str], header: str = "") -> FileNames:
        """A header's names differ from those of the files that include it."""
        used = [word for word in (*taken, *words) if word.startswith("annopt")]
        prefixes = (f"annopt{number or ''}_{header and _plain(header) + '_'}" for number in count())
        return FileNames(taken, next(p for p in prefixes if not any(word.startswith(p) for word in used)))

    def fast_path(self, function: str) -> str:
        stem = _plain(function)
        self._counts[stem] = self._counts.get(stem, 0) + 1
        return f"{self.prefix}{stem}_{self._counts[stem]}"

    def helper(self, part: str, name: str) -> str:
        self.support.add(part)
        return self.prefix + name

    def packed(self, name: str) -> str:
        """Of the support for packed matrices. `name` ends in the type of their values, unless it is for a graph."""
        if name.startswith(edges.NAMES):
            self.support |= {"edges", "unrolled", "inlined"}
            return self.prefix + name
        real = name.rpartition("_")[2]
        self.support |= {real, f"packed_{real}", "unrolled", "inlined"}
        return f"{self.prefix}packed_{name}"

    def local(self, word: str) -> str:
        """A variable or a member of the support code."""
        if word not in self.taken:
            return word
        self.avoided.add(word)
        return self.prefix + "own_" + word

    def variant(self, routine: Pure, type_: str, arity: int) -> str:
        scalar, version = routine.name.removeprefix("__builtin_"), routine.libmvec.replace(".", "")
        name = self.helper(f"variant_{type_}", f"each_{scalar}")
        values = {"name": name, "routine": scalar, "type": type_, "arity": arity, "version": version}
        self.variants[name] = render("variant", p=self.prefix, **values)
        return name


class Speller(Printer):
    """For one generated function. Variables keep their names, with a number where two would clash."""

    def __init__(self, file: FileNames, typedefs: Collection[str], written: Collection[Symbol]) -> None:
        """Only `typedefs` are known to be in scope. A pointer is to `const` unless it is `written` through."""
        self.file = file
        self._typedefs = typedefs
        self._written = written
        self._names: dict[Symbol, str] = {}
        self._used: set[str] = set()

    def another(self, also_written: Iterable[Symbol] = ()) -> Speller:
        return Speller(self.file, self._typedefs, {*self._written, *also_written})

    def spell(self, expr: Expr) -> Printed:
        if isinstance(expr, Apply) and expr.routine.name.startswith(SUPPORT):
            name = self.file.packed(expr.routine.name.removeprefix(SUPPORT))
            expr = replace(expr, routine=replace(expr.routine, name=name))
        return super().spell(expr)

    def element(self, element: Element) -> Printed:
        if element.path and (field := element.path[0]).owner.name.startswith(SUPPORT):
            element = replace(element, path=(replace(field, name=self.file.local(field.name)),))
        return super().element(element)

    def name(self, symbol: Symbol) -> str:
        if symbol.storage == "macro":
            return symbol.name
        if symbol.storage == "machine":
            return self.file.helper(symbol.name.removeprefix("columns_"), symbol.name)
        if symbol not in self._names:
            self._names[symbol] = self.unique(symbol.name)
        return self._names[symbol]

    def unique(self, wish: str) -> str:
        stem = _plain(wish)
        names = (f"{stem}_{number}" if number > 1 else stem for number in count(1))
        for name in names:
            if name in self.file.taken:
                self.file.avoided.add(name)
            elif name not in self._used and name not in _KEYWORDS:
                break
        self._used.add(name)
        return name

    def type(self, type_: Type) -> str:
        if isinstance(type_, Record) and type_.name.startswith(SUPPORT):
            return self.file.packed(type_.name.removeprefix(SUPPORT))
        if isinstance(type_, Int) and type_.enum:
            return ("" if type_.signed else "unsigned ") + _INTEGERS[type_.bits]
        if isinstance(type_, Int | Real) and type_.alias not in self._typedefs:
            return type_.name
        return super().type(type_)

    def extreme(self, op: str) -> str:
        return self.file.helper("extremes", op)

    def type_of(self, symbol: Symbol) -> Type:
        if symbol.getters:
            return Pointer(symbol.getters[0].owner)
        if symbol.storage == "table" and isinstance(symbol.type, Pointer):
            return Pointer(symbol.type if symbol.levels == 1 else Pointer(symbol.type), const=True)
        return (
            replace(symbol.type, const=symbol not in self._written) if isinstance(symbol.type, Pointer) else symbol.type
        )

    def loop_head(self, loop: Loop, *, unrolled: bool = False) -> str:
        index, start, stop = self.name(loop.index), self.integer(loop.start), self.integer(loop.stop, SUM)
        hint = f"{self.file.helper('unrolled', 'unrolled')} " if unrolled else ""
        return f"{hint}for ({index} = {start}; {index} < {stop}; {index}++) {{"

    def declare(self, type_: Type, declarator: str) -> str:
        spelt = self.type(type_)
        return spelt + ("" if spelt.endswith("*") else " ") + declarator

    def variables(self, symbols: Iterable[Symbol]) -> list[str]:
        """Their definitions. A compiler cannot always see that each is assigned before it is read."""
        groups: dict[object, list[Symbol]] = {}
        for symbol in ordered(symbols):
            groups.setdefault(symbol if isinstance(symbol.type, Pointer) else symbol.type, []).append(symbol)
        declarators = ((group[0], ", ".join(f"{self.name(each)} = 0" for each in group)) for group in groups.values())
        return [f"{self.declare(self.type_of(first), text)};" for first, text in declarators]


def _plain(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_").lstrip("0123456789") or "v"
