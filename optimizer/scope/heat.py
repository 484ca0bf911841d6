"""The share of a profile's time that some statements of a file may account for."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property

from optimizer.frontend.unit import Unit
from optimizer.ir.expr import Apply, nodes
from optimizer.ir.function import Callee, Function
from optimizer.ir.stmt import Call, Stmt
from optimizer.ir.walk import statements
from optimizer.library.routines import Routines
from optimizer.scope.profile import UNKNOWN, Profile, Sample
from optimizer.scope.symbols import key_of

_ALIASES = {"memcpy": "memmove"}


class Heat:
    """A profile names functions, not lines. So statements get all of their function's own time, and that of what they
    call. Every doubt counts towards more."""

    def __init__(self, profile: Profile, unit: Unit, routines: Routines) -> None:
        self._profile = profile
        self._unit = unit
        self._routines = routines

    def share(self, function: Function, block: Iterable[Stmt]) -> float | None:
        """None if the profile cannot tell."""
        profile, hosts = self._profile, self._hosts(key_of(function.name))
        samples = {s for host in hosts for s in profile.samples_in.get(host, ()) if s.functions[0] == host}
        callees, pure = self._reached(block)
        ours = hosts | {key_of(callee.name) for callee in callees}
        for callee in callees:
            key = key_of(callee.name)
            rivals = self._callers.get(key, set()) - ours
            samples |= {s for s in profile.samples_in.get(key, ()) if _caller(s, key) not in rivals}
            for routine in (routine for routine in self._routines.annotations(callee) if routine.means):
                if not profile.sees_libraries and routine.library.link and self._may_have_run(hosts):
                    return None
                samples |= {s for s in self._in_library(key, routine.library.link) if key not in s.functions}
        return profile.share(samples.union(*(self._in_library(name, ()) for name in pure)))

    def _may_have_run(self, hosts: set[str]) -> bool:
        return "main" in hosts or not hosts.isdisjoint(self._profile.samples_in)

    def _hosts(self, key: str) -> set[str]:
        """The function, and if the profile lacks it, the callers that a compiler may have inlined it into."""
        found, pending = {key}, [key]
        while pending:
            if (each := pending.pop()) not in self._profile.samples_in:
                pending += (new := self._callers.get(each, set()) - found)
                found |= new
        return found

    @cached_property
    def _callers(self) -> dict[str, set[str]]:
        found: dict[str, set[str]] = {}
        for function, _ in self._unit.functions():
            for call in (stmt for stmt in statements(function.body) if isinstance(stmt, Call)):
                found.setdefault(key_of(call.callee.name), set()).add(key_of(function.name))
        return found

    def _reached(self, block: Iterable[Stmt]) -> tuple[set[Callee], set[str]]:
        """What it calls, through helpers too. Pure routines come apart, by name."""
        callees: set[Callee] = set()
        pure: set[str] = set()
        pending = statements(block)
        while pending:
            stmt = pending.pop()
            applied = (node for expr in stmt.exprs for node in nodes(expr) if isinstance(node, Apply))
            pure |= {each.routine.name.removeprefix("__builtin_") for each in applied}
            if isinstance(stmt, Call) and stmt.callee not in callees:
                callees.add(stmt.callee)
                if helper := self._routines.body(stmt.callee):
                    pending += statements(helper.body)
        return callees, pure

    def _in_library(self, routine: str, link: Iterable[str]) -> set[Sample]:
        """`cblas_daxpy` runs as `daxpy_kernel_8`, and `exp` as `__exp_fma`. A stripped library shows no name at all."""
        stem = routine.rpartition("_")[2] if "blas_" in routine else routine
        stems = {stem, _ALIASES.get(stem, stem)}
        files = tuple(f"lib{flag[2:]}" for flag in link if flag.startswith("-l"))
        return {
            sample
            for sample in self._profile.shares
            if ".so" in sample.library
            if stems.intersection(sample.functions[0].split("_"))
            or (sample.functions[0] == UNKNOWN and sample.library.startswith(files))
        }


def _caller(sample: Sample, function: str) -> str:
    outer = sample.functions[sample.functions.index(function) :]
    return next((each for each in outer if each != function), "")
