"""Random loops over random walks of one tree. No arithmetic overflows, and the order shows in the results."""

import random

_HEAD = """#include "harness.h"
typedef struct node {
    double x[3]; float f; int id, axis, count; unsigned bits; short items[4]; struct node *kid[2];
} node;
struct query { double x[3]; float f; int k; };
struct state { double d; float f; int i; unsigned u; unsigned char c; long l; };
static long calls;
static double bias = 0.25;
"""
_MAIN = """
static node *insert(node *n, node *leaf, int depth)
{
    if (!n) return leaf->axis = depth %% 3, leaf;
    node **kid = &n->kid[leaf->x[n->axis] >= n->x[n->axis]];
    *kid = insert(*kid, leaf, depth + 1);
    return n;
}
int main(void)
{
    static node nodes[150];
    static struct query q[QUERIES];
    static struct state out[QUERIES];
    node *root = NULL;
    double total;
    for (int i = 0; i < 150; i++) {
        nodes[i] = (node){{coordinate(), coordinate(), coordinate()}, (float)below(9) / 8, i, 0, below(5),
                          2654435761u * i, {(short)below(9), (short)-below(9), 3, 1}, {NULL, NULL}};
        root = insert(root, &nodes[i], 0);
    }
    for (int i = 0; i < QUERIES; i++)
        q[i] = (struct query){{coordinate(), coordinate(), coordinate()}, (float)below(9) / 8, below(7)};
%s
    return 0;
}
"""
_RUN = """    RUN("{0}", total = {0}(root, QUERIES, q, out));
    SHOW(QUERIES, out[at].d + out[at].f + out[at].i + out[at].u + out[at].c + out[at].l + total + calls);"""


