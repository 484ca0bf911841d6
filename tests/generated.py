"""Random C functions of loops, helpers and CBLAS calls, all free of undefined behaviour.

A kind of statement is a method of `Writer` under `@kind`. It must keep to the memory of `differential/driver.c`:

- A vector may be read and written from `-3 * max(n, m) - 16` to `3 * max(n, m) + 16`.
- `A` has `m` rows of `n` elements, `ld` apart. `B` has `n` rows of `m`. Each has two more rows and columns all round.
- `row` and `col` describe a sparse matrix of `m` rows and `n` columns, whose values are in `B`.
- When `n` and `m` are both 0, no array but `row` may be touched.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from random import Random

INTEGERS = ("int", "int", "int", "long", "unsigned", "size_t")
_SIGNED = ("int", "long")
_NAMES = ("n", "m", "ld", "inc", "k", "a", "b", "x", "y", "z", "A", "B", "row", "col", "v", "out")
_PRELUDE = """\
#include <cblas.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include "driver.h"

#define WIDTH 3
#define MIN(p, q) ((p) < (q) ? (p) : (q))

static real square(real p) { return p * p; }
static real clip(real p, real most) { if (p > most) return most; return p < -most ? -most : p; }
static void add_to(real *sum, real p) { *sum += p; }
"""

Lines = list[str]
KINDS: list[Callable[[Writer], Lines]] = []


def kind(weight):
    def register(method):
        KINDS.extend([method] * weight)
        return method

    return register


@dataclass(frozen=True)
class Kernel:
    name: str
    head: str
    text: str
    calls_library: bool
    takes_negative_sizes: bool


@dataclass(frozen=True)
class Index:
    """An expression that stays in `0 .. size - 1`."""

    text: str
    size: str
    signed: bool

    @property
    def wide(self):
        """For arithmetic that may go below zero."""
        return self.text if self.signed else f"(long){self.text}"


@dataclass(frozen=True)
class Scope:
    indices: tuple[Index, ...] = ()
    values: tuple[str, ...] = ()
    """More that may be read here."""
    places: tuple[str, ...] = ()
    """More that may be read and written here."""
    may_continue: bool = False


def source(kernels):
    return "\n".join([_PRELUDE, *(each.text for each in kernels)])


def table(kernels):
    """A file apart, so that neither annopt nor the compiler sees the arguments."""
    arguments = ", ".join(["d", *(f"d->{name}" for name in _NAMES)])
    lines = ['#include "driver.h"']
    for each in kernels:
        skip = "" if each.takes_negative_sizes else "d->n < 0 ? 0 : "
        call = f"static real call_{each.name}(struct data *d) {{ return {skip}{each.name}({arguments}); }}"
        lines += [f"{each.head};", call]
    entries = "".join(f'{{"{each.name}", call_{each.name}}}, ' for each in kernels)
    return "\n".join([*lines, f"const struct kernel kernels[] = {{{entries}{{0, 0}}}};", ""])


def kernel(random: Random, name: str, real: str) -> Kernel:
    writer = Writer(random, name, real)
    text = writer.function(random.choice((1, 2, 2, 3, 3, 4)))
    return Kernel(name, writer.head, text, "cblas_" in text, writer.takes_negative_sizes)


def written(name: str, body: str, helpers: str = "") -> Kernel:
    """With the parameters of a generated kernel."""
    head = head_of(name, "int")
    return Kernel(name, head, f"{helpers}{head}\n{{\n{body}\n}}\n", "cblas_" in body + helpers, False)


def head_of(name, size):
    return (
        f"real {name}(struct data *d, {size} n, {size} m, {size} ld, int inc, int k, real a, real b, real *x, "
        "real *y, real *z, real *A, real *B, const int *row, const int *col, int *v, double *out)"
    )


def block(head, body):
    return [f"{head} {{".lstrip(), *(f"    {line}" for line in body), "}"]


class Writer:
    def __init__(self, random: Random, name: str, real: str, *, is_helper: bool = False) -> None:
        self.random = random
        self.name = name
        self.real = real
        self.is_helper = is_helper
        self.size_type = self.pick(*INTEGERS)
        self.counter_type = self.size_type if self.chance(0.7) else self.pick(*INTEGERS)
        self.takes_negative_sizes = self.size_type in _SIGNED
        self.oddity = self.pick(0.0, 0.05, 0.15, 0.4)
        """How often to write what is likely to block a rewrite."""
        self.vectors = ["x", "y", "z"] + (["d->x", "d->w"] if self.chance(0.2) else [])
        self.scalars = ["a", "b"]
        self.helpers: list[str] = []
        self.may_leave = True
        self.depth = 0
        self.serial = 0
        self.head = head_of(name, self.size_type)

    def pick(self, *choices):
        return self.random.choice(choices)

    def chance(self, probability):
        return self.random.random() < probability

    def odd(self):
        return self.chance(self.oddity)

    def fresh(self, stem):
        self.serial += 1
        return f"{stem}{self.serial}"

    def function(self, count):
        body = [f"{self.counter_type} i = 0, j = 0;", "real s = 0, t = 1;", "int c = 0;", "unsigned u = 1;"]
        body += self.statements(count)
        body += [f"out[{at}] += {name};" for at, name in enumerate(self.scalars[2:8], 8)]
        body += ["done:"] if any("goto done" in line for line in body) else []
        body += [f"out[{at}] += {name};" for at, name in enumerate("tcuij") if self.chance(0.8 if at < 3 else 0.3)]
        head = "static " * self.is_helper + self.head
        return "\n".join([*self.helpers, *block(head, [*body, "return s;"]), ""])

    def statements(self, count):
        return [line for _ in range(count) for line in self.pick(*KINDS)(self)]

    def nested(self, count):
        """What they declare ends with them."""
        scalars, vectors = list(self.scalars), list(self.vectors)
        self.depth += 1
        lines = self.statements(count)
        self.depth -= 1
        self.scalars, self.vectors = scalars, vectors
        return lines

    # Expressions

    def vector(self):
        return self.pick(*self.vectors)

    def factor(self):
        return self.pick(*self.scalars, "2", "-1", *(("s", "t", "d->a") if self.odd() else ()))

    def element(self, scope):
        if scope.places and self.chance(0.6):
            return self.pick(*scope.places)
        sizes = {index.size: index for index in scope.indices}
        if {"n", "m"} <= sizes.keys() and self.chance(0.5):
            return self.matrix_element(sizes["m"], sizes["n"])
        index = self.pick(*scope.indices)
        return f"{self.vector()}[{self.subscript(index, scope) if self.odd() else index.text}]"

    def subscript(self, index, scope):
        i, wide, other = index.text, index.wide, self.pick(*scope.indices)
        shifted = (f"{i} + 1", f"{wide} - 1", f"{i} + 2", f"{wide} + k", f"{wide} - k", f"{i} + {index.size}")
        strided = (f"2 * {i}", f"2 * {i} + 1", f"{wide} * inc", f"-{wide}", f"{index.size} - 1 - {i}")
        rest = ("0", "k", f"{i} / 2", f"{i} % 3", f"{i} & 3", f"col[{i}]", f"(unsigned char){i}", f"{i} >> 1")
        mixed = (f"{i} + {other.text}", f"{wide} - {other.wide}", f"{i} > 0 ? {i} - 1 : 0", f"({i} + 1) % {index.size}")
        return self.pick(*shifted, *shifted, *strided, *rest, *mixed)

    def matrix_element(self, down, across):
        i, j, cast = down.text, across.text, ""
        if self.odd():
            i, j = (f"({index.wide}{self.pick('', ' - 1', ' + 1')})" for index in (down, across))
            cast = "" if self.size_type in _SIGNED else "(long)"
        return self.pick(f"A[{i} * {cast}ld + {j}]", f"(A + {i} * {cast}ld)[{j}]", f"B[{j} * {cast}m + {i}]")

    def value(self, scope, depth=2):
        if depth == 0 or self.chance(0.25):
            if self.odd():
                return self.pick("s", "t", f"(real)({self.pick(*scope.indices).text} % 4)", "(real)k")
            return self.pick(*scope.values) if scope.values and self.chance(0.5) else self.element(scope)
        left, right = self.value(scope, depth - 1), self.value(scope, depth - 1)
        if self.odd():
            choice = f"({self.condition(scope)} ? {left} : {right})"
            return self.pick(choice, f"square({left})", f"clip({left}, 2)", f"fabs({left})", f"(real)fmax({left}, 0)")
        scaled = f"{self.factor()} * {left}"
        return self.pick(f"({left} + {right})", f"({left} - {right})", f"{left} * {self.value(scope, 0)}", scaled)

    def condition(self, scope):
        choices = ["k > 0", "a != 0", "inc == 1", "b > a", "s > 4", "n > m", "c & 1", "k"]
        if scope.indices:
            i, size = (index := self.pick(*scope.indices)).text, index.size
            choices += [f"{i} > 0", f"{i} + 1 < {size}", f"{i} == 0", f"{i} % 2", f"{index.wide} >= k", f"{i} < 5"]
            choices += [f"{self.element(scope)} {self.pick('> 0', '== 3', '< a')}" for _ in range(4)]
        first = self.pick(*choices)
        return f"({first}) {self.pick('&&', '||')} !({self.pick(*choices)})" if self.chance(0.15) else first

    # The bodies of loops

    def action(self, scope):
        if self.odd():
            return self.odd_action(scope)
        if self.chance(0.25):
            return [f"{self.pick('s', 's', 't')} {self.pick('+=', '+=', '-=')} {self.value(scope)};"]
        return [f"{self.element(scope)} {self.pick('=', '=', '+=', '+=', '-=')} {self.value(scope)};"]

    def odd_action(self, scope):
        i, value, test = self.pick(*scope.indices).text, self.value(scope, 1), self.condition(scope)
        choice = self.random.randrange(6)
        if choice < 2:
            otherwise = block("else", self.action(scope)) if self.chance(0.4) else []
            return block(f"if ({test})", self.action(scope)) + otherwise
        if choice == 2:
            jumps = (
                ["break"] * 2 + ["continue"] * 2 * scope.may_continue + ["return s + t", "goto done"] * self.may_leave
            )
            return [f"if ({test}) {self.pick(*jumps)};"]
        if choice == 3:
            return [
                self.pick(f"c += col[{i}] & 3;", f"if ({test}) c++;", f"u = u * 3 + {i};", f"v[{i}] += k;", "u -= 7;")
            ]
        scalar = (f"t = {value};", f"if ({value} > t) t = {value};", f"if ({test}) t = {value};", "t = -t;")
        return [self.pick(*scalar, f"add_to(&{self.pick('s', self.element(scope))}, {value});", f"d->a += {value};")]

    def actions(self, scope):
        lines = []
        if self.chance(0.25):
            name = self.fresh("e")
            lines.append(f"{self.pick('', 'const ')}real {name} = {self.value(scope, 1)};")
            scope = replace(scope, values=(*scope.values, name))
        return lines + [line for _ in range(self.pick(1, 1, 1, 2, 3)) for line in self.action(scope)]

    def loop(self, size, scope, body, *, start="0", stop=None):
        """`body` gets the scope within. `stop` is not above `size`."""
        i, type_, declared = "ijl"[len(scope.indices)], self.counter_type, ""
        if i == "l" or self.chance(0.3):
            type_ = type_ if self.chance(0.7) else self.pick(*INTEGERS)
            declared = f"{type_} "
        signed = type_ in _SIGNED
        all_signed = signed and self.size_type in _SIGNED
        self.takes_negative_sizes &= signed
        if stop is None and self.odd():
            start = self.pick("0", "1", "2", f"{size} / 2")
            stop = self.pick(size, f"{size} / 2", "MIN(n, m)", f"d->{size}", f"{size} - 1" if all_signed else size)
        stop = stop or size

        def inside(text=i, *, may_continue=True):
            index = Index(text, size, signed)
            return body(replace(scope, indices=(*scope.indices, index), may_continue=may_continue))

        match self.random.randrange(9) if self.chance(0.1 + self.oddity) else None:
            case 0:
                return block(f"for ({declared}{i} = {stop}; {i} > {start}; {i}--)", inside(f"({i} - 1)"))
            case 1:
                return block(f"for ({declared}{i} = {stop}; {i}-- > {start};)", inside())
            case 2 if all_signed:
                return block(f"for ({declared}{i} = {stop} - 1; {i} >= {start}; --{i})", inside())
            case 3:
                return block(f"for ({declared}{i} = {start} + 1; {i} <= {stop}; ++{i})", inside(f"({i} - 1)"))
            case 4 if start == "0" and stop == size:
                self.takes_negative_sizes = False
                return block(f"for ({declared}{i} = 0; {i} != {stop}; {i}++)", inside())
            case 5:
                step = self.pick("2", "3", "WIDTH", "k * k + 1")
                return block(f"for ({declared}{i} = {start}; {i} < {stop}; {i} += {step})", inside())
            case 6:
                loop = block(f"while ({i} < {stop})", [*inside(may_continue=False), f"{i}++;"])
                return block("", [f"{declared}{i} = {start};", *loop])
            case 7:
                loop = [*block("do", inside()), f"while (++{i} < {stop});"]
                return block(f"if ({start} < {stop})", [f"{declared}{i} = {start};", *loop])
        return block(f"for ({declared}{i} = {start}; {i} < {stop}; {i}++)", inside())

    # The kinds of statement

    @kind(10)
    def single_loop(self):
        return self.loop(self.pick("n", "n", "n", "m"), Scope(), self.actions)

    @kind(5)
    def nest(self):
        outer, inner = self.pick("mn", "mn", "nm")

        def rows(scope):
            i, edges = scope.indices[0].text, {}
            if outer == "m" and self.odd():
                edges = self.pick({"start": i}, {"start": f"{i} + 1"}, {"stop": f"MIN({i}, n)"})
            before, after = (self.action(scope) if self.chance(0.3) else [] for _ in range(2))
            return [*before, *self.loop(inner, scope, self.actions, **edges), *after]

        return self.loop(outer, Scope(), rows)

    @kind(3)
    def row_sums(self):
        outer, inner = self.pick("mn", "mn", "nm")
        name = self.pick("t", self.fresh("r"))

        def term(scope):
            down, across = sorted(scope.indices, key=lambda index: index.size)
            product = f"{name} += {self.matrix_element(down, across)} * {self.vector()}[{scope.indices[1].text}];"
            return [product, *(self.action(scope) if self.chance(0.3) else [])]

        def rows(scope):
            first = f"{'' if name == 't' else 'real '}{name} = {self.pick('0', self.element(scope))};"
            return [first, *self.loop(inner, scope, term), f"{self.element(scope)} {self.pick('=', '+=')} {name};"]

        return self.loop(outer, Scope(), rows)

    @kind(1)
    def short_inner_loop(self):
        def taps(scope):
            place = f"{self.vector()}[{scope.indices[0].text} + l]"
            body = self.action(replace(scope, places=(place,), may_continue=True))
            return block(f"for (int l = 0; l < {self.pick('WIDTH', '2', 'k')}; l++)", body)

        return self.loop("n", Scope(), taps)

    @kind(2)
    def sparse_rows(self):
        def rows(scope):
            i = scope.indices[0].text
            gather = f"r += B[p] * {self.vector()}[col[p]];"
            scatter = f"{self.vector()}[col[p]] += B[p] * {self.element(scope)};"
            entry = self.pick([gather], [gather], [gather], [scatter], [gather, scatter], ["B[p] *= a;"])
            entries = block(f"for ({self.counter_type} p = row[{i}]; p < row[{i} + 1]; p++)", entry)
            return ["real r = 0;", *entries, f"{self.element(scope)} = r;", *self.pick([], self.action(scope))]

        return self.loop("m", Scope(), rows)

    @kind(2)
    def pointer_walk(self):
        self.takes_negative_sizes = False
        step = self.pick("q++", "q++", "q--", "q += inc", "q += 2")
        setup = [f"real *p = {self.vector()}, *q = {self.vector()}{self.pick('', '', ' + 1', ' + k')};"]
        action = self.pick(
            "*p += a * *q;", "*q = *p - b;", "s += *p * q[0];", "p[0] = q[1] + *p;", "t = *p; *p = *q; *q = t;"
        )
        body = [action, *(["if (*p == 3) break;"] if self.odd() else [])]
        count = f"{self.counter_type} left = n;"
        loop = self.pick(
            ["real *end = p + n;", *block(f"for (; p {self.pick('<', '!=')} end; p++, {step})", body)],
            [count, *block(self.pick("while (left--)", "while (left-- > 0)"), [*body, f"p++, {step};"]), "u += left;"],
            [count, *block(f"for (; left; --left, ++p, {step})", body)],
        )
        return block("", [*setup, *loop, *(["c += (int)(p - x) & 7;"] if "*p = x," in setup[0] else [])])

    @kind(8)
    def vector_call(self):
        def operand():
            step = self.pick("inc", "inc", "2", "-1", "-2") if self.odd() else "1"
            return f"{self.vector()}{self.pick(' + 1', ' + k', ' + n') if self.odd() else ''}, {step}"

        size, first, second = self.pick("n", "n", "n", "m"), operand(), operand()
        while second[0] == first[0] and not self.odd():
            second = operand()
        prefix, total = f"cblas_{'d' if self.real == 'double' else 's'}", self.pick("s =", "s +=", "t =")
        axpy = f"{prefix}axpy({size}, {self.factor()}, {first}, {second});"
        dot = f"{prefix}dot({size}, {first}, {self.pick(first, second)})"
        others = (
            f"{prefix}scal({size}, {self.factor()}, {first});",
            f"{prefix}copy({size}, {first}, {second});",
            f"{prefix}swap({size}, {first}, {second});",
            f"{total} {prefix}asum({size}, {first});",
        )
        if self.chance(0.15):
            self.scalars.append(name := self.fresh("g"))
            return [f"{self.pick('', 'const ')}real {name} = {dot};"]
        return [self.pick(axpy, axpy, axpy, f"{total} {dot};", f"{total} {dot};", *others)]

    @kind(4)
    def matrix_call(self):
        prefix = f"cblas_{'d' if self.real == 'double' else 's'}"
        layouts = (
            ("Row", "m, n", "A, ld"),
            ("Row", "m, n", "A, ld"),
            ("Col", "n, m", "A, ld"),
            ("Row", "n, m", "B, m"),
        )
        order, shape, matrix = self.pick(*layouts)
        first, second = (f"{name}, {'inc' if self.odd() else '1'}" for name in self.random.sample(self.vectors, 2))
        if self.chance(0.3):
            return [f"{prefix}ger(Cblas{order}Major, {shape}, {self.factor()}, {first}, {second}, {matrix});"]
        transpose, beta = self.pick("CblasNoTrans", "CblasTrans"), self.pick("0", "1", "b")
        arguments = f"{transpose}, {shape}, {self.factor()}, {matrix}, {first}, {beta}, {second}"
        return [f"{prefix}gemv(Cblas{order}Major, {arguments});"]

    @kind(1)
    def memory_call(self):
        self.takes_negative_sizes = False
        to, amount = self.vector(), "n * sizeof(real)"
        return [self.pick(f"memset({to}, 0, {amount});", f"memmove({to}, {self.vector()}, {amount});")]

    @kind(3)
    def temporary(self):
        if self.depth > 1:
            return self.single_loop()
        name, may_leave, is_zeroed = self.fresh("w"), self.may_leave, self.chance(0.3)
        self.may_leave = self.takes_negative_sizes = False

        def fill(scope):
            assignment = f"{name}[{scope.indices[0].text}] {'+=' if is_zeroed else '='} {self.value(scope)};"
            return [f"if ({self.condition(scope)}) {assignment}" if is_zeroed and self.chance(0.5) else assignment]

        def use(scope):
            place = f"{name}[{scope.indices[0].text}{' + 1' if self.odd() else ''}]"
            first = f"{self.pick(self.element(scope), self.element(scope), 's', place)} += {self.factor()} * {place};"
            return [first, *(self.action(replace(scope, places=(place,))) if self.chance(0.3) else [])]

        if is_zeroed:
            lines = [f"real *{name} = calloc(n + 1, sizeof *{name});", *self.loop("n", Scope(), fill)]
        else:
            lines = [f"real *{name} = malloc((n + 1) * sizeof(real));", f"{name}[n] = 1;"]
            if self.oddity == 0:
                lines.pop()
            lines += block("for (i = 0; i < n; i++)", fill(Scope((Index("i", "n", self.counter_type in _SIGNED),))))
        for _ in range(self.pick(1, 1, 2)):
            lines += self.nested(self.pick(0, 0, 1)) + self.loop("n", Scope(), use)
        self.may_leave = may_leave
        return block("", [*lines, f"free({name});"])

    @kind(2)
    def helper_call(self):
        if self.is_helper:
            return self.single_loop()
        helper = Writer(self.random, self.fresh(f"{self.name}_helper"), self.real, is_helper=True)
        self.helpers.append(helper.function(self.pick(1, 1, 2)))
        self.takes_negative_sizes &= helper.takes_negative_sizes
        calls = []
        for _ in range(self.pick(1, 2)):
            vectors = [self.vector() for _ in range(3)] if self.odd() else self.random.sample(self.vectors, 3)
            given = f"{self.pick('inc', '1')}, {self.pick('k', '1')}, {self.factor()}, b, {', '.join(vectors)}"
            calls.append(
                f"{self.pick('', 's += ', 't = ')}{helper.name}(d, n, m, ld, {given}, A, B, row, col, v, out);"
            )
        return calls

    @kind(3)
    def scalar_statement(self):
        name, value = self.fresh("h"), self.pick("a + b", "s", "2 * t", "s > 0 ? a : b", "n > 0 ? x[0] : 1")
        match self.random.randrange(5):
            case 0:
                self.scalars.append(name)
                return [f"real {name} = {value};"]
            case 1:
                self.vectors.append(name)
                return [f"real *{name} = {self.pick('x', 'y + 1', 'k > 0 ? y : z')};"]
            case 2:
                return [f"{{ real *{name} = x; x = y; y = {name}; }}"]
            case 3 if self.may_leave:
                return [f"if ({self.condition(Scope())}) {self.pick('return t', 'goto done')};"]
        return [self.pick(f"t = {value};", f"a = {value};", "s = 0;", "if (n > 0) y[n - 1] = s;", "c += (int)i & 7;")]

    @kind(2)
    def branch(self):
        if self.depth > 1:
            return self.single_loop()
        otherwise = block("else", self.nested(1)) if self.chance(0.4) else []
        return block(f"if ({self.condition(Scope())})", self.nested(self.pick(1, 2))) + otherwise

    @kind(2)
    def solver_steps(self):
        if self.depth:
            return self.single_loop()
        step = self.fresh("step")
        body = self.nested(self.pick(1, 2, 3)) + self.pick([], [], ["if (s > 20) break;"], [f"c += {step};"])
        if self.chance(0.3):  # A parameter that only the loop's head reads.
            return [*block(f"for (int {step} = 0; inc-- > 0; {step}++)", body), "inc = 1;"]
        return block(f"for (int {step} = 0; {step} < {self.pick('2', 'k', 'WIDTH')}; {step}++)", body)
