"""Expressions: immutable, typed, and free of side effects. Every conversion is an explicit `Cast`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import count
from typing import TYPE_CHECKING, Literal, TypeVar

from optimizer.ir.types import INT, LONG, Field, Int, Span, Type

if TYPE_CHECKING:
    from optimizer.ir.function import Callee

COMPARISONS = frozenset({"<", "<=", ">", ">=", "==", "!="})

Storage = Literal[
    "automatic", "static", "macro", "receiver", "shape", "array", "table", "heap", "machine", "short", "code", "hint"
]

_serials = count()


class Expr:
    __slots__ = ("_hash", "_symbols")
    type: Type
    _hash: int
    _symbols: frozenset[Symbol]

    @property
    def operands(self) -> tuple[Expr, ...]:
        return ()

    def map(self, change: Change) -> Expr:
        """This node over changed operands."""
        return self


Change = Callable[[Expr], Expr]
E = TypeVar("E", bound=Expr)


def _hashed_once(cls: type[E]) -> type[E]:
    compute = cls.__hash__

    def recall(self: E) -> int:
        try:
            return self._hash
        except AttributeError:
            object.__setattr__(self, "_hash", value := compute(self))
            return value

    cls.__hash__ = recall  # type: ignore[assignment, method-assign]
    return cls


@dataclass(eq=False, slots=True, repr=False)
class Symbol(Expr):
    """A variable, compared by identity. Only the front end sets its attributes after it is made."""

    name: str
    type: Type
    storage: Storage = "automatic"
    """A receiver is `this`. A shape is the length of a row of a variable-length array. A table is the
    rows of an array of pointers, as one buffer. On the heap is an array that the region allocates, after all its
    guards. For `machine` and `short`, see `machine.py`. A hint stands for a flag of a handle, until the normal
    form has worked out its values."""
    spelling: str = ""
    """C text that gives its value where a region starts, if that is not its name."""
    declared: Span | None = None
    last_use: int = 0
    """The offset of its last mention in the text."""
    exposed: bool = False
    """Whether a pointer may reach it."""
    is_assigned: bool = False
    """Whether its function may change it after its declaration."""
    const: bool = False
    register: bool = False
    per_thread: bool = False
    length: int = 0
    """The scalars in a local array that has no initializer, or -1 if that varies. A symbol whose storage is `array` is
    the memory of such an array, which the call site provides."""
    levels: int = 0
    """The subscripts that lead to a row of a table, or to the row that a shape measures."""
    hint: Const | None = None
    """The value that it most likely has. Using it takes a guard."""
    getters: tuple[Field, ...] = ()
    """For a table of containers: at each level, what gives the first element of one."""
    callee: Callee | None = None
    """A symbol whose storage is `code` is the address of this function."""
    serial: int = field(default_factory=_serials.__next__)

    def __repr__(self) -> str:
        return f"{self.name}#{self.serial}"

    def fresh(self) -> Symbol:
        return Symbol(self.name, self.type)


@dataclass(frozen=True, slots=True)
class Const(Expr):
    value: int | float
    type: Type
    negative_zero: bool = False
    """Python holds -0.0 and 0.0 equal."""


@dataclass(frozen=True, slots=True)
class Text(Expr):
    """A string literal, with its escapes as C spells them."""

    value: str
    type: Type


@_hashed_once
@dataclass(frozen=True, slots=True)
class Unary(Expr):
    op: str
    operand: Expr
    type: Type

    @property
    def operands(self) -> tuple[Expr, ...]:
        return (self.operand,)

    def map(self, change: Change) -> Expr:
        return Unary(self.op, change(self.operand), self.type)


@_hashed_once
@dataclass(frozen=True, slots=True)
class Binary(Expr):
    """C's operators, and `min` and `max` on integers. A pointer moves by `+` alone, and stands on the left.

    Before the normal form, `same-array` asks whether two pointers are known to lead into one array."""

    op: str
    left: Expr
    right: Expr
    type: Type

    @property
    def operands(self) -> tuple[Expr, ...]:
        return (self.left, self.right)

    def map(self, change: Change) -> Expr:
        return Binary(self.op, change(self.left), change(self.right), self.type)


@_hashed_once
@dataclass(frozen=True, slots=True)
class Select(Expr):
    """Evaluates only the side that it chooses."""

    condition: Expr
    then: Expr
    orelse: Expr
    type: Type

    @property
    def operands(self) -> tuple[Expr, ...]:
        return (self.condition, self.then, self.orelse)

    def map(self, change: Change) -> Expr:
        return Select(change(self.condition), change(self.then), change(self.orelse), self.type)


@_hashed_once
@dataclass(frozen=True, slots=True)
class Cast(Expr):
    operand: Expr
    type: Type

    @property
    def operands(self) -> tuple[Expr, ...]:
        return (self.operand,)

    def map(self, change: Change) -> Expr:
        return Cast(change(self.operand), self.type)


@_hashed_once
@dataclass(frozen=True, slots=True)
class Element(Expr):
    """`base[index].path`. In the normal form `base` is a buffer: a symbol that is fixed throughout the region."""

    base: Expr
    index: Expr
    type: Type
    path: tuple[Field, ...] = ()

    @property
    def operands(self) -> tuple[Expr, ...]:
        return (self.base, self.index)

    def map(self, change: Change) -> Element:
        return Element(change(self.base), change(self.index), self.type, self.path)

    @property
    def buffer(self) -> Symbol:
        assert isinstance(self.base, Symbol), "only the normal form has buffers"
        return self.base


@dataclass(frozen=True, slots=True)
class Address(Expr):
    """Where `place` is. It does not read it."""

    place: Symbol | Element
    type: Type

    @property
    def operands(self) -> tuple[Expr, ...]:
        return self.place.operands

    def map(self, change: Change) -> Expr:
        return Address(self.place.map(change), self.type) if isinstance(self.place, Element) else self


@dataclass(frozen=True, slots=True)
class Pure:
    """A routine whose result depends on its arguments alone."""

    name: str
    cost: int
    operation: str = ""
    declared: Span | None = None
    """None for a compiler's builtin."""
    libmvec: str = ""
    """The first version of glibc that has vector variants of it."""


