"""A long action, with its progress."""

from __future__ import annotations

import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from threading import Thread
from typing import Generic, Literal, TypeVar

from optimizer.errors import InputError
from optimizer.workbench.child import Child, unwinding
from optimizer.workbench.desk import Desk, News
from optimizer.workbench.project import Project

T = TypeVar("T")

_MOST_LINES = 200


@dataclass(frozen=True)
class Status(Generic[T]):
    state: Literal["running", "done", "failed", "cancelled"] = "running"
    share: float | None = None
    """Of the work that is done, where that is known."""
    lines: tuple[str, ...] = ()
    """The latest news."""
    seconds: float = 0
    result: T | None = None
    error: str = ""


class Task(Generic[T]):
    """It runs in a process of its own."""

    def __init__(self, project: Project, work: Callable[[Desk], T]) -> None:
        self._status: Status[T] = Status()
        self._start = time.monotonic()
        self._is_cancelled = False
        # A compiler that is killed leaves its files behind.
        self._scratch = tempfile.TemporaryDirectory(prefix="annopt-", ignore_cleanup_errors=True)
        self._child = Child(project, self._hear, scratch=self._scratch.name)
        self._thread = Thread(target=self._run, args=(work,), daemon=True)
        self._thread.start()

    @property
    def status(self) -> Status[T]:
        status = self._status
        return replace(status, seconds=time.monotonic() - self._start) if status.state == "running" else status

    def wait(self, seconds: float | None = None) -> Status[T]:
        self._thread.join(seconds)
        return self.status

    def cancel(self) -> Status[T]:
        """Returns once its processes have ended, and its scratch files are gone."""
        self._is_cancelled = True
        self._child.stop()
        return self.wait()

    def _hear(self, news: News) -> None:
        lines = (*self._status.lines, news.text)[-_MOST_LINES:] if news.text else self._status.lines
        self._status = replace(self._status, share=news.share, lines=lines)

    def _run(self, work: Callable[[Desk], T]) -> None:
        try:
            result = self._child.call(unwinding, work)
            self._status = replace(self.status, state="done", share=1, result=result)
        except InputError as error:
            failed = replace(self.status, state="failed", error=str(error))
            self._status = replace(self.status, state="cancelled") if self._is_cancelled else failed
        finally:
            self._child.stop()
            self._scratch.cleanup()
