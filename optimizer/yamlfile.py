"""Read a YAML file into a pydantic model, and remember the line of every value.

The values are built in one pass over libyaml's events, with an explicit stack. So a file that nests too deeply or
whose aliases expand too far is refused at the place where it passes the limit, before anything recurses over it.
"""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError

from optimizer.errors import InputError, nearest, suggestion

if TYPE_CHECKING:
    from pydantic_core import ErrorDetails

# Towards each limit, an alias counts as a copy of what it names.
MAX_BYTES = 4 * 2**20
MAX_DEPTH = 64
MAX_VALUES = 200_000
MAX_FAULTS = 1000
"""That `salvage` reports."""

M = TypeVar("M", bound=BaseModel)
Key = str | int
Place = tuple[int, int]
"""A line and a column."""

_LONGEST_NUMBER = 64  # Longer scalars are text: converting YAML's base-60 integers takes quadratic time.
_CONVERTED_TAGS = frozenset(f"tag:yaml.org,2002:{kind}" for kind in ("null", "bool", "int", "float"))
_LINE_BREAK = re.compile("\r\n|[\r\n\x85\u2028\u2029]")
# By the style of a scalar: what stands in the file for one character of its value. The group is for white space.
_CHARACTERS = {
    '"': re.compile(r"(\\(?:[ \ttnrvfNLP_]|$))|\\(?:x..|u....|U........|.)|\S"),
    "'": re.compile(r"''|\S"),
    "": re.compile(r"\S"),
}
_EXPECTED = {
    "bool": "true or false",
    "dict": "a mapping",
    "float": "a number",
    "int": "an integer",
    "list": "a list",
    "model": "a mapping",
    "string": "text",
    "tuple": "a list",
}


class Strict(BaseModel):
    """The base of every schema: immutable, and an unknown key is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


@dataclass(slots=True)
class _Node:
    """A value and its place. Under a key, the place is the key's."""

    value: Any
    line: int
    column: int
    text_line: int
    children: dict[Key, _Node] = field(default_factory=dict)
    values: int = 1
    characters: int = 0
    height: int = 0
    event: Any = None
    """Of a scalar."""

    def find(self, keys: Sequence[Key]) -> _Node:
        """Skips keys that are not in the file: defaults, and the union members in pydantic's locations."""
        node = self
        for key in keys:
            node = node.children.get(key, node)
        return node


@dataclass(frozen=True)
class Document(Generic[M]):
    """A validated file."""

    value: M
    path: Path
    digest: str
    _root: _Node = field(repr=False, compare=False)
    _data: bytes = field(default=b"", repr=False, compare=False)

    @cached_property
    def lines(self) -> list[str]:
        is_wide = self._data.startswith((b"\xff\xfe", b"\xfe\xff"))
        return _LINE_BREAK.split(self._data.decode("utf-16" if is_wide else "utf-8-sig"))

    def place(self, *keys: Key) -> Place:
        """As `line`, with the column."""
        node = self._root.find(keys)
        return node.line, node.column

    def places(self, *keys: Key) -> list[Place]:
        """Of each character of a text, through quotes, escapes and folded lines, and then of its end.

        White space stands just after what comes before it.
        """
        node = self._root.find(keys)
        if node.event is None:
            return [(node.line, node.column)]
        start, end, style = node.event.start_mark, node.event.end_mark, node.event.style
        is_quoted = style in ("'", '"')
        written: list[Place] = []
        for number, text in enumerate(self.lines[start.line : end.line + 1], start.line):
            first = text.find(style, start.column) + 1 if is_quoted else start.column
            last = end.column - is_quoted if number == end.line else len(text)
            found = _CHARACTERS[style if is_quoted else ""].finditer(text, first * (number == start.line), last)
            written += [(number + 1, each.start() + 1) for each in found if not each.lastindex]
        # Counted from the end, which passes over an anchor and the first line of a block.
        value = node.event.value
        solid = iter(written[len(written) - len("".join(value.split())) :])
        places, after = [], (start.line + 1, start.column + 1)
        for character in f"{value} ":
            places.append(after if character.isspace() else next(solid, after))
            after = after if character.isspace() else (places[-1][0], places[-1][1] + 1)
        return places

    def line(self, *keys: Key) -> int:
        """The line of the key or list item that `keys` lead to, or of its parent where the file leaves it out."""
        return self._root.find(keys).line

    def text_line(self, *keys: Key) -> int:
        """The line on which the value itself starts: for a `|` block, the one below its key."""
        return self._root.find(keys).text_line


