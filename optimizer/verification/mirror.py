"""A view of the file system in which some files have other texts, so that a compiler finds those by the usual paths."""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path


class Mirror:
    """The folders above those files are real ones under `root`. All else in them is a link to the original."""

    def __init__(self, root: Path, texts: Mapping[Path, bytes]) -> None:
        self.root = root
        real = {Path(os.path.realpath(path)): text for path, text in texts.items()}
        folders = {folder for path in real for folder in path.parents}
        for path, text in real.items():
            self.of(path).parent.mkdir(parents=True, exist_ok=True)
            self.of(path).write_bytes(text)
        for folder in folders:
            with suppress(PermissionError):  # A folder on the way may be open only to pass through.
                for entry in set(folder.iterdir()) - folders - real.keys():
                    target = Path(os.path.realpath(entry))
                    is_mirrored = target in real or target in folders
                    (self.of(folder) / entry.name).symlink_to(self.of(target) if is_mirrored else entry)

    def of(self, path: Path) -> Path:
        return self.root / os.path.realpath(path).lstrip(os.sep)
