"""Matrix Market files: coordinate and array, in every field and symmetry."""

from __future__ import annotations

from collections.abc import Callable
from typing import NoReturn

import numpy as np

from optimizer.errors import InputError
from optimizer.structure.matrix import Ints, Matrix, Values, too_large
from optimizer.structure.table import Column, Table, fields, separator_of

_VALUES = {
    "real": [Column("value", np.float64)],
    "double": [Column("value", np.float64)],
    "integer": [Column("value", np.int64)],
    "unsigned-integer": [Column("value", np.int64)],
    "complex": [Column("real part", np.float64), Column("imaginary part", np.float64)],
    "pattern": [],
}
_MIRRORS: dict[str, Callable[[Values], Values]] = {
    "symmetric": np.positive,
    "skew-symmetric": np.negative,
    "hermitian": np.conjugate,
}
_BANNER = {
    "object": ["matrix"],
    "format": ["coordinate", "array"],
    "field": list(_VALUES),
    "symmetry": ["general", *_MIRRORS],
}
_PLACE = [Column("row", np.int64), Column("column", np.int64)]


def is_banner(line: str) -> bool:
    return line.strip().lower().lstrip("%").startswith("matrixmarket")


def read_market(table: Table) -> Matrix:
    return _Reader(table).matrix()


class _Reader:
    def __init__(self, table: Table) -> None:
        self._table = table
        number, banner = next(((n, line) for n, line in table.lines() if line.strip()), (1, ""))
        if not is_banner(banner):
            self._fail(number, "expected a banner such as `%%MatrixMarket matrix coordinate real general`")
        words = banner.lower().split()[1:]
        for at, (name, choices) in enumerate(_BANNER.items()):
            if at >= len(words) or words[at] not in choices:
                found = f"is `{words[at][:40]}`" if at < len(words) else "is missing"
                self._fail(number, f"the banner's {name} {found}; the choices are {', '.join(choices)}")
        self._is_array, self._field, self._symmetry = words[1] == "array", words[2], words[3]
        if self._field == "pattern" and (self._is_array or self._symmetry == "skew-symmetric"):
            self._fail(number, "a pattern has no values, so it can be neither an array nor skew-symmetric")
        self._start, self._shape, self._count = self._sizes(number + 1)

    def matrix(self) -> Matrix:
        table, wanted = self._table, ([] if self._is_array else _PLACE) + _VALUES[self._field]
        _, first = next(table.records(self._start), (0, ""))
        found = table.read(self._start, wanted, separator_of(first))
        if len(found[0]) < self._count:
            self._fail(table.last_line, f"the file ends after {len(found[0]):,} of its {self._count:,} entries")
        if len(found[0]) > self._count:
            self._fail_at(self._count, f"line {self._start - 1} announces only {self._count:,} entries")
        rows, columns = self._all_places() if self._is_array else self._places(found.pop(0), found.pop(0))
        values = None if not found else found[0] if len(found) == 1 else np.stack(found, 1).view(np.complex128)[:, 0]
        if self._is_array and values is not None:
            rows, columns, values = (each[values != 0] for each in (rows, columns, values))
        if self._symmetry in _MIRRORS:
            self._check_half(rows, columns, values)
            off = rows != columns
            rows, columns = np.concatenate([rows, columns[off]]), np.concatenate([columns, rows[off]])
            values = None if values is None else np.concatenate([values, _MIRRORS[self._symmetry](values[off])])
        return Matrix.from_entries(self._shape, rows, columns, values)

    def _sizes(self, start: int) -> tuple[int, tuple[int, int], int]:
        """The first line of entries, the shape, and the number of entries."""
        names = ["rows", "columns"] + ["entries"] * (not self._is_array)
        number, line = next(self._table.records(start), None) or (self._table.last_line, "")
        words = fields(line.partition("#")[0], separator_of(line)) if line else []
        if len(words) != len(names) or not all(word.isdecimal() and len(word) < 20 for word in words):
            self._fail(number, f"expected {len(names)} whole numbers: {', '.join(names)}")
        rows, columns, *counts = map(int, words)
        if self._symmetry in _MIRRORS and rows != columns:
            self._fail(number, f"a {self._symmetry} matrix must be square, and this one is {rows} x {columns}")
        half = rows * (rows + (-1 if self._symmetry == "skew-symmetric" else 1)) // 2
        count = counts[0] if counts else half if self._symmetry in _MIRRORS else rows * columns
        if cause := too_large(rows, columns, count):
            self._fail(number, cause)
        return number + 1, (rows, columns), count

    def _places(self, rows: Ints, columns: Ints) -> tuple[Ints, Ints]:
        outside = (rows < 1) | (rows > self._shape[0]) | (columns < 1) | (columns > self._shape[1])
        for at in np.flatnonzero(outside)[:1]:
            hint = "; Matrix Market counts from 1" if 0 in (rows[at], columns[at]) else ""
            self._fail_at(at, f"({rows[at]}, {columns[at]}) lies outside {self._shape[0]} x {self._shape[1]}{hint}")
        return rows - 1, columns - 1

    def _all_places(self) -> tuple[Ints, Ints]:
        """Column by column."""
        if self._symmetry in _MIRRORS:
            columns, rows = np.triu_indices(self._shape[0], self._symmetry == "skew-symmetric")
        else:
            columns, rows = np.divmod(np.arange(self._count), max(self._shape[0], 1))
        return rows, columns

    def _check_half(self, rows: Ints, columns: Ints, values: Values | None) -> None:
        if values is not None and not self._is_array:
            is_bad = (rows == columns) & (values != _MIRRORS[self._symmetry](values)) & ~np.isnan(values)
            for at in np.flatnonzero(is_bad)[:1]:
                self._fail_at(at, f"a {self._symmetry} matrix cannot have {values[at]} on its diagonal")
        above, below = rows < columns, rows > columns
        if above.any() and below.any():
            side = self._shape[0]
            for at in np.flatnonzero(above & np.isin(columns * side + rows, (rows * side + columns)[below]))[:1]:
                cause = f"({rows[at] + 1}, {columns[at] + 1}) and its mirror image are both listed"
                self._fail_at(at, f"{cause}; a {self._symmetry} file holds one, and a general file both")

    def _fail_at(self, entry: int, cause: str) -> NoReturn:
        self._fail(self._table.line_of(int(entry), self._start), cause)

    def _fail(self, line: int, cause: str) -> NoReturn:
        raise InputError(self._table.path, line, cause)
