"""The uses that test a C++ file: those of its exercises, and a call of each of its plain functions."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from string import Template

from optimizer.errors import InputError
from optimizer.frontend.text import COMMENT
from optimizer.library.catalog import Catalog, Class, Library, Routine
from optimizer.library.testing import EntryTesting

RESULT = "annopt_result"
_EFFECTS_ONLY = "effects only, which `annopt annotation lint` checks"
_NUMBER = r"(?:(?:const|unsigned|signed|char|short|int|long|float|double|bool|(?:std::)?(?:size|ptrdiff)_t)\b\s*)+"
_PARAMETER = re.compile(rf"(?P<type>{_NUMBER})(?P<mark>[*&]?)\s*(?:const\s+)?(?P<name>\w+)(?P<array>\s*\[\w*])?")
_HEAD = re.compile(
    rf"\s*(?:(?:inline|static|constexpr)\s+)*(?P<result>void\s+|{_NUMBER})\w+\s*\((?P<parameters>[^()]*)\)\s*"
)
_SAME = re.compile(r"same_or_disjoint\s*\(\s*(\w+)\s*,\s*(\w+)\s*\)")


@dataclass(frozen=True)
class Subject:
    """What gets a verdict: one variant of an entry or of a type."""

    name: str
    line: int
    means: str
    skip: str = ""
    tolerance: float | None = None

    @staticmethod
    def of(routine: Routine) -> Subject:
        testing = routine.entry.testing or EntryTesting()
        skip = _EFFECTS_ONLY if routine.effects else routine.filled(testing.skip).strip()
        return Subject(routine.name, routine.line, routine.means, skip, testing.tolerance)

    @staticmethod
    def of_type(type_: Class) -> Subject:
        return Subject(type_.model.name, type_.line, type_.means)


@dataclass(frozen=True)
class Text:
    """C++, and the line of the annotation file on which it starts."""

    text: str
    line: int


@dataclass(frozen=True)
class Use:
    text: str
    line: int
    arguments: Text
    before: Text
    after: Text
    variant: str = ""
    """The values of its placeholders."""
    routine: Routine | None = None
    """The plain function that it calls, if it comes from no exercise."""
    prototype: str = ""
    """Of that function."""

    @property
    def subject(self) -> Subject | None:
        return Subject.of(self.routine) if self.routine else None

    @property
    def shown(self) -> str:
        return " ".join(self.text.removeprefix(f"*{RESULT} = ").removeprefix("::").split())


def subjects_of(library: Library, catalog: Catalog) -> list[Subject]:
    types = (Subject.of_type(each) for each in catalog.types.values() if each.library == library and each.means)
    found = [*types, *map(Subject.of, _routines(library, catalog)), *listed_subjects(library)]
    return sorted(dict.fromkeys(found), key=lambda each: each.line)


def listed_subjects(library: Library) -> list[Subject]:
    return [Subject(name, line, "") for name, (line, _) in library.listed.items()]


def uses_of(library: Library, catalog: Catalog) -> list[Use]:
    return [*_exercised(library), *(use for routine in _routines(library, catalog) for use in _calls(routine))]


def _routines(library: Library, catalog: Catalog) -> list[Routine]:
    every = [*catalog.templates_of(library), *catalog.templates_of(library, internal=True)]
    return list(dict.fromkeys(every))


def _exercised(library: Library) -> Iterator[Use]:
    testing = library.document.value.testing
    for index, exercise in enumerate(testing.exercises if testing else ()):
        for values in exercise.variants or ({},):
            variant = ", ".join(f"{name} = {value}" for name, value in values.items())
            arguments, before, after = (
                _filled(library, getattr(exercise, key), values, index, key) for key in ("arguments", "before", "after")
            )
            for at, text in enumerate(exercise.uses):
                use = _filled(library, text, values, index, "uses", at)
                yield Use(use.text, use.line, arguments, before, after, variant)


def _filled(library: Library, text: str, values: Mapping[str, str], *keys: str | int) -> Text:
    line = library.document.text_line("testing", "exercises", *keys)
    try:
        return Text(Template(text).substitute(values).rstrip(), line)
    except KeyError as error:
        raise InputError(library.path, line, f"`${{{error.args[0]}}}` has no value in `variants`") from None
    except ValueError:
        cause = "`$` must start a placeholder such as `${T}`; write `$$` for the character itself"
        raise InputError(library.path, line, cause) from None


def _calls(routine: Routine) -> Iterator[Use]:
    """If it is no template, and takes and gives only numbers, or takes references or pointers to them."""
    head = _HEAD.fullmatch(COMMENT.sub(" ", routine.means).partition("{")[0])
    listed = [text.partition("=")[0].strip() for text in head["parameters"].split(",")] if head else []
    listed = [] if listed in ([""], ["void"]) else listed
    parameters = [found for text in listed if (found := _PARAMETER.fullmatch(text))]
    if head is None or routine.internal or len(parameters) < len(listed) or not re.fullmatch(r"[\w:]+", routine.name):
        _refuse_keys(routine, "arguments", "prepare", "only", instead="put that under `before` in an exercise")
        return
    _refuse_keys(routine, "arguments", instead="set the values under `prepare`")
    arguments, operands = [], {}
    for each in parameters:
        is_changed = each["mark"] == "&" and "const" not in each["type"]
        arguments.append(each["type"] + "*" * bool(is_changed or each["mark"] == "*" or each["array"]) + each["name"])
        operands[each["name"]] = "*" * is_changed + each["name"]
    result = head["result"].replace("const", "").strip()
    arguments += [] if result == "void" else [f"{result} *{RESULT}"]
    *spaces, name = routine.name.split("::")
    prototype = "".join(f"namespace {space} {{ " for space in spaces) + f"{result} {name}({', '.join(listed)});"
    around = Text(", ".join(arguments), routine.line), _preparation(routine), Text("", routine.line)
    for same in ({}, *_shared(routine, arguments)):
        call = f"::{routine.name}({', '.join(same.get(name, operand) for name, operand in operands.items())});"
        text = call if result == "void" else f"*{RESULT} = {call}"
        yield Use(text, routine.line, *around, routine=routine, prototype=prototype + " }" * len(spaces))


def _shared(routine: Routine, arguments: Sequence[str]) -> Iterator[dict[str, str]]:
    """For each pair of arrays that may be the same: the one that can be written, in place of the other."""
    types = {name: type_.strip() for type_, _, name in (each.rpartition("*") for each in arguments) if type_}
    for clause in routine.requires:
        if (pair := _SAME.fullmatch(clause.text)) and set(pair.groups()) <= types.keys():
            kept, other = sorted(pair.groups(), key=lambda name: "const" in types[name])
            if types[kept].replace("const", "").split() == types[other].replace("const", "").split():
                yield {other: kept}


def _preparation(routine: Routine) -> Text:
    testing = routine.entry.testing or EntryTesting()
    tests = (f"if (!({routine.filled(clause)})) return;" for clause in testing.only)
    line = routine.library.document.text_line("functions", routine.index, "testing", "prepare")
    return Text("\n".join([routine.filled(testing.prepare), *tests]), line)


def _refuse_keys(routine: Routine, *keys: str, instead: str) -> None:
    for key in (key for key in keys if getattr(routine.entry.testing, key, None)):
        line = routine.library.document.line("functions", routine.index, "testing", key)
        raise InputError(routine.library.path, line, f"`{key}` does not apply to `{routine.name}`; {instead}")
