"""One real matrix, copied and bound to its compiled products."""

from __future__ import annotations

import weakref
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optimizer.operators.compiled import library
from optimizer.structure.matrix import Matrix


def arrays(matrix: Matrix) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """`starts`, `columns` and `values`. The limits on a `Matrix` let its indices fit an `int`."""
    csr = matrix.csr
    return np.array(csr.indptr, dtype=np.int32), np.array(csr.indices, dtype=np.int32), np.array(csr.data)


def checked_threads(threads: int | None) -> int:
    """0 stands for OpenMP's own setting."""
    if threads is not None and threads < 1:
        raise ValueError(f"threads must be at least 1, not {threads}")
    return int(threads or 0)


class SparseKernel:
    def __init__(self, given: Any, threads: int | None) -> None:
        """`given` holds `float32` or `float64`."""
        matrix = Matrix.of(given)
        self.shape, self.dtype, self._threads = matrix.shape, matrix.csr.dtype, checked_threads(threads)
        self.library = library("products", matrix, is_constant=True)
        self.arrays = arrays(matrix)
        # Another matrix may come to lie at the same addresses.
        weakref.finalize(self, self.library.call, "release", *self.arrays).atexit = False

    def times(self, given: Any) -> NDArray[Any]:
        """By a vector, or by a block with a row for each column of the matrix."""
        x = np.require(given, self.dtype, ("C", "A"))
        if x.ndim not in (1, 2) or len(x) != self.shape[1]:
            raise ValueError(f"cannot multiply a matrix of shape {self.shape} by an array of shape {x.shape}")
        y = np.empty((self.shape[0], *x.shape[1:]), self.dtype)
        if x.ndim == 1 or x.shape[1] == 1:
            self.library.call("by_vector", self._threads, self.shape[0], *self.arrays, x, y)
        else:
            self.library.call("by_block", self._threads, self.shape[0], *self.arrays, x.shape[1], x, y)
        return y