class Walks:
    def __init__(self, seed):
        self.random = random.Random(seed)

    def program(self, names):
        return _HEAD + "".join(map(self.kernel, names)) + _MAIN % "\n".join(map(_RUN.format, names))

    def pick(self, *choices):
        """A function among them is called."""
        chosen = self.random.choice(choices)
        return chosen() if callable(chosen) else chosen

    def real(self):
        return self.pick(
            *("n->x[0]", "n->x[n->axis]", "q->x[n->axis]", "q->x[1]", "q->f", "n->f", "s->d", "s->f", "t", "bias"),
            lambda: f"({self.real()} {self.pick('+', '-')} {self.real()}) / 2",
            lambda: self.pick("fabs({} - 0.5)", "sqrtf(fabsf({}))", "fmin({}, q->x[2])", "-{}").format(
                f"({self.real()})"
            ),
            lambda: f"({self.test()} ? {self.real()} : {self.real()})",
            lambda: f"(float){self.whole()} / 256",
        )

    def whole(self):
        return self.pick(
            *("n->id", "q->k", "depth", "s->i", "s->c", "j", "3", "(signed char)s->u"),
            lambda: f"(({self.whole()} {self.pick('+', '-', '*', '^')} {self.whole()}) {self.pick('& 127', '% 37')})",
            lambda: f"({self.whole()} {self.pick('>> 1', '/ 3')})",
            lambda: f"(int)(8 * {self.real()})",
            lambda: f"({self.test()})",
        )

    def test(self):
        return self.pick(
            *(
                "q->x[n->axis] < n->x[n->axis]",
                "s->u > n->bits",
                "n->id % 3 == 0",
                "(n->kid[0] && n->kid[0]->f < q->f)",
            ),
            lambda: f"{self.real()} {self.pick('<', '>=')} {self.real()}",
            lambda: f"{self.whole()} {self.pick('<', '!=', '>=')} {self.whole()}",
            lambda: f"({self.test()} {self.pick('&&', '||')} !({self.test()}))",
        )

    def update(self):
        return self.pick(
            lambda: f"{self.pick('s->d', 's->f', 't')} = ({self.pick('s->d', 's->f')} + {self.real()}) / 2;",
            lambda: f"{self.pick('s->i', 'j')} = {self.whole()};",
            lambda: f"s->u = s->u * 31u + n->bits + {self.whole()};",
            lambda: f"s->{self.pick('c', 'l')} += {self.whole()};",
            "calls++;",
        )

    def block(self, depth, *jumps):
        return " ".join(self.statement(depth, jumps) for _ in range(self.random.randint(1, 2)))

    def statement(self, depth, jumps):
        if not depth:
            return self.update()
        limit, counter = self.pick("n->count", "n->count", "q->k", "2"), f"k{depth}"
        return self.pick(
            self.update,
            lambda: (
                f"if ({self.test()}) {{ {self.block(depth - 1, *jumps)} }} else {{ {self.block(depth - 1, *jumps)} }}"
            ),
            lambda: f"if ({self.test()}) {{ {self.block(depth - 1, *jumps)} {self.pick('', *jumps)} }}",
            lambda: (
                f"for (int {counter} = 0; {counter} < {limit}; {counter}++) {{ "
                + f"j = (j + n->items[{counter}]) & 63; " * (limit != "q->k")
                + f"{self.block(depth - 1, 'break;', 'continue;', *jumps[-1:] * jumps[-1].startswith('return'))} }}"
            ),
        )

    def descents(self, visit):
        """`visit` takes the number of the child."""

        def maybe(side):
            return self.pick("", lambda: f"if ({self.test()}) ", "if (depth < 3) ") + visit(side)

        return self.pick(
            lambda: f"{maybe(0)} {self.update()} {maybe(1)}",
            lambda: f"if ({self.test()}) {{ {maybe(0)} {maybe(1)} }} else {{ {maybe(1)} {maybe(0)} }}",
            lambda: f"int side = {self.test()}; {visit('side')} {self.update()} {maybe('!side')}",
            lambda: f"int side = t < q->f; {visit('side')} {maybe('!side')}",
            lambda: f"t -= q->x[0]; int near = t >= 0, far = t < 0; {visit('near')} {maybe('far')}",
            lambda: f"for (int side = 0; side < 2; side++) {{ {maybe('side')} }}",
        )

    def walk(self, name):
        head = f"static int {name}(const node *n, const struct query *q, struct state *s, int depth)"
        start = "double t = n->x[2]; int j = n->id & 15;"
        if self.random.random() < 0.15:
            down = f"int side = {self.test()}; if (n->kid[!side]) stack[top++] = n->kid[!side]; n = n->kid[side];"
            up = "if (top == 0) break; n = stack[--top];"
            body = f"{start} {self.block(2, 'return j;')} if (n->kid[0] && n->kid[1] && {self.test()})"
            body += f" {{ {down} }} else {{ {up} }}"
            return f"{head} {{ const node *stack[64]; int top = 0; for (;;) {{ {body} }} return s->i; }}\n"
        if self.random.random() < 0.3:
            push = self.descents(lambda side: f"{{ if (n->kid[{side}]) stack[top++] = n->kid[{side}]; }}")
            body = f"n = stack[--top]; {start} {self.block(2, 'continue;', 'return j;')} {push}"
            loop = f"while (top > 0) {{ {self.pick('', 'depth = top;')} {body} }}"
            return f"{head} {{ const node *stack[64]; int top = 0; stack[top++] = n; {loop} return s->i; }}\n"
        call = self.pick("{{ int r = {}; j = (j * 3 + r) & 127; }}", "{};", "{{ if ({} > 9) return j; }}")
        descents = self.descents(lambda side: call.format(f"{name}(n->kid[{side}], q, s, depth + 1)"))
        body = f"{start} {self.block(2, 'return j;')} {descents} {self.pick('', self.update)}"
        return f"{head} {{ if (!n) return {self.pick('0', '5', 's->i')}; {body} return j; }}\n"

    def kernel(self, name):
        walk = f"{name}_walk(root, q + i, %s, 0)"
        fields = " ".join(f"out[i].{each} = own.{each};" for each in "dfiucl")
        body = self.pick(
            f"struct state own = {{0.5, 0.25f, 1, 7u * i, 0, 0}}; total /= 2; total += {walk % '&own'}; {fields}",
            f"if (q[i].k == 2) continue; total += {walk % 'out + i'};",
            f"struct state own = out[i]; if ({walk % '&own'} & 1) out[i] = own; else total += own.d;",
        )
        if name.endswith("0"):  # Its queries may depend on each other.
            body = self.pick("", "kept.d = kept.f = kept.i = kept.u = 1;")
            body += f" total += {walk % '&kept'}; out[i].l = kept.{self.pick(*'dil')};"
        head = f"double {name}(const node *root, int n, const struct query *q, struct state *out)"
        loop = self.pick("for (int i = 0; i < n; i++)", "for (long i = n - 1; i >= 0; i--)")
        start = "double total = 0; struct state kept = out[0];"
        return f"{self.walk(name + '_walk')}{head}\n{{\n    {start}\n    {loop} {{ {body} }}\n    return total;\n}}\n"
