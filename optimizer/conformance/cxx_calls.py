"""Make up the calls of one use of a C++ library, run them, and judge what comes back.

A use has no footprint that could give the lengths of its arrays. So each is far longer than the call's integers can
span, in both directions, and all of it is compared.
"""

from __future__ import annotations

import math
import os
import random
import re
import signal
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from optimizer.backend.rendering import environment
from optimizer.conformance.cxx_rewrite import Parameter
from optimizer.conformance.cxx_uses import RESULT, Use
from optimizer.conformance.results import Status
from optimizer.ir.types import Int, Real
from optimizer.library.catalog import Routine

SECONDS = 10
"""For one call."""
_SANITIZER = "detect_leaks=0:handle_segv=0:handle_sigfpe=0:symbolize=0:print_legend=0:allocator_may_return_null=1"
_TAIL = 1 << 15
"""Bytes of the program's output in which the cause of a crash is looked for."""
_CALLS = 120
_SIZES = (0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 16, 17, 33)
_REALS = (0.0, 1.0, -1.0)
_SHOWN = 6
_REACH_STEP = 1024
_MAX_REACH = 1 << 18
_MAX_CONSTANT = 500
_MAX_SCALE = 32
_TOLERANCES = {32: 2e-5, 64: 1e-12}
_KINDS = {
    "f": "float",
    "d": "double",
    "b": "_Bool",
    **dict(zip("csil", (f"int{bits}_t" for bits in (8, 16, 32, 64)), strict=True)),
    **dict(zip("uvwx", (f"uint{bits}_t" for bits in (8, 16, 32, 64)), strict=True)),
}


@dataclass(frozen=True)
class Outcome:
    status: Status
    calls: int = 0
    cause: str = ""
    call: str = ""

    @property
    def failed(self) -> bool:
        return self.status not in ("passed", "untested")


@dataclass(frozen=True)
class _Written:
    """Of one array in one call."""

    parameter: int
    greatest: float
    excess: float
    """Of the greatest difference over what is allowed relative to the element itself."""
    place: int
    values: Sequence[str]
    """Of that element: before, by the meanings, and by the library."""


@dataclass
class _Call:
    numbers: Sequence[float]
    stage: str = "call"
    holds: dict[int, list[str]] = field(default_factory=dict)
    written: list[_Written] = field(default_factory=list)


def runner_text() -> str:
    template = environment().get_template("cxx/runner.c.j2")
    return template.render(kinds=_KINDS.items(), shown=_SHOWN, seconds=SECONDS, max_reach=_MAX_REACH)


def run_use(
    program: Path, position: int, use: Use, parameters: Sequence[Parameter], tolerance: float | None, seed: int
) -> Outcome:
    """The calls come in order of size, so the first that fails is the smallest."""
    if tolerance is None:
        bits = min((each.number.bits for each in parameters if isinstance(each.number, Real)), default=64)
        tolerance = _TOLERANCES[bits]
    generator = random.Random(f"{seed} {use.text}")
    planned = sorted(_numbers(use, parameters, generator), key=lambda each: sum(_integers(each)))
    lines = (
        f"{generator.getrandbits(64)} {at % 3} {_reach(numbers, use)} {' '.join(map(repr, numbers))}\n"
        for at, numbers in enumerate(planned)
    )
    report = program.with_name("report.txt")
    report.write_text("")
    # A file, since a process that the library starts could hold a pipe open.
    with program.with_name("output.txt").open("w+", errors="replace") as output:
        command = [str(program), str(report), str(position), "".join(map(_kind, parameters)), repr(tolerance)]
        variables = os.environ | {"ASAN_OPTIONS": _SANITIZER}
        given = "".join(lines).encode()
        status = subprocess.run(command, input=given, stdout=output, stderr=output, env=variables, check=False)
        output.seek(max(output.seek(0, 2) - _TAIL, 0))
        said = output.read().strip()
    text = report.read_text()
    calls = _read(text, planned)
    outcome = _judge(calls, parameters, tolerance)
    if outcome.status == "mismatch" or text.endswith("end\n"):
        return outcome
    side = "the library" if calls and calls[-1].stage == "library" else "the meaning, or what prepares it,"
    shown = _show(calls[-1], parameters) if calls else ""
    if status.returncode == -signal.SIGALRM:
        return Outcome("hang", outcome.calls, f"{side} does not return in {SECONDS} s", shown)
    return Outcome("crash", outcome.calls, f"{side} {_ending(status.returncode, said)}", shown)


def _ending(status: int, said: str) -> str:
    if found := re.search(r"ERROR: AddressSanitizer: (?:attempting )?([\w-]+)", said):
        return f"misuses memory ({found[1]})"
    ending = f"dies of a signal ({signal.strsignal(-status)})" if status < 0 else f"exits with status {status}"
    return f"{ending}: {said.splitlines()[-1]}" if said else ending


