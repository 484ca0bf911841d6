"""`annopt annotation test` on plain files, whose library is a source among the flags."""

import re

import pytest
from commandline import annopt, put
from plain_routines import APART, COPY, EACH, RIGHT, WRONG, XY, routine, write

from optimizer.conformance.run import check_conformance
from optimizer.errors import InputError
from optimizer.harness.programs import execute


def verdicts_of(folder, routines, *flags, seed=0, **keys):
    file, source = write(folder, routines, **keys)
    result = check_conformance(file, [str(source), *flags], seed=seed)
    return {verdict.name.removeprefix("my_"): verdict for verdict in result.verdicts}


@pytest.fixture(scope="module")
def verdicts(tmp_path_factory):
    """The failures come first: none of them may keep the other routines from running."""
    routines = {name: each[0] for name, each in WRONG.items()} | RIGHT
    return verdicts_of(tmp_path_factory.mktemp("library"), routines)


def test_right_meanings_pass(verdicts):
    assert [verdicts[name] for name in RIGHT if verdicts[name].status != "passed" or verdicts[name].calls < 100] == []


def test_wrong_meanings_fail_on_their_smallest_calls(verdicts):
    unexpected = [
        verdict
        for name, (_, status, cause, call) in WRONG.items()
        if (verdict := verdicts[name]).status != status
        or not (re.search(cause, verdict.cause) and re.search(call, verdict.call))
    ]
    assert unexpected == []
    assert "`disjoint(x, y)`" in verdicts["shifted"].notes[0]
    assert verdicts["sign"].notes == ()


@pytest.mark.exhaustive
@pytest.mark.parametrize("seed", [1, 2])
def test_other_seeds_and_an_optimized_library_give_the_same_verdicts(tmp_path, seed):
    routines = {name: each[0] for name, each in WRONG.items() if name != "hangs"}
    right = {name: each for name, each in RIGHT.items() if name != "both_trap"}
    found = verdicts_of(tmp_path, routines | right, "-O3", "-march=native", seed=seed)
    assert [
        each for name, each in found.items() if each.status != (WRONG[name][1] if name in WRONG else "passed")
    ] == []


def test_objects_are_made_viewed_and_destroyed(tmp_path):
    prelude = "struct bag { long n, changes; double *data; };\n"
    body = "for (long i = 0; i < b->n; i++) b->data[i] = 1;"
    routines = {
        "counts": routine("struct bag *b", f"{body} b->changes++;"),
        "forgets": routine("struct bag *b", body, f"{body} b->changes++;"),
        "lists": routine("int n, struct bag **all", f"{EACH} {{ struct bag *b = all[i]; {body} }}"),
    }
    file, source = write(tmp_path, routines, testing={
        "headers": ["stdlib.h", "assert.h"],
        "prelude": "static int is_ready, alive;",
        "setup": "is_ready = 1;",
        "objects": [{
            "type": "struct bag *",
            "sizes": ["n"],
            "create": "assert(is_ready && ++alive < 200); self = malloc(sizeof *self);"
                      "*self = (struct bag){n, 0, ANNOPT_ARRAY(double, n)};",
            "view": "ANNOPT_OBSERVE(self->changes);",
            "destroy": "free(self), alive--;",
        }],
    })  # fmt: skip
    put(tmp_path / "mine.h", prelude + (tmp_path / "mine.h").read_text())
    counts, forgets, lists = check_conformance(file, [str(source)]).verdicts
    assert (counts.status, lists.status, forgets.status) == ("passed", "passed", "mismatch")
    assert forgets.call == "my_forgets(b = (struct bag *){n = 0, array1 = {}})"
    assert "`view` observes is 0 by the meaning, but 1" in forgets.cause


def test_the_command_reports_a_mismatch_at_its_line(tmp_path):
    file, _ = write(tmp_path, {"copy": RIGHT["copy"], "sign": WRONG["sign"][0]})
    done = annopt(tmp_path, "annotation", "test", "mine.yaml", "--", "mine.c")
    line = next(at for at, text in enumerate(file.read_text().splitlines(), 1) if "void my_sign" in text)
    assert done.returncode == 1
    assert re.fullmatch(
        rf"passed: my_copy \(\d+ calls\)\nmine.yaml:{line}: mismatch: my_sign: .*\n    my_sign\(n = 1, .*\)\n"
        r"mine.yaml: 1 passed, 1 failed, 0 not tested\n",
        done.stdout.decode(),
    )
    assert annopt(tmp_path, "annotation", "test", "mine.yaml", "--routine", "my_copy", "--", "mine.c").returncode == 0


