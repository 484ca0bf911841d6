"""Build a `.cu` file for the emulated GPU or for a real one, and read what a program says of its use."""

from __future__ import annotations

import re
import shutil
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pytest
from commandline import ROOT

from optimizer.harness.programs import execute

EMULATION = ROOT / "templates/cuda/emulation"
SANITIZERS = ("-fsanitize=address,undefined", "-fno-sanitize-recover=all")
FORCED = {"ANNOPT_GPU": "force", "ANNOPT_GPU_TRACE": "1"}
NVCC = shutil.which("nvcc")
needs_nvcc = pytest.mark.skipif(not NVCC, reason="nvcc is not installed")


@cache
def _has_gpu() -> bool:
    lister = shutil.which("nvidia-smi")
    return bool(NVCC and lister and b"GPU 0" in subprocess.run([lister, "-L"], capture_output=True, check=False).stdout)


@cache
def toolkit() -> str:
    return re.search(r"TOP=(.*)", execute([NVCC, "--dryrun", "-x", "cu", "/dev/null"]).stderr)[1]


def cuda_libraries() -> list[str]:
    return [f"-L{toolkit()}/lib64", "-lcudart_static", "-lstdc++", "-ldl", "-lrt", "-lpthread"]


@dataclass(frozen=True)
class Device:
    name: str
    orders: tuple[str, ...]

    def kernels(self, source: Path, *, sanitized: bool = True) -> list[str | Path]:
        """What links the kernels beside `source` into a program."""
        text, built = source.with_suffix(".cu"), source.with_suffix(".cu.o")
        if self.name == "real":
            execute([NVCC, "-O3", "-arch=native", "-fmad=false", "-c", text, "-o", built])
            return [built, *cuda_libraries()]
        checks = SANITIZERS if sanitized else ("-O2",)
        execute(["g++", "-x", "c++", "-O1", *checks, "-ffp-contract=off", f"-I{EMULATION}", "-c", text, "-o", built])
        return [*checks, built, "-lstdc++"]

    @property
    def environments(self) -> list[dict[str, str]]:
        return [FORCED | {"EMULATED_ORDER": order} for order in self.orders]


EMULATED, REAL = Device("emulated", ("forward", "reversed")), Device("real", ("",))
needs_gpu = pytest.mark.skipif(not _has_gpu(), reason="there is no GPU, or no nvcc")
DEVICES = [pytest.param(EMULATED, id="emulated"), pytest.param(REAL, id="gpu", marks=needs_gpu)]


def on_gpu(stderr: str) -> dict[str, dict[str, float]]:
    """The counts of the last run of each function on the GPU."""
    runs = re.findall(r"annopt: (\S+): on the GPU: (.*)", stderr)
    return {name: {key: float(value) for key, value in re.findall(r"(\w+)=(\S+)", rest)} for name, rest in runs}
