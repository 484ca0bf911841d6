"""Make libclang see a file as the user's compiler does: the same headers, dialect, target and macros.

libclang fails on flags that it does not know, some without a diagnostic, so it gets only known ones. What the others
decide is learnt from one run of the real compiler.
"""

from __future__ import annotations

import os
import re
import shlex
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from optimizer.errors import InputError
from optimizer.frontend.commands import CompileCommand, Language
from optimizer.frontend.flags import FORCED_INCLUDES, SEARCH_PATHS, TOOLCHAIN_PATHS, Flag, anchored, parse_flags

_PROBE_SECONDS = 30
_OPENMP_4_5 = 201511
_WRAPPERS = Path(__file__).with_name("include")

# Flags that change types, the language or the predefined macros, and that libclang knows.
_SHARED = re.compile(
    r"-ansi|-pthread|-trigraphs|-O[0-3sgz]?|-Ofast|-m(32|64|x32|long-double-\d+)|-fpack-struct(=\d+)?|-fchar8_t"
    r"|-f(no-)?((un)?signed-char|short-enums|short-wchar|wrapv|fast-math|finite-math-only|math-errno|exceptions|rtti"
    r"|ms-extensions|gnu89-inline|gnu-keywords|operator-names|asm|builtin)|-ffreestanding|-fvisibility=\w+"
)
_SEMANTIC = re.compile(
    r"-m(32|x32|long-double-\d+)|-fpack-struct(=\d+)?|-fno-strict-(aliasing|overflow)|-ffp-contract=off"
    r"|-f(unsigned-char|no-signed-char|short-enums|short-wchar|wrapv|trapv|rounding-math|signaling-nans|fast-math)"
)
# Flags that only the real compiler gets. Their effect reaches libclang through the probe.
_PROBED = re.compile(r"-m(?!llvm).+|-f(no-)?openmp.*|-nostdinc(\+\+)?|-stdlib=.+|--?target")
_X86_FEATURES = (
    *("sse3", "ssse3", "sse4.1", "sse4.2", "popcnt", "lzcnt", "bmi", "bmi2", "aes", "pclmul", "f16c", "fma", "avx"),
    *("avx2", "avx512f", "avx512cd", "avx512dq", "avx512bw", "avx512vl", "avx512vbmi", "avx512vnni", "avx512bf16"),
)
_STANDARDS = {
    "c": ((202000, "gnu2x"), (201710, "gnu17"), (201112, "gnu11"), (199901, "gnu99"), (0, "gnu89")),
    "c++": (
        (202100, "gnu++2b"),
        (201709, "gnu++20"),
        (201703, "gnu++17"),
        (201402, "gnu++14"),
        (201103, "gnu++11"),
        (0, "gnu++98"),
    ),
}


@dataclass(frozen=True)
class _Probe:
    target: str
    search_list: tuple[Path, ...]
    macros: dict[str, str]


class _ProbeFailure(Exception):
    """Why the compiler gave no answer."""


def clang_arguments(command: CompileCommand) -> list[str]:
    """The arguments for libclang, less the file. They hold no relative path."""
    probe = _probe(command)
    flags = _flags(command)
    arguments = ["-x", command.language, f"--target={probe.target}", "-nostdinc", "-Wno-everything"]
    if not any(flag.name == "-ansi" or flag.name.startswith("-std=") for flag in flags):
        arguments.append(f"-std={_default_standard(command.language, probe)}")
    # `-march` names processors that libclang may not know; the features that it turns on have stable names.
    if "__x86_64__" in probe.macros or "__i386__" in probe.macros:
        arguments += [f"-m{name}" for name in _X86_FEATURES if f"__{name.upper().replace('.', '_')}__" in probe.macros]
    # With -fopenmp itself, libclang hides the body of every parallel construct.
    if "_OPENMP" in probe.macros:
        arguments.append(f"-D_OPENMP={_openmp_version(probe)}")
    for flag in flags:
        if flag.name in ("-D", "-U") and flag.value:
            arguments.append(flag.name + flag.value)
        elif flag.name in (*SEARCH_PATHS, *FORCED_INCLUDES, "--sysroot") or _is_shared(flag):
            arguments += anchored(flag, command.directory.absolute())
    return arguments + _system_headers(probe)


def predefined(command: CompileCommand) -> frozenset[str]:
    """The names of the macros that the real compiler has defined when it starts on the file."""
    names = set(_probe(command).macros)
    for flag in _flags(command):
        if flag.name == "-D":
            names.add(re.split(r"[=(]", flag.value)[0])
        elif flag.name == "-U":
            names.discard(flag.value)
    return frozenset(names)


