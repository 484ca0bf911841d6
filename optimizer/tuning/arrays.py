"""Versioned files of plain NumPy arrays. Nothing in them is ever unpickled."""

from __future__ import annotations

import io
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from optimizer.archives import reading_archive
from optimizer.errors import InputError
from optimizer.files import write

_MOST_BYTES = 2**32


@contextmanager
def read_arrays(path: Path, version: int, kind: str) -> Iterator[Mapping[str, Any]]:
    """An array that is missing or misshapen, when it is used, raises `InputError` too."""
    with reading_archive(path, kind, _MOST_BYTES), np.load(path, allow_pickle=False) as arrays:
        if arrays["format"] != version:
            raise InputError(path, 0, f"it is not of format {version}; a newer annopt may read it")
        yield arrays


def write_arrays(path: Path, arrays: Mapping[str, Any]) -> None:
    np.savez_compressed(stream := io.BytesIO(), **arrays)
    write(path, stream.getvalue())
