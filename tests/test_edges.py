"""Loops over the edges of graphs. Under `--fp strict` each result keeps its bits, whatever a trial finds."""

import random
import re

import pytest
from commandline import ROOT, annopt, put, succeed
from sidebyside import Pair
from sparsekernels import SANITIZED, steps

from optimizer.components import defer
from optimizer.harness.programs import execute

FOLDER = ROOT / "tests/graphs"
HEAD = "void {}(const graph *g, int n, int steps, real *x, real *y, real *z)"
KERNELS = {found[1]: found[0] for found in re.finditer(r"(?ms)^void (\w+)\(.*?^}\n", (FOLDER / "edges.c").read_text())}
ONCE = {"triangles", "neighbour_degrees", "degree_histogram"}
LEFT = {"weighted_pull", "several_sums", "active_sources", "list_histogram"}
"""A copy of their edges would not pay, or might not be read at all."""
BLOCKED = KERNELS.keys() - ONCE - LEFT
SAMPLE = ("push_rank", "pull_rank", "edge_list", "neighbour_degrees")
ALWAYS, NEVER, LATER, NO_MEMORY = range(4)
RUNS = (
    ("SORTED", ALWAYS),
    ("SHUFFLED", LATER),
    ("HUB", NEVER),
    ("HUB", ALWAYS),
    ("SORTED", NO_MEMORY),
    ("MESH", ALWAYS),
)


def program(kernels, runs=RUNS, size=17011, mean=3):
    """Each run is a section `NAME.NUMBER`, and `verdict` tells the probe what its trials are to find."""
    calls = "".join(f"        RUN({name});\n" for name in kernels)
    return f"""#include "edges.h"
#include "graphs.h"
{"".join(kernels.values())}
#define RUN(name) run(#name, name, at, runs[at][0])
int verdict;
static void run(const char *name, __typeof__({next(iter(kernels))}) *volatile kernel, unsigned at, int kind) {{
    const int n = {size};
    graph g = make((seed = 1, kind), n, {mean});
    real *x = numbers(3 * n), *y = numbers(3 * n), *z = numbers(3 * n);
    printf("== %s.%u\\n", name, at);
    kernel(&g, n, 9, x, y, z);
    for (int v = 0; v < n; v++) z[2 * n + v] += (real)(g.in_degree[v] + 2 * g.out_degree[v]);
    show(x, 3 * n), show(y, 3 * n), show(z, 3 * n);
    free(x), free(y), free(z), drop(g);
}}
int main(void) {{
    static const int runs[][2] = {{{", ".join(f"{{{kind}, {verdict}}}" for kind, verdict in runs)}}};
    for (unsigned at = 0; at < sizeof runs / sizeof *runs; at++) {{
        verdict = runs[at][1];
{calls}    }}
}}
"""


def _probe(text):
    def mark(word):
        return b'__builtin_printf("@' + word + b'\\\\n");'

    verdict = f"if (verdict >= 0) return verdict != {NEVER} && (verdict != {LATER} || self->turn > 1);".encode()
    text = re.sub(rb"(?=if \(plain->edges < 1)", verdict, text)
    text = re.sub(
        rb"= self->has_failed \? 0 :",
        f"= self->has_failed || (verdict == {NO_MEMORY} && self->is_kept) ? 0 :".encode(),
        text,
    )
    text = re.sub(rb"(?=self->work =)", b"if (is_blocked && stage == annopt_edges_REST) " + mark(b"blocks"), text)
    text = re.sub(rb"(?=if \(5 \* in_hubs > entries)", b"if (5 * in_hubs > entries) " + mark(b"hubs"), text)
    text = re.sub(rb"(?=at \+= -\(unsigned long\)at % page)", mark(b"pages"), text)
    text = re.sub(rb"(?=self->is_used = 1)", mark(b"scattered"), text)
    return b"extern int verdict;\n" + re.sub(rb"(?=const long each(?:_\d+)? = annopt_pieces)", mark(b"pieces"), text)


@pytest.fixture(autouse=True)
def short_rows_repay(request, monkeypatch):
    """To keep the graphs small."""
    for name in () if "repay" in request.node.name else ("_WAIT", "_CONVERTED_WAIT"):
        monkeypatch.setattr(defer, name, 0)


def run(path, kernels, *flags, runs=RUNS, size=17011, mean=3, build=("gcc", *SANITIZED, "-march=native"), **options):
    flags = (f"-I{FOLDER}", "-Wno-misleading-indentation", *flags)
    return Pair.run(
        put(path, program(kernels, runs, size, mean)), *flags, build=build, planned=True, probe=_probe, **options
    )


