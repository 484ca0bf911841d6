"""Tell the user why the process for a file gave no result."""

from __future__ import annotations

import signal
from functools import partial

from optimizer.errors import InputError
from optimizer.files import read_source
from optimizer.frontend import clang
from optimizer.frontend.commands import CompileCommand
from optimizer.frontend.isolation import Bug, Killed, crashing_lines

_BISECT_SECONDS = 8.0


def explain(failure: Killed | Bug, command: CompileCommand, time_limit: float) -> InputError:
    if isinstance(failure, Bug):
        return InputError(command.file, 0, str(failure))
    name = failure.cause.name
    if failure.cause == signal.SIGALRM:
        return InputError(command.file, 0, f"not done within the time limit of {time_limit:g} s")
    if not failure.crashed:
        hint = "; the machine may be out of memory, so try a smaller -j" if failure.cause == signal.SIGKILL else ""
        return InputError(command.file, 0, f"the process for this file was ended by {name}{hint}")
    lines = crashing_lines(partial(clang.parse, command), read_source(command.file), _BISECT_SECONDS)
    if lines is None:
        return InputError(command.file, 0, str(Bug(f"a crash ({name}) after the file was parsed")))
    first, last = lines
    place = "on the code that ends here" if first == last else f"between this line and line {last}"
    cause = f"libclang crashed ({name}) {place}, which is most likely nested too deeply; split the statement"
    return InputError(command.file, first, cause)
