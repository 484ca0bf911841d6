"""Read a matrix or its descriptor, and write a matrix. A file's suffix says what it is."""

from __future__ import annotations

import gzip
import io
from pathlib import Path

from scipy import sparse
from scipy.io import mmwrite

from optimizer.archives import reading_archive
from optimizer.files import write
from optimizer.structure.descriptor import MAX_ENTRIES
from optimizer.structure.edges import read_edges
from optimizer.structure.market import is_banner, read_market
from optimizer.structure.matrix import Matrix
from optimizer.structure.table import Table

_MOST_BYTES = 40 * MAX_ENTRIES


def read_matrix(path: Path | str) -> Matrix:
    """Matrix Market or an edge list, either of which may be gzipped, or SciPy's `.npz`. Raises `InputError`."""
    path = Path(path)
    if path.suffix.lower() == ".npz":
        return _read_npz(path)
    table = Table(path)
    first = next((line for _, line in table.lines() if line.strip()), "")
    is_market = is_banner(first) or path.name.lower().removesuffix(".gz").endswith((".mtx", ".mm"))
    return read_market(table) if is_market else read_edges(table)


def _read_npz(path: Path) -> Matrix:
    with reading_archive(path, "a matrix of `scipy.sparse.save_npz`", _MOST_BYTES):
        return Matrix.of(sparse.load_npz(path))


def write_matrix(matrix: Matrix, path: Path) -> None:
    """As `.npz` if the name says so, and otherwise as Matrix Market."""
    stream, suffix = io.BytesIO(), path.suffix.lower()
    if suffix == ".npz":
        sparse.save_npz(stream, matrix.csr)
    else:
        mmwrite(stream, matrix.csr, field=matrix.field, symmetry="general")
    write(path, gzip.compress(stream.getvalue(), 6, mtime=0) if suffix == ".gz" else stream.getvalue())