def test_what_was_not_tested_is_never_counted_as_passed(tmp_path):
    file, _ = write(tmp_path, {
        "impossible": routine(XY, COPY, requires=["n > 3", "n < 2"]),
        "only_empty": routine(XY, COPY, requires=["n == 0"]),
        "opaque": routine("void (*call)(void)", "call();"),
        "unknown": routine("const char *s", "return strlen(s);", result="long"),
        "skipped": routine(XY, COPY, testing={"skip": "it needs a device"}),
    })  # fmt: skip
    put(file, file.read_text() + "- {name: my_draft, unfinished: true}\n- {name: my_log, effects: io}\n")
    done = annopt(tmp_path, "annotation", "test", "mine.yaml", "--", "mine.c")
    assert done.returncode == 2
    for words in (
        "my_impossible: no call could be generated; the hardest clause to meet is `n < 2`",
        "my_only_empty: the meaning touches no array",
        "my_opaque: `call` has the type",
        "my_unknown: its footprint is unknown: `s` goes to `strlen`",
        "my_skipped: it needs a device",
        "my_draft: unfinished",
        "my_log: effects only",
        "0 passed, 0 failed, 7 not tested",
    ):
        assert words in done.stdout.decode()


def test_a_tolerance_replaces_the_default(tmp_path):
    file, source = write(tmp_path, {"near": routine(XY, COPY, f"{EACH} y[i] = x[i] * 1.000001;", APART)})
    assert [check_conformance(file, [str(source)], tolerance=each).failed for each in (None, 1e-7, 1e-5)] == [1, 1, 0]


def test_flags_may_name_cxx_sources_and_shared_libraries(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = "format: 1\nlibrary: m\nlink: [-lnot_installed]\nfunctions:\n"
    text += "- name: twice\n  means: 'int twice(int x) { return 2 * x; }'\n"
    file = put(tmp_path / 'a "b".yaml', text)
    put(tmp_path / "twice.cpp", 'extern "C" int twice(int x) { int *p = new int(x); x += *p; delete p; return x; }')
    (tmp_path / "lib").mkdir()
    execute(["g++", "-shared", "-fPIC", "twice.cpp", "-o", "lib/libtwice.so"])
    for flags in (["twice.cpp", "-std=c++17"], ["-Llib", "-ltwice"]):
        assert [verdict.status for verdict in check_conformance(file, flags).verdicts] == ["passed"]


@pytest.mark.parametrize(
    ("old", "new", "flags", "place", "cause"),
    [
        ("", "", [], "mine.yaml", "nothing defines `my_copy`"),
        ("", "", ["missing.c"], "missing.c", "no such file"),
        ("", "", ["mine.c", "-lno_such_library"], "mine.yaml", "cannot find -lno_such_library"),
        ("", "", ["mine.c", "-c"], "mine.yaml", "`-c` cannot be among the flags"),
        ("", "", ["broken.c"], "broken.c:2", "oops"),
        ("- mine.h", "- absent.h", ["mine.c"], "mine.yaml:3", "absent.h"),
        ("= x[i]", "= z[i]", ["mine.c"], "mine.yaml:8", "'z' undeclared"),
        ("n >= 0", "m >= 0", ["mine.c"], "mine.yaml:10", "'m' undeclared"),
        ("  requires", "  testing: {arguments: {xx: {finite: true}}}\n  requires", ["mine.c"], "mine.yaml:9", "`x`?"),
        ("functions", "testing: {setup: __builtin_trap();}\nfunctions", ["mine.c"], "mine.yaml", "outside any call"),
        ("functions", "testing: {packages: [no-such]}\nfunctions", ["mine.c"], "mine.yaml:6", "no-such"),
    ],
)
def test_a_failure_to_build_names_its_place_and_cause(tmp_path, monkeypatch, old, new, flags, place, cause):
    monkeypatch.chdir(tmp_path)
    file, _ = write(tmp_path, {"copy": RIGHT["copy"]})
    put(file, file.read_text().replace(old, new, 1))
    put(tmp_path / "broken.c", "\n#error oops\n")
    with pytest.raises(InputError) as raised:
        check_conformance("mine.yaml", flags)
    assert str(raised.value).startswith(f"{place}: error: ")
    assert cause in raised.value.cause


def test_an_unknown_routine_gets_the_nearest_name(tmp_path):
    file, _ = write(tmp_path, {"copy": RIGHT["copy"]})
    with pytest.raises(InputError, match="no routine `my_cpy`; did you mean `my_copy`"):
        check_conformance(file, routines=["my_cpy"])
