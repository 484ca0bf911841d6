"""What generated code finds out about the machine that it runs on."""

from optimizer.ir.expr import Binary, Poly, Symbol
from optimizer.ir.types import INT, LONG

WORKERS = Symbol("workers", LONG, "machine")
"""How many threads a parallel loop would get."""
CACHE_BYTES = Symbol("cache_bytes", LONG, "machine")
"""Of one core's second-level cache."""
TILE_COLUMNS = {bits: Symbol(f"columns_{name}", LONG, "machine") for bits, name in ((32, "float"), (64, "double"))}
"""Of a tile that fills the vector registers with `TILE_ROWS` rows."""
TILE_ROWS = 6
WIDE_VECTORS = Binary(">=", Poly.of(TILE_COLUMNS[64]), Poly.of(8), INT)
"""Whether the build has AVX or is for AArch64. A library picks such instructions at run time."""
LONGEST_SHORT = 16
"""A symbol whose storage is `short` is between 1 and this. A nest that reads one is compiled for each value."""

GREATEST = 1 << 28
"""Each is between 1 and this."""
