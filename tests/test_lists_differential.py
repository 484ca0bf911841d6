"""Seeded sweeps over graphs of several kinds, with random walks and bodies, before and after annopt."""

import random

import pytest
from commandline import put
from sidebyside import Pair

KERNELS = 10
# The head of a walk over the list of `v`, then its target and its weight.
WALKS = [
    ("for (const Arc &a : g.arcs[v])", "a.to", "a.w"),
    ("for (size_t k = 0; k < g.arcs[v].size(); k++)", "g.arcs[v][k].to", "(g.arcs[v][k].w + k)"),
    ("for (auto a = g.arcs[v].begin(); a != g.arcs[v].end(); ++a)", "a->to", "(*a).w"),
    ("for (const auto &[to, w] : g.maps[v])", "to", "w"),
    ("for (const Arc *a = g.heads[v]; a; a = a->next)", "a->to", "a->w"),
    ("for (int k = g.first[v]; k >= 0; k = g.next[k])", "g.pool[k].to", "g.pool[k].w"),
    ("for (int k = 0; k < g.rows[v].count; k++)", "g.rows[v].arcs[k].to", "g.rows[v].arcs[k].w"),
]
BODIES = [
    "s += {w} * x[{u}];",
    "s += {w} * x[{u}]; t += {w};",
    "s += x[{u}]; t += 1;",
    "y[{u}] += {w} * x[v];",
    "x[v] += 0.01 * x[{u}];",
    "if (label[{u}] < label[v]) label[v] = label[{u}];",
    "if ({w} > 0.5) s -= y[{u}];",
    "if ({u} == v) continue; s += x[{u}];",
    "t += {w}; s += t * x[{u}];",
    "t += {w}; if (x[{u}] > 1.5) break;",
    "*far += 0.001 * {w} * x[{u}];",
]
ROWS = ["for (int v = 0; v < n; v++)", "for (int v = 1; v < n - 1; v++)", "for (int v = n - 1; v >= 0; v--)"]
REPEATS = [
    ("for (int r = 0; r < rounds; r++) {", "}"),
    ("int r = rounds; while (r-- > 0) {", "}"),
    ("for (int r = 0; r < rounds; r++) {", "if (n && x[0] > 3) break; }"),
    ("double h = 1; do {", "h *= 0.5; } while (h > 0.01);"),
]
PROGRAM = """#include <cstdio>
#include <map>
#include <vector>
struct Arc { int to; double w; Arc *next; };
struct Row { int count; Arc *arcs; };
struct Graph {
    std::vector<std::vector<Arc>> arcs;
    std::vector<std::map<int, double>> maps;
    std::vector<Arc *> heads;
    std::vector<int> first, next;
    std::vector<Arc> pool;
    std::vector<Row> rows;
};
KERNELS
// NOANNOPTBEGIN
static unsigned state;
static int draw(int limit) { return (state = state * 1664525u + 1013904223u) / 256 % limit; }
template <class Kernel> static void run(const char *name, Kernel kernel, int n, int rounds, int aliased) {
    Graph g;
    g.arcs.resize(n), g.maps.resize(n), g.heads.resize(n), g.first.assign(n, -1), g.pool.reserve(3 * n);
    for (int k = 0; k < 3 * n; k++) {
        const int v = draw(n) / (1 + k % 3);
        g.pool.push_back({draw(n), draw(64) / 64.0, g.heads[v]}), g.heads[v] = &g.pool[k];
        g.arcs[v].push_back(g.pool[k]), g.maps[v][g.pool[k].to] = g.pool[k].w;
        g.next.push_back(g.first[v]), g.first[v] = k;
    }
    for (auto &row : g.arcs) g.rows.push_back({int(row.size()), row.data()});
    std::vector<double> x(n), y(n);
    std::vector<int> label(n);
    for (int v = 0; v < n; v++) x[v] = draw(64) / 32.0, label[v] = draw(1000);
    double own = 0, *far = &own;
    for (int v = 0; v < n && aliased; v++)
        if (g.heads[v])
            far = aliased == 1 ? &g.heads[v]->w : aliased == 2 ? &g.arcs[v][0].w : &g.maps[v].begin()->second;
    std::printf("== %s\\n", name);
    kernel(g, n, rounds, x.data(), y.data(), label.data(), far);
    std::printf("%.12g\\n", *far);
    for (int v = 0; v < n; v++) std::printf("%.12g %.12g %d\\n", x[v], y[v], label[v]);
}
int main() {
    for (int n : {0, 1, 5, 200})
        for (int k = 0; k < 6; k++) { CALLS }
}
// NOANNOPTEND
"""


def kernel(name, draw):
    sweeps = []
    for _ in range(draw.choice((1, 1, 2))):
        head, u, w = draw.choice(WALKS)
        body = " ".join(draw.sample(BODIES, draw.choice((1, 1, 2)))).format(u=u, w=w)
        skip = draw.choice(("", "", "", "", "if (v % 3 == 1) continue;"))
        sweeps.append(f"{draw.choice(ROWS)} {{ double s = 0, t = 1; {skip}\n{head} {{ {body} }}\ny[v] += s / t; }}")
    opening, closing = draw.choice(REPEATS)
    update = "for (int v = 0; v < n; v++) x[v] = 0.5 * x[v] + 0.01 * y[v], y[v] = 0;"
    parameters = "const Graph &g, int n, int rounds, double *x, double *y, int *label, double *far"
    return "\n".join([f"void {name}({parameters}) {{", opening, *sweeps, update, closing, "}"])


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.exhaustive) for seed in (1, 2, 3))])
def test_random_sweeps(tmp_path, seed):
    draw, names = random.Random(seed), [f"sweep{at}" for at in range(KERNELS)]
    calls = "".join(f'run("{name}", {name}, n, k == 5 ? 0 : 8 + k % 2, k < 2 ? 0 : k - 1);' for name in names)
    text = PROGRAM.replace("KERNELS", "\n".join(kernel(name, draw) for name in names)).replace("CALLS", calls)
    build = ("g++", "-fopenmp", "-fsanitize=address,undefined", "-fno-sanitize-recover=all")
    pair = Pair.run(put(tmp_path / "sweeps.cpp", text), "-std=c++17", build=build, planned=True)
    for name in names:
        pair.check_same(name)
    flat = [name for name in names if pair.fast[name] and any("flatten" in each.steps for each in pair.of(name))]
    assert len(flat) >= KERNELS // 2, [each.reason for each in pair.rewrite.findings]
