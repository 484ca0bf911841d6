"""Draft an annotation file from a header and, where there are any, the sources behind it.

The draft is linted before anyone sees it. An entry that is at fault, or that annopt cannot model, becomes a skeleton.
"""

from __future__ import annotations

import json
import os
import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations, pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

from optimizer import yamlfile
from optimizer.authoring.lint import UNMODELLED, isolated, lint_file
from optimizer.authoring.modelling import Footprint, Modeller
from optimizer.authoring.prelude import Prelude
from optimizer.backend import markers
from optimizer.backend.rendering import broken, environment
from optimizer.errors import InputError
from optimizer.files import read_source
from optimizer.frontend.clauses import SKELETON
from optimizer.frontend.commands import CompileCommand, find_commands
from optimizer.frontend.declarations import Prototype
from optimizer.frontend.excerpts import Source
from optimizer.frontend.flags import FORCED_INCLUDES, SEARCH_PATHS, anchored, parse_flags
from optimizer.frontend.parts import Excerpt, Obstacle
from optimizer.frontend.toolchain import clang_arguments
from optimizer.library.catalog import Catalog, load_catalog
from optimizer.library.schema import AnnotationFile
from optimizer.report.summary import count

_WIDTH = 120
_MAX_NAMED = 4
_HELP = "Write what it does in place of the `#error` line, add its `requires`, and delete `unfinished`."
_PLAIN = re.compile(r"[A-Za-z_(][\w ()<>=!&|*/+.%-]*[\w)]", re.ASCII)
_YAML_WORDS = re.compile(r"(?i)y|n|yes|no|true|false|on|off|null")


@dataclass(frozen=True)
class Draft:
    text: str
    finished: tuple[str, ...]
    """The routines whose meanings were inferred."""
    unfinished: tuple[tuple[str, str], ...]
    """The others, each with the reason."""
    notes: tuple[str, ...]


@dataclass(frozen=True)
class _Entry:
    name: str
    remark: str
    means: str
    requires: Sequence[str] = ()
    why: str = ""
    threaded: bool = False
    open_sums: bool = False


def draft_annotations(
    header: Path | str,
    sources: Iterable[Path | str] = (),
    flags: Sequence[str] | None = None,
    folder: Path | None = None,
) -> Draft:
    """Writes nothing. `folder` is where the file will lie. With no `flags`, a compile database is searched for."""
    task = partial(_draft, Path(header), [Path(each) for each in sources], flags, folder, load_catalog([]))
    return isolated(task, Path(header))


def draft_summary(draft: Draft) -> str:
    by_reason: dict[str, list[str]] = {}
    for name, why in draft.unfinished:
        by_reason.setdefault(why, []).append(name)
    lines = [
        f"{', '.join(names) if len(names) <= _MAX_NAMED else count(len(names), 'routine')}: unfinished: {why}"
        for why, names in by_reason.items()
    ]
    lines += [f"note: {note}" for note in draft.notes]
    return "\n".join(
        [*lines, f"{count(len(draft.finished), 'meaning')} inferred, {len(draft.unfinished)} unfinished\n"]
    )


def _draft(
    header: Path, paths: list[Path], flags: Sequence[str] | None, folder: Path | None, catalog: Catalog
) -> Draft:
    commands = find_commands(paths or [Path.cwd() / "header.c"], None, flags)
    if error := next((each for each in commands if isinstance(each, InputError)), None):
        raise error
    usable = [each for each in commands if isinstance(each, CompileCommand)]
    first = next((each for each in usable if each.language == "c"), replace(usable[0], flags=tuple(flags or ())))
    command = replace(first, file=first.directory / "annopt-header.c", flags=(*first.flags, "-x", "c"))
    header, name, notes = _named(header, command, folder)
    search = (f"-idirafter{header.parent}", f"-idirafter{folder.absolute() if folder else header.parent}")
    command = replace(command, flags=(*command.flags, *search))

    drafter = _Drafter(header, name, command, catalog, notes)
    for each in usable if paths else ():
        if each.language == "c":
            drafter.read(replace(each, flags=(*each.flags, *search)))
        else:
            read_source(each.file)
            notes.append(f"{each.file.name} was passed over: meanings are inferred from C only.")
    with TemporaryDirectory() as work:
        return drafter.settled(Path(work) / "draft.yaml")


