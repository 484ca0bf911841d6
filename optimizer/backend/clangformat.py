"""What a `.clang-format` says of the layout. It is read here, so the output depends on no installed formatter."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

import yaml

from optimizer.backend.style import Braces, Style, observed
from optimizer.errors import InputError
from optimizer.files import read_source
from optimizer.frontend.text import SourceText

T = TypeVar("T")

_NAMES = (".clang-format", "_clang-format")
_INHERIT = "inheritparentconfig"
_WIDEST = 1000
_LLVM = {
    "IndentWidth": "2",
    "ContinuationIndentWidth": "4",
    "TabWidth": "8",
    "UseTab": "Never",
    "ColumnLimit": "80",
    "BreakBeforeBraces": "Attach",
    "AfterControlStatement": "Never",
    "AfterFunction": "false",
    "BeforeElse": "false",
    "IndentBraces": "false",
    "SpaceBeforeParens": "ControlStatements",
    "AfterControlStatements": "true",
    "PointerAlignment": "Right",
    "DisableFormat": "false",
}
_LEFT = {"PointerAlignment": "Left"}
_BELOW = {"AfterControlStatement": "Always", "AfterFunction": "true", "BeforeElse": "true"}
_PRESETS = {
    "llvm": {},
    "google": _LEFT,
    "chromium": _LEFT,
    "mozilla": _LEFT | {"BreakBeforeBraces": "Mozilla", "ContinuationIndentWidth": "2"},
    "webkit": _LEFT | {"BreakBeforeBraces": "WebKit", "IndentWidth": "4", "ColumnLimit": "0"},
    "microsoft": _BELOW | {"BreakBeforeBraces": "Custom", "IndentWidth": "4", "TabWidth": "4", "ColumnLimit": "120"},
    "gnu": {"BreakBeforeBraces": "GNU", "ColumnLimit": "79", "SpaceBeforeParens": "Always"},
    "none": {"DisableFormat": "true"},
}
_BOOLEANS = dict.fromkeys(("true", "yes", "on", "y"), True) | dict.fromkeys(("false", "no", "off", "n"), False)
_BRACES: dict[str, tuple[Braces, Braces, bool]] = {
    "attach": ("attached", "attached", False),
    "linux": ("attached", "below", False),
    "mozilla": ("attached", "below", False),
    "webkit": ("attached", "below", False),
    "stroustrup": ("attached", "below", True),
    "allman": ("below", "below", True),
    "gnu": ("gnu", "below", True),
    "whitesmiths": ("whitesmiths", "whitesmiths", True),
}

_Values = dict[str, tuple[str, Path, int]]
"""Each with its file and line."""


def style_of(path: Path, text: SourceText, *, is_c: bool) -> tuple[Style, tuple[Path, ...]]:
    """That of the nearest `.clang-format`, or else the file's own; and the files that were looked for."""
    looked: list[Path] = []
    values: _Values = {}
    base = None
    for folder in Path(os.path.normpath(path.absolute())).parents:
        for file in (folder / name for name in _NAMES):
            looked.append(file)
            if os.path.isfile(file) and (own := _read(file, is_c=is_c)) is not None:  # noqa: PTH113
                base = own.pop("BasedOnStyle", ("LLVM", file, 0))
                values = own | values
                break
        if base and base[0].lower() != _INHERIT:
            break
    if base is None:
        return observed(text), tuple(looked)
    preset = _Settings({"BasedOnStyle": base}).choice("BasedOnStyle", {**_PRESETS, _INHERIT: {}})
    settings = _Settings({key: (value, base[1], 0) for key, value in (_LLVM | preset).items()} | values)
    return observed(text) if settings.choice("DisableFormat", _BOOLEANS) else settings.style(), tuple(looked)


class _Settings:
    def __init__(self, values: _Values) -> None:
        self._values = values

    def style(self) -> Style:
        braces, function_braces, else_below = _BRACES.get(self._word("BreakBeforeBraces")) or self._custom_braces()
        tabs, spaces = self._word("UseTab"), self._word("SpaceBeforeParens")
        is_tight = not self.choice("AfterControlStatements", _BOOLEANS) if spaces == "custom" else spaces == "never"
        tab, pointers = self._number("TabWidth"), self._word("PointerAlignment")
        return Style(
            indent=self._number("IndentWidth") or 1,
            continuation=self._number("ContinuationIndentWidth"),
            tab=tab or 1,
            tabs="never"
            if tabs in ("never", "false") or not tab
            else "levels"
            if tabs == "forindentation"
            else "always",
            width=self._number("ColumnLimit") or Style.width,
            braces=braces,
            function_braces=function_braces,
            else_below=else_below,
            space_before="none" if is_tight else "all" if spaces in ("always", "nonemptyparentheses") else "keywords",
            pointers="left" if pointers in ("left", "true") else "middle" if pointers == "middle" else "right",
            is_enforced=True,
        )

    def choice(self, key: str, choices: Mapping[str, T]) -> T:
        if self._word(key) not in choices:
            raise self._error(key, f"one of {', '.join(choices)}")
        return choices[self._word(key)]

    def _custom_braces(self) -> tuple[Braces, Braces, bool]:
        below: Braces = "gnu" if self.choice("IndentBraces", _BOOLEANS) else "below"
        return (
            below if self._word("AfterControlStatement") in ("always", "true") else "attached",
            "below" if self.choice("AfterFunction", _BOOLEANS) else "attached",
            self.choice("BeforeElse", _BOOLEANS),
        )

    def _word(self, key: str) -> str:
        return self._values[key][0].lower()

    def _number(self, key: str) -> int:
        if not (word := self._word(key)).isascii() or not word.isdigit() or len(word) > 10:
            raise self._error(key, "a whole number")
        return min(int(word), _WIDEST)

    def _error(self, key: str, wanted: str) -> InputError:
        value, file, line = self._values[key]
        return InputError(file, line, f"`{key}` must be {wanted}, not `{value}`")


def _read(file: Path, *, is_c: bool) -> _Values | None:
    """None if it has no section for the language. The keys of nested sections are taken as the section's own."""
    text = read_source(file).decode("utf-8-sig", errors="replace").replace("\t", " ")
    try:
        documents = [each for each in yaml.compose_all(text, yaml.BaseLoader) if each.value]
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        cause = getattr(error, "problem", None) or "it cannot be read"
        raise InputError(file, mark.line + 1 if mark else 1, f"not valid YAML: {cause}") from error
    sections: dict[str, _Values] = {}
    for document in documents:
        if not isinstance(document, yaml.MappingNode):
            raise InputError(file, document.start_mark.line + 1, "a style is a mapping, as in `IndentWidth: 4`")
        pairs = list(document.value)
        for key, value in document.value:
            if key.value in ("BraceWrapping", "SpaceBeforeParensOptions") and isinstance(value, yaml.MappingNode):
                pairs += value.value
        plain = (pair for pair in pairs if all(isinstance(node, yaml.ScalarNode) for node in pair))
        values = {key.value: (value.value, file, key.start_mark.line + 1) for key, value in plain}
        sections[values.get("Language", ("",))[0]] = values
    own = (sections.get("C") if is_c else None) or sections.get("Cpp")
    if own is None and documents and "" not in sections:
        return None
    # A section's `BasedOnStyle` replaces the shared section, as it does any default.
    return own if own and "BasedOnStyle" in own else sections.get("", {}) | (own or {})
