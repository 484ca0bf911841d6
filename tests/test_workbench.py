"""The workbench without its page: what it shows is what the commands do, and it keeps to its folder."""

import os
import re
import shlex
from dataclasses import replace
from pathlib import Path

import pytest
from commandline import ROOT, put, snapshot, succeed
from workbenches import ANNOTATION, BUILD, PATIENCE, RUN, STEP, hold, is_running, project

import optimizer
from optimizer import Annotation, Choice, Edit, InputError, Mode, Program, Workbench
from optimizer.backend.marked import Marked
from optimizer.tuning.results import Tuned, Tuning
from optimizer.workbench import annotating, trials, writing
from optimizer.workbench.choices import options_for
from optimizer.workbench.desk import Desk
from optimizer.workbench.freeing import freed
from optimizer.workbench.listing import listing
from optimizer.workbench.project import open_project
from optimizer.workbench.seeing import matrices, pictures, spy
from optimizer.workbench.sides import runs
from optimizer.workbench.steering import steering
from optimizer.workbench.view import result_of, view

FILE, SCHEDULE = "src/step.c", "src/step.c.step.schedule.yaml"
SPLIT = Choice(FILE, edits=(Edit("step", steps=("fuse", {"split": {"loop": "i", "size": 64}})),))
MATRIX = "%%MatrixMarket matrix coordinate real general\n2 2 1\n1 1 5\n"


@pytest.fixture
def opened(monkeypatch):
    """The work of a child, in this process."""

    def opened(path, flags=None, program=None, **options):
        found = open_project(path, None, flags, optimizer.Options(**options), program, None)
        monkeypatch.chdir(found.root)
        return Desk(found, lambda _: None)

    return opened


@pytest.fixture
def folder(tmp_path):
    return project(tmp_path / "project", FILE)


@pytest.fixture
def desk(folder, opened):
    return opened(folder)


def apply(desk, choice):
    shown = view(desk, choice)
    writing.apply(desk, choice, shown.stamp, shown.result)


def test_regions_are_ranked_and_only_files_of_the_folder_are_listed(tmp_path, opened):
    put(tmp_path / "outer.c", STEP.replace("void s", "void outer_s"))
    put(tmp_path / "target.c", STEP.replace("void s", "void linked_s"))
    folder = project(tmp_path / "project", "src/total.c", FILE, "../outer.c", "link.c", **{"bad.c": "int x = ;"})
    (folder / "link.c").symlink_to(tmp_path / "target.c")
    found = listing(opened(folder), Mode(fp="reassociate"))
    assert [(each.file, bool(each.error)) for each in found.files] == [("bad.c", 1), (FILE, 0), ("src/total.c", 0)]
    first, second, last = found.regions
    assert first.gain > second.gain > 1
    assert (last.function, last.status) == ("scan", "skipped")


def test_a_source_is_listed_though_its_fault_lies_in_a_header(tmp_path, opened):
    put(tmp_path / "bad.h", "int x = ;\n")
    found = listing(opened(project(tmp_path, **{"a.c": '#include "bad.h"\n'})), Mode())
    assert "bad.h:1" in {each.file: each.error for each in found.files}["a.c"]


def test_the_last_ranking_is_kept_for_the_next_start(desk, folder, tmp_path, monkeypatch):
    monkeypatch.setenv("ANNOPT_CACHE", str(tmp_path / "cache"))
    found = listing(desk, Mode())
    with Workbench(folder) as bench:
        assert (bench.last_listing(), bench.last_listing(Mode(fp="reassociate"))) == (found, None)


def test_each_step_tells_what_it_did_or_why_it_is_illegal(desk):
    steps = ({"vectorize": {"loop": "k"}}, "skew", {"split": {"size": 0}}, "tile", {"split": {"loop": "k", "size": 8}})
    choice = Choice(FILE, edits=(Edit("scan", steps=steps),))
    effects = steering(desk, choice, 1).effects
    assert [each.status for each in effects] == ["illegal", "illegal", "illegal", "idle", "applied"]
    causes = ("step.c:9", "unknown component", "between 1 and", "", "split k by 8")
    for cause, effect in zip(causes, effects, strict=True):
        assert cause in effect.detail
    shown = view(desk, choice)
    assert shown.sites[1].finding.steps == ("split k by 8",)
    before = snapshot(desk.project.root)
    for action in (lambda: apply(desk, choice), lambda: writing.save_schedules(desk, choice, "")):
        with pytest.raises(InputError, match="step 1 for `scan` is illegal"):
            action()
    assert snapshot(desk.project.root) == before


