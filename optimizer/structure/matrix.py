"""A sparse matrix in memory, and the limits on its size."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from optimizer.structure.descriptor import MAX_ENTRIES, MAX_SIDE, Field

Ints = NDArray[np.int64]
Values = NDArray[Any]


@dataclass(frozen=True, eq=False)
class Matrix:
    csr: Any
    """A `scipy.sparse.csr_array` with sorted columns and no duplicates. A stored zero is an entry."""
    field: Field
    kind: Literal["matrix", "graph"] = "matrix"

    @staticmethod
    def of(given: Any) -> Matrix:
        """From anything that SciPy can make a sparse array of. `given` is not changed."""
        if len(shape := np.shape(given)) != 2:
            raise ValueError(f"a matrix has 2 dimensions, not {len(shape)}")
        if cause := too_large(shape[0], shape[1], getattr(given, "nnz", 0)):
            raise ValueError(cause)
        if hasattr(given, "indptr"):
            # Converting trusts the indices, and SciPy's check passes over those of a matrix without entries.
            if (np.diff(given.indptr) < 0).any():
                raise ValueError("indptr must not decrease")
            given.copy().check_format(full_check=True)
        csr = sparse.csr_array(given, copy=True)
        csr.sum_duplicates()
        return Matrix(csr, _FIELDS[csr.dtype.kind])

    @staticmethod
    def from_entries(shape: tuple[int, int], rows: Values, columns: Values, values: Values | None) -> Matrix:
        """Repeated entries are added up. Without values, every entry is 1."""
        places = (rows.astype(np.int32), columns.astype(np.int32))
        csr = sparse.coo_array((np.ones(len(rows)) if values is None else values, places), shape=shape).tocsr()
        if values is None:
            csr.data[:] = 1
        return Matrix(csr, "pattern" if values is None else _FIELDS[values.dtype.kind])

    @property
    def shape(self) -> tuple[int, int]:
        return int(self.csr.shape[0]), int(self.csr.shape[1])

    @cached_property
    def starts(self) -> Ints:
        return np.asarray(self.csr.indptr, dtype=np.int64)

    @cached_property
    def rows(self) -> Ints:
        return np.repeat(np.arange(self.shape[0], dtype=np.int64), np.diff(self.starts))

    @cached_property
    def columns(self) -> Ints:
        return np.asarray(self.csr.indices, dtype=np.int64)


_FIELDS: dict[str, Field] = {"b": "pattern", "i": "integer", "u": "integer", "f": "real", "c": "complex"}


def too_large(rows: int, columns: int, entries: int) -> str:
    """Why, or nothing."""
    if max(rows, columns) > MAX_SIDE:
        return f"{rows:,} x {columns:,} is over the limit of {MAX_SIDE:,} rows or columns"
    return f"{entries:,} entries is over the limit of {MAX_ENTRIES:,}" if entries > MAX_ENTRIES else ""
