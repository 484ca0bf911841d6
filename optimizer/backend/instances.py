"""The test under which a template's text calls the fast path of one of its instances."""

from __future__ import annotations

import re
from collections.abc import Iterable

from optimizer.backend.rendering import Lines, render
from optimizer.frontend.text import words_of
from optimizer.ir.function import TypeTest

NEEDS = "__cplusplus >= 201103L && (defined(__clang__) || __GNUC__ >= 12)"

_FIRST_NAME = re.compile(r"(?<![\w:'])[A-Za-z_]\w*")
_KEYWORDS = frozenset(
    words_of("void bool char wchar_t char8_t char16_t char32_t short int long signed unsigned float double const")
    + words_of("volatile true false nullptr noexcept __int128 __float128 _Float16 _Complex __restrict")
)


def type_test(test: TypeTest, path: str, conditions: Iterable[str], *, gives: bool) -> Lines:
    """It defines the macro `PATH_if(statements)`. With `gives`, also what initializes a variable in any instance."""
    tests = [f"__is_same({name}, {_rooted(type_)})" for name, type_ in test.types]
    tests += [f"(long long){name} == {value}" for name, value in test.values]
    return render("instance", path=path, conditions=list(conditions), tests=tests, gives=gives)


def _rooted(type_: str) -> str:
    """So that no parameter or member of the template hides a name in it."""
    return _FIRST_NAME.sub(lambda name: name[0] if name[0] in _KEYWORDS else f" ::{name[0]}", type_).strip()
