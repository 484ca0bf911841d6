"""The result of a run over many files."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from optimizer.errors import InputError
from optimizer.report.findings import Finding, Rewrite


@dataclass(frozen=True)
class Outcome:
    """The files that were handled, changed or not, and an error for each of the others; both in input order."""

    rewrites: tuple[Rewrite, ...]
    errors: tuple[InputError, ...] = ()

    @classmethod
    def of(cls, results: Iterable[Rewrite | InputError]) -> Outcome:
        listed = list(results)
        return cls(
            tuple(result for result in listed if isinstance(result, Rewrite)),
            tuple(result for result in listed if isinstance(result, InputError)),
        )

    @property
    def findings(self) -> tuple[Finding, ...]:
        return tuple(finding for rewrite in self.rewrites for finding in rewrite.findings)
