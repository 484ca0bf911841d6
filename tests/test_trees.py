"""Loops over walks of trees, run before and after annopt."""

import shutil

import pytest
from commandline import ROOT, put
from devices import DEVICES, FORCED, on_gpu
from generated_walks import Walks
from sidebyside import Pair, findings

from optimizer.harness.programs import execute

PROGRAMS = ROOT / "tests/trees"
FLAGS = (f"-I{PROGRAMS}", "-ffp-contract=off")
QUICK = ("-O1", "-march=native", "-fopenmp")
SANITIZED = (*QUICK, "-fsanitize=address,undefined", "-fno-sanitize-recover=all")
STEPS = {
    "recursive.c": {
        "near_and_far": "stack, sort, block",
        "private_heap": "stack, sort",
        "own_rows": "stack, sort",
        "shared_workspace": "stack, sort",
        "indexed_floats": "stack, sort, block",
        "mutual_any_hit": "stack, block",
        "moving_pointer": "stack, sort, block",
        "all_in_globals": "stack, sort",
        "old_style": "stack, sort, block",
    },
    "iterative.c": {
        "explicit_stack": "sort, block",
        "stack_of_structs": "sort, block",
        "stack_at_the_top": "sort, block",
        "node_in_hand": "sort, block",
        "descent": "sort",
        "decision_forest": "sort",
    },
    "lanes.c": {
        "two_far_features": "stack, sort, block",
        "filled_after_the_push": "sort, block",
        "whole_distances": "stack, sort, block",
    },
    "classes.cpp": {
        "methods": "stack, sort, block",
        "Intervals::private_members": "stack, sort, block",
        "Intervals::vector_as_stack": "sort, block",
        "owning_pointers": "stack, sort, block",
    },
}
_WALK = """
struct node { double key; int label, visits; struct node *left, *right; };
static double total;
static int bins[8];
static int find(struct node *n, double q) { %s return !n->left ? n->label : find(q < n->key ? n->left : n->right, q); }
void f(struct node *root, int n, const double *q, int *out)
{
    int last = 0;
    %s
    for (int i = 0; i < n; i++) { %s }
}
"""


def copied(name, folder):
    return shutil.copy(PROGRAMS / name, folder / name)


def always(way):
    """Overrules the trial, wherever there is that way."""

    def probe(text):
        assert b"    annopt_piece = " in text
        return text.replace(
            b"    annopt_piece = ", b"    annopt_best = annopt_w->annopt_run[1] ? %d : 0;\n    annopt_piece = " % way
        )

    return probe


def check_spellings(name, folder, build, probe=lambda text: text):
    pair = Pair.run(copied(name, folder), *FLAGS, build=build, planned=True, probe=probe)
    pair.tolerance = 0
    for function, steps in STEPS[name].items():
        assert [each.reason for each in pair.of(function)] == [f"tree walk: {steps}, parallelize"]
        pair.check_whole(function)


def test_stacks_and_descents(tmp_path):
    check_spellings("iterative.c", tmp_path, ("gcc", *QUICK), always(1))


def test_each_lane_keeps_its_own_values(tmp_path):
    check_spellings("lanes.c", tmp_path, ("gcc", *QUICK), always(1))


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("name", "build", "way"),
    [
        ("recursive.c", ("clang-19", *QUICK), 2),
        ("iterative.c", ("gcc", *SANITIZED), 0),
        ("classes.cpp", ("g++", *SANITIZED), 1),
    ],
)
def test_spellings(name, build, way, tmp_path):
    check_spellings(name, tmp_path, build, always(way))


def with_copies(text):
    """Has each copy that is made print `@copy`."""
    assert text.count(b"    annopt_t->annopt_used = ") == 1
    return text.replace(
        b"    annopt_t->annopt_used = ", b'    __builtin_printf("@copy ");\n    annopt_t->annopt_used = '
    )


@pytest.mark.parametrize(
    ("build", "fails"),
    [
        (("gcc", *SANITIZED), False),
        pytest.param(("clang-19", *QUICK), False, marks=pytest.mark.exhaustive),
        pytest.param(("gcc", "-O1", "-fopenmp"), True, marks=pytest.mark.exhaustive),
    ],
)
def test_a_declared_tree_is_copied_where_that_pays(build, fails, tmp_path):
    def probe(text):
        return with_copies(text.replace(b"_memory = (char *)", b"_memory = 1 ? 0 : (char *)") if fails else text)

    pair = Pair.run(copied("copies.c", tmp_path), *FLAGS, build=build, planned=True, probe=probe)
    assert pair.after == pair.before
    assert all(pair.fast.values()), pair.fast
    copies = set() if fails else {"closest", "unseen-cycle", "comb", "tagged"}
    assert {name for name, marks in pair.marks.items() if marks} == copies
    assert {each.function for each in pair.rewrite.findings if "copy," in each.reason} == {"closest", "tagged"}


