"""Seeded searches and relaxations, put together from parts. Some parts show the order, and must stop the rewrite."""

import random
from dataclasses import dataclass

_ROW = "for (int e = ptr[u]; e < ptr[u + 1]; e++) { int v = adj[e]; if (FILTER TEST) { FOUND } }"
_VISIT = "VISIT if (EXPANDS) " + _ROW
# The loops, and how they add a vertex.
_QUEUES = [
    ("while (head < tail) { int u = q[head++]; BODY }", "q[tail++] = v;"),
    ("for (; head != tail; head++) { int u = q[head]; BODY }", "q[tail] = v; tail += 1;"),
    (
        "for (; head < tail; depth++) for (int left = tail - head; left > 0; left--) { int u = q[head++]; BODY }",
        "q[tail++] = v;",
    ),
    (
        (
            "while (tail) { int made = 0, *held = q; for (int i = 0; i < tail; i++) { int u = q[i]; BODY }"
            " q = r; r = held; tail = made; depth++; }"
        ),
        "r[made++] = v;",
    ),
    (
        (
            "do { int made = 0; for (int i = 0; i < tail; i++) { int u = q[i]; BODY }"
            " for (int i = 0; i < made; i++) { q[i] = r[i]; } tail = made; depth++; } while (tail > 0);"
        ),
        "r[made] = v; ++made;",
    ),
]
# What clears a vertex, what marks a source, the test, and what marks a vertex.
_MARKS = [
    ("a[v] = -1;", "a[s] = 0;", "a[v] < 0", "a[v] = a[u] + 1;"),
    ("a[v] = INT_MAX;", "a[s] = 5;", "a[v] == INT_MAX", "a[v] = 2 + a[u];"),
    ("a[v] = 0;", "a[s] = 1;", "!a[v]", "a[v] = depth + 2;"),
    ("a[v] = v % 9 ? 7 : 3;", "a[s] = 3;", "a[v] != 3", "a[v] = 3;"),
    ("a[v] = seen[v] = 0;", "seen[s] = 1; a[s] = 0;", "!seen[v]", "seen[v] = 1; a[v] = a[u] + 1;"),
]
_SEEDS = ["{ int s = 0; SEED }", "for (int k = 0; k < 20; k++) { int s = adj[k / 2]; SEED }"]
# Of each part: those that hide the order, and those that may show it.
_PARTS = {
    "VISIT": (["", "", "sum += u;", "b[u] += 2;", "if (a[u] > most) most = a[u];", "sum += ptr[u + 1] - ptr[u];"],
              ["b[u] = sum++;", "most = u;", "sum = sum * 3 + u;", "b[u / 2] = u;", "a[u] += u & 1;"]),
    "EXPANDS": (["1", "1", "a[u] < 6", "w[ptr[u] / 2] != 3"], ["sum++ < 5000", "(b[u / 2]++ & 1) == 0"]),
    "FILTER": (["", "", "w[e] > 1 &&", "v % 5 &&", "w[v] != 4 &&"], ["++b[v] > 1 &&", "most++ % 3 &&"]),
    "EXTRA": (["", "", "sum += v;", "b[v] = v ^ 5;", "most = v > most ? v : most;", "sum++;"],
              ["b[v] = u;", "b[v] = w[e];", "b[u]++;", "sum += u;", "b[v] = most++;", "most = v;", "b[v / 2] = v;"]),
}  # fmt: skip

# The nest around an edge from `u` to `v`.
_EDGES = [
    "for (int u = 0; u < n; u++) for (int e = ptr[u]; e < ptr[u + 1]; e++) { int v = adj[e]; UPDATE }",
    "for (int v = 0; v < n; v++) for (int e = ptr[v]; e < ptr[v + 1]; e++) { int u = adj[e]; UPDATE }",
    "for (int e = 0; e < m; e++) { int u = adj[m - 1 - e], v = adj[e]; UPDATE }",
]
_UPDATES = (
    [
        "if (a[u] < a[v]) { a[v] = a[u]; FLAG }",
        "if (a[v] < a[u]) { FLAG a[v] = a[u]; }",
        "int d = a[u] + w[e]; if (a[v] > d) { a[v] = d; FLAG }",
        "if (a[u] < 900 && a[u] + 1 < a[v]) { a[v] = a[u] + 1; FLAG }",
        "if (a[u] < a[v]) { a[v] = a[u]; FLAG } else if (a[v] < a[u]) { a[u] = a[v]; FLAG }",
        "int did = 0; if (a[u] < a[v]) { a[v] = a[u]; did = 1; } if (did) FLAG",
        "if (a[u] > a[v]) { a[u] = a[v]; FLAG } if (a[v] > a[u]) { a[v] = a[u]; FLAG }",
    ],
    [
        "if (a[u] != 77 && a[u] < a[v]) { a[v] = a[u]; FLAG }",
        "if (a[u] > 20 && a[u] < a[v]) { a[v] = a[u]; FLAG }",
        "if (a[u] + 9 < a[v]) { a[v] = a[u] + 1; FLAG }",
        "if (a[u] < a[v]) { a[v] = a[u]; if (e % 64 == 0) FLAG }",
        "if (a[u] < a[v]) { a[v] = a[u]; FLAG sum++; }",
        "if (a[u] < a[v]) a[v] = a[u]; if (a[u] < a[v]) FLAG",
    ],
)
_ROUNDS = [
    ("int go = 1; while (go) { go = 0; SWEEP }", "go = 1;"),
    ("int go; do { go = 0; SWEEP } while (go > 0);", "go++;"),
    ("for (int k = 0; k < n; k++) { int rests = 1; SWEEP if (rests) break; }", "rests = 0;"),
    ("int go = 1; for (int k = 0; k < limit && go; k++) { go = 0; SWEEP } most = go;", "go = 1;"),
]
_HEAD = "long NAME(int n, int m, int limit, const int *ptr, const int *adj, const int *w, int *a, int *b)"


