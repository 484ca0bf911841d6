"""Every command keeps the same conventions, in its options, help, errors and completion."""

import os
import re
import signal
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest
import typer.main
from commandline import FUSIBLE, annopt, put, put_database, snapshot, succeed

from optimizer.cli import app as shell
from optimizer.cli.conventions import Command
from optimizer.cli.outputs import RESULTS
from optimizer.harness.trial import ANNOPT


def walk(group, path=()):
    for name, command in group.commands.items():
        yield from (
            walk(command, (*path, name)) if hasattr(command, "commands") else [(" ".join((*path, name)), command)]
        )


COMMANDS = dict(walk(typer.main.get_command(shell.app)))
each_command = pytest.mark.parametrize("name", COMMANDS)


def options(name):
    return [each for each in COMMANDS[name].params if each.param_type_name == "option"]


def long_name(option):
    """Any further ones are older spellings."""
    return next(each for each in option.opts if each.startswith("--"))


@pytest.fixture
def run(tmp_path, monkeypatch, capfd):
    """`annopt` in this process: its status, output and errors."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(shell.signal, "signal", lambda *_: None)
    monkeypatch.setattr(shell.gc, "disable", lambda: None)
    monkeypatch.setattr(shell.gc, "freeze", lambda: None)

    def run(line):
        monkeypatch.setattr(sys, "argv", ["annopt", *line.split()])
        with pytest.raises(SystemExit) as ended:
            shell.main()
        return ended.value.code or 0, *capfd.readouterr()

    return run


def required(name):
    """Words for all that the command cannot do without."""
    words = (
        f"{each.opts[0]} x" if each in options(name) else "given" for each in COMMANDS[name].params if each.required
    )
    return " ".join(words)


def test_a_name_means_one_thing_in_all_commands():
    kinds, names = defaultdict(set), defaultdict(set)
    for option in (each for name in COMMANDS for each in options(name)):
        kinds[long_name(option)].add((option.is_flag, tuple(option.secondary_opts)))
        for short in (each for each in option.opts if not each.startswith("--")):
            names[short].add(long_name(option))
        names[long_name(option)].add(tuple(each for each in option.opts if not each.startswith("--")))
    assert {name: found for name, found in (*kinds.items(), *names.items()) if len(found) > 1} == {}
    assert {"--json", "--plot"}.isdisjoint(kinds)


@each_command
def test_the_help_is_in_sentences(name, run):
    command = COMMANDS[name]
    assert isinstance(command, Command)
    for text in (command.help, *(each.help for each in command.params)):
        assert re.fullmatch(r"(?s)[A-Z`].*\.", text or "")
    for option in options(name):
        assert option.help.endswith("Repeatable.") == option.multiple, option.opts
        assert option.is_flag or option.metavar or option.type_descriptor.is_choice, option.opts
    status, shown, errors = run(f"{name} -h")
    assert (status, errors) == (0, "")
    assert shown.startswith(f"Usage: annopt {name} [OPTIONS]")
    assert all(spelling in shown for option in options(name) for spelling in option.opts)
    assert not re.search(r"<(list|path|str|int)\b|\{[A-Z]", shown)
    assert command.get_short_help_str() in " ".join(run(f"{name.rpartition(' ')[0]} --help")[1].split())


@each_command
def test_compiler_flags_follow_two_dashes(name):
    context = COMMANDS[name].make_context(name, [*required(name).split(), "--", "-O2"], resilient_parsing=True)
    assert context.obj == (None if name in ("cc", "revert", "describe", "bench", "annotation schema") else ["-O2"])


@each_command
def test_bad_usage_has_one_form(name, run):
    lines = ["--no-such-option"]
    lines += [f"{each.opts[0]} nonsense" for each in options(name) if each.type_descriptor.is_choice]
    lines += [f"--tolerance {value}" for each in options(name) if "--tolerance" in each.opts for value in ("-1", "nan")]
    for line in lines:
        status, shown, errors = run(f"{name} {line} {required(name)}")
        assert (status, shown) == (2, "")
        assert re.fullmatch(rf"annopt {name}: error: .*{line.split()[0]}.*\nTry `annopt {name} --help`\.\n", errors)


@each_command
def test_no_output_overwrites_an_input(name, run, tmp_path):
    put(tmp_path / "mine.yaml", "kept")
    (tmp_path / "alias.yaml").hardlink_to(tmp_path / "mine.yaml")
    before = snapshot(tmp_path)
    outputs = [each.opts[0] for each in options(name) if long_name(each) in ("--output", *RESULTS)]
    paths = [each for each in COMMANDS[name].params if each.type_descriptor.is_path]
    for output in outputs:
        for other in (each for each in paths if each.opts[0] != output):
            if other in options(name):
                words = f"{other.opts[0]} mine.yaml {required(name)}"
            elif (name, output) == ("optimize", "-o"):
                continue
            else:
                words = required(name).replace("given", "mine.yaml") + " mine.yaml" * (not other.required)
            status, _, errors = run(f"{name} {output} alias.yaml {words}")
            assert (status, "would overwrite" in errors) == (2, True), errors
        assert run(f"{name} {output} gone/new {required(name)}") == (
            2,
            "",
            "gone/new: error: cannot write: there is no folder gone\n",
        )
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("words", ["-p . --report a.c", "b.c --data m=a.c -o a.c"])
def test_what_is_not_named_as_a_path_is_safe_too(words, run, tmp_path):
    put(tmp_path / "a.c", FUSIBLE)
    put_database(tmp_path, "a.c")
    status, _, errors = run(f"optimize {words}")
    assert (status, "would overwrite" in errors, (tmp_path / "a.c").read_bytes()) == (2, True, FUSIBLE)


@pytest.mark.parametrize(
    "line",
    [
        *(f"{name} gone" for name in ("optimize", "check", "verify", "revert", "describe", "bench")),
        *(f"annotation {name} gone" for name in ("init", "lint", "test")),
        "explain gone:1",
        "tune gone --rank 1",
        "grad gone --function f --wrt x",
        "kernel cblas_ddot --annotations gone",
    ],
)
@pytest.mark.exhaustive
def test_a_missing_input_has_one_form(line, run):
    status, shown, errors = run(line)
    assert (status, shown) == (2, "")
    assert re.search(r"(?m)^gone: error: [a-z]", errors), errors


def test_a_group_without_a_command_shows_its_help(run):
    status, _, errors = run("annotation")
    assert (status, errors.startswith("Usage: annopt annotation"), "schema" in errors) == (2, True, True)


def test_a_closed_pipe_is_no_finding():
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "wb") as stream:
        done = subprocess.run([*ANNOPT, "explain", "stale-region"], stdout=stream, stderr=subprocess.PIPE, check=False)
    assert (done.returncode, done.stderr) == (-signal.SIGPIPE, b"")


@pytest.mark.exhaustive
def test_the_configured_build_serves_the_files_that_it_lists(tmp_path):
    put(tmp_path / "a.c", b"#ifndef BUILT\n#error no flags\n#endif\n" + FUSIBLE)
    put(tmp_path / "new.c", FUSIBLE)
    put_database(tmp_path / "build", "../a.c", flags=("-DBUILT",))
    put(tmp_path / ".annopt.yaml", "build: build\n")
    for line in ("optimize a.c", "explain a.c:8", "optimize new.c"):
        succeed(tmp_path, *line.split())
    assert b"no flags" in annopt(tmp_path, "optimize", "a.c", "--").stderr


def test_completion_in_bash(tmp_path):
    """With no words to offer, bash completes the name of a file, as `-o default` asks."""
    wanted = {
        "annopt ver": "verify",
        "annopt --version annotation l": "lint list",
        "annopt optimize --in": "--in-place --include",
        "annopt check a.c --format s": "sarif",
        "annopt cc --fp ''": "strict reassociate",
        "annopt describe --schema --tolerance -1 -o sr": "",
        "annopt optimize sr": "",
    }
    script = 'eval "$(annopt --show-completion)"; complete -p annopt\n' + "".join(
        f"COMP_WORDS=({line}); COMP_CWORD={line.count(' ')}; _annopt_completion annopt; echo ${{COMPREPLY[*]}}\n"
        for line in wanted
    )
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    environment |= {"PYTHONPROFILEIMPORTTIME": "1"}
    done = subprocess.run(
        ["bash", "-c", script], cwd=tmp_path, env=environment, capture_output=True, text=True, check=True
    )
    assert done.stdout.splitlines() == ["complete -o default -F _annopt_completion annopt", *wanted.values()]
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"clang", "islpy", "jinja2", "numpy", "pycparser", "rich", "yaml"}
