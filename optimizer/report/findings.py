"""What a run found and did."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Literal


@dataclass(frozen=True)
class Traffic:
    """Estimated bytes between memory and the cache, if each unknown size is `length`."""

    before: int
    after: int
    length: int


@dataclass(frozen=True)
class Finding:
    """One region that was rewritten, or one site that was left alone."""

    file: str
    function: str
    line: int
    end_line: int
    status: Literal["optimized", "skipped"]
    reason: str
    """What was done, or what blocked it."""
    code: str = ""
    """A stable name for the kind of obstacle."""
    blocked_at: str = ""
    """`file:line` of the obstacle, which may lie in a helper."""
    patterns: tuple[str, ...] = ()
    loops: tuple[str, ...] = ()
    """The names that a schedule may use for the region's loops."""
    steps: tuple[str, ...] = ()
    guards: tuple[str, ...] = ()
    missing_flags: tuple[str, ...] = ()
    """Compiler flags that the fast path needs and the file's command lacks."""
    clock_lines: tuple[int, ...] = ()
    """Where it reads a clock. Work may have moved across those reads."""
    gain: float | None = None
    """The estimated speedup."""
    traffic: Traffic | None = None
    share: float | None = None
    """The most of the profile's time that it accounts for."""
    declaration: str = ""
    """With `Options.advise`: what would free it, if declared above the loop on `declaration_line`."""
    declaration_line: int = 0


@dataclass(frozen=True)
class Misuse:
    """A call that breaks a rule. `start` and `end` are bytes of the user's text."""

    rule: str
    function: str
    start: int
    end: int
    message: str


@dataclass(frozen=True)
class Rewrite:
    """One source file, before and after."""

    path: Path
    original: bytes
    output: bytes
    findings: tuple[Finding, ...]
    inlined: tuple[Path, ...] = ()
    """The files that this one does not include, but whose text is built into its fast paths."""
    consulted: tuple[Path, ...] = ()
    """Files other than sources whose content, or absence, shaped the output."""
    misuses: tuple[Misuse, ...] = ()
    functions: tuple[str, ...] = ()
    """Those that it defines, if the run names any."""
    kernels: bytes = b""
    """The text of the `.cu` file that goes with `output`, if that needs one."""
    discovered: tuple[Path, ...] = ()
    """The annotations, patterns and schedules that were found for it."""
    notes: tuple[str, ...] = ()
    """What the user should know of the whole file."""

    @property
    def changed(self) -> bool:
        return self.output != self.original
