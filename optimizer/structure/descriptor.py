"""The format of a structure descriptor. docs/descriptors.md describes it for users."""

from __future__ import annotations

import json
from collections.abc import Iterator
from math import prod
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import pydantic
import yaml

from optimizer.errors import InputError
from optimizer.yamlfile import Strict, load

MAX_SIDE = 100_000_000
MAX_ENTRIES = 200_000_000

Field = Literal["real", "integer", "complex", "pattern"]
Symmetry = Literal["general", "structural", "symmetric", "skew-symmetric", "hermitian"]
Index = Annotated[int, pydantic.Field(ge=0, le=MAX_SIDE, strict=True)]
Count = Annotated[int, pydantic.Field(ge=0, le=MAX_ENTRIES, strict=True)]
Offset = Annotated[int, pydantic.Field(ge=-MAX_SIDE, le=MAX_SIDE, strict=True)]
Size = Annotated[int, pydantic.Field(ge=1, le=MAX_SIDE, strict=True)]
Row = Annotated[int, pydantic.Field(ge=0, le=MAX_SIDE)]
"""As a key, which YAML files give as text."""
Range = tuple[Index, Index]
Keys = tuple[str | int, ...]


class Diagonal(Strict):
    """Entries whose column less their row is `offset`. Without `nonzeros`, it is full."""

    offset: Offset
    nonzeros: Count | None = None


class Blocks(Strict):
    """The entries lie in blocks of this shape, of whose places they take the share `fill`."""

    shape: tuple[Annotated[int, pydantic.Field(ge=1, le=64)], Annotated[int, pydantic.Field(ge=1, le=64)]]
    fill: float = pydantic.Field(default=1, gt=0, le=1)


class Lengths(Strict):
    """This many rows have between `least` and `most` entries."""

    least: Index
    most: Index
    rows: Index


class Cluster(Strict):
    """A rectangle that is much denser than what is around it."""

    rows: Range
    columns: Range
    nonzeros: Count


class Repeat(Strict):
    """So many copies, each `step` rows and columns after the last."""

    times: Size
    step: tuple[Offset, Offset]


class Piece(Strict):
    """The entry `at`, repeated by the first of `repeat`, all that by the second, and so on."""

    at: tuple[Index, Index]
    repeat: tuple[Repeat, ...] = pydantic.Field(default=(), max_length=8)

    @property
    def size(self) -> int:
        return prod(each.times for each in self.repeat)


class Part(Strict):
    """A rectangle of the matrix. Ranges start at 0 and leave out their end; every place is the whole matrix's."""

    name: str = ""
    rows: Range | None = pydantic.Field(default=None, description="By default, those of the part around it.")
    columns: Range | None = pydantic.Field(default=None, description="By default, those of the part around it.")
    nonzeros: Count | None = pydantic.Field(default=None, description="By default, as many as the other keys imply.")
    band: tuple[Offset, Offset] | None = pydantic.Field(default=None, description="The least and greatest offset.")
    diagonals: tuple[Diagonal, ...] = ()
    blocks: Blocks | None = None
    row_lengths: tuple[Lengths, ...] = ()
    clusters: tuple[Cluster, ...] = ()
    pieces: tuple[Piece, ...] = ()
    parts: tuple[Part, ...] = pydantic.Field(default=(), description="They do not overlap, and hold all its entries.")


class Descriptor(Part):
    """The structure of a sparse matrix or a graph, exactly or approximately."""

    format: Literal[1]
    shape: tuple[Index, Index]
    kind: Literal["matrix", "graph"] = "matrix"
    field: Field = "real"
    symmetry: Symmetry = "general"
    exact: bool = pydantic.Field(default=False, description="Whether `pieces` and `entries` list every entry.")
    constant: bool = pydantic.Field(
        default=False, description="A promise that no entry or value changes while the program runs."
    )
    entries: dict[Row, tuple[Index, ...]] = pydantic.Field(
        default_factory=dict, description="For each row, the columns of its entries that are in no piece."
    )


def is_descriptor(path: Path) -> bool:
    return path.suffix.lower() in (".yaml", ".yml")


def load_descriptor(path: Path | str) -> Descriptor:
    """Raises `InputError`, with the line, for every fault of the file."""
    document = load(Path(path), Descriptor)
    for keys, cause in faults(document.value):
        raise InputError(path, document.line(*keys), cause)
    return document.value


def descriptor_yaml(descriptor: Descriptor) -> str:
    values = descriptor.model_dump(mode="json", exclude_defaults=True)
    if descriptor.entries:
        values["entries"] = {row: list(columns) for row, columns in descriptor.entries.items()}
    first = ("format", "name", "kind", "shape", "field", "symmetry", "exact", "constant")
    values = {key: values[key] for key in first if key in values} | values
    return yaml.dump(_in_lines(values), Dumper=_Dumper, sort_keys=False, default_flow_style=None, width=120)


def descriptor_schema() -> str:
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **Descriptor.model_json_schema()}
    return json.dumps(schema, indent=1) + "\n"


class _Line(dict[str, Any]):
    """A mapping that is written on one line."""


class _Dumper(yaml.CSafeDumper):
    pass


_Dumper.add_representer(_Line, lambda dumper, value: dumper.represent_mapping("tag:yaml.org,2002:map", value, True))


def _in_lines(part: dict[str, Any]) -> dict[str, Any]:
    changed: dict[str, Any] = {key: list(map(_Line, part[key])) for key in ("pieces", "clusters") if key in part}
    changed |= {"parts": list(map(_in_lines, part["parts"]))} if "parts" in part else {}
    return part | changed | ({"blocks": _Line(part["blocks"])} if "blocks" in part else {})


