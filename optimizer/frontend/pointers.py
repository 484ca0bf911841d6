"""Guess where a call through a pointer leads, from the functions that the code stores in such pointers.

A wrong guess costs speed alone, since a guard compares the pointer with the function.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from optimizer.frontend import clang, linkage
from optimizer.frontend.clang import Node
from optimizer.frontend.cxxtree import written
from optimizer.frontend.spellings import is_function
from optimizer.frontend.typetable import ClangType, is_array, is_record, pointee

_SCOPES = (*clang.SCOPES, *clang.CLASSES)
_CASTS = ("CSTYLE_CAST_EXPR", "CXX_STATIC_CAST_EXPR")


@dataclass(frozen=True)
class Stored:
    function: clang.Cursor
    group: str
    """Equal for the functions that one table is filled with."""
    table: tuple[clang.Cursor, str] | None = None
    """A constant global struct, and the member of it that is sure to hold the function."""

    @property
    def symbol(self) -> str:
        """By which other files can get its address, if they can."""
        if linkage.is_exported(self.function):
            return str(self.function.mangled_name)
        is_defined = self.function.get_definition() is not None
        return f"{self.table[0].mangled_name}.{self.table[1]}" if self.table and is_defined else ""


class Stores:
    """A holder is a variable, a parameter, or one member of all structs of a type. All files give it one key."""

    def __init__(self, declarations: Iterable[clang.Cursor]) -> None:
        self.into: dict[str, list[Stored | str]] = defaultdict(list)
        """For each holder, the functions and the other holders from which it gets its value."""
        self._counts: Counter[tuple[str, str]] = Counter()
        for declaration in declarations:
            try:
                nodes = Node.tree(declaration).walk()
            except clang.TooDeep:
                continue
            for node in nodes:
                for holder, value in _flows(node):
                    self._add(holder, value, node)

    def reaching(self, pointer: Node) -> tuple[list[Stored], list[str]]:
        """The functions in the order of the text, and the holders through which they come."""
        return self.reaching_from([each if isinstance(each, str) else Stored(each, "") for each in _sources(pointer)])

    def reaching_from(self, pending: list[Stored | str]) -> tuple[list[Stored], list[str]]:
        found: dict[tuple[int, str], Stored] = {}
        holders: list[str] = []
        while pending:
            if isinstance(each := pending.pop(0), Stored):
                found.setdefault((clang.identity(each.function), each.group), each)
            elif each not in holders:
                holders.append(each)
                pending[:0] = self.into.get(each, ())
        return list(found.values()), holders

    def _add(self, holder: clang.Cursor, value: Node, store: Node) -> None:
        key, block = _key(holder), store
        while block.parent and block.kind not in ("COMPOUND_STMT", "INIT_LIST_EXPR"):
            block = block.parent
        for source in _sources(value):
            if isinstance(source, str):
                self.into[key].append(source)
                continue
            place = f"{block.position[0]}:{block.start}"
            self._counts[place, key] += 1
            table = _constant_table(store) if value.bare.kind != "CONDITIONAL_OPERATOR" else None
            self.into[key].append(
                Stored(source, f"{place}#{self._counts[place, key]}", table and (table, holder.spelling))
            )


def candidates(scope: Iterable[clang.Cursor]) -> Iterator[clang.Cursor]:
    """The project's definitions of functions and variables."""
    for cursor in scope:
        kind = clang.kind_of(cursor)
        if kind in _SCOPES and not clang.in_system_header(cursor):
            yield from candidates(clang.children(cursor))
        elif kind in ("VAR_DECL", *clang.FUNCTIONS) and clang.is_definition(cursor):
            yield from () if clang.in_system_header(cursor) else (cursor,)


def exported(stores: Stores) -> Iterator[tuple[str, Stored]]:
    """Each holder, with what other files may find in it."""
    return ((key, each) for key in list(stores.into) for each in stores.reaching_from([key])[0] if each.symbol)


