"""Read the user's files, and replace them so that an interruption leaves each one whole."""

from __future__ import annotations

import codecs
import os
import shutil
import signal
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from optimizer.errors import InputError

SOURCE_LIMIT = 16 * 2**20
"""The most bytes in one source file."""

INTERRUPTS = frozenset({signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT})


def read_text(path: Path) -> str:
    """Bytes that are not UTF-8 survive, as they do in file names."""
    with _reported(path, "read"):
        return path.read_text(encoding="utf-8-sig", errors="surrogateescape")


def read_source(path: Path) -> bytes:
    with _reported(path, "read"):
        status = path.stat()
        if stat.S_ISDIR(status.st_mode):
            raise InputError(path, 0, "this is a folder; name source files, or a build folder with -p")
        if not stat.S_ISREG(status.st_mode):
            raise InputError(path, 0, "not a regular file")
        if status.st_size > SOURCE_LIMIT:
            raise InputError(path, 0, f"{status.st_size:,} bytes is over the limit of {SOURCE_LIMIT // 2**20} MiB")
        text = path.read_bytes()
    if text.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or b"\0" in text[:16]:
        raise InputError(path, 1, "this is UTF-16 or binary data; save the source as UTF-8")
    return text


def remove(path: Path) -> None:
    with _reported(path, "remove"):
        path.unlink()


def replace(path: Path, old: bytes, new: bytes) -> None:
    """Write `new` over a file that held `old` when it was read, unless someone has edited it since."""
    if new == old:
        return
    with _reported(path, "read"):
        current = path.read_bytes()
    # Another name of the same file may have been written already.
    if current == new:
        return
    if current != old:
        raise InputError(path, 0, "the file changed after annopt read it, so it was not overwritten; run again")
    write(path, new)


def check_writable(path: Path) -> None:
    """Raise now what `write` would most likely raise after the work is done."""
    with _reported(path, "write"):
        if path.is_dir():
            raise InputError(path, 0, "cannot write: this is a folder")
        if not path.parent.is_dir():
            raise InputError(path, 0, f"cannot write: there is no folder {path.parent}")
        if not os.access(path if path.exists() else path.parent, os.W_OK):
            raise InputError(path, 0, "cannot write: Permission denied")


def write(path: Path, data: bytes) -> None:
    """Create or replace a file. Its mode, its links and, where that is permitted, its owner stay."""
    check_writable(path)
    with _reported(path, "write"):
        status = path.stat() if path.exists() else None
        if status and not stat.S_ISREG(status.st_mode):
            path.write_bytes(data)  # A device or a pipe, such as /dev/stdout.
            return
        with uninterrupted():
            if status and status.st_nlink > 1:
                _overwrite(path, data, status.st_size)
            else:
                _swap(Path(os.path.realpath(path)), data, status)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Put off Ctrl-C and requests to terminate until the block has ended."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, INTERRUPTS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _swap(path: Path, data: bytes, status: os.stat_result | None) -> None:
    temporary = path.with_name(f".annopt-{os.urandom(8).hex()}")
    try:
        with temporary.open("xb") as stream:
            if status:
                # The group apart from the owner: a member may set the one, and only root the other.
                with suppress(OSError):
                    os.fchown(stream.fileno(), -1, status.st_gid)
                    os.fchown(stream.fileno(), status.st_uid, -1)
                # Before the data, so that the modification time is new and `make` rebuilds.
                shutil.copystat(path, temporary)
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def _overwrite(path: Path, data: bytes, size: int) -> None:
    """A rename would part the file from its other names, so write into it."""
    # The new tail goes first: on a full disk it fails while the old text is intact, and is cut off again.
    try:
        with path.open("ab") as stream:
            stream.write(data[size:])
    except OSError:
        os.truncate(path, size)
        raise
    with path.open("r+b") as stream:
        stream.write(data[:size])
        stream.truncate(len(data))
        os.fsync(stream.fileno())


@contextmanager
def _reported(path: Path, verb: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(path, 0, f"cannot {verb}: {error.strerror}") from error
