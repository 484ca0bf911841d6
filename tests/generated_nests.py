"""Random functions of the nests that tiling is for: products, sweeps in time, chains of stages, and selections.

They keep to the memory that `generated.py` describes. Here `B` also serves as a grid of `m` rows of `n`.
"""

from __future__ import annotations

from generated import Kernel, Writer, block, head_of


def kernel(random, name, real):
    writer = NestWriter(random, name, real)
    text = writer.function(writer.pick(1, 1, 2))
    return Kernel(name, writer.head, text, "cblas_" in text, takes_negative_sizes=False)


def over(index, stop, body, start="0"):
    return block(f"for (int {index} = {start}; {index} < {stop}; {index}++)", body)


class NestWriter(Writer):
    def __init__(self, random, name, real):
        super().__init__(random, name, real)
        self.head = head_of(name, "int")

    def statements(self, count):
        kinds = (self.product, self.product, self.steps, self.steps, self.steps, self.line_steps, self.stages)
        kinds += (self.plane_steps, self.colour_steps, self.substitution, self.member_steps, self.batch, self.stages)
        kinds += (self.selection, self.nearest, self.work_array, self.window, self.small_products, self.recurrence)
        kinds += (self.patches, self.diffusion, self.corners, self.cases, self.step_array, self.planes)
        return [line for _ in range(count) for line in block("if (n > 0 && m > 0)", self.pick(*kinds)())]

    def product(self):
        """Of the left part of `A` and the upper part of `B`, into a new array whose elements are then used."""
        depth = self.pick("MIN(n, 700)", "MIN(n, 700)", "MIN(n, 33)")
        left = self.pick("A[i * ld + l]", "A[i * ld + l]", "a * A[i * ld + l]", "B[l * m + i]", "A[i * ld + l] * x[l]")
        right = self.pick("B[l * m + j]", "B[l * m + j]", "A[j * ld + l]", "(B[l * m + j] - y[j])")
        term = self.pick(
            f"{left} * {right}", f"{left} * {right}", f"square({left} - {right})", f"fabs({left}) * {right}"
        )
        start, stop = self.pick(("0", "m"), ("0", "m"), ("0", "m"), ("i", "m"), ("0", "i + 1"))
        place, first = "C[i * m + j]", self.pick("0", "0", "z[j]", "b * C[i * m + j]")
        finish = self.pick([], [], [f"{place} = {place} > 0 ? {place} : b;"], [f"{place} += y[i];"])
        match self.random.randrange(4):
            case 0:
                total = [f"real r = {first};", *over("l", depth, [f"r += {term};"]), f"{place} = r;"]
                rows = over("j", stop, [*total, *finish], start)
            case 1:
                rows = over(
                    "j", stop, [f"{place} = {first};", *over("l", depth, [f"{place} += {term};"]), *finish], start
                )
            case 2:
                rows = over("l", depth, over("j", stop, [f"{place} += {term};"], start))
                rows = [*over("j", stop, [f"{place} = {first};"], start), *rows, *over("j", stop, finish, start)]
            case _:
                total = ["real r = 0;", *over("l", depth, [f"r += {term};"]), "if (r < best) { best = r; at = j; }"]
                rows = ["real best = 1e9;", "int at = 0;", *over("j", stop, total, start), "v[i] = at;", "s += best;"]
        rows += self.pick([], [], [], ["x[i] += 1;"], ["t += C[i * m];"])
        use = over("i", "m", over("j", "m", ["z[j] += C[i * m + j] * (i % 3);"]))
        return ["real *C = calloc(m * m, sizeof *C);", *over("i", "m", rows), "out[7] += C[0];", *use, "free(C);"]

    def neighbours(self, grid, *, reach=1):
        def one():
            down, across = (self.random.randint(-reach, reach) for _ in range(2))
            return f"{grid}[(i + {down}) * n + j + {across}]"

        terms = [f"{self.pick('+', '-')} {one()}" for _ in range(self.pick(2, 3, 4))]
        return f"({one()} {' '.join(terms)}) * (real)0.25"

    def sweep(self, target, source):
        reach = self.pick(1, 1, 2)
        assignment = f"{target}[i * n + j] {self.pick('=', '=', '-=')} {self.neighbours(source, reach=reach)};"
        if self.chance(0.25):
            up, left, right = self.pick(
                ("(i == 0 ? 0 : i - 1)", "(j > 0 ? j - 1 : j)", "(j == n - 1 ? j : j + 1)"),
                ("MIN(i + 2, m - 1)", "(j < 2 ? 0 : j - 2)", "MIN(j + 1, n - 1)"),
                ("(i + 1) % m", "(j + n - 1) % n", "(j + 1) % n"),
                ("i", "(j == 0 ? n - 1 : j - 1)", "(j + 1 < n ? j + 1 : 0)"),
            )
            value = f"({source}[{up} * n + {left}] - {source}[i * n + {right}]) / 2"
            return over("i", "m", over("j", "n", [f"{target}[i * n + j] = {value};"]))
        if self.chance(0.2):
            inside = f"i >= {reach} && i < m - {reach} && j >= {reach} && j < n - {reach}"
            return over("i", "m", over("j", "n", [f"if ({inside}) {assignment}", f"else {target}[i * n + j] = a;"]))
        low, high = (reach + self.pick(0, 0, 1) for _ in range(2))
        return over("i", f"m - {high}", over("j", f"n - {reach}", [assignment], str(reach)), str(low))

    def boundary(self, grid):
        return self.pick(
            [],
            [],
            over("j", "n", [f"{grid}[j] = x[step & 3];"]),
            over("j", "n", [f"{grid}[(m - 1) * n + j] = {grid}[(m - 2) * n + j];"]),
            over("j", "n", [f"{grid}[j] = {grid}[(m - 1) * n + j];"]),
            over("j", "n", [f"{grid}[j] = {grid}[n + j];", f"{grid}[(m - 1) * n + j] = {grid}[(m - 2) * n + j];"]),
            over("i", "m", [f"{grid}[i * n] = {grid}[i * n + n - 1];"]),
            [f"{grid}[m / 2 * n + n / 2] += x[step & 3];"],
        )

    def steps(self):
        copy = over("i", "m", over("j", "n", ["p[i * n + j] = q[i * n + j];"]))
        copy = self.pick(copy, ["memcpy(p, q, sizeof *p * n * m);"])
        body = self.pick(
            [*self.sweep("q", "p"), *self.boundary("q"), "real *old = p; p = q; q = old;"],
            [*self.boundary("p"), *self.sweep("q", "p"), *self.sweep("p", "q")],
            [*self.sweep("q", "p"), *copy, *self.boundary("p")],
            [*self.sweep("p", "p"), *self.boundary("p")],
            [*self.sweep("p", "p"), *self.sweep("q", "p")],
        )
        loop = over("step", self.pick("k + 2", "7", "k * k + 9"), body)
        if self.chance(0.3):
            loop = ["int left = k + 5, step = 1;", *block(self.pick("while (left--)", "while (left-- > 0)"), body)]
        return ["real *p = A, *q = B;", *loop, "t += p[0];"]

    def member_steps(self):
        sweep = over("i", "n - 1", ["d->w[i] = (d->x[i - 1] - d->x[i + 1]) / 2;"], "1")
        swap = self.pick(["real *old = d->x; d->x = d->w; d->w = old;"], ["real *old = d->w; d->w = z; z = old;"])
        leave = self.pick([], [], ["if (step == k) return t;"])
        return [*over("step", "k + 5", [*sweep, *leave, *swap]), '__asm__("");', "t += d->x[0] - 2 * d->w[0];"]

    def plane_steps(self):
        old, new, flip = self.pick(("step % 2", "(step + 1) % 2", []), ("side", "1 - side", ["side = 1 - side;"]))
        sweep = self.sweep("NEW", "OLD")
        sweep = [
            line.replace("NEW[", f"G[({new}) * n * m + ").replace("OLD[", f"G[({old}) * n * m + ") for line in sweep
        ]
        first = ["real *G = malloc(2 * n * m * sizeof *G);", *over("i", "2 * n * m", ["G[i] = B[i / 2];"])]
        last = [*over("i", "n * m", ["B[i] = G[i] - G[n * m + i];"]), "free(G);"]
        apart = '__asm__("");'
        return [*first, apart, "int side = 0;", *over("step", "k + 6", [*sweep, *flip]), apart, "c += side;", *last]

    def colour_steps(self):
        update = [f"A[i * n + j] = {self.neighbours('A')};"]
        rows = over("i", "m - 1", block("for (int j = 1 + (i + colour) % 2; j < n - 1; j += 2)", update), "1")
        return over("step", "k + 4", over("colour", "2", rows))

    def line_steps(self):
        def sweep(target, source):
            shift, other = self.pick(1, 2), self.pick(-2, -1, 0)
            return over("i", "n - 2", [f"{target}[i] = ({source}[i + {shift}] - {source}[i + {other}]) / 2;"], "2")

        rotation = "real *old = p; p = q; q = r; r = old;"
        body = self.pick([*sweep("q", "p"), *sweep("p", "q")], [*sweep("r", "q"), rotation], sweep("p", "p"))
        return ["real *p = x, *q = y, *r = z;", *over("step", "k * k + 5", body), "t += p[0] + q[0] * 2 - r[0];"]

    def stages(self):
        def stage(target, source):
            inside = "i > 0 && i < m - 1 && j > 0 && j < n - 1"
            value = f"{inside} ? {self.neighbours(source)} : {self.pick('b', f'{source}[i * n + j]')}"
            return over("i", "m", over("j", "n", [f"{target}[i * n + j] = {value};"]))

        last = self.pick(stage("B", "w"), stage("A", "w"), over("i", "m", over("j", "n", ["s += w[i * n + j];"])))
        arrays = "real *f = malloc(n * m * sizeof *f), *w = malloc(n * m * sizeof *w);"
        if self.chance(0.4):
            last = over("i", "m * n", ["B[i] -= w[i];"])
        return [arrays, *stage("f", "A"), *stage("w", "f"), *last, "free(f);", "free(w);"]

    def selection(self):
        is_nest = self.chance(0.4)
        place = "A[i * ld + j]" if is_nest else "x[j]"
        value, op = self.pick(place, f"fabs({place} - y[j])", f"{place} * y[j]", f"{place} / y[j]"), self.pick("<", ">")
        step = self.pick(
            f"if (e {op} t) t = e;",
            f"if (t {op} e) {{ t = e; c = j; }}",
            f"if (e {op}= t) {{ t = e; c = j; }}",
            f"if (z[j] > 0 && e {op} t) {{ c = j + k; t = e; }}",
            f"if (z[j] > 0) if (e {op} t) {{ c = j + k; t = e; }}",
            f"t = e {op} t ? e : t;",
            f"t = t {op} e ? t : e;",
            f"t = {self.pick('fmax', 'fmin')}{'f' * (self.real == 'float')}(t, e);",
        )
        loop = over("j", "n", [f"real e = {value};", step, *self.pick([], ["z[j] = e * e - square(e + a);"])])
        return [*over("j", "n", ["y[j] += a * x[j];"]), *(over("i", "m", loop) if is_nest else loop)]

    def nearest(self):
        distance = over("l", "MIN(n, 40)", ["e += square(A[i * ld + l] - x[j + l]);"])
        search = over("j", "MIN(m, 21)", ["real e = 0;", *distance, "if (e < best) { best = e; at = j; }"])
        labels = over("i", "m", ["real best = 1e9;", "int at = 0;", *search, "v[i] = at;"])
        return [*labels, *over("i", "m", ["z[v[i]] += 1;", *over("l", "2", ["y[v[i] * 2 + l] += A[i * ld];"])])]

    def work_array(self):
        name = self.pick("w", "z")
        fill = over("j", self.pick("n", "n", "n - (i & 1)"), [f"{name}[j] = A[i * ld + j] * a - x[j];"])
        use = over("j", "n", [f"A[i * ld + j] = {name}[{self.pick('n - 1 - j', 'j / 2')}] + {name}[j];"])
        return ["real *w = calloc(n, sizeof *w);", *over("i", "m", [*fill, *use]), "free(w);"]

    def window(self):
        taps = over("l", self.pick("WIDTH", "k + 2", "MIN(m, 9)"), [f"r += y[l] * x[j {self.pick('+', '-')} l];"])
        if self.chance(0.4):
            taps = over("l", "3", ["if (j + l < 0 || j + l >= n) continue;", "r += y[l] * x[j + l];"], "-2")
        return over("j", "n", ["real r = b;", *taps, f"z[j] {self.pick('=', '+=')} {self.pick('r', 'clip(r, 9)')};"])

    def small_products(self):
        size = self.pick("WIDTH", "4", "6", "8", "16")
        term = f"x[{self.pick(f'l * {size} + j', f'j * {size} + l')} - 16 * {size}] * A[i * ld + l];"
        product = self.pick(
            over("j", size, ["w[j] = 0;", *over("l", size, [f"w[j] += {term}"])]),
            [*over("j", size, ["w[j] = a;"]), *over("l", size, over("j", size, [f"w[j] += {term}"]))],
        )
        rows = over("i", "m", [*product, *over("j", size, ["A[i * ld + j] = w[j] - b;"])])
        return block(f"if (n >= 6 * {size})", ["real w[16];", *rows])

    def batch(self):
        at = "(e * size + {}) * size + {}".format
        term = f"C[{at('i', 'j')}] += B[{at('i', 'l')} - e] * x[{self.pick('l * size + j', 'j * size + l')}];"
        product = over("i", "size", over("j", "size", over("l", "size", [term])))
        first = ["const int size = k * k + 2 + (n > 300) * 16;", "real *C = calloc(m * size * size, sizeof *C);"]
        first.append("const int count = MIN(m, m * n / (size * size));")
        last = [*over("i", "m * size * size", ["z[i % m] += C[i];"]), "free(C);"]
        nest = over("e", "count", product)
        return block("if (n * 3 >= (k * k + 2) * (k * k + 2) && n < 400)", [*first, *nest, '__asm__("");', *last])

    def substitution(self):
        other = self.pick("x[l]", "x[l]", "x[l + 1]", "y[l]", "x[j - 1 - l]")
        place, last = self.pick("x[j]", "e"), self.pick([], ["y[j] -= x[j];"], ["y[0] = x[j];"])
        terms = over("l", self.pick("j", "j + 1", "j - 2"), [f"{place} -= A[j * ld + l] * {other} / 8;"])
        return over("j", "MIN(n, m)", ["real e = z[j];", *terms, f"x[j] = {place} / 2;", *last])

    def recurrence(self):
        place = self.pick("A[i * ld + j]", "B[j * m + i]")
        step = [f"e = e / 2 - {place};", f"{place} = {self.pick('e', 'e * e / (1 + e * e) + sin(e)')};"]
        return over("i", "m", ["real e = y[i];", *over("j", "n", step), "z[i] = e;"])

    def patches(self):
        """Windows of a padded line, as for a convolution that is done as a product."""
        at = f"j {self.pick('* (k + 3)', '* 2', '', '* -1 + n')} + i % (k + 3) - {self.pick('2', 'inc')}"
        store = self.pick(
            "B[i * n + j] = at >= 0 && at < n && i != 2 ? x[at] : b;",
            "if (at < 0 || i < k || at >= m) B[i * n + j] = b; else B[i * n + j] += x[at];",
            "if (at > 3 && at <= n) s += x[at]; else t -= y[j];",
        )
        rows = over("i", "m", over("j", "n", [f"int at = {at};", store], self.pick("0", "1")))
        return over("e", "k + 1", rows) if self.chance(0.2) else rows

    def diffusion(self):
        """Its neighbours are in index arrays, and its last stage overwrites what its first reads."""
        below = self.pick(
            [*over("i", "m", ["below[i] = i + 1;"]), "below[m - 1] = m - 1;"],
            over("i", "m", ["below[i] = (i + 1) % m;"]),
            [*over("i", "m", ["below[i] = MIN(i + 1, m - 1);"]), "{ int *other = below; if (k > 1) *other = 0; }"],
        )
        west = ["west[0] = 0;", *over("j", "n", ["west[j] = j - 1;"], "1")]
        first = ["f[i * n + j] = B[below[i] * n + j] - B[i * n + west[j]];", "w[i * n + j] = clip(f[i * n + j], 2);"]
        last = [f"B[i * n + j] {self.pick('=', '+=')} (w[below[i] * n + j] - f[i * n + west[j]]) / 4;"]
        sweeps = [*over("i", "m", over("j", "n", first)), *over("i", "m", over("j", "n", last))]
        arrays = ["real *f = malloc(n * m * sizeof *f), *w = malloc(n * m * sizeof *w);"]
        arrays += ["int *below = malloc(m * sizeof *below), *west = malloc(n * sizeof *west);"]
        steps = over("step", "k + 1", sweeps) if self.chance(0.5) else sweeps
        return [*arrays, *below, *west, '__asm__("");', *steps, "free(f), free(w), free(below), free(west);"]

    def corners(self):
        size = self.pick("WIDTH", "4", "8")
        node = self.pick("j + l", "4 * j + l % 4", "2 * j + l % 2 + 3", "3 * j + l % 2")
        gather = over("l", size, [f"p[l] = x[col[{node}]] - {self.pick('a', 'y[j]')};"])
        mix = over("l", size, [f"q[l] = p[l] * p[(l + 1) % {size}] - p[0];", *self.pick([], ["if (k) p[l] += 1;"])])
        total = over("l", size, [self.pick("r += q[l] * p[l];", "s += q[l];", "if (q[l] > r) r = q[l];")])
        arrays = [f"real p[{size}], q[{size}];"]
        body = ["real r = 0;", *gather, *mix, *total, "z[j] = sqrt(fabs(r)) + q[1];"]
        return [*arrays, *over("j", "n", body)] if self.chance(0.3) else over("j", "n", [*arrays, *body])

    def cases(self):
        actions = ["y[j] += x[j]; break;", "{ y[j] = clip(x[j], 2); break; }", "continue;", "s += x[j]; break;"]
        labels = ["case 0:", "case 1: case -1:", "case 2:", self.pick("default:", "case WIDTH:")]
        cases = map(" ".join, zip(self.random.sample(labels, 4), self.random.sample(actions, 4), strict=True))
        return over("j", "n", [*block(f"switch ({self.pick('k', 'k', 'inc + k', 'col[j] & 3')})", cases), "z[j] += 1;"])

    def step_array(self):
        new = self.pick("calloc(n, sizeof *w)", "calloc(sizeof(real), n + step)")
        uses = [*over("j", "n", ["w[j] += x[j] * a;"]), *over("j", "n", [f"y[j] -= w[{self.pick('j', 'j / 2')}];"])]
        return over("step", "k + 1", [f"real *w = {new};", *uses, "if (w) free(w);"])

    def planes(self):
        """A few images, whose size is a product, and of which a condition may choose the source."""
        size, source = (
            self.pick("h * w", "h * w", "h * w - 1", "h * w + 1"),
            self.pick("x", "(k ? x : y)", "(k ? x : B)"),
        )
        term = self.pick(f"{source}[i]", f"{source}[j / w] * z[j % h]", "z[(e + i) / h]")
        nest = over("e", "2", over("i", "m / 2", over("j", size, [f"B[(e * (m / 2) + i) * h * w + j] += {term};"])))
        return block("if (n > 4)", ["const int h = k * k % 3 + 1, w = n / h;", '__asm__("");', *nest])