@dataclass(frozen=True)
class Kernel:
    name: str
    text: str
    is_free: bool
    """Whether it is sure to hide its order."""


def _search(draw, is_free):
    (loops, push), (clear, seed, test, mark) = draw.choice(_QUEUES), draw.choice(_MARKS)
    parts = {key: draw.choice(free) for key, (free, _) in _PARTS.items()}
    if not is_free:
        key = draw.choice(list(_PARTS))
        parts[key] = draw.choice(_PARTS[key][1])
    for clash in ("b[", "most"):  # One array or variable serves one purpose.
        parts["EXTRA"] = "" if is_free and clash in parts["VISIT"] and clash in parts["EXTRA"] else parts["EXTRA"]
    found = [mark, push, parts.pop("EXTRA")]
    body = _VISIT.replace("FOUND", " ".join(draw.sample(found, 3))).replace("TEST", test)
    for key, text in parts.items():
        body = body.replace(key, text)
    return f"""int *q = malloc((n + 20) * sizeof *q), *r = malloc((n + 20) * sizeof *r), head = 0, tail = 0, depth = 0;
    char *seen = malloc(n);
    for (int v = 0; v < n; v++) {clear}
    {draw.choice(_SEEDS).replace("SEED", seed + " q[tail++] = s;")}
    {loops.replace("BODY", body)}
    free(q); free(r); free(seen);
    sum += depth + 0 * head;"""


def _relaxation(draw, is_free):
    rounds, flag = draw.choice(_ROUNDS)
    sweep = draw.choice(_EDGES).replace("UPDATE", draw.choice(_UPDATES[not is_free]).replace("FLAG", flag))
    first = draw.choice(["v", "v * 7919 % 1000", "v % 500 ? 1000 : 0"])
    return f"for (int v = 0; v < n; v++) a[v] = {first};\n    {rounds.replace('SWEEP', sweep)}"


def kernels(seed, count):
    draw = random.Random(seed)
    for number in range(count):
        is_free, name = draw.random() < 0.6, f"kernel{number}"
        body = (_search, _relaxation)[number % 2](draw, is_free)
        head = _HEAD.replace("NAME", name)
        text = f"{head}\n{{\n    long sum = 0;\n    int most = 0;\n    {body}\n    return sum % 999983 + most;\n}}\n"
        yield Kernel(name, text, is_free)


def program(found):
    """Its `main` goes in a header, which annopt leaves alone."""
    runs = "".join(f"RUN({each.name});" for each in found)
    main = f"""#define RUN(name) for (int limit = 2; limit < 99; limit *= 5) \\
    KERNEL(name), memset(b, 0, n * sizeof *b), printf("%ld\\n", name(n, m, limit, g.ptr, g.adj, w, a, b)), \\
    DIGEST(a, n), DIGEST(b, n)
int main(void)
{{
    for (int shape = SKEWED; shape <= PATH; shape++) {{
        graph g = make_graph(shape, shape != SKEWED);
        int n = g.n, m = g.ptr[n], *a = NEW(int, n), *b = NEW(int, n), *w = NEW(int, m);
        for (int e = 0; e < m; e++) w[e] = random_below(9);
        {runs}
        free(a), free(b), free(w), free_graph(g);
    }}
    return 0;
}}
"""
    source = "".join(each.text + "\n" for each in found)
    return f'#include <limits.h>\n\n#include "graphs.h"\n\n{source}#include "run.h"\n', main
