"""A SciPy sparse matrix as a specialized `LinearOperator`."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse.linalg import LinearOperator

from optimizer.operators.kernel import SparseKernel
from optimizer.structure.matrix import Matrix


def linear_operator(matrix: Any, *, threads: int | None = None) -> LinearOperator[Any]:
    """Of a copy of `matrix`. It computes in single precision if the matrix has that, and otherwise in double.

    Raises `CompilerError` if there is no C compiler."""
    csr = (matrix if isinstance(matrix, Matrix) else Matrix.of(matrix)).csr
    real = np.float32 if csr.dtype in (np.float32, np.complex64) else np.float64
    return _Operator(csr.astype(np.result_type(real, 1j) if csr.dtype.kind == "c" else real), threads)


class _Operator(LinearOperator):
    def __init__(self, csr: Any, threads: int | None) -> None:
        super().__init__(csr.dtype, csr.shape)  # type: ignore[call-arg]
        self._csr, self._threads = csr, threads
        parts = (csr.real, csr.imag) if csr.dtype.kind == "c" else (csr,)
        self._kernels = [SparseKernel(part, threads) for part in parts]

    def _matmat(self, x: Any) -> Any:
        x = np.asarray(x)
        if x.dtype.kind == "c":
            return self._matmat(x.real) + 1j * self._matmat(x.imag)
        real, *imaginary = (kernel.times(x) for kernel in self._kernels)
        return real + 1j * imaginary[0] if imaginary else real

    _matvec = _matmat

    @cached_property
    def _mirror(self) -> _Operator:
        return _Operator(self._csr.conj().T.tocsr(), self._threads)

    def _adjoint(self) -> _Operator:
        return self._mirror

    def __reduce__(self) -> tuple[Any, ...]:
        return _Operator, (self._csr, self._threads)
