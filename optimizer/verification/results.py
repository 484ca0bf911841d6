"""What a run of `verify` found, as data, as text and as JSON."""

from __future__ import annotations

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from optimizer.errors import InputError
from optimizer.report.summary import count

FORMAT = 1

Status = Literal["passed", "mismatch", "unchecked"]


@dataclass(frozen=True)
class Verdict:
    """On one rewritten region."""

    file: str
    function: str
    line: int
    status: Status
    reason: str = ""
    """What differs, or why it was not checked."""
    inputs: int = 0
    """On which both versions were compared. A whole program is one input."""
    fast: int = 0
    """Those of them that took the fast path."""
    threaded: int = 0
    """Those of the fast ones that ran on several threads. It is not measured for a whole program."""
    discarded: int = 0
    """Further inputs, on which the original failed or its result says nothing."""
    call: str = ""
    """For a mismatch on generated arguments: the smallest call that was found to show it."""


@dataclass(frozen=True)
class Verification:
    regions: tuple[Verdict, ...]
    errors: tuple[InputError, ...] = ()
    difference: str = ""
    """Between the whole programs."""
    notes: tuple[str, ...] = ()

    @property
    def has_mismatch(self) -> bool:
        return bool(self.difference) or any(region.status == "mismatch" for region in self.regions)


def verification_text(verification: Verification) -> str:
    """One line for each region, with the failing call under it, and the totals."""
    regions = verification.regions
    lines = [line for region in regions for line in _describe(region)]
    lines += [f"mismatch in the whole program: {verification.difference}"] if verification.difference else []
    lines += [f"note: {note}" for note in verification.notes]
    passed, failed, left = (
        sum(region.status == status for region in regions) for status in ("passed", "mismatch", "unchecked")
    )
    totals = [f"{passed} of {count(len(regions), 'rewritten region')} passed"]
    totals += [f"{failed} with a mismatch"] if failed else []
    totals += [f"{left} not checked"] if left else []
    totals += [count(len(verification.errors), "error")] if verification.errors else []
    return "\n".join([*lines, "; ".join(totals)]) + "\n"


def verification_json(verification: Verification) -> str:
    report = {
        "format": FORMAT,
        "regions": [asdict(region) for region in verification.regions],
        "difference": verification.difference,
        "notes": verification.notes,
        "errors": [
            {"file": str(error.path), "line": error.line, "column": error.column, "cause": error.cause}
            for error in verification.errors
        ],
    }
    return json.dumps(report, indent=2) + "\n"


def _describe(region: Verdict) -> list[str]:
    place = f"{region.file.removeprefix(f'{Path.cwd()}{os.sep}')}:{region.line}"
    status = "not checked" if region.status == "unchecked" else region.status
    reason = region.reason
    if not reason:
        reason = f"{region.fast} of {count(region.inputs, 'input')} took the fast path"
        reason += f", {region.threaded} of them on several threads" * bool(region.threaded)
        reason += f"; {region.discarded} more discarded" * bool(region.discarded)
    return [
        f"{place}: {status} in `{region.function}`: {reason}",
        *(f"    {each}" for each in region.call.splitlines()),
    ]
