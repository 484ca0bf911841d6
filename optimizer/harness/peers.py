"""Other ways to speed up the unchanged source: compilers that restructure loops or run them on threads."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from optimizer.harness.programs import FAST, Build, HarnessError, execute

_POLLY = ("-mllvm", "-polly", "-mllvm", "-polly-parallel", "-mllvm", "-polly-vectorizer=stripmine")
_CLANG_SUFFIXES = ("", *(f"-{version}" for version in range(30, 13, -1)))


def installed_peers(threads: int, work: Path) -> list[Build]:
    """Of each peer, the first compiler that can link a program with its flags. `work` is a folder for the trials."""
    counts = tuple(sorted({1, threads}))
    polly = Build("polly", (*FAST.flags, *_POLLY), counts)
    autopar = Build("autopar", ("-Ofast", *FAST.flags[1:], f"-ftree-parallelize-loops={threads}"), counts)
    candidates = ([replace(polly, cc=f"clang{end}", cxx=f"clang++{end}") for end in _CLANG_SUFFIXES], [autopar])
    source = work / "empty.c"
    source.write_text("int main(void) { return 0; }\n")
    found = (next((build for build in builds if _links(build, source)), None) for builds in candidates)
    return [build for build in found if build]


def _links(build: Build, source: Path) -> bool:
    try:
        execute([build.cc, *build.flags, source, "-o", source.with_suffix(""), "-lgomp"])
    except HarnessError:
        return False
    return True