@pytest.mark.parametrize(
    ("case", "mode"),
    [
        ("dense/bicg", Mode()),
        pytest.param("dense/bicg", Mode(target="cuda"), marks=pytest.mark.exhaustive),
        *(
            pytest.param(case, Mode(fp="reassociate"), marks=pytest.mark.exhaustive)
            for case in ("sparse/gsl-jacobi", "sparse/cg-csr", "dense/gsl-steps", "stencil/heat2d", "ml/kmeans")
        ),
    ],
)
def test_the_steps_to_start_from_are_the_recipes_and_steering_equals_a_fresh_run(case, mode, opened):
    desk, choice = opened(ROOT / "cases" / case / "kernel.c", ["-fopenmp"]), Choice("kernel.c", mode)
    usual, start = view(desk, choice), steering(desk, choice, 0)
    assert (start.origin, start.place.target) == ("recipe", mode.target or "openmp")
    edit = replace(start.place, steps=tuple(each.step for each in start.effects))
    fewer = view(desk, replace(choice, edits=(replace(edit, steps=edit.steps[1:]),)))
    again = view(desk, choice := replace(choice, edits=(edit,)))
    assert again.faults == ()
    assert fewer.result != again.result
    assert sorted(again.sites[0].finding.steps) == sorted(usual.sites[0].finding.steps)
    assert again.kernels == usual.kernels
    with options_for(desk.project, choice) as options:
        assert result_of(desk.optimized("kernel.c", options)) == again.result


def test_a_region_within_a_skipped_one_is_steered_alone(tmp_path, opened):
    nest = "for (int t = 0; t < n; t++)\nfor (int k = 0; k < n; k++) *x += x[k];"
    desk = opened(put(tmp_path / "a.c", f"void f(int n, double *x)\n{{\n{nest}\n}}\n{STEP}"))
    assert [steering(desk, Choice("a.c"), at).place for at in (0, 1)] == [Edit("f", 3, 4), Edit("step")]
    shown = view(desk, Choice("a.c", edits=(Edit("f", 4, 4), Edit("f", 9, 9))))
    assert [each.finding.line for each in shown.sites if each.finding.status == "optimized"] == [4, 8]
    assert shown.unfit == (Edit("f", 9, 9),)


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_the_two_sides_add_up_to_the_output(tmp_path, ending):
    text = "\ufeff" + STEP.replace("];\n    for (int j", "]; for (int j").replace("y[j];\n}", "y[j]; }").strip()
    (rewrite,) = optimizer.optimize([put(tmp_path / "a.c", text.replace("\n", ending))]).rewrites
    source, lines = text[1:].splitlines(), []
    found = list(runs(Marked(rewrite.output, rewrite.path), "c"))
    for run in found:
        own = ["".join(token.text for token in line) for line in run.lines]
        lines += source[run.line - 1 :][: run.count] if run.kind == "same" else own
    assert lines == rewrite.output.decode("utf-8-sig").splitlines()
    assert {run.kind for run in found} >= {"same", "added", "changed"}


def test_the_command_line_does_what_apply_does(tmp_path, opened):
    name = "it's $x.c"
    path = put(tmp_path / name, f'#include "own.h"\n{STEP}')
    put(tmp_path / "include/own.h", "")
    desk = opened(path, [f"-I{tmp_path}/include"], threads=False)
    choice = replace(SPLIT, file=name, mode=Mode(fp="reassociate"))
    writing.save_schedules(desk, choice, "")
    apply(desk, choice)
    applied, shown = path.read_bytes(), view(desk, Choice(name, choice.mode))
    assert (shown.on_disk, shown.edits, shown.is_saved) == ("applied", choice.edits, True)
    assert b"split i by 64" in applied
    writing.revert(desk, name, shown.stamp)
    assert path.read_text() == f'#include "own.h"\n{STEP}'
    assert str(tmp_path) not in shown.commands["apply"]
    succeed(tmp_path, *shlex.split(shown.commands["apply"])[1:])
    assert path.read_bytes() == applied


