"""Seeded functions to differentiate: loops that update in place, branch, recur, swap their arrays and leave early."""

import random

ARRAYS = ("x", "y", "w", "t")
"""Two arguments, a work array of the caller's, and one from `malloc`. Each has `n` elements."""
SCALARS = ("a", "s", "q")
_CALLS = ("sin({})", "tanh({})", "cos({})", "atan({})", "sqrt(1 + square({}))", "exp(-square({}))", "log(2 + sin({}))")


class _Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.count = 0

    def value(self, places, depth=2):
        choice = self.random.random()
        if not depth or choice < 0.15:
            return self.random.choice(places)
        left, right, third = (self.value(places, depth - 1) for _ in range(3))
        if choice < 0.4:
            return self.random.choice(_CALLS).format(left)
        if choice < 0.5:
            return f"({third} > 0.1371 ? {left} : {right})"
        return self.random.choice(
            ("(0.5 * {} + {})", "({} - 0.7 * {})", "({} * {})", "({} / (2 + square({})))")
        ).format(left, right)

    def update(self, targets, places):
        target, value = self.random.choice(targets), self.value(places)
        forms = ("{0} = sin({1});", "{0} += 0.3 * sin({1});", "{0} *= cos({1});", "{0} = 0.5 * {2} - 0.25 * {3};")
        stmt = self.random.choice(forms).format(target, value, *self.random.choices(places, k=2))
        if self.random.random() < 0.2:
            other = f" else {self.update(targets, places)}" if self.random.random() < 0.5 else ""
            return f"if ({self.value(places, 1)} < 0.2113) {{ {stmt} }}{other}"
        return stmt

    def sweep(self):
        heads = {
            "for (int i = 0; i < n; i++)": ("i", "i", "n - 1 - i", "(i + 1) % n", "i > 0 ? i - 1 : 0", "p[i]"),
            "for (int i = 1; i < n - 1; i++)": ("i", "i", "i - 1", "i + 1"),
            "for (int i = n - 1; i > 0; i--)": ("i", "i", "i - 1", "0"),
            "for (int i = 0; i < n; i++) for (int j = 0; j <= i; j++)": ("i", "j", "i - j"),
            "for (int i = 1; i < n / 3 - 1; i++) for (int j = 1; j < 3; j++)": (
                "3 * i + j",
                "3 * i + j - 1",
                "3 * i + j + 3",
            ),
        }
        head, subscripts = self.random.choice(list(heads.items()))
        written, *others = self.random.sample(ARRAYS, 3)
        is_plain = self.random.random() < 0.5
        places = [f"{self.random.choice(others if is_plain else ARRAYS)}[{each}]" for each in subscripts * 2]
        targets = [f"{written}[{subscripts[0]}]"] * 3
        targets += [] if is_plain else [self.random.choice(places), self.random.choice(SCALARS)]
        body = [
            self.update(targets, [*places, "a"] if is_plain else [*places, *SCALARS])
            for _ in range(self.random.randint(1, 2))
        ]
        if not is_plain and self.random.random() < 0.25:
            leave = self.random.choice(("break", "continue"))
            body.insert(self.random.randint(0, len(body)), f"if ({self.random.choice(places)} > 0.7133) {leave};")
        return f"{head} {{ {' '.join(body)} }}"

    def statement(self, depth):
        choice, self.count = self.random.random(), self.count + 1
        first, second = self.random.sample(ARRAYS, 2)
        if choice < 0.3 and depth:
            turn = f"turn{self.count}"
            body = self.block(depth - 1, 2)
            body += f" {{ double *held = {first}; {first} = {second}; {second} = held; }}" * (
                self.random.random() < 0.3
            )
            body += f" if (s > 0.5171 && {turn} > 0) break;" * (self.random.random() < 0.3)
            return f"for (int {turn} = 0; {turn} < steps; {turn}++) {{\n{body}\n}}"
        if choice < 0.38 and depth:
            return f"if (q < 0.1717) {{\n{self.block(depth - 1, 1)}\n}} else {{\n{self.block(depth - 1, 1)}\n}}"
        if choice < 0.5:
            calls = ("cblas_daxpy(n, 0.3 * sin(q), {}, 1, {}, 1);", "s = sin(cblas_ddot(n, {}, 1, {}, 1));")
            return self.random.choice((*calls, "cblas_dcopy(n, {}, 1, {}, 1);")).format(first, second)
        return self.update(SCALARS, SCALARS) if choice < 0.58 else self.sweep()

    def block(self, depth, most):
        return "\n".join(self.statement(depth) for _ in range(self.random.randint(1, most)))


def function(seed):
    return f"""\
#include <cblas.h>
#include <math.h>
#include <stdlib.h>

static double square(double v) {{ return v * v; }}

double f(int n, int steps, double a, const int *p, double *x, double *y, double *w)
{{
double s = 0.3 * a, q = square(a) - 0.4, *own = malloc((n + 1) * sizeof *own), *t = own;
for (int i = 0; i < n; i++) t[i] = x[i] * y[i];
{_Writer(seed).block(2, 4)}
for (int i = 0; i < n; i++) s += sin(x[i] + 2 * y[i]) + w[i] * t[i];
free(own);
return s + q * a;
}}
"""