def load(path: Path, model: type[M], *, may_be_empty: bool = False, data: bytes | None = None) -> Document[M]:
    """Raises InputError, with the line and the column, for every fault of the file. `data` stands for its content."""
    root = _root(path, data := _read(path) if data is None else data, may_be_empty=may_be_empty)
    try:
        return Document(model.model_validate(root.value), path, hashlib.sha256(data).hexdigest(), root, data)
    except ValidationError as failure:
        raise _explain(path, root, model, _weightiest(root, failure.errors())) from None


def salvage(path: Path, model: type[M], stand_ins: Mapping[str, Any]) -> tuple[Document[M] | None, list[InputError]]:
    """Every fault that `load` might report, and the sound rest of the file if that still makes sense.

    A misspelt key is read as the one that was meant. `stand_ins` has, by the key of a list, what takes the place of
    a faulty item.
    """
    try:
        root = _root(path, data := _read(path), may_be_empty=False)
    except InputError as refusal:
        return None, [refusal]
    faults: list[InputError] = []
    while True:
        try:
            return Document(model.model_validate(root.value), path, "", root, data), faults
        except ValidationError as failure:
            errors = failure.errors()
        if _is_other_version(first := _weightiest(root, errors)):
            return None, [_explain(path, root, model, first)]
        unknown = [error for error in errors if error["type"] == "extra_forbidden"]
        if len(errors) > MAX_FAULTS:
            return None, faults + [_explain(path, root, model, error) for error in (unknown or errors)[:MAX_FAULTS]]
        faults += [_explain(path, root, model, error) for error in unknown or errors]
        for error in unknown:
            _respell(root, model, error["loc"])
        for key, index in () if unknown else ((*error["loc"], "", "")[:2] for error in errors):
            if key not in stand_ins or not isinstance(index, int):
                return None, faults
            root.value[key][index] = stand_ins[str(key)]


def _root(path: Path, data: bytes, *, may_be_empty: bool) -> _Node:
    root = _parse(path, data)
    if root is None or root.value is None:
        if not may_be_empty:
            raise InputError(path, 1, "the file is empty", 1)
        return _Node({}, 1, 1, 1)
    return root


def _respell(root: _Node, model: type[BaseModel], keys: Sequence[Key]) -> None:
    parent, wrong = root.find(keys[:-1]), keys[-1]
    if wrong in parent.children:  # An alias may have led here before.
        value, node = parent.value.pop(wrong), parent.children.pop(wrong)
        if (right := nearest(str(wrong), _keys_beside(model, keys))) and right not in parent.children:
            parent.value[right], parent.children[right] = value, node


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as stream:
            data = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(path, 0, f"cannot read the file: {error.strerror}") from None
    if len(data) > MAX_BYTES:
        raise InputError(path, 0, f"the file is larger than the limit of {MAX_BYTES // 2**20} MiB")
    return data


def _parse(path: Path, data: bytes) -> _Node | None:
    try:
        return _Builder(path, data).build()
    except yaml.MarkedYAMLError as error:
        cause = f"invalid YAML: {error.problem}"
        if error.context and error.context_mark:
            cause += f" ({error.context} that starts on line {error.context_mark.line + 1})"
        line, column = (mark.line + 1, mark.column + 1) if (mark := error.problem_mark) else (0, 0)
        raise InputError(path, line, cause + _invisible_cause(data, line), column) from None
    except yaml.reader.ReaderError as error:
        line = data.count(b"\n", 0, error.position) + 1
        column = error.position - data.rfind(b"\n", 0, error.position)
        raise InputError(path, line, f"not valid UTF-8 text: {error.reason}", column) from None


def _invisible_cause(data: bytes, line: int) -> str:
    """Names white space that looks right in an editor. libyaml may trip over it only on the next line."""
    for number, text in enumerate(data.splitlines()[:line], start=1):
        if number == line and text.lstrip(b" ").startswith(b"\t"):
            return "; indent with spaces, not tabs"
        if number >= line - 1 and "\N{NO-BREAK SPACE}".encode() in text:
            return f"; line {number} holds a no-break space"
    return ""


