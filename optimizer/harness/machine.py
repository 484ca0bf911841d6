"""What a timing depends on besides the programs."""

from __future__ import annotations

from optimizer.harness.programs import Build, execute


def compiler_version(build: Build) -> str:
    return execute([build.cc, "--version"]).stdout.partition("\n")[0]
