"""Run one program before and after annopt, and see which of its functions took a fast path."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

import pytest
from commandline import put

import optimizer
from optimizer.harness.programs import execute

_THREADS = {"OMP_NUM_THREADS": "3", "OMP_WAIT_POLICY": "passive"}
_WARNINGS = ("-Wall", "-Wextra", "-Werror", "-Wno-unused-parameter")


def findings(path: Path, *flags: str, planned: bool = False, **options):
    """Unless `planned`, every region that can be modelled is rewritten, with no step."""
    if not planned:
        options["schedule"] = put(path.with_name("schedule.yaml"), "format: 1\nsteps: []\n")
    outcome = optimizer.optimize([path], flags=flags, options=optimizer.Options(**options))
    assert not outcome.errors, "\n".join(map(str, outcome.errors))
    return outcome.rewrites[0]


@dataclass
class Pair:
    """The program prints `== NAME` before it runs a kernel, and then the kernel's results."""

    rewrite: object
    planned: bool
    before: dict[str, list[float]]
    after: dict[str, list[float]]
    fast: dict[str, int]
    """How often a fast path ran to its end."""
    marks: dict[str, set[str]]
    """The words starting with `@` that `probe` made the program print."""
    tolerance: float = 1e-9

    @staticmethod
    def run(
        path: Path, *flags: str, build: tuple[str, ...], planned=False, libraries=(), probe=lambda text: text, **options
    ) -> Pair:
        rewrite = findings(path, *flags, planned=planned, **options)
        # Only a fast path returns a literal number above 0.
        marked = re.sub(rb"(?m)^( +)return ([1-9]\d*);$", rb'\1return __builtin_printf("fast\\n"), \2;', rewrite.output)
        before = _sections(path, "gcc" if path.suffix == ".c" else "g++", "-fopenmp", *flags, libraries=libraries)
        after = _sections(put(path.with_stem("after"), probe(marked)), *build, *_WARNINGS, *flags, libraries=libraries)
        fast = {name: words.count("fast") for name, words in after.items()}
        marks = {name: {word for word in words if word[0] == "@"} for name, words in after.items()}
        return Pair(rewrite, planned, _numbers(before), _numbers(after), fast, marks)

    def of(self, name: str):
        return [finding for finding in self.rewrite.findings if finding.function == name]

    def check_same(self, name: str) -> None:
        assert self.before[name], name
        expected = pytest.approx(self.before[name], rel=self.tolerance, abs=self.tolerance, nan_ok=True)
        assert self.after[name] == expected, f"{name}: the results differ"

    def check_whole(self, name: str) -> None:
        """All its loops are one region, whose fast path ran and was right."""
        assert [finding.status for finding in self.of(name)] == ["optimized"], self.of(name)
        assert self.fast[name], f"{name}: no fast path ran"
        self.check_same(name)

    def check_refused(self, name: str, cause: str) -> None:
        assert any(f.status == "skipped" and cause in f.reason for f in self.of(name)), self.of(name)
        self.check_same(name)


def _sections(path: Path, *command: str, libraries=()) -> dict[str, list[str]]:
    execute([*command, path, "-o", path.with_suffix(""), *libraries, "-lm"])
    sections: dict[str, list[str]] = {}
    for section in execute([path.with_suffix("")], environment=_THREADS).stdout.split("== ")[1:]:
        name, *words = section.split()
        sections.setdefault(name, []).extend(words)
    return sections


def _numbers(sections: dict[str, list[str]]) -> dict[str, list[float]]:
    return {
        name: [float(word) for word in words if word != "fast" and word[0] != "@"] for name, words in sections.items()
    }
