"""Build and time candidates on the workers of a Dask cluster.

A candidate is only ever compared with the holder on its own worker, and only workers of one kind of machine take part.
Of the workers on one host only one is used, as they would slow each other.
"""

from __future__ import annotations

import atexit
import io
import os
import shutil
import socket
import tarfile
import tempfile
import uuid
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from distributed import Client, KilledWorker
from distributed.comm.core import CommClosedError

from optimizer.errors import InputError
from optimizer.planning.machine import this_machine
from optimizer.tuning.workshop import Job, Result, Texts, Timing, Workshop
from optimizer.verification.copies import Copy

T = TypeVar("T")
FOLDER_LIMIT = 512 * 2**20
"""The most bytes of the folder, packed."""
_CONNECT_SECONDS, _POLL_SECONDS = 10, 0.5

_workshops: dict[str, tuple[Workshop, Path]] = {}
"""On a worker, by the name of the search."""


@contextmanager
def connected(address: str, folder: Path, job: Job, machine: str | None) -> Iterator[Cluster]:
    """Without a `machine`, the kind that most workers are of."""
    try:
        client: Any = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise InputError(f"--scheduler {address}", 0, f"cannot connect: {error}") from None
    with client:
        cluster = Cluster(client, f"--scheduler {address}", folder, job, machine)
        try:
            yield cluster
        finally:
            with suppress(OSError):
                client.run(_close, cluster.name, on_error="ignore")


class Cluster:
    def __init__(self, client: Any, where: str, folder: Path, job: Job, machine: str | None) -> None:
        self.name = uuid.uuid4().hex
        self._client = client
        self._where = where
        self._open = partial(_open, self.name, folder, _packed(folder), job)
        self._known: dict[str, tuple[str, str]] = {}
        self._ready: set[str] = set()
        self._look()
        kinds = Counter(kind for kind, _ in self._known.values())
        if not kinds or (machine and machine not in kinds):
            found = "".join(f"; it has {kind!r}" for kind in kinds)
            raise InputError(where, 0, f"it has no worker with annopt{f' on {machine!r}' if machine else ''}{found}")
        self.machine = machine or kinds.most_common(1)[0][0]

    @property
    def width(self) -> int:
        return len(self._workers())

    def survey(self, texts: Texts) -> dict[str, Timing] | Result:
        return self._all([partial(Workshop.survey, texts=texts)])[0]

    def contest(
        self, key: str, holder: Texts, challengers: Sequence[Texts], rounds: int, *, is_last: bool = False
    ) -> list[Result]:
        one = partial(Workshop.contest, key=key, holder=holder, rounds=rounds, is_last=is_last)
        return [found[0] for found in self._all([partial(one, challengers=[each]) for each in challengers])]

    def _look(self) -> None:
        """Workers come and go."""
        present = set(self._client.nthreads())
        if new := sorted(present - self._known.keys()):
            self._known |= self._client.run(_describe, workers=new, on_error="ignore")
        self._known = {worker: found for worker, found in self._known.items() if worker in present}

    def _workers(self) -> list[str]:
        """One of each host."""
        self._look()
        hosts = {host: worker for worker, (kind, host) in sorted(self._known.items()) if kind == self.machine}
        if not hosts:
            raise InputError(self._where, 0, f"no worker on {self.machine!r} is left; a later search resumes this one")
        return list(hosts.values())

    def _all(self, tasks: Sequence[Callable[[Workshop], T]]) -> list[T]:
        """What a worker that dies was doing goes to another."""
        done: dict[int, T] = {}
        while len(done) < len(tasks):
            waiting, running = (at for at in range(len(tasks)) if at not in done), {}
            for worker, at in zip(self._workers(), waiting, strict=False):
                task = partial(_work, self.name, None if worker in self._ready else self._open, tasks[at])
                running[at] = worker, self._client.submit(task, workers=[worker], pure=False)
            for at, (worker, future) in running.items():
                while at not in done and worker in self._client.nthreads():
                    with suppress(TimeoutError):
                        try:
                            done[at] = future.result(_POLL_SECONDS)
                        except (KilledWorker, CommClosedError, CancelledError):
                            break
                        self._ready.add(worker)
                future.cancel()
        return [done[at] for at in range(len(tasks))]


def _packed(folder: Path) -> bytes:
    """As a copy has it."""
    with tempfile.TemporaryDirectory(prefix="annopt-") as scratch:
        Copy(folder, place := Path(scratch, "copy")).renew({})
        for link in (path for path in place.rglob("*") if path.is_symlink()):
            if (target := link.readlink()).is_relative_to(place):
                link.unlink()
                link.symlink_to(os.path.relpath(target, link.parent))
        with tarfile.open(fileobj=(stream := io.BytesIO()), mode="w:gz", compresslevel=1) as archive:
            archive.add(place, "folder")
    if stream.tell() > FOLDER_LIMIT:
        raise InputError(folder, 0, f"packed, it has more than {FOLDER_LIMIT // 2**20} MiB, the most that workers get")
    return stream.getvalue()


def _describe() -> tuple[str, str]:
    """A worker may be told which kind of machine it is, and on which host."""
    return os.environ.get("ANNOPT_MACHINE") or this_machine(), os.environ.get("ANNOPT_HOST") or socket.gethostname()


def _open(name: str, home: Path, packed: bytes, job: Job) -> None:
    """Where the commands spell out the user's folder, they mean the copy."""
    scratch = Path(tempfile.mkdtemp(prefix="annopt-"))
    atexit.register(shutil.rmtree, scratch, ignore_errors=True)
    with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
        archive.extractall(scratch)
    own = Copy(home, scratch / "folder").respelt
    program = replace(job.program, build=own(job.program.build), run=own(job.program.run))
    (scratch / "copies").mkdir()
    _workshops[name] = Workshop(scratch / "folder", scratch / "copies", replace(job, program=program), 1), scratch


def _work(name: str, open_: Callable[[], None] | None, task: Callable[[Workshop], T]) -> T:
    if name not in _workshops and open_:
        open_()
    return task(_workshops[name][0])


def _close(name: str) -> None:
    if name in _workshops:
        shutil.rmtree(_workshops.pop(name)[1], ignore_errors=True)
