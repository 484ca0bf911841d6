"""An annotation's text may name headers and give flags. None may lead out of the folder, or start another program."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from optimizer.errors import InputError
from optimizer.frontend.flags import FORCED_INCLUDES, SEARCH_PATHS, parse_flags
from optimizer.library.schema import AnnotationFile
from optimizer.workbench.project import Project
from optimizer.yamlfile import Document, Key

_NAME = re.compile(r"[\w.+-][\w./+-]*")
_HARMLESS = re.compile(r"-[DU]|-l[\w+.-]+|-O\w*|-std=[\w+]+|-pthread|-fopenmp|-m(arch=[\w-]+|avx\w*|fma|sse[\d.]*)")
_SPLICE, _COMMENT = re.compile(r"(\\|\?\?/)[ \t]*\r?\n"), re.compile(r"/\*.*?\*/", re.DOTALL)
_DIRECTIVE = r"(?:(?<!#)#|%:|\?\?=)\s*(?:include_next|include|import|embed|(?=\$))"
_READING = re.compile(rf'(?:{_DIRECTIVE}|\.(?:incbin|include)(?=\s*\\?"))\s*(\S*)')
_QUOTED = re.compile(r'<(.*)>|"(.*)"')


def vet(project: Project, document: Document[AnnotationFile], folders: Sequence[Path]) -> None:
    """`folders` are the project's own in which headers are sought, the annotation's first."""

    def check_header(name: str, keys: tuple[Key, ...]) -> None:
        climbs = ".." in Path(name).parts
        is_plain = _NAME.fullmatch(name) and (not climbs or (folders[0] / name).is_file())
        if not (is_plain and all(project.holds(folder / name) for folder in (folders[:1] if climbs else folders))):
            cause = f"`{name}` must be a plain name on the search path, or a header under the folder that is open"
            raise InputError(document.path, document.line(*keys), cause)

    for keys, value in _values(document.value.model_dump(), ()):
        if isinstance(value, str):
            if "headers" in keys or keys[-1] == "header":
                check_header(value or "none", keys)
            spliced = _SPLICE.sub("", value)
            for named in _READING.findall(f"{spliced}\n{_COMMENT.sub(' ', spliced)}"):
                check_header(
                    found[found.lastindex or 0] if (found := _QUOTED.match(named)) else f"#include {named}", keys
                )
        elif keys in (("link",), ("testing", "flags"), ("testing", "packages")):
            for word in _unsafe(project, value, is_package=keys[-1] == "packages"):
                cause = f"the workbench does not take `{word}` from an annotation; give such flags after `--`"
                raise InputError(document.path, document.line(*keys), cause)


def _values(value: object, keys: tuple[Key, ...]) -> Iterator[tuple[tuple[Key, ...], str | tuple[str, ...]]]:
    if isinstance(value, str | tuple):
        yield keys, value
    parts = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, tuple) else ()
    for key, inner in parts:
        yield from _values(inner, (*keys, key))


def _unsafe(project: Project, words: Sequence[str], *, is_package: bool) -> Iterator[str]:
    if is_package:
        yield from (word for word in words if not re.fullmatch(r"\w[\w.+-]*", word))
        return
    for flag in parse_flags(words):
        if flag.is_input or flag.name in (*SEARCH_PATHS, *FORCED_INCLUDES, "-L"):
            path = flag.value or flag.name
            is_safe = bool(re.fullmatch(r"[\w./][\w./+ -]*", path)) and project.holds(path)
        else:
            is_safe = flag.value[:1] != "@" and bool(_HARMLESS.fullmatch(flag.name + flag.value * (flag.name == "-l")))
        if not is_safe:
            yield " ".join(flag.words)
