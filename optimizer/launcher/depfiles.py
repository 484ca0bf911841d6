"""Make a depfile name the sources, not their stand-ins, and all else that went into the object."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from optimizer.files import write

_WORD = re.compile(rb"(?:\\[^\r\n]|[^\s\\])+")
_END_OF_RULE = re.compile(rb"(?<!\\)\n|\Z")


def correct(path: Path, stand_ins: Mapping[str, Path], others: Sequence[Path]) -> None:
    if not path.is_file():
        return
    text = before = path.read_bytes()
    for source, stand_in in stand_ins.items():
        # By its end, since ccache may spell the start in another way.
        own = next(at for at, part in enumerate(reversed(stand_in.parts), 1) if part.startswith(".annopt-"))
        tail = _escaped(Path(*stand_in.parts[-own:]))
        for word in {word for word in _WORD.findall(text) if word.endswith(tail)}:
            text = text.replace(word, _escaped(source.removeprefix("./")))
    if text != before:
        names = list(map(_escaped, others))
        end = _END_OF_RULE.search(text)
        assert end
        text = text[: end.start()] + b"".join(b" \\\n " + name for name in names) + text[end.start() :]
        # With an empty rule, a file may be deleted without stopping `make`.
        write(path, text + b"".join(name + b":\n" for name in names))


def _escaped(path: Path | str) -> bytes:
    return re.sub(rb"[ \t#]", rb"\\\g<0>", os.fsencode(path)).replace(b"$", b"$$")
