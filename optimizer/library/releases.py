"""Check an annotation's `versions` against the macros that one source file sees."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass

from optimizer.frontend.commands import CompileCommand
from optimizer.frontend.expansions import Expansion, expansions
from optimizer.frontend.names import Names
from optimizer.frontend.preprocessor import Premises
from optimizer.library.catalog import Library
from optimizer.library.versions import Versions, version_in


@dataclass(frozen=True)
class Release:
    """Of the library, as its headers tell it."""

    versions: Versions
    macros: Mapping[str, Expansion]

    @staticmethod
    def of(library: Library, names: Names) -> Release:
        """If the source does not define the macros, the library's headers are asked, under the source's flags."""
        versions, command = library.versions, names.unit.command
        assert versions
        if not all(name in names.macros for name in versions.names):
            return Release.installed(library, command)
        reached = [name for name in names.reach(versions.names) if name in names.macros]
        lines = [f"#undef {name}\n#define {text}" for name in reached if (text := names.definition(name))]
        return Release(versions, expansions(command, lines, versions.names))

    @staticmethod
    def installed(library: Library, command: CompileCommand) -> Release:
        versions, folders = library.versions, (command.file.parent, library.path.parent)
        assert versions
        lines = [f"#include <{name}>" for name in ([versions.header] if versions.header else library.headers)]
        return Release(versions, expansions(command, lines, versions.names, folders))

    def objection(self) -> str:
        """Why the annotation does not hold, to follow its name. Empty if it does."""
        versions, start = self.versions, f"holds for versions {self.versions}"
        if missing := [name for name in versions.names if name not in self.macros]:
            return f"{start}, and `{missing[0]}` is not defined"
        if versions.string:
            version = version_in(re.sub(r'\\"\s*\\"', "", self.macros[versions.string].literal))
        else:
            version = tuple(n for name in versions.names if (n := self.macros[name].number) is not None)
        if not version or (not versions.string and len(version) < len(versions.names)):
            name = next(name for name in versions.names if self.macros[name].number is None or versions.string)
            return f"{start}, and `{name}` is not {'a version' if versions.string else 'an integer'}"
        return "" if versions.admits(version) else f"{start}, and the headers are of {'.'.join(map(str, version))}"

    def add_to(self, premises: Premises, names: Names, offset: int) -> None:
        """For a fast path at `offset`. What `#if` cannot compare must stay as it is now."""
        versions = self.versions
        is_visible = all(names.is_defined_before(name, offset) for name in versions.names)
        defined = " && ".join(f"defined({name})" for name in versions.names)
        if not versions.string and all(each.suits_if for each in self.macros.values()):
            test = f"{defined} && {versions.condition()}"
            premises.conditions[test if is_visible else f"(!defined({versions.names[0]}) || ({test}))"] = None
        elif is_visible:
            premises.conditions[defined] = None
            premises.expansions |= {name: each.literal for name, each in self.macros.items()}
