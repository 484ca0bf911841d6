"""From a routine's name to the C text of a library that has only this routine.

A public function calls the meaning once for each variant. The pipeline then rewrites those calls like a user's, and
the meaning's own loops stand in for the library that the failed guards would call.
"""

from __future__ import annotations

import difflib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from optimizer import pipeline
from optimizer.batch import TIME_LIMIT
from optimizer.errors import InputError
from optimizer.frontend.commands import CompileCommand, find_commands
from optimizer.frontend.isolation import Bug, Killed, run_isolated
from optimizer.frontend.toolchain import predefined
from optimizer.ir.region import Refusal
from optimizer.kernels import listing
from optimizer.kernels.dispatch import Branch, Dispatcher
from optimizer.kernels.fixing import fixed_values
from optimizer.kernels.isa import INSTRUCTION_SETS, InstructionSet, widest
from optimizer.kernels.plain import Overlay, Plain
from optimizer.library.catalog import Catalog, Clause, Routine
from optimizer.library.expansion import expand
from optimizer.library.inline import bind
from optimizer.library.installed import for_routine
from optimizer.library.routines import Routines
from optimizer.library.variants import variants
from optimizer.options import Options, Setup, prepare
from optimizer.report.findings import Finding, Rewrite

_HEADER = "kernel-declarations.h"
_FIRST_LINE = 3
"""Of the public function, in the file that the pipeline reads."""


@dataclass(frozen=True)
class KernelOptions:
    isa: str = "portable"
    """`portable`, `native`, or a key of `INSTRUCTION_SETS`."""
    fix: Mapping[str, str] = field(default_factory=dict)
    """C constants by the names of parameters. Only calls with these values take a fast path."""
    name: str = ""
    """Of the function, if not the routine's."""
    reassociate: bool = False
    """Whether sums may be reordered that the annotation does not declare open."""
    annotations: Sequence[Path] = ()
    flags: Sequence[str] = ()
    """For finding and reading the annotation's headers."""
    discovery: bool = True
    """Whether to look among the installed annotations, and in the `-I` folders of `flags`."""
    lock: Path | None = None
    """Its schedules stand for the recipes."""
    machine: str | None = None
    """Whose entries of `lock` count. By default this machine's."""


@dataclass(frozen=True)
class KernelVariant:
    title: str
    is_tuned: bool
    reason: str
    """What was done, or why its loops are the meaning's own."""


@dataclass(frozen=True)
class Kernel:
    name: str
    isa: str
    text: str
    variants: tuple[KernelVariant, ...]


def generate_kernel(routine: str, options: KernelOptions | None = None) -> Kernel:
    """Writes nothing. Raises `InputError` if the routine, an option or an annotation is at fault."""
    options = options or KernelOptions()
    wanted, setup = find_routine(routine, options)
    with TemporaryDirectory() as work:
        ((_, result),) = run_isolated([partial(_generate, wanted, options, setup, Path(work))], 1, TIME_LIMIT)
    if isinstance(result, Killed):
        cause = f"generating `{routine}` was ended by {result.cause.name}; the time limit is {TIME_LIMIT:g} s"
        raise InputError(wanted.library.path, wanted.line, cause)
    if isinstance(result, Bug):
        raise InputError(routine, 0, str(result))
    if isinstance(result, InputError):
        # The generated files are gone by now, so their lines would tell the user nothing.
        if not result.path.is_relative_to(work):
            raise result
        raise InputError(options.name or routine, 0, f"the kernel cannot be compiled: {result.cause}")
    return result


def find_routine(routine: str, options: KernelOptions) -> tuple[Routine, Setup]:
    if options.isa not in ("portable", "native", *INSTRUCTION_SETS):
        raise ValueError(f"unknown instruction set {options.isa!r}")
    if options.name and not re.fullmatch(r"[A-Za-z_]\w*", options.name, re.ASCII):
        raise InputError(f"--name {options.name}", 0, "this is not a name that a C function can have")
    own = Options("reassociate" if options.reassociate else "strict", options.annotations)
    setup = prepare(replace(own, lock=options.lock, machine=options.machine))
    setup = replace(setup, catalog=for_routine(setup.catalog, routine, options.flags, discovery=options.discovery))
    return _find(routine, setup.catalog), setup


