"""Run work in forked children, so that a crash or a hang of libclang costs one file and not the run.

A child stays in its parent's process group, so the terminal's signals reach it, and it sets its own alarm, so it ends
even if its parent is killed outright.
"""

from __future__ import annotations

import faulthandler
import gc
import os
import pickle
import re
import resource
import selectors
import signal
import sys
import time
import traceback
from collections import deque
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NoReturn, TypeVar

from optimizer.errors import InputError
from optimizer.files import INTERRUPTS, uninterrupted

T = TypeVar("T")

RECURSION_LIMIT = 6000
"""Each level of a syntax tree costs several frames, and a tree may have `Node.MAX_DEPTH` levels."""


@dataclass(frozen=True)
class Killed:
    """The child died of a signal: SIGALRM if its time ran out."""

    cause: signal.Signals

    @property
    def crashed(self) -> bool:
        return self.cause in (signal.SIGSEGV, signal.SIGBUS, signal.SIGABRT, signal.SIGILL, signal.SIGFPE)


@dataclass(frozen=True)
class Bug:
    """The child raised something other than an `InputError`."""

    summary: str
    traceback: str = ""

    @classmethod
    def of(cls, error: BaseException) -> Bug:
        return cls(f"{type(error).__name__}: {error}", "".join(traceback.format_exception(error)))

    def __str__(self) -> str:
        detail = f"\n{self.traceback}" if os.environ.get("ANNOPT_DEBUG") == "1" else " (ANNOPT_DEBUG=1 shows where)"
        return f"internal error, which is a bug in annopt: {self.summary}{detail}"


Failure = InputError | Killed | Bug


@dataclass
class _Child:
    index: int
    pid: int
    pipe: int
    received: bytearray = field(default_factory=bytearray)


def run_isolated(
    tasks: Sequence[Callable[[], T]], jobs: int, seconds: float
) -> Generator[tuple[int, T | Failure], None, None]:
    """Yield the index and the result of each task as it ends. Closing the generator kills those still running."""
    waiting = deque(enumerate(tasks))
    running: dict[int, _Child] = {}
    try:
        with selectors.PollSelector() as selector:
            while waiting or running:
                while waiting and len(running) < jobs:
                    with uninterrupted():
                        child = _start(*waiting.popleft(), seconds)
                        running[child.pipe] = child
                    selector.register(child.pipe, selectors.EVENT_READ)
                for key, _ in selector.select():
                    child = running[key.fd]
                    if chunk := os.read(child.pipe, 2**20):
                        child.received += chunk
                        continue
                    selector.unregister(child.pipe)
                    with uninterrupted():
                        status = _reap(running.pop(child.pipe))
                    yield child.index, _unpack(child.received, status)
    finally:
        with uninterrupted():
            for child in running.values():
                os.kill(child.pid, signal.SIGKILL)
                _reap(child)


def crashing_lines(parse: Callable[[bytes], object], text: bytes, seconds: float) -> tuple[int, int] | None:
    """Bisect for the shortest prefix of `text` on which `parse` crashes; None if the whole text does not crash it.

    Returns the first and the last line that may end this prefix. They differ only if `seconds` ran out.
    """
    ends = [match.end() for match in re.finditer(rb"[^\n]*\n|[^\n]+", text)]
    deadline = time.monotonic() + seconds

    def crashes(lines: int) -> bool | None:
        task = partial(_parse_quietly, parse, text[: ends[lines - 1]])
        ((_, result),) = run_isolated([task], 1, max(deadline - time.monotonic(), 0.01))
        if result == Killed(signal.SIGALRM):
            return None
        return isinstance(result, Killed) and result.crashed

    first, last = 1, len(ends)
    if not ends or crashes(last) is False:
        return None
    while first < last and (verdict := crashes(middle := (first + last) // 2)) is not None:
        first, last = (first, middle) if verdict else (middle + 1, last)
    return first, last


def _parse_quietly(parse: Callable[[bytes], object], text: bytes) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    parse(text)


def _start(index: int, task: Callable[[], object], seconds: float) -> _Child:
    reading, writing = os.pipe()
    pid = os.fork()
    if pid == 0:
        os.close(reading)
        _serve(task, writing, seconds)
    os.close(writing)
    return _Child(index, pid, reading)


def _serve(task: Callable[[], object], pipe: int, seconds: float) -> NoReturn:
    try:
        _prepare_child(seconds)
        try:
            answer = pickle.dumps(task())
        except InputError as error:
            answer = pickle.dumps(error)
        except Exception as error:
            answer = pickle.dumps(Bug.of(error))
        with os.fdopen(pipe, "wb", closefd=False) as stream:
            stream.write(answer)
        os._exit(0)
    finally:
        # Never return into the parent's code, and run none of its clean-up.
        os._exit(1)


def _prepare_child(seconds: float) -> None:
    # A Python handler would not run while libclang or isl has control.
    for number in (*INTERRUPTS, signal.SIGALRM):
        if number == signal.SIGALRM or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    signal.setitimer(signal.ITIMER_REAL, seconds)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    faulthandler.disable()
    sys.setrecursionlimit(RECURSION_LIMIT)
    # A collection that visited the inherited objects would copy every page that holds one.
    gc.freeze()
    gc.set_threshold(50_000)
    gc.enable()


def _reap(child: _Child) -> int:
    os.close(child.pipe)
    return os.waitstatus_to_exitcode(os.waitpid(child.pid, 0)[1])


def _unpack(received: bytearray, status: int) -> T | Failure:
    if status < 0:
        return Killed(signal.Signals(-status))
    if status > 0:
        return Bug(f"the child process exited with status {status}")
    result: T | Failure = pickle.loads(received)
    return result
