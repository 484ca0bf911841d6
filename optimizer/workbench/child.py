"""A process that does the work, so that a crash of libclang spares its owner and a long action can be stopped."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from typing import Concatenate, ParamSpec, TypeVar

from optimizer.errors import InputError
from optimizer.frontend.isolation import Bug
from optimizer.workbench.desk import Desk, News
from optimizer.workbench.project import Project

P = ParamSpec("P")
T = TypeVar("T")

_GRACE = 10.0
"""Seconds in which it may end what it has started."""


class Child:
    """It answers one call at a time. It is started afresh, as a process with threads cannot safely be forked."""

    def __init__(
        self, project: Project, told: Callable[[News], None] = lambda _: None, seconds: float = 0, scratch: str = ""
    ) -> None:
        """It is stopped if it says nothing for `seconds`. `scratch` is its temporary folder, if not the usual."""
        self._project, self._told, self._seconds = project, told, seconds
        self._line, theirs = Pipe()
        with theirs:
            # With -P, no module is imported from the user's folder.
            command = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve({theirs.fileno()})"]
            try:
                self._process = subprocess.Popen(
                    command,
                    cwd=project.root,
                    env=os.environ | ({"TMPDIR": scratch} if scratch else {}),
                    stdin=subprocess.DEVNULL,
                    pass_fds=[theirs.fileno()],
                    start_new_session=True,
                )
            except OSError as error:
                raise InputError(project.root, 0, f"cannot start a process there: {error.strerror}") from None

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def call(self, function: Callable[Concatenate[Desk, P], T], *arguments: P.args, **named: P.kwargs) -> T:
        try:
            self._line.send((self._project, function, arguments, named))
            while self._line.poll(self._seconds or None):
                answer: T | News | InputError = self._line.recv()
                if not isinstance(answer, News):
                    break
                self._told(answer)
            else:
                raise InputError(self._project.root.name, 0, f"not done within the time limit of {self._seconds:g} s")
        except BaseException as error:
            self.stop()  # Its answer would be taken for that of the next call.
            if not isinstance(error, EOFError | OSError):
                raise
            cause = "the process for this work ended without an answer; `annopt optimize` may tell why"
            raise InputError(self._project.root.name, 0, cause) from None
        if isinstance(answer, InputError):
            raise answer
        return answer

    def stop(self) -> None:
        """From any thread. What it has started ends too."""
        for number in (signal.SIGTERM, signal.SIGKILL) if self.is_alive else ():
            with suppress(ProcessLookupError, subprocess.TimeoutExpired):
                os.killpg(self._process.pid, number)
                self._process.wait(_GRACE)


def unwinding(desk: Desk, work: Callable[[Desk], T]) -> T:
    """For work with something to clear up. A request to end becomes an exception, which ends the user's commands."""

    def unwind(*_: object) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)  # A second must not cut that short.
        sys.exit(1)

    # Within a callback from libclang the exception would only be printed.
    sys.unraisablehook = lambda lost: os._exit(1) if lost.exc_type is SystemExit else sys.__unraisablehook__(lost)
    signal.signal(signal.SIGTERM, unwind)
    return work(desk)


def serve(descriptor: int) -> None:
    """Until the owner has gone."""
    desk = None
    with Connection(descriptor) as line, suppress(EOFError, ConnectionError):
        while True:
            project, function, arguments, named = line.recv()
            desk = desk or Desk(project, line.send)
            try:
                answer = function(desk, *arguments, **named)
            except InputError as error:
                is_inside = error.path.is_relative_to(project.root)
                path = error.path.relative_to(project.root) if is_inside else error.path
                answer = InputError(path, error.line, error.cause, error.column)
            except Exception as error:
                answer = InputError(project.root.name, 0, str(Bug.of(error)))
            line.send(answer)
