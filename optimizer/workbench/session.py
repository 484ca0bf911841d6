"""`annopt gui` as an object."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from threading import Lock
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from optimizer.authoring.faults import Lint
from optimizer.batch import TIME_LIMIT
from optimizer.errors import InputError
from optimizer.options import Options, prepare
from optimizer.verification.program import Program
from optimizer.workbench import annotating, seeing, trials, writing
from optimizer.workbench.annotating import Annotation
from optimizer.workbench.child import Child
from optimizer.workbench.choices import Choice, Mode
from optimizer.workbench.desk import Desk
from optimizer.workbench.freeing import Freed, freed
from optimizer.workbench.listing import Listing, last_listing, listing
from optimizer.workbench.project import Project, open_project
from optimizer.workbench.steering import Steering, steering
from optimizer.workbench.steps import Offer, offers
from optimizer.workbench.tasks import Task
from optimizer.workbench.view import View, view

P = ParamSpec("P")
T = TypeVar("T")

_TIMED = ("verify", "benchmark", "tune")
"""They run the user's program, which must not meet itself or share the cores."""


@dataclass(frozen=True)
class Overview:
    folder: str
    files: tuple[str, ...]
    mode: Mode
    program: tuple[str, str] | None
    """The commands that build and run it."""
    components: tuple[Offer, ...]


class _Worker:
    """A child that stays for further calls, and is replaced if it ends."""

    def __init__(self) -> None:
        self._child: Child | None = None
        self._lock = Lock()
        self._is_closed = False

    def ask(self, project: Project, work: Callable[Concatenate[Desk, P], T], *given: P.args, **named: P.kwargs) -> T:
        with self._lock:
            if self._is_closed:
                raise InputError(project.root.name, 0, "the workbench is closed")
            if not (self._child and self._child.is_alive):
                self._child = Child(project, seconds=TIME_LIMIT * (1 + len(project.names) / 100))
            return self._child.call(work, *given, **named)

    def renew(self) -> None:
        with self._lock:
            if self._child:
                self._child.stop()

    def close(self) -> None:
        """Also in the middle of a call."""
        self._is_closed = True
        if self._child:
            self._child.stop()


