"""The types of the IR. Qualifiers and typedef names are kept for printing, and never compared."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Int:
    name: str
    bits: int
    signed: bool
    alias: str = field(default="", compare=False)
    enum: bool = field(default=False, compare=False)

    @property
    def least(self) -> int:
        return -(1 << self.bits - 1) if self.signed else 0

    @property
    def greatest(self) -> int:
        return (1 << self.bits - self.signed) - 1

    def holds(self, other: Int) -> bool:
        return self.least <= other.least and other.greatest <= self.greatest

    def wrap(self, value: int) -> int:
        """What C's conversion to this type gives."""
        return int(value != 0) if self.bits == 1 else (value - self.least) % (1 << self.bits) + self.least


@dataclass(frozen=True, slots=True)
class Real:
    name: str
    bits: int
    alias: str = field(default="", compare=False)


@dataclass(frozen=True, slots=True)
class Pointer:
    """An array decays to one. A pointer to rows points to their first scalar."""

    target: Type
    const: bool = field(default=False, compare=False)


@dataclass(frozen=True, slots=True)
class Record:
    key: str
    """Equal in every translation unit that sees the same struct."""
    name: str = field(compare=False)
    """Empty if code at file scope cannot name the type."""
    defined: Span | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Complex(Record):
    """C's `_Complex` or C++'s `std::complex`. Both languages promise the layout of an array of two parts, and the IR
    reaches the parts only so: through the object's address, cast to a pointer to `part`."""

    part: Real = field(kw_only=True)


@dataclass(frozen=True, slots=True)
class Code:
    """A function. It decays to a pointer."""

    signature: tuple[Type, ...]
    """The result, then the parameters."""
    name: str = field(compare=False)
    """Empty if code at file scope cannot name the type."""
    needs: frozenset[Span] = field(default=frozenset(), compare=False)
    """The declarations of the types in its name."""


@dataclass(frozen=True, slots=True)
class Other:
    """A type whose values the IR does not model."""

    name: str


@dataclass(frozen=True, slots=True)
class Field:
    name: str
    owner: Record
    access: str = field(default="public", compare=False)
    is_getter: bool = field(default=False, compare=False)
    """Whether its name is a call, such as `size()`, of a library's class. No store of the program's can reach it."""
    swap: str = field(default="", compare=False)
    """For the getter of elements that the object owns: the method that exchanges them with another's."""
    count: Field | None = field(default=None, compare=False)
    """For the getter of a container's elements: that of their number."""
    is_inline: bool = field(default=False, compare=False)
    """Whether those elements are all that the container consists of."""
    is_reference: bool = field(default=False, compare=False)
    """It then counts as a getter, whose value is the address of what it refers to."""
    base: Record | None = field(default=None, compare=False)
    """Set if it is the part of the object that is of this base class."""
    length: int = field(default=0, compare=False)
    """For an array of fixed size: its scalars or structs."""


@dataclass(frozen=True, slots=True, order=True)
class Span:
    """Bytes of a source file."""

    file: str
    start: int
    end: int
    guest: str = ""
    """The main file of the translation unit that read them, unless that is the one being rewritten."""


Type = Int | Real | Pointer | Record | Code | Other

BOOL = Int("_Bool", 1, signed=False)
CHAR = Int("char", 8, signed=True)
INT = Int("int", 32, signed=True)
LONG = Int("long", 64, signed=True)
SIZE = Int("unsigned long", 64, signed=False)
OFFSET = Int("long", 48, signed=False)
"""A `long` that a guard has shown to be small and not negative."""
DOUBLE = Real("double", 64)
VOID = Other("void")


def is_scalar(type_: Type) -> bool:
    return isinstance(type_, Int | Real | Pointer)


def is_code(type_: Type) -> bool:
    return isinstance(type_, Pointer) and isinstance(type_.target, Code)


def size_of(type_: Type) -> int:
    """In bytes, for a scalar."""
    return max(type_.bits // 8, 1) if isinstance(type_, Int | Real) else 8
