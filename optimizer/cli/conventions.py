"""What holds for every command: the long names of short options, the form of its help, and safe outputs."""

from __future__ import annotations

import signal
from collections.abc import Callable
from typing import Any, TypeVar

import typer
from typer.core import TyperArgument, TyperCommand, TyperOption

from optimizer.cli.outputs import check_outputs

LONG_NAMES = {"-o": "--output", "-p": "--build-dir", "-j": "--jobs"}
F = TypeVar("F", bound=Callable[..., Any])


class Command(TyperCommand):
    """If its epilog speaks of `--`, the words after that are in the context's `obj`. Without `--` that is None."""

    def __init__(self, *arguments: Any, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.takes_flags = "`--`" in (self.epilog or "")
        for option in (each for each in self.params if isinstance(each, TyperOption)):
            if (name := LONG_NAMES.get(option.opts[0])) and name not in option.opts:
                option.opts.append(name)
            if option.multiple:
                option.help = f"{(option.help or '').removesuffix(' Repeatable.')} Repeatable."

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if self.takes_flags and "--" in args:  # Typer would take them for files.
            args, ctx.obj = args[: args.index("--")], args[args.index("--") + 1 :]
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        check_outputs(ctx)
        try:
            return super().invoke(ctx)
        except BrokenPipeError:  # Typer would exit with 1, which means findings.
            signal.signal(signal.SIGPIPE, signal.SIG_DFL)
            signal.raise_signal(signal.SIGPIPE)
            raise

    def get_short_help_str(self, limit: int = 45) -> str:
        """Wrapped in the list of commands, and never cut."""
        return " ".join((self.help or "").partition("\n\n")[0].split())

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        arguments = (_spelt(each) for each in self.params if isinstance(each, TyperArgument))
        return ["[OPTIONS]", *arguments, *["[-- FLAGS]"] * self.takes_flags]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        """Under the headings of `rich_help_panel`, which Typer's plain help passes over."""
        sections: dict[str, list[tuple[str, str]]] = {"Arguments": [], "Options": []}
        for each in self.get_params(ctx):
            if isinstance(each, TyperArgument):
                sections["Arguments"].append((each.display_name_raw, each.help or ""))
            elif record := each.get_help_record(ctx):
                sections.setdefault(getattr(each, "rich_help_panel", None) or "Options", []).append(record)
        for heading, records in sections.items():
            if records:
                with formatter.section(heading):
                    formatter.write_dl(records)


class App(typer.Typer):
    """A group whose commands keep the conventions."""

    def command(self, *arguments: Any, **settings: Any) -> Callable[[F], F]:
        return super().command(*arguments, cls=Command, **settings)


def _spelt(argument: TyperArgument) -> str:
    name = argument.display_name_raw
    name += "..." * (argument.nargs != 1 and not name.endswith("..."))
    return name if argument.required else f"[{name}]"
