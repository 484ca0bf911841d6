"""libclang's types as the IR's."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from optimizer.frontend import clang
from optimizer.frontend.models import Model, Role
from optimizer.frontend.spellings import is_function, spelling_of
from optimizer.ir.lists import POSITION, RANGE
from optimizer.ir.types import VOID, Code, Complex, Field, Int, Other, Pointer, Real, Record, Span, Type

ClangType = Any

# By CXTypeKind. The bindings raise on kinds that they do not know, so the numbers are read raw.
_VOID, _BOOL, _POINTER, _REFERENCE, _RECORD, _ENUM, _TYPEDEF, _ELABORATED = 2, 3, 101, 103, 105, 106, 107, 119
_CONSTANT_ARRAY, _NULLPTR, _COMPLEX, _MEMBER_POINTER = 112, 24, 100, 117
_ARRAYS = (_CONSTANT_ARRAY, 114, 115)
_NAMELESS = re.compile(r"c:@S@[^@]+@\d+")
_OWN_FILE = re.compile(r"^c:([^@]+)(@[SU]@\1@)")
"""The key of a struct with no name starts with its file, unless that is read as a system header."""
_UNSIGNED = {4: "char", 5: "unsigned char", 8: "unsigned short", 9: "unsigned", 10: "unsigned long"}
_UNSIGNED |= {11: "unsigned long long"}
_SIGNED = {13: "char", 14: "signed char", 16: "short", 17: "int", 18: "long", 19: "long long"}
_REALS = {21: Real("float", 32), 22: Real("double", 64)}


class Unsupported(Exception):
    """The IR has no form for something."""

    def __init__(self, cause: str, code: str = "unmodelled") -> None:
        super().__init__(cause)
        self.cause = cause
        self.code = code


def is_array(type_: ClangType) -> bool:
    return clang.canonical(type_)._kind_id in _ARRAYS


def is_reference(type_: ClangType) -> bool:
    return bool(clang.canonical(type_)._kind_id == _REFERENCE)


def is_record(type_: ClangType) -> bool:
    return bool(clang.canonical(type_)._kind_id == _RECORD)


def is_plain_struct(type_: ClangType) -> bool:
    """Whether a copy of it is a copy of its members' bytes."""
    return is_record(type_) and clang.canonical(type_).is_pod() and has_only_members(type_)


def has_only_members(type_: ClangType) -> bool:
    """Whether it has no base, and leaves its copies, its moves and its end to the compiler."""
    if not is_record(type_):
        return False
    declaration = clang.canonical(type_).get_declaration()
    parts = clang.children(declaration)
    if (template := clang.template_of(declaration)) is not None:
        parts += clang.children(template)
    return not any(map(_is_special, parts))


def _is_special(member: clang.Cursor) -> bool:
    kind = clang.kind_of(member)
    if kind == "CONSTRUCTOR":
        return bool(member.is_copy_constructor() or member.is_move_constructor())
    if kind == "CXX_METHOD":
        return bool(member.is_copy_assignment_operator_method() or member.is_move_assignment_operator_method())
    return kind in ("DESTRUCTOR", "CXX_BASE_SPECIFIER")


def pointee(type_: ClangType) -> ClangType:
    canonical = clang.canonical(type_)
    return canonical.element_type if canonical._kind_id in _ARRAYS else canonical.get_pointee()


def has_rows(type_: ClangType) -> bool:
    """Whether it is an array of arrays, or a pointer to arrays."""
    return is_array(pointee(type_))


def has_values(type_: ClangType) -> bool:
    """Whether it is an instance of a class template with a number among its arguments, or leads to one."""
    type_ = clang.canonical(type_)
    if type_._kind_id in (_POINTER, _REFERENCE):
        return has_values(type_.get_pointee())
    count = type_.get_num_template_arguments() if type_._kind_id == _RECORD else 0
    return any(not (each := type_.get_template_argument_type(at))._kind_id or has_values(each) for at in range(count))


def scalars_in(type_: ClangType) -> int | None:
    """1 for what is no array; None for an array of variable length."""
    count, type_ = 1, clang.canonical(type_)
    while type_._kind_id == _CONSTANT_ARRAY:
        count, type_ = count * type_.element_count, type_.element_type
    return None if type_._kind_id in _ARRAYS else count


def _is_folded(variable: clang.Cursor) -> bool:
    return is_array(variable.type) or bool(clang.canonical(variable.type).is_const_qualified())