@_hashed_once
@dataclass(frozen=True, slots=True)
class Apply(Expr):
    routine: Pure
    arguments: tuple[Expr, ...]
    type: Type

    @property
    def operands(self) -> tuple[Expr, ...]:
        return self.arguments

    def map(self, change: Change) -> Expr:
        return Apply(self.routine, tuple(map(change, self.arguments)), self.type)


Monomial = tuple[Expr, ...]


@_hashed_once
@dataclass(frozen=True, slots=True)
class Poly(Expr):
    """A polynomial over integer expressions, its atoms, with the value that it has in mathematics.

    That value is known to fit `type`. Subscripts and loop bounds of the normal form are polynomials.
    """

    terms: tuple[tuple[Monomial, int], ...]
    type: Type = field(default=LONG, compare=False)

    @staticmethod
    def of(value: Expr | int) -> Poly:
        if isinstance(value, Poly):
            return value if value.type == LONG else Poly(value.terms)
        if isinstance(value, Const):
            value = int(value.value)
        if isinstance(value, int):
            return Poly((((), value),) if value else ())
        return Poly((((value,), 1),))

    @staticmethod
    def total(terms: Iterable[tuple[Monomial, int]]) -> Poly:
        sums: dict[Monomial, int] = {}
        for monomial, factor in terms:
            sums[monomial] = sums.get(monomial, 0) + factor
        kept = [term for term in sums.items() if term[1]]
        if len(kept) > 1:
            kept.sort(key=lambda term: (-len(term[0]), [_rank(atom) for atom in term[0]]))
        return Poly(tuple(kept))

    def __add__(self, other: Expr | int) -> Poly:
        if isinstance(other, int) and self.terms:
            offset = self.offset
            rest = self.terms[:-1] if offset else self.terms
            return Poly((*rest, ((), offset + other)) if offset + other else rest)
        return Poly.total(self.terms + Poly.of(other).terms)

    def __neg__(self) -> Poly:
        return Poly(tuple((monomial, -factor) for monomial, factor in self.terms))

    def __sub__(self, other: Expr | int) -> Poly:
        return self + (-other if isinstance(other, int) else -Poly.of(other))

    def __mul__(self, other: Expr | int) -> Poly:
        return Poly.total(
            (tuple(sorted(left + right, key=_rank)) if left and right else left + right, a * b)
            for left, a in self.terms
            for right, b in Poly.of(other).terms
        )

    @property
    def operands(self) -> tuple[Expr, ...]:
        return tuple({atom: None for monomial, _ in self.terms for atom in monomial})

    def map(self, change: Change) -> Poly:
        changed = {atom: new for atom in self.operands if (new := change(atom)) != atom}
        return Poly(self.put(changed).terms, self.type) if changed else self

    def put(self, values: Mapping[Expr, Expr]) -> Poly:
        """Replaces whole atoms, and does not look inside others."""
        terms: list[tuple[Monomial, int]] = []
        for monomial, factor in self.terms:
            product = Poly(((tuple(atom for atom in monomial if atom not in values), factor),))
            for atom in monomial:
                if atom in values:
                    product *= values[atom]
            terms += product.terms
        return Poly.total(terms)

    @property
    def constant(self) -> int | None:
        return None if self.terms and self.terms[0][0] else self.offset

    @property
    def offset(self) -> int:
        """The constant term."""
        return self.terms[-1][1] if self.terms and not self.terms[-1][0] else 0

    @property
    def atom(self) -> Expr | None:
        """The one atom that it consists of, if so."""
        match self.terms:
            case (((atom,), 1),):
                return atom
        return None

    def divide(self, atom: Expr) -> tuple[Poly, Poly]:
        """The quotient and the rest: `self == quotient * atom + rest`."""
        quotient, rest = [], []
        for monomial, factor in self.terms:
            if atom in monomial:
                at = monomial.index(atom)
                quotient.append((monomial[:at] + monomial[at + 1 :], factor))
            else:
                rest.append((monomial, factor))
        return Poly.total(quotient), Poly(tuple(rest))

    def slope(self, index: Symbol) -> Poly | None:
        """The factor of `index`, or None if the polynomial is not linear in it."""
        quotient, _ = self.divide(index)
        hidden = any(atom is not index and index in symbols(atom) for atom in self.operands)
        return None if hidden or index in quotient.operands else quotient


