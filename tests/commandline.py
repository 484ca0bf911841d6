"""Run `annopt` as a user does, on small sources."""

from __future__ import annotations

import json
import os
import subprocess
from pathlib import Path

from optimizer.harness.trial import ANNOPT

ROOT = Path(__file__).parents[1]

FUSIBLE = b"""\
#include <cblas.h>

double step(int n, double alpha, const double *x, double *y)
{
    cblas_dscal(n, 0.5, y, 1);
    cblas_daxpy(n, alpha, x, 1, y, 1);
    return cblas_ddot(n, y, 1, y, 1);
}
"""
NOTHING_TO_DO = b"int answer(void) { return 42; }\n"


def annopt(folder: Path, *arguments: str | Path, **environment: str) -> subprocess.CompletedProcess[bytes]:
    done = subprocess.run(
        [*ANNOPT, *arguments], cwd=folder, env=os.environ | environment, capture_output=True, timeout=300, check=False
    )
    assert b"Traceback" not in done.stderr, done.stderr.decode()
    return done


def succeed(folder: Path, *arguments: str | Path, **environment: str) -> subprocess.CompletedProcess[bytes]:
    done = annopt(folder, *arguments, **environment)
    assert done.returncode == 0, done.stderr.decode()
    return done


def put(path: Path, content: bytes | str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def put_database(folder: Path, *files: str, flags: tuple[str, ...] = ()) -> Path:
    entries = [{"directory": str(folder), "file": file, "arguments": ["gcc", *flags, "-c", file]} for file in files]
    return put(folder / "compile_commands.json", json.dumps(entries, indent=1))


def snapshot(folder: Path) -> dict[Path, tuple[bytes, int]]:
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*") if path.is_file()}