@pytest.mark.exhaustive
def test_a_header_is_rewritten_for_all_who_include_it(tmp_path, opened):
    users = {f"{name}.c": '#include "own.h"\n' for name in "ab"}
    put(tmp_path / "own.h", STEP.replace("void s", "static inline void s"))
    desk = opened(project(tmp_path, **users))
    assert "own.h" in [each.file for each in listing(desk, Mode()).files]
    apply(desk, replace(SPLIT, file="own.h"))
    assert b"split i by 64" in (tmp_path / "own.h").read_bytes()


def test_the_flow_names_the_file_of_a_helper(tmp_path, opened):
    put(tmp_path / "own.h", "static void twice(int n, double *x)\n{\nfor (int k = 0; k < n; k++) x[k] *= 2;\n}\n")
    desk = opened(put(tmp_path / "a.c", '#include "own.h"\n' + STEP.replace("y[j];", "y[j];\ntwice(n, z);")))
    labels = re.findall(r"(?:own\.h:|lines? )\d", pictures(desk, Choice("a.c"), 0).flow)
    assert set(labels) == {"line 4", "line 5", "lines 4", "own.h:3"}


def test_a_source_may_start_with_a_dash(tmp_path, opened):
    desk = opened(path := put(tmp_path / "-a.c", STEP))
    apply(desk, replace(SPLIT, file="-a.c"))
    assert "split i by 64" in path.read_text()
    assert view(desk, Choice("-a.c")).commands["revert"] == "annopt revert ./-a.c"


def test_a_changed_header_is_seen_and_what_was_not_shown_is_not_applied(tmp_path, opened):
    header = put(tmp_path / "own.h", "static double f(double x) { return x + 17; }\n")
    path = put(tmp_path / "a.c", '#include "own.h"\n' + STEP.replace("a * x[i]", "f(x[i])"))
    desk, before = opened(path), path.read_bytes()
    shown = view(desk, Choice("a.c"))
    put(header, header.read_text().replace("17", "190"))
    with pytest.raises(InputError, match="no longer the one that was shown"):
        writing.apply(desk, Choice("a.c"), shown.stamp, shown.result)
    assert path.read_bytes() == before
    assert "190" in str(view(desk, Choice("a.c")).output)


@pytest.mark.parametrize("name", [FILE, "src/step.cu"])
def test_a_source_that_has_changed_is_not_overwritten(desk, folder, name):
    apply(desk, Choice(FILE, Mode(target="cuda")))
    shown = view(desk, SPLIT)
    put(folder / name, (folder / name).read_bytes().replace(b"\n{", b" {", 1))
    before = snapshot(folder)
    with pytest.raises(InputError, match="changed on disk"):
        writing.apply(desk, SPLIT, shown.stamp, shown.result)
    with pytest.raises(InputError, match="changed on disk"):
        writing.revert(desk, FILE, shown.stamp)
    assert snapshot(folder) == before


def test_a_schedule_is_saved_and_removed_unless_it_has_changed(desk, folder):
    stamp = writing.save_schedules(desk, SPLIT, "")
    text = "format: 1\nfunction: step\nsteps:\n  - fuse\n  - {split: {loop: i, size: 64}}\n"
    assert (folder / SCHEDULE).read_text() == text
    put(folder / SCHEDULE, f"# mine\n{text}")
    for stale in ("", stamp):
        with pytest.raises(InputError, match="changed on disk"):
            writing.save_schedules(desk, Choice(FILE, edits=()), stale)
    stamp = writing.save_schedules(desk, SPLIT, view(desk, Choice(FILE)).schedules_stamp)
    assert (folder / SCHEDULE).read_text() == f"# mine\n{text}"
    writing.save_schedules(desk, Choice(FILE, edits=()), stamp)
    assert not (folder / SCHEDULE).exists()