@dataclass(slots=True)
class _Open:
    """A list or mapping whose end has not come yet, and the key that waits for its value."""

    node: _Node
    anchor: str | None
    key: _Node | None = None


class _Builder:
    """Turns events into nodes."""

    def __init__(self, path: Path, data: bytes) -> None:
        self.path = path
        self.loader: Any = yaml.CSafeLoader(data)
        self.anchors: dict[str, _Node] = {}
        self.stack: list[_Open] = []
        self.root: _Node | None = None
        self.values = 0
        self.characters = 0

    def build(self) -> _Node | None:
        while (event := self.loader.get_event()) is not None:
            line, column = event.start_mark.line + 1, event.start_mark.column + 1
            if isinstance(event, yaml.ScalarEvent):
                node = _Node(event.value, line, column, line + (event.style in ("|", ">")), characters=len(event.value))
                node.event = event
                self._admit(node, event.tag)
                if "\0" in event.value:
                    raise self._refuse(node, "the text holds a NUL; for a plain backslash, use single quotes")
                if event.implicit[0] and node.characters <= _LONGEST_NUMBER and not self._expects_key():
                    node.value = self._convert(node)
                self._add(node, event.anchor)
            elif isinstance(event, yaml.CollectionStartEvent):
                node = _Node({} if isinstance(event, yaml.MappingStartEvent) else [], line, column, line, height=1)
                self._admit(node, event.tag)
                self.stack.append(_Open(node, event.anchor))
            elif isinstance(event, yaml.CollectionEndEvent):
                done = self.stack.pop()
                self._add(done.node, done.anchor)
            elif isinstance(event, yaml.AliasEvent):
                if (named := self.anchors.get(event.anchor or "")) is None:
                    cause = f"`*{event.anchor}` names no anchor; put text that starts with `*` in quotes"
                    raise InputError(self.path, line, cause, column)
                node = replace(named, line=line, column=column)
                self._admit(node, None)
                self._add(node, None)
            elif isinstance(event, yaml.DocumentStartEvent) and self.root is not None:
                raise InputError(self.path, line, "a second YAML document starts here; a file holds one", column)
        return self.root

    def _refuse(self, node: _Node, cause: str) -> InputError:
        return InputError(self.path, node.line, cause, node.column)

    def _admit(self, node: _Node, tag: str | None) -> None:
        self.values += node.values
        self.characters += node.characters
        if tag is not None:
            raise self._refuse(node, "YAML tags are not supported; put text that starts with `!` in quotes")
        if self.values > MAX_VALUES:
            raise self._refuse(node, f"the file passes the limit of {MAX_VALUES:,} values, with aliases expanded")
        if self.characters > MAX_BYTES:
            raise self._refuse(node, f"the file passes the limit of {MAX_BYTES // 2**20} MiB, with aliases expanded")
        if len(self.stack) + node.height > MAX_DEPTH:
            raise self._refuse(node, f"the nesting passes the limit of {MAX_DEPTH} levels")

    def _expects_key(self) -> bool:
        return bool(self.stack) and self.stack[-1].key is None and isinstance(self.stack[-1].node.value, dict)

    def _convert(self, node: _Node) -> Any:
        tag = self.loader.resolve(yaml.ScalarNode, node.value, (True, False))
        if tag not in _CONVERTED_TAGS:
            return node.value
        try:
            return self.loader.construct_object(yaml.ScalarNode(tag, node.value))
        except ValueError:
            raise self._refuse(node, "this is not a valid number") from None

    def _add(self, node: _Node, anchor: str | None) -> None:
        if anchor is not None:
            self.anchors[anchor] = node
        if not self.stack:
            self.root = node
            return
        top = self.stack[-1]
        parent = top.node
        parent.values += node.values
        parent.characters += node.characters
        parent.height = max(parent.height, node.height + 1)
        if isinstance(parent.value, list):
            parent.children[len(parent.value)] = node
            parent.value.append(node.value)
        elif top.key is not None:
            node.line, node.column = top.key.line, top.key.column
            parent.children[top.key.value] = node
            parent.value[top.key.value] = node.value
            top.key = None
        elif not isinstance(node.value, str):
            raise self._refuse(node, "a key must be text")
        elif first := parent.children.get(node.value):
            raise self._refuse(node, f"duplicate key `{node.value}`, first given on line {first.line}")
        else:
            top.key = node


