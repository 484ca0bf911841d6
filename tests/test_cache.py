"""A second run parses only what changed, and gives what a first run would."""

import time

import pytest
from commandline import put
from projects import STEP_C, VEC_C, VEC_H, Project, verdicts

import optimizer
from optimizer.frontend import clang


@pytest.fixture
def parsed(tmp_path, monkeypatch):
    """Runs annopt with and without the cache, and gives the names of the project's files that the first run parsed."""
    log, parse = tmp_path / "log", clang.parse

    def logged(command, *rest, **named):
        with log.open("a") as stream:
            print(command.file.name, file=stream)
        return parse(command, *rest, **named)

    def run(project, **arguments):
        put(log, "")
        time.sleep(0.05)  # A file that is younger than the clock's tick may have changed during the run.
        monkeypatch.setenv("ANNOPT_CACHE", str(tmp_path / "cache"))
        run.outcome = project.optimize(**arguments)
        names = set(log.read_text().split())
        monkeypatch.setenv("ANNOPT_CACHE", "off")
        assert run.outcome.rewrites == project.optimize(**arguments).rewrites
        return names

    monkeypatch.setattr(clang, "parse", logged)
    return run


ALL = {"vec.c", "step.c", "main.c"}
OTHER = {"other.c": "int answer(void) { return 42; }\n"}


def test_only_what_changed_is_parsed_again(tmp_path, parsed):
    project = Project(folder := tmp_path / "project", OTHER)
    assert parsed(project) == ALL | {"other.c"}
    assert parsed(project) == set()
    optimizer.save(parsed.outcome)
    put(folder / "vec.c", VEC_C)
    assert parsed(project) == set()
    put(folder / "other.c", "int answer(void) { return 43; }\n")
    assert parsed(project) == {"other.c"}
    put(folder / "vec.c", VEC_C.replace("*=", "-="))
    assert parsed(project) == {"vec.c", "step.c"}
    put(folder / "vec.h", VEC_H.replace("int n", "long n"))
    assert parsed(project) == ALL


def test_options_and_flags_are_part_of_the_key(tmp_path, parsed):
    parsed(project := Project(folder := tmp_path / "project"))
    assert parsed(project, options=optimizer.Options(fp="reassociate")) == ALL
    assert "vec.c" in parsed(Project(folder, flags={"vec.c": ["-fwrapv"]}))
    assert verdicts(parsed.outcome)[0][0] == "skipped"


def test_a_new_definition_elsewhere_is_noticed(tmp_path, parsed):
    parsed(Project(folder := tmp_path / "project"))
    parsed(Project(folder, {"again.c": VEC_C}))
    assert "defined in both" in verdicts(parsed.outcome)[0][1]


def test_a_new_header_that_hides_another_is_noticed(tmp_path, parsed):
    files = {"second/factor.h": "#define FACTOR(x) 2 * x\n", "step.c": "#include <factor.h>\n" + STEP_C}
    files["step.c"] = files["step.c"].replace("2.0", "FACTOR(3)")
    parsed(project := Project(folder := tmp_path / "project", files, flags={"*": ["-Ifirst", "-Isecond"]}))
    put(folder / "first/factor.h", "#define FACTOR(x) 5 * x\n")
    assert "step.c" in parsed(project)


def test_a_damaged_cache_costs_only_time(tmp_path, parsed):
    parsed(project := Project(tmp_path / "project"))
    for path in (tmp_path / "cache").glob("*/*"):
        path.write_bytes(path.read_bytes()[:40])
    assert parsed(project) == ALL
    assert parsed(project) == set()