def check(pair, names, *, exact=True):
    for name in names:
        sections = [f"{name}.{at}" for at in range(len(RUNS))]
        for section in sections:
            pair.check_same(section)
            assert not exact or pair.before[section] == pair.after[section], section
        marks = [pair.marks[section] for section in sections]
        assert ("block-edges" in steps(pair, name)) == (name in BLOCKED), (name, pair.of(name))
        if name in BLOCKED:
            assert all("@blocks" in marks[at] for at in (0, 1)), (name, marks)
            assert "@scattered" in marks[4], name
            assert "@blocks" not in marks[4], f"{name}: there was no memory"
            assert "@scattered" not in marks[5], f"{name}: a mesh is left as it is"
        if name in ONCE:
            assert "@pieces" in marks[0], name


def chosen(names):
    return {name: KERNELS[name] for name in names}


def test_edges_in_blocks_keep_their_order(tmp_path):
    check(run(tmp_path / "some.c", chosen(SAMPLE), "-DEXACT", "-ffp-contract=off"), SAMPLE)


@pytest.mark.exhaustive
def test_every_spelling(tmp_path):
    build = ("gcc", "-O1", "-fopenmp", "-fsanitize=address")
    check(run(tmp_path / "all.c", KERNELS, "-DEXACT", "-ffp-contract=off", build=build), KERNELS)


@pytest.mark.exhaustive
def test_open_sums_in_single_precision_as_cxx(tmp_path):
    names = ("contributions", "edge_records", "flux", "label_spreading", "triangles", "degree_histogram")
    build = ("clang++-19", "-O2", "-fopenmp")
    pair = run(tmp_path / "open.cpp", chosen(names), "-DREAL=float", build=build, fp="reassociate")
    pair.tolerance = 1e-3
    check(pair, names, exact=False)


@pytest.mark.exhaustive
def test_a_large_graph_takes_large_pages_and_is_not_packed_as_a_matrix(tmp_path):
    kernels = {name: KERNELS[name].replace("t < steps", "t < 2 * steps") for name in ("weighted_push", "weighted_pull")}
    pair = run(tmp_path / "large.c", kernels, "-DEXACT", "-ffp-contract=off", runs=RUNS[:1], size=150001)
    assert pair.before == pair.after
    assert {"@pages", "@blocks"} <= pair.marks["weighted_push.0"]
    assert "@hubs" in pair.marks["weighted_pull.0"]


@pytest.mark.parametrize(
    "rest", ["", "for (int v = 0; v < n; v++) x[v] = y[v] / 99 + z[v], z[v] = z[n + v] + x[n + v];"]
)
@pytest.mark.exhaustive
def test_a_sum_is_deferred_only_if_the_rows_repay_it(tmp_path, rest):
    """With no more than the rows in a region, a guard decides."""
    row = "for (int e = g->first[v]; e < g->first[v + 1]; e++) a += x[g->to[e]];"
    loop = f"for (int v = 0; v < n; v++) {{ real a = 0; {row} z[v] = a; s += a; }}"
    step = f"{loop} x[t] = z[t] / 99; {rest}"
    code = f"{HEAD.format('k')} {{ float s = 0; for (int t = 0; t < steps; t++) {{ {step} }} z[n] = s; }}\n"
    pair = run(
        tmp_path / "k.c",
        {"k": code},
        "-DEXACT",
        "-ffp-contract=off",
        runs=[("MESH", NEVER), ("SORTED", NEVER)],
        mean=40,
    )
    assert pair.before == pair.after
    assert "defer" in steps(pair, "k")
    assert (pair.marks["k.0"], bool(pair.marks["k.1"])) == (set(), True)
    assert bool(pair.fast["k.0"]) == bool(rest)


def test_no_trial_changes_a_bit(tmp_path):
    """Though sums are open and products may be fused. The last run leaves the choice to the clock."""
    names = ("contributions", "weighted_push")
    runs = [("SORTED", verdict) for verdict in (ALWAYS, NEVER, LATER, -1)]
    path, build = put(tmp_path / "trial.c", program(chosen(names), runs)), ("-O3", "-march=native", "-fopenmp")
    succeed(tmp_path, "optimize", path, "--fp", "reassociate", "--in-place", "--", f"-I{FOLDER}")
    execute(
        ["gcc", *build, "-DEXACT", f"-I{FOLDER}", put(path, _probe(path.read_bytes())), "-o", tmp_path / "trial", "-lm"]
    )
    text = execute([tmp_path / "trial"], environment={"OMP_NUM_THREADS": "3", "OMP_WAIT_POLICY": "passive"}).stdout
    for name in names:
        sections = [each.split()[1:] for each in text.split("== ") if each.startswith(name)]
        assert ["@blocks" in each for each in sections[:3]] == [True, False, True]
        assert len({tuple(word for word in each if word[0] != "@") for each in sections}) == 1


