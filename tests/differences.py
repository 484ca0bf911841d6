"""Build a function beside its gradient, and compare the gradient with central differences."""

import ctypes
import re
from dataclasses import dataclass

import numpy as np

import optimizer
from optimizer.harness.programs import execute

WARNINGS = ("-Wall", "-Wextra", "-Wshadow", "-Werror")
_FENCE, _FENCES = 7777.0, 64
_RETURNING = "-DANNOPT_GRAD_FAIL(function,cause)=((void)0)"


class Rows(np.ndarray):
    """An array that is passed as pointers to its rows."""


def _argument(value, kept):
    if isinstance(value, Rows):
        rows = [_argument(row if row.ndim > 1 else np.asarray(row), kept) for row in value]
        kept.append((ctypes.c_void_p * len(rows))(*rows))
        return ctypes.cast(kept[-1], ctypes.c_void_p)
    if isinstance(value, np.ndarray):
        return ctypes.c_void_p(value.ctypes.data)
    if isinstance(value, np.float32):
        return ctypes.c_float(value)
    return ctypes.c_double(value) if isinstance(value, float) else ctypes.c_long(value or 0)


def _copies(arguments):
    return {name: value.copy() if isinstance(value, np.ndarray) else value for name, value in arguments.items()}


@dataclass
class Pair:
    made: optimizer.Gradient
    library: ctypes.CDLL
    function: str
    wrt: list[str]

    def call(self, name, values):
        routine, kept = self.library[name], []
        types = {"double": ctypes.c_double, "float": ctypes.c_float, "int": ctypes.c_int}
        routine.restype = types[self.made.prototype.split()[0]]
        return routine(*(_argument(value, kept) for value in values))

    @property
    def results(self):
        return [name.removesuffix("_adjoint") for name, _ in self.made.lengths[len(self.wrt) :]]

    def value(self, arguments, seeds):
        """The result, plus each array that is one times its adjoint."""
        own = _copies(arguments)
        result = self.call(self.function, own.values())
        total = 0.0 if self.made.prototype.startswith("int") else result
        return total + sum(float(np.sum(np.asarray(own[name], float) * seeds[name])) for name in self.results)

    def gradient(self, arguments, seeds):
        """It must fill each output, write nothing around them, and leave its arguments as they are."""
        own, given, outputs, buffers = _copies(arguments), _copies(seeds), [], []
        for like in (np.asanyarray(arguments[name]) for name in self.wrt):
            buffers.append(np.full(like.size + 2 * _FENCES, _FENCE, like.dtype))
            outputs.append(buffers[-1][_FENCES:-_FENCES].reshape(like.shape).view(type(like)))
        result = self.call(self.made.name, (*own.values(), *outputs, *given.values()))
        for buffer in buffers:
            assert (buffer[:_FENCES] == _FENCE).all()
            assert (buffer[-_FENCES:] == _FENCE).all()
        for before, after in ((arguments, own), (seeds, given)):
            for name, value in before.items():
                np.testing.assert_array_equal(after[name], value)
        return result, outputs

    def check(self, *, tolerance=1e-6, step=1e-5, **arguments):
        """The arguments are in the function's order. Large arrays are moved in a few random directions."""
        random = np.random.default_rng(1)
        like = {name: arguments[name] for name in self.results}
        seeds = {n: random.uniform(-1, 1, each.shape).astype(each.dtype).view(type(each)) for n, each in like.items()}
        result, outputs = self.gradient(arguments, seeds)
        expected = 0 if self.made.prototype.startswith("int") else self.call(self.function, _copies(arguments).values())
        np.testing.assert_allclose(result, expected, rtol=tolerance, atol=tolerance)
        for name, output in zip(self.wrt, outputs, strict=True):
            value, size = arguments[name], output.size
            directions = np.eye(size) if size <= 40 else random.uniform(-1, 1, (6, size))
            found, wanted = [], []
            for direction in directions:
                moves = (np.asanyarray(value) + each * direction.reshape(output.shape) for each in (step, -step))
                moved = [each.astype(output.dtype) if output.ndim else type(value)(each) for each in moves]
                ahead, behind = (self.value(arguments | {name: each}, seeds) for each in moved)
                wanted.append((ahead - behind) / (2 * step))
                found.append(float(np.asarray(output).ravel() @ direction))
            scale = max(1.0, *map(abs, wanted), 0.0)
            np.testing.assert_allclose(found, wanted, rtol=0, atol=tolerance * scale, err_msg=name, equal_nan=False)
        return outputs


def differentiated(source, function, wrt, *, libraries=(), compiler="gcc", level="-O1", **options):
    """`source` is a path. The gradient is compiled in a folder of its own, where the source's headers are not."""
    made = optimizer.generate_gradient(source, function, wrt.split(","), **options)
    folder = source.parent / f"built{len(list(source.parent.iterdir()))}"
    folder.mkdir()
    (folder / "gradient.c").write_text(made.text)
    own = [compiler, level, "-fPIC", "-fopenmp", *WARNINGS, _RETURNING]
    execute([*own, "-c", folder / "gradient.c", "-o", folder / "gradient.o"])
    linked = [source, folder / "gradient.o", *libraries, "-lm", "-o", folder / "pair.so"]
    execute([compiler, "-shared", "-fPIC", "-fopenmp", "-Wl,--no-undefined", *options.get("flags", ()), *linked])
    return Pair(made, ctypes.CDLL(str(folder / "pair.so")), function, re.findall(r"[^,]+", wrt))