def _named(header: Path, command: CompileCommand, folder: Path | None) -> tuple[Path, str, list[str]]:
    """The header, how `headers` names it, and what that takes."""
    words = clang_arguments(command)
    folders = [
        Path(os.path.normpath(value)) for flag, value in pairwise(words) if flag in SEARCH_PATHS and flag != "-iquote"
    ]
    if not header.exists():
        header = next((each / header for each in folders if (each / header).is_file()), header)
    read_source(header)
    path = Path(os.path.normpath(header.absolute()))
    for places in (folders, [Path(os.path.normpath(folder.absolute()))] if folder else []):
        if names := [str(path.relative_to(each)) for each in places if path.is_relative_to(each)]:
            return path, min(names, key=len), []
    note = f"Keep this file beside {path.name}, or name the header's folder with `-- -I`."
    return path, path.name, [note]


class _Drafter:
    def __init__(self, header: Path, name: str, command: CompileCommand, catalog: Catalog, notes: list[str]) -> None:
        self._path, self._command, self._catalog, self._notes = header, command, catalog, notes
        forced = (flag.value for flag in parse_flags(command.flags) if flag.name == FORCED_INCLUDES[0])
        self._headers = [*forced, name]
        if re.search(r'[>"\n]', str(header)):
            raise InputError(header, 0, 'no `#include` can name a header with `>`, `"` or a line break in its path')
        try:
            self._header = Source(command, f'#include "{header}"\n'.encode(errors="surrogateescape"))
        except InputError as error:
            if not error.line:
                raise InputError(header, 0, error.cause) from None
            cause = f"{error.cause}; the header is read by itself as C, with the flags after `--`"
            raise InputError(error.path, error.line, cause, error.column) from None
        self._sources = [self._header]
        self._prototypes = self._header.prototypes(lambda file: os.path.realpath(file) == os.path.realpath(header))
        # One that only gathers other headers stands for those beside and below it.
        self._prototypes = self._prototypes or self._header.prototypes(
            lambda file: Path(file).is_relative_to(header.parent)
        )
        if not self._prototypes:
            raise InputError(header, 0, "the header declares no function")
        self._excerpts: dict[str, Excerpt] = {}
        self._reasons: dict[str, str] = {}

    def read(self, command: CompileCommand) -> None:
        """Earlier rewrites by annopt are no part of a meaning."""
        self._sources.append(Source(command, markers.revert(read_source(command.file), command.file), self._header))

    def settled(self, path: Path) -> Draft:
        self._infer()
        flags = [word for flag in parse_flags(self._command.flags) for word in anchored(flag, self._command.directory)]
        while True:
            path.write_text(text := self._text(prelude := self._prelude()), encoding="utf-8")
            catalog = self._catalog.subject_to(lambda _library, _name: "")
            if not self._excerpts or not self._demote(path, prelude, catalog, flags):
                break
        if self._add_overlaps(catalog):
            text = self._text(prelude)
        reasons = ((each.name, self._reasons[each.name]) for each in self._prototypes if each.name in self._reasons)
        return Draft(text, tuple(self._excerpts), tuple(reasons), tuple(self._notes))

    def _infer(self) -> None:
        for source in self._sources:
            source.others = self._sources[1:]
            source.effects = lambda name: next((each.effects for each in self._catalog.get(name, ())), "")
        for name in (each.name for each in self._prototypes):
            homes = [source for source in self._sources if source.defines(name)]
            try:
                if not homes:
                    raise Obstacle("no source defines it" if self._sources[1:] else "no source was given")
                if len(homes) > 1 and homes[0] is not self._header:
                    raise Obstacle("several sources define it")
                self._excerpts[name] = homes[0].excerpt(name)
            except Obstacle as why:
                self._reasons[name] = str(why)

    def _system_headers(self) -> list[str]:
        parts = (part for each in self._excerpts.values() for part in each.function.with_needs())
        return sorted({header for part in parts for header in part.headers} - set(self._headers))

    def _prelude(self) -> Prelude:
        names = [f'"{self._path}"', *(f"<{name}>" for name in ("math.h", *self._system_headers()))]
        every = Source(self._command, "".join(f"#include {name}\n" for name in names).encode(errors="surrogateescape"))
        return Prelude(
            list(self._excerpts.values()), {*self._catalog, *every.declared.names - every.macros.flagged.keys()}
        )

    def _demote(self, path: Path, prelude: Prelude, catalog: Catalog, flags: Sequence[str]) -> bool:
        """Turns the entries that lint blames into skeletons, and tells whether there were any."""
        document, before = yamlfile.load(path, AnnotationFile), len(self._excerpts)
        owners = [(document.line("functions", at), [each.name]) for at, each in enumerate(self._prototypes)]
        line = document.text_line("prelude")
        for part, text in prelude.texts():
            owners.append((line, [name for name, each in self._excerpts.items() if part in each.function.with_needs()]))
            line += text.count("\n") + 1
        for fault in lint_file(path, catalog, flags).faults:
            blamed = max((each for each in owners if each[0] <= fault.line), default=(0, list(self._excerpts)))[1]
            for name in [name for name in blamed if name in self._excerpts]:
                cause = fault.cause.removeprefix(UNMODELLED.format(name))
                if fault.level == "error" or cause != fault.cause:
                    self._reasons[name] = cause if cause != fault.cause else f"its copy is at fault: {cause}"
                    del self._excerpts[name]
        return len(self._excerpts) < before

    def _add_overlaps(self, catalog: Catalog) -> bool:
        """`restrict` promises that what is written is reached through one pointer only."""
        restricted = [
            name for name, each in self._excerpts.items() if any(map(_is_restrict, _pointers(each.prototype).values()))
        ]
        modeller = Modeller([catalog[name][0] for name in restricted], catalog, self._command)
        for name in restricted:
            excerpt, footprint = self._excerpts[name], Footprint.of(modeller.expand(catalog[name][0]))
            pointers = _pointers(excerpt.prototype)
            used = [each for each in pointers if {f"{each}[]", f"*{each}"} & {*footprint.reads, *footprint.writes}]
            clauses = (
                f"disjoint({one}, {other})"
                for one, other in combinations(used, 2)
                if {f"{one}[]", f"{other}[]"} & set(footprint.writes)
                if _is_restrict(pointers[one]) or _is_restrict(pointers[other])
            )
            self._excerpts[name] = replace(excerpt, requires=(*excerpt.requires, *clauses))
        return bool(restricted)

    def _text(self, prelude: Prelude) -> str:
        templates = environment().overlay()
        templates.filters = templates.filters | {"scalar": _scalar, "comment": _comment, "block": _block}
        text = templates.get_template("authoring/draft.yaml.j2").render(
            notes=self._notes,
            library=self._path.stem,
            headers=[*self._headers, *self._system_headers()],
            prelude="\n".join(text for _, text in prelude.texts()),
            entries=list(self._entries(prelude)),
        )
        return text.rstrip("\n") + "\n"

    def _entries(self, prelude: Prelude) -> Iterator[_Entry]:
        for prototype in self._prototypes:
            name = prototype.name
            if (excerpt := self._excerpts.get(name)) is None:
                head = "\n    ".join(broken(f"{prototype.head()} {{", 6, 10, _WIDTH))
                means = f"{head}\n  {SKELETON}: write what {name} does\n}}"
                yield _Entry(name, f"Unfinished: {self._reasons[name]}.\n{_HELP}", means, why=self._reasons[name])
                continue
            own, parts = excerpt.function, excerpt.function.with_needs()
            yield _Entry(
                name,
                f"From {Path(excerpt.prototype.file).name}, line {excerpt.prototype.line}.",
                prelude.renamed(own.text, own),
                [prelude.renamed(clause, own) for clause in excerpt.requires],
                threaded=any(part.threaded for part in parts),
                # The key opens every sum of a meaning, so one loop's `reduction` must be all there is.
                open_sums=own.open_sums
                and len(re.findall(r"\b(?:for|while)\s*\(", " ".join(p.text for p in parts))) == 1,
            )


def _pointers(prototype: Prototype) -> dict[str, str]:
    return {each.name: each.type.spelling for each in prototype.parameters if each.type.is_pointer}


def _is_restrict(spelling: str) -> bool:
    return "restrict" in spelling.rpartition("*")[2]


def _scalar(text: str) -> str:
    return text if _PLAIN.fullmatch(text) and not _YAML_WORDS.fullmatch(text) else json.dumps(text)


def _comment(text: str, indent: int) -> str:
    lead = f"{' ' * indent}# "
    lines = ("".join(each if each.isprintable() else "?" for each in line) for line in text.split("\n"))
    return "\n".join(textwrap.fill(line, _WIDTH, initial_indent=lead, subsequent_indent=lead) for line in lines)


def _block(text: str, indent: int) -> str:
    return textwrap.indent(text, " " * indent)