ZERO = Poly.of(0)
ONE = Poly.of(1)
TRUE = Const(1, INT)
FALSE = Const(0, INT)


def _rank(atom: Expr) -> tuple[int, str]:
    return (atom.serial, "") if isinstance(atom, Symbol) else (1 << 62, _spelt(atom))


@lru_cache(maxsize=4096)
def _spelt(atom: Expr) -> str:
    return repr(atom)


def nodes(expr: Expr) -> Iterator[Expr]:
    stack = [expr]
    while stack:
        yield (node := stack.pop())
        stack += node.operands


def symbols(expr: Expr) -> frozenset[Symbol]:
    """Those that it reads, and those whose address it takes."""
    try:
        return expr._symbols
    except AttributeError:
        variable = expr.place if isinstance(expr, Address) else expr
        found = frozenset((variable,) if isinstance(variable, Symbol) else ()).union(*map(symbols, expr.operands))
        object.__setattr__(expr, "_symbols", found)
        return found


def loads(expr: Expr) -> list[Element]:
    return [node for node in nodes(expr) if isinstance(node, Element)]


def is_message(expr: Expr) -> bool:
    """A string literal, or a choice among such."""
    return isinstance(expr, Text) or (isinstance(expr, Select) and is_message(expr.then) and is_message(expr.orelse))


def int_type(expr: Expr) -> Int:
    assert isinstance(expr.type, Int)
    return expr.type


def uncast(expr: Expr) -> Expr:
    return uncast(expr.operand) if isinstance(expr, Cast) else expr


def addressed(expr: Expr) -> list[Symbol]:
    """The variables whose address it takes."""
    return [node.place for node in nodes(expr) if isinstance(node, Address) and isinstance(node.place, Symbol)]


def swapped(expr: Expr, old: Expr, new: Expr) -> Expr:
    """With `new` for each `old`, and nothing simplified."""
    return new if expr == old else expr.map(lambda operand: swapped(operand, old, new))
