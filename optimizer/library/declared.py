"""The annotations at a file's own declarations, as annotation files whose lines are those of the C file."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from optimizer import yamlfile
from optimizer.errors import InputError
from optimizer.frontend.lexicon import OVERLAP
from optimizer.frontend.names import Names
from optimizer.frontend.notes import Item, notes_in
from optimizer.frontend.surroundings import Declarations, Declared, Needs
from optimizer.frontend.typetable import Unsupported
from optimizer.library.schema import AnnotationFile, Entry

_CLAUSES = ("requires", "covers", "usually")
_IMPLIED = ("name", "names", "variants")


@dataclass(frozen=True)
class Annotated:
    function: Declared
    items: tuple[Item, ...]

    @property
    def line(self) -> int:
        return self.items[0].line


@dataclass(frozen=True)
class DeclaredFile:
    document: yamlfile.Document[AnnotationFile]
    functions: tuple[tuple[Declared, Needs], ...]
    """For each entry."""


def declared_in(names: Names, file: str) -> list[DeclaredFile]:
    """One for the meanings in C, and one for those that are templates."""
    if not (notes := notes_in(names.unit.text_of(file), file, Entry.model_fields)):
        return []
    declarations = Declarations(names, file)
    found: dict[object, Annotated] = {}
    for note in notes:
        function = declarations.after(note.end, note.items[0].line)
        earlier = found.get(function.identity, Annotated(function, ()))
        found[function.identity] = Annotated(function, earlier.items + note.items)
    _check_overloads(list(found.values()), file)
    kinds = ([each for each in found.values() if each.function.is_template == is_cxx] for is_cxx in (False, True))
    return [_translated(entries, Path(file)) for entries in kinds if entries]


def _check_overloads(entries: Sequence[Annotated], file: str) -> None:
    """A call fits a meaning whatever the signs of its integers, and with further integers at its end."""
    for at, entry in enumerate(entries):
        for other in (each for each in entries[:at] if each.function.name == entry.function.name):
            if all(one == two for one, two in zip(entry.function.shape, other.function.shape, strict=False)):
                cause = (
                    f"calls of this `{entry.function.name}` cannot be told from those of the one on line {other.line}"
                )
                raise InputError(file, entry.line, cause)


def _translated(entries: Sequence[Annotated], path: Path) -> DeclaredFile:
    """YAML's flow style allows any line breaks, so each value can stand on the line where the user wrote it."""
    parts: list[tuple[int, str]] = []
    functions = []
    for entry in entries:
        function = entry.function
        parts.append((entry.line, f"{'}, ' * bool(parts)}{{name: {_quoted(function.name)}"))
        for key, group in groupby(entry.items, key=lambda item: item.key):
            parts += _key(key, list(group), function, path)
        code = (item.value for item in entry.items if item.key in (*_CLAUSES, "means"))
        functions.append((function, function.needs("\n".join(code))))
    prelude = "\n".join(line for _, needs in functions for line in needs.lines)
    language = "c++" if entries[0].function.is_template else "c"
    head = f"format: 1, library: {json.dumps(path.name)}, language: {language}, prelude: {json.dumps(prelude)}"
    pieces, line = [], 1
    for wanted, text in [(entries[0].line, f"{{{head}, functions: ["), *parts]:
        pieces += ["\n" * (wanted - line), text]
        line = max(line, wanted) + text.count("\n")
    try:
        document = yamlfile.load(path, AnnotationFile, data="".join([*pieces, "\n}]}"]).encode())
    except InputError as error:
        raise InputError(path, error.line, error.cause) from None
    return DeclaredFile(document, tuple(functions))


def _key(key: str, items: Sequence[Item], function: Declared, path: Path) -> Iterator[tuple[int, str]]:
    first = items[0]
    if key in _IMPLIED:
        raise InputError(path, first.line, f"an annotation at a declaration is for that function, and takes no `{key}`")
    if empty := next((item for item in items if not item.value.strip(" \t\n|")), None):
        raise InputError(path, empty.line, f"`{key}` has no value")
    if key in _CLAUSES:
        yield first.line, f", {key}: ["
        for line, clause in (each for item in items for each in _clauses(item)):
            yield line, f"{_quoted(function.adapted(clause, is_overlap=bool(OVERLAP.match(clause))))}, "
        yield items[-1].line, "]"
        return
    for item in items:
        value = _quoted(_meaning(item, function, path)) if key == "means" else item.value.rstrip()
        yield item.line, f", {key}: {value}"


def _clauses(item: Item) -> Iterator[tuple[int, str]]:
    """`;` parts them. So do the commas of a `[...]` list and the dashes of a block list, as in YAML."""
    text = item.value
    if text.lstrip().startswith("[") and text.rstrip().endswith("]"):
        depth, characters = 0, []
        for character in text:
            depth -= character in ")]"
            characters.append(";" if (character, depth) in (("[", 0), ("]", 0), (",", 1)) else character)
            depth += character in "(["
        text = "".join(characters)
    elif re.match(r"[ \t]*\n\s*- ", text):
        text = re.sub(r"(?m)^[ \t]*- ", ";", text)
    for part in re.finditer(r"[^;\s][^;]*", text):
        clause = " ".join(re.sub(r"//.*", "", part[0]).split())
        yield item.line + text.count("\n", 0, part.start()), re.sub(r'^"(.*)"$', r"\1", clause)


def _meaning(item: Item, function: Declared, path: Path) -> str:
    """The user gives the statements alone, or a whole definition."""
    text, last = re.sub(r"^[ \t]*\|", "", item.value), function.name.rpartition("::")[2]
    try:
        head = function.head()
    except Unsupported as why:
        raise InputError(path, item.line, f"`{function.name}` needs an annotation file, as {why.cause}") from None
    if not (whole := re.match(rf"[\w\s*:]*[\s*]((?:\w+::)*{last})\s*\([^;{{}}]*\)\s*(?=\{{)", text)):
        return f"{head} {{{function.adapted(text)}\n}}"
    if function.is_template or "&" in whole[0]:
        return head + "\n" * whole[0].count("\n") + function.adapted(text[whole.end() :])
    return text[: whole.start(1)] + function.name + text[whole.end(1) :]


def _quoted(text: str) -> str:
    return json.dumps(text.replace("$", "$$"), ensure_ascii=False)
