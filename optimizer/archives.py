"""What goes wrong while NumPy or SciPy reads an `.npz` file."""

from __future__ import annotations

import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from optimizer.errors import InputError


@contextmanager
def reading_archive(path: Path, kind: str, most_bytes: int) -> Iterator[None]:
    """Whatever the block raises is the file's fault: zipfile, NumPy and SciPy have no common class for damage."""
    try:
        with zipfile.ZipFile(path) as archive:
            if (size := sum(member.file_size for member in archive.infolist())) > most_bytes:
                raise InputError(path, 0, f"it unpacks to {size:,} bytes, over the limit of {most_bytes:,}")
        # A lossy conversion is damage too, but a library's deprecation is not.
        with warnings.catch_warnings(action="error", category=RuntimeWarning):
            yield
    except InputError:
        raise
    except Exception as error:
        cause = getattr(error, "strerror", "") or str(error).partition(". ")[0] or "it is damaged"
        raise InputError(path, 0, f"cannot read it as {kind}: {cause}") from None
