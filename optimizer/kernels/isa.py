"""The instruction sets that a kernel can be written for."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass


@dataclass(frozen=True)
class InstructionSet:
    name: str
    architecture: str
    """The macro that compilers define for it."""
    target: str
    """For the `target` attribute. Empty if every processor of the architecture has the set."""
    features: frozenset[str]
    """The macros that a compiler's flag for it would define."""

    def defines(self, macro: str) -> bool:
        return macro == self.architecture or macro in self.features


_SSE2 = frozenset({"__SSE__", "__SSE2__"})
_AVX2 = _SSE2 | {"__SSE4_1__", "__SSE4_2__", "__AVX__", "__AVX2__", "__FMA__"}
INSTRUCTION_SETS = {
    each.name: each
    for each in (
        InstructionSet("avx512", "__x86_64__", "avx512f,avx512vl,avx2,fma", _AVX2 | {"__AVX512F__", "__AVX512VL__"}),
        InstructionSet("avx2", "__x86_64__", "avx2,fma", _AVX2),
        InstructionSet("sse2", "__x86_64__", "", _SSE2),
        InstructionSet("neon", "__aarch64__", "", frozenset({"__ARM_NEON"})),
    )
}
"""The widest first."""

_TEST = r"defined\((__(?:SSE|AVX|FMA|ARM_|x86_64|aarch64)\w*)\)"
_CONDITIONAL = re.compile(r"#\s*(if|ifdef|ifndef|elif|else|endif)\b\s*(.*)")


def widest(macros: Collection[str]) -> InstructionSet | None:
    """Of those that a compiler with these predefined macros may use."""
    usable = (
        each for each in INSTRUCTION_SETS.values() if all(m in macros for m in (each.architecture, *each.features))
    )
    return next(usable, None)


@dataclass
class _Group:
    """An open `#if`."""

    is_written: bool = False
    """Whether a branch was left to the compiler."""
    is_settled: bool = False
    """Whether a branch is sure to be taken."""
    is_live: bool = True


def resolve(text: str, isa: InstructionSet) -> str:
    """Decides the conditionals on the instruction set, so that the compiler's flags no longer choose the code."""
    kept: list[str] = []
    groups: list[_Group] = []
    for line in text.splitlines():
        if found := _CONDITIONAL.match(line):
            if found[1].startswith("if"):
                groups.append(_Group())
            spelt = _directive(found, groups[-1], isa)
            kept += [spelt] if spelt and all(group.is_live for group in groups[:-1]) else []
            if found[1] == "endif":
                groups.pop()
        elif all(group.is_live for group in groups):
            kept.append(line)
    return "\n".join([*kept, ""])


def _directive(found: re.Match[str], group: _Group, isa: InstructionSet) -> str:
    """What remains of it."""
    kind, condition = found.groups()
    if kind == "endif":
        return found[0] if group.is_written else ""
    known = False if group.is_settled else True if kind == "else" else _decide(condition, isa)
    group.is_live = known is not False
    if known is not None:
        group.is_settled |= known
        return "#else" if known and group.is_written else ""
    kind = "if" if kind == "elif" and not group.is_written else kind
    group.is_written = True
    return f"#{kind} {re.sub(_TEST, lambda test: str(int(isa.defines(test[1]))), condition)}"


def _decide(condition: str, isa: InstructionSet) -> bool | None:
    tests = [re.fullmatch(_TEST, part.strip()) for part in condition.split("||")]
    return any(isa.defines(test[1]) for test in tests if test) if all(tests) else None