def test_each_guard_hands_the_loop_back(tmp_path):
    pair = Pair.run(
        copied("guards.c", tmp_path), *FLAGS, build=("gcc", "-O1", "-fopenmp", "-fsanitize=address"), planned=True
    )
    assert pair.after == pair.before
    assert {name for name, count in pair.fast.items() if count} == {
        "lookups",
        "deep",
        "tallies",
        "rows",
        "workspace",
        "failing",
    }


def test_a_failed_allocation_runs_the_original(tmp_path):
    """Each run lets one more allocation succeed: the queries, the results, the order, and the stacks of a deep tree."""
    source = copied("guards.c", tmp_path)
    counted = b"#include <stdlib.h>\nstatic long left = -1;\n"
    counted += b'static int fails(void) { if (left < 0) left = atol(getenv("LEFT")) + 1; return !--left && ++left; }\n'
    text = findings(source, *FLAGS, planned=True).output.replace(b"__builtin_malloc(", b"(fails() ? 0 : malloc)(")
    text = text.replace(b"(fails() ? 0 : malloc)(", b"take(").replace(b"__builtin_realloc(", b"grow(")
    counted += b"static void *take(size_t n) { return fails() ? 0 : malloc(n); }\n"
    counted += b"static void *grow(void *p, size_t n) { return fails() ? 0 : realloc(p, n); }\n"
    for path in (source, put(tmp_path / "after.c", counted + text)):
        execute(["gcc", "-fsanitize=address", "-fopenmp", *FLAGS, path, "-o", path.with_suffix("")])
    expected = execute([source.with_suffix("")]).stdout
    for left in range(12):
        assert execute([tmp_path / "after"], environment={"LEFT": str(left), "OMP_NUM_THREADS": "1"}).stdout == expected


@pytest.mark.parametrize(
    ("in_walk", "body", "code", "cause"),
    [
        ("n->visits++;", "out[i] = find(root, q[i]);", "shared-store", "->visits` may be what another query"),
        ("bins[n->label & 7]++;", "out[i] = find(root, q[i]);", "shared-store", "`bins["),
        ("total += n->key;", "out[i] = find(root, q[i]);", "ordered-sum", "all queries add to"),
        ("bins[0] = 2 * bins[0] % 7;", "out[i] = find(root, q[i]);", "dependence", "what the one before left"),
        ("", "out[i] = last = find(root, q[i] + last);", "dependence", "needs `last` from the one before"),
        ("", "out[find(root, q[i])]++;", "shared-store", "may be what a query reads"),
        ("", "if (find(root, q[i]) > 3) break; out[i] = 1;", "early-exit", "decides whether"),
    ],
)
def test_dependent_queries_are_left_alone(in_walk, body, code, cause, tmp_path):
    rewrite = findings(put(tmp_path / "f.c", _WALK % (in_walk, "", body)), planned=True)
    (finding,) = (each for each in rewrite.findings if each.function == "f")
    assert (finding.status, finding.code, cause in finding.reason) == ("skipped", code, True), finding


_DECLARED = """#include "harness.h"
struct node { int key, label; struct node *left, *right; };
int find(const struct node *n, int q) { return !n->left ? n->label : find(q < n->key ? n->left : n->right, q); }
void list(const struct node *n, int q, int *out, int *at)
{
    if (n->left) list(q < n->key ? n->left : n->right, q, out, at);
    out[(*at)++] = n->label;
}
void f(const struct node *root, int n, const int *first, const long *q, int *out)
{
    /* annopt: %s */
    for (int i = 0; i < n; i++) { %s }
}
int main(void)
{
    static struct node nodes[4095];
    static int first[QUERIES], out[12 * QUERIES];
    static long q[QUERIES];
    for (int i = 0; i < 4095; i++)
        nodes[i] = (struct node){below(999), below(99), NULL, NULL};
    for (int i = 0; i < 2047; i++) nodes[i].left = nodes + 2 * i + 1, nodes[i].right = nodes + 2 * i + 2;
    for (int i = 0; i < QUERIES; i++) q[i] = below(999), first[i] = i * 7 %% QUERIES * 12;
    RUN("f", f(nodes, QUERIES, first, q, out));
    SHOW(12 * QUERIES, out[at]);
    return 0;
}
"""


@pytest.mark.parametrize(
    ("declaration", "body"),
    [
        ("tree(struct node)", "out[find(root, (int)q[i])]++;"),
        ("independent", "int at = first[i]; list(root, (int)q[i], out, &at);"),
    ],
)
def test_a_declaration_frees_a_loop(declaration, body, tmp_path):
    pair = Pair.run(
        put(tmp_path / "f.c", _DECLARED % (declaration, body)), *FLAGS, build=("gcc", "-fopenmp"), planned=True
    )
    pair.check_whole("f")
    assert pair.of("f")[0].patterns == ("tree walk",)


