"""What a compiler's command line asks for. Every link of a build comes through here, so this imports little."""

from __future__ import annotations

import os
import re
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from operator import length_hint
from pathlib import Path
from typing import NoReturn

from optimizer.errors import InputError
from optimizer.frontend.flags import Flag, expand, launchers_end, parse_flags

_SUFFIXES = (".c", ".cc", ".cp", ".cpp", ".cxx", ".c++", ".C", ".CPP")
_NO_CODE = frozenset({"-M", "-MM", "-fsyntax-only", "-###", "--version", "--help", "--analyze", "-fpreprocessed"})
_PROBE = re.compile(
    r"(^|/)(conftest\w*\.[\w+]+$|CompilerId\w+/|CMake\w+CompilerId\.|CMakeScratch/|CMakeTmp/|cmTC_\w+|meson-private/)"
)
_DEPENDENCY_FLAG = re.compile(r"-M(M?D|[FTQPG])|-Wp,-MM?D,.*")
_CACHES = ("ccache", "sccache", "buildcache")


class Invocation:
    def __init__(self, words: Sequence[str]) -> None:
        """Raises `InputError` for a response file that cannot be read."""
        self.given = list(words)
        start = launchers_end(words) + 1
        self.driver = self.given[:start]
        """The compiler, after any other launchers."""
        self.arguments = list(expand(words[start:], Path()))
        self.flags: list[Flag] = []
        self.sources: dict[int, str] = {}
        """The C and C++ inputs, by their place in `arguments`."""
        language, remaining = "none", iter(self.arguments)
        for flag in parse_flags(remaining):
            self.flags.append(flag)
            language = flag.value if flag.name == "-x" else language
            if flag.is_input and (language in ("c", "c++") or (language == "none" and flag.name.endswith(_SUFFIXES))):
                self.sources[len(self.arguments) - length_hint(remaining) - 1] = flag.name
        self.names = {flag.name for flag in self.flags}

    @property
    def output(self) -> str:
        return self._last("-o")

    @property
    def links(self) -> bool:
        return self.names.isdisjoint({"-c", "-S", "-E"})

    @property
    def is_plain(self) -> bool:
        """Whether it leaves annopt nothing to do."""
        if not self.sources or self.names & _NO_CODE or ("-E" in self.names and outer_cache() != "aware"):
            return True
        is_probe = any(_PROBE.search(path) for path in (f"{Path.cwd()}/", self.output, *self.sources.values()))
        # Dependencies that go to a stream cannot be corrected afterwards.
        is_streamed = any(name == "-" or name.startswith("/dev/") for name in self.depfiles)
        is_streamed |= not os.environ.keys().isdisjoint({"DEPENDENCIES_OUTPUT", "SUNPRO_DEPENDENCIES"})
        return is_probe or is_streamed or not all(map(os.path.isfile, self.sources.values()))

    @property
    def depfiles(self) -> list[str]:
        """Where the compiler may write dependencies."""
        if handed := [name.split(",")[2] for name in self.names if re.match(r"-Wp,-MM?D,", name)]:
            return handed
        if self.names.isdisjoint({"-MD", "-MMD"}):
            return []
        if named := self._last("-MF"):
            return [named]
        if self.output:
            return [f"{os.path.splitext(self.output)[0]}.d"]  # noqa: PTH122
        return [f"{prefix}{Path(source).stem}.d" for source in self.sources.values() for prefix in ("", "a-")]

    def without_outputs(self) -> list[Flag]:
        """Less the inputs that are no sources, and what says which files to write."""
        return [
            flag
            for flag in self.flags
            if flag.name in self.sources.values() or not (flag.is_input or _is_about_output(flag.name))
        ]

    def _last(self, name: str) -> str:
        return next((flag.value for flag in reversed(self.flags) if flag.name == name), "")


def _is_about_output(name: str) -> bool:
    return (
        name in ("-c", "-S", "-E", "-P", "-o", "-MJ") or bool(_DEPENDENCY_FLAG.fullmatch(name)) or "-save-temps" in name
    )


def pass_if_plain(words: Sequence[str]) -> Invocation:
    """Returns only if there is a source to optimize."""
    invocation = None
    with suppress(InputError):  # The compiler reports a bad response file.
        invocation = Invocation(words)
    if invocation is None or invocation.is_plain:
        become(words)
    return invocation


def become(words: Sequence[str]) -> NoReturn:
    """Replaces this process, so the status, the streams and the signals are the compiler's."""
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores them.
        signal.signal(number, signal.SIG_DFL)
    sys.stderr.flush()
    try:
        os.execvpe(words[0], list(words), environment())
    except (OSError, ValueError) as error:
        sys.stderr.write(f"annopt: error: cannot run `{words[0]}`: {getattr(error, 'strerror', error)}\n")
        sys.exit(127 if isinstance(error, FileNotFoundError) else 126)


def environment() -> dict[str, str]:
    """As it was given: in the C locale Python sets `LC_CTYPE`, which would change the compiler's messages."""
    given = dict(os.environ)
    with suppress(OSError):
        if b"\0LC_CTYPE=" not in b"\0" + Path("/proc/self/environ").read_bytes():
            given.pop("LC_CTYPE", None)
    return given


def outer_cache() -> str:
    """Whether a compiler cache runs this process: "" if none does, "aware" if it is a ccache that also preprocesses
    through annopt, and else "blind"."""
    process = os.getppid()
    with suppress(OSError):
        while process > 1:
            # Not `comm`: ccache may run under the compiler's name.
            if (name := Path(f"/proc/{process}/exe").readlink().name) in _CACHES:
                words = Path(f"/proc/{process}/cmdline").read_bytes().split(b"\0")
                return "aware" if name == "ccache" and os.path.basename(words[1]) == b"annopt" else "blind"  # noqa: PTH119
            process = int(Path(f"/proc/{process}/stat").read_bytes().rpartition(b")")[2].split()[1])
    return ""
