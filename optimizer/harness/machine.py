"""What a timing depends on besides the programs."""

from __future__ import annotations

import os
import platform
import re
from contextlib import suppress
from pathlib import Path

from optimizer.harness.programs import Build, execute


def cores() -> int:
    return len(os.sched_getaffinity(0))


def processor() -> str:
    """A virtual machine may give little more than the maker's name, so the family and the model follow it."""
    fields: dict[str, str] = {}
    with suppress(OSError):
        fields = dict(re.findall(r"(?m)^(\S.*?)\s*: (.*)$", Path("/proc/cpuinfo").read_text(errors="replace")))
    name = fields.get("model name") or platform.machine()
    return f"{name} (family {fields['cpu family']}, model {fields.get('model')})" if "cpu family" in fields else name


def compiler_version(build: Build) -> str:
    return execute([build.cc, "--version"]).stdout.partition("\n")[0]
