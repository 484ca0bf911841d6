"""The `annopt` command."""

import sys


def main() -> None:
    """Most of a build's calls of `annopt cc` need only the compiler, so they do not wait for the rest to load."""
    if sys.argv[1:2] == ["cc"] and not {"-h", "--help"}.intersection(sys.argv[2:3]):
        from optimizer.frontend.flags import options_end
        from optimizer.launcher.invocation import pass_if_plain

        if words := sys.argv[options_end(sys.argv, 2) :]:
            pass_if_plain(words)
    from optimizer.cli import app

    app.main()
