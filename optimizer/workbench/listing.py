"""The files of the project, and its regions by estimated gain."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path

from optimizer import batch
from optimizer.backend import markers
from optimizer.frontend.commands import is_header
from optimizer.options import prepare
from optimizer.project.cache import Cache
from optimizer.workbench.choices import Mode
from optimizer.workbench.desk import Desk
from optimizer.workbench.project import Project


@dataclass(frozen=True)
class Ranked:
    file: str
    function: str
    line: int
    end_line: int
    status: str
    reason: str
    gain: float | None


@dataclass(frozen=True)
class Listed:
    file: str
    is_rewritten: bool = False
    error: str = ""


@dataclass(frozen=True)
class Listing:
    mode: Mode
    files: tuple[Listed, ...]
    regions: tuple[Ranked, ...]
    """The greatest gain first, and last what is left alone."""


def listing(desk: Desk, mode: Mode) -> Listing:
    project, options = desk.project, mode.on(desk.project.options)
    outcome = batch.optimize(
        () if project.is_whole else project.names_inside(project.names),
        build=project.build,
        flags=project.flags,
        options=options,
        jobs=project.jobs,
        progress=desk.progress,
    )
    files, regions = [], []
    for rewrite in outcome.rewrites:
        for name in project.names_inside([rewrite.path]):
            files.append(Listed(name, bool(markers.spans(rewrite.original, rewrite.path))))
            regions += [
                Ranked(name, x.function, x.line, x.end_line, x.status, x.reason, x.gain) for x in rewrite.findings
            ]
    errors = {project.name(each.path): each for each in outcome.errors}
    if errors:
        # The fault may lie in another file, such as an annotation, or in an option.
        setup, sources = prepare(options), set(project.names)
        other = [each for name, each in errors.items() if name not in sources]
        if other and not outcome.rewrites and not other[-1].path.exists():
            raise other[-1]
        failed = {*sources, *project.names_inside(name for name in errors if is_header(Path(name)))} - {
            x.file for x in files
        }
        failed = {name for name in failed if setup.selects(Path(name))}
        files += [Listed(name, error=str(errors.get(name) or (other or outcome.errors)[0])) for name in failed]
    regions.sort(key=lambda each: (each.status != "optimized", -(each.gain or 0), each.file, each.line))
    found = Listing(mode, tuple(sorted(files, key=lambda each: each.file)), tuple(regions))
    Cache().put(_key(project, mode), found, (), ())
    return found


def last_listing(project: Project, mode: Mode) -> Listing | None:
    found = Cache().get(_key(project, mode))
    return found if isinstance(found, Listing) else None


def _key(project: Project, mode: Mode) -> str:
    return (
        f"listing-{hashlib.sha256(ascii((replace(project, program=None, jobs=None), mode)).encode()).hexdigest()[:32]}"
    )
