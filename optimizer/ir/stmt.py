"""Statements. The front end emits the raw ones; the normal form has `Assign`, `Reduce`, `If`, `Loop`, `While`,
`Effect`, `break` and `Exit` alone."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import wraps
from operator import is_
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from optimizer.ir.expr import Change, Element, Expr, Poly, Symbol
from optimizer.ir.promises import Promise
from optimizer.ir.types import INT, Span

if TYPE_CHECKING:
    from optimizer.ir.function import Callee

ALWAYS_OPEN = 1000


@dataclass(frozen=True, slots=True)
class Origin:
    """Where a statement came from."""

    file: str
    line: int
    """For a library's meaning, the line of the call."""
    site: int = -1
    """The offset of the statement that holds it, among those of its region."""
    routine: str = ""
    """The library call that it is part of."""
    threaded: bool = False
    open_sums: bool = False
    open_loops: int = 0
    """Over how many of the loops around it a `reduction` clause lets its sum be reordered."""
    moves: bool = False
    """Whether it is part of a move assignment. The meaning copies the elements, where the library takes the array."""

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class Stmt:
    __slots__ = ("_known",)
    origin: Origin
    _known: dict[object, Any]

    @property
    def exprs(self) -> tuple[Expr, ...]:
        """What it evaluates itself, apart from its blocks."""
        return ()

    @property
    def blocks(self) -> tuple[Block, ...]:
        return ()

    def map(self, change: Change) -> Stmt:
        """With `exprs` changed."""
        return self

    def map_blocks(self, change: Callable[[Block], Block]) -> Stmt:
        return self


Block = tuple[Stmt, ...]
S = TypeVar("S", bound=Stmt)
T = TypeVar("T")


def remembered(analyse: Callable[[S], T]) -> Callable[[S], T]:
    """Keeps the result with the statement, which never changes. So the result must not be changed either."""

    @wraps(analyse)
    def recall(stmt: S) -> T:
        try:
            known = stmt._known
        except AttributeError:
            object.__setattr__(stmt, "_known", known := {})
        if analyse not in known:
            known[analyse] = analyse(stmt)
        return known[analyse]  # type: ignore[no-any-return]

    return recall


def _is_same(new: Block, old: Block) -> bool:
    return len(new) == len(old) and all(map(is_, new, old))


@dataclass(frozen=True, slots=True)
class Assign(Stmt):
    target: Symbol | Element
    value: Expr
    origin: Origin = field(compare=False)

    @property
    def exprs(self) -> tuple[Expr, ...]:
        return (self.value, *self.target.operands)

    def map(self, change: Change) -> Stmt:
        target = self.target.map(change) if isinstance(self.target, Element) else self.target
        return Assign(target, change(self.value), self.origin)


@dataclass(frozen=True, slots=True)
class Reduce(Stmt):
    """`target += value`."""

    target: Symbol | Element
    value: Expr
    open_loops: int
    """Over how many of the loops around it, from the innermost, the sum may be reordered."""
    origin: Origin = field(compare=False)

    @property
    def exprs(self) -> tuple[Expr, ...]:
        return (self.value, *self.target.operands)

    def map(self, change: Change) -> Stmt:
        target = self.target.map(change) if isinstance(self.target, Element) else self.target
        return Reduce(target, change(self.value), self.open_loops, self.origin)


@dataclass(frozen=True, slots=True)
class Prefetch(Stmt):
    """A hint that memory will soon be needed. It accesses nothing."""

    address: Expr
    origin: Origin = field(compare=False)

    @property
    def exprs(self) -> tuple[Expr, ...]:
        return (self.address,)

    def map(self, change: Change) -> Stmt:
        return Prefetch(change(self.address), self.origin)


@dataclass(frozen=True, slots=True)
class If(Stmt):
    condition: Expr
    then: Block
    orelse: Block
    origin: Origin = field(compare=False)
    rare: bool = False
    """Whether `then` hardly ever runs."""

    @property
    def exprs(self) -> tuple[Expr, ...]:
        return (self.condition,)

    @property
    def blocks(self) -> tuple[Block, ...]:
        return (self.then, self.orelse)

    def map(self, change: Change) -> Stmt:
        return If(change(self.condition), self.then, self.orelse, self.origin, self.rare)

    def map_blocks(self, change: Callable[[Block], Block]) -> Stmt:
        then, orelse = change(self.then), change(self.orelse)
        is_same = _is_same(then, self.then) and _is_same(orelse, self.orelse)
        return self if is_same else If(self.condition, then, orelse, self.origin, self.rare)


