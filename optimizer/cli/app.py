"""The commands of `annopt`, and what they share: signals, errors and the exit status."""

from __future__ import annotations

import gc
import signal
import sys
from typing import Annotated

import typer

import optimizer
from optimizer.cli.annotation import annotation
from optimizer.cli.bench import bench
from optimizer.cli.cc import cc
from optimizer.cli.check import check
from optimizer.cli.conventions import App
from optimizer.cli.describe import describe
from optimizer.cli.explain import explain
from optimizer.cli.grad import grad
from optimizer.cli.gui import gui
from optimizer.cli.kernel import kernel
from optimizer.cli.optimize import optimize
from optimizer.cli.revert import revert
from optimizer.cli.tune import tune
from optimizer.cli.verify import verify
from optimizer.errors import InputError

# Plain help: loading Rich for it would take longer than all the rest of `--help`.
app = App(rich_markup_mode=None, pretty_exceptions_enable=False, no_args_is_help=True)
for _command in (optimize, check, explain, grad, tune):
    app.command(epilog="Words after `--` are compiler flags, as in `-- -Iinclude -O2`.")(_command)
app.command(context_settings={"allow_interspersed_args": False})(cc)
app.command()(revert)
app.command(epilog="Words after `--` are compiler and linker flags, as in `-- -Iinclude -lopenblas`.")(verify)
app.command(epilog="Words after `--` are compiler flags for the annotation's headers, as in `-- -Iinclude`.")(kernel)
app.add_typer(annotation, name="annotation")
app.command()(describe)
app.command()(bench)
app.command(epilog="Words after `--` are compiler and linker flags, and may name the sources of a library.")(gui)


def _show_version(context: typer.Context, wanted: bool) -> None:
    if wanted and not context.resilient_parsing:
        typer.echo(f"annopt {optimizer.__version__}")
        raise typer.Exit


@app.callback(
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="The exit status is 0 if done or clean, 1 for findings or a mismatch, and 2 for bad usage or bad input.",
)
def _annopt(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Rewrite C and C++ that calls numerical libraries into fused, guarded OpenMP."""


def main() -> None:
    # This process only loads and waits. Nearly all that it allocates lives to the end, so collecting is wasted time.
    gc.disable()
    # As an exception, a request to terminate unwinds the run, which ends the children.
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda received, _: sys.exit(128 + received))
    try:
        sys.exit(app(prog_name="annopt", standalone_mode=False))
    except typer.TyperException as error:
        typer.echo(_usage_error(error), err=True)
        sys.exit(2)
    except InputError as error:
        typer.echo(error, err=True)
        sys.exit(2)
    except Exception as error:
        from optimizer.frontend.isolation import Bug

        typer.echo(f"annopt: error: {Bug.of(error)}", err=True)
        sys.exit(2)
    finally:
        gc.freeze()  # Spares the collection at exit.


def _usage_error(error: typer.TyperException) -> str:
    """In the form of all other errors, with the command in place of a file."""
    message, context = error.format_message(), getattr(error, "ctx", None)
    if message.startswith("Usage: "):  # A group without a command shows its help.
        return message
    command = context.command_path if context else "annopt"
    return f"{command}: error: {message}\nTry `{command} --help`."