def holds_function(type_: ClangType) -> bool:
    return is_function(type_) or is_function(pointee(type_)) or (is_array(type_) and holds_function(pointee(type_)))


def _key(holder: clang.Cursor) -> str:
    if clang.kind_of(holder) == "PARM_DECL":
        function = holder.semantic_parent
        positions = (at for at, each in enumerate(function.get_arguments()) if clang.same(each, holder))
        return f"{function.get_usr()}#{next(positions, -1)}"
    return str(holder.get_usr())


def _holder(node: Node) -> clang.Cursor | None:
    node = node.bare
    if node.kind == "ARRAY_SUBSCRIPT_EXPR" or (node.kind == "UNARY_OPERATOR" and node.operator in ("*", "&")):
        return _holder(node.children[0])
    return node.referenced if node.kind in ("DECL_REF_EXPR", "MEMBER_REF_EXPR") else None


def _sources(value: Node) -> Iterator[clang.Cursor | str]:
    node = value.bare
    if node.kind in ("CONDITIONAL_OPERATOR", "INIT_LIST_EXPR", *_CASTS) or _designator(node) is not None:
        parts = node.children[1:] if node.kind == "CONDITIONAL_OPERATOR" else node.children
        yield from (source for part in parts if part.is_expression for source in _sources(part))
    elif (holder := _holder(node)) is not None and holds_function(holder.type):
        yield holder if clang.kind_of(holder) in clang.FUNCTIONS else _key(holder)


def _flows(node: Node) -> Iterator[tuple[clang.Cursor, Node]]:
    pairs: Iterable[tuple[clang.Cursor | None, Node | None]] = ()
    if node.operator == "=":
        pairs = [(_holder(node.children[0]), node.children[1])]
    elif node.kind == "VAR_DECL":
        pairs = [(node.cursor, node.initializer)]
    elif node.kind == "INIT_LIST_EXPR" and is_record(node.type):
        pairs = _members(node)
    elif node.kind == "CONSTRUCTOR":
        parts = zip(node.children, node.children[1:], strict=False)
        pairs = [(name.referenced, value) for name, value in parts if name.kind == "MEMBER_REF"]
    elif call := written(node):
        pairs = zip(call.declaration.get_arguments(), call.arguments, strict=False)
    return ((holder, value) for holder, value in pairs if holder is not None and value and holds_function(holder.type))


def _designator(value: Node) -> list[Node] | None:
    is_designated = value.kind == "UNEXPOSED_EXPR" and len(value.children) > 1
    return value.children[:-1] if is_designated else None


def _members(values: Node) -> list[tuple[clang.Cursor, Node]]:
    """As far as it is plain which member each value goes to. Of two values for one member, the later holds."""
    fields = list(clang.canonical(values.type).get_fields())
    names, at = [field.spelling for field in fields], 0
    found = {}
    for value in values.children:
        if designator := _designator(value):
            if len(designator) > 1 or designator[0].cursor.spelling not in names:
                return []
            at, value = names.index(designator[0].cursor.spelling), value.children[-1]
        if at >= len(fields) or not names[at].isidentifier():
            return []
        is_aggregate = is_array(fields[at].type) or is_record(fields[at].type)
        if is_aggregate and value.bare.kind not in ("INIT_LIST_EXPR", "STRING_LITERAL"):
            return []
        found[at], at = value, at + 1
    return [(fields[at], value) for at, value in found.items()]


def _constant_table(values: Node) -> clang.Cursor | None:
    variable = values.parent
    if values.kind != "INIT_LIST_EXPR" or variable is None or variable.kind != "VAR_DECL":
        return None
    type_ = clang.canonical(variable.type)
    is_struct = clang.kind_of(type_.get_declaration()) == "STRUCT_DECL"
    is_constant = is_struct and type_.is_const_qualified() and not type_.is_volatile_qualified()
    has_attribute = any(child.cursor._kind_id in range(400, 500) for child in variable.children)
    is_global = variable.cursor.linkage.name == "EXTERNAL"
    return variable.cursor if is_constant and is_global and not has_attribute else None