class TypeTable:
    def __init__(
        self,
        *,
        is_cxx: bool,
        may_alias: Callable[[clang.Cursor], bool],
        model: Callable[[clang.Cursor], Model | None],
        role: Callable[[clang.Cursor], Role],
    ) -> None:
        """`may_alias` says whether generated code may use the name of a typedef. `model` and `role` take a class."""
        self.stand_ins: dict[int, tuple[Record, Model | None]] = {}
        """In meanings: the program's type that each struct stands for."""
        self.declarations: dict[Record, clang.Cursor] = {}
        self._model, self._role = model, role
        self._models: dict[int, Model | None] = {}
        self._is_cxx = is_cxx
        self._may_alias = may_alias
        self._known: dict[int, tuple[Type, frozenset[Span]]] = {}
        self._constants: dict[bytes, frozenset[Span]] = {}

    def convert(self, type_: ClangType, relies_on: set[Span]) -> Type:
        """Adds the project's typedefs that the type goes through to `relies_on`."""
        key = type_.data[0]
        if key not in self._known:
            spans: set[Span] = set()
            self._known[key] = (self._convert(type_, spans), frozenset(spans))
        converted, found = self._known[key]
        relies_on |= found
        return converted

    def model(self, type_: ClangType) -> Model | None:
        if not (self._is_cxx and is_record(type_)):
            return None
        declaration = clang.canonical(type_).get_declaration()
        if (key := clang.identity(declaration)) not in self._models:
            self._models[key] = self._model(declaration)
        return self._models[key]

    def is_iterator(self, type_: ClangType) -> bool:
        model = self.model(type_)
        wrapped = clang.canonical(type_).get_template_argument_type(0) if model and model.pointer else None
        return wrapped is not None and wrapped._kind_id == _POINTER

    def role(self, type_: ClangType) -> Role:
        """A pair is a range only if it holds two iterators."""
        role = self._role(clang.canonical(type_).get_declaration()) if self._is_cxx and is_record(type_) else Role()
        if role.kind == "ranges":
            type_ = clang.canonical(type_)
            ends = [type_.get_template_argument_type(at) for at in range(type_.get_num_template_arguments())]
            moves = ends and (self.role(ends[0]).kind in ("iterators", "counters") or self.is_iterator(ends[0]))
            if not moves or any(each != ends[0] for each in ends):
                return Role()
        return role

    def is_listed(self, type_: ClangType) -> bool:
        """Whether it is an iterator, a descriptor or a range of some library's `lists`."""
        return self.role(type_).kind in ("iterators", "counters", "descriptors", "ranges")

    def stands_in(self, type_: ClangType) -> bool:
        return clang.identity(clang.canonical(type_).get_declaration()) in self.stand_ins

    def constants(self, holder: clang.Cursor) -> frozenset[Span]:
        """The text of `holder`, and of the declarations that the compiler folds into it."""
        if (key := bytes(holder)) not in self._constants:
            found: dict[bytes, Span] = {}
            pending = [holder]
            while pending:
                cursor = pending.pop()
                if not clang.in_system_header(cursor) and bytes(cursor) not in found:
                    found[bytes(cursor)] = clang.span_of(cursor)
                    pending += _deciding(cursor, is_root=True)
                    pending += (each for part in clang.descendants(cursor) for each in _deciding(part, is_root=False))
            self._constants[key] = frozenset(found.values())
        return self._constants[key]

    def template_values(self, function: clang.Cursor, name: clang.Cursor | None) -> set[Span]:
        """The text that may have given numbers to the template of a call: their defaults, and its angle brackets."""
        templates = (clang.template_of(each) for each in (function, function.semantic_parent))
        parts = [part for template in templates if template is not None for part in clang.children(template)]
        holders = [part for part in parts if clang.kind_of(part) == "TEMPLATE_NON_TYPE_PARAMETER"]
        return set().union(*map(self.constants, [*holders, name] if holders and name else holders))

    def field(self, declaration: clang.Cursor, relies_on: set[Span]) -> Field:
        owner = declaration.semantic_parent
        if declaration.is_bitfield() or clang.kind_of(owner) == "UNION_DECL" or not declaration.spelling.isidentifier():
            raise Unsupported("it uses a union, a bit-field or an unnamed member")
        record = self.convert(owner.type, relies_on)
        if record == RANGE:
            return Field(declaration.spelling, RANGE)
        if not isinstance(record, Record) or self.is_iterator(declaration.type) or self.is_listed(declaration.type):
            raise Unsupported(f"it uses the member `{declaration.spelling}`, whose type is not modelled")
        if model := self.stand_ins.get(clang.identity(owner), (None, None))[1]:
            if declaration.spelling not in model.members:
                raise Unsupported(f"`{model.name}` lacks `{declaration.spelling}` among its `members`")
            getter = Field(model.members[declaration.spelling], record, is_getter=True)
            if clang.canonical(declaration.type)._kind_id != _POINTER:
                return getter
            count = replace(getter, name=model.members[model.count]) if model.count else None
            return replace(getter, swap=model.swap, count=count, is_inline=model.is_inline)
        relies_on |= self.constants(declaration)
        access = declaration.access_specifier.name.lower()
        field = Field(declaration.spelling, record, access if access in ("private", "protected") else "public")
        field = replace(field, length=scalars_in(declaration.type) or 0) if is_array(declaration.type) else field
        return replace(field, is_getter=True, is_reference=True) if is_reference(declaration.type) else field

    def _convert(self, type_: ClangType, spans: set[Span]) -> Type:
        canonical = clang.canonical(type_)
        if canonical.is_volatile_qualified():
            return Other("volatile")
        kind = type_._kind_id
        if kind == _ELABORATED:
            return self.convert(type_.get_named_type(), spans)
        if kind == _TYPEDEF:
            declaration = type_.get_declaration()
            if any(child._kind_id in range(400, 500) for child in clang.children(declaration)):
                return Other(type_.spelling)  # An attribute, such as `may_alias`.
            if has_rows(declaration.underlying_typedef_type) or is_array(type_) or has_values(type_):
                spans |= self.constants(declaration)
            elif not clang.in_system_header(declaration):
                spans.add(clang.span_of(declaration))
            meant = self.convert(declaration.underlying_typedef_type, spans)
            plain = not clang.canonical(declaration.underlying_typedef_type).is_const_qualified()
            if isinstance(meant, Real) or (isinstance(meant, Int) and not meant.enum):
                return replace(meant, alias=declaration.spelling) if plain and self._may_alias(declaration) else meant
            return _named_through(meant, declaration)
        if kind in (_POINTER, _REFERENCE, *_ARRAYS):
            target = type_.element_type if kind in _ARRAYS else type_.get_pointee()
            const = canonical.is_const_qualified() if kind in _ARRAYS else False
            converted = self.convert(target, spans)
            if is_function(target) and kind != _POINTER:
                return Other(type_.spelling)
            if is_function(target):
                return converted
            if is_array(target):
                return (
                    replace(converted, const=const or converted.const) if isinstance(converted, Pointer) else converted
                )
            if (
                (isinstance(converted, Int) and converted.enum)
                or self.is_iterator(target)
                or self.role(target).kind == "counters"
            ):
                return Other(type_.spelling)
            return Pointer(converted, const or clang.canonical(target).is_const_qualified())
        if is_function(type_) and not canonical.is_function_variadic():
            signature = tuple(self.convert(each, spans) for each in (type_.get_result(), *canonical.argument_types()))
            return Pointer(Code(signature, *(spelling_of(type_) or ("", frozenset()))))
        if self._is_cxx and canonical._kind_id == _RECORD:
            for at in range(type_.get_num_template_arguments()):
                if (argument := type_.get_template_argument_type(at))._kind_id:
                    self.convert(argument, spans)
            if self.is_iterator(canonical) or self.role(canonical).kind == "counters":
                return self.convert(canonical.get_template_argument_type(0), spans)
            if self.is_listed(canonical):
                return RANGE if self.role(canonical).kind == "ranges" else POSITION
        return self._basic(type_) if kind == canonical._kind_id else self.convert(canonical, spans)

    def _basic(self, type_: ClangType) -> Type:
        kind = type_._kind_id
        if kind in _REALS:
            return _REALS[kind]
        if kind in _SIGNED or kind in _UNSIGNED:
            return Int((_SIGNED | _UNSIGNED)[kind], 8 * type_.get_size(), kind in _SIGNED)
        if kind == _BOOL:
            return Int("bool" if self._is_cxx else "_Bool", 1, signed=False)
        if kind == _COMPLEX and (part := _REALS.get(type_.element_type._kind_id)):
            return Complex(f"{part.name} _Complex", f"{part.name} _Complex", part=part)
        declaration = type_.get_declaration()
        if kind == _ENUM and not declaration.is_scoped_enum():
            underlying = self.convert(declaration.enum_type, set())
            return replace(underlying, enum=True, alias="") if isinstance(underlying, Int) else underlying
        if kind == _RECORD:
            return self._record(declaration.get_definition() or declaration)
        return VOID if kind == _VOID else Pointer(VOID) if kind == _NULLPTR else Other(type_.spelling)

    def _record(self, declaration: clang.Cursor) -> Record:
        if stand_in := self.stand_ins.get(clang.identity(declaration)):
            return stand_in[0]
        name = clang.canonical(declaration.type).spelling.replace("(anonymous namespace)::", "")
        parent = declaration.semantic_parent
        local = clang.kind_of(parent) not in ("TRANSLATION_UNIT", "NAMESPACE", "LINKAGE_SPEC", "UNEXPOSED_DECL")
        is_hidden = local and declaration.access_specifier.name != "PUBLIC"
        defined = clang.span_of(declaration)
        if "(" in name or is_hidden:
            name = ""
        elif "<" in name and not self._has_plain_arguments(declaration.type):
            own = self._own_arguments(declaration.type) if clang.in_system_header(declaration) and not local else None
            main = declaration.translation_unit.spelling
            name = "" if own is None else f"::{name}"
            defined = max(own or (defined,), key=lambda span: (span.file == main, span.end))
        elif self._is_cxx:
            name = f"::{name}"
        record = Record(_OWN_FILE.sub(r"c:\2", declaration.get_usr()), name, defined)
        if self._is_cxx and (part := _standard_part(declaration)):
            record = Complex(record.key, f"::std::complex<{part.name}>", record.defined, part=part)
        self.declarations[record] = declaration
        return record

    def _has_plain_arguments(self, instance: ClangType) -> bool:
        """Whether all that its name holds can be named wherever its template can."""
        instance = clang.canonical(instance)
        arguments = [instance.get_template_argument_type(at) for at in range(instance.get_num_template_arguments())]
        return bool(arguments) and all(
            (is_record(each) and clang.in_system_header(each.get_declaration()) and self._has_plain_arguments(each))
            or each._kind_id in (0, _BOOL, *_SIGNED, *_UNSIGNED, *_REALS)
            for each in arguments
        )

    def _own_arguments(self, type_: ClangType) -> list[Span] | None:
        """Where the program defines the classes in the name of a library's type. None if one cannot be named."""
        type_ = clang.canonical(type_)
        kind, declaration = type_._kind_id, type_.get_declaration()
        if kind in (0, _VOID, _BOOL, *_SIGNED, *_UNSIGNED, *_REALS):
            return []
        if kind in (_POINTER, _REFERENCE, _MEMBER_POINTER):
            parts = [type_.get_pointee(), *([type_.get_class_type()] if kind == _MEMBER_POINTER else ())]
        elif kind in (_RECORD, _ENUM) and clang.in_system_header(declaration):
            if clang.kind_of(declaration.semantic_parent) != "NAMESPACE":
                return None
            parts = [type_.get_template_argument_type(at) for at in range(type_.get_num_template_arguments())]
        else:
            record = self.convert(type_, set())
            return [record.defined] if isinstance(record, Record) and record.name and record.defined else None
        found = list(map(self._own_arguments, parts))
        return None if None in found else [span for own in found for span in own or ()]


