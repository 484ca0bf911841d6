"""The files that the compiler reads in place of the sources, and the flags under which it cannot tell them apart."""

from __future__ import annotations

import codecs
import hashlib
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from optimizer.backend.quoting import c_string
from optimizer.errors import InputError
from optimizer.launcher.invocation import Invocation, environment

_LINE_MARKER = re.compile(rb'(?m)^# \d+ "(.*)".*')
_CLIMB = re.compile(rb'"((?:\.\./)+)')


class StandIns:
    def __init__(self, invocation: Invocation, folder: Path, originals: Mapping[str, bytes]) -> None:
        self._invocation = invocation
        self._originals = originals
        self.paths: dict[str, Path] = {}
        """By the source, as the command spells it."""
        for at, (source, text) in enumerate(originals.items()):
            # So deep that `#include "../x.h"` finds nothing from here.
            depth = max((len(found) // 3 for found in _CLIMB.findall(text)), default=0)
            self.paths[source] = folder.joinpath(str(at), *"_" * depth, Path(source).name)
        self._before: list[str] = []
        self._after: list[str] = []
        for source, path in self.paths.items():
            self._before += ["-iquote", os.path.dirname(source) or "."]  # noqa: PTH120
            self._after += [f"-fdebug-prefix-map={path}={self._mapped(source, 'debug')}"]

    def write(self, texts: Mapping[str, bytes]) -> None:
        for source, path in self.paths.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(f"#line 1 {c_string(source)}\n".encode() + texts[source].removeprefix(codecs.BOM_UTF8))
            status = Path(source).stat()
            os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))  # For `__TIMESTAMP__`.

    def check(self) -> None:
        """`-iquote` also serves the includes of headers, which could find another file. So the compiler must make the
        same tokens of each original text, in its own place and in the stand-in's."""
        self.write(self._originals)
        flags = self._invocation.without_outputs()
        wanted = self._preprocessed([word for flag in flags for word in flag.words])
        words = [w for flag in flags for w in ([self._path(flag.name)] if flag.is_input else flag.words)]
        # No maps unless they are needed: any one changes how clang spells every `__FILE__`.
        for maps in ([], self._macro_maps(wanted)):
            if _tokens(self._preprocessed([*self._before, *words, *self._after, *maps])) == _tokens(wanted):
                self._after += maps
                return
        raise self._error("a copy of it in another folder would include other headers, or name other files")

    def _macro_maps(self, preprocessed: bytes) -> list[str]:
        """For `__BASE_FILE__`; and gcc calls a header beside a bare source `x.h`, but `./x.h` under `-iquote .`."""
        maps = {str(path): self._mapped(source, "macro") for source, path in self.paths.items()}
        if any(os.sep not in source for source in self.paths):
            names = set(map(os.fsdecode, _LINE_MARKER.findall(preprocessed))) - self.paths.keys()
            plain = (name for name in sorted(names) if not name.startswith(("/", "./", "<")) and "=" not in name)
            maps |= {f"./{name}": name for name in plain if f"./{name}" not in names}
        return [f"-fmacro-prefix-map={old}={new}" for old, new in maps.items()]

    def arguments(self) -> list[str]:
        invocation = self._invocation
        words = invocation.given[len(invocation.driver) :]
        places: Collection[int] = [at for at, word in enumerate(words) if word in self.paths]
        # Response files stay as they are, unless one names a source.
        if len(places) != len(self.paths) or any(invocation.arguments.count(source) > 1 for source in self.paths):
            words, places = invocation.arguments, invocation.sources
        return [*self._before, *(self._path(w) if at in places else w for at, w in enumerate(words)), *self._after]

    def _path(self, source: str) -> str:
        return str(self.paths.get(source, source))

    def _mapped(self, source: str, kind: str) -> str:
        """A compiler applies only one prefix map to a name, so the user's is applied here."""
        for flag in reversed(self._invocation.flags):
            option, _, value = flag.name.partition("=")
            old, _, new = value.rpartition("=")
            if option in ("-ffile-prefix-map", f"-f{kind}-prefix-map") and source.startswith(old):
                return new + source.removeprefix(old)
        return source

    def _preprocessed(self, arguments: list[str]) -> bytes:
        done = subprocess.run(
            [*self._invocation.driver, "-E", "-w", *arguments],
            env={"SOURCE_DATE_EPOCH": "0"} | environment(),  # `__TIME__` must not differ.
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=False,
        )
        if done.returncode:
            raise self._error(f"the compiler cannot preprocess it: {first_error(done.stderr)}")
        return done.stdout

    def _error(self, cause: str) -> InputError:
        return InputError(next(iter(self.paths)), 0, cause)


@contextmanager
def scratch_folder(invocation: Invocation) -> Iterator[Path]:
    """Beside the output. Its name is relative and the same in every build, so that ccache finds its result again."""
    output = Path(invocation.output or "a.out")
    name = hashlib.sha256(ascii([output.name, *invocation.sources.values()]).encode()).hexdigest()[:16]
    if os.access(output.parent, os.W_OK) and (output.is_file() or not output.exists()):
        folder = Path(os.path.relpath(output.parent.resolve()), f".annopt-{name}")
    else:
        folder = Path(tempfile.mkdtemp(prefix=".annopt-"))
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def first_error(messages: bytes) -> str:
    plain = re.sub(r"\x1b\[[\d;]*[mK]", "", messages.decode(errors="replace"))
    found = re.search(r"error: (.*)", plain)
    return found[1] if found else plain.strip().partition("\n")[0]


def _tokens(preprocessed: bytes) -> list[bytes]:
    return _LINE_MARKER.sub(b"", preprocessed).split()
