"""From a profiler's symbol to the function of the source that it was compiled from."""

from __future__ import annotations

import re
import subprocess
from collections.abc import Collection
from pathlib import Path

from optimizer.errors import InputError

_NOISE = re.compile(r"\(anonymous namespace\)::|\[abi:\w+]| ?\[clone [^]]*]|@.*")
_OPERATOR = re.compile(r"\boperator(\(\)|\[]|[-+*/%=<>!&|^~,]+)")
_FAST_PATH = re.compile(r"annopt\d*_(\w+?)_\d+(_nest\d+\w*)?")


def demangled(symbols: Collection[str], profile: Path) -> dict[str, str]:
    if not (mangled := [symbol for symbol in symbols if symbol.startswith("_Z")]):
        return {}
    try:
        done = subprocess.run(["c++filt"], input="\n".join(mangled), capture_output=True, text=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        raise InputError(
            profile, 0, "its C++ names are mangled, and `c++filt` does not run; install binutils"
        ) from None
    return dict(zip(mangled, done.stdout.splitlines(), strict=True))


def function_of(symbol: str) -> str:
    """Without its type, template arguments and the compiler's suffixes. A lambda counts as the function around it."""
    name = _OPERATOR.sub("operator", _NOISE.sub("", symbol))
    while (shorter := re.sub(r"<[^<>]*>", "", name)) != name:
        name = shorter
    name = re.split(r"\(|::\{|::\$_", name)[0].rstrip().rpartition(" ")[2].lstrip("*&")
    name = name.partition(".")[0] or name
    fast = _FAST_PATH.fullmatch(name.rpartition("::")[2])
    return fast[1] if fast else name


def key_of(function: str) -> str:
    """Equal for a function and for its fast paths, whose names have only letters, digits and `_`."""
    return re.sub(r"[\W_]+", "_", function_of(function)).strip("_")
