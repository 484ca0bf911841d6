"""Run the user's own build and program in a temporary copy of a folder, with some sources replaced."""

from __future__ import annotations

import os
import re
import shutil
import signal
import stat
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from optimizer.errors import InputError

SIZE_LIMIT = 4 * 2**30
"""The most bytes in the folder."""
OUTPUT_LIMIT = 256 * 2**20
"""The most bytes of one command's output that can be compared."""


@dataclass(frozen=True)
class Ran:
    status: int | None
    """Negative for a signal, and None if its time ran out."""
    stdout: str
    stderr: str
    seconds: float

    @property
    def ending(self) -> str:
        if self.status is None:
            return f"is not done after {self.seconds:.0f} s"
        # A shell gives 128 and the number for a command of its own that a signal ends.
        number = -self.status if self.status < 0 else self.status - 128
        if number in set(signal.Signals):
            return f"is ended by {signal.Signals(number).name}"
        return f"exits with status {self.status}"

    @property
    def last_words(self) -> str:
        lines = (self.stdout + self.stderr).splitlines()[-15:]
        return "".join(f"\n    {line[:300]}" for line in lines)


class Copy:
    """Every copy is made at `place`, so that a program that prints its paths prints the same."""

    def __init__(self, folder: Path, place: Path) -> None:
        self._folder = Path(os.path.realpath(folder))
        self._place = place
        self._spellings = re.compile(rf"(?<![\w./-]){re.escape(str(self._folder))}(?![\w.-])")
        self._room = 0
        self._group = 0

    def renew(self, texts: Mapping[Path, bytes]) -> None:
        """Those files are newer than all the others, so that `make` rebuilds what depends on them."""
        if outside := [path for path in texts if self._folder not in Path(os.path.realpath(path)).parents]:
            raise InputError(outside[0], 0, "it is outside the current folder, which is what --build gets a copy of")
        shutil.rmtree(self._place, ignore_errors=True)
        self._room = SIZE_LIMIT
        try:
            for source in list(self._entries(self._folder)):
                self._copy(source)
            self.update(texts)
        except OSError as error:
            raise InputError(error.filename or self._folder, 0, f"cannot copy it: {error.strerror}") from error

    def update(self, texts: Mapping[Path, bytes]) -> None:
        """Keeps what has been built."""
        for path, text in texts.items():
            (target := self._moved(Path(os.path.realpath(path)))).parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(text)

    def respelt(self, command: str) -> str:
        return self._spellings.sub(lambda _: str(self._place), command)

    def stop(self) -> None:
        """Ends the command that is running, from any thread."""
        if group := self._group:
            with suppress(ProcessLookupError):
                os.killpg(group, signal.SIGKILL)

    def run(self, command: str, seconds: float | None = None, environment: Mapping[str, str] | None = None) -> Ran:
        """In a shell. Where the command spells out the folder, it means the copy. Nothing that it starts lives on."""
        command = self.respelt(command)
        with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
            start, status = time.monotonic(), None
            with subprocess.Popen(
                command,
                shell=True,
                cwd=self._place,
                env=os.environ | {"PWD": str(self._place), **(environment or {})},
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            ) as process:
                try:
                    self._group = process.pid
                    with suppress(subprocess.TimeoutExpired):
                        status = process.wait(seconds)
                finally:
                    self.stop()
                    self._group = 0
            texts = []
            for stream in (stdout, stderr):
                if stream.tell() > OUTPUT_LIMIT and status is not None:
                    raise InputError(command, 0, f"it prints more than the limit of {OUTPUT_LIMIT // 2**20} MiB")
                stream.seek(0)
                texts.append(stream.read(OUTPUT_LIMIT).decode(errors="backslashreplace"))
        return Ran(status, texts[0], texts[1], time.monotonic() - start)

    def _entries(self, folder: Path) -> Iterator[Path]:
        """CMake's files are left out: they hold the folder's own path, and would build there."""
        yield folder
        is_configured = (folder / "CMakeCache.txt").exists()
        if is_configured and not (folder / "CMakeLists.txt").exists() and folder != self._folder:
            return
        for path in folder.iterdir():
            is_generated = path.name in ("CMakeCache.txt", "Makefile", "build.ninja") and is_configured
            if is_generated or path.name == "CMakeFiles" or path == self._place.parent:
                continue
            status = path.lstat()
            if (room := self._room - status.st_size) < 0:
                cause = f"the folder holds more than {SIZE_LIMIT // 2**30} GiB, the most that --build gets a copy of"
                raise InputError(self._folder, 0, cause)
            self._room = room
            yield from self._entries(path) if stat.S_ISDIR(status.st_mode) else (path,)

    def _copy(self, source: Path) -> None:
        target = self._moved(source)
        if source.is_symlink():
            target.symlink_to(self._moved(Path(os.path.realpath(source))))
        elif source.is_dir():
            target.mkdir()
        elif source.is_file():
            shutil.copy2(source, target)
            target.chmod(target.stat().st_mode | stat.S_IWUSR)

    def _moved(self, path: Path) -> Path:
        return self._place / path.relative_to(self._folder) if path.is_relative_to(self._folder) else path
