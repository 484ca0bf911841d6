"""`annopt verify` as a function."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from optimizer.backend import markers
from optimizer.batch import Progress, optimize
from optimizer.errors import InputError
from optimizer.files import read_source
from optimizer.options import Options, prepare
from optimizer.report.findings import Rewrite
from optimizer.report.outcome import Outcome
from optimizer.verification.functions import verify_functions
from optimizer.verification.program import Program, verify_program
from optimizer.verification.project import Project
from optimizer.verification.results import Verification
from optimizer.verification.subjects import is_rewritten, subjects_of


def verify(
    files: Iterable[Path | str] = (),
    *,
    build: Path | str | None = None,
    flags: Sequence[str] | None = None,
    options: Options | None = None,
    program: Program | None = None,
    jobs: int | None = None,
    progress: Progress | None = None,
    renew: bool = False,
) -> Verification:
    """Compare the rewritten regions of `files`, or of the compile database in `build`, with their original code.

    A file that has fast paths is taken as it stands, unless `renew` is set, and any other is optimized first. With
    `program`, the user's commands decide; otherwise each function is called on generated arguments. No file of the
    user's is changed.
    """
    named, folder = [Path(file) for file in files], None if build is None else Path(build)
    options = replace(options or Options(), line_directives=True, shadow=False)
    tolerance, options = options.tolerance, replace(options, tolerance=None)
    setup = prepare(replace(options, tolerance=tolerance))
    outcome = (None if renew else _as_they_stand(named, options)) or optimize(
        named, build=folder, flags=flags, options=options, jobs=jobs, progress=progress
    )
    subjects = subjects_of(
        replace(each, original=markers.revert(each.original, each.path)) if renew else each for each in outcome.rewrites
    )
    if not subjects:
        return Verification((), outcome.errors)
    wanted = {site.number for subject in subjects for site in subject.sites if options.names(site.function)}
    if program:
        found = verify_program(subjects, program, tolerance)
    else:
        project = Project(named, folder, flags, setup, jobs)
        found = verify_functions(subjects, wanted, project, tolerance, progress)
    regions = tuple(region for region in found.regions if options.names(region.function))
    return replace(found, regions=regions, errors=(*outcome.errors, *found.errors))


def _as_they_stand(files: Sequence[Path], options: Options) -> Outcome | None:
    """If none of them is left to optimize."""
    try:
        texts = {file.resolve(): (file, read_source(file)) for file in files}.values()
        if texts and not options.functions and all(is_rewritten(text, file) for file, text in texts):
            return Outcome(tuple(Rewrite(file, text, text, ()) for file, text in texts))
    except InputError:
        pass  # `optimize` reports it, and goes on with the other files.
    return None