def predefined_values(command: CompileCommand) -> Mapping[str, str]:
    """Those of the compiler itself, whatever `-D` adds."""
    return _probe(command).macros


def semantic_flags(command: CompileCommand) -> frozenset[str]:
    """Those under which the same tokens compute something else."""
    return frozenset(filter(_SEMANTIC.fullmatch, ("-ffast-math" if f == "-Ofast" else f for f in command.flags)))


def speed_flags(command: CompileCommand) -> frozenset[str]:
    """What makes the compiler's code fast, in words."""
    names = {"__OPTIMIZE__": "optimization", "_OPENMP": "OpenMP", "__AVX2__": "AVX2", "__AVX512F__": "AVX-512"}
    return frozenset(words for macro, words in names.items() if macro in _probe(command).macros)


def _flags(command: CompileCommand) -> list[Flag]:
    """Less a standard of the other language, which gcc ignores and libclang refuses."""
    return [
        flag
        for flag in parse_flags(command.flags)
        if not flag.name.startswith("-std=") or ("++" in flag.name) == (command.language == "c++")
    ]


def _is_shared(flag: Flag) -> bool:
    return flag.name.startswith("-std=") or _SHARED.fullmatch(flag.name) is not None


def _default_standard(language: Language, probe: _Probe) -> str:
    version = int(probe.macros.get("__cplusplus" if language == "c++" else "__STDC_VERSION__", "0").rstrip("L"))
    return next(name for least, name in _STANDARDS[language] if version >= least)


def _openmp_version(probe: _Probe) -> int:
    version = int(probe.macros["_OPENMP"])
    # From OpenMP 5.0 on, LLVM's omp.h holds `declare variant` blocks that are errors without -fopenmp.
    return min(version, _OPENMP_4_5) if "__clang__" in probe.macros else version


def _system_headers(probe: _Probe) -> list[str]:
    """The compiler's search list, with clang's builtin headers in place of its own, which libclang cannot parse."""
    own = next((folder for folder in probe.search_list if (folder / "varargs.h").exists()), None)
    arguments = []
    for folder in probe.search_list:
        for seen in (_WRAPPERS, _builtin_headers()) if folder == own else (folder,):
            arguments += ["-isystem", str(seen)]
    if own:
        # omp.h exists only there, and gcc's uses an attribute with arguments that clang does not take.
        arguments += ["-idirafter", str(own), "-D__malloc__(...)=__malloc__"]
    return arguments


@cache
def _builtin_headers() -> Path:
    spec = find_spec("clang_tidy")
    assert spec is not None, "the clang-tidy wheel is a dependency"
    return Path(str(spec.origin)).parent / "data/lib/clang/18/include"


def _probe(command: CompileCommand) -> _Probe:
    words = tuple(
        word
        for flag in _flags(command)
        if flag.name in TOOLCHAIN_PATHS or _is_shared(flag) or _PROBED.fullmatch(flag.name)
        for word in anchored(flag, command.directory.absolute())
    )
    try:
        return _run_probe(command.compiler, command.language, words)
    except _ProbeFailure as failure:
        raise InputError(command.file, 0, str(failure)) from failure


@cache
def _run_probe(compiler: str, language: Language, flags: tuple[str, ...]) -> _Probe:
    try:
        done = subprocess.run(
            [compiler, *flags, "-x", language, "-E", "-v", "-dM", os.devnull],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="surrogateescape",
            env=os.environ | {"LC_ALL": "C"},
            timeout=_PROBE_SECONDS,
            check=False,
        )
    except OSError as error:
        raise _ProbeFailure(f"cannot run its compiler `{compiler}`: {error.strerror}") from error
    except subprocess.TimeoutExpired as error:
        raise _ProbeFailure(f"its compiler `{compiler}` did not answer in {_PROBE_SECONDS} s") from error
    if done.returncode:
        cause = re.search(r"error: (.*)", done.stderr)
        detail = cause[1] if cause else f"exit status {done.returncode}"
        raise _ProbeFailure(f"`{shlex.join([compiler, *flags])}` fails: {detail}")
    target = re.search(r"^Target: (\S+)", done.stderr, re.MULTILINE)
    folders = re.search(r"^#include <\.\.\.> search starts here:\n(.*?)^End of", done.stderr, re.MULTILINE | re.DOTALL)
    if not (target and folders):
        raise _ProbeFailure(f"its compiler `{compiler}` does not answer `-E -v` as gcc and clang do")
    return _Probe(
        target[1],
        tuple(Path(line.strip()).resolve() for line in folders[1].splitlines()),
        dict(re.findall(r"^#define (\w+)\S* ?(.*)", done.stdout, re.MULTILINE)),
    )