def _find(name: str, catalog: Catalog) -> Routine:
    if not (found := catalog.get(name) or catalog.templates(name)):
        close = difflib.get_close_matches(name, catalog, 1) or [known for known in catalog if name and name in known]
        hint = f"did you mean `{close[0]}`?" if close else "pass its YAML file with --annotations"
        raise InputError(name or "ROUTINE", 0, f"no annotation has this routine; {hint}")
    routine, *others = found
    faults = {
        "is not a C function": routine.library.is_cxx or not name.isidentifier(),
        "is annotated with effects only, and a kernel needs `means`": not routine.means,
        "has several meanings, and a C function can have only one": others,
    }
    if fault := next((cause for cause, holds in faults.items() if holds), None):
        raise InputError(routine.library.path, routine.line, f"`{name}` {fault}")
    return routine


def _generate(wanted: Routine, options: KernelOptions, setup: Setup, work: Path) -> Kernel:
    outline = Outline(wanted, options, setup, work)
    return outline.kernel(outline.parsed.rewrite(setup.lock)[0])


class Outline:
    """The public function, parsed, before its calls are rewritten."""

    def __init__(self, wanted: Routine, options: KernelOptions, setup: Setup, work: Path) -> None:
        self.name, self.plain = name, plain = options.name or wanted.name, Plain.of(wanted, setup.catalog)
        catalog = Overlay(setup.catalog, plain.routines.values())
        command = _command(work, plain, options.flags)
        self._wanted, self._options, self._isa = wanted, options, _instruction_set(options.isa, command)
        routines = Routines(catalog, command, b"")
        try:
            self.expansion = expansion = expand(plain.root, routines)
        except Refusal as refusal:
            cause = refusal.cause.replace(plain.root.name, wanted.name)
            raise InputError(wanted.library.path, wanted.line, cause) from None
        self.fixed = fixed_values(options.fix, expansion, plain.libraries, command, routines)
        self.variants = variants(bind(expansion.body, self.fixed), expansion.numbers.values())
        constants = {value: word for library in plain.libraries for word, value in library.constants}
        dispatcher = Dispatcher(expansion, self.fixed, constants)
        lines, self._branches = dispatcher.function(name, self.variants)
        # The pipeline sees a number that is passed by address only as a variable, whose value it must be told.
        told = (Clause(test, wanted.line) for test in dispatcher.fixed_tests)
        root = replace(plain.root, usually=(*plain.root.usually, *told))
        setup = replace(setup, catalog=Overlay(setup.catalog, (*plain.routines.values(), root)), stand_alone=True)

        (work / _HEADER).write_text(listing.declarations(plain, name))
        self.source = "\n".join([f'#include "{_HEADER}"', "", *lines, ""]).encode()
        command.file.write_bytes(self.source)
        self.parsed = pipeline.Parsed(command, self.source, setup, pipeline.Context())

    def text(self, rewritten: bytes) -> str:
        tuned = rewritten.decode().replace(f'#include "{_HEADER}"\n', "")
        return listing.kernel(self.plain, self.name, self._options.fix, self._isa, tuned)

    def kernel(self, rewrite: Rewrite) -> Kernel:
        names = self.plain.root.name, self._wanted.name
        outcomes = tuple(_outcome(branch, rewrite.findings, *names) for branch in self._branches)
        return Kernel(self.name, self._isa.name if self._isa else "portable", self.text(rewrite.output), outcomes)


def _command(work: Path, plain: Plain, flags: Sequence[str]) -> CompileCommand:
    file = work / "kernel.c"
    file.touch()
    folders = dict.fromkeys(library.path.parent.absolute() for library in plain.libraries if not library.shipped)
    (command,) = find_commands([file], None, [*flags, *(f"-idirafter{folder}" for folder in folders), "-x", "c"])
    if isinstance(command, InputError):
        raise command
    return command


def _instruction_set(name: str, command: CompileCommand) -> InstructionSet | None:
    if name == "native":
        return widest(predefined(replace(command, flags=(*command.flags, "-march=native"))))
    return INSTRUCTION_SETS.get(name)


def _outcome(branch: Branch, findings: Sequence[Finding], own: str, name: str) -> KernelVariant:
    finding = next((each for each in findings if each.line - _FIRST_LINE in branch.lines), None)
    if finding is None:
        return KernelVariant(branch.title, False, "it has no loop")
    return KernelVariant(branch.title, finding.status == "optimized", finding.reason.replace(own, name))