def test_a_second_schedule_for_a_region_is_not_removed(desk, folder):
    writing.save_schedules(desk, SPLIT, "")
    copy = put(folder / "src/step.c.old.schedule.yaml", (folder / SCHEDULE).read_text().replace("64", "32"))
    with pytest.raises(InputError, match=r"old\.schedule\.yaml is for the same region"):
        writing.save_schedules(desk, SPLIT, desk.project.stamp([SCHEDULE, "src/" + copy.name]))
    assert copy.exists()


@pytest.mark.parametrize("action", [trials.verify, trials.benchmark])
def test_what_was_not_shown_is_not_tried(folder, opened, action):
    desk = opened(folder, program=Program("true", "echo 1"))
    shown = view(desk, SPLIT)
    put(folder / FILE, STEP.replace("a * x", "a + x"))
    with pytest.raises(InputError, match="no longer the one that was shown"):
        action(desk, SPLIT, shown.result)


@pytest.mark.exhaustive
def test_the_matrix_of_one_source_does_not_stop_another(tmp_path, opened):
    folder = project(tmp_path, FILE, "src/total.c")
    desk = opened(folder, data={"sum": put(folder / "a.mtx", MATRIX)})
    apply(desk, SPLIT)
    assert ["--data" in view(desk, Choice(name)).commands["apply"] for name in desk.project.names] == [False, True]
    with pytest.raises(InputError, match="none of the files names `gone`"):
        listing(opened(folder, data={"gone": folder / "a.mtx"}), Mode())


def test_a_whole_number_from_the_page_serves_for_a_real(desk, monkeypatch):
    monkeypatch.setattr("optimizer.components.registry.parameters", lambda _: {"share": 0.5, "size": 1})
    (edit,) = Choice(FILE, edits=(Edit("step", steps=({"split": {"share": 2, "size": 2}},)),)).edits_in(desk.project)
    assert "{share: 2.0, size: 2}" in edit.text


def test_a_given_annotation_that_is_broken_can_be_mended(folder, opened):
    path = put(folder / "own.yaml", ANNOTATION.replace("means", "maens"))
    desk = opened(folder, annotations=[path])
    annotating.save(desk, replace(annotating.read(desk, "own.yaml"), text=ANNOTATION))
    assert path.read_text() == ANNOTATION


@pytest.mark.exhaustive
def test_a_saved_annotation_may_be_removed_again(folder):
    with Workbench(folder) as bench:
        bench.save_annotation(Annotation("own.yaml", ANNOTATION))
        (folder / "own.yaml").unlink()
        bench.reload()
        assert "own.yaml" not in bench.view(SPLIT).commands["apply"]


def test_no_name_leads_out_of_the_folder(desk, folder, tmp_path):
    for name, text in (("a.h", STEP), ("a.yaml", ANNOTATION), ("a.mtx", MATRIX)):
        (folder / f"link-{name}").symlink_to(put(tmp_path / "outside" / name, text))
    (folder / "door").symlink_to(tmp_path / "outside")
    (folder / "link-new.yaml").symlink_to(tmp_path / "outside/new.yaml")
    put(folder / "own.mtx", MATRIX)
    before = snapshot(tmp_path)
    actions = {
        "a.h": [lambda name: view(desk, Choice(name)), lambda name: writing.revert(desk, name, "")],
        "a.yaml": [lambda name: annotating.read(desk, name)],
        "new.yaml": [lambda name: annotating.save(desk, Annotation(name, ANNOTATION))],
        "a.mtx": [lambda name: spy(desk, name)],
    }
    for file, own in actions.items():
        for start in ("../outside/", f"{tmp_path}/outside/", "door/", "src/../../outside/", "link-", "\0", "n" * 256):
            for action in own:
                with pytest.raises(InputError, match=r"outside the folder|none of the matrices|no file can"):
                    action(start + file)
    assert (annotating.annotation_files(desk), matrices(desk)) == ([], ["own.mtx"])
    with pytest.raises(InputError, match="none of the sources"):
        view(desk, Choice("compile_commands.json"))
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("name", [FILE, "src/step.cu", SCHEDULE])
def test_a_file_that_has_become_a_link_is_left_alone(desk, folder, tmp_path, name):
    shown = view(desk, SPLIT)
    (folder / name).unlink(missing_ok=True)
    (folder / name).symlink_to(put(tmp_path / "theirs", STEP))
    with pytest.raises(InputError, match="outside the folder"):
        writing.save_schedules(desk, SPLIT, "") if name == SCHEDULE else writing.apply(desk, SPLIT, shown.stamp, "")
    assert (tmp_path / "theirs").read_text() == STEP