def placed(part: Part, rows: Range, columns: Range, keys: Keys = ()) -> Iterator[tuple[Part, Range, Range, Keys]]:
    """The part and all within it, outer ones first, with their ranges."""
    rows, columns = part.rows or rows, part.columns or columns
    yield part, rows, columns, keys
    for at, inner in enumerate(part.parts):
        yield from placed(inner, rows, columns, (*keys, "parts", at))


def all_parts(whole: Descriptor) -> list[tuple[Part, Range, Range, Keys]]:
    return list(placed(whole, (0, whole.shape[0]), (0, whole.shape[1])))


def diagonal_rows(offset: int, rows: Range, columns: Range) -> range:
    return range(max(rows[0], columns[0] - offset), min(rows[1], columns[1] - offset))


def faults(whole: Descriptor) -> Iterator[tuple[Keys, str]]:
    """Where the descriptor contradicts itself."""
    height, width = whole.shape
    if (whole.symmetry != "general" or whole.kind == "graph") and height != width:
        yield ("shape",), f"a {'graph' if whole.kind == 'graph' else 'matrix with a symmetry'} must be square"
    if not (_within(whole.rows or (0, 0), (0, height)) and _within(whole.columns or (0, 0), (0, width))):
        yield ("rows" if whole.rows else "columns",), "the range is not within the shape"
    for row, own in whole.entries.items():
        if row >= height or max(own, default=0) >= width:
            yield ("entries", str(row)), "an entry lies outside the shape"
    listed = sum(map(len, whole.entries.values()))
    for part, rows, columns, keys in all_parts(whole):
        yield from (((*keys, *own), cause) for own, cause in _part_faults(part, rows, columns))
        if (listed := listed + sum(piece.size for piece in part.pieces)) > MAX_ENTRIES:
            yield (*keys, "pieces"), f"the pieces are over the limit of {MAX_ENTRIES:,} entries"
    if whole.exact and whole.nonzeros not in (None, listed):
        yield ("nonzeros",), f"the descriptor is exact, but its pieces and entries come to {listed:,}"


def _part_faults(part: Part, rows: Range, columns: Range) -> Iterator[tuple[Keys, str]]:
    room = _area(rows, columns)
    if (part.nonzeros or 0) > room:
        yield ("nonzeros",), f"there is room for only {room:,} entries"
    if part.band and part.band[0] > part.band[1]:
        yield ("band",), "the least offset comes first"
    for at, diagonal in enumerate(part.diagonals):
        length = len(diagonal_rows(diagonal.offset, rows, columns))
        if length < (diagonal.nonzeros or 1):
            yield ("diagonals", at), f"the diagonal {diagonal.offset} has only {length:,} places here"
        if part.band and not part.band[0] <= diagonal.offset <= part.band[1]:
            yield ("diagonals", at), f"the diagonal {diagonal.offset} lies outside the band"
    for at, lengths in enumerate(part.row_lengths):
        if not lengths.least <= lengths.most <= columns[1] - columns[0]:
            yield ("row_lengths", at), "`least` must be at most `most`, and that at most the number of columns"
    if part.row_lengths and (count := sum(each.rows for each in part.row_lengths)) != rows[1] - rows[0]:
        yield ("row_lengths",), f"these come to {count:,} rows, and there are {rows[1] - rows[0]:,}"
    for at, cluster in enumerate(part.clusters):
        if not (_within(cluster.rows, rows) and _within(cluster.columns, columns)):
            yield ("clusters", at), "the cluster is not within its part"
        elif cluster.nonzeros > _area(cluster.rows, cluster.columns):
            yield ("clusters", at), f"there is room for only {_area(cluster.rows, cluster.columns):,} entries"
    for at, piece in enumerate(part.pieces):
        if not (_within(_reach(piece, 0), rows) and _within(_reach(piece, 1), columns)):
            yield ("pieces", at), "the piece is not within its part"
    boxes = [(inner.rows or rows, inner.columns or columns) for inner in part.parts]
    lows, highs = np.array(boxes, np.int32).reshape(-1, 2, 2).T.copy()  # Each by axis, then by part.
    for at, (own_rows, own_columns) in enumerate(boxes):
        if not (_within(own_rows, rows) and _within(own_columns, columns)):
            yield ("parts", at), "the part's ranges must ascend, and lie within those of the part around it"
        if (np.maximum(lows[:, :at], lows[:, at, None]) < np.minimum(highs[:, :at], highs[:, at, None])).all(0).any():
            yield ("parts", at), "the part overlaps an earlier one"
    counts = [inner.nonzeros for inner in part.parts]
    if counts and None not in (part.nonzeros, *counts) and (total := sum(filter(None, counts))) != part.nonzeros:
        yield ("nonzeros",), f"the parts have {total:,} entries"


def _reach(piece: Piece, axis: int) -> Range:
    moves = [(each.times - 1) * each.step[axis] for each in piece.repeat]
    return piece.at[axis] + sum(min(m, 0) for m in moves), piece.at[axis] + sum(max(m, 0) for m in moves) + 1


def _area(rows: Range, columns: Range) -> int:
    return max(rows[1] - rows[0], 0) * max(columns[1] - columns[0], 0)


def _within(inner: Range, outer: Range) -> bool:
    return outer[0] <= inner[0] <= inner[1] <= outer[1]