def _named_through(meant: Type, typedef: clang.Cursor) -> Type:
    """The struct of `typedef struct { ... } *Handle` has no other name."""
    is_global = clang.kind_of(typedef.semantic_parent) in ("TRANSLATION_UNIT", "LINKAGE_SPEC")
    match meant:
        case Pointer(Record(key, "") as record) if is_global and _NAMELESS.fullmatch(key):
            named = replace(record, name=f"__typeof__(*({typedef.spelling})0)", defined=clang.span_of(typedef))
            return replace(meant, target=named)
    return meant


def _standard_part(class_: clang.Cursor) -> Real | None:
    """The `T` of a `std::complex<T>`."""
    if class_.spelling != "complex" or clang.qualified(class_) != "std::complex":
        return None
    return _REALS.get(clang.canonical(clang.canonical(class_.type).get_template_argument_type(0))._kind_id)


def _deciding(part: clang.Cursor, *, is_root: bool) -> list[clang.Cursor]:
    """The declarations that may give a number to this part of a constant or of a type."""
    used = part.referenced if clang.kind_of(part) in ("DECL_REF_EXPR", "TYPE_REF", "TEMPLATE_REF") else None
    if used is None:
        return []
    kind = clang.kind_of(used)
    if kind == "ENUM_CONSTANT_DECL":
        return [used.semantic_parent]
    if kind in ("STRUCT_DECL", "CLASS_DECL", "CLASS_TEMPLATE"):
        parts = clang.children(used.get_definition() or used)
        return [each for each in parts if clang.kind_of(each) in ("CXX_BASE_SPECIFIER", "TEMPLATE_NON_TYPE_PARAMETER")]
    if kind in clang.FUNCTIONS:
        return [definition] if not is_root and (definition := used.get_definition()) else []
    is_alias = kind in ("TYPEDEF_DECL", "TYPE_ALIAS_DECL", "TYPE_ALIAS_TEMPLATE_DECL")
    return [used] if is_alias or (kind == "VAR_DECL" and _is_folded(used)) else []