def test_a_descriptor_decides_whether_blocks_are_emitted(tmp_path):
    source = put(tmp_path / "k.c", '#include "edges.h"\n' + KERNELS["weighted_pull"] + KERNELS["katz"])
    shape = "format: 1\nshape: [400000, 400000]\nnonzeros: 4000000\n"
    for text, is_blocked in ((shape, True), (shape + "band: [-50, 50]\n", False)):
        data = [f"--data={name}={put(tmp_path / 'g.yaml', text)}" for name in ("to", "to64")]
        done = annopt(tmp_path, "optimize", source, *data, "--", f"-I{FOLDER}")
        assert done.stderr.count(b"block-edges") == 2 * is_blocked, done.stderr


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("y[g->head[e]] += y[g->tail[e]];", "must stay after"),
        ("y[g->head[e]] += x[g->tail[e]], y[g->tail[e]] += 2;", "different things at the two ends"),
        ("{ real f = x[g->head[e]] - x[g->tail[e]]; y[g->head[e]] -= f, y[g->tail[e]] += f; }", "may be -0.0"),
    ],
)
def test_refusals(tmp_path, body, cause):
    loops = f"for (int t = 0; t < steps; t++) {{ for (int v = 0; v < n; v++) y[v] = z[v]; {LIST} {body} }}"
    source = put(tmp_path / "k.c", f'#include "edges.h"\n{HEAD.format("k")} {{ {loops} }}\n')
    schedule = put(tmp_path / "s.yaml", "format: 1\nsteps:\n  - block-edges: {loop: e}\n")
    done = annopt(tmp_path, "optimize", source, "--schedule", schedule, "--", f"-I{FOLDER}")
    assert done.returncode == 2
    assert cause in done.stderr.decode()


LIST, VERTICES = "for (long e = 0; e < g->edges; e++)", "for (int v = 0; v < n; v++)"
ROW = "for (int e = g->first[a]; e < g->first[a + 1]; e++)"


def generated(seed):
    """A repeated edge loop between loops over the vertices. Any array may stand anywhere, so many cannot be blocked."""
    draw = random.Random(seed)

    def array(usual):
        return usual if draw.random() < 0.9 else draw.choice("xyz")

    def term(own, other):
        source = f"{array('x')}[{other}]"
        shares = (
            f"{source} / (g->in_degree[{other}] + 2)",
            f"g->weight[e] * {source}",
            f"({source} - {array('z')}[{own}])",
        )
        return draw.choice((source, *shares, f"({source} > 0.5 ? {source} / 3 : {array('z')}[{other}])", "scale"))

    def update(own, other):
        target, value = f"{array('y')}[{own}]", term(own, other)
        plain = (f"{target} += {value} / 64;", f"{target} = {target} / 2 + {value} / 4;", f"{target} -= {value} / 64;")
        return draw.choice(
            (*plain, plain[0], f"if ({value} < {target}) {target} = {value};", f"if (a != b) {plain[0]}")
        )

    def vertices(target, source):
        value = f"{array(source)}[v{draw.choice(('', '', '', ' + 1'))}]"
        total = draw.choice(("", "", f"total += {value} / n;", f"if ({value} > scale) scale = {value} / 2;"))
        return f"{VERTICES} {{ {array(target)}[v] = {value} / (g->in_degree[v] + 2); {total} }}"

    ends = draw.choice((["ab"], ["ba"], ["ba"], ["ab", "ab"], ["ba", "ba"], ["ab", "ba"]))
    body = " ".join(update(*each) for each in ends)
    before, after = (draw.choice(("", "", f"{array('z')}[a] /= 2;", f"total += {array('x')}[a] / n;")) for _ in "ba")
    nest = draw.choice((
        f"{LIST} {{ int a = g->tail[e], b = g->head[e]; {body} }}",
        *[f"for (int a = 0; a < n; a++) {{ {before} {ROW} {{ int b = g->to[e]; {body} }} {after} }}"] * 2,
    ))  # fmt: skip
    between = draw.choice(("", "", "scale = total / 8;", "x[5] = y[7];"))
    step = f"{vertices('y', 'z')} {nest} {between} {vertices('x', 'y')}"
    code = f"real total = 0, scale = 0.25; for (int t = 0; t < steps; t++) {{ {step} }} z[n] = total + scale;"
    return f"{HEAD.format(f'k{seed}')} {{ {code} }}\n"


@pytest.mark.exhaustive
def test_generated_loops(tmp_path):
    kernels = {f"k{seed}": generated(seed) for seed in range(24)}
    flags, runs = ("-DEXACT", "-ffp-contract=off", "-w"), RUNS[:2]
    pair = run(tmp_path / "generated.c", kernels, *flags, runs=runs, build=("gcc", "-O1", "-fopenmp"))
    assert [name for name in pair.before if pair.before[name] != pair.after[name]] == []
    assert sum("@blocks" in marks for marks in pair.marks.values()) >= 8