def test_options_that_decline(tmp_path):
    source = put(tmp_path / "f.c", _WALK % ("", "", "out[i] = find(root, q[i]);"))
    assert [each.code for each in findings(source, planned=True, shadow=True).findings] == ["shadow"]
    serial = findings(source, planned=True, threads=False)
    assert [each.reason for each in serial.findings] == ["tree walk: stack, sort, block"]
    assert b"_probe, 0, 0, 1};" in b" ".join(serial.output.split())


_LINKED = """
struct node { double key; int count; struct node *child[4]; } nil;
static long sum(const struct node *n, double q) { long s = 1; if (!n || n->key > q) return 0; %s return s; }
void f(struct node *root, int n, const double *q, long *out) { for (int i = 0; i < n; i++) out[i] = sum(root, q[i]); }
"""


@pytest.mark.parametrize(
    ("walk", "cause"),
    [
        ("for (int k = 0; k < n->count; k++) s += sum(n->child[k], q);", "valid only for some of its subscripts"),
        ("s += sum(n->child[n->count - 1], q);", "valid only for some of its subscripts"),
        ("if (&n->key != &nil.key) s += sum(n->child[0], q);", "it keeps the pointer"),
    ],
)
def test_nodes_that_cannot_be_copied_stay_off_the_gpu(walk, cause, tmp_path):
    rewrite = findings(put(tmp_path / "f.c", _LINKED % walk), planned=True, target="cuda")
    (finding,) = (each for each in rewrite.findings if each.function == "f")
    assert (finding.status, cause in finding.reason) == ("optimized", True), finding


@pytest.mark.exhaustive
@pytest.mark.parametrize("device", DEVICES)
def test_a_gpu_gets_only_the_links_that_a_walk_names(device, tmp_path):
    main = """int main(void) {
        static struct node nodes[200];
        static double q[2000];
        static long out[2000];
        for (int i = 0; i < 199; i++) nodes[i] = (struct node){i, 0, {(void *)8, (void *)8, nodes + i + 1, (void *)8}};
        for (int i = 0; i < 2000; i++) q[i] = i % 90;
        f(nodes, 2000, q, out);
        __builtin_printf("%ld", out[1999]);
    }"""
    source = put(tmp_path / "f.c", _LINKED % "s += sum(n->child[2], q);" + main)
    rewrite = findings(source, planned=True, target="cuda")
    after = put(tmp_path / "after.c", rewrite.output)
    put(tmp_path / "after.cu", rewrite.kernels)
    execute(["gcc", after, *device.kernels(after), "-o", tmp_path / "after", "-lm"])
    done = execute([tmp_path / "after"], environment=FORCED)
    assert (done.stdout, "f" in on_gpu(done.stderr)) == ("20", True)


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.exhaustive) for seed in (1, 3, 4))])
def test_random_walks(seed, tmp_path):
    names = [f"kernel{at}" for at in range(3)]
    source = put(tmp_path / "walks.c", Walks(seed).program(names))
    build = ("gcc", *QUICK, "-Wno-error")
    pair = Pair.run(source, *FLAGS, "-w", build=build, planned=True, probe=always(1 + seed % 2))
    pair.tolerance = 0
    for name in names:
        pair.check_same(name)
    assert any(pair.fast[name] and "block" in each.reason for name in names for each in pair.of(name))


@pytest.mark.exhaustive
@pytest.mark.parametrize("device", DEVICES)
def test_walks_on_a_gpu(device, tmp_path):
    source = copied("iterative.c", tmp_path)
    rewrite = findings(source, *FLAGS, planned=True, target="cuda")
    after = put(tmp_path / "after.c", rewrite.output)
    put(tmp_path / "after.cu", rewrite.kernels)
    execute(["gcc", *FLAGS, source, "-o", tmp_path / "before", "-lm"])
    execute(["gcc", "-Wall", "-Werror", *FLAGS, after, *device.kernels(after), "-o", tmp_path / "after", "-lm"])
    expected, done = execute([tmp_path / "before"]).stdout, execute([tmp_path / "after"], environment=FORCED)
    assert (done.stdout, on_gpu(done.stderr).keys()) == (expected, STEPS["iterative.c"].keys())
    if device.name == "emulated":
        done = execute([tmp_path / "after"], environment={"ANNOPT_GPU": "off", "ANNOPT_GPU_TRACE": "1"})
        assert (done.stdout, on_gpu(done.stderr)) == (expected, {})
