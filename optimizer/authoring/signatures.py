"""Compare each routine of a file with what the library's own headers declare."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate

from optimizer.authoring.compiling import Compiled, worded
from optimizer.authoring.entries import name_of
from optimizer.authoring.faults import Faults
from optimizer.authoring.located import Located
from optimizer.checking.diagnostics import shown
from optimizer.errors import suggestion
from optimizer.frontend.commands import CompileCommand
from optimizer.frontend.declarations import CType, Declarations, Prototype
from optimizer.frontend.flags import FORCED_INCLUDES, parse_flags
from optimizer.frontend.meanings import c_dialect
from optimizer.frontend.toolchain import clang_arguments
from optimizer.library.catalog import Library, Routine
from optimizer.report.summary import count

_Difference = tuple[int, str]
"""An offset in the meaning's text, and the cause."""


def read_headers(library: Library, command: CompileCommand) -> tuple[Located, Declarations] | None:
    """Those of `headers`, of `testing` and of `-include`. None if there are none."""
    document, testing = library.document, library.document.value.testing
    forced = (flag.value for flag in parse_flags(command.flags) if flag.name == FORCED_INCLUDES[0])
    lines = [Located.at(f'#include "{name}"\n', document.place("library")) for name in forced]
    for keys, names in ((("headers",), library.headers), (("testing", "headers"), testing.headers if testing else ())):
        lines += [Located.at(f"#include <{name}>\n", document.places(*keys, at)[0]) for at, name in enumerate(names)]
    if not lines:
        return None
    own, arguments = c_dialect(command, (command.file.parent, library.path.parent))
    if library.is_cxx:
        own = replace(command, file=own.file.with_suffix(".cpp"), flags=(*command.flags, "-x", "c++"))
        arguments = [*clang_arguments(own), f"-idirafter{library.path.parent}"]
    text = Located.joined(lines)
    return text, Declarations(own, arguments, text.encoded())


def are_sound(text: Located, headers: Declarations, faults: Faults) -> bool:
    errors = [each for each in headers.complaints() if each.is_error]
    for each in errors:
        faults.error(text.place_of_byte(each.offset), worded(each))
    return not errors


def compare(routines: Sequence[Routine], compiled: Compiled, headers: Declarations, faults: Faults) -> int:
    """Returns how many routines the headers declare."""
    overloads: dict[str, list[Routine]] = defaultdict(list)
    for routine in routines:
        overloads[routine.name] += [] if routine.internal else [routine]
    is_cxx = any(routine.library.is_cxx for routine in routines)
    scopes = {scope for name in overloads for scope in accumulate(name.lstrip("*").split("::")[:-1], "{}::{}".format)}
    known = headers.members(scopes) if is_cxx else set(headers.functions)
    # A class may inherit a member, or have it without a declaration.
    members = {each.rpartition("::")[2] for each in known} if is_cxx else set()
    found = 0
    for name, entries in overloads.items():
        if not entries or "::*::" in name:
            continue
        scope, _, last = name.lstrip("*").rpartition("::")
        if name.lstrip("*") not in known and not (scope in known and last in members):
            _undeclared(entries[0], known, name in headers.macros, faults)
            continue
        found += len(entries)
        if not is_cxx and (real := headers.prototype(name)):
            _compare(entries, compiled, real, faults)
    return found


def compare_listed(library: Library, headers: Declarations, faults: Faults) -> int:
    """Returns how many names of its `lists` the headers declare."""
    names = library.listed
    known = headers.members({scope for name in names for scope in accumulate(name.split("::")[:-1], "{}::{}".format)})
    for name in (missing := [name for name in names if name not in known]):
        faults.error_about(name, names[name], f"the headers do not declare `{name}`{suggestion(name, known)}")
    return len(names) - len(missing)


