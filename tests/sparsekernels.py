"""Programs of sparse kernels on the matrices of sparse/matrices.h, which tell what formats they came to use."""

import re

from commandline import ROOT, put
from sidebyside import Pair

from optimizer.planning.formats import variants

INCLUDE = f"-I{ROOT / 'tests/sparse'}"
SANITIZED = ("-O1", "-fopenmp", "-fsanitize=address,undefined", "-fno-sanitize-recover=all")
WIDTH = 70


def program(kernels, *, head="", kinds="kind < KINDS", prepare=""):
    """Each kernel has `a`, `n`, `steps`, `m`, and arrays `x`, `y` and `z` that hold `m` columns."""
    functions = (
        f"static void {name}(matrix *a, int n, int steps, int m, real *x, real *y, real *z) {{\n{code}\n}}\n"
        for name, code in kernels.items()
    )
    table = ", ".join(f'{{"{name}", {name}}}' for name in kernels)
    return f"""#include "matrices.h"
{head}
{"".join(functions)}
static struct {{ const char *name; void (*volatile run)(matrix *, int, int, int, real *, real *, real *); }}
all[] = {{{table}}};
int main(void) {{
    for (int kind = 0; kind <= HUGE_BANDS; kind++) {{
        for (unsigned k = 0; kind != KINDS && ({kinds}) && k < sizeof all / sizeof *all; k++) {{
            matrix *a = make(kind);
            int m = a->n > 9999 ? 1 : kind % 2 ? {WIDTH} : 3 + kind, size = a->n * m + a->nnz;
            real *x = numbers(size), *y = numbers(size), *z = numbers(size);
            {prepare}
            printf("== %s\\n", all[k].name);
            all[k].run(a, a->n, kind == MESH ? 25 : 19, m, x, y, z);
            show(x, size), show(y, size), show(z, size), show(a->val, a->nnz);
            free(x), free(y), free(z), drop(a);
        }}
    }}
}}
"""


def _probe(text):
    names = ", ".join(f'"{each.name}"' for each in variants())
    say = f'{{ static const char *const all[] = {{{names}}}; __builtin_printf("@%s\\\\n", all[own->format]); }}'
    text = re.sub(rb"(?=return next \+ -)", say.encode(), text)
    text = re.sub(rb"(?=(?<![\w.])levels = deepest;)", rb'__builtin_printf("@levels\\n");', text)
    return re.sub(rb"(?=for \(pack = 0;)", rb'__builtin_printf("@panel\\n");', text)


def run(path, source, *flags, build=("gcc", *SANITIZED, "-march=native"), **options):
    flags = (INCLUDE, "-ffp-contract=off", "-Wno-misleading-indentation", *flags)
    return Pair.run(put(path, source), *flags, build=build, planned=True, probe=_probe, **options)


def steps(pair, name):
    return {step.split()[0] for finding in pair.of(name) for step in finding.steps}