def test_a_function_does_not_choose_the_folder_of_its_schedule(desk, folder):
    writing.save_schedules(desk, Choice(FILE, edits=(Edit("/../../ns::operator/"),)), "")
    assert [path.parent for path in folder.parent.rglob("*.schedule.yaml")] == [folder / "src"]


@pytest.mark.parametrize(
    "keys",
    [
        "testing: {headers: [OUT/a.h]}",
        "testing: {headers: [../outside/a.h]}",
        "testing: {headers: [door/a.h]}",
        "testng: {headers: [OUT/a.h]}",
        "versions: {macros: [V], at_least: '1', header: OUT/a.h}",
        "prelude: '#include \"OUT/a.h\"'",
        "prelude: '# /**/ include <../outside/a.h>'",
        'prelude: "#inc\\\\\\nlude <OUT/a.h>"',
        'prelude: "#define H <OUT/a.h>\\n#include H"',
        "testing: {flags: [-include, OUT/a.h]}",
        "testing: {flags: [-I../outside]}",
        "testing: {flags: [door/a.c]}",
        "testing: {flags: ['@words']}",
        "testing: {flags: [-o, main.c]}",
        "testing: {packages: [OUT/a.pc]}",
        "link: [-B.]",
    ],
)
def test_an_annotation_names_nothing_outside(desk, folder, tmp_path, keys):
    (folder / "door").symlink_to(put(tmp_path / "outside/a.h", "#error secret\n").parent)
    draft = Annotation("own.yaml", f"{ANNOTATION}{keys.replace('OUT', str(tmp_path / 'outside'))}\n")
    (fault,) = annotating.lint(desk, draft).faults
    assert (fault.line, bool(re.search("must be a plain name|does not take", fault.cause))) == (10, True)
    for action in (annotating.save, annotating.try_out, lambda *given: freed(*given, Mode())):
        with pytest.raises(InputError, match=re.escape(fault.cause)):
            action(desk, draft)


def test_an_annotation_may_name_what_is_inside(desk):
    keys = "link: [-lm]\ntesting: {headers: [stdlib.h, ../lib/ripple.h], flags: [-DX=1, -Ilib, lib/ripple.c]}\n"
    assert annotating.lint(desk, Annotation("src/own.yaml", ANNOTATION + keys)).faults == ()


def test_only_annotations_are_saved_and_as_the_file_had_them(desk, folder):
    put(folder / "other.yaml", "jobs: []\n")
    for name in (".annopt.yaml", "other.yaml", "main.c", ".git/x.yaml"):
        with pytest.raises(InputError, match=r"ends in \.yaml|has no annotations"):
            annotating.save(desk, Annotation(name, ANNOTATION))
    with pytest.raises(InputError, match=r"new\.yaml:1"):
        annotating.save(desk, Annotation("new.yaml", "program: {build: x, run: x}\n"))
    path = put(folder / "own.yaml", "\ufeff" + ANNOTATION.replace("\n", "\r\n"))
    before, draft = path.read_bytes(), annotating.read(desk, "own.yaml")
    assert draft.text == ANNOTATION
    annotating.save(desk, replace(draft, text=f"{draft.text}# more\n"))
    for stamp in (draft.stamp, ""):
        with pytest.raises(InputError, match="changed on disk"):
            annotating.save(desk, replace(draft, stamp=stamp))
    assert path.read_bytes() == before + b"# more\r\n"


@pytest.mark.parametrize("name", ["lib/ripple.yaml", "given.yaml"], ids=["found", "given"])
def test_the_sites_that_an_annotation_in_use_frees(tmp_path, opened, name):
    path = put(project(tmp_path, "src/smooth.c", FILE) / name, ANNOTATION)
    desk = opened(tmp_path, annotations=[path] * (name == "given.yaml"))
    (site,) = freed(desk, annotating.read(desk, name), Mode())
    assert (site.verdict, site.finding.line, site.finding.end_line) == ("freed", 5, 7)
    assert site.calls == ((6, "ripple_scale(n, 0.8, x);"),)


