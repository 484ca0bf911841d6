"""What tells one machine from another."""

from __future__ import annotations

import os
import platform
import re
from contextlib import suppress
from pathlib import Path


def processor() -> str:
    """A virtual machine may give little more than the maker's name, so the family and the model follow it."""
    fields: dict[str, str] = {}
    with suppress(OSError):
        fields = dict(re.findall(r"(?m)^(\S.*?)\s*: (.*)$", Path("/proc/cpuinfo").read_text(errors="replace")))
    name = fields.get("model name") or platform.machine()
    return f"{name} (family {fields['cpu family']}, model {fields.get('model')})" if "cpu family" in fields else name


def cores() -> int:
    return len(os.sched_getaffinity(0))


def this_machine() -> str:
    return f"{processor()}, {cores()} core{'s' * (cores() > 1)}"
