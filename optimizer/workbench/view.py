"""All that is shown of one source."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from optimizer.backend.markers import revert
from optimizer.checking.comparison import Comparison
from optimizer.checking.remedies import remedy
from optimizer.errors import InputError
from optimizer.files import read_source
from optimizer.pictures.highlight import language_of
from optimizer.report.findings import Finding, Rewrite
from optimizer.workbench.choices import Choice, Edit, Mode, files_for, saved
from optimizer.workbench.commands import command_lines
from optimizer.workbench.desk import Desk
from optimizer.workbench.project import Project, stamp_of
from optimizer.workbench.sides import Lines, Run, coloured, in_paragraphs, runs
from optimizer.workbench.steering import steered


@dataclass(frozen=True)
class Blame:
    file: str
    line: int
    text: str
    """Empty for a file outside the folder."""


@dataclass(frozen=True)
class Site:
    finding: Finding
    blame: Blame | None
    remedy: str
    takes_steps: bool
    output_line: int
    """Where its fast path starts, or 0."""


@dataclass(frozen=True)
class View:
    """Lines are those of the user's text, without the fast paths that the file may have."""

    file: str
    mode: Mode
    edits: tuple[Edit, ...]
    unfit: tuple[Edit, ...]
    """Those for this target that fit no region."""
    faults: tuple[str, ...]
    source: Lines
    sites: tuple[Site, ...]
    output: tuple[Run, ...]
    kernels: Lines
    on_disk: Literal["original", "applied", "other"]
    """`other` is another rewrite than this one."""
    stamp: str
    """Of the source and its kernels on disk."""
    result: str
    """Of the output."""
    schedules: dict[str, str]
    """The files that saving the edits gives."""
    is_saved: bool
    schedules_stamp: str
    commands: dict[str, str]
    notes: tuple[str, ...]


def view(desk: Desk, choice: Choice) -> View:
    project, name = desk.project, choice.file
    opened, found = steered(desk, choice)
    rewrite, options = found.rewrite, opened.parsed.setup.options
    file, language = Comparison(rewrite), language_of(name)

    def site(finding: Finding) -> Site:
        region = file.region_of(finding) if finding.status == "optimized" else None
        advice = "\n".join(remedy(finding)) if finding.status == "skipped" else ""
        line = file.new.text.line(region.definitions[0].start) if region else 0
        blame = _blame(project, finding, name, file.clean.raw)
        return Site(replace(finding, file=name), blame, advice, bool(found.attempts_for(finding)), line)

    stored, files, texts = saved(project, name), files_for(project, name, found.edits), on_disk(project, name)
    used = {found.edit_of(attempt) for attempt in found.attempts}
    is_applied = not rewrite.changed and (not rewrite.kernels or texts.get(kernels_of(name)) == rewrite.kernels)
    return View(
        file=name,
        mode=Mode(options.fp, options.target),
        edits=found.edits,
        unfit=tuple(x for at, x in enumerate(found.edits) if at not in used and x.target in ("openmp", options.target)),
        faults=tuple(found.faults),
        source=coloured(file.clean.raw, language),
        sites=tuple(map(site, rewrite.findings)),
        output=tuple(runs(file.new, language)),
        kernels=in_paragraphs(rewrite.kernels, "cuda"),
        on_disk="original" if not file.old.pieces else "applied" if is_applied else "other",
        stamp=stamp_of(texts | {name: rewrite.original}),
        result=result_of(rewrite),
        schedules={own: edit.text for own, edit in files.items()},
        is_saved=stored == files,
        schedules_stamp=project.stamp(stored),
        commands=command_lines(project, choice, files),
        notes=(*rewrite.notes, *(each.message for each in rewrite.misuses)),
    )


def kernels_of(name: str) -> str:
    return str(Path(name).with_suffix(".cu"))


def on_disk(project: Project, name: str) -> dict[str, bytes]:
    """The source, and its kernels if there are any."""
    paths = {name: project.source(name), kernels_of(name): project.path(kernels_of(name))}
    return {own: read_source(path) for own, path in paths.items() if own == name or path.is_file()}


def result_of(rewrite: Rewrite) -> str:
    return stamp_of({"source": rewrite.output, "kernels": rewrite.kernels})


def check_shown(rewrite: Rewrite, result: str) -> None:
    if result_of(rewrite) != result:
        cause = "its rewrite is no longer the one that was shown, as files have changed; reload and look again"
        raise InputError(rewrite.path, 0, cause)


def _blame(project: Project, finding: Finding, name: str, clean: bytes) -> Blame | None:
    file, _, line = finding.blocked_at.rpartition(":")
    if not line.isdigit():
        return None
    file, text = project.name(file), b""
    if file == name:
        text = clean
    elif project.holds(file) and os.path.isfile(file):  # noqa: PTH113
        text = revert(read_source(Path(file)), Path(file))
    return Blame(file, int(line), b"".join(text.splitlines()[int(line) - 1 : int(line)]).decode(errors="replace"))