@pytest.mark.exhaustive
def test_an_annotation_is_tested_against_the_projects_own_sources(tmp_path, opened):
    desk = opened(project(tmp_path, "lib/ripple.c"))
    wrong = Annotation("own.yaml", ANNOTATION.replace("*= gain", "+= gain"))
    assert [each.status for each in annotating.try_out(desk, wrong).conformance.verdicts] == ["mismatch"]


@pytest.mark.exhaustive
def test_verify_takes_what_is_shown_and_not_what_is_on_disk(folder, opened):
    desk = opened(folder, program=Program(BUILD, RUN))
    apply(desk, SPLIT)
    put(folder / FILE, re.sub(r"z\[(.*?)\] \+=", r"z[\1] -=", (folder / FILE).read_text(), count=1))
    assert optimizer.verify([FILE], program=desk.project.program).has_mismatch
    assert [each.status for each in trials.verify(desk, SPLIT).verification.regions] == ["passed"]


@pytest.mark.exhaustive
def test_programs_that_differ_are_not_timed(folder, opened):
    desk = opened(folder, program=Program("true", f"wc -l < {FILE}; grep -c annopt {FILE}; true"))
    with pytest.raises(InputError, match="the two programs differ"):
        trials.benchmark(desk, Choice(FILE))


def test_what_tuning_finds_becomes_an_edit(folder, opened, monkeypatch):
    steps = SPLIT.edits[0].steps
    monkeypatch.setattr("optimizer.tuning.run.tune", lambda *_, **__: Tuning(FILE, "", (Tuned("step", 3, 2, steps),)))
    assert trials.tune(opened(folder, program=Program(BUILD, RUN)), Choice(FILE), 1, None).edits == SPLIT.edits


@pytest.mark.exhaustive
def test_tuning_tells_its_progress_and_closing_ends_the_program(folder):
    put(folder / ".annopt.yaml", f"program:\n  build: {BUILD}\n  run: |\n    {RUN}\n")
    put(folder / "yaml.py", "raise SystemExit('a module of the project was imported')")
    before = snapshot(folder)
    with Workbench(folder) as bench:
        done = bench.tune(SPLIT, PATIENCE, most_trials=1).wait(PATIENCE)
        assert (done.state, done.error) == ("done", "")
        assert "step:3, trial 1" in done.lines[-1]
        assert snapshot(folder) == before

        hanging, task = hold(folder), bench.benchmark(SPLIT)
        process = hanging()
        with pytest.raises(InputError, match="wait until benchmark has ended"):
            bench.verify(SPLIT)
        copy = Path(os.readlink(f"/proc/{process}/cwd"))  # noqa: PTH115
        scratch = Path(re.search("(?:^|\0)TMPDIR=([^\0]*)", Path(f"/proc/{process}/environ").read_text())[1])
    assert (task.status.state, is_running(process)) == ("cancelled", False)
    assert (copy.exists(), scratch.exists()) == (False, False)


def test_the_commands_of_a_folder_above_are_not_taken(folder, opened):
    put(folder / ".annopt.yaml", "program: {build: make, run: ./a, ignore: ^time}")
    assert opened(folder).project.program == Program("make", "./a", (re.compile("^time"),))
    assert opened(folder / FILE).project.program is None


@pytest.mark.exhaustive
def test_a_worker_that_has_died_is_replaced(folder):
    with Workbench(folder / FILE) as bench:
        with pytest.raises(InputError, match="--build and --run"):
            bench.benchmark(Choice("step.c"))
        bench.annotation_files()
        bench._aside._child._process.kill()
        bench._aside._child._process.wait()
        assert bench.annotation_files() == []


@pytest.mark.exhaustive
def test_the_example_of_the_manual(monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    exec(re.search(r"(?s)```python\n(.*?)```", (ROOT / "docs/workbench.md").read_text())[1], {})
    assert re.search(r"(?s)fuse j with i#4.*1 of 1 rewritten region passed", capsys.readouterr().out)
