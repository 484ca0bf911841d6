"""The `.cu` file beside a rewritten source."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, field

from optimizer.backend import markers
from optimizer.backend.rendering import Lines, environment, wrapped
from optimizer.cuda.host import host_region
from optimizer.cuda.placement import Program
from optimizer.cuda.source import Launchers
from optimizer.ir.region import Region

_UNNAMED = "annopt_region"


@dataclass
class Companion:
    cublas: bool
    """Whether large products may go to cuBLAS."""
    _regions: dict[str, Lines] = field(default_factory=dict)
    _calls_cublas: bool = False

    def add(self, program: Program, name: str, function: str) -> tuple[Region, Lines]:
        """The region for the host, and the declarations that it needs.

        The launchers are named after their text, so those of two files clash only if they are the same."""
        trial = Launchers(program, _UNNAMED, function, cublas=self.cublas)
        host_region(program, trial)
        tag = hashlib.sha256("\n".join(trial.lines).encode()).hexdigest()[:8]
        launchers = Launchers(program, f"{name}_{tag}", function, cublas=self.cublas)
        region = host_region(program, launchers)
        self._regions[name] = launchers.lines
        self._calls_cublas |= launchers.calls_cublas
        return region, launchers.prototypes

    def add_lines(self, name: str, lines: Lines) -> None:
        """Of a kernel that comes with its own launcher."""
        self._regions[name] = lines

    def text(self, source: str) -> bytes:
        """Empty if there is no kernel."""
        if not self._regions:
            return b""
        runtime = environment().get_template("cuda/runtime.cu.j2").render(cublas=self._calls_cublas)
        lines = wrapped(line for own in self._regions.values() for line in own)
        opening = markers.opening(
            f"The kernels of {source}. Do not edit; `annopt optimize` writes it anew.", whole_lines=True
        )
        return "\n".join((opening, runtime, "", *lines, markers.closing(whole_lines=True), "")).encode(
            errors="surrogateescape"
        )