def check_overloads(routines: Sequence[Routine], compiled: Compiled, faults: Faults) -> None:
    """The first meaning that fits a call is the one that is used."""
    seen: dict[tuple[str | int, ...], Routine] = {}
    for routine in routines:
        if own := compiled.prototype(routine):
            first = seen.setdefault((routine.name, *(p.type.bits or p.type.plain for p in own.parameters)), routine)
            if first is not routine:
                line = routine.library.document.line("functions", first.index)
                cause = f"`{routine.name}` already has a meaning for these types, on line {line}, so this one is unused"
                faults.error(name_of(routine).places[0], cause)


def _undeclared(routine: Routine, known: set[str], is_macro: bool, faults: Faults) -> None:
    name, testing = routine.name, routine.entry.testing
    if is_macro:
        cause = f"`{name}` is a macro of the headers; annotate the routine that it calls"
    else:
        cause = f"the headers do not declare `{name}`{suggestion(name, known)}"
    if not (routine.builtin or (testing and testing.skip)):
        faults.error_about(name, name_of(routine).places[0], cause)


def _compare(overloads: Sequence[Routine], compiled: Compiled, real: Prototype, faults: Faults) -> None:
    """Where one overload fits, the others are taken to be for other builds of the library."""
    prototypes = [own for own in map(compiled.prototype, overloads) if own]
    fitting = [own for own in prototypes if not any(_differences(own, real))]
    where = f" ({shown(real.file)}:{real.line})"
    for own in fitting or prototypes:
        for offset, cause in _differences(own, real):
            faults.error(compiled.text.place_of_byte(offset), cause + where)
    for offset, cause in (doubt for own in fitting for doubt in _doubts(own, real)):
        faults.warn(compiled.text.place_of_byte(offset), cause + where)


def _differences(own: Prototype, real: Prototype) -> Iterator[_Difference]:
    # A meaning may do without a pointer that the routine hands back, as `memcpy` does.
    if not (_agree(own.result, real.result) or (own.result.plain == "void" and real.result.is_pointer)):
        yield own.start, f"`{real.name}` returns {_said(own.result)} here, but {_said(real.result)} in its header"
    if not real.is_known:
        return
    given, extra = len(own.parameters), real.parameters[len(own.parameters) :]
    # Fortran passes the length of each string after all else.
    strings = sum(each.type.plain == "char *" for each in own.parameters)
    are_lengths = len(extra) <= strings and all(each.type.bits for each in extra) and real.name.endswith("_")
    if given > len(real.parameters) or (extra and not are_lengths):
        cause = f"`{real.name}` has {count(given, 'parameter')} here, but its header declares `{real.head()}`"
        yield own.offset, cause
        return
    for at, (mine, theirs) in enumerate(zip(own.parameters, real.parameters, strict=False), 1):
        if not (_agree(mine.type, theirs.type) or (mine.type.is_pointer and theirs.type.plain == "void *")):
            subject = f"parameter {at} of `{real.name}`" + (f", `{mine.name}`," if mine.name else "")
            yield mine.offset, f"{subject} is {_said(mine.type)} here, but {_said(theirs.type)} in its header"


def _doubts(own: Prototype, real: Prototype) -> Iterator[_Difference]:
    pairs = list(zip(own.parameters, real.parameters, strict=False))
    crossed = {(theirs.name, mine.name) for mine, theirs in pairs}
    for mine, theirs in pairs:
        if mine.name < theirs.name and (mine.name, theirs.name) in crossed:
            yield mine.offset, f"the header of `{real.name}` has `{mine.name}` and `{theirs.name}` the other way round"
        elif theirs.type.to_const and not mine.type.to_const and theirs.type.plain != "void *":
            yield mine.offset, f"`{mine.name}` points to `const` in the header of `{real.name}`, but not here"


def _agree(own: CType, real: CType) -> bool:
    """An enumeration passes for any integer of its width."""
    if own.bits and real.bits:
        return own.bits == real.bits and (own.signed == real.signed or None in (own.signed, real.signed))
    return own.plain == real.plain


def _said(type_: CType) -> str:
    is_plain = type_.plain.replace(" ", "") in type_.spelling.replace(" ", "")
    return f"`{type_.spelling}`" + ("" if is_plain else f" (that is `{type_.plain}`)")
