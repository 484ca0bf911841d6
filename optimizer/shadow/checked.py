"""A fast path that runs, keeps its results aside, and leaves memory as it was for the user's statements."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from dataclasses import replace

from optimizer.backend.fastpath import PLATFORM, FastPath
from optimizer.backend.packing import WORD
from optimizer.backend.quoting import c_string
from optimizer.backend.rendering import Lines, environment, render, wrapped
from optimizer.backend.spelling import FileNames, Speller
from optimizer.ir.expr import Symbol
from optimizer.ir.region import Region
from optimizer.ir.types import Int, Real, size_of
from optimizer.ir.walk import stores
from optimizer.normalize.sites import Site
from optimizer.shadow.branches import Branches, Item, outputs

Writer = Callable[[Region, str], FastPath]

_ROLES = ("compared", "scratch", "held")
_PASSED = re.compile(r'"(?:\\.|[^"\\])*"|\'.\'|^#[^\n]*')


def checked_path(
    site: Site,
    original: Region,
    scheduled: Region,
    name: str,
    file: FileNames,
    writers: tuple[Writer, Writer],
    place: tuple[str, int],
    tolerance: float | None,
) -> FastPath:
    """`writers` emit a scheduled region and a plain one. The first argument is the call site's to give, and the
    `outputs` are those that it holds."""
    declared = {each.symbol for source in site.flat for each in source.declarations or ()}
    restored = {restore.variable for restore in site.closed.members.restores}
    held = [each for each in outputs((original, scheduled)) if each in {site.function.result, *declared, *restored}]
    branches = Branches(original, scheduled, {each: held_name(name, held, each) for each in held}, file)
    fast = writers[0](branches.fast, f"{name}_fast")
    marking, plain = writers[1](branches.marking, f"{name}_marking"), writers[1](branches.plain, f"{name}_plain")
    conditions = tuple(dict.fromkeys((*fast.conditions, *marking.conditions, *plain.conditions)))
    result = site.function.result
    lines = render(
        "shadow/path",
        name=name,
        s=file.helper("shadow", "shadow_"),
        conditions=conditions,
        parts=[*marking.lines, "", *plain.lines, "", *fast.lines],
        parameters=plain.parameters[1:],
        place=c_string(f"{os.path.normpath(place[0])}:{place[1]}"),
        function=c_string(site.function.name),
        marking_writes=bool(stores(branches.marking.body)),
        tolerance=-1 if tolerance is None else tolerance,
        items=[_row(item, is_result=bool(result and item.role == "held" and item.name == result.name))
               for item in branches.items.values()],
    )  # fmt: skip
    types = tuple(Speller(file, (), ()).type(each.type) for each in held)
    path = replace(plain, name=name, lines=wrapped(lines), arguments=plain.arguments[1:], conditions=conditions)
    return replace(path, outputs=tuple(held), output_types=types)


def held_name(path: str, held: list[Symbol], output: Symbol) -> str:
    return f"{path}_held{held.index(output)}"


def runtime(file: FileNames) -> Lines:
    """In the template, `$` starts a name at file scope."""

    def spelt(found: re.Match[str]) -> str:
        word = found[0]
        return (
            file.prefix + "shadow_" + word[1:] if word[0] == "$" else word if word[0] in "\"'/#" else file.local(word)
        )

    text = environment().get_template("shadow/runtime.c.j2").render(platform=PLATFORM, p=file.prefix)
    return re.sub(f"{_PASSED.pattern}|{WORD.pattern}", spelt, text, flags=WORD.flags).split("\n")


def _row(item: Item, *, is_result: bool) -> str:
    kind = "r" if isinstance(item.type, Real) else "s" if isinstance(item.type, Int) and item.type.signed else "u"
    name = "the result" if is_result else f"`{item.name}"
    return f"{{{c_string(name)}, '{kind}', {size_of(item.type)}, {_ROLES.index(item.role)}, 0}}"