class Workbench:
    """A source, or a folder with a compile database, to browse and steer. Any thread may use it.

    Files are named from the folder. A name that leads out of it, and any other bad input, raises `InputError`.
    """

    def __init__(
        self,
        path: Path | str,
        *,
        build: Path | str | None = None,
        flags: Sequence[str] | None = None,
        options: Options | None = None,
        program: Program | None = None,
        jobs: int | None = None,
    ) -> None:
        """`program` is built and run in copies of the folder. By default it is that of the configuration."""
        options = options or Options()
        if options.schedule or options.shadow or options.line_directives:
            raise ValueError("a workbench takes no schedule, shadow or line_directives; give schedules as patterns")
        self._project = open_project(Path(path), None if build is None else Path(build), flags, options, program, jobs)
        self._given = self._project.options.annotations
        self._steering, self._aside = _Worker(), _Worker()
        self._lock = Lock()
        self.tasks: dict[str, Task[Any]] = {}
        """The latest of each kind, by the name of the method that started it."""
        own = prepare(options).for_file(self._project.root / self._project.names[0]).options
        self._mode = Mode(own.fp, own.target)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        for task in list(self.tasks.values()):
            task.cancel()
        self._steering.close()
        self._aside.close()

    def overview(self) -> Overview:
        project, program = self._project, self._project.program
        commands = (program.build, program.run) if program else None
        return Overview(project.root.name, project.names, self._mode, commands, tuple(offers()))

    def reload(self) -> None:
        """Reads the database again, and forgets the index. The commands stay those of the start.

        An annotation file that was saved here, and has been removed since, no longer counts."""
        old = self._project
        kept = tuple(each for each in old.options.annotations if each in self._given or os.path.lexists(each))
        old = replace(old, options=replace(old.options, annotations=kept))
        path = old.root if old.is_folder else old.path(old.names[0])
        self._project = replace(
            open_project(path, old.build, old.flags, old.options, None, old.jobs), program=old.program
        )
        self._renew()

    def scan(self, mode: Mode | None = None) -> Task[Listing]:
        return self._start("scan", partial(listing, mode=mode or Mode()))

    def last_listing(self, mode: Mode | None = None) -> Listing | None:
        """What the latest scan found, also in an earlier run. The sources may have changed since."""
        return last_listing(self._project, mode or Mode())

    def view(self, choice: Choice) -> View:
        return self._steering.ask(self._project, view, choice)

    def steering(self, choice: Choice, site: int) -> Steering | None:
        """`site` is a position among those of the view."""
        return self._steering.ask(self._project, steering, choice, site)

    def pictures(self, choice: Choice, site: int) -> seeing.Pictures | None:
        return self._steering.ask(self._project, seeing.pictures, choice, site)

    def matrices(self) -> list[str]:
        return self._aside.ask(self._project, seeing.matrices)

    def spy(self, name: str) -> seeing.Spied:
        return self._aside.ask(self._project, seeing.spy, name)

    def save_schedules(self, choice: Choice, stamp: str) -> str:
        """`stamp` is the `schedules_stamp` of the view that the edits started from. Returns the next."""
        return self._steering.ask(self._project, writing.save_schedules, choice, stamp)

    def apply(self, choice: Choice, stamp: str, result: str) -> None:
        """`stamp` and `result` are those of the view."""
        self._steering.ask(self._project, writing.apply, choice, stamp, result)

    def revert(self, file: str, stamp: str) -> None:
        self._steering.ask(self._project, writing.revert, file, stamp)

    def verify(self, choice: Choice, result: str = "") -> Task[trials.Verified]:
        """Given the `result` of a view, this and `benchmark` fail if the rewrite has become another."""
        return self._start("verify", partial(trials.verify, choice=choice, result=result))

    def benchmark(self, choice: Choice, result: str = "") -> Task[trials.Timed]:
        trials.program_of(self._project)
        return self._start("benchmark", partial(trials.benchmark, choice=choice, result=result))

    def tune(self, choice: Choice, seconds: float = 60, most_trials: int | None = None) -> Task[trials.Found]:
        trials.program_of(self._project)
        if not 0 < seconds < math.inf or (most_trials is not None and most_trials < 1):
            raise InputError("tune", 0, "the seconds and the trials must be more than 0")
        return self._start("tune", partial(trials.tune, choice=choice, seconds=seconds, trials=most_trials))

    def annotation_files(self) -> list[str]:
        return self._aside.ask(self._project, annotating.annotation_files)

    def annotation(self, file: str) -> Annotation:
        """Empty for a new file."""
        return self._aside.ask(self._project, annotating.read, file)

    def lint(self, draft: Annotation) -> Lint:
        return self._aside.ask(self._project, annotating.lint, draft)

    def test(self, draft: Annotation) -> Task[annotating.Tested]:
        return self._start("test", partial(annotating.try_out, draft=draft))

    def freed(self, draft: Annotation, mode: Mode | None = None) -> Task[list[Freed]]:
        return self._start("freed", partial(freed, draft=draft, mode=mode or Mode()))

    def save_annotation(self, draft: Annotation) -> str:
        """From then on it counts as given. Returns its new stamp."""
        stamp = self._aside.ask(self._project, annotating.save, draft)
        options, path = self._project.options, self._project.path(draft.file)
        if {path, path.parent}.isdisjoint(Path(each).resolve() for each in options.annotations):
            self._project = replace(self._project, options=replace(options, annotations=(*options.annotations, path)))
        self._renew()
        return stamp

    def _renew(self) -> None:
        self._steering.renew()
        self._aside.renew()

    def _start(self, kind: str, work: Callable[[Desk], T]) -> Task[T]:
        with self._lock:
            running = [name for name, task in self.tasks.items() if task.status.state == "running"]
            for other in (name for name in running if name != kind and {name, kind} <= set(_TIMED)):
                raise InputError(kind, 0, f"wait until {other} has ended, or cancel it")
            if kind in running:
                self.tasks[kind].cancel()
            self.tasks[kind] = task = Task(self._project, work)
            return task
