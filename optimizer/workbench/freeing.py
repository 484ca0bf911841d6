"""Which sites an annotation frees: the sources that name its routines are rewritten without it, and with it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Literal

from optimizer.backend import markers
from optimizer.errors import InputError
from optimizer.files import read_source
from optimizer.frontend.text import SourceText
from optimizer.library.catalog import load_catalog
from optimizer.library.discovery import Finder, text_of
from optimizer.options import Setup, prepare
from optimizer.report.findings import Finding
from optimizer.workbench.annotating import Annotation, drafted, names_in, others_than
from optimizer.workbench.choices import Mode
from optimizer.workbench.desk import Desk, News


@dataclass(frozen=True)
class Freed:
    """A site that calls one of the routines, or that fares otherwise with the annotation."""

    finding: Finding
    """With the annotation."""
    verdict: Literal["freed", "blocked", "unchanged"]
    was: str
    """Why it is left alone without."""
    calls: tuple[tuple[int, str], ...]
    """Lines, with their text."""


def freed(desk: Desk, draft: Annotation, mode: Mode) -> list[Freed]:
    """The freed sites first."""
    project, found = desk.project, list[Freed]()
    with drafted(desk, draft) as path:
        names = {re.split(r"\W", name)[-1] for name in names_in(path)} - {""}
        named = re.compile(rb"(?<!\w)(%b)(?!\w)" % "|".join(sorted(names) or ["(?!)"]).encode())
        every = project.names_inside([*project.names, *desk.index.headers() * project.is_folder])
        sources = [name for name in every if len(every) == 1 or named.search(read_source(project.source(name)))]
        base, others = prepare(mode.on(project.options)), others_than(desk, draft.file)
        catalogs = load_catalog(others), load_catalog([*others, path])
        for done, name in enumerate(sources):
            desk.tell(News(name, done / len(sources)))
            own = replace(base.for_file(Path(name)), finder=_without(Path(draft.file).resolve()))
            try:
                found += _compared(desk, name, [replace(own, catalog=each) for each in catalogs], named)
            except InputError as error:
                if error.path == path or len(sources) == 1:
                    raise
                desk.tell(News(str(error), done / len(sources)))
    return sorted(found, key=lambda each: ("freed", "blocked", "unchanged").index(each.verdict))


def _without(hidden: Path) -> Finder:
    finder = Finder()
    finder.text = cache(lambda path: "" if path.resolve() == hidden else text_of(path))
    return finder


def _compared(desk: Desk, name: str, setups: Sequence[Setup], named: re.Pattern[bytes]) -> Iterator[Freed]:
    text = read_source(desk.project.source(name))
    before, after = (desk.parse(name, text, setup)[0].rewrite(None)[0].findings for setup in setups)
    clean = SourceText(markers.revert(text, Path(name)))
    lines, called = clean.raw.splitlines(), sorted({clean.line(each.start()) for each in named.finditer(clean.code)})
    rewritten = {(each.line, each.end_line) for each in before if each.status == "optimized"}
    for each in after:
        own = (line for line in called if each.line <= line <= each.end_line)
        calls = tuple((line, lines[line - 1].decode(errors="replace").strip()) for line in own)
        blocked = (x for x in before if x.status == "skipped" and x.line <= each.end_line and each.line <= x.end_line)
        is_new = (each.line, each.end_line) not in rewritten
        if calls or each not in before:
            yield Freed(
                replace(each, file=name),
                "blocked" if each.status == "skipped" else "freed" if is_new else "unchanged",
                next((old.reason for old in blocked), ""),
                calls,
            )