def _numbers(use: Use, parameters: Sequence[Parameter], generator: random.Random) -> Iterator[list[float]]:
    """Half of the calls stay tiny. Some have equal integers, as square matrices and many guards need."""
    sizes = list(_SIZES)
    if use.routine:
        sizes += [-1, -2, *(near for n in _constants(use.routine) if n <= _MAX_CONSTANT for near in (n, n + 1))]
    for at in range(_CALLS):
        pool = sizes if at % 2 else sizes[:5]
        pool = [generator.choice(pool)] if at % 7 == 0 else pool
        yield [0.0 if each.is_pointer else _number(each.number, pool, generator) for each in parameters]


def _constants(routine: Routine) -> list[int]:
    """Options, thresholds and fixed lengths that it names."""
    text = " ".join([routine.means, *(clause.text for clause in routine.requires)])
    return sorted({int(digits) for digits in re.findall(r"(?<![\w.])\d{1,5}(?![\w.])", text)})


def _number(type_: Int | Real, sizes: Sequence[int], generator: random.Random) -> float:
    if isinstance(type_, Int):
        return generator.choice([size for size in sizes if type_.least <= size <= type_.greatest] or [1])
    if generator.random() < 0.25:
        return generator.choice(_REALS)
    return generator.choice((-1, 1)) * round(generator.uniform(0.25, 2), 2)


def _integers(numbers: Sequence[float]) -> list[int]:
    return [abs(number) for number in numbers if isinstance(number, int)]


def _reach(numbers: Sequence[float], use: Use) -> int:
    """Elements on either side of each pointer."""
    integers = _integers(numbers)
    needed = 8 * (max(integers, default=0) + 2) ** 2
    if use.routine:
        needed += math.prod(each + 1 for each in integers) + max(_constants(use.routine), default=0)
    return min(math.ceil(needed / _REACH_STEP) * _REACH_STEP, _MAX_REACH)


def _kind(parameter: Parameter) -> str:
    number = parameter.number
    if isinstance(number, Int) and number.bits > 1:
        name = f"{'' if number.signed else 'u'}int{number.bits}_t"
    else:
        name = number.name if isinstance(number, Real) else "_Bool"
    letter = next(letter for letter, each in _KINDS.items() if each == name)
    return letter.upper() if parameter.is_pointer else letter


def _read(report: str, planned: Sequence[Sequence[float]]) -> list[_Call]:
    calls: list[_Call] = []
    for line in report.split("\n")[:-1]:
        match line.split():
            case ["call"]:
                calls.append(_Call(planned[len(calls)]))
            case ["holds", at, *values]:
                calls[-1].holds[int(at)] = values
            case ["wrote", at, greatest, excess, place, *values]:
                calls[-1].written.append(_Written(int(at), float(greatest), float(excess), int(place), values))
            case [stage] if stage != "end":
                calls[-1].stage = stage
    return calls


def _judge(calls: Sequence[_Call], parameters: Sequence[Parameter], tolerance: float) -> Outcome:
    """A sum that cancels keeps the error of its terms. The greatest result of all calls stands for those."""
    scales: dict[int, float] = {}
    for each in (each for call in calls for each in call.written):
        scales[each.parameter] = min(max(scales.get(each.parameter, 0), each.greatest), _MAX_SCALE)
    agreed = 0
    for call in calls:
        if call.stage == "threw":
            return Outcome(
                "mismatch", agreed, "the library throws, and no clause rules that out", _show(call, parameters)
            )
        for each in call.written:
            if each.excess > tolerance * scales[each.parameter]:
                parameter = parameters[each.parameter]
                old, meant, real = (_spelt(value, parameter) for value in each.values)
                place = "the result" if parameter.name == RESULT else f"{parameter.name}[{each.place}]"
                cause = f"{place} is {real} by the library, and {meant} by the meaning"
                cause += f"; it was {old}" * (parameter.name != RESULT)
                return Outcome("mismatch", agreed, cause, _show(call, parameters))
        agreed += call.stage == "returned"
    if not agreed:
        return Outcome("untested", 0, "no call that was made up meets its conditions")
    if not scales:
        return Outcome("untested", 0, "it changes nothing that can be compared")
    return Outcome("passed", agreed)


def _spelt(value: str, parameter: Parameter) -> str:
    if isinstance(parameter.number, Int):
        return value
    return f"{float(value):.{9 if parameter.number.bits == 32 else 17}g}"


def _show(call: _Call, parameters: Sequence[Parameter]) -> str:
    named = [(at, each) for at, each in enumerate(parameters) if each.name != RESULT]
    numbers = ", ".join(f"{each.name} = {call.numbers[at]}" for at, each in named if not each.is_pointer)
    arrays = (f"{each.name} = {{{', '.join(call.holds[at])}, ...}}" for at, each in named if at in call.holds)
    return "\n".join(filter(None, (numbers, *arrays)))
