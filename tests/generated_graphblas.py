"""Random loops of GraphBLAS calls. All values stay small whole numbers, so no order of a sum can change a result."""

from random import Random

TYPES = ("FP64", "FP64", "FP32", "INT64", "INT32", "UINT64", "UINT32")
_BINARY = ("GrB_PLUS", "GrB_MINUS", "GrB_TIMES", "GrB_MIN", "GrB_MAX", "GrB_FIRST", "GrB_SECOND", "GxB_ISLT", "GxB_LOR")
_VECTORS = ("x", "y", "z", "t")


class _Calls:
    def __init__(self, random: Random, type_: str) -> None:
        self._random, self._type = random, type_

    def _pick(self, *choices):
        return self._random.choice(choices)

    def _target(self, flips: str = "") -> tuple[str, str, str]:
        """An output, its mask and accumulator, and a descriptor. `x` never loses entries, as products read it."""
        pick = self._pick
        output, mask = pick(*_VECTORS), pick("NULL", "NULL", "NULL", "m", "x", "z")
        accum = pick("NULL", f"{pick(*_BINARY)}_{self._type}") if output != "x" else f"{pick(*_BINARY)}_{self._type}"
        options = (pick("", "R") if output != "x" else "") + (pick("", "S") + pick("", "C") if mask != "NULL" else "")
        if flips and mask == "z" and "C" not in options:
            options += "C"
        options += pick("", flips)
        return output, f"{output}, {mask}, {accum}", f"GrB_DESC_{options}" if options else "NULL"

    def _bounded(self, call: str, output: str) -> list[str]:
        limits = (("MIN", 40), ("MAX", -40)) if self._type.startswith("FP") else ()
        return [
            call,
            *(f"GrB_apply({output}, NULL, NULL, GrB_{op}_{self._type}, {output}, {x}, NULL)" for op, x in limits),
        ]

    def product(self) -> list[str]:
        pick = self._pick
        ring = (
            f"GxB_{pick('PLUS', 'PLUS', 'MIN', 'MAX')}_{pick('TIMES', 'PLUS', 'FIRST', 'SECOND', 'MINUS')}_{self._type}"
        )
        verb, operands, flips = pick(("mxv", "a, x", "T0"), ("vxm", "x, a", "T1"))
        output, head, how = self._target(flips)
        return self._bounded(f"GrB_{verb}({head}, {ring}, {operands}, {how})", output)

    def other(self) -> list[str]:
        pick, type_ = self._pick, self._type
        output, head, how = self._target()
        u, v, op, scalar = pick(*_VECTORS), pick(*_VECTORS), f"{pick(*_BINARY)}_{type_}", pick(0, 1, 3)
        if self._random.random() < 0.3:
            return pick(
                [f"GrB_eWise{pick('Add', 'Mult')}(m, NULL, NULL, GrB_{pick('LT', 'NE')}_{type_}, {u}, {v}, NULL)"],
                [f"GrB_reduce(&seen[k], NULL, GrB_{pick('PLUS', 'MAX', 'MIN')}_MONOID_{type_}, {u}, NULL)"],
                [f"GrB_Vector_nvals(&count, {u})", "seen[k] += (double)count"],
                [f"GrB_Vector_clear({pick('y', 'z', 't')})"],
                ["GrB_Vector held = y", "y = z", "z = held"],
                [
                    "GrB_Vector copy",
                    f"GrB_Vector_dup(&copy, {u})",
                    "GrB_assign(y, m, NULL, copy, GrB_ALL, n, NULL); GrB_free(&copy)",
                ],
            )
        call = pick(
            f"GrB_eWiseAdd({head}, {op}, {u}, {v}, {how})",
            f"GrB_eWiseMult({head}, {op}, {u}, {v}, {how})",
            f"GrB_apply({head}, GrB_{pick('ABS', 'AINV', 'IDENTITY')}_{type_}, {u}, {how})",
            f"GrB_apply({head}, {op}, {pick(f'{scalar}, {u}', f'{u}, {scalar}')}, {how})",
            f"GrB_assign({head}, {pick(u, scalar)}, GrB_ALL, n, {how})",
        )
        return self._bounded(call, output)


def _function(random: Random, name: str, type_: str) -> str:
    calls = _Calls(random, type_)
    steps = [calls.product(), *(calls.other() for _ in range(random.randint(1, 4)))]
    random.shuffle(steps)
    body = "".join(f"        {{ {'; '.join(step)}; }}\n" for step in steps)
    return f"""
void {name}(GrB_Matrix a, GrB_Vector x, GrB_Vector y, GrB_Vector z, GrB_Vector m, GrB_Index n, double *seen, int rounds)
{{
    GrB_Vector t;
    GrB_Index count = 0;
    GrB_Vector_new(&t, GrB_{type_}, n);
    for (int k = 0; k < rounds; k++) {{
{body}    }}
    (void)count;
    GrB_free(&t);
}}
"""


def program(random: Random, names: list[str]) -> str:
    """Each function runs on full vectors, on some with holes, and on an `x` that may have to fill up first."""
    types = {name: random.choice(TYPES) for name in names}
    calls = "".join(f'    run("{name}", {name}, GrB_{type_});\n' for name, type_ in types.items())
    return f"""#include "problem.h"
{"".join(_function(random, name, type_) for name, type_ in types.items())}
/* NOANNOPTBEGIN */
static GrB_Vector whole(GrB_Type type, double chance, double most)
{{
    GrB_Vector v = vector(type, VERTICES, 0, 1);
    GrB_assign(v, NULL, NULL, vector(GrB_INT32, VERTICES, chance, most), GrB_ALL, VERTICES, NULL);
    return v;
}}

static void run(const char *name, __typeof__({names[0]}) function, GrB_Type type)
{{
    const double chances[][2] = {{{{1, 1}}, {{1, 1}}, {{0.7, 0.4}}, {{0.05, 0}}}};
    for (int at = 0; at < 4; at++) {{
        double seen[12] = {{0}};
        section(name);
        GrB_Matrix a = graph(type, VERTICES, VERTICES, 1);
        if (at % 2) GrB_apply(a, NULL, NULL, GrB_FIRST_INT32, 2, a, NULL);
        GrB_Vector x = whole(type, chances[at][0], 9), y = whole(type, chances[at][1], 5);
        GrB_Vector z = whole(type, chances[at][1] * 0.9, 3), m = whole(GrB_BOOL, at ? 0.6 : 1, 2);
        function(a, x, y, z, m, VERTICES, seen, 11 + at % 2);
        for (int k = 0; k < 12; k++) printf("%.17g\\n", seen[k]);
        show(x), show(y), show(z), show(m);
    }}
}}

int main(void)
{{
    GrB_init(GrB_NONBLOCKING);
{calls}    return GrB_finalize();
}}
/* NOANNOPTEND */
"""