@dataclass(frozen=True, slots=True)
class Loop(Stmt):
    """Runs `body` for each `index` in [start, stop), ascending. Its body writes nothing that the bounds read."""

    index: Symbol
    start: Poly
    stop: Poly
    body: Block
    origin: Origin = field(compare=False)
    name: str = ""
    """What schedules call it."""
    private_sums: frozenset[Symbol] = frozenset()
    """Scalars and buffers of which each thread or lane sums into a copy of its own."""
    parallel: bool = False
    vector: bool = False
    jammed: bool = False
    """Whether it is one of several versions of a loop, which must all add up equal terms to equal sums."""
    private_arrays: frozenset[Symbol] = frozenset()
    """Allocated buffers whose values never leave an iteration."""
    sealed: bool = False
    """Made by a component that has proved its marks itself. Later steps may only change what one iteration does."""
    work: Poly | None = None
    """About how many loads and stores it makes, where its bounds do not tell."""
    longest: int = 0
    """How many iterations it has except at an edge, where its bounds do not tell."""
    registers: bool = False
    """Its body is two short loops around sums, which stay in registers throughout."""

    @property
    def exprs(self) -> tuple[Expr, ...]:
        return (self.start, self.stop, self.work) if self.work else (self.start, self.stop)

    @property
    def blocks(self) -> tuple[Block, ...]:
        return (self.body,)

    @property
    def trips(self) -> Poly:
        """Zero or less if the loop is empty."""
        return self.stop - self.start

    def map(self, change: Change) -> Stmt:
        work = self.work and Poly.of(change(self.work))
        return replace(self, start=Poly.of(change(self.start)), stop=Poly.of(change(self.stop)), work=work)

    def map_blocks(self, change: Callable[[Block], Block]) -> Loop:
        return self if _is_same(body := change(self.body), self.body) else replace(self, body=body)


@dataclass(frozen=True, slots=True)
class While(Stmt):
    """Repeats: `test`; leave unless `condition`; `body`; `step`. `continue` goes to `step`.

    In the normal form it has only a body, which a `break` ends.
    """

    test: Block
    condition: Expr
    body: Block
    step: Block
    origin: Origin = field(compare=False)

    @property
    def exprs(self) -> tuple[Expr, ...]:
        return (self.condition,)

    @property
    def blocks(self) -> tuple[Block, ...]:
        return (self.test, self.body, self.step)

    def map(self, change: Change) -> Stmt:
        return replace(self, condition=change(self.condition))

    def map_blocks(self, change: Callable[[Block], Block]) -> Stmt:
        return While(change(self.test), self.condition, change(self.body), change(self.step), self.origin)


@dataclass(frozen=True, slots=True)
class Jump(Stmt):
    """A `return` follows the assignment of the function's result, and a `halt` the call that ends the program."""

    kind: Literal["break", "continue", "return", "goto", "halt", "decline"]
    origin: Origin = field(compare=False)
    label: str = ""
    asides: int = 0
    """How many of the statements that its region leaves in place come before it."""


DECLINE = Jump("decline", Origin("", 0))
"""Leaves the work to the user's code. Nothing may have been written."""


@dataclass(frozen=True, slots=True)
class Exit(Stmt):
    """Leaves the region, and hands back the values of its outputs."""

    jump: Jump | None
    """Where the user's function goes on; None for the statement after the region."""
    results: tuple[tuple[Symbol, Expr], ...]
    origin: Origin = field(compare=False)

    @property
    def exprs(self) -> tuple[Expr, ...]:
        return tuple(value for _, value in self.results)

    def map(self, change: Change) -> Stmt:
        return Exit(self.jump, tuple((output, change(value)) for output, value in self.results), self.origin)


@dataclass(frozen=True, slots=True)
class Naming:
    """How a fast path can make a call just as the user's code does."""

    text: str
    declared: Span
    arguments: tuple[str, ...]
    """For each, its whole text, or one that ends in `{}` where its value goes."""
    parameters: tuple[str, ...] = ()
    """Their types, as its declaration spells them."""


@dataclass(frozen=True, slots=True)
class Call(Stmt):
    result: Symbol | None
    callee: Callee
    arguments: tuple[Expr, ...]
    sequenced: bool
    """False if the language leaves open whether the rest of its expression is evaluated before or after it."""
    origin: Origin = field(compare=False)
    naming: Naming | None = None

    @property
    def exprs(self) -> tuple[Expr, ...]:
        return self.arguments

    def map(self, change: Change) -> Stmt:
        return replace(self, arguments=tuple(map(change, self.arguments)))


OUTSIDE = Symbol("clocks and output", INT)
"""Every `Effect` counts as writing it, which keeps them in order."""


