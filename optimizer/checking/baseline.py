"""The findings that a project has accepted for now. They are known by their text, never by their lines."""

from __future__ import annotations

import json
import os
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal
from urllib.parse import quote, unquote_to_bytes

from optimizer import yamlfile
from optimizer.checking.diagnostics import Diagnostic, Review
from optimizer.errors import InputError
from optimizer.files import write

_Key = tuple[str, str, str, str]


class _Entry(yamlfile.Strict):
    path: str
    function: str
    rule: str
    text: str


class _File(yamlfile.Strict):
    format: Literal[1]
    findings: tuple[_Entry, ...]


@dataclass(frozen=True)
class Baseline:
    """Its paths start at its own folder."""

    path: Path
    keys: tuple[_Key, ...] = ()

    @staticmethod
    def load(path: Path) -> Baseline:
        if not os.path.lexists(path):
            raise InputError(path, 0, "there is no such baseline; `--update-baseline` writes one")
        entries = yamlfile.load(path, _File).value.findings
        return Baseline(path, tuple((each.path, each.function, each.rule, each.text) for each in entries))

    def subtract(self, review: Review) -> Review:
        """An entry excuses one finding, so a copy of the same code is new."""
        left, kept = Counter(self.keys), []
        for each in review.diagnostics:
            left[key := self._key(each)] -= 1
            if left[key] < 0:
                kept.append(each)
        return replace(review, diagnostics=tuple(kept), in_baseline=len(review.diagnostics) - len(kept))

    def updated(self, review: Review) -> Baseline:
        """Keeps the entries of files that were not checked, while those exist."""
        checked, folder = set(map(self._name, review.files)), self.path.parent
        others = (key for key in self.keys if key[0] not in checked and _exists(folder, key[0]))
        return Baseline(self.path, tuple(sorted([*others, *map(self._key, review.diagnostics)])))

    def save(self) -> None:
        """One finding a line, which merges well."""
        entries = (
            json.dumps(dict(zip(_Entry.model_fields, key, strict=True)), ensure_ascii=False) for key in self.keys
        )
        listed = ",".join(f"\n  {entry}" for entry in entries)
        write(self.path, f'{{"format": 1, "findings": [{listed}\n]}}\n'.encode(errors="replace"))

    def _key(self, diagnostic: Diagnostic) -> _Key:
        return self._name(diagnostic.path), diagnostic.function, diagnostic.rule.name, diagnostic.key

    def _name(self, file: Path) -> str:
        return quote(os.fsencode(os.path.relpath(file.resolve(), self.path.parent.resolve())))


def _exists(folder: Path, name: str) -> bool:
    return os.path.exists(folder / os.fsdecode(unquote_to_bytes(name)))  # noqa: PTH110 (it raises for a long name)
