"""Arrays that a statement takes from `malloc` or `calloc`, and gives back to `free`."""

from __future__ import annotations

from optimizer.ir.expr import Binary, Cast, Const, Element, Expr, Symbol
from optimizer.ir.simplify import compare, constant, convert, fold
from optimizer.ir.stmt import Assign, Block, Call, Clause, Stmt, While
from optimizer.ir.types import SIZE, Int, Pointer, Real, size_of

_ARITIES = {"malloc": 1, "calloc": 2}


def allocation(call: Call, following: Stmt | None) -> Block | None:
    """The call as an array of the fast path's own. The statement after it tells the type of the elements."""
    name, origin = call.callee.name.removeprefix("__builtin_"), call.origin
    if not (call.result and isinstance(following, Assign) and len(call.arguments) == _ARITIES.get(name)):
        return None
    pointer = following.value.type
    if not (isinstance(pointer, Pointer) and isinstance(pointer.target, Int | Real)):
        return None
    if following.value != Cast(call.result, pointer):
        return None
    size: Expr = convert(call.arguments[0], SIZE)
    for factor in call.arguments[1:]:
        size = fold(Binary("*", size, convert(factor, SIZE), SIZE))
    array = Symbol(following.target.name if isinstance(following.target, Symbol) else "array", pointer, "heap")
    length = fold(Binary("/", size, Const(size_of(pointer.target), SIZE), SIZE))
    body: list[Stmt] = [Clause("allocates", (array, length), "", origin)]
    if name == "calloc":
        index, zero = Symbol("i", SIZE), constant(0, pointer.target)
        clear = Assign(Element(array, index, pointer.target), zero, origin)
        step = Assign(index, Binary("+", index, Const(1, SIZE), SIZE), origin)
        body += [
            Assign(index, Const(0, SIZE), origin),
            While((), compare("<", index, length), (clear,), (step,), origin),
        ]
    return (*body, Assign(following.target, array, following.origin))


def release(call: Call) -> Block | None:
    is_free = call.callee.name.removeprefix("__builtin_") == "free" and len(call.arguments) == 1
    return (Clause("releases", call.arguments, "", call.origin),) if is_free else None