@dataclass(frozen=True, slots=True)
class Effect(Stmt):
    """A call that the fast path makes as it stands. It touches no memory of the region."""

    result: Symbol | None
    kind: Literal["clock", "io", "exits"]
    name: str
    pieces: tuple[str, ...]
    """Its text before, between and after the arguments."""
    arguments: tuple[Expr, ...]
    origin: Origin = field(compare=False)
    needs: tuple[Span, ...] = ()
    """The declarations of what the text names."""
    state: frozenset[str] = frozenset()
    """The names of the variables that it keeps."""
    stops: bool = False
    """Whether it seems to stop a timer."""

    @property
    def exprs(self) -> tuple[Expr, ...]:
        return self.arguments

    @property
    def cause(self) -> str:
        does = {"clock": "reads a clock", "io": "does input or output", "exits": "ends the program"}[self.kind]
        return f"it {'prints to' if '<<' in self.pieces[0] else 'calls'} `{self.name}`, which {does}"

    def map(self, change: Change) -> Stmt:
        return replace(self, arguments=tuple(map(change, self.arguments)))


@dataclass(frozen=True, slots=True)
class Clause(Stmt):
    """One of an annotation's conditions: a truth value, two pointers, or an array on the heap and its length.

    It may also stand for a call that frees such an array, or that sets the number of threads."""

    kind: Literal["requires", "usually", "pays", "disjoint", "same_or_disjoint", "allocates", "releases", "threads"]
    operands: tuple[Expr, ...]
    text: str
    origin: Origin = field(compare=False)

    @property
    def exprs(self) -> tuple[Expr, ...]:
        return self.operands

    def map(self, change: Change) -> Stmt:
        return replace(self, operands=tuple(map(change, self.operands)))


@dataclass(frozen=True, slots=True)
class Cold(Stmt):
    """Opens a side of a branch that a guard should rule out. With a cause, it stands for a side that cannot be
    modelled, and a guard must."""

    origin: Origin = field(compare=False)
    cause: str = ""
    code: str = ""


@dataclass(frozen=True, slots=True)
class Opaque(Stmt):
    """Code that the IR does not model. It may read `mentions`, and run its blocks in any order, any number of times."""

    cause: str
    mentions: tuple[Symbol, ...]
    inner: tuple[Block, ...]
    origin: Origin = field(compare=False)
    label: str = ""
    """Set if it is a place that control may jump to."""
    code: str = "unmodelled"
    has_work: bool = False
    """Whether it hides a loop."""
    reports: bool = False
    """Whether it holds a message, or may end the program."""
    meaning: Block = ()
    """What it does, if only its arrays and structs keep it out of a region."""

    @property
    def exprs(self) -> tuple[Expr, ...]:
        return self.mentions

    @property
    def blocks(self) -> tuple[Block, ...]:
        return self.inner


@dataclass(frozen=True, slots=True)
class Declaration:
    symbol: Symbol
    initializer: tuple[int, int] | None
    """Its bytes, if they stand plainly after an `=`."""
    plain: bool
    """A scalar whose initializer, if it has one, is such. Or a container with such a one, which may be left empty."""
    converts: bool


@dataclass(frozen=True, slots=True)
class Pragma:
    """What the pragmas on a loop or a block say of the variables from outside it."""

    threaded: bool
    """Whether threads share out its iterations."""
    is_team: bool
    """Whether every thread of a new team runs all of it."""
    team_variables: frozenset[Symbol] | None
    """If it is work that the team around it shares out: the variables that each of its threads has."""
    private: frozenset[Symbol]
    """Its counters too."""
    firstprivate: frozenset[Symbol]
    sums: frozenset[Symbol]
    shared: frozenset[Symbol]


@dataclass(frozen=True, slots=True, eq=False)
class Source(Stmt):
    """One statement of the user's text, and what it does."""

    body: Block
    start: int
    end: int | None
    """None if a macro hides where it ends."""
    opens: bool
    """Whether text may be inserted before it."""
    declarations: tuple[Declaration, ...] | None
    """None unless it is a declaration."""
    relies_on: frozenset[Span]
    """Declarations and constant expressions whose meaning is built into `body`."""
    origin: Origin
    pragma: Pragma | None = None
    """Its text is then part of the statement, and nothing may be inserted anywhere within."""
    helpers: frozenset[Span] = frozenset()
    """The functions whose values stand in `body` in place of their calls."""
    is_blank: bool = False
    """Whether it is a macro that is empty in this build."""
    promises: tuple[Promise, ...] = ()
    """Those directly above it. A function's stand with its body."""

    def meets(self, other: Source) -> bool:
        """Whether their texts overlap."""
        return self.start < (other.end or other.start + 1) and other.start < (self.end or self.start + 1)

    @property
    def blocks(self) -> tuple[Block, ...]:
        return (self.body,)