def _weightiest(root: _Node, errors: list[ErrorDetails]) -> ErrorDetails:
    """Another version explains all other errors, and a misspelt key explains a missing one."""

    def rank(error: ErrorDetails) -> tuple[bool, bool, int]:
        return not _is_other_version(error), error["type"] != "extra_forbidden", root.find(error["loc"]).line

    return min(errors, key=rank)


def _is_other_version(error: ErrorDetails) -> bool:
    return error["loc"] == ("format",) and error["type"] == "literal_error"


def _explain(path: Path, root: _Node, model: type[BaseModel], error: ErrorDetails) -> InputError:
    node = root.find(error["loc"])
    return InputError(path, node.line, _cause(error, _subject(root, error["loc"]), model), node.column)


def _subject(root: _Node, keys: Sequence[Key]) -> str:
    node, subject = root, "the file"
    for key in keys:
        if key in node.children:
            node = node.children[key]
            subject = f"`{key}`" if isinstance(key, str) else f"item {key + 1} of {subject}"
    return subject


def _cause(error: ErrorDetails, subject: str, model: type[BaseModel]) -> str:
    kind, keys, context = error["type"], error["loc"], error.get("ctx", {})
    found = _describe(error["input"])
    if kind == "extra_forbidden":
        if hint := suggestion(str(keys[-1]), known := _keys_beside(model, keys)):
            return f"unknown key `{keys[-1]}`{hint}"
        return f"unknown key `{keys[-1]}`" + (f"; the keys here are {', '.join(known)}" if known else "")
    if kind == "missing" and isinstance(keys[-1], str):
        return f"{subject} lacks the key `{keys[-1]}`"
    if kind == "literal_error" and keys == ("format",):
        hint = ", written without quotes" if isinstance(error["input"], str) else ""
        return f"unsupported format {found}; this version of annopt reads format {context['expected']}{hint}"
    if kind == "literal_error":
        hint = suggestion(str(error["input"]), re.findall(r"'(.*?)'", context["expected"]))
        return f"{subject} must be {context['expected']}, not {found}{hint}"
    if kind == "value_error":
        return str(context["error"])
    expected, _, fault = kind.partition("_")
    if expected in _EXPECTED and fault in ("type", "parsing", "from_float"):
        hint = "; put it in quotes" if expected == "string" and error["input"] is not None else ""
        return f"{subject} must be {_EXPECTED[expected]}, not {found}{hint}"
    return f"{subject}: {error['msg'][0].lower()}{error['msg'][1:]}"


def _describe(value: object) -> str:
    match value:
        case None:
            return "empty"
        case dict():
            return "a mapping"
        case list():
            return "a list"
        case _:
            text = repr(value)
            return text if len(text) <= 40 else f"{text[:37]}..."


def _keys_beside(model: type[BaseModel], keys: Sequence[Key]) -> list[str]:
    schema = _schema(model)
    return sorted(set(_known_keys(schema, keys[:-1], schema.get("$defs", {}))))


@cache
def _schema(model: type[BaseModel]) -> dict[str, Any]:
    return model.model_json_schema()


def _known_keys(schema: dict[str, Any], keys: Sequence[Key], definitions: dict[str, Any]) -> Iterator[str]:
    """The keys that a JSON Schema allows in the mapping that `keys` lead to."""
    if "$ref" in schema:
        yield from _known_keys(definitions[schema["$ref"].rpartition("/")[2]], keys, definitions)
    elif members := schema.get("anyOf") or schema.get("oneOf"):
        for member in members:
            yield from _known_keys(member, keys, definitions)
    elif not keys:
        yield from schema.get("properties", ())
    elif isinstance(keys[0], int):
        yield from _known_keys(schema.get("items", {}), keys[1:], definitions)
    else:
        inner = schema.get("properties", {}).get(keys[0]) or schema.get("additionalProperties")
        # A key that the schema lacks is pydantic's label for a union member.
        yield from _known_keys(inner if isinstance(inner, dict) else schema, keys[1:], definitions)
